mod arithmetic;
mod evidence;
mod heatmap;
mod why;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::{Analysis, Case, Files};

fn build_analysis(files: &[(&str, &str)]) -> Analysis {
    let mut case_files = Files::default();
    for (path, text) in files {
        case_files.add_bytes(path, *text).unwrap();
    }
    Analysis::new(Case::read(&case_files).unwrap())
}

/// A random matrix over functions `f0` to `f3`, kept as plain cells too. `t0` and `t1` fail.
struct RandomMatrix {
    /// Each mutant's function, and its cells: `1`, `0` or `?`.
    rows: Vec<(usize, Vec<char>)>,
    analysis: Analysis,
}

impl RandomMatrix {
    fn new(seed: u64, mutant_count: usize, test_count: usize) -> Self {
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut row = |mutant: usize| {
            let unknown = if mutant % 5 == 4 { '?' } else { '0' };
            let cells = (0..test_count)
                .map(|_| ['1', '0', unknown][rng.random_range(0..3)])
                .collect();
            (mutant % 4, cells)
        };
        let rows: Vec<(usize, Vec<char>)> = (0..mutant_count).map(&mut row).collect();
        let mut matrix = "mutant,function,line".to_owned();
        let mut outcomes = "test,outcome\n".to_owned();
        for test in 0..test_count {
            matrix += &format!(",t{test}");
            outcomes += &format!("t{test},{}\n", if test < 2 { "fail" } else { "pass" });
        }
        for (mutant, (function, cells)) in rows.iter().enumerate() {
            matrix += &format!("\nm{mutant},f{function},{}", mutant_count - mutant);
            matrix.extend(cells.iter().flat_map(|&cell| [',', cell]));
        }
        let files = [
            ("kill-matrix.csv", &*matrix),
            ("change-matrix.csv", &matrix),
            ("tests.csv", &outcomes),
        ];
        Self {
            rows,
            analysis: build_analysis(&files),
        }
    }
}
