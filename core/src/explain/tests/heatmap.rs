use super::{RandomMatrix, build_analysis};
use crate::case::CellStatus;
use crate::explain::heatmap::{BinRange, BinShade, MatrixHeatmap};
use crate::{Query, Silent};

const fn build_range(start: u32, step: u32, bins: u32) -> BinRange {
    BinRange { start, step, bins }
}

#[test]
fn each_bin_of_a_tile_matches_a_direct_count_of_its_cells() {
    let grid = RandomMatrix::new(1, 50, 23);
    let heatmap = MatrixHeatmap::new(&grid.analysis, &Query::default(), &[], true).unwrap();
    for (rows, columns) in [
        (build_range(0, 1, 52), build_range(0, 1, 22)),
        (build_range(8, 4, 12), build_range(2, 8, 4)),
    ] {
        let mut shades = heatmap
            .render_tile(rows, columns)
            .unwrap()
            .into_iter()
            .map(BinShade);
        let get_bin_range = |bins: BinRange, bin: u32| {
            (bins.start + bin * bins.step) as usize..(bins.start + (bin + 1) * bins.step) as usize
        };
        for row in 0..rows.bins {
            let passing = (0..columns.bins)
                .map(|bin| get_bin_range(columns, bin))
                .map(|range| range.start + 2..range.end + 2);
            for tests in [0..1, 1..2].into_iter().chain(passing) {
                let mutants = get_bin_range(rows, row).filter_map(|row| heatmap.mutants.get(row));
                let cells: Vec<_> = mutants
                    .flat_map(|mutant| {
                        tests
                            .clone()
                            .filter_map(|test| grid.rows[mutant.index()].1.get(test))
                    })
                    .collect();
                let fraction = |expected| {
                    cells.iter().filter(|&&&cell| cell == expected).count() as f64
                        / cells.len().max(1) as f64
                };
                let (mark, fraction) = match (fraction('1'), fraction('?')) {
                    (0.0, 0.0) => (None, 0.0),
                    (0.0, unknown) => (Some(CellStatus::Unknown), unknown),
                    (kills, _) => (Some(CellStatus::Check), kills),
                };
                let shade = shades.next().unwrap();
                assert_eq!(shade.mark(), mark);
                assert!((shade.fraction() - fraction).abs() < 0.016);
            }
        }
        assert_eq!(shades.next(), None);
    }
}

#[test]
fn functions_follow_the_ranking_and_their_mutants_the_lines() {
    let (grid, query) = (RandomMatrix::new(2, 12, 6), Query::of("soft"));
    let ranking = grid.analysis.rank(&query, &Silent).unwrap();
    let heatmap = MatrixHeatmap::new(&grid.analysis, &query, &ranking.entries, true).unwrap();
    for (entry, mutants) in ranking.entries.iter().zip(heatmap.mutants.chunks(3)) {
        let mutants: Vec<_> = mutants
            .iter()
            .map(|&mutant| heatmap.matrix.mutants.get(mutant))
            .collect();
        assert!(
            mutants
                .iter()
                .all(|mutant| *mutant.function == *ranking.elements[entry.element].function)
        );
        assert!(mutants.is_sorted_by_key(|mutant| mutant.line));
    }
}

#[test]
fn a_matrix_with_no_failure_still_shows_its_crashes_limits_and_open_rows() {
    let matrix = "mutant,function,killed_by,unknown\nm1,f,1c 2t,\nm2,,3,*\n";
    let analysis = build_analysis(&[
        ("kill-matrix.csv", matrix),
        ("kill-tests.csv", "id,test\n1,a\n2,b\n3,c\n"),
    ]);
    let heatmap = MatrixHeatmap::new(&analysis, &Query::default(), &[], true).unwrap();
    let tile = heatmap
        .render_tile(build_range(0, 1, 2), build_range(0, 1, 3))
        .unwrap();
    let marks: Vec<_> = tile.into_iter().map(|byte| BinShade(byte).mark()).collect();
    let [check, crash, limit, unknown] = [
        CellStatus::Check,
        CellStatus::Crash,
        CellStatus::Limit,
        CellStatus::Unknown,
    ]
    .map(Some);
    assert_eq!(marks, [crash, limit, None, unknown, unknown, check]);
}
