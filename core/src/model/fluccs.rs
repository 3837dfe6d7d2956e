//! The `[fluccs]` table of model.toml.

use serde::{Deserialize, Serialize};

use super::TrainedOn;
use super::tree::{Node, Tree};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FluccsModel {
    pub trained_on: TrainedOn,
    pub(crate) rankers: Vec<Ranker>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ranker {
    pub features: Vec<String>,
    /// The linear ranker's weights, one for each feature.
    pub weights: Vec<f64>,
    /// The best tree of each run, in order of fitness on the training faults.
    pub trees: Vec<Tree>,
}

impl FluccsModel {
    /// Says why a model that was read from a file is invalid, if it is.
    pub(super) fn find_error(&self) -> Option<String> {
        let message =
            "a FLUCCS ranker needs a finite weight for each feature, and trees over those features";
        (!self.rankers.iter().all(Ranker::is_valid)).then(|| message.into())
    }
}

impl Ranker {
    fn is_valid(&self) -> bool {
        let feature_count = self.features.len();
        let is_in_range = |node: &Node| !matches!(*node, Node::Feature(index) if usize::from(index) >= feature_count);
        self.weights.len() == feature_count
            && self.weights.iter().all(|weight| weight.abs() < 1e100)
            && !self.trees.is_empty()
            && self.trees.iter().flat_map(Tree::nodes).all(is_in_range)
    }
}
