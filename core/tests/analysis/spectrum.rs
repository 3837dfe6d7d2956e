//! The formulas, mutation after the failure, and FLITSR.

use faultlens_core::Query;
use faultlens_core::technique::spectrum::{FORMULAS, SpectrumCounts};

use crate::random::DenseMatrix;
use crate::{build_failing_query, collect_scores, is_close, rank_case, read_case};

#[test]
fn each_formula_has_its_published_value() {
    let counts = SpectrumCounts {
        ef: 3.0,
        ep: 4.0,
        nf: 1.0,
        np: 16.0,
    };
    let expected = [
        ("ochiai", 3.0 / 28f64.sqrt()),
        ("tarantula", 15.0 / 19.0),
        ("dstar", 1.8),
        ("ample", 0.55),
        ("anderberg", 3.0 / 13.0),
        ("dice", 0.75),
        ("er1a", -1.0),
        ("er1b", 59.0 / 21.0),
        ("er5a", 20.0 / 7.0),
        ("er5b", 0.125),
        ("er5c", 0.0),
        ("euclid", 19f64.sqrt()),
        ("goodman", 1.0 / 11.0),
        ("gp02", 16.0),
        ("gp03", 7f64.sqrt()),
        ("gp13", 36.0 / 11.0),
        ("gp19", 126f64.sqrt()),
        ("hamann", 14.0 / 24.0),
        ("hamming", 19.0),
        ("jaccard", 0.375),
        ("kulczynski1", 0.6),
        ("kulczynski2", 33.0 / 56.0),
        ("m1", 3.8),
        ("m2", 3.0 / 29.0),
        ("ochiai2", 48.0 / 9520f64.sqrt()),
        ("rogers-tanimoto", 19.0 / 29.0),
        ("russell-rao", 0.125),
        ("simple-matching", 19.0 / 24.0),
        ("sokal", 38.0 / 43.0),
        ("sorensen-dice", 6.0 / 11.0),
        ("wong1", 3.0),
        ("wong2", -1.0),
        ("wong3", 0.8),
        ("zoltar", 9.0 / 40_024.0),
    ];
    assert_eq!(FORMULAS.len(), expected.len());
    for (formula, (id, value)) in FORMULAS.iter().zip(expected) {
        assert_eq!(formula.id, id);
        assert!(is_close((formula.evaluate)(counts), value), "{id}");
    }
}

#[test]
fn no_formula_is_nan_on_any_zero() {
    for bits in 0..16 {
        let [ef, ep, nf, np] = [1, 2, 4, 8].map(|bit| f64::from(bits & bit));
        for formula in FORMULAS {
            assert!(
                !(formula.evaluate)(SpectrumCounts { ef, ep, nf, np }).is_nan(),
                "{} {bits}",
                formula.id
            );
        }
    }
}

#[test]
fn metallaxis_and_muse_equal_their_definitions() {
    for seed in 0..30 {
        let dense = DenseMatrix::new(seed, true);
        let mut case = dense.to_case();
        case.changes = case.kills.take();
        let changed =
            |cells: &[&str]| ["fail", "pass"].map(|outcome| dense.count_cells(cells, outcome)[0]);
        let total = |side: usize| {
            dense
                .rows
                .iter()
                .map(|(_, cells)| changed(cells)[side])
                .sum::<f64>()
        };
        let failing = dense
            .outcomes
            .iter()
            .filter(|&&outcome| outcome == "fail")
            .count() as f64;
        let [metallaxis, muse] = ["metallaxis", "muse"]
            .map(|id| collect_scores(&rank_case(&case, &Query::of(id)).unwrap()));
        assert!(!muse.is_empty());
        for (function, &score) in &muse {
            let function_rows = dense.rows.iter().filter(|row| row.0 == *function);
            let function_rows: Vec<_> = function_rows.map(|(_, cells)| changed(cells)).collect();
            let sum: f64 = function_rows
                .iter()
                .map(|[f, p]| f - p * total(0) / total(1).max(1.0))
                .sum();
            assert!(
                is_close(score, sum / function_rows.len() as f64),
                "seed {seed}"
            );
            let best = function_rows
                .iter()
                .map(|[f, p]| f / (failing * (f + p)).sqrt())
                .fold(0.0, f64::max);
            assert!(is_close(metallaxis[function], best), "seed {seed}");
        }
    }
}

