//! What an instrumented build holds: functions, lines, predicates and mutants.
//!
//! Each is numbered by its position in its list, and the program's probes use those numbers.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::{Index, Range, RangeInclusive};
use std::sync::Arc;

use faultlens_core::Location;
use faultlens_core::case::{self, Sources};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::operators::Operator;

/// Defines an id type for each list, and indexing by it.
macro_rules! define_ids {
    ($($name:ident in $list:ident: $item:ty,)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl Index<$name> for InstrumentationMap {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$list[id.index()]
            }
        }
    )*};
}

define_ids! {
    SourceId in sources: SourceFile,
    FunctionId in functions: Function,
    LineId in lines: Line,
    PredicateId in predicates: Predicate,
    MutantId in mutants: Mutant,
}

/// A file as the user wrote it.
#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: String,
    pub text: Arc<[u8]>,
    line_starts: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub source: SourceId,
    pub name: String,
    /// In bytes, as all spans are.
    pub span: Range<usize>,
    pub metrics: CodeMetrics,
    pub build_status: BuildStatus,
}

/// FLUCCS's code features.
#[derive(Clone, Copy, Debug, Default)]
pub struct CodeMetrics {
    pub argument_count: u32,
    pub variable_count: u32,
    /// Tokens in the body, in place of the paper's bytecode length.
    pub token_count: u32,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub function: FunctionId,
    pub number: u32,
}

/// The whole condition of an `if`, a conditional expression or a loop.
#[derive(Clone, Debug)]
pub struct Predicate {
    pub function: FunctionId,
    pub span: Range<usize>,
    /// Set if it can be forced to only one value. A pattern match, for example, can only be forced to fail.
    pub only_forcible_value: Option<bool>,
}

/// Replacing `span` by `replacement` gives the mutant's source.
#[derive(Clone, Debug)]
pub struct Mutant {
    pub function: FunctionId,
    pub span: Range<usize>,
    pub operator: Operator,
    pub replacement: String,
    pub build_status: BuildStatus,
}

/// Whether the build holds a function or a mutant. One that it lacks is left out of the case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildStatus {
    Built,
    /// It counts as built only if a test reaches it.
    Unconfirmed,
    Dropped,
}

#[derive(Clone, Debug, Default)]
pub struct InstrumentationMap {
    pub sources: Vec<SourceFile>,
    pub functions: Vec<Function>,
    pub lines: Vec<Line>,
    pub predicates: Vec<Predicate>,
    pub mutants: Vec<Mutant>,
    /// Functions whose text can affect a test that never enters them: those that run during the
    /// build or are evaluated at compile time, or whose body declares something visible outside it.
    pub build_time_functions: BTreeSet<FunctionId>,
    line_ids: HashMap<(FunctionId, u32), LineId>,
}

impl SourceFile {
    pub fn new(path: &str, text: Vec<u8>) -> Self {
        let newlines = text.iter().enumerate().filter(|(_, byte)| **byte == b'\n');
        let line_starts = std::iter::once(0)
            .chain(newlines.map(|(offset, _)| offset + 1))
            .collect();
        Self {
            path: path.to_owned(),
            text: text.into(),
            line_starts,
        }
    }

    /// The line and the column in bytes, both from 1.
    pub fn get_position(&self, offset: usize) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        (
            line as u32,
            (offset - self.line_starts[line - 1] + 1) as u32,
        )
    }

    pub fn get_offset(&self, line: u32, column: u32) -> Option<usize> {
        let start = self.line_starts.get((line as usize).checked_sub(1)?)?;
        Some(start + (column as usize).checked_sub(1)?)
    }

    /// The first and last line of a span.
    pub fn get_line_range(&self, span: &Range<usize>) -> RangeInclusive<u32> {
        self.get_position(span.start).0
            ..=self
                .get_position(span.end.saturating_sub(1).max(span.start))
                .0
    }

    /// `None` if the span is not UTF-8, and so cannot be written to a case exactly.
    pub fn get_excerpt(&self, span: &Range<usize>) -> Option<&str> {
        str::from_utf8(&self.text[span.clone()]).ok()
    }
}

