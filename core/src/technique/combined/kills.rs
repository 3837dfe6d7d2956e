//! Signals from the kill matrix.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Signal;
use super::signal::{SignalColumn, log_ratio_to_mean};
use super::units::UnitIndex;
use crate::analysis::Inquiry;
use crate::case::{CellStatus, PatternId, TestId};
use crate::technique::flitsr::{Suspect, count_killers};
use crate::technique::simfl::{FixedPointSum, KillMatrixQuery};
use crate::{Evidence, Result};

/// Added before the logarithm of the message signal, so that a poor match has little effect even if
/// it is the best one, as is common in a sampled matrix.
pub(crate) const MESSAGE_MATCH_FLOOR: f64 = 0.1;

/// A mutant that a failing test kills.
struct KilledMutant {
    location_index: usize,
    pattern: PatternId,
    /// The expected number of passing tests that kill it.
    passing_kills: f64,
    /// The failing tests that it fails with their observed signature.
    same_signature_tests: Vec<TestId>,
}

pub(crate) struct KillFeatures<'a> {
    pub query: KillMatrixQuery<'a>,
    /// Sorted by location.
    killed_mutants: Vec<KilledMutant>,
    /// The number of lines that each location represents.
    line_counts: Arc<LineCounts>,
    /// Whether each test crashed, if the matrix says why tests failed.
    crashed: Option<Vec<bool>>,
    pub has_signatures: bool,
}

/// A matrix without line numbers has one location for each function, and each mutant counts as a
/// line.
struct LineCounts(Vec<u32>);

impl<'a> KillFeatures<'a> {
    pub(crate) fn new(inquiry: &Inquiry<'a>) -> Result<Self> {
        let query = KillMatrixQuery::new(inquiry)?;
        let (mutants, cells, failing) = (
            &query.matrix.mutants,
            query.cells(),
            &query.outcomes.failing,
        );
        let estimate_passing_kills = |pattern| {
            let agreement = query.compute_agreement(pattern);
            (agreement.failing.killed > 0).then(|| agreement.passing.estimate_kills())
        };
        let passing_kills_by_pattern: Vec<_> =
            cells.patterns().map(estimate_passing_kills).collect();
        let case = inquiry.analysis.case();
        let get_signature = |&test: &TestId| {
            let signatures = case.signatures.get(query.matrix.tests.name(test))?;
            Some((test, signatures.first()?))
        };
        let uses_signatures =
            inquiry.settings.uses_evidence(Evidence::Reasons) && !case.kill_signatures.is_empty();
        let mut tests_by_signature = BTreeMap::<_, Vec<_>>::new();
        for (test, signature) in failing
            .iter()
            .filter(|_| uses_signatures)
            .filter_map(get_signature)
        {
            tests_by_signature.entry(signature).or_default().push(test);
        }
        let find_same_signature_tests = |mutant| {
            tests_by_signature.first_key_value()?;
            let mutant_signatures = case.kill_signatures.get(mutants.get(mutant).name)?;
            let same = mutant_signatures
                .iter()
                .filter_map(|signature| tests_by_signature.get(signature));
            let distinct: BTreeSet<_> = same.flatten().copied().collect();
            Some(Vec::from_iter(distinct))
        };
        let killed = |(mutant, &pattern): (_, &PatternId)| {
            let passing_kills = passing_kills_by_pattern[pattern.index()]?;
            Some(KilledMutant {
                location_index: mutants.location_id(mutant).index(),
                pattern,
                passing_kills,
                same_signature_tests: find_same_signature_tests(mutant).unwrap_or_default(),
            })
        };
        let mut killed_mutants: Vec<_> = mutants
            .ids()
            .zip(cells.row_patterns())
            .filter_map(killed)
            .collect();
        killed_mutants.sort_by_key(|killed| killed.location_index);

        let line_counts = inquiry.analysis.cache.get_or_try_insert_with((), || {
            let locations = mutants.locations();
            let mut line_counts: Vec<_> = locations
                .as_slice()
                .iter()
                .map(|location| u32::from(location.line.is_some()))
                .collect();
            for location in mutants.ids().map(|mutant| mutants.location_id(mutant)) {
                line_counts[location.index()] += u32::from(locations[location].line.is_none());
            }
            Ok(LineCounts(line_counts))
        })?;

        let mut failing_cells = failing.iter().flat_map(|&test| cells.column(test));
        let has_reasons = inquiry.settings.uses_evidence(Evidence::Reasons)
            && failing_cells
                .any(|(_, status)| matches!(status, CellStatus::Crash | CellStatus::Limit));
        drop(failing_cells);
        let crashed = has_reasons.then(|| {
            let mut crashed = vec![false; cells.test_count()];
            let stacks = case
                .stacks
                .iter()
                .filter(|_| inquiry.settings.uses_evidence(Evidence::Stack));
            for test in stacks.filter_map(|frame| query.matrix.tests.get(&frame.test)) {
                crashed[test.index()] = true;
            }
            crashed
        });
        Ok(Self {
            query,
            killed_mutants,
            line_counts,
            crashed,
            has_signatures: !tests_by_signature.is_empty(),
        })
    }

    /// How many mutated lines each unit has.
    pub(crate) fn count_mutated_lines(&self, units: &UnitIndex) -> Vec<Option<f64>> {
        units.sum_by_unit(
            units
                .by_mutant_location
                .iter()
                .copied()
                .zip(self.line_counts.0.iter().map(|&lines| lines.into())),
        )
    }

