//! FLUCCS's ranking formulas as expression trees, with the operations of genetic programming.

use std::ops::Range;

use rand::RngExt;
use serde::{Deserialize, Serialize};

pub(crate) const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Add,
    Subtract,
    Multiply,
    /// 1 on a zero divisor.
    Divide,
    Negate,
    /// √|x|.
    Sqrt,
    One,
    Feature(u16),
}

const OPERATORS: [(Node, &str); 6] = [
    (Node::Add, "+"),
    (Node::Subtract, "-"),
    (Node::Multiply, "*"),
    (Node::Divide, "/"),
    (Node::Negate, "neg"),
    (Node::Sqrt, "sqrt"),
];

impl Node {
    pub(crate) fn arity(self) -> usize {
        match self {
            Self::Add | Self::Subtract | Self::Multiply | Self::Divide => 2,
            Self::Negate | Self::Sqrt => 1,
            Self::One | Self::Feature(_) => 0,
        }
    }
}

/// The nodes in prefix order. As text, `+ x0 sqrt x3` is feature 0 plus the square root of feature
/// 3.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Tree(Vec<Node>);

impl Tree {
    pub fn nodes(&self) -> &[Node] {
        &self.0
    }

    /// Every leaf is at `depth` if `is_full`, and otherwise at most that deep.
    pub fn generate_random(
        feature_count: usize,
        depth: usize,
        is_full: bool,
        rng: &mut impl RngExt,
    ) -> Self {
        let (mut nodes, mut pending_depths) = (Vec::new(), vec![0]);
        while let Some(node_depth) = pending_depths.pop() {
            // Below the root, the grow method picks uniformly among operators and terminals.
            let may_stop = !is_full && node_depth > 0;
            let is_leaf = node_depth == depth
                || (may_stop
                    && rng.random_range(0..=feature_count + OPERATORS.len()) <= feature_count);
            let node = match is_leaf {
                false => OPERATORS[rng.random_range(0..OPERATORS.len())].0,
                true => rng
                    .random_range(0..=feature_count as u16)
                    .checked_sub(1)
                    .map_or(Node::One, Node::Feature),
            };
            pending_depths.extend(std::iter::repeat_n(node_depth + 1, node.arity()));
            nodes.push(node);
        }
        Self(nodes)
    }

    fn find_subtree(&self, start: usize) -> Range<usize> {
        let (mut end, mut pending_count) = (start, 1);
        while pending_count > 0 {
            pending_count = pending_count + self.0[end].arity() - 1;
            end += 1;
        }
        start..end
    }

    pub(crate) fn pick_random_subtree(&self, rng: &mut impl RngExt) -> Range<usize> {
        self.find_subtree(rng.random_range(0..self.0.len()))
    }

    /// The tree with `subtree` replaced, or an unchanged copy if the result would exceed
    /// `MAX_DEPTH`.
    pub(crate) fn replace_subtree(&self, subtree: Range<usize>, replacement: &[Node]) -> Self {
        let nodes = [
            &self.0[..subtree.start],
            replacement,
            &self.0[subtree.end..],
        ]
        .concat();
        if is_valid_tree(&nodes) {
            Self(nodes)
        } else {
            self.clone()
        }
    }
}

fn is_valid_tree(nodes: &[Node]) -> bool {
    // The depths of the pending operands: at most one sibling for each depth, and two more.
    let (mut pending_depths, mut count) = ([0; MAX_DEPTH + 3], 1);
    for node in nodes {
        if count == 0 || pending_depths[count - 1] > MAX_DEPTH {
            return false;
        }
        count -= 1;
        let child_depth = pending_depths[count] + 1;
        pending_depths[count..count + 2].fill(child_depth);
        count += node.arity();
    }
    count == 0
}

impl From<Tree> for String {
    fn from(tree: Tree) -> Self {
        let word = |&node: &Node| match (node, OPERATORS.iter().find(|(other, _)| *other == node)) {
            (_, Some((_, word))) => word.to_string(),
            (Node::Feature(index), _) => format!("x{index}"),
            _ => "1".into(),
        };
        tree.0.iter().map(word).collect::<Vec<_>>().join(" ")
    }
}

impl TryFrom<String> for Tree {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse_node = |word: &str| match OPERATORS.iter().find(|(_, other)| *other == word) {
            Some(&(node, _)) => Some(node),
            None if word == "1" => Some(Node::One),
            None => Some(Node::Feature(word.strip_prefix('x')?.parse().ok()?)),
        };
        let nodes: Option<Vec<_>> = text.split_whitespace().map(parse_node).collect();
        let tree = nodes.filter(|nodes| is_valid_tree(nodes)).map(Self);
        tree.ok_or_else(|| {
            format!("expected a formula in prefix order, of depth at most {MAX_DEPTH}")
        })
    }
}