impl InstrumentationMap {
    pub fn add_source(&mut self, source: SourceFile) -> SourceId {
        SourceId(push_item(&mut self.sources, source))
    }

    pub fn add_function(&mut self, function: Function) -> FunctionId {
        FunctionId(push_item(&mut self.functions, function))
    }

    /// The line at `offset`. A function's statements on one line share it.
    pub fn add_line(&mut self, function: FunctionId, offset: usize) -> LineId {
        let number = self.get_source(function).get_position(offset).0;
        let push_line = || LineId(push_item(&mut self.lines, Line { function, number }));
        *self
            .line_ids
            .entry((function, number))
            .or_insert_with(push_line)
    }

    pub fn add_predicate(&mut self, function: FunctionId, span: Range<usize>) -> PredicateId {
        PredicateId(push_item(
            &mut self.predicates,
            Predicate {
                function,
                span,
                only_forcible_value: None,
            },
        ))
    }

    pub fn add_mutant(&mut self, mutant: Mutant) -> MutantId {
        MutantId(push_item(&mut self.mutants, mutant))
    }

    pub fn get_source(&self, function: FunctionId) -> &SourceFile {
        &self[self[function].source]
    }

    /// Returns the functions that contain `lines`, sorted and without duplicates.
    pub fn list_entered_functions(&self, lines: &[LineId]) -> Vec<FunctionId> {
        let mut functions: Vec<_> = lines.iter().map(|&line| self[line].function).collect();
        functions.dedup();
        functions.sort_unstable();
        functions.dedup();
        functions
    }

    pub fn get_location(&self, function: FunctionId, line: Option<u32>) -> Location {
        Location::new(&self.get_source(function).path, &self[function].name, line)
    }

    pub fn get_line_location(&self, line: LineId) -> Location {
        self.get_location(self[line].function, Some(self[line].number))
    }

    /// Each mutant's id in a case. It is a hash of the mutant's content and of its index among
    /// identical mutants in its function, so edits elsewhere do not change it.
    pub fn compute_mutant_names(&self) -> Vec<String> {
        let mut occurrence_counts: HashMap<String, u32> = HashMap::new();
        let compute_name = |index| {
            let row = self.to_case_mutant(MutantId(index as u32), "");
            let content = [
                row.file,
                row.function,
                row.operator,
                row.original,
                row.replacement,
            ]
            .join("\0");
            let occurrence = occurrence_counts
                .entry(content.clone())
                .and_modify(|count| *count += 1)
                .or_default();
            format!(
                "m{:012x}",
                xxh3_64(format!("{content}\0{occurrence}").as_bytes()) >> 16
            )
        };
        (0..self.mutants.len()).map(compute_name).collect()
    }

    pub fn to_case_mutant<'a>(&'a self, mutant: MutantId, name: &'a str) -> case::Mutant<'a> {
        let mutant = &self[mutant];
        let source = self.get_source(mutant.function);
        let (line, column) = source.get_position(mutant.span.start);
        case::Mutant {
            name,
            file: &source.path,
            function: &self[mutant.function].name,
            line: Some(line),
            column: Some(column),
            operator: mutant.operator.as_str(),
            original: source.get_excerpt(&mutant.span).unwrap_or_default(),
            replacement: &mutant.replacement,
        }
    }

    /// Each function's name and span.
    pub fn into_function_spans(self) -> Vec<(String, Range<usize>)> {
        self.functions
            .into_iter()
            .map(|function| (function.name, function.span))
            .collect()
    }

    /// The files that hold any of `functions`.
    pub fn collect_sources(&self, functions: impl IntoIterator<Item = FunctionId>) -> Sources {
        let sources = functions
            .into_iter()
            .map(|function| self.get_source(function));
        sources
            .map(|source| (source.path.clone(), source.text.clone()))
            .collect()
    }
}

/// The result is stored in manifests.
pub fn digest_sources(sources: &Sources) -> String {
    let mut digest = Xxh3Default::new();
    for (path, text) in sources {
        digest.update(format!("{path}\0{}\0", text.len()).as_bytes());
        digest.update(text);
    }
    format!("{:032x}", digest.digest128())
}

fn push_item<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}
