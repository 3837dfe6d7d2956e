//! Maps Python's traceback frames and traces to the instrumented functions, lines and mutants.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use faultlens_adapter::instrumentation_map::{FunctionId, InstrumentationMap, LineId, MutantId};
use faultlens_adapter::run::Trace;
use faultlens_adapter::trace_buffer::TraceLayout;

/// Each function's lines, by the absolute path of its file, outer functions first.
pub(crate) struct FunctionIndex(HashMap<PathBuf, Vec<(RangeInclusive<u32>, FunctionId)>>);

impl FunctionIndex {
    pub(crate) fn new(root: &Path, instrumentation_map: &InstrumentationMap) -> Self {
        let mut functions: HashMap<_, Vec<_>> = HashMap::new();
        for (id, function) in (0..).map(FunctionId).zip(&instrumentation_map.functions) {
            let source = instrumentation_map.get_source(id);
            let file_functions = functions.entry(root.join(&source.path)).or_default();
            file_functions.push((source.get_line_range(&function.span), id));
        }
        Self(functions)
    }

    /// The innermost function that contains line `line_number` of `file`.
    pub(crate) fn find_function(&self, file: &Path, line_number: u32) -> Option<FunctionId> {
        let mut functions = self.0.get(file)?.iter();
        Some(
            functions
                .rfind(|(lines, _)| lines.contains(&line_number))?
                .1,
        )
    }
}

pub(crate) struct ProbeMap {
    pub layout: TraceLayout,
    mutants_by_line: BTreeMap<LineId, Vec<MutantId>>,
    functions: FunctionIndex,
    lines: HashMap<FunctionId, BTreeMap<u32, LineId>>,
}

impl ProbeMap {
    pub(crate) fn new(
        instrumentation_map: &InstrumentationMap,
        functions: FunctionIndex,
        mutants_by_line: BTreeMap<LineId, Vec<MutantId>>,
    ) -> Self {
        let mut lines: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        for (id, line) in (0..).map(LineId).zip(&instrumentation_map.lines) {
            let function_lines = lines.entry(line.function).or_default();
            function_lines.insert(line.number, id);
        }
        Self {
            layout: TraceLayout::from_instrumentation_map(instrumentation_map),
            mutants_by_line,
            functions,
            lines,
        }
    }

    /// The line probe for a frame, or `None` if it is not in instrumented code. A statement without
    /// a probe, such as an import, gets the nearest probe of its function.
    pub(crate) fn find_line(&self, (file, line_number): &(PathBuf, u32)) -> Option<LineId> {
        let function = self.functions.find_function(file, *line_number)?;
        let lines = self.lines.get(&function)?;
        let preceding = lines.range(..=line_number).next_back();
        Some(*preceding.or(lines.first_key_value())?.1)
    }

    /// Adds to `trace` the mutants that have no probe of their own, and everything in
    /// `import_trace`.
    pub(crate) fn complete_trace(&self, trace: &mut Trace, import_trace: &Trace) {
        let unprobed_mutants: Vec<_> = trace
            .lines
            .iter()
            .filter_map(|line| self.mutants_by_line.get(line))
            .flatten()
            .copied()
            .collect();
        merge_sorted(
            &mut trace.reached_mutants,
            unprobed_mutants
                .iter()
                .chain(&import_trace.reached_mutants)
                .copied(),
        );
        merge_sorted(
            &mut trace.infected_mutants,
            unprobed_mutants
                .iter()
                .chain(&import_trace.infected_mutants)
                .copied(),
        );
        // The statement that raised may have no probe. Outer imports only propagate its exception.
        let lines = import_trace.lines.iter().chain(trace.stack.first());
        merge_sorted(&mut trace.lines, lines.copied());
        merge_sorted(
            &mut trace.predicate_values,
            import_trace.predicate_values.iter().copied(),
        );
    }
}

pub(crate) fn merge_sorted<T: Ord + Copy>(
    items: &mut Vec<T>,
    new_items: impl IntoIterator<Item = T>,
) {
    items.extend(new_items);
    items.sort();
    items.dedup();
}
