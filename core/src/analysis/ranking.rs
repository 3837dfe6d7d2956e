//! Orders scored elements, and resolves ties.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ElementId, Elements, EvidenceSupport, Level, RankingExplanation};
use crate::Location;

/// Scores whose relative difference is at most this differ only by rounding error.
const TIE_TOLERANCE: f64 = 1e-14;

/// A candidate's score and rank.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankingEntry {
    pub element: ElementId,
    pub score: f64,
    /// The best rank of its tie.
    pub best_rank: u32,
    /// The worst rank of its tie, which every metric uses.
    pub rank: u32,
}

/// Ranks scored elements, highest score first. Tied elements are in order of location.
pub fn rank_scores(mut scores: Vec<(ElementId, f64)>) -> Vec<RankingEntry> {
    debug_assert!(scores.iter().all(|(_, score)| !score.is_nan()));
    // Most scores are usually equal, and a sort on the score alone handles that in linear time.
    scores.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut entries = Vec::with_capacity(scores.len());
    for tie in scores.chunk_by_mut(|a, b| is_tie(a.1, b.1)) {
        // Adding zero turns -0 into 0.
        let (score, best_rank, rank) = (
            tie[0].1 + 0.0,
            entries.len() as u32 + 1,
            (entries.len() + tie.len()) as u32,
        );
        tie.sort_by_key(|&(element, _)| element);
        entries.extend(tie.iter().map(|&(element, _)| RankingEntry {
            element,
            score,
            best_rank,
            rank,
        }));
    }
    entries
}

/// Scores for exactly `candidates`. A candidate without a score gets 0, or the lowest score if that
/// is negative.
pub(crate) fn restrict_to_candidates(
    scores: &[(ElementId, f64)],
    candidates: &[ElementId],
    element_count: usize,
) -> Vec<(ElementId, f64)> {
    let lowest_score = scores
        .iter()
        .fold(0.0, |lowest, &(_, score)| score.min(lowest));
    let mut scores_by_element = vec![lowest_score; element_count];
    scores
        .iter()
        .for_each(|&(element, score)| scores_by_element[element.index()] = score);
    candidates
        .iter()
        .map(|&element| (element, scores_by_element[element.index()]))
        .collect()
}

pub(crate) fn is_tie(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= TIE_TOLERANCE * a.abs().min(b.abs()) && (a - b).is_finite()
}

#[derive(Clone, Debug)]
pub struct Ranking {
    /// The technique's id and the papers' name for it.
    pub technique: String,
    pub name: String,
    /// Every candidate, best first.
    pub entries: Vec<RankingEntry>,
    /// All the case's elements at this level, candidates or not.
    pub elements: Arc<Elements>,
    /// For each fault, the elements that match it. Empty for a fault that is in no table.
    pub faults: Vec<Vec<ElementId>>,
    /// Warnings for the user, such as failing tests that were ignored.
    pub notes: Vec<String>,
    pub explanation: RankingExplanation,
}

/// An entry with its location and evidence, for display.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankingRow {
    #[serde(rename = "best")]
    pub best_rank: u32,
    pub rank: u32,
    pub location: Location,
    pub score: f64,
    pub faulty: bool,
    /// The probability that the element is faulty, if the technique gives one.
    pub probability: Option<f64>,
    /// The evidence that supports the element, strongest first.
    pub reasons: Vec<EvidenceSupport>,
    /// The failing tests for which the element ranks first, if the failures have several causes.
    #[serde(rename = "explains")]
    pub explained_tests: Vec<String>,
}

impl Ranking {
    pub fn level(&self) -> Level {
        self.elements.level()
    }

    pub fn is_faulty(&self, element: ElementId) -> bool {
        self.faults.iter().any(|fault| fault.contains(&element))
    }

    pub fn row(&self, entry: &RankingEntry) -> RankingRow {
        let &RankingEntry {
            element,
            score,
            best_rank,
            rank,
        } = entry;
        RankingRow {
            best_rank,
            rank,
            location: self.elements[element].clone(),
            score,
            faulty: self.is_faulty(element),
            probability: self.explanation.is_probability.then_some(score),
            reasons: self.explanation.list_supporting_evidence(element),
            explained_tests: self.explanation.list_explained_tests(element),
        }
    }

    /// The line of `entry`'s element that ranks first in `lines`, a ranking at line level.
    pub fn find_best_line(&self, entry: &RankingEntry, lines: &Self) -> Option<u32> {
        let mut locations = (lines.entries.iter()).map(|line| &lines.elements[line.element]);
        locations
            .find(|location| self.elements.find(location) == Some(entry.element))?
            .line
    }

    /// The rank of each faulty element, if it is a candidate.
    pub fn find_fault_ranks(&self) -> Vec<Option<u32>> {
        let find_rank = |fault: &Vec<ElementId>| {
            Some(
                self.entries
                    .iter()
                    .find(|entry| fault.contains(&entry.element))?
                    .rank,
            )
        };
        self.faults.iter().map(find_rank).collect()
    }
}
