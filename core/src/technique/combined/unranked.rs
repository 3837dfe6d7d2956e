//! The probability that the cause of a failure is not in the ranked code.

use super::extractor::{FeatureExtractor, find_failing_ids};
use crate::case::{SparseMatrix, Suite, TestId};
use crate::error::format_name_list;

/// For a failing test that runs ranked code. In the study of real regressions, 0 of 128 faults lie
/// outside the code that their failing tests run; this is Laplace's rule of succession on that.
const BASE_PROBABILITY: f64 = (0.0 + 1.0) / (128.0 + 2.0);

/// Whether one failing test depends on ranked code.
#[derive(Clone, Copy, PartialEq)]
enum Reachability {
    Reached,
    /// The tables show neither.
    Unknown,
    /// Coverage shows that it runs none.
    Unreached,
}

impl Reachability {
    fn get_unranked_probability(self) -> f64 {
        match self {
            Self::Reached => BASE_PROBABILITY,
            Self::Unknown => 0.5,
            Self::Unreached => 1.0 - BASE_PROBABILITY,
        }
    }
}

pub(crate) struct UnrankedShare {
    /// The mean over the failing tests.
    pub probability: f64,
    /// Names the failing tests that coverage shows to run no ranked code.
    pub note: Option<String>,
}

impl UnrankedShare {
    pub(crate) fn new(extractor: &FeatureExtractor) -> Self {
        let load_time_patterns = mark_load_time_patterns(extractor);
        let frames = extractor.list_stack_frames(&extractor.failing);
        let stack_tests: foldhash::HashSet<_> = frames.iter().map(|frame| &*frame.test).collect();
        let has_recorded_reach = (extractor.recorded_ochiai.as_ref())
            .map(|scores| scores.iter().flatten().any(|&score| score > 0.0));
        let (mut sum, mut unreached_tests) = (0.0, Vec::new());
        for &name in &extractor.failing {
            let find_tests = |tests: &Suite, outcomes| find_failing_ids(tests, outcomes, &[name]);
            let is_covered = extractor.coverage.as_ref().and_then(|coverage_features| {
                let spectrum = &coverage_features.spectrum;
                let tests = find_tests(&spectrum.coverage.tests, &spectrum.outcomes);
                let has_column = !tests.is_empty();
                has_column.then(|| has_kill(&spectrum.coverage.cells, &tests, |_| true))
            });
            let kills_mutant = |is_counted: &dyn Fn(usize) -> bool| {
                extractor.kills.as_ref().is_some_and(|kills| {
                    let tests = find_tests(&kills.query.matrix.tests, &kills.query.outcomes);
                    has_kill(&kills.query.matrix.cells, &tests, is_counted)
                })
            };
            let is_changed = || {
                let changes = extractor
                    .inquiry
                    .get_change_matrix()
                    .ok()
                    .zip(extractor.change_outcomes.as_ref());
                changes.is_some_and(|(matrix, outcomes)| {
                    has_kill(&matrix.cells, &find_tests(&matrix.tests, outcomes), |_| {
                        true
                    })
                })
            };
            let reach = match is_covered.or(has_recorded_reach) {
                Some(true) => Reachability::Reached,
                _ if stack_tests.contains(name) || is_changed() => Reachability::Reached,
                None if kills_mutant(&|_| true) => Reachability::Reached,
                None => Reachability::Unknown,
                // Coverage attributes code that runs at load time to no test.
                Some(false) if kills_mutant(&|pattern| load_time_patterns[pattern]) => {
                    Reachability::Unknown
                }
                Some(false) => Reachability::Unreached,
            };
            sum += reach.get_unranked_probability();
            unreached_tests.extend((reach == Reachability::Unreached).then_some(name));
        }
        Self {
            probability: match extractor.failing.len() {
                0 => Reachability::Unknown.get_unranked_probability(),
                test_count => sum / test_count as f64,
            },
            note: (!unreached_tests.is_empty()).then(|| {
                format!(
                    "failing without running any ranked code, so the cause is probably in a test, data, a dependency or a file without probes: {}",
                    format_name_list(&unreached_tests)
                )
            }),
        }
    }
}

/// Whether one of `tests` covers or kills a pattern whose index `is_counted`.
fn has_kill(cells: &SparseMatrix, tests: &[TestId], is_counted: impl Fn(usize) -> bool) -> bool {
    let mut test_cells = tests.iter().flat_map(|&test| cells.column(test));
    test_cells.any(|(pattern, status)| status.is_kill() && is_counted(pattern.index()))
}

/// For each pattern of the kill matrix, whether a mutant of load-time code has it. Empty without
/// coverage, where it is not needed.
fn mark_load_time_patterns(extractor: &FeatureExtractor) -> Vec<bool> {
    let Some(kills) = extractor
        .kills
        .as_ref()
        .filter(|_| extractor.has_spectrum())
    else {
        return Vec::new();
    };
    let (matrix, mutants) = (&kills.query.matrix, &kills.query.matrix.mutants);
    let locations = mutants.locations().as_slice().iter();
    let runs_at_load: Vec<_> = locations
        .map(|location| location.is_initializer())
        .collect();
    let mut is_load_time = vec![false; matrix.cells.patterns().len()];
    for mutant in mutants.ids() {
        is_load_time[matrix.get_pattern(mutant).index()] |=
            runs_at_load[mutants.location_id(mutant).index()];
    }
    is_load_time
}
