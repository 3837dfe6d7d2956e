//! What a technique reports besides its scores.

use serde::{Deserialize, Serialize};

use super::{ElementId, Evidence};
use crate::text::format_percentage;

/// The minimum support that is reported: a factor of about 1.3 in the odds.
const MIN_REPORTED_SUPPORT: f32 = 0.25;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RankingExplanation {
    /// Whether each score is the probability that its element is faulty.
    pub is_probability: bool,
    /// If scores are probabilities: the probability that the cause is not in the ranked code.
    #[serde(default)]
    pub unranked_probability: f64,
    /// For each kind of evidence in use, the [`EvidenceSupport::support`] of every element, by id.
    pub support: Vec<(Evidence, Vec<f32>)>,
    /// Empty unless the failing tests fall into groups with different causes.
    #[serde(rename = "causes")]
    pub failure_groups: Vec<FailureGroup>,
}

/// Failing tests that seem to share a cause, and the element that ranks first for them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailureGroup {
    #[serde(rename = "lead")]
    pub top_element: ElementId,
    pub tests: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EvidenceSupport {
    pub evidence: Evidence,
    /// The natural logarithm of the factor by which the evidence raises the element's odds,
    /// relative to the average element that the failing tests reach.
    pub support: f32,
}

impl RankingExplanation {
    /// States [`Self::unranked_probability`], if scores are probabilities.
    pub fn describe_unranked_share(&self) -> Option<String> {
        self.is_probability.then(|| {
            let share = format_percentage(self.unranked_probability);
            format!("The probability that the cause is not in the ranked code is {share}")
        })
    }

    /// The evidence that supports `element`, strongest first.
    pub fn list_supporting_evidence(&self, element: ElementId) -> Vec<EvidenceSupport> {
        let reason = |(evidence, support): &(Evidence, Vec<f32>)| EvidenceSupport {
            evidence: *evidence,
            support: support[element.index()],
        };
        let mut reasons: Vec<_> = self.support.iter().map(reason).collect();
        reasons.retain(|reason| reason.support >= MIN_REPORTED_SUPPORT);
        reasons.sort_by(|a, b| b.support.total_cmp(&a.support));
        reasons
    }

    /// The failing tests of the groups in which `element` ranks first.
    pub fn list_explained_tests(&self, element: ElementId) -> Vec<String> {
        let groups = self
            .failure_groups
            .iter()
            .filter(|group| group.top_element == element);
        groups.flat_map(|group| group.tests.clone()).collect()
    }
}
