//! A row of a matrix: one mutant, and the tests to run on it.

use faultlens_adapter::instrumentation_map::{InstrumentationMap, MutantId};
use faultlens_core::case::TestId;

pub struct MatrixRow {
    pub mutant: MutantId,
    pub name: String,
    /// The tests on which the mutant may differ from the original.
    pub tests: Vec<TestId>,
    pub action: RowAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowAction {
    Run,
    OtherShard,
    /// The mutant cannot affect the tests of `Selection::reached_by`, so its cells stay unknown.
    Skip,
    /// The mutant is outside the sample. The row is kept only if an earlier run finished it.
    Unsampled,
}

impl MatrixRow {
    pub fn get_tests_to_run(&self) -> &[TestId] {
        if self.action == RowAction::Run {
            &self.tests
        } else {
            &[]
        }
    }

    /// Returns the key that sorts rows by source position.
    pub fn get_sort_key<'a>(
        &self,
        instrumentation_map: &'a InstrumentationMap,
    ) -> (&'a str, usize, MutantId) {
        let mutant = &instrumentation_map[self.mutant];
        (
            &instrumentation_map.get_source(mutant.function).path,
            mutant.span.start,
            self.mutant,
        )
    }
}
