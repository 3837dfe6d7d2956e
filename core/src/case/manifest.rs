//! case.toml: which versions a case describes, and how they were measured.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{AnnotationRecord, FailureIdentity, Staleness};

/// The newest version of the case format that this build reads, and the one it writes.
pub const FORMAT_VERSION: u32 = 1;

/// The contents of case.toml.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub format: u32,
    /// In a study, the name of the project's shared kill matrix that this fault uses.
    pub matrix: Option<String>,
    pub reference: Option<ProgramVersion>,
    pub failing: Option<ProgramVersion>,
    /// The failure that the change matrix was made for.
    pub changes: Option<FailureIdentity>,
    /// By file name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, AnnotationRecord>,
}

impl Default for Manifest {
    fn default() -> Self {
        Self {
            format: FORMAT_VERSION,
            matrix: None,
            reference: None,
            failing: None,
            changes: None,
            annotations: BTreeMap::new(),
        }
    }
}

/// One version of the program, and how it was measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProgramVersion {
    pub revision: Option<String>,
    /// The number of commits by which `revision` is behind the checkout whose tests were run.
    pub behind: Option<u32>,
    /// Failing version only: the number of commits since the reference version.
    pub ahead: Option<u32>,
    /// Failing version only: it was made by reverting a fix, so its diff must not be used as
    /// evidence.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unfixed: bool,
    /// A digest of the instrumented sources.
    pub hash: Option<String>,
    /// A digest of the tests' names, which ties the list form's ids to their run.
    pub tests: Option<String>,
    /// Failing version only: the names of the tests that failed, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_tests: Vec<String>,
    /// Failing version only: why it is no longer the project's current state.
    pub stale: Option<Staleness>,
    /// The version of Faultlens.
    pub tool: Option<String>,
    pub language: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operators: Vec<String>,
    /// The fraction of mutants that was run.
    pub sample: Option<f64>,
    pub seed: Option<u64>,
    /// The shard's index and the shard count, as `K/N`.
    pub shard: Option<String>,
}
