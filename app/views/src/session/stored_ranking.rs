//! The persisted form of a ranking.

use std::sync::Arc;

use faultlens_core::analysis::{ElementId, Elements, RankingExplanation, rank_scores};
use faultlens_core::{Level, Location, Ranking, Result};
use serde::{Deserialize, Serialize};

use crate::paths::compute_digest;
use crate::to_json;

/// A ranking without its notes, which may quote source code and are stored separately.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredRanking {
    technique: String,
    name: String,
    elements: StoredElements,
    faults: Vec<Vec<ElementId>>,
    /// Each score's bit pattern, which JSON preserves exactly, even for infinity.
    scores: Vec<(ElementId, u64)>,
    explanation: RankingExplanation,
}

/// The elements that the ranking's ids refer to.
#[derive(Serialize, Deserialize)]
enum StoredElements {
    /// Lets a report show its ranking before it has read the case.
    Listed(Vec<Location>),
    /// For lines, which are too many to list. Their view reads the case for its source anyway.
    Digest(String),
}

impl StoredRanking {
    pub fn new(ranking: &Ranking) -> Self {
        let locations = ranking
            .elements
            .iter()
            .map(|(_, location)| location.clone());
        let entries = ranking.entries.iter();
        Self {
            technique: ranking.technique.clone(),
            name: ranking.name.clone(),
            elements: match ranking.level() {
                Level::Line => StoredElements::Digest(digest_elements(&ranking.elements)),
                _ => StoredElements::Listed(locations.collect()),
            },
            faults: ranking.faults.clone(),
            scores: entries
                .map(|entry| (entry.element, entry.score.to_bits()))
                .collect(),
            explanation: ranking.explanation.clone(),
        }
    }

    /// Calls `load_elements` only if the elements were not stored, and returns `None` if they then
    /// differ from those that were ranked. The ranking has no notes.
    pub fn into_ranking(
        self,
        level: Level,
        load_elements: impl FnOnce() -> Result<Arc<Elements>>,
    ) -> Result<Option<Ranking>> {
        let elements = match &self.elements {
            StoredElements::Listed(locations) => Arc::new(Elements::new(level, locations.iter())),
            StoredElements::Digest(digest) => {
                let elements = load_elements()?;
                if *digest != digest_elements(&elements) {
                    return Ok(None);
                }
                elements
            }
        };
        let scores = self
            .scores
            .into_iter()
            .map(|(id, bits)| (id, f64::from_bits(bits)));
        Ok(Some(Ranking {
            technique: self.technique,
            name: self.name,
            entries: rank_scores(scores.collect()),
            elements,
            faults: self.faults,
            explanation: self.explanation,
            notes: Vec::new(),
        }))
    }
}

fn digest_elements(elements: &Elements) -> String {
    let locations: Vec<_> = elements.iter().map(|(_, location)| location).collect();
    compute_digest(to_json(&locations).as_bytes())
}
