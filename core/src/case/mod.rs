//! A case as plain data: what was recorded about a reference version and a failing one.

mod cells;
mod level;
mod location;
mod manifest;
mod model;
mod mutants;
mod names;
mod project;
mod provenance;
mod shards;
mod signatures;
mod suite;
mod tables;
mod variants;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use cells::{Cell, CellStatus, PatternId, RowMajorCells, SparseMatrix, SparseMatrixBuilder};
pub use level::Level;
pub use location::{Location, LocationId, LocationTable};
pub use manifest::{FORMAT_VERSION, Manifest, ProgramVersion};
pub use model::SavedModel;
pub use mutants::{Mutant, MutantId, MutantMatrix, MutantTable};
pub use names::NameMatch;
pub(crate) use names::split_test_name;
pub use provenance::{AnnotationRecord, FailureIdentity, Staleness};
pub use signatures::{Signature, Signatures};
pub use suite::{Outcome, Suite, TestId};
pub use tables::{Coverage, FeatureColumn, Features, LineMove, SuppliedScore, TestStackFrame};
pub use variants::{FailingRuns, Observation, Oracle, PassingRuns, Variant, Variants};

/// Source files by relative path. They stay bytes, because columns count bytes.
pub type Sources = BTreeMap<String, Arc<[u8]>>;

/// Every table is optional; those present determine the available techniques. Clones share the
/// large tables.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub manifest: Option<Manifest>,
    /// Which tests kill which mutants of the reference version.
    pub kills: Option<Arc<MutantMatrix>>,
    /// The failure signatures of the killing tests, for some mutants.
    pub kill_signatures: Arc<Signatures>,
    pub reference_sources: Sources,
    /// Trained on `kills`, or on an earlier matrix.
    pub models: Vec<SavedModel>,
    /// Each test's outcome on the failing version.
    pub outcomes: Option<Arc<Suite>>,
    /// Columns of `kills` for failing tests that are newer than it.
    pub new_kills: Option<Arc<MutantMatrix>>,
    pub coverage: Option<Arc<Coverage>>,
    pub variants: Option<Arc<Variants>>,
    /// Which tests change their outcome under which mutants of the failing version.
    pub changes: Option<Arc<MutantMatrix>>,
    pub features: Option<Arc<Features>>,
    /// The stack trace of each failing test, innermost frame first.
    pub stacks: Vec<TestStackFrame>,
    /// How each failing test failed.
    pub signatures: Signatures,
    /// Rankings by other tools.
    pub scores: Vec<SuppliedScore>,
    /// The ground-truth fault locations, if known.
    pub faults: Vec<Location>,
    pub sources: Sources,
    /// The line mapping between the two versions, for a case without source files.
    pub moves: Vec<LineMove>,
}

impl Case {
    pub fn failing_version(&self) -> Option<&ProgramVersion> {
        self.manifest.as_ref()?.failing.as_ref()
    }

    /// The fraction of the program's mutants that the kill matrix holds.
    pub fn get_sample_fraction(&self) -> f64 {
        let get_recorded_fraction = || self.manifest.as_ref()?.reference.as_ref()?.sample;
        get_recorded_fraction()
            .filter(|fraction| (0.0..1.0).contains(fraction))
            .unwrap_or(1.0)
    }

    /// The name of the study's shared kill matrix, if the case uses one and does not hold it yet.
    pub fn get_shared_matrix_name(&self) -> Option<&str> {
        self.manifest
            .as_ref()?
            .matrix
            .as_deref()
            .filter(|_| self.kills.is_none())
    }

    /// Replaces this case's reference version with that of `other`, and adds its models.
    pub fn with_reference(self, other: Self) -> Self {
        let reference = other.manifest.and_then(|manifest| manifest.reference);
        let manifest = Manifest {
            matrix: None,
            reference,
            ..self.manifest.unwrap_or_default()
        };
        Self {
            manifest: Some(manifest),
            kills: other.kills,
            kill_signatures: other.kill_signatures,
            models: [self.models.clone(), other.models].concat(),
            reference_sources: other.reference_sources,
            ..self
        }
    }

    /// The union of all tables' tests, each spelled as in the first table that has it. Every
    /// outcome is `Pass`.
    pub fn list_tests(&self) -> Suite {
        let matrices = [&self.kills, &self.changes, &self.new_kills];
        let suites = (matrices.into_iter().flatten().map(|matrix| &matrix.tests))
            .chain(self.coverage.as_ref().map(|coverage| &coverage.tests))
            .chain(self.outcomes.as_deref());
        let mut all_tests = Suite::default();
        for suite in suites {
            // Two spellings within one table are distinct tests.
            let is_new = |name: &&str| match all_tests.find(name) {
                NameMatch::Unique(test) => {
                    all_tests.name(test) != *name && suite.get(all_tests.name(test)).is_some()
                }
                _ => true,
            };
            let new_names: Vec<_> = suite.iter().map(|test| test.0).filter(is_new).collect();
            for name in new_names {
                all_tests.push(name, Outcome::Pass);
            }
        }
        all_tests
    }

    /// The sources that the kill matrix refers to: `reference_sources`, or `sources` if that is
    /// empty.
    pub fn get_mutated_sources(&self) -> &Sources {
        if self.reference_sources.is_empty() {
            &self.sources
        } else {
            &self.reference_sources
        }
    }
}
