//! Explains an element's rank, and provides the data for views of the evidence.
//!
//! An explanation is a small document, so that the terminal and the page say the same thing.

mod changes;
mod coverage;
mod diff;
mod evidence;
mod formula;
pub mod heatmap;
mod mutant_summary;
mod mutants;
pub mod profile;
mod simfl;
#[cfg(test)]
mod tests;
mod text;
mod variants;

use serde::{Deserialize, Serialize};

pub use diff::MutantDiff;
pub use formula::{FormulaEvaluation, format_number};
pub use mutant_summary::{MutantSummary, TestGroup};
pub use simfl::{evaluate_model, format_mutant_term};

use crate::analysis::{ElementId, Inquiry, RankingEntry};
use crate::error::quote_input;
use crate::table::{Table, Value};
use crate::technique::spectrum::{FORMULAS, Formula, OCHIAI};
use crate::technique::{self, TechniqueCategory};
use crate::text::format_percentage;
use crate::{Analysis, Error, Location, Query, Ranking, Result, Silent};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ElementExplanation {
    pub location: Location,
    /// Its rank and score, as a sentence.
    #[serde(rename = "standing")]
    pub rank_summary: String,
    pub is_faulty: bool,
    /// The technique's own evidence first, then whatever else the case holds.
    pub sections: Vec<ExplanationSection>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExplanationSection {
    pub title: String,
    pub blocks: Vec<ExplanationBlock>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExplanationBlock {
    Text(String),
    /// Why the case cannot give this evidence, and the command that would.
    Missing(String),
    #[serde(rename = "Working")]
    Formula(FormulaEvaluation),
    Table(Table),
    Mutant(Box<MutantSummary>),
}

/// The element to explain, and the ranking that it is in.
struct ExplanationContext<'a> {
    inquiry: &'a Inquiry<'a>,
    ranking: &'a Ranking,
    technique: &'a str,
    element: ElementId,
    /// The maximum number of mutants, lines or variants to list.
    max_shown: usize,
}

type SectionBuilder = fn(&ExplanationContext) -> Result<Vec<ExplanationBlock>>;

/// The sections, in their default order. A builder that returns no blocks gets no section.
const SECTIONS: [(TechniqueCategory, &str, SectionBuilder); 5] = [
    (
        TechniqueCategory::Combined,
        "Evidence",
        evidence::build_blocks,
    ),
    (
        TechniqueCategory::Simfl,
        "Mutants of the reference version",
        mutants::build_blocks,
    ),
    (
        TechniqueCategory::Spectrum,
        "Coverage",
        coverage::build_blocks,
    ),
    (
        TechniqueCategory::Flex,
        "Forced conditions",
        variants::build_blocks,
    ),
    (
        TechniqueCategory::ChangeMatrix,
        "Mutants of the failing version",
        changes::build_blocks,
    ),
];

impl ElementExplanation {
    /// Explains the element at `location`, or with `None` the first, in the ranking that `query` gave.
    pub fn new(
        analysis: &Analysis,
        query: &Query,
        ranking: &Ranking,
        location: Option<&Location>,
        max_shown: usize,
    ) -> Result<Self> {
        let own_category = technique::find_by_name(&query.technique, analysis.case())?.category();
        let element = find_element(ranking, location)?;
        let mut sections = Vec::new();
        analysis.inquire(query, &Silent, |inquiry| {
            let technique = &ranking.technique;
            let context = ExplanationContext {
                inquiry,
                ranking,
                technique,
                element,
                max_shown,
            };
            for (category, title, build_blocks) in SECTIONS {
                let blocks = build_blocks(&context)
                    .unwrap_or_else(|error| vec![ExplanationBlock::Missing(error.to_string())]);
                if !blocks.is_empty() {
                    let index = if category == own_category {
                        0
                    } else {
                        sections.len()
                    };
                    sections.insert(
                        index,
                        ExplanationSection {
                            title: title.into(),
                            blocks,
                        },
                    );
                }
            }
        });
        Ok(Self {
            location: ranking.elements[element].clone(),
            rank_summary: summarise_rank(ranking, element),
            is_faulty: ranking.is_faulty(element),
            sections,
        })
    }
}

fn find_element(ranking: &Ranking, location: Option<&Location>) -> Result<ElementId> {
    let level = ranking.level();
    let Some(location) = location else {
        let first = ranking.entries.first().map(|entry| entry.element);
        return first.ok_or_else(|| Error::Unavailable(format!("no {level} is a candidate")));
    };
    ranking.elements.find(location).ok_or_else(|| {
        let location_text = quote_input(&location.to_string());
        Error::Unavailable(format!(
            "the case's tables hold no {level} for {location_text}"
        ))
    })
}

fn summarise_rank(ranking: &Ranking, element: ElementId) -> String {
    let Ranking { name, entries, .. } = ranking;
    match entries.iter().find(|entry| entry.element == element) {
        None => format!("Not a candidate for {name}, whose input does not cover it."),
        Some(entry) => {
            let score = match ranking.explanation.is_probability {
                true => format!("with a probability of {}", format_percentage(entry.score)),
                false => format!("with a score of {}", format_number(entry.score)),
            };
            let unranked_share = (ranking.explanation.describe_unranked_share())
                .map_or(String::new(), |text| format!(" {text}."));
            format!(
                "Rank {} of {} by {name}, {score}.{unranked_share}",
                to_rank_value(entry),
                entries.len()
            )
        }
    }
}

/// An entry's rank, as a range if it is tied.
pub fn to_rank_value(entry: &RankingEntry) -> Value {
    Value::Rank {
        best: entry.best_rank,
        worst: entry.rank,
    }
}

/// The spectrum formula that a technique uses, or Ochiai if it uses none.
pub fn get_formula(technique: &str) -> Formula {
    let id = technique.strip_prefix("flex-").unwrap_or(technique);
    FORMULAS
        .iter()
        .copied()
        .find(|formula| formula.id == id)
        .unwrap_or(OCHIAI)
}

/// The indices of `scores`, highest score first. The sort is stable.
pub fn argsort_descending(scores: &[f64]) -> Vec<usize> {
    let mut indices: Vec<_> = (0..scores.len()).collect();
    indices.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    indices
}

/// Wraps `table` in a block, with a note if it has fewer than `total_row_count` rows.
fn to_truncated_block(mut table: Table, total_row_count: usize) -> ExplanationBlock {
    if total_row_count > table.rows.len() {
        table.notes.push(format!(
            "The first {} of {total_row_count}.",
            table.rows.len()
        ));
    }
    ExplanationBlock::Table(table)
}
