//! The default ranking: each kind of evidence moves it the right way, alone or with any others.

use faultlens_core::analysis::{Candidates, RankingRow};
use faultlens_core::table::TableFormat;
use faultlens_core::{Case, Error, Evidence, Level, Query};

use crate::random::DenseMatrix;
use crate::{build_failing_query, collect_scores, is_close, rank_case, read_case};

const OUTCOMES: (&str, &str) = ("tests.csv", "test,outcome\nt,fail\nu,pass\n");

/// Coverage cannot tell `one` from `two`. No failing test runs `idle`.
const COVERAGE: (&str, &str) = (
    "coverage.csv",
    "file,function,line,t,u\np.c,one,1,1,1\np.c,one,2,1,1\np.c,two,3,1,1\np.c,two,4,1,1\np.c,idle,5,0,1\n",
);

fn rank_rows(case: &Case, query: &Query) -> Vec<RankingRow> {
    let ranking = rank_case(case, query).unwrap();
    ranking
        .entries
        .iter()
        .map(|entry| ranking.row(entry))
        .collect()
}

fn build_level_query(level: Level) -> Query {
    Query {
        level,
        ..Query::default()
    }
}

fn build_query_without(evidence: &[Evidence]) -> Query {
    let mut query = Query::default();
    query.settings.without = evidence.into();
    query
}

/// `files` put line 4 of `two` first and say why; without that evidence, `one` and `two` tie.
fn assert_line_4_ranks_first(evidence: Evidence, files: &[(&str, &str)]) {
    let case = read_case(&[&[OUTCOMES, COVERAGE], files].concat());
    for (level, line) in [(Level::Function, None), (Level::Line, Some(4))] {
        let first = &rank_rows(&case, &build_level_query(level))[0];
        assert_eq!(
            (first.rank, &*first.location.function, first.location.line),
            (1, "two", line)
        );
        assert!(
            first
                .reasons
                .iter()
                .any(|reason| reason.evidence == evidence),
            "{first:?}"
        );
    }
    assert_eq!(
        rank_rows(&case, &build_query_without(&[evidence]))[0].rank,
        2
    );
}

#[test]
fn a_mutant_killed_by_the_failing_tests_ranks_first() {
    let matrix = "mutant,file,function,line,t,u\n1,p.c,one,1,1,1\n2,p.c,one,2,0,1\n3,p.c,two,3,0,1\n4,p.c,two,4,1,0\n";
    assert_line_4_ranks_first(Evidence::Kills, &[("kill-matrix.csv", matrix)]);
}

#[test]
fn a_lower_sample_rate_gives_coverage_more_weight() {
    let coverage = "file,function,line,t,u\np.c,one,1,1,0\np.c,two,3,1,1\n";
    let matrix = "mutant,file,function,line,t,u\n1,p.c,one,1,0,0\n2,p.c,two,3,1,0\n";
    let first = |sample: f64| {
        let manifest = format!("format = 1\n[reference]\nsample = {sample:?}\n");
        let case = read_case(&[
            OUTCOMES,
            ("coverage.csv", coverage),
            ("kill-matrix.csv", matrix),
            ("case.toml", &manifest),
        ]);
        rank_rows(&case, &Query::default())[0]
            .location
            .function
            .to_string()
    };
    assert_eq!([first(1.0), first(0.01)], ["two", "one"]);
}

#[test]
fn a_mutant_that_crashes_a_test_is_a_poorer_match_for_a_failed_check() {
    let matrix = "mutant,file,function,line,t,u\n1,p.c,one,1,1c,0\n2,p.c,one,2,1c,0\n3,p.c,two,3,1c,0\n4,p.c,two,4,1,0\n";
    let case = read_case(&[OUTCOMES, ("kill-matrix.csv", matrix)]);
    assert_eq!(
        rank_rows(&case, &build_level_query(Level::Line))[0]
            .location
            .line,
        Some(4)
    );
    assert_eq!(
        rank_rows(&case, &build_query_without(&[Evidence::Reasons]))[0].rank,
        2
    );
}

