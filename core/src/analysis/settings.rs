//! The options of a query that techniques read. Their serde names are part of the app's URLs.

use serde::{Deserialize, Serialize};

use crate::Evidence;
use crate::case::Oracle;
use crate::model::Models;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub seed: u64,
    pub without: Vec<Evidence>,
    pub candidates: Candidates,
    pub from_lines: LineAggregation,
    pub filters: Filters,
    pub flex: FlexSettings,
    /// Overrides the shipped models of `combined` and FLUCCS.
    #[serde(skip)]
    pub models: Option<Models>,
}

impl Settings {
    pub fn uses_evidence(&self, evidence: Evidence) -> bool {
        !self.without.contains(&evidence)
    }
}

keywords!(
    #[derive(Default)]
    Candidates {
        /// The elements that the technique can score.
        #[default]
        Own = "own",
        /// The elements of the files that the kill matrix, coverage and features all cover.
        Common = "common",
    }
);

keywords!(
    /// How the score of a function or file is derived from those of its lines.
    #[derive(Default)]
    LineAggregation {
        #[default]
        Best = "best",
        LowestNonZero = "lowest-non-zero",
    }
);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filters {
    /// Count only kills by a failed check, not by a crash or a limit.
    pub checks_only: bool,
    /// Drop each mutant whose killers are a strict superset of another killed mutant's.
    pub subsumption: bool,
}

keywords!(
    #[derive(Default)]
    Sides {
        #[default]
        Both = "both",
        Passing = "passing",
        Failing = "failing",
    }
);

keywords!(
    /// How `ep` is aggregated over the kept passing-side variants.
    #[derive(Default)]
    PassingAggregate {
        #[default]
        Mean = "mean",
        Max = "max",
    }
);

keywords!(
    /// How `ef` is aggregated over the original and the kept failing-side variants.
    #[derive(Default)]
    FailingAggregate {
        #[default]
        Min = "min",
        Mean = "mean",
    }
);

/// The defaults are the FLEX paper's. The other values are its ablations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FlexSettings {
    /// The fraction of passing tests that must still pass.
    pub sigma: f64,
    /// The fraction of a failing test's calls that must stay unchanged. 1 requires the same
    /// sequence.
    pub similarity: f64,
    /// `None` is the default for the program's language.
    pub oracle: Option<Oracle>,
    pub sides: Sides,
    pub ep: PassingAggregate,
    pub ef: FailingAggregate,
}

impl Default for FlexSettings {
    fn default() -> Self {
        Self {
            sigma: 0.9,
            similarity: 1.0,
            oracle: None,
            sides: Sides::Both,
            ep: PassingAggregate::Mean,
            ef: FailingAggregate::Min,
        }
    }
}
