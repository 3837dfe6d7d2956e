//! Trains every model of model.toml.

use std::sync::Arc;

use super::learning::Models;
use super::{combined, fluccs};
use crate::analysis::fault::Fault;
use crate::case::FORMAT_VERSION;
use crate::error::ignore_unavailable;
use crate::{Progress, Query, Result};

impl Models {
    /// Trains each model for which `studies` have the input.
    pub fn train(
        studies: &[impl AsRef<[Arc<Fault>]>],
        query: &Query,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Ok(Self {
            format: Some(FORMAT_VERSION),
            combined: Some(combined::CombinedModel::train(studies, query, progress)?.into()),
            fluccs: ignore_unavailable(fluccs::FluccsModel::train(studies, query, progress))?
                .map(Arc::new),
        })
    }
}
