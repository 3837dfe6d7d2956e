//! Infers each function's line range when a tracefile gives only its first line.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use crate::case::TestId;

#[derive(Default)]
pub struct TracedFunction {
    pub name: String,
    pub last_line: Option<u32>,
    /// The tests that call it. `None` if no record has a count.
    pub callers: Option<BTreeSet<TestId>>,
    pub record_count: usize,
}

#[derive(Default)]
pub struct TracedLine {
    pub tests: Vec<TestId>,
    pub record_count: usize,
}

/// All tests' records of one source file.
#[derive(Default)]
pub struct TracedFile {
    /// By first line. Of several that start on one line, the first that is listed.
    pub functions: BTreeMap<u32, TracedFunction>,
    pub lines: BTreeMap<u32, TracedLine>,
    /// The tests that have a record of it.
    pub tests: BTreeSet<TestId>,
}

impl TracedFunction {
    fn is_called_by_all<'a>(&self, tests: impl IntoIterator<Item = &'a TestId>) -> bool {
        let callers = self.callers.as_ref();
        callers.is_none_or(|callers| tests.into_iter().all(|test| callers.contains(test)))
    }

    /// Node's `anonymous_3`, or Istanbul's `(anonymous_3)`.
    fn is_anonymous(&self) -> bool {
        self.name.trim_start_matches('(').starts_with("anonymous_")
    }
}

impl TracedFile {
    pub fn lacks_last_lines(&self) -> bool {
        self.functions.len() > 1
            && self
                .functions
                .values()
                .all(|function| function.last_line.is_none())
    }

    /// Without `source`, the last line of a nested function is unknown, so its lines are
    /// attributed to the enclosing function.
    /// A name that two functions share gets `@` and the first line.
    pub fn list_spans(&self, source: Option<&str>) -> Vec<(String, RangeInclusive<u32>)> {
        let source_lines: Option<Vec<_>> = source.map(|source| source.lines().collect());
        let (mut spans, mut names) = (Vec::new(), BTreeSet::new());
        let mut functions = self.functions.iter().peekable();
        while let Some((&first, function)) = functions.next() {
            let from_source = || find_last_line(source_lines.as_ref()?, first);
            let last = function.last_line.or_else(from_source).unwrap_or_else(|| {
                let last = self.find_last_consistent_line(first, function);
                let is_nested = |&(&start, inner): &(&u32, &TracedFunction)| {
                    start <= last && self.is_nested(start, inner, function)
                };
                while functions.next_if(is_nested).is_some() {}
                last
            });
            // A callback of one line shares it with the statement that passes it.
            let is_enclosed = |(_, outer): &(String, RangeInclusive<u32>)| {
                outer.contains(&last) && *outer.start() < first
            };
            if function.is_anonymous() && first == last && spans.iter().rev().any(is_enclosed) {
                continue;
            }
            let name = match names.insert(&function.name) {
                true => function.name.clone(),
                false => format!("{}@{first}", function.name),
            };
            spans.push((name, first..=last));
        }
        spans
    }

    /// A function has ended before any line that a test covers without calling it. Its first line
    /// also runs where it is defined. Where spans overlap, the one that starts last holds the line.
    fn find_last_consistent_line(&self, first: u32, function: &TracedFunction) -> u32 {
        if function.is_called_by_all(&self.tests) {
            return u32::MAX;
        }
        let mut lines = self.lines.range(first..);
        let outside = lines
            .find(|&(&number, line)| number > first && !function.is_called_by_all(&line.tests));
        outside.map_or(u32::MAX, |(number, _)| number - 1)
    }

    /// V8 lists a nested function only in records where the function around it was called.
    /// Otherwise an anonymous function with the same callers is taken for a callback.
    fn is_nested(&self, first: u32, inner: &TracedFunction, outer: &TracedFunction) -> bool {
        let Some(callers) = &inner.callers else {
            return false;
        };
        let line = self.lines.get(&first);
        if line.is_some_and(|line| inner.record_count < line.record_count) {
            return outer.is_called_by_all(callers);
        }
        inner.is_anonymous()
            && !outer.is_anonymous()
            && !callers.is_empty()
            && inner.callers == outer.callers
    }
}

/// By indentation: a function ends before the next line that is no deeper than its first, or on it
/// if that line closes a bracket. `None` if the source has no such first line.
fn find_last_line(lines: &[&str], first: u32) -> Option<u32> {
    let get_indent = |line: &str| line.len() - line.trim_start().len();
    let index = (first as usize).checked_sub(1)?;
    let (indent, mut last) = (get_indent(lines.get(index)?), first);
    for (number, line) in (first + 1..).zip(&lines[index + 1..]) {
        let text = line.trim();
        let is_directive_or_comment = text.starts_with(['#', '/']);
        if text.is_empty() || is_directive_or_comment {
            continue;
        }
        let is_label = text.ends_with(':') && !text.contains(' ');
        if get_indent(line) > indent
            || is_label
            || text.starts_with(['{', ')']) && get_indent(line) == indent
        {
            last = number;
        } else if text.starts_with('}') && get_indent(line) == indent {
            last = number;
            // As in `}) {`, which ends a list of parameters.
            if !text.ends_with('{') {
                break;
            }
        } else {
            break;
        }
    }
    Some(last)
}
