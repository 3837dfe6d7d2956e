use std::sync::Arc;

use super::Level;

/// A trained F+P model. Only its fingerprint decides whether it is used.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedModel {
    pub technique: String,
    pub level: Level,
    /// A hash of the training inputs: tests, kills, classes and seed.
    pub fingerprint: u128,
    pub weights: Arc<Vec<f32>>,
}
