//! Spectrum-based localisation: a formula over how many failing and passing tests cover each line.

mod formulas;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use formulas::DSTAR;
pub use formulas::{FORMULAS, OCHIAI};

use super::{Scores, Technique, TechniqueCategory};
use crate::Result;
use crate::analysis::{AlignedOutcomes, ElementId, Inquiry, LineAggregation};
use crate::case::Level;
use crate::case::{Coverage, Outcome};
use crate::format::name;

/// The numbers of failing and passing tests that cover a line (`ef`, `ep`), and that do not (`nf`,
/// `np`). FLEX takes means, so they need not be integers. An unknown cell counts in none of the
/// four.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SpectrumCounts {
    pub ef: f64,
    pub ep: f64,
    pub nf: f64,
    pub np: f64,
}

#[derive(Clone, Copy)]
pub struct Formula {
    pub id: &'static str,
    pub name: &'static str,
    pub evaluate: fn(SpectrumCounts) -> f64,
    /// The formula as text. An explanation substitutes the counts, and a test evaluates the result.
    pub expression: &'static str,
}

/// The counts of each row of a case's coverage.
#[derive(Clone)]
pub(crate) struct Spectrum {
    pub coverage: Arc<Coverage>,
    pub outcomes: AlignedOutcomes,
    pub counts: Vec<SpectrumCounts>,
}

pub(crate) fn align_outcomes(inquiry: &Inquiry) -> Result<AlignedOutcomes> {
    let tests = &inquiry.get_coverage()?.tests;
    inquiry
        .observed_outcomes()?
        .align_to(tests, name::COVERAGE)?
        .require_failing_test("coverage to explain")
}

impl Spectrum {
    pub(crate) fn from_inquiry(inquiry: &Inquiry) -> Result<Self> {
        Ok(Self::new(
            inquiry.get_coverage()?.clone(),
            align_outcomes(inquiry)?,
        ))
    }

    /// Reads only the columns of tests that did not pass, and gets the rest from each row's totals.
    pub(crate) fn new(coverage: Arc<Coverage>, outcomes: AlignedOutcomes) -> Self {
        let cells = &coverage.cells;
        let (failing_count, passing_count) = (
            outcomes.failing.len() as f64,
            f64::from(outcomes.passing_count),
        );
        let count_as_if_all_passed = |pattern| {
            let (ep, unknown) = (
                f64::from(cells.kill_count(pattern)),
                f64::from(cells.unknown_count(pattern)),
            );
            SpectrumCounts {
                ef: 0.0,
                ep,
                nf: failing_count,
                np: passing_count - ep - unknown,
            }
        };
        let mut patterns: Vec<_> = cells.patterns().map(count_as_if_all_passed).collect();
        for test in coverage
            .tests
            .ids()
            .filter(|test| outcomes.outcomes[test.index()] != Outcome::Pass)
        {
            let fails = f64::from(outcomes.outcomes[test.index()] == Outcome::Fail);
            cells.column(test).for_each(|(pattern, status)| {
                let (counts, covers) =
                    (&mut patterns[pattern.index()], f64::from(status.is_kill()));
                *counts = SpectrumCounts {
                    ef: counts.ef + fails * covers,
                    ep: counts.ep - covers,
                    nf: counts.nf - fails,
                    np: counts.np + 1.0,
                };
            });
        }
        let get_known_counts = |&pattern: &crate::case::PatternId| match patterns[pattern.index()] {
            counts if cells.is_partial_row(pattern) => SpectrumCounts {
                nf: 0.0,
                np: 0.0,
                ..counts
            },
            counts => counts,
        };
        Self {
            counts: cells.row_patterns().iter().map(get_known_counts).collect(),
            coverage,
            outcomes,
        }
    }

    pub(crate) fn compute_scores(&self, inquiry: &Inquiry, formula: Formula) -> Result<Scores> {
        let elements = get_line_elements(inquiry)?;
        let scored = elements
            .0
            .iter()
            .zip(&self.counts)
            .map(|(&element, &counts)| (element, (formula.evaluate)(counts)));
        Ok(Scores::new(
            aggregate_line_scores(inquiry, scored),
            self.outcomes.notes.clone(),
        ))
    }
}

/// The element of each row of the coverage.
pub(crate) struct LineElements(pub Vec<Option<ElementId>>);

pub(crate) fn get_line_elements(inquiry: &Inquiry) -> Result<Arc<LineElements>> {
    let lines = &inquiry.get_coverage()?.lines;
    inquiry
        .analysis
        .cache
        .get_or_try_insert_with(inquiry.level, || {
            Ok(LineElements(inquiry.elements().find_all(lines)))
        })
}

/// Gives each element one score from those of its lines.
pub(crate) fn aggregate_line_scores(
    inquiry: &Inquiry,
    lines: impl Iterator<Item = (Option<ElementId>, f64)>,
) -> Vec<(ElementId, f64)> {
    let uses_lowest = inquiry.settings.from_lines == LineAggregation::LowestNonZero
        && inquiry.level != Level::Line;
    let mut scores: Vec<Option<f64>> = vec![None; inquiry.elements().len()];
    for (element, score) in lines {
        let Some(element) = element else { continue };
        let current = scores[element.index()].get_or_insert(score);
        let is_preferred = if uses_lowest {
            score != 0.0 && (*current == 0.0 || score < *current)
        } else {
            score > *current
        };
        if is_preferred {
            *current = score;
        }
    }
    scores
        .into_iter()
        .enumerate()
        .filter_map(|(index, score)| Some((ElementId::new(index), score?)))
        .collect()
}

impl Technique for Formula {
    fn id(&self) -> String {
        self.id.into()
    }

    fn name(&self) -> String {
        self.name.into()
    }

    fn category(&self) -> TechniqueCategory {
        TechniqueCategory::Spectrum
    }

    fn is_evaluated_by_default(&self) -> bool {
        ["ochiai", "tarantula", "dstar"].contains(&self.id)
    }

    fn check(&self, inquiry: &Inquiry) -> Result<()> {
        align_outcomes(inquiry).map(drop)
    }

    fn score(&self, inquiry: &Inquiry) -> Result<Scores> {
        Spectrum::from_inquiry(inquiry)?.compute_scores(inquiry, *self)
    }
}
