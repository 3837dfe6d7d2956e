//! Splits the failing tests into groups with different causes.

use super::coverage::CoverageFeatures;
use super::extractor::{FeatureExtractor, find_failing_ids};
use crate::analysis::AlignedOutcomes;
use crate::case::{SparseMatrix, Suite};
use crate::technique::flitsr::{self, Suspect};

/// Failing tests that seem to have more than one cause.
pub(crate) struct FailureSplit<'a> {
    /// For each group: the tests that reach its best suspect, and those of them that are in no
    /// other group.
    pub groups: Vec<[Vec<&'a str>; 2]>,
    /// Whether each function could explain all the failing tests alone.
    pub explains_all: Vec<bool>,
}

impl<'a> FeatureExtractor<'a> {
    /// Uses the kill matrix, which separates causes better, if it groups every failing test, and
    /// otherwise coverage. `None` if there is only one group.
    pub(crate) fn split_failures(&self) -> Option<FailureSplit<'a>> {
        if self.failing.len() < 2 {
            return None;
        }
        let by_kills = self.kills.as_ref().map(|kills| {
            let query = &kills.query;
            self.split_by_cells(
                query.cells(),
                &kills.list_suspects(&self.functions),
                &query.matrix.tests,
                &query.outcomes,
            )
        });
        let covers_all_tests = |split: &FailureSplit| {
            let grouped = split.groups.iter().flat_map(|[tests, _]| tests);
            grouped.collect::<foldhash::HashSet<_>>().len() == self.failing.len()
        };
        let split = match &self.coverage {
            Some(CoverageFeatures { spectrum, .. })
                if !by_kills.as_ref().is_some_and(covers_all_tests) =>
            {
                let suspects = flitsr::list_covered_suspects(
                    spectrum,
                    self.functions.by_coverage_row.iter().copied(),
                );
                self.split_by_cells(
                    &spectrum.coverage.cells,
                    &suspects,
                    &spectrum.coverage.tests,
                    &spectrum.outcomes,
                )
            }
            _ => by_kills?,
        };
        (split.groups.len() > 1).then_some(split)
    }

    fn split_by_cells(
        &self,
        cells: &SparseMatrix,
        suspects: &[Suspect],
        tests: &Suite,
        outcomes: &AlignedOutcomes,
    ) -> FailureSplit<'a> {
        let groups = flitsr::group_failing_tests(cells, suspects, &outcomes.failing);
        let mut group_counts = vec![0; tests.len()];
        groups
            .iter()
            .flat_map(|group| &group.tests)
            .for_each(|test| group_counts[test.index()] += 1);
        let mut names_by_test = vec![Vec::new(); tests.len()];
        for &name in &self.failing {
            if let Some(test) = find_failing_ids(tests, outcomes, &[name]).first() {
                names_by_test[test.index()].push(name);
            }
        }
        let names = |group: &flitsr::SuspectGroup, max_group_count: u32| {
            let members =
                (group.tests.iter()).filter(|test| group_counts[test.index()] <= max_group_count);
            let mut names: Vec<_> = members
                .flat_map(|test| names_by_test[test.index()].iter().copied())
                .collect();
            names.sort_unstable();
            names
        };
        let mut explains_all = vec![false; self.functions.count()];
        if groups.len() > 1 {
            let explained: Vec<_> = outcomes
                .failing
                .iter()
                .copied()
                .filter(|test| group_counts[test.index()] > 0)
                .collect();
            let killer_counts = flitsr::count_killers(cells, &explained);
            for suspect in suspects {
                explains_all[suspect.element] |=
                    killer_counts[suspect.pattern.index()] as usize == explained.len();
            }
        }
        FailureSplit {
            groups: groups
                .iter()
                .map(|group| [names(group, u32::MAX), names(group, 1)])
                .collect(),
            explains_all,
        }
    }
}
