//! Finds the function that contains a line.

use std::ops::RangeInclusive;

/// The name and line range of each function of one file. Ranges may nest.
pub struct FunctionSpans(Vec<(String, RangeInclusive<u32>)>);

impl FunctionSpans {
    pub fn new(mut spans: Vec<(String, RangeInclusive<u32>)>) -> Self {
        spans.sort_by_key(|(_, lines)| (*lines.start(), std::cmp::Reverse(*lines.end())));
        Self(spans)
    }

    /// The name of the innermost function that contains `line`; empty if there is none.
    pub fn find_function(&self, line: u32) -> &str {
        let started_spans = &self.0[..self.0.partition_point(|(_, lines)| *lines.start() <= line)];
        started_spans
            .iter()
            .rfind(|(_, lines)| lines.contains(&line))
            .map_or("", |(name, _)| name)
    }
}
