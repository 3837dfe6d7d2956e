//! A kill matrix joined with the failing set.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::filters::FilteredMatrix;
use super::{MutantDataset, RequiredColumns, SimflModel};
use crate::analysis::{AlignedOutcomes, Inquiry, TypeErasedCache};
use crate::case::{MutantMatrix, Outcome, PatternId, SavedModel, SparseMatrix, TestId};
use crate::error::format_name_list;
use crate::format::name;
use crate::{Error, Progress, Result};

/// How many of some tests kill one mutant, miss it, or were not run on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KillCounts {
    pub killed: u32,
    pub missed: u32,
    pub unknown: u32,
}

impl KillCounts {
    /// The expected number of kills. An unknown cell counts at the kill rate of the known cells (by
    /// Laplace's rule), and so never as a pass.
    pub fn estimate_kills(self) -> f64 {
        let rate = f64::from(self.killed + 1) / f64::from(self.killed + self.missed + 2);
        f64::from(self.killed) + f64::from(self.unknown) * rate
    }
}

/// How one mutant's row compares with the failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MutantAgreement {
    pub failing: KillCounts,
    pub passing: KillCounts,
}

/// A pattern's kills and unknown cells among some tests.
#[derive(Clone, Copy, Default)]
struct CellCounts {
    killed: u32,
    unknown: u32,
}

fn count_cells(cells: &SparseMatrix, tests: impl Iterator<Item = TestId>) -> Vec<CellCounts> {
    let mut cell_counts = vec![CellCounts::default(); cells.patterns().len()];
    tests
        .flat_map(|test| cells.column(test))
        .for_each(|(pattern, status)| {
            let cell_counts = &mut cell_counts[pattern.index()];
            cell_counts.killed += u32::from(status.is_kill());
            cell_counts.unknown += u32::from(!status.is_kill());
        });
    cell_counts
}

/// Totals that depend on which tests ran, but not on which of them fail.
struct RowTotals {
    /// Among the tests that ran.
    cell_counts: Vec<CellCounts>,
    has_unknown: bool,
    /// Whether at least half of the killed mutants were run on every test.
    is_full: bool,
}

pub struct KillMatrixQuery<'a> {
    pub matrix: Arc<MutantMatrix>,
    pub outcomes: AlignedOutcomes,
    /// Whether each of the matrix's tests ran, failing or passing.
    pub is_executed: Arc<[bool]>,
    pub seed: u64,
    pub progress: &'a dyn Progress,
    pub(super) saved_models: &'a [SavedModel],
    pub(super) shared_cache: Option<&'a TypeErasedCache>,
    model_notes: Mutex<BTreeSet<String>>,
    filtered: Arc<FilteredMatrix>,
    row_totals: Arc<RowTotals>,
    failing_counts: Vec<CellCounts>,
}

impl<'a> KillMatrixQuery<'a> {
    pub fn new(inquiry: &Inquiry<'a>) -> Result<Self> {
        let filtered = FilteredMatrix::get_cached(inquiry)?;
        let (matrix, cells) = (filtered.matrix.clone(), filtered.cells());
        let outcomes = align_outcomes(inquiry, &matrix)?;
        let is_executed: Arc<[bool]> = outcomes
            .outcomes
            .iter()
            .map(|&outcome| outcome != Outcome::Skip)
            .collect();
        let row_totals = inquiry
            .analysis
            .cache
            .get_or_try_insert_with((filtered.filters, is_executed.clone()), || {
                Ok(RowTotals::new(cells, &is_executed))
            })?;
        let failing_counts = count_cells(cells, outcomes.failing.iter().copied());
        Ok(Self {
            matrix,
            outcomes,
            is_executed,
            seed: inquiry.settings.seed,
            progress: inquiry.progress,
            saved_models: &inquiry.analysis.case().models,
            shared_cache: inquiry.analysis.shared_cache.as_deref(),
            model_notes: Mutex::default(),
            filtered,
            row_totals,
            failing_counts,
        })
    }

