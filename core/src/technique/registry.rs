//! The list of techniques, and ranking by a technique's id.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::{
    SUPPLIED_PREFIX, Technique, TechniqueCategory, change, combined, flex, flitsr, fluccs, simfl,
    spectrum, supplied,
};
use crate::error::quote_input;
use crate::{Analysis, Case, Error, Progress, Query, Ranking, Result, Silent};

/// The built-in techniques, in the order in which the front ends list them.
pub fn list_builtin() -> &'static [Arc<dyn Technique>] {
    fn erase_types<T: Technique + 'static>(
        techniques: impl IntoIterator<Item = T>,
    ) -> Vec<Arc<dyn Technique>> {
        techniques
            .into_iter()
            .map(|technique| Arc::new(technique) as _)
            .collect()
    }
    static REGISTRY: LazyLock<Vec<Arc<dyn Technique>>> = LazyLock::new(|| {
        [
            erase_types([combined::Combined::default()]),
            erase_types(simfl::MODELS.iter().copied()),
            erase_types(spectrum::FORMULAS.iter().copied()),
            erase_types(spectrum::FORMULAS.iter().copied().map(flex::Flex)),
            erase_types([flitsr::Flitsr]),
            erase_types(fluccs::list_techniques()),
            erase_types([
                change::ChangeTechnique::Metallaxis,
                change::ChangeTechnique::Muse,
            ]),
        ]
        .concat()
    });
    &REGISTRY
}

/// The built-in techniques, then those of the case's scores.csv.
pub fn list_for_case(case: &Case) -> Vec<Arc<dyn Technique>> {
    list_builtin()
        .iter()
        .cloned()
        .chain(supplied::list_techniques(case))
        .collect()
}

/// Finds a technique by its id or its name in the papers, in any letter case. A supplied ranking
/// also matches without `supplied:`, unless a built-in technique has that name.
pub fn find_by_name(requested: &str, case: &Case) -> Result<Arc<dyn Technique>> {
    let techniques = list_for_case(case);
    let is_requested = |technique: &&Arc<dyn Technique>| {
        let id = technique.id();
        [id.replacen(SUPPLIED_PREFIX, "", 1), id, technique.name()]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(requested))
    };
    techniques
        .iter()
        .find(is_requested)
        .cloned()
        .ok_or_else(|| {
            let mut ids: Vec<_> = techniques.iter().map(|technique| technique.id()).collect();
            ids.sort_by_key(|id| {
                strsim::levenshtein(id, &requested[..requested.floor_char_boundary(100)])
            });
            Error::Request(format!(
                "there is no technique {}; the nearest are {}",
                quote_input(requested),
                ids[..3].join(", ")
            ))
        })
}

/// A technique, and whether it can answer a query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TechniqueAvailability {
    pub id: String,
    pub name: String,
    #[serde(rename = "family")]
    pub category: TechniqueCategory,
    /// `None` if it can.
    #[serde(rename = "obstacle")]
    pub unavailable_reason: Option<String>,
}

impl Analysis {
    /// The availability of every technique, including those of the case's scores.csv. Trains
    /// nothing.
    pub fn list_techniques(&self, query: &Query) -> Vec<TechniqueAvailability> {
        self.inquire(query, &Silent, |inquiry| {
            let check_availability = |technique: Arc<dyn Technique>| TechniqueAvailability {
                id: technique.id(),
                name: technique.name(),
                category: technique.category(),
                unavailable_reason: technique
                    .check(inquiry)
                    .err()
                    .map(|error| error.to_string()),
            };
            list_for_case(self.case())
                .into_iter()
                .map(check_availability)
                .collect()
        })
    }

    pub fn rank(&self, query: &Query, progress: &dyn Progress) -> Result<Ranking> {
        let technique = find_by_name(&query.technique, self.case())?;
        self.inquire(query, progress, |inquiry| inquiry.rank(&*technique))
    }
}