#[test]
fn flitsr_promotes_the_best_suspect_of_the_smaller_group() {
    let coverage = "function,line,a1,a2,a3,b1,p1,p2\nbig,1,1,1,1,0,0,0\nnear,2,1,1,1,0,1,0\nsmall,3,0,0,0,1,0,0\n";
    let (case, tests) = (
        read_case(&[("coverage.csv", coverage)]),
        ["a1", "a2", "a3", "b1"],
    );
    let order = |technique| {
        let ranking = rank_case(&case, &build_failing_query(technique, &tests)).unwrap();
        let rows = ranking.entries.iter().map(|entry| ranking.row(entry));
        rows.map(|row| {
            format!(
                "{} {}",
                row.location.function,
                row.explained_tests.join(",")
            )
        })
        .collect::<Vec<_>>()
    };
    assert_eq!(order("ochiai"), ["big ", "near ", "small "]);
    assert_eq!(order("flitsr"), ["big a1,a2,a3", "small b1", "near "]);
}

#[test]
fn flitsr_drops_a_group_whose_tests_later_groups_explain() {
    let coverage = "function,line,a,b,c,d,e,f\nshared,1,0,1,1,1,1,0\nleft,2,1,1,1,0,0,0\nright,3,0,0,0,1,1,1\n";
    let query = build_failing_query("flitsr", &["a", "b", "c", "d", "e", "f"]);
    let scores =
        collect_scores(&rank_case(&read_case(&[("coverage.csv", coverage)]), &query).unwrap());
    assert!(scores["shared"] < scores["left"].min(scores["right"]));
}

#[test]
fn flitsr_finds_the_groups_of_a_full_search_in_every_round() {
    use rand::RngExt;
    use std::collections::{BTreeMap, BTreeSet};

    const FAILING_COUNT: usize = 12;
    const TEST_COUNT: usize = 16;
    for seed in 0..100 {
        let mut random = crate::random::create_rng(seed);
        let mut draw_row = |_| {
            (0..TEST_COUNT)
                .filter(|_| random.random_ratio(1, 8))
                .collect()
        };
        // Each function has two consecutive rows.
        let rows: Vec<BTreeSet<_>> = (0..20).map(&mut draw_row).collect();
        let all_failing: BTreeSet<_> = (0..FAILING_COUNT).collect();
        let compute_fit = |row: usize, tests: &BTreeSet<usize>| {
            let failing_count = (&rows[row] & tests).len();
            let passing_count = (&rows[row] - &all_failing).len();
            (failing_count * failing_count) as f64 / (failing_count + passing_count).max(1) as f64
        };
        let (mut remaining, mut rounds) = (all_failing.clone(), Vec::new());
        loop {
            let get_key =
                |&row: &usize| [&remaining, &all_failing].map(|t| compute_fit(row, t).to_bits());
            let best_row = (0..rows.len()).rev().max_by_key(get_key).unwrap();
            if compute_fit(best_row, &remaining) == 0.0 {
                break;
            }
            let function = best_row / 2;
            let tests = &(&rows[2 * function] | &rows[2 * function + 1]) & &all_failing;
            rounds.push((function, &tests & &remaining, tests.clone()));
            remaining = &remaining - &tests;
        }
        let (mut expected, mut explained) = (BTreeMap::new(), BTreeSet::new());
        for (function, new_tests, tests) in rounds.into_iter().rev() {
            if !new_tests.is_subset(&explained) {
                let names = Vec::from_iter(tests.iter().map(|test| format!("t{test}")));
                expected.insert(format!("f{function}"), names);
                explained.extend(tests);
            }
        }

        let names: Vec<_> = (0..TEST_COUNT).map(|test| format!("t{test}")).collect();
        let mut coverage = format!("function,line,{}\n", names.join(","));
        for (index, row) in rows.iter().enumerate() {
            let cells = (0..TEST_COUNT).map(|test| if row.contains(&test) { ",1" } else { ",0" });
            coverage += &format!("f{},{}{}\n", index / 2, index + 1, String::from_iter(cells));
        }
        let failing_names: Vec<_> = names[..FAILING_COUNT].iter().map(String::as_str).collect();
        let query = build_failing_query("flitsr", &failing_names);
        let ranking = rank_case(&read_case(&[("coverage.csv", &coverage)]), &query).unwrap();
        let causes = ranking.explanation.failure_groups.iter();
        let actual: BTreeMap<_, _> = causes
            .map(|group| {
                (
                    ranking.elements[group.top_element].function.to_string(),
                    group.tests.clone(),
                )
            })
            .collect();
        assert_eq!(actual, expected, "seed {seed}");
    }
}

#[test]
fn wong3_counts_passing_tests_beyond_the_tenth_as_a_thousandth() {
    let wong3 = FORMULAS
        .iter()
        .find(|formula| formula.id == "wong3")
        .unwrap();
    let counts = SpectrumCounts {
        ef: 3.0,
        ep: 110.0,
        nf: 0.0,
        np: 0.0,
    };
    assert!(is_close((wong3.evaluate)(counts), 3.0 - 2.0 - 0.8 - 0.1));
}