    pub(crate) fn list_suspects(&self, units: &UnitIndex) -> Vec<Suspect> {
        let suspect = |killed: &KilledMutant| {
            Some(Suspect {
                element: units.by_mutant_location[killed.location_index]?,
                pattern: killed.pattern,
                passing_count: killed.passing_kills,
            })
        };
        self.killed_mutants.iter().filter_map(suspect).collect()
    }

    /// For each pattern, how many of `failing` kill it with their observed kind of failure.
    fn count_same_kind_kills(&self, failing: &[TestId]) -> Option<Vec<u32>> {
        let (crashed, cells) = (self.crashed.as_ref()?, self.query.cells());
        let mut same_kind_counts = vec![0; cells.patterns().len()];
        for &test in failing {
            cells.column(test).for_each(|(pattern, status)| {
                same_kind_counts[pattern.index()] += u32::from(
                    status.is_kill() && (status != CellStatus::Check) == crashed[test.index()],
                );
            });
        }
        Some(same_kind_counts)
    }

    /// The signals for `failing`, a sorted subset of the failing tests. The other failing tests are
    /// ignored.
    pub(crate) fn compute_columns(
        &self,
        units: &UnitIndex,
        failing: &[TestId],
    ) -> Vec<SignalColumn> {
        let (killer_counts, same_kind_counts) = (
            count_killers(self.query.cells(), failing),
            self.count_same_kind_kills(failing),
        );
        let mut totals = vec![UnitTotals::default(); units.count()];
        for killed_mutants in self
            .killed_mutants
            .chunk_by(|a, b| a.location_index == b.location_index)
        {
            let Some(unit) = units.by_mutant_location[killed_mutants[0].location_index] else {
                continue;
            };
            let (totals, is_one_line) = (
                &mut totals[unit],
                self.line_counts.0[killed_mutants[0].location_index] == 1,
            );
            let mut best = [0.0f64; 2];
            for killed in killed_mutants
                .iter()
                .filter(|killed| killer_counts[killed.pattern.index()] > 0)
            {
                let killer_count = f64::from(killer_counts[killed.pattern.index()]);
                let message_matches = killed
                    .same_signature_tests
                    .iter()
                    .filter(|test| failing.binary_search(test).is_ok());
                let [kill_similarity, message_similarity] =
                    [killer_count, message_matches.count() as f64].map(|tests| {
                        compute_similarity(tests / failing.len() as f64, killed.passing_kills)
                    });
                best = [
                    best[0].max(kill_similarity),
                    best[1].max(message_similarity),
                ];
                totals.only_failing += u32::from(killed.passing_kills == 0.0);
                if !is_one_line {
                    totals.add([kill_similarity, message_similarity]);
                }
                if let Some(same_kind_counts) = &same_kind_counts {
                    totals.total_weight += FixedPointSum::from_f64(kill_similarity);
                    totals.same_kind_weight += FixedPointSum::from_f64(
                        kill_similarity * f64::from(same_kind_counts[killed.pattern.index()])
                            / killer_count,
                    );
                }
            }
            if is_one_line {
                totals.add(best);
            }
        }

        let lengths = self.count_mutated_lines(units);
        let map_totals = |value: fn(&UnitTotals) -> f64| -> Vec<_> {
            totals
                .iter()
                .zip(&lengths)
                .map(|(totals, length)| length.map(|_| value(totals)))
                .collect()
        };
        let mut columns = vec![(
            Signal::KillMatch,
            log_ratio_to_mean(&map_totals(|totals| totals.kill_similarity.to_f64())),
        )];
        if same_kind_counts.is_some() {
            columns.push((
                Signal::SameFailureKind,
                map_totals(UnitTotals::compute_same_kind_signal),
            ));
        }
        if self.has_signatures {
            let message_matches = map_totals(|totals| {
                libm::log(totals.message_similarity.to_f64() + MESSAGE_MATCH_FLOOR)
            });
            columns.push((Signal::SameMessage, message_matches));
        }
        if !units.is_line_level() {
            columns.push((
                Signal::OnlyFailing,
                map_totals(|totals| libm::log1p(totals.only_failing.into())),
            ));
        }
        columns
    }
}

/// A mutant's similarity to the failure: `failing_fraction`⁴ / (1 + `passing_kills`)².
fn compute_similarity(failing_fraction: f64, passing_kills: f64) -> f64 {
    let root = failing_fraction * failing_fraction / (1.0 + passing_kills);
    root * root
}

/// Sums over one unit's mutants.
#[derive(Clone, Default)]
struct UnitTotals {
    only_failing: u32,
    /// Each line adds only its best mutant, however many it has.
    kill_similarity: FixedPointSum,
    message_similarity: FixedPointSum,
    total_weight: FixedPointSum,
    same_kind_weight: FixedPointSum,
}

impl UnitTotals {
    fn add(&mut self, [kill_similarity, message_similarity]: [f64; 2]) {
        self.kill_similarity += FixedPointSum::from_f64(kill_similarity);
        self.message_similarity += FixedPointSum::from_f64(message_similarity);
    }

    /// From −½ to ½.
    fn compute_same_kind_signal(&self) -> f64 {
        match self.total_weight.to_f64() {
            0.0 => 0.0,
            weight => self.same_kind_weight.to_f64() / weight - 0.5,
        }
    }
}