    /// Adds a note on how a model computed its scores.
    pub(super) fn add_note(&self, note: String) {
        let mut model_notes = self
            .model_notes
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        model_notes.insert(note);
    }

    /// The notes on the failing tests and on the models.
    pub fn into_notes(self) -> Vec<String> {
        let model_notes = self
            .model_notes
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        self.outcomes.notes.into_iter().chain(model_notes).collect()
    }

    /// The matrix's cells, after the filters.
    pub fn cells(&self) -> &SparseMatrix {
        self.filtered.cells()
    }

    pub fn compute_agreement(&self, pattern: PatternId) -> MutantAgreement {
        let (totals, failing) = (
            self.row_totals.cell_counts[pattern.index()],
            self.failing_counts[pattern.index()],
        );
        let is_partial_row = self.row_totals.has_unknown && self.cells().is_partial_row(pattern);
        let to_kill_counts = |test_count: u32, killed, unknown| {
            let unknown = if is_partial_row {
                test_count - killed
            } else {
                unknown
            };
            KillCounts {
                killed,
                missed: test_count - killed - unknown,
                unknown,
            }
        };
        MutantAgreement {
            failing: to_kill_counts(
                self.outcomes.failing.len() as u32,
                failing.killed,
                failing.unknown,
            ),
            passing: to_kill_counts(
                self.outcomes.passing_count,
                totals.killed - failing.killed,
                totals.unknown - failing.unknown,
            ),
        }
    }

    /// Fails with [`Error::NoRanking`] if too few cells are known for `model`.
    pub(crate) fn check_support(&self, model: &SimflModel) -> Result<()> {
        if !self.row_totals.has_unknown {
            return Ok(());
        }
        let mut agreements = self
            .cells()
            .patterns()
            .map(|pattern| self.compute_agreement(pattern));
        let reason = match model.required_columns {
            RequiredColumns::All if !self.row_totals.is_full => INCOMPLETE_MATRIX_REASON,
            RequiredColumns::AllFailingInMostKills if self.has_mostly_partial_kills() => {
                "most mutants that a failing test kills were not run on the other failing tests"
            }
            RequiredColumns::AllFailing | RequiredColumns::AllFailingInMostKills
                if !agreements.any(|MutantAgreement { failing, passing }| {
                    failing.unknown == 0 && failing.killed + passing.killed > 0
                }) =>
            {
                "no killed mutant was run on every failing test"
            }
            RequiredColumns::AnyFailing | RequiredColumns::All
                if agreements.all(|MutantAgreement { failing, .. }| {
                    failing.killed + failing.missed == 0
                }) =>
            {
                "no mutant was run on a failing test"
            }
            _ => return Ok(()),
        };
        Err(build_withheld_error(model.name, reason))
    }

    fn has_mostly_partial_kills(&self) -> bool {
        let kill_counts = (self.cells().row_patterns().iter())
            .map(|&pattern| self.compute_agreement(pattern).failing);
        let killed = kill_counts.filter(|failing| failing.killed > 0);
        2 * killed.clone().filter(|failing| failing.unknown > 0).count() > killed.count()
    }

    /// Each pattern's weight in a model that sums over mutants.
    pub fn compute_weights(&self, weight: fn(MutantAgreement) -> f64) -> PatternWeights {
        PatternWeights(
            self.cells()
                .patterns()
                .map(|pattern| FixedPointSum::from_f64(weight(self.compute_agreement(pattern))))
                .collect(),
        )
    }
}

pub(super) const INCOMPLETE_MATRIX_REASON: &str = "most killed mutants were not run on every test";

pub(super) fn build_withheld_error(model: &str, reason: &str) -> Error {
    Error::NoRanking(format!(
        "{model} is withheld: {reason}; `faultlens mutate` makes a full matrix, as do PIT's fullMutationMatrix and Stryker's disableBail"
    ))
}