#[test]
fn a_mutant_that_fails_with_the_same_message_ranks_first() {
    let matrix = "mutant,file,function,line,t,u\n1,p.c,one,1,1,0\n2,p.c,one,2,1,0\n3,p.c,two,3,1,0\n4,p.c,two,4,1,0\n";
    let signatures = "mutant,signatures\n1,#00000a0002\n2,#00000b0001\n4,#00000a0001\n";
    let files = [
        ("kill-matrix.csv", matrix),
        ("kill-signatures.csv", signatures),
        ("signatures.csv", "test,signatures\nt,#00000a0001\n"),
    ];
    assert_line_4_ranks_first(Evidence::Reasons, &files);
}

#[test]
fn the_top_stack_frame_ranks_first() {
    let stacks = "test,depth,file,function,line\nt,0,p.c,two,4\nt,1,p.c,one,1\nu,0,p.c,one,2\n";
    assert_line_4_ranks_first(Evidence::Stack, &[("stacks.csv", stacks)]);
}

#[test]
fn an_edit_that_failing_tests_run_ranks_first() {
    let sources = [
        ("reference-src/p.c", "a\nb\nc\nd\ne\n"),
        ("src/p.c", "a\nb\nc\nD\nE\n"),
    ];
    assert_line_4_ranks_first(Evidence::Changes, &sources);
}

#[test]
fn a_forced_condition_that_repairs_the_tests_ranks_first() {
    let variants = "variant,file,function,line,condition,forced,runs,side,repaired,same_end\n1,p.c,two,4,x,true,1,failing,1,false\n";
    let files = [
        ("variants.csv", variants),
        ("variants-tests.csv", OUTCOMES.1),
        ("variants-lines.csv", "file,function,line,changes\n"),
    ];
    assert_line_4_ranks_first(Evidence::Repairs, &files);
}

#[test]
fn a_mutant_that_changes_only_the_failing_tests_ranks_first() {
    let matrix =
        "mutant,file,function,line,t,u\n1,p.c,one,1,0,1\n2,p.c,two,3,0,1\n3,p.c,two,4,1,0\n";
    assert_line_4_ranks_first(Evidence::ChangeMatrix, &[("change-matrix.csv", matrix)]);
}

#[test]
fn a_function_named_like_the_failing_test_ranks_first() {
    let case = read_case(&[(
        "coverage.csv",
        "function,line,Suite::testParseHeaders\nprint_body,1,1\nparse_header,2,1\n",
    )]);
    let first = &rank_rows(
        &case,
        &build_failing_query("combined", &["testParseHeaders"]),
    )[0];
    assert_eq!((first.rank, &*first.location.function), (1, "parse_header"));
}

#[test]
fn uncovered_code_ranks_last_despite_other_evidence() {
    let case = read_case(&[
        OUTCOMES,
        COVERAGE,
        (
            "kill-matrix.csv",
            "mutant,file,function,line,t,u\n1,p.c,idle,5,1,0\n2,p.c,one,1,0,1\n",
        ),
        ("reference-src/p.c", "a\nb\nc\nd\ne\n"),
        ("src/p.c", "a\nb\nc\nd\nE\n"),
    ]);
    for level in [Level::Function, Level::Line] {
        let last = rank_rows(&case, &build_level_query(level)).pop().unwrap();
        assert_eq!(
            (&*last.location.function, last.best_rank),
            ("idle", last.rank)
        );
    }
    // `two` has no mutant, and is ranked all the same.
    assert_eq!(
        &*rank_rows(&case, &Query::default())[0].location.function,
        "two"
    );
}

