//! Techniques that score a program's elements.
//!
//! `api` declares [`Technique`]. The implementations import it, and `registry` imports them.

mod api;
pub(crate) mod change;
pub mod combined;
pub mod flex;
mod flitsr;
pub mod fluccs;
pub mod learning;
mod observed;
mod registry;
pub mod simfl;
pub mod spectrum;
mod supplied;
mod training;

pub use crate::analysis::query::DEFAULT_TECHNIQUE;
pub use api::{HeldOutTechniques, SUPPLIED_PREFIX, Scores, Technique, TechniqueCategory};
pub use registry::{TechniqueAvailability, find_by_name, list_builtin, list_for_case};
