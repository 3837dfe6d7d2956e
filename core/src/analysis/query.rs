//! The parameters of a ranking.

use std::sync::Arc;

use super::Settings;
use crate::case::{Level, Suite};
use crate::format::name;

keywords!(
    /// A kind of evidence that [`Settings::without`] can exclude.
    Evidence {
        /// The kill matrix.
        Kills = "kills",
        /// Why each test killed a mutant, and with what message.
        Reasons = "reasons",
        Coverage = "coverage",
        /// FLEX's variants.
        Flex = "flex",
        /// Forced conditions that make the failing tests pass.
        Repairs = "repairs",
        ChangeMatrix = "change-matrix",
        Features = "features",
        Stack = "stack",
        /// The similarity of test and function names.
        Names = "names",
        /// What was edited since the reference version.
        Changes = "changes",
    }
);

impl Evidence {
    /// The file that holds only this evidence, and is not read if the evidence is excluded.
    pub(crate) fn get_file_name(self) -> Option<&'static str> {
        match self {
            Self::Coverage => Some(name::COVERAGE),
            Self::Flex => Some(name::VARIANTS),
            Self::ChangeMatrix => Some(name::CHANGE_MATRIX),
            Self::Features => Some(name::FEATURES),
            _ => None,
        }
    }
}

/// The id of the technique that [`Query::default`] uses.
pub const DEFAULT_TECHNIQUE: &str = "combined";

/// Which tests fail.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Observed {
    /// As the case's tests.csv says.
    #[default]
    InCase,
    /// These fail, and all others pass.
    Failing(Vec<String>),
    /// The outcomes of this run. A test that it lacks neither fails nor passes.
    Run(Arc<Suite>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// A technique's id, such as `pm-add-f`.
    pub technique: String,
    pub level: Level,
    pub observed: Observed,
    pub settings: Settings,
}

impl Query {
    pub fn of(technique: &str) -> Self {
        Self {
            technique: technique.into(),
            level: Level::default(),
            observed: Observed::InCase,
            settings: Settings::default(),
        }
    }
}

impl Default for Query {
    fn default() -> Self {
        Self::of(DEFAULT_TECHNIQUE)
    }
}