#[test]
fn coverage_does_not_clear_code_that_runs_at_load_time() {
    let case = read_case(&[
        OUTCOMES,
        (
            "coverage.csv",
            "function,line,t,u\n<module>,1,0,0\nidle,2,0,1\nbusy,3,1,1\n",
        ),
        (
            "kill-matrix.csv",
            "mutant,function,line,t,u\n1,<module>,1,1,0\n2,idle,2,1,0\n3,busy,3,0,1\n",
        ),
    ]);
    let scores = collect_scores(&rank_case(&case, &Query::default()).unwrap());
    assert!(
        scores["<module>"] > 0.01 && scores["idle"] < 1e-6,
        "{scores:?}"
    );
}

#[test]
fn which_files_were_mutated_is_no_evidence() {
    let case = read_case(&[
        OUTCOMES,
        (
            "coverage.csv",
            "file,function,line,t,u\na.c,one,1,1,0\nb.c,two,1,1,0\n",
        ),
        (
            "kill-matrix.csv",
            "mutant,file,function,line,t,u\n1,a.c,one,1,1,0\n",
        ),
    ]);
    assert_eq!(rank_rows(&case, &Query::default())[0].rank, 2);
}

#[test]
fn two_faults_both_rank_at_the_top_with_their_tests() {
    let grid =
        "a1,a2,a3,b1,p1,p2\n1,big,1,1,1,1,0,0,0\n2,near,2,1,1,1,0,1,0\n3,small,3,0,0,0,1,0,0\n";
    for (file, first) in [("kill-matrix.csv", "mutant"), ("coverage.csv", "@row")] {
        let case = read_case(&[(file, &format!("{first},function,line,{grid}"))]);
        for level in [Level::Function, Level::Line] {
            let rows = rank_rows(
                &case,
                &Query {
                    level,
                    ..build_failing_query("combined", &["a1", "a2", "a3", "b1"])
                },
            );
            let mut top_rows: Vec<_> = rows[..2]
                .iter()
                .map(|row| (&*row.location.function, row.explained_tests.join(" ")))
                .collect();
            top_rows.sort();
            assert_eq!(
                top_rows,
                [("big", "a1 a2 a3".into()), ("small", "b1".into())],
                "{file} {level}"
            );
        }
    }
}

#[test]
fn a_failing_test_that_no_table_knows_gives_no_ranking() {
    let error = rank_case(
        &read_case(&[COVERAGE]),
        &build_failing_query("combined", &["one"]),
    )
    .unwrap_err();
    assert!(matches!(error, Error::NoRanking(_)), "{error}");
}

#[test]
fn another_tools_scores_are_ranked_when_there_is_nothing_else() {
    let case = read_case(&[(
        "scores.csv",
        "technique,function,score\nx,low,-3\nx,high,70\n",
    )]);
    assert_eq!(
        &*rank_rows(&case, &Query::default())[0].location.function,
        "high"
    );
}

#[test]
fn only_the_csv_keeps_to_five_columns() {
    let ranking = rank_case(&read_case(&[OUTCOMES, COVERAGE]), &Query::default()).unwrap();
    assert!(
        ranking
            .to_table(9)
            .render(TableFormat::Csv)
            .starts_with("rank,file,function,line,score\n")
    );
    assert!(
        ranking
            .to_explained_table(9, false)
            .render(TableFormat::Json)
            .contains("\"evidence\"")
    );
}

