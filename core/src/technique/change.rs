//! Mutation after the failure: Metallaxis (Papadakis and Le Traon) and MUSE (Moon, Kim, Kim and Yoo).

use super::{Scores, Technique, TechniqueCategory};
use crate::Result;
use crate::analysis::{AlignedOutcomes, ElementId, Inquiry};
use crate::case::{Outcome, SparseMatrix};
use crate::format::name;

#[derive(Clone, Copy)]
pub(crate) enum ChangeTechnique {
    Metallaxis,
    Muse,
}

/// How many failing and passing tests a mutant changes. An unknown cell is no change.
#[derive(Clone, Copy, Default)]
pub(crate) struct ChangeCounts {
    pub failing: u64,
    pub passing: u64,
}

impl ChangeCounts {
    /// Returns the counts of each mutant.
    pub(crate) fn count_by_mutant(cells: &SparseMatrix, outcomes: &AlignedOutcomes) -> Vec<Self> {
        let mut patterns = vec![Self::default(); cells.patterns().len()];
        for (test, &outcome) in outcomes.outcomes.iter().enumerate() {
            let column = cells.column(crate::case::TestId::new(test));
            for (pattern, _) in column.filter(|(_, status)| status.is_kill()) {
                let change_counts = &mut patterns[pattern.index()];
                change_counts.failing += u64::from(outcome == Outcome::Fail);
                change_counts.passing += u64::from(outcome == Outcome::Pass);
            }
        }
        let rows = cells.row_patterns().iter();
        rows.map(|pattern| patterns[pattern.index()]).collect()
    }

    /// f / √(F·(f + p)).
    pub(crate) fn score_metallaxis(self, failing_count: usize) -> f64 {
        let (f, p) = (self.failing as f64, self.passing as f64);
        if f == 0.0 {
            0.0
        } else {
            f / (failing_count as f64 * (f + p)).sqrt()
        }
    }

    pub(crate) fn sum(mutants: &[Self]) -> Self {
        Self {
            failing: mutants.iter().map(|mutant| mutant.failing).sum(),
            passing: mutants.iter().map(|mutant| mutant.passing).sum(),
        }
    }
}

/// The mean of f − p·(Σf / Σp), as one division of integers so that equal means tie exactly.
pub(crate) fn score_muse(mutants: &[ChangeCounts], totals: ChangeCounts) -> f64 {
    let (element_totals, total_passing) = (ChangeCounts::sum(mutants), totals.passing.max(1));
    let product = |a: u64, b: u64| i128::from(a) * i128::from(b);
    let sum = product(element_totals.failing, total_passing)
        - product(element_totals.passing, totals.failing);
    sum as f64 / product(total_passing, mutants.len() as u64) as f64
}

pub(crate) fn align_outcomes(inquiry: &Inquiry) -> Result<AlignedOutcomes> {
    let tests = &inquiry.get_change_matrix()?.tests;
    let outcomes = inquiry
        .observed_outcomes()?
        .align_to(tests, name::CHANGE_MATRIX)?;
    outcomes.require_failing_test("the change matrix to explain")
}

impl Technique for ChangeTechnique {
    fn id(&self) -> String {
        self.name().to_lowercase()
    }

    fn name(&self) -> String {
        match self {
            Self::Metallaxis => "Metallaxis".into(),
            Self::Muse => "MUSE".into(),
        }
    }

    fn category(&self) -> TechniqueCategory {
        TechniqueCategory::ChangeMatrix
    }

    fn check(&self, inquiry: &Inquiry) -> Result<()> {
        align_outcomes(inquiry).map(drop)
    }

    fn score(&self, inquiry: &Inquiry) -> Result<Scores> {
        let (matrix, outcomes) = (inquiry.get_change_matrix()?, align_outcomes(inquiry)?);
        let change_counts = ChangeCounts::count_by_mutant(&matrix.cells, &outcomes);
        let elements = inquiry
            .elements()
            .find_all(matrix.mutants.locations().as_slice());
        let mut by_element = vec![Vec::new(); inquiry.elements().len()];
        for (mutant, &change_counts) in matrix.mutants.ids().zip(&change_counts) {
            if let Some(element) = elements[matrix.mutants.location_id(mutant).index()] {
                by_element[element.index()].push(change_counts);
            }
        }
        let (totals, failing_count) = (ChangeCounts::sum(&change_counts), outcomes.failing.len());
        let score = |mutants: &[ChangeCounts]| match self {
            Self::Metallaxis => mutants
                .iter()
                .map(|mutant| mutant.score_metallaxis(failing_count))
                .fold(0.0, f64::max),
            Self::Muse => score_muse(mutants, totals),
        };
        let values = (by_element.iter().enumerate())
            .filter(|(_, mutants)| !mutants.is_empty())
            .map(|(index, mutants)| (ElementId::new(index), score(mutants)));
        Ok(Scores::new(values.collect(), outcomes.notes))
    }
}
