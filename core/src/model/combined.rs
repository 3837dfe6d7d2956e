//! The `[combined]` table of model.toml.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::TrainedOn;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CombinedModel {
    /// The learnt weights. A signal without one uses its prior.
    pub weights: BTreeMap<WeightSet, BTreeMap<Signal, f64>>,
    pub trained_on: TrainedOn,
}

impl CombinedModel {
    /// Says why a model that was read from a file is invalid, if it is.
    pub(crate) fn find_error(&self) -> Option<String> {
        const MAX_WEIGHT: f64 = 20.0;
        let mut weights = self.weights.values().flatten();
        let (signal, _) =
            weights.find(|(_, weight)| !(-MAX_WEIGHT..=MAX_WEIGHT).contains(*weight))?;
        Some(format!(
            "the weight of `{signal}` must lie between -{MAX_WEIGHT} and {MAX_WEIGHT}"
        ))
    }
}

keywords!(
/// A feature of a function or line. The keywords are keys of model.toml.
Signal {
    /// The similarity of its mutants' killers to the failing tests, summed over its lines.
    KillMatch = "match",
    /// The number of its mutants that only failing tests kill.
    OnlyFailing = "only-failing",
    /// Whether its matching mutants fail each test in the observed way: by a crash or a failed
    /// check.
    SameFailureKind = "same-way",
    /// Like `KillMatch`, for the mutants that fail a test at the observed location with the
    /// observed message.
    SameMessage = "same-message",
    Ochiai = "ochiai",
    /// How FLEX changes its Ochiai score.
    Flex = "flex",
    /// The fraction of failing tests that pass when one of its conditions is forced.
    Repair = "repair",
    Metallaxis = "metallaxis",
    Length = "length",
    Churn = "churn",
    /// The words that its name shares with the failing tests' names.
    FunctionName = "name",
    /// The words that its file's name shares with the failing tests' classes or files.
    FileName = "file-name",
    Stack = "stack",
    Edited = "edited",
    /// Its rank by other tools, when the case has nothing else.
    Supplied = "supplied",
    /// The probability of a line's function.
    FunctionProbability = "function",
    /// The number of reached lines in a line's function.
    LineCount = "rivals",
});

keywords!(
    /// A set of weights. `Lines` ranks lines. The others rank functions, and are selected by the
    /// case's tables.
    WeightSet {
        Kills = "kills",
        Coverage = "coverage",
        Both = "both",
        /// Both, with the signatures of the kills and of the failure.
        Messages = "messages",
        Lines = "lines",
    }
);
