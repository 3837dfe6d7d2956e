//! Records which faults a model was trained on, and checks a study against them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{FaultIdentity, TrainedOn, TrainingExample, iter_usable_examples};
use crate::Query;
use crate::technique::{HeldOutTechniques, Technique};

impl TrainedOn {
    pub(crate) fn from_examples<T>(examples: &[TrainingExample<T>]) -> Self {
        let mut projects = BTreeMap::<_, Vec<_>>::new();
        for (FaultIdentity { name, digest }, _) in iter_usable_examples(examples) {
            let entry = format!("{}={digest}", name.fault.replace(' ', "_"));
            projects
                .entry(name.project.clone())
                .or_default()
                .push(entry);
        }
        Self(
            projects
                .into_iter()
                .map(|(project, faults)| (project, faults.join(" ")))
                .collect(),
        )
    }

    pub fn count_faults(&self) -> usize {
        self.0.values().flat_map(|faults| faults.split(' ')).count()
    }

    /// Matches by name or by digest.
    fn contains(&self, FaultIdentity { name, digest }: &FaultIdentity) -> bool {
        self.0.iter().any(|(project, faults)| {
            let mut faults = faults.split(' ').filter_map(|entry| entry.rsplit_once('='));
            faults
                .any(|seen| seen.1 == digest || (*project == name.project && seen.0 == name.fault))
        })
    }

    /// `technique` for every one of `examples`, if its model was trained on none of them.
    pub(crate) fn reuse_if_unseen<T>(
        &self,
        examples: &[TrainingExample<T>],
        technique: Arc<dyn Technique>,
        query: &Query,
    ) -> Option<HeldOutTechniques> {
        let model_label = if query.settings.models.is_some() {
            "its"
        } else {
            "the shipped"
        };
        let is_unseen = !examples.iter().any(|example| self.contains(&example.fault));
        is_unseen.then(|| HeldOutTechniques {
            techniques: vec![technique; examples.len()],
            method: format!(
                "{model_label} model was trained on {} other faults",
                self.count_faults()
            ),
        })
    }
}
