//! Evaluates techniques on many faults, and runs the papers' experiments.

mod ablation;
mod availability;
mod comparison;
mod cross_validation;
mod earlier;
mod evaluation;
mod granularity;
mod groups;
mod intervals;
mod metrics;
mod sampling;
mod supplied;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::analysis::fault::{Fault, FaultName};
pub(crate) use ablation::{
    FlexAblations, FlexOverhead, measure_flex_ablations, measure_flex_overhead,
};
pub use comparison::PairedComparison;
pub use cross_validation::{CrossValidatedTechnique, FoldModels};
pub use earlier::REFERENCE_MATRIX;
pub(crate) use earlier::{VersionRank, rank_earlier_versions};
pub use evaluation::{Evaluation, Series, evaluate};
pub use granularity::{FaultGranularity, Granularity, measure_granularity};
pub use groups::{TOTAL_LABEL, format_project_label, group_by_project};
pub use intervals::MetricIntervals;
pub(crate) use metrics::compute_improvement;
pub use metrics::{ACC_THRESHOLDS, FaultRank, Metrics};
pub use sampling::{
    FaultSamples, SamplingExperiment, SamplingPlan, SamplingPoint, SamplingResults,
    SamplingSetting, run_sampling,
};
pub use supplied::SuppliedRank;

use crate::analysis::TypeErasedCache;
use crate::analysis::fault::{LazyCase, map_faults};
use crate::checkpoint::load_or_compute;
use crate::error::format_name_list;
use crate::format::{GeneratedFile, name, split_path};
use crate::{Error, Files, Progress, Result};

/// `<project>/<fault>/` cases, and supplied ranks. A case is read on first use.
#[derive(Default)]
pub struct Study {
    /// In order of name.
    pub faults: Vec<Arc<Fault>>,
    pub supplied: Vec<SuppliedRank>,
}

impl Study {
    /// Whether `files` hold more than one case, or a ranks.csv.
    pub fn is_study(files: &Files) -> bool {
        files.find_case_directories().len() > 1 || supplied::find_directory(files).is_some()
    }

    /// Finds the cases among `files`, however deep. One case alone is a study of one fault.
    pub fn read(files: &Files) -> Result<Self> {
        let directories = files.find_case_directories();
        let (matrices, cases): (Vec<&str>, Vec<_>) = directories
            .iter()
            .partition(|directory| split_path(split_path(directory).0).1 == name::MATRICES);
        let matrices: BTreeMap<_, _> = matrices
            .into_iter()
            .map(|directory| {
                (
                    directory,
                    Arc::new(LazyCase::new(files.get_subtree(directory))),
                )
            })
            .collect();
        let shared_cache = Arc::new(TypeErasedCache::default());
        let fault = |directory: &str| {
            let (parent, fault) = split_path(directory);
            let shared_matrices = matrices
                .iter()
                .filter(|(directory, _)| split_path(split_path(directory).0).0 == parent);
            let shared_matrices = shared_matrices
                .map(|(directory, lazy_case)| {
                    (split_path(directory).1.to_owned(), lazy_case.clone())
                })
                .collect();
            let name = FaultName {
                project: split_path(parent).1.into(),
                fault: fault.into(),
            };
            Arc::new(Fault::from_files(
                name,
                files.get_subtree(directory),
                shared_matrices,
                shared_cache.clone(),
            ))
        };
        let mut faults: Vec<_> = cases.into_iter().map(fault).collect();
        faults.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some(pair) = faults.windows(2).find(|pair| pair[0].name == pair[1].name) {
            return Err(Error::Request(format!(
                "two directories hold fault {}",
                pair[0].name
            )));
        }
        let study = Self {
            faults,
            supplied: supplied::read_ranks(files)?,
        };
        if study.faults.is_empty() && study.supplied.is_empty() {
            let paths: Vec<_> = files.paths().collect();
            let paths = if paths.is_empty() {
                "no files".into()
            } else {
                format_name_list(&paths)
            };
            return Err(Error::Request(format!(
                "a study needs <project>/<fault>/ cases or a {}, but there are {paths}",
                name::RANKS
            )));
        }
        Ok(study)
    }

    pub fn write_ranks(&self) -> Option<GeneratedFile<'_>> {
        (!self.supplied.is_empty()).then(|| supplied::write_ranks(&self.supplied))
    }

    pub fn find_fault(&self, name: &FaultName) -> Option<&Arc<Fault>> {
        self.faults
            .binary_search_by(|fault| fault.name.cmp(name))
            .ok()
            .map(|index| &self.faults[index])
    }

    /// Runs `work` on every fault, in parallel where threads exist. `work` gets the fault's index,
    /// and a [`Progress`] through which it can be cancelled.
    pub fn map_faults<T: Send>(
        &self,
        stage: &str,
        progress: &dyn Progress,
        work: impl Fn(usize, &Fault, &dyn Progress) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        map_faults(&self.faults, stage, progress, work)
    }

    /// Like [`Self::map_faults`], and saves each fault's result as a
    /// [checkpoint](crate::checkpoint).
    pub(crate) fn map_resumable<T: Send + Serialize + DeserializeOwned>(
        &self,
        stage: &str,
        progress: &dyn Progress,
        work: impl Fn(usize, &Fault, &dyn Progress) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        self.map_faults(stage, progress, |index, fault, counter| {
            load_or_compute(progress, &format!("{stage} {index}"), || {
                work(index, fault, counter)
            })
        })
    }
}

/// Training takes a study as its faults.
impl AsRef<[Arc<Fault>]> for Study {
    fn as_ref(&self) -> &[Arc<Fault>] {
        &self.faults
    }
}
