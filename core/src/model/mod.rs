//! The schema of model.toml, for the shipped models and those of `faultlens learn`.

pub(crate) mod combined;
pub(crate) mod fluccs;
pub(crate) mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::format::versioned;
use crate::{Error, Result};

/// The contents of model.toml. For a model that is absent, the shipped one is used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Models {
    /// The version of the file's format; 1 if not given.
    pub format: Option<u32>,
    pub combined: Option<Arc<combined::CombinedModel>>,
    pub fluccs: Option<Arc<fluccs::FluccsModel>>,
}

impl Models {
    /// The first line of a model file.
    pub const HEADER: &str = "# Made by `faultlens learn`.";

    /// `file` names the text in errors.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let models: Self = versioned::read(file, text)?;
        let problem = match &models {
            Self {
                combined: None,
                fluccs: None,
                ..
            } => Some("it holds no model; `faultlens learn` makes one".into()),
            Self {
                combined, fluccs, ..
            } => (combined.as_ref().and_then(|model| model.find_error()))
                .or_else(|| fluccs.as_ref().and_then(|model| model.find_error())),
        };
        problem.map_or(Ok(models), |message| Err(Error::file(file, message)))
    }

    pub fn to_toml(&self) -> String {
        let body =
            toml::to_string_pretty(self).expect("every field of a model has a TOML representation");
        format!("{}\n\n{body}", Self::HEADER)
    }

    /// The models built into the binary. Each lists the faults that it was trained on.
    pub fn get_shipped() -> &'static Self {
        static SHIPPED: std::sync::LazyLock<Models> = std::sync::LazyLock::new(|| {
            toml::from_str(include_str!("../../models/shipped.toml"))
                .expect("models/shipped.toml is valid")
        });
        &SHIPPED
    }
}

/// For each project, the training faults as `name=digest`, separated by spaces.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainedOn(pub(crate) BTreeMap<String, String>);
