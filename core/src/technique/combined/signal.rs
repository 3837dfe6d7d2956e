//! The priors, missing values and scaling of `combined`'s signals.

use super::{Signal, WeightSet};
use crate::Evidence;

impl Signal {
    /// The weight before training, which remains if a study lacks the evidence. These values were
    /// chosen by judgement, not measured. A weight of 1 on a log ratio multiplies the odds by that
    /// ratio.
    pub(crate) fn get_prior(self, weight_set: WeightSet) -> f64 {
        let (function_prior, line_prior) = match self {
            Self::KillMatch => (1.0, 0.5),
            Self::SameFailureKind => (1.0, 0.5),
            Self::SameMessage => (1.0, 0.5),
            Self::Ochiai => (1.0, 2.0),
            Self::Flex => (0.5, 0.5),
            Self::Repair => (2.0, 2.0),
            Self::Metallaxis => (0.7, 0.7),
            Self::Stack => (2.5, 1.5),
            Self::Edited => (6.0, 4.0),
            Self::Supplied => (1.0, 1.0),
            Self::FunctionProbability => (0.0, 1.0),
            Self::LineCount => (0.0, 0.7),
            Self::OnlyFailing
            | Self::Length
            | Self::Churn
            | Self::FunctionName
            | Self::FileName => (0.0, 0.0),
        };
        if weight_set == WeightSet::Lines {
            line_prior
        } else {
            function_prior
        }
    }

    /// The value imputed for a function that the evidence does not mention.
    pub fn get_missing_value(self) -> f64 {
        match self {
            // A tenth of the best score, or of the longest function's length.
            Self::Ochiai | Self::Length => -std::f64::consts::LN_10,
            Self::Churn => libm::log(super::features::FEATURE_FLOOR),
            Self::SameMessage => libm::log(super::kills::MESSAGE_MATCH_FLOOR),
            Self::Supplied => -10.0,
            _ => 0.0,
        }
    }

    /// The evidence under which a ranking reports the signal. `None` for those that are not
    /// reported, such as length.
    pub fn to_evidence(self) -> Option<Evidence> {
        Some(match self {
            Self::KillMatch | Self::OnlyFailing => Evidence::Kills,
            Self::SameFailureKind | Self::SameMessage => Evidence::Reasons,
            Self::Ochiai => Evidence::Coverage,
            Self::Flex => Evidence::Flex,
            Self::Repair => Evidence::Repairs,
            Self::Metallaxis => Evidence::ChangeMatrix,
            Self::Churn => Evidence::Features,
            Self::FunctionName | Self::FileName => Evidence::Names,
            Self::Stack => Evidence::Stack,
            Self::Edited => Evidence::Changes,
            Self::Length | Self::Supplied | Self::FunctionProbability | Self::LineCount => {
                return None;
            }
        })
    }

    pub(crate) fn needs_kills(self) -> bool {
        matches!(
            self,
            Self::KillMatch | Self::OnlyFailing | Self::SameFailureKind | Self::SameMessage
        )
    }

    /// Whether it is measured on the failing version, together with coverage.
    pub(crate) fn needs_failing_version(self) -> bool {
        matches!(
            self,
            Self::Ochiai | Self::Flex | Self::Repair | Self::Churn | Self::SameMessage
        )
    }
}

/// A signal's value for each unit; `None` where the evidence does not mention the unit.
pub(crate) type SignalColumn = (Signal, Vec<Option<f64>>);

/// ln(value / mean + floor) for each unit. The floor is the probability that the values mislead, so
/// a unit with the value 0 is penalised but not excluded.
pub(crate) fn log_ratio_to_mean(values: &[Option<f64>]) -> Vec<Option<f64>> {
    const FLOOR: f64 = 0.03;
    let known = || values.iter().flatten();
    let (mean, lowest) = (
        known().sum::<f64>() / known().count() as f64,
        libm::log(FLOOR),
    );
    let compute_log_ratio = |value: f64| {
        if value > 0.0 {
            libm::log(value / mean + FLOOR)
        } else {
            lowest
        }
    };
    values
        .iter()
        .map(|value| value.map(compute_log_ratio))
        .collect()
}

/// ln(value / max + floor) for each unit.
pub(crate) fn log_ratio_to_max(values: &[Option<f64>], floor: f64) -> Vec<Option<f64>> {
    let max_value = values
        .iter()
        .flatten()
        .copied()
        .fold(f64::MIN_POSITIVE, f64::max);
    let compute_log_ratio = |value: f64| libm::log(value.max(0.0) / max_value + floor);
    values
        .iter()
        .map(|value| value.map(compute_log_ratio))
        .collect()
}
