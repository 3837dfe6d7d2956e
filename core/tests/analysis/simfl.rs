use std::collections::BTreeMap;

use faultlens_core::{Candidates, Error, Level, Query};
use rand::seq::SliceRandom;

use crate::random::{DenseMatrix, create_rng};
use crate::{build_failing_query, collect_scores, is_close, rank_case, read_case};

const COUNTING_MODELS: [&str; 6] = [
    "em-f",
    "em-fp",
    "pm-add-f",
    "pm-add-fp",
    "pm-mul-f",
    "pm-mul-fp",
];

const TABLE_1: &str = "mutant,function,t1,t2,t3,t4
m1,getType,0,0,0,1
m2,getType,1,0,0,1
m3,getType,0,1,0,1
m4,getType,0,1,0,1
m5,resolveType,0,1,0,1
m6,resolveType,1,0,0,1
m7,resolveType,1,0,0,0
";

#[test]
fn the_paper_s_table_1_gives_its_scores() {
    let expected: [(&[&str], [[f64; 2]; 6]); 3] = [
        (
            &["t4"],
            [
                [4., 2.],
                [1., 0.],
                [4., 2.],
                [13., 8.],
                [4.001, 2.001],
                [96.128062, 12.028023],
            ],
        ),
        (
            &["t1"],
            [
                [1., 2.],
                [0., 1.],
                [1., 2.],
                [7., 8.],
                [1.001, 2.001],
                [0.008014, 12.028023],
            ],
        ),
        (
            &["t2", "t4"],
            [
                [2., 1.],
                [2., 1.],
                [6., 3.],
                [13., 7.],
                [8.006001, 2.003001],
                [96.128062, 6.017017],
            ],
        ),
    ];
    let case = read_case(&[("kill-matrix.csv", TABLE_1)]);
    for (tests, models) in expected {
        for (model, expected) in COUNTING_MODELS.into_iter().zip(models) {
            let scores =
                collect_scores(&rank_case(&case, &build_failing_query(model, tests)).unwrap());
            for (function, expected) in ["getType", "resolveType"].into_iter().zip(expected) {
                let score = if model.contains("mul") {
                    scores[function].exp()
                } else {
                    scores[function]
                };
                assert!(
                    (score - expected).abs() < 1e-6,
                    "{model} {tests:?} {function}: {score}"
                );
            }
        }
    }
}

/// The equations, cell by cell.
fn compute_reference_scores(dense: &DenseMatrix, model: &str) -> BTreeMap<String, f64> {
    let score = |function: &String| {
        let mutants = || {
            dense
                .rows
                .iter()
                .filter(|row| row.0 == *function)
                .map(|row| &row.1)
        };
        let agreeing = |(test, outcome): (usize, &&str)| {
            let start = match *outcome {
                "fail" => '1',
                "pass" if model.ends_with("fp") => '0',
                _ => return None,
            };
            Some(
                mutants()
                    .filter(|cells| cells[test].starts_with(start))
                    .count() as f64,
            )
        };
        let counts = dense.outcomes.iter().enumerate().filter_map(agreeing);
        let weight = |cells: &Vec<&str>| {
            let (
                [failing_killed, failing_missed, failing_unknown],
                [passing_killed, passing_missed, passing_unknown],
            ) = (
                dense.count_cells(cells, "fail"),
                dense.count_cells(cells, "pass"),
            );
            let failing_count = failing_killed + failing_missed + failing_unknown;
            match model {
                "em-f" => f64::from(failing_killed == failing_count),
                "em-fp" => f64::from(
                    failing_killed == failing_count && passing_killed + passing_unknown == 0.0,
                ),
                _ => {
                    (failing_killed / failing_count).powi(4)
                        / (1.0
                            + (passing_killed
                                + passing_unknown * (passing_killed + 1.0)
                                    / (passing_killed + passing_missed + 2.0))
                                / failing_count)
                            .powi(2)
                }
            }
        };
        match model {
            "pm-add-f" | "pm-add-fp" => counts.sum(),
            "pm-mul-f" | "pm-mul-fp" => counts.map(|count| (count + 0.001).ln()).sum(),
            _ => mutants().map(weight).sum(),
        }
    };
    dense
        .rows
        .iter()
        .filter(|row| !row.0.is_empty())
        .map(|row| (row.0.clone(), score(&row.0)))
        .collect()
}

