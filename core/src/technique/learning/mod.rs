//! Shared by the techniques that learn from known faults: examples, folds and saved models.

mod folds;
pub(crate) mod listwise;
mod trained_on;

use std::collections::BTreeSet;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

pub use crate::model::{Models, TrainedOn};
pub(crate) use folds::Folds;

use crate::analysis::Inquiry;
use crate::analysis::fault::{Fault, FaultName, map_faults};
use crate::case::Outcome;
use crate::{Case, Level, Progress, Query, Result};

/// Identifies a fault, even in a renamed copy of its study.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FaultIdentity {
    pub name: FaultName,
    /// A hash of its true locations and its failing tests.
    pub digest: String,
}

impl FaultIdentity {
    fn new(name: &FaultName, case: &Case) -> Self {
        let locations = case.faults.iter().map(|fault| match &*fault.function {
            // Saved models hold digests of this exact spelling.
            "" => match fault.line {
                Some(line) => format!("{}:Some({line})", fault.file),
                None => format!("{}:None", fault.file),
            },
            function => function.into(),
        });
        let failing = case
            .outcomes
            .iter()
            .flat_map(|tests| tests.names_with_outcome(Outcome::Fail));
        let digest_lines: BTreeSet<_> = locations.chain(failing.map(String::from)).collect();
        let digest = xxh3_64(Vec::from_iter(digest_lines).join("\n").as_bytes());
        Self {
            name: name.clone(),
            digest: format!("{:08x}", digest as u32),
        }
    }
}

/// One fault's training data, which is `None` if its case lacks the technique's input or a true
/// location.
pub(crate) struct TrainingExample<T> {
    pub fault: FaultIdentity,
    pub data: Option<T>,
}

/// Extracts one example from each of `faults`, at function level.
pub(crate) fn extract_examples<T: Send>(
    faults: &[Arc<Fault>],
    query: &Query,
    progress: &dyn Progress,
    extract: impl Fn(&Inquiry) -> Result<T> + Sync + Send,
) -> Result<Vec<TrainingExample<T>>> {
    let query = Query {
        level: Level::Function,
        ..query.clone()
    };
    map_faults(faults, "reading faults", progress, |_, fault, progress| {
        let analysis = fault.build_analysis(&query.settings.without)?;
        let data = if analysis.case().faults.is_empty() {
            None
        } else {
            crate::error::ignore_unavailable(analysis.inquire(&query, progress, &extract))?
        };
        Ok(TrainingExample {
            fault: FaultIdentity::new(&fault.name, analysis.case()),
            data,
        })
    })
}

/// The examples that have data.
pub(crate) fn iter_usable_examples<T>(
    examples: &[TrainingExample<T>],
) -> impl Iterator<Item = (&FaultIdentity, &T)> {
    examples
        .iter()
        .filter_map(|example| Some((&example.fault, example.data.as_ref()?)))
}

/// Whether each of `element_count` elements is faulty.
pub(crate) fn mark_faulty_elements(inquiry: &Inquiry, element_count: usize) -> Vec<bool> {
    let mut faulty = vec![false; element_count];
    for element in inquiry.analysis.get_fault_elements(inquiry.level).concat() {
        faulty[element.index()] = true;
    }
    faulty
}
