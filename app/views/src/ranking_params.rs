use faultlens_core::{Level, Settings, technique};
use serde::{Deserialize, Serialize};

use crate::{Route, param};

/// The parameters of the ranking that a case's views show. Their JSON is the key of a persisted
/// ranking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankingParams {
    /// `None` is the first case, or the only one.
    pub case: Option<String>,
    pub technique: String,
    pub level: Level,
    /// The failing tests that the user selected. All other tests then pass.
    pub failing: Option<Vec<String>>,
    /// The id of the outcomes taken from a JUnit report.
    pub outcomes: Option<String>,
    pub settings: Settings,
    /// Whether a technique that learns from faults uses the study's model for this case, in place
    /// of the shipped one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_held_out: bool,
}

impl RankingParams {
    pub fn from_route(route: &Route) -> Self {
        let list_failing = |_| {
            route
                .get_all(param::FAILING)
                .into_iter()
                .filter(|name| !name.is_empty())
                .collect()
        };
        Self {
            case: route.get(param::CASE).map(String::from),
            technique: route
                .get(param::TECHNIQUE)
                .unwrap_or(technique::DEFAULT_TECHNIQUE)
                .into(),
            level: route
                .get(param::LEVEL)
                .and_then(|level| level.parse().ok())
                .unwrap_or_default(),
            failing: route.get(param::FAILING).map(list_failing),
            outcomes: route.get(param::OUTCOMES).map(String::from),
            settings: route.get_settings(),
            is_held_out: route.get(param::HELD_OUT) == Some("true"),
        }
    }

    pub fn with_technique(&self, technique: &str) -> Self {
        Self {
            technique: technique.into(),
            ..self.clone()
        }
    }
}