#[test]
fn probabilities_are_valid_for_any_evidence_and_independent_of_row_order() {
    for seed in 0..40 {
        let mut dense = DenseMatrix::new(seed, seed % 2 == 0);
        let case = dense.to_case();
        dense.rows.reverse();
        for excluded in [
            &[][..],
            &[Evidence::Kills],
            &[Evidence::Coverage],
            &[Evidence::Kills, Evidence::Coverage],
        ] {
            let query = build_query_without(excluded);
            let [original, reversed] = [&case, &dense.to_case()]
                .map(|case| collect_scores(&rank_case(case, &query).unwrap()));
            assert!(
                original
                    .iter()
                    .all(|(function, &probability)| is_close(probability, reversed[function])),
                "seed {seed}"
            );
            for level in [Level::Function, Level::Line] {
                let ranking = rank_case(
                    &case,
                    &Query {
                        level,
                        ..query.clone()
                    },
                )
                .unwrap();
                assert_eq!(ranking.entries.len(), ranking.elements.len());
                assert!(
                    ranking
                        .entries
                        .iter()
                        .all(|entry| entry.score > 0.0 && entry.score <= 1.0)
                );
                if dense
                    .outcomes
                    .iter()
                    .filter(|&&outcome| outcome == "fail")
                    .count()
                    == 1
                {
                    let total: f64 = ranking.entries.iter().map(|entry| entry.score).sum();
                    let total = total + ranking.explanation.unranked_probability;
                    assert!((total - 1.0).abs() < 1e-3, "seed {seed}: {total}");
                }
            }
        }
    }
}

#[test]
fn a_sampled_matrix_keeps_its_weight_without_coverage() {
    let matrix = (
        "kill-matrix.csv",
        "mutant,function,t,u\n1,one,0,1\n2,two,1,0\n",
    );
    let sampled = ("case.toml", "[reference]\nsample = 0.01\n");
    let compute_probabilities = |files: &[(&str, &str)]| {
        collect_scores(&rank_case(&read_case(files), &Query::default()).unwrap())
    };
    assert_eq!(
        compute_probabilities(&[OUTCOMES, matrix, sampled]),
        compute_probabilities(&[OUTCOMES, matrix])
    );
}

#[test]
fn common_candidates_come_from_every_file_that_all_tables_cover() {
    let matrix = "mutant,file,function,t,u\n1,a.c,f,1,0\n2,b.c,g,1,0\n3,c.c,h,1,0\n";
    let coverage = "file,function,line,t,u\nb.c,g,1,1,0\nc.c,h,1,1,0\nd.c,k,1,1,0\n";
    let case = read_case(&[
        OUTCOMES,
        ("kill-matrix.csv", matrix),
        ("coverage.csv", coverage),
    ]);
    let mut query = Query::default();
    query.settings.candidates = Candidates::Common;
    let ranked: Vec<_> = collect_scores(&rank_case(&case, &query).unwrap())
        .into_keys()
        .collect();
    assert_eq!(ranked, ["g", "h"]);
}

#[test]
fn the_share_for_unranked_code_follows_what_the_failing_tests_reach() {
    let coverage = "function,line,runs,idle,constant,u\nf,1,1,0,0,1\n<module>,2,0,0,0,0\n";
    let matrix = "mutant,function,line,runs,idle,constant,u\n1,f,1,1,1,0,0\n2,<module>,2,0,0,1,0\n";
    let both = read_case(&[("coverage.csv", coverage), ("kill-matrix.csv", matrix)]);
    let matrix_only = read_case(&[("kill-matrix.csv", matrix)]);
    for (case, tests, expected) in [
        (&both, &["runs"][..], 1.0 / 130.0),
        (&both, &["idle"], 129.0 / 130.0),
        (&both, &["constant"], 0.5),
        (&both, &["runs", "idle"], 0.5),
        (&matrix_only, &["idle"], 1.0 / 130.0),
        (&matrix_only, &["u"], 0.5),
    ] {
        let ranking = rank_case(case, &build_failing_query("combined", tests)).unwrap();
        let actual = ranking.explanation.unranked_probability;
        assert!(is_close(actual, expected), "{tests:?}: {actual}");
        assert!(ranking.entries[0].score <= 1.0 - actual, "{tests:?}");
    }
    let ranking = rank_case(&both, &build_failing_query("combined", &["idle"])).unwrap();
    assert!(ranking.notes[0].contains("without running any ranked code"));
    let table = ranking
        .to_explained_table(1, true)
        .render(TableFormat::Text);
    assert!(table.contains("not in the ranked code is 99"), "{table}");
}
