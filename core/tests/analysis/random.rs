//! Small random matrices, stored densely.

use faultlens_core::Case;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub fn create_rng(seed: u64) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(seed)
}

#[derive(Clone)]
pub struct DenseMatrix {
    /// Each row's function, which may be empty, and its cells as a grid spells them.
    pub rows: Vec<(String, Vec<&'static str>)>,
    /// Each test's outcome. The first fails.
    pub outcomes: Vec<&'static str>,
}

impl DenseMatrix {
    pub fn new(seed: u64, with_unknown: bool) -> Self {
        let mut rng = create_rng(seed);
        let test_count = rng.random_range(2..9);
        let row = |rng: &mut Pcg64Mcg| {
            let function = ["", "a", "b", "c", "d", "e"]
                .choose(rng)
                .unwrap()
                .to_string();
            let is_partial = with_unknown && rng.random_ratio(1, 8);
            let cells = ["1", "1c", "1t", "0", "0", "0", "0", "?", "?"];
            (
                function,
                (0..test_count)
                    .map(|_| *cells[..if is_partial { 9 } else { 7 }].choose(rng).unwrap())
                    .collect(),
            )
        };
        let rows = (0..rng.random_range(30..60))
            .map(|_| row(&mut rng))
            .collect();
        let mut outcomes: Vec<_> = (0..test_count)
            .map(|_| *["pass", "pass", "fail", "skip"].choose(&mut rng).unwrap())
            .collect();
        outcomes[0] = "fail";
        Self { rows, outcomes }
    }

    /// The same cells as a kill matrix and as coverage, each row on a line of its own.
    pub fn to_case(&self) -> Case {
        let names: String = (0..self.outcomes.len())
            .map(|test| format!(",t{test}"))
            .collect();
        let row = |(index, (function, cells)): (usize, &(String, Vec<&str>))| {
            format!("m{index},{function},{},{}\n", index + 1, cells.join(","))
        };
        let rows: String = self.rows.iter().enumerate().map(row).collect();
        let outcomes: String = self
            .outcomes
            .iter()
            .enumerate()
            .map(|(test, outcome)| format!("t{test},{outcome}\n"))
            .collect();
        crate::read_case(&[
            (
                "kill-matrix.csv",
                &format!("mutant,function,line{names}\n{rows}"),
            ),
            (
                "coverage.csv",
                &format!("@row,function,line{names}\n{rows}"),
            ),
            ("tests.csv", &format!("test,outcome\n{outcomes}")),
        ])
    }

    /// A row's kills, misses and unknown cells among the tests with an outcome.
    pub fn count_cells(&self, cells: &[&str], outcome: &str) -> [f64; 3] {
        let iter_cells = || {
            cells
                .iter()
                .zip(&self.outcomes)
                .filter(|(_, other)| **other == outcome)
        };
        ['1', '0', '?'].map(|start| {
            iter_cells()
                .filter(|(cell, _)| cell.starts_with(start))
                .count() as f64
        })
    }
}
