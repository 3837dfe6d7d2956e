//! A named case that is read on first use: the unit of a study, and of training.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::TypeErasedCache;
use crate::case::SuppliedScore;
use crate::error::quote_input;
use crate::format::{CasePart, name};
use crate::{Analysis, Case, Error, Evidence, Files, Progress, Result, parallel};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FaultName {
    pub project: String,
    pub fault: String,
}

/// Fault 2 comes before fault 10.
impl Ord for FaultName {
    fn cmp(&self, other: &Self) -> Ordering {
        fn to_sort_key(name: &FaultName) -> (&str, &str, usize, &str) {
            let stem = name.fault.trim_end_matches(|c: char| c.is_ascii_digit());
            (&name.project, stem, name.fault.len(), &name.fault)
        }
        to_sort_key(self).cmp(&to_sort_key(other))
    }
}

impl PartialOrd for FaultName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::fmt::Display for FaultName {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.project.as_str(), self.fault.as_str()) {
            ("", "") => f.write_str("the case"),
            ("", fault) => f.write_str(fault),
            (project, fault) => write!(f, "{project}/{fault}"),
        }
    }
}

/// A case's files, read at most once.
#[derive(Default)]
pub(crate) struct LazyCase {
    files: Files,
    load: OnceLock<Result<Case>>,
}

impl LazyCase {
    pub(crate) fn new(files: Files) -> Self {
        Self {
            files,
            load: OnceLock::new(),
        }
    }

    fn load(&self) -> Result<Case> {
        self.load
            .get_or_init(|| Case::read_parts(&self.files, &CasePart::ALL))
            .clone()
    }
}

/// One case of a study.
pub struct Fault {
    pub name: FaultName,
    own_case: LazyCase,
    /// The project's shared kill matrices, by name.
    shared_matrices: BTreeMap<String, Arc<LazyCase>>,
    /// The study's cache of results that depend only on those matrices.
    shared_cache: Arc<TypeErasedCache>,
}

impl Fault {
    pub fn new(name: FaultName, case: Case) -> Self {
        Self {
            name,
            own_case: LazyCase {
                files: Files::default(),
                load: Ok(case).into(),
            },
            shared_matrices: BTreeMap::new(),
            shared_cache: Arc::default(),
        }
    }

    pub(crate) fn from_files(
        name: FaultName,
        files: Files,
        shared_matrices: BTreeMap<String, Arc<LazyCase>>,
        shared_cache: Arc<TypeErasedCache>,
    ) -> Self {
        Self {
            name,
            own_case: LazyCase::new(files),
            shared_matrices,
            shared_cache,
        }
    }

    /// The whole case, with its shared kill matrix if it has one.
    pub fn load_case(&self) -> Result<Case> {
        self.attach_shared_matrix(self.own_case.load()?)
    }

    fn attach_shared_matrix(&self, case: Case) -> Result<Case> {
        let Some(matrix) = case.get_shared_matrix_name() else {
            return Ok(case);
        };
        let build_missing_error = || {
            let message = format!(
                "the shared matrix {} is not in the project's {}",
                quote_input(matrix),
                name::MATRICES
            );
            Error::file(
                &self.own_case.files.get_display_path(name::MANIFEST),
                message,
            )
        };
        let reference = self
            .shared_matrices
            .get(matrix)
            .ok_or_else(build_missing_error)?
            .load()?;
        Ok(case.with_reference(reference))
    }

    /// The analysis of the case without the evidence in `without`, whose files are not read.
    pub fn build_analysis(&self, without: &[Evidence]) -> Result<Analysis> {
        let skipped_files: Vec<_> = without
            .iter()
            .filter_map(|evidence| evidence.get_file_name())
            .collect();
        let case = match self.own_case.load.get() {
            None if !skipped_files.is_empty() => {
                Case::read_parts(&self.own_case.files.without(&skipped_files), &CasePart::ALL)?
            }
            _ => self.own_case.load()?,
        };
        let shared_cache = case
            .get_shared_matrix_name()
            .map(|_| self.shared_cache.clone());
        let mut analysis = Analysis::new(self.attach_shared_matrix(case)?.without(without));
        analysis.shared_cache = shared_cache;
        Ok(analysis)
    }

    /// Other tools' scores, read without the large tables.
    pub(crate) fn read_scores(&self) -> Result<Vec<SuppliedScore>> {
        let case = self.own_case.load.get().cloned();
        Ok(case
            .unwrap_or_else(|| Case::read_parts(&self.own_case.files, &[CasePart::Annotations]))?
            .scores)
    }

    /// The reference versions under `earlier/`, by directory name.
    pub fn read_earlier_versions(&self) -> Result<Vec<(String, Case)>> {
        let files = self.own_case.files.get_subtree(name::EARLIER);
        let directory_names: BTreeSet<_> = files
            .paths()
            .filter_map(|path| Some(path.split_once('/')?.0))
            .collect();
        directory_names
            .into_iter()
            .map(|directory_name| {
                Ok((
                    directory_name.into(),
                    Case::read_parts(&files.get_subtree(directory_name), &[CasePart::Reference])?,
                ))
            })
            .collect()
    }
}

/// Runs `work` on each of `faults`, in parallel where threads exist, and keeps their order. `work`
/// gets the fault's index, and a [`Progress`] through which it can be cancelled.
pub(crate) fn map_faults<T: Send>(
    faults: &[Arc<Fault>],
    stage: &str,
    progress: &dyn Progress,
    work: impl Fn(usize, &Fault, &dyn Progress) -> Result<T> + Sync + Send,
) -> Result<Vec<T>> {
    let counter = FaultCountProgress {
        stage,
        progress,
        done: AtomicUsize::new(0),
        total: faults.len(),
    };
    let results = parallel::map(faults.iter().enumerate().collect(), |(index, fault)| {
        counter.report(stage, 0, 0)?;
        let result = work(index, fault, &counter).map_err(|error| match error {
            Error::Request(message) => Error::Request(format!("{}: {message}", fault.name)),
            other => other,
        });
        counter.done.fetch_add(1, Relaxed);
        result
    });
    results.into_iter().collect()
}

/// Reports the number of finished faults in place of the progress within one fault.
struct FaultCountProgress<'a> {
    stage: &'a str,
    progress: &'a dyn Progress,
    done: AtomicUsize,
    total: usize,
}

impl Progress for FaultCountProgress<'_> {
    fn report(&self, _: &str, _: usize, _: usize) -> Result<()> {
        self.progress
            .report(self.stage, self.done.load(Relaxed), self.total)
    }
}