/// Whether enough cells of the executed tests are known for an F+P model.
pub(super) fn is_full(cells: &SparseMatrix, is_executed: &[bool]) -> bool {
    RowTotals::new(cells, is_executed).is_full
}

/// A test that did not pass on the reference version counts as skipped, since its kills mean
/// nothing.
fn align_outcomes(inquiry: &Inquiry, matrix: &MutantMatrix) -> Result<AlignedOutcomes> {
    let AlignedOutcomes {
        mut outcomes,
        mut notes,
        ..
    } = inquiry
        .observed_outcomes()?
        .align_to(&matrix.tests, name::KILL_MATRIX)?;
    let mut ignored_tests = Vec::new();
    for ((name, reference), outcome) in matrix.tests.iter().zip(&mut outcomes) {
        if reference != Outcome::Pass && std::mem::replace(outcome, Outcome::Skip) == Outcome::Fail
        {
            ignored_tests.push(name);
        }
    }
    if !ignored_tests.is_empty() {
        notes.push(format!(
            "did not pass on the reference version either: {}",
            format_name_list(&ignored_tests)
        ));
    }
    AlignedOutcomes {
        notes,
        ..AlignedOutcomes::new(outcomes)
    }
    .require_failing_test("SIMFL")
}

impl RowTotals {
    fn new(cells: &SparseMatrix, is_executed: &[bool]) -> Self {
        let mut cell_counts = count_cells(
            cells,
            (0..is_executed.len())
                .filter(|&test| !is_executed[test])
                .map(TestId::new),
        );
        for (pattern, skipped_counts) in cells.patterns().zip(&mut cell_counts) {
            *skipped_counts = CellCounts {
                killed: cells.kill_count(pattern) - skipped_counts.killed,
                unknown: cells.unknown_count(pattern) - skipped_counts.unknown,
            };
        }
        let test_count = is_executed
            .iter()
            .filter(|&&is_executed| is_executed)
            .count() as u32;
        let is_partial = |pattern: PatternId| {
            let cell_counts = cell_counts[pattern.index()];
            cell_counts.unknown > 0
                || (cells.is_partial_row(pattern) && cell_counts.killed < test_count)
        };
        let has_unknown = cells.patterns().any(is_partial);
        let killed = || {
            cells
                .row_patterns()
                .iter()
                .filter(|pattern| cell_counts[pattern.index()].killed > 0)
        };
        let is_full = !has_unknown
            || 2 * killed().filter(|&&pattern| is_partial(pattern)).count() <= killed().count();
        Self {
            cell_counts,
            has_unknown,
            is_full,
        }
    }
}

/// A sum in fixed point, which does not depend on the order of its terms. The limits on tests and
/// rows leave 82 bits for the fraction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FixedPointSum(u128);

impl FixedPointSum {
    const SCALE: f64 = (1u128 << 82) as f64;

    pub(crate) fn from_f64(weight: f64) -> Self {
        if weight == 0.0 {
            Self(0)
        } else {
            Self((weight * Self::SCALE) as u128)
        }
    }

    pub fn to_f64(self) -> f64 {
        if self.0 == 0 {
            0.0
        } else {
            self.0 as f64 / Self::SCALE
        }
    }
}

impl std::ops::AddAssign for FixedPointSum {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

pub struct PatternWeights(Vec<FixedPointSum>);

impl PatternWeights {
    pub fn get(&self, pattern: PatternId) -> FixedPointSum {
        self.0[pattern.index()]
    }

    pub(crate) fn sum_by_class(&self, dataset: &MutantDataset) -> Vec<f64> {
        let mut sums = vec![FixedPointSum::default(); dataset.elements.len()];
        dataset
            .mutants
            .iter()
            .for_each(|mutant| sums[mutant.class as usize] += self.get(mutant.pattern));
        sums.into_iter().map(FixedPointSum::to_f64).collect()
    }
}