fn assert_matches(actual: &BTreeMap<String, f64>, expected: &BTreeMap<String, f64>, context: &str) {
    let is_same = actual.keys().eq(expected.keys())
        && actual
            .values()
            .zip(expected.values())
            .all(|(&a, &b)| is_close(a, b));
    assert!(is_same, "{context}: {actual:?} and {expected:?}");
}

#[test]
fn every_model_follows_its_equation_with_skipped_tests_and_unknown_cells() {
    for seed in 0..150 {
        let dense = DenseMatrix::new(seed, true);
        for model in COUNTING_MODELS.into_iter().chain(["soft"]) {
            let actual = collect_scores(&rank_case(&dense.to_case(), &Query::of(model)).unwrap());
            assert_matches(
                &actual,
                &compute_reference_scores(&dense, model),
                &format!("{model}, seed {seed}"),
            );
        }
    }
}

#[test]
fn scores_do_not_depend_on_the_order_of_rows() {
    for seed in 0..50 {
        let mut dense = DenseMatrix::new(seed, true);
        let case = dense.to_case();
        dense.rows.shuffle(&mut create_rng(seed));
        for model in ["soft", "pm-mul-f", "pm-mul-fp"] {
            let [before, after] = [&case, &dense.to_case()]
                .map(|case| collect_scores(&rank_case(case, &Query::of(model)).unwrap()));
            assert_eq!(before, after, "{model}, seed {seed}");
        }
    }
}

#[test]
fn the_filters_equal_editing_the_matrix() {
    for seed in 0..100 {
        let mut dense = DenseMatrix::new(seed, false);
        let (case, mut query) = (dense.to_case(), Query::of("pm-add-fp"));

        query.settings.filters.checks_only = true;
        dense
            .rows
            .iter_mut()
            .flat_map(|row| &mut row.1)
            .filter(|cell| cell.len() == 2)
            .for_each(|cell| *cell = "0");
        assert_matches(
            &collect_scores(&rank_case(&case, &query).unwrap()),
            &compute_reference_scores(&dense, "pm-add-fp"),
            "checks only",
        );

        query.settings.filters.subsumption = true;
        let all = dense.rows.clone();
        let subsumes = |a: &[&str], b: &[&str]| {
            a != b && a.contains(&"1") && a.iter().zip(b).all(|(a, b)| a <= b)
        };
        dense
            .rows
            .retain(|row| !all.iter().any(|other| subsumes(&other.1, &row.1)));
        assert_matches(
            &collect_scores(&rank_case(&case, &query).unwrap()),
            &compute_reference_scores(&dense, "pm-add-fp"),
            "subsumption",
        );
    }
}

const TESTS: (&str, &str) = (
    "kill-tests.csv",
    "id,test,outcome\n1,t1,pass\n2,t2,pass\n3,old,fail\n",
);

#[test]
fn a_matrix_of_first_killers_supports_only_partial_matches_of_failing_tests() {
    let matrix = "mutant,function,unknown,killed_by\nm1,a,*,1\nm2,b,*,2\nm3,b,,\n";
    let case = read_case(&[("kill-matrix.csv", matrix), TESTS]);
    for model in ["soft", "em-fp", "pm-add-fp", "pm-mul-fp"] {
        assert!(
            matches!(
                rank_case(&case, &build_failing_query(model, &["t1"])),
                Err(Error::NoRanking(_))
            ),
            "{model}"
        );
    }
    assert!(rank_case(&case, &build_failing_query("em-f", &["t1", "t2"])).is_err());
    assert_eq!(
        collect_scores(&rank_case(&case, &build_failing_query("pm-add-f", &["t1"])).unwrap())["a"],
        1.0
    );
}

