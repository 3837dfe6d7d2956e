//! Stores a query's failing tests in a case. This is above the analysis layer because it must drop
//! the columns of features.csv that spectrum formulas computed for the recorded failure.

use std::sync::Arc;

use super::fluccs::iter_formula_features;
use crate::analysis::{ObservedOutcomes, resolve_failing_tests};
use crate::case::{Features, NameMatch, Outcome};
use crate::{Case, Observed, Result};

impl Case {
    /// A case that ranks with [`Observed::InCase`] as this one does with `observed`.
    pub fn with_observed(mut self, observed: &Observed) -> Result<Self> {
        let outcomes = match observed {
            Observed::InCase => return Ok(self),
            Observed::Run(run) => run.clone(),
            Observed::Failing(values) => {
                let mut tests = self.list_tests();
                for name in resolve_failing_tests(&self, values)?.names {
                    match tests.find(&name) {
                        NameMatch::Unique(test) => tests.set_outcome(test, Outcome::Fail),
                        _ => _ = tests.push(&name, Outcome::Fail),
                    }
                }
                Arc::new(tests)
            }
        };
        let is_recorded_failure = match (
            ObservedOutcomes::new(&self, &Observed::InCase),
            ObservedOutcomes::new(&self, observed),
        ) {
            (Ok(recorded), Ok(requested)) => recorded.is_same_failure(&requested),
            _ => self.outcomes.is_none(),
        };
        // The spectrum scores in features.csv were computed for the recorded failure.
        if let Some(features) = self.features.as_mut().filter(|_| !is_recorded_failure) {
            let Features { columns, .. } = Arc::make_mut(features);
            columns.retain(|column| {
                iter_formula_features().all(|feature| !feature.0.eq_ignore_ascii_case(&column.name))
            });
        }
        self.outcomes = Some(outcomes);
        Ok(self)
    }
}
