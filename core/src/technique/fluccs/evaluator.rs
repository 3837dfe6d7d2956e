//! Evaluates many trees at once. A population's trees share most subtrees, so each distinct subtree
//! is computed once, over a block of rows that stays in the cache.

use foldhash::HashMap;

use crate::model::tree::{Node, Tree};

const BLOCK_SIZE: usize = 64;
type RowBlock = [f32; BLOCK_SIZE];

/// A node, and the indices of the earlier instructions that are its operands.
type Instruction = (Node, u32, u32);

#[derive(Default)]
pub(crate) struct TreeEvaluator {
    instructions: Vec<Instruction>,
    instruction_indices: HashMap<Instruction, u32>,
    /// The last instruction of each distinct tree.
    roots: Vec<u32>,
    blocks: Vec<RowBlock>,
}

impl TreeEvaluator {
    /// Replaces the loaded trees. Returns each tree's index among the results of [`Self::run`].
    pub(crate) fn load<'a>(&mut self, trees: impl Iterator<Item = &'a Tree>) -> Vec<usize> {
        self.instructions.clear();
        self.instruction_indices.clear();
        self.roots.clear();
        let mut operands = Vec::new();
        let compile_tree =
            |tree: &Tree| {
                for &node in tree.nodes().iter().rev() {
                    let mut pop_operand = |operand_number| {
                        if node.arity() >= operand_number {
                            operands.pop().expect("every operator has its operands")
                        } else {
                            0
                        }
                    };
                    let instruction = (node, pop_operand(1), pop_operand(2));
                    operands.push(*self.instruction_indices.entry(instruction).or_insert_with(
                        || {
                            self.instructions.push(instruction);
                            self.instructions.len() as u32 - 1
                        },
                    ));
                }
                let root = operands.pop().expect("every operator has its operands");
                self.roots
                    .iter()
                    .position(|&other| other == root)
                    .unwrap_or_else(|| {
                        self.roots.push(root);
                        self.roots.len() - 1
                    })
            };
        trees.map(compile_tree).collect()
    }

    /// The features that its trees read.
    pub(crate) fn iter_features(&self) -> impl Iterator<Item = usize> {
        self.instructions
            .iter()
            .filter_map(|instruction| match instruction.0 {
                Node::Feature(index) => Some(index.into()),
                _ => None,
            })
    }

    /// Each distinct tree's value for each row. A value may be NaN, if a tree overflows.
    pub(crate) fn run(&mut self, columns: &[impl AsRef<[f32]>], row_count: usize) -> Vec<Vec<f32>> {
        let mut results: Vec<_> = self
            .roots
            .iter()
            .map(|_| Vec::with_capacity(row_count))
            .collect();
        self.blocks.resize(
            self.instructions.len().max(self.blocks.len()),
            [0.0; BLOCK_SIZE],
        );
        for start in (0..row_count).step_by(BLOCK_SIZE) {
            let length = BLOCK_SIZE.min(row_count - start);
            for (index, &(node, left, right)) in self.instructions.iter().enumerate() {
                let (earlier, rest) = self.blocks.split_at_mut(index);
                let out = &mut rest[0];
                let operands = || (&earlier[left as usize], &earlier[right as usize]);
                match node {
                    Node::Add => apply(out, operands(), |a, b| a + b),
                    Node::Subtract => apply(out, operands(), |a, b| a - b),
                    Node::Multiply => apply(out, operands(), |a, b| a * b),
                    Node::Divide => apply(out, operands(), |a, b| {
                        // Dividing first turns the branch into a select, which vectorises.
                        let quotient = a / b;
                        if b == 0.0 { 1.0 } else { quotient }
                    }),
                    Node::Negate => apply(out, operands(), |a, _| -a),
                    Node::Sqrt => apply(out, operands(), |a, _| a.abs().sqrt()),
                    Node::One => out.fill(1.0),
                    Node::Feature(index) => out[..length].copy_from_slice(
                        &columns[usize::from(index)].as_ref()[start..start + length],
                    ),
                }
            }
            for (result, &root) in results.iter_mut().zip(&self.roots) {
                result.extend_from_slice(&self.blocks[root as usize][..length]);
            }
        }
        results
    }
}

fn apply(
    out: &mut RowBlock,
    (left, right): (&RowBlock, &RowBlock),
    operation: impl Fn(f32, f32) -> f32,
) {
    for row in 0..BLOCK_SIZE {
        out[row] = operation(left[row], right[row]);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn evaluate_recursively(nodes: &mut std::slice::Iter<Node>, row: &[f32]) -> f32 {
        let node = *nodes.next().unwrap();
        let operands: Vec<_> = (0..node.arity())
            .map(|_| evaluate_recursively(nodes, row))
            .collect();
        match (node, &operands[..]) {
            (Node::Add, [a, b]) => a + b,
            (Node::Subtract, [a, b]) => a - b,
            (Node::Multiply, [a, b]) => a * b,
            (Node::Divide, [_, 0.0]) | (Node::One, _) => 1.0,
            (Node::Divide, [a, b]) => a / b,
            (Node::Negate, [a]) => -a,
            (Node::Sqrt, [a]) => a.abs().sqrt(),
            (Node::Feature(index), _) => row[usize::from(index)],
            _ => unreachable!(),
        }
    }

    #[test]
    fn shared_evaluation_equals_that_of_each_tree_alone() {
        let rng = &mut rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let trees: Vec<_> = (0..200)
            .map(|index| Tree::generate_random(3, index % 6, index % 2 == 0, rng))
            .collect();
        let columns = [(); 3].map(|()| {
            (0..150)
                .map(|_| rng.random_range(0..5) as f32 / 4.0)
                .collect::<Vec<_>>()
        });
        let mut program = TreeEvaluator::default();
        let positions = program.load(trees.iter());
        let results = program.run(&columns, 150);
        for (tree, position) in trees.iter().zip(positions) {
            assert_eq!(
                Tree::try_from(String::from(tree.clone())).as_ref(),
                Ok(tree)
            );
            for (row, &value) in results[position].iter().enumerate() {
                assert_eq!(
                    value,
                    evaluate_recursively(
                        &mut tree.nodes().iter(),
                        &columns.each_ref().map(|column| column[row])
                    )
                );
            }
        }
    }
}