#[test]
fn a_partial_row_never_counts_as_a_pass() {
    let matrix = "mutant,function,unknown,killed_by\nm1,a,*,1\nm2,b,,1\nm3,c,,1 2\n";
    let case = read_case(&[("kill-matrix.csv", matrix), TESTS]);
    for model in ["soft", "em-fp", "pm-add-fp", "pm-mul-fp"] {
        let scores =
            collect_scores(&rank_case(&case, &build_failing_query(model, &["t1"])).unwrap());
        assert!(scores["a"] < scores["b"], "{model}");
    }
}

#[test]
fn failing_tests_that_are_new_or_failed_before_are_named_and_left_out() {
    let case = read_case(&[
        (
            "kill-matrix.csv",
            "mutant,function,killed_by\nm1,a,1\nm2,b,2 3\n",
        ),
        TESTS,
    ]);
    let ranking = rank_case(
        &case,
        &build_failing_query("em-fp", &["t1", "old", "brand new"]),
    )
    .unwrap();
    assert_eq!(collect_scores(&ranking)["a"], 1.0);
    assert!(
        ranking.notes[0].contains("`old`") && ranking.notes[1].contains("`brand new`"),
        "{:?}",
        ranking.notes
    );
    for test in ["old", "brand new"] {
        let message = rank_case(&case, &build_failing_query("soft", &[test]))
            .unwrap_err()
            .to_string();
        assert!(
            message.contains("no failing test is left") && message.contains(test),
            "{message}"
        );
    }
}

#[test]
fn ties_take_their_worst_rank_and_keep_a_stable_order() {
    let case = read_case(&[(
        "kill-matrix.csv",
        "mutant,file,function,t\n1,y.c,f,1\n2,x.c,f,1\n3,x.c,g,0\n4,x.c,,1\n",
    )]);
    let ranking = rank_case(&case, &build_failing_query("pm-add-f", &["t"])).unwrap();
    let rows: Vec<_> = ranking
        .entries
        .iter()
        .map(|entry| {
            (
                entry.best_rank,
                entry.rank,
                ranking.row(entry).location.to_string(),
            )
        })
        .collect();
    assert_eq!(
        rows,
        [
            (1, 2, "f (x.c)".into()),
            (1, 2, "f (y.c)".into()),
            (3, 3, "g (x.c)".into())
        ]
    );
    let by_file = rank_case(
        &case,
        &Query {
            level: Level::File,
            ..build_failing_query("pm-add-f", &["t"])
        },
    )
    .unwrap();
    assert_eq!(
        by_file
            .entries
            .iter()
            .map(|entry| entry.score)
            .collect::<Vec<_>>(),
        [2.0, 1.0]
    );
}

#[test]
fn lines_of_the_reference_version_are_shown_where_they_are_now() {
    let case = read_case(&[
        (
            "kill-matrix.csv",
            "mutant,file,function,line,t\n1,a.c,f,2,1\n",
        ),
        ("reference-src/a.c", "int f() {\n  return 1;\n}\n"),
        ("src/a.c", "// new\n\nint f() {\n  return 1;\n}\n"),
    ]);
    let ranking = rank_case(
        &case,
        &Query {
            level: Level::Line,
            ..build_failing_query("soft", &["t"])
        },
    )
    .unwrap();
    assert_eq!(ranking.row(&ranking.entries[0]).location.line, Some(4));
}

#[test]
fn common_candidates_are_the_elements_of_files_that_every_input_covers() {
    let case = read_case(&[
        (
            "kill-matrix.csv",
            "mutant,file,function,t\n1,a.c,hit,1\n2,a.c,missed,0\n3,b.c,elsewhere,1\n",
        ),
        (
            "features.csv",
            "file,function,loc\na.c,hit,1\na.c,unmutated,2\nc.c,other,3\n",
        ),
    ]);
    let mut query = build_failing_query("soft", &["t"]);
    query.settings.candidates = Candidates::Common;
    let ranking = rank_case(&case, &query).unwrap();
    assert_eq!(
        collect_scores(&ranking).into_keys().collect::<Vec<_>>(),
        ["hit", "missed", "unmutated"]
    );
    assert_eq!(
        ranking
            .entries
            .iter()
            .map(|entry| entry.rank)
            .collect::<Vec<_>>(),
        [1, 3, 3]
    );
}
