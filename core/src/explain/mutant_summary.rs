//! One mutant: its edit, and the tests that agree and disagree with the failure.

use serde::{Deserialize, Serialize};

use super::MutantDiff;
use crate::Location;
use crate::analysis::AlignedOutcomes;
use crate::case::{CellStatus, MutantId, MutantMatrix, Outcome, Sources, SparseMatrix};
use crate::text::format_count;

/// The maximum number of names listed for a group of tests.
const MAX_LISTED_TESTS: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MutantSummary {
    pub name: String,
    pub operator: String,
    /// In the failing version.
    pub location: Location,
    pub diff: Option<MutantDiff>,
    /// What it adds to the score, in a model that sums over mutants.
    #[serde(rename = "adds")]
    pub score_term: Option<String>,
    pub tests: Vec<TestGroup>,
}

/// Tests with the same observed outcome and the same result on a mutant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestGroup {
    /// Whether their result on the mutant matches their observed outcome. `None` if they were not
    /// run on it.
    pub agrees: Option<bool>,
    /// Such as "2 failing tests kill it".
    pub summary: String,
    /// The first few names. Empty for passing tests that do not kill the mutant.
    pub names: Vec<String>,
    /// The number of tests beyond `names`, or 0 if `names` is empty.
    pub more: usize,
}

/// Builds the summaries of one matrix's mutants for one failure.
pub(super) struct MutantSummaryBuilder<'a> {
    pub matrix: &'a MutantMatrix,
    /// The matrix's cells, after any filters.
    pub cells: &'a SparseMatrix,
    pub outcomes: &'a AlignedOutcomes,
    /// The matrix's locations in the failing version.
    pub locations: &'a [Location],
    /// The sources of the version that was mutated.
    pub sources: &'a Sources,
    /// The singular and plural verb phrase, for an empty cell and then for a kill.
    pub verbs: [[&'static str; 2]; 2],
}

impl MutantSummaryBuilder<'_> {
    pub(crate) fn build(&self, id: MutantId, score_term: Option<String>) -> Box<MutantSummary> {
        let mutant = self.matrix.mutants.get(id);
        Box::new(MutantSummary {
            name: mutant.name.into(),
            operator: mutant.operator.into(),
            location: self.locations[self.matrix.mutants.location_id(id).index()].clone(),
            diff: MutantDiff::from_mutant(&mutant, self.sources),
            score_term,
            tests: self.group_tests(id),
        })
    }

    fn group_tests(&self, mutant: MutantId) -> Vec<TestGroup> {
        let pattern = self.cells.row_patterns()[mutant.index()];
        let mut is_kill =
            vec![(!self.cells.is_partial_row(pattern)).then_some(false); self.cells.test_count()];
        for cell in self.cells.get_row(pattern) {
            is_kill[cell.test().index()] = (cell.status() != CellStatus::Unknown).then_some(true);
        }
        let mut groups = Vec::new();
        for agrees in [Some(true), Some(false), None] {
            for (outcome, noun) in [
                (Outcome::Fail, "failing test"),
                (Outcome::Pass, "passing test"),
            ] {
                let fails = outcome == Outcome::Fail;
                let cell = agrees.map(|agrees| agrees == fails);
                let tests = self.matrix.tests.ids();
                let tests: Vec<_> = tests
                    .filter(|test| {
                        self.outcomes.outcomes[test.index()] == outcome
                            && is_kill[test.index()] == cell
                    })
                    .collect();
                if tests.is_empty() {
                    continue;
                }
                let verbs = cell.map_or(["was not run on it", "were not run on it"], |cell| {
                    self.verbs[usize::from(cell)]
                });
                let listed_count = if fails || cell == Some(true) {
                    MAX_LISTED_TESTS.min(tests.len())
                } else {
                    0
                };
                groups.push(TestGroup {
                    agrees,
                    summary: format!(
                        "{} {}",
                        format_count(tests.len(), noun),
                        verbs[usize::from(tests.len() > 1)]
                    ),
                    names: tests[..listed_count]
                        .iter()
                        .map(|&test| self.matrix.tests.name(test).into())
                        .collect(),
                    more: if listed_count == 0 {
                        0
                    } else {
                        tests.len() - listed_count
                    },
                });
            }
        }
        groups
    }
}
