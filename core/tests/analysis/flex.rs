//! The FLEX paper's worked example: its coverage, and the four variants that it says it keeps.

use std::collections::BTreeMap;

use faultlens_core::analysis::LineAggregation;
use faultlens_core::presentation::{build_flex_ablation_table, build_flex_overhead_table};
use faultlens_core::study::Fault;
use faultlens_core::technique::flex::{FailingAggregate, FlexSettings, PassingAggregate, Sides};
use faultlens_core::{Case, Level, Query, Silent, Study};

use crate::random::DenseMatrix;
use crate::{build_failing_query, collect_scores, is_close, rank_case, read_case};

fn build_coverage_csv() -> String {
    let rows: [(&[u32], &str); 5] = [
        (&[3, 5, 8, 20, 28], "1,1,0,1"),
        (&[6], "0,0,0,0"),
        (&[13, 15, 22, 25, 30, 31], "1,1,1,1"),
        (&[16, 17, 26], "0,0,1,0"),
        (&[23], "0,0,0,1"),
    ];
    let rows = rows.iter().flat_map(|(lines, cells)| {
        lines
            .iter()
            .map(move |line| format!("p.c,{},{line},{cells}\n", get_function_name(*line)))
    });
    format!(
        "file,function,line,p1,p2,p3,f1\n{}",
        rows.collect::<String>()
    )
}

fn get_function_name(line: u32) -> &'static str {
    if line < 10 { "sum_div" } else { "main" }
}

const OUTCOMES: &str = "test,outcome\np1,pass\np2,pass\np3,pass\nf1,fail\n";

const VARIANTS: &str = "variant,file,function,line,condition,forced,runs,side,broken,unrun,repaired,same_end,same_calls,similarity
1,p.c,main,15,a,false,1,passing,0,0,,,,
2,p.c,main,22,b,true,3,passing,0,0,,,,
3,p.c,main,22,b,false,1,failing,,,0,true,true,
4,p.c,sum_div,5,c,true,1,failing,,,0,true,true,
5,p.c,main,25,d,true,1,failing,,,0,true,false,0.5
6,p.c,main,25,d,false,1,passing,1,1,,,,
7,p.c,main,15,a,true,1,failing,,,1,false,,
";

const LINES: &str = "file,function,line,changes
p.c,sum_div,3,5=-1
p.c,sum_div,6,4=+1
p.c,sum_div,8,4=-1 5=-1
p.c,main,16,1=-1
p.c,main,17,1=-1
p.c,main,20,1=+1 7=-1
p.c,main,23,2=+3 3=-1
";

fn build_example_case() -> Case {
    read_case(&[
        ("coverage.csv", &build_coverage_csv()),
        ("tests.csv", OUTCOMES),
        ("variants.csv", VARIANTS),
        ("variants-tests.csv", OUTCOMES),
        ("variants-lines.csv", LINES),
        ("faults.csv", "function,line\nsum_div,3\n"),
        (
            "scores.csv",
            "technique,file,function,line,score\nother,p.c,main,23,9\nother,p.c,sum_div,8,8\nother,p.c,sum_div,3,7\n",
        ),
    ])
}

fn build_query(technique: &str, flex: FlexSettings) -> Query {
    let mut query = Query {
        level: Level::Line,
        ..Query::of(technique)
    };
    query.settings.flex = flex;
    query
}

/// Each line's score and rank.
fn rank_lines(technique: &str, flex: FlexSettings) -> BTreeMap<u32, (f64, u32)> {
    let ranking = rank_case(&build_example_case(), &build_query(technique, flex)).unwrap();
    ranking
        .entries
        .iter()
        .map(|entry| {
            (
                ranking.elements[entry.element].line.unwrap(),
                (entry.score, entry.rank),
            )
        })
        .collect()
}

/// The paper cuts its scores to two decimals.
fn assert_table(technique: &str, expected: &[(&[u32], f64, u32)]) {
    let lines = rank_lines(technique, FlexSettings::default());
    assert_eq!(lines.len(), 16);
    for &(numbers, score, rank) in expected {
        for line in numbers {
            assert_eq!(
                ((lines[line].0 * 100.0).floor() / 100.0, lines[line].1),
                (score, rank),
                "line {line}"
            );
        }
    }
}

#[test]
fn ochiai_gives_the_paper_s_table_1() {
    let table: [(&[u32], _, _); 4] = [
        (&[23], 1.0, 1),
        (&[3, 5, 8, 20, 28], 0.57, 6),
        (&[13, 15, 22, 25, 30, 31], 0.5, 12),
        (&[6, 16, 17, 26], 0.0, 16),
    ];
    assert_table("ochiai", &table);
}

#[test]
fn flex_gives_the_paper_s_table_2() {
    let table: [(&[u32], _, _); 4] = [
        (&[3, 5, 28], 0.57, 3),
        (&[20], 0.53, 4),
        (&[13, 15, 22, 25, 30, 31], 0.5, 10),
        (&[6, 8, 16, 17, 23, 26], 0.0, 16),
    ];
    assert_table("flex-ochiai", &table);
}

#[test]
fn each_ablation_changes_the_counts_as_the_paper_says() {
    let base = FlexSettings::default();
    let ochiai = |ef: f64, ep: f64| ef / (ef + ep).sqrt();
    for (settings, line, expected) in [
        (
            FlexSettings {
                sides: Sides::Passing,
                ..base
            },
            23,
            ochiai(1.0, 1.5),
        ),
        (
            FlexSettings {
                sides: Sides::Failing,
                ..base
            },
            20,
            ochiai(1.0, 2.0),
        ),
        (
            FlexSettings {
                ep: PassingAggregate::Max,
                ..base
            },
            20,
            ochiai(1.0, 3.0),
        ),
        (
            FlexSettings {
                ef: FailingAggregate::Mean,
                ..base
            },
            8,
            ochiai(2.0 / 3.0, 2.0),
        ),
        (
            FlexSettings {
                similarity: 0.5,
                ..base
            },
            3,
            0.0,
        ),
    ] {
        assert!(
            is_close(rank_lines("flex-ochiai", settings)[&line].0, expected),
            "{settings:?}"
        );
    }
}

#[test]
fn a_setting_that_the_recording_cannot_answer_is_refused() {
    let error = rank_case(
        &build_example_case(),
        &build_query(
            "flex-ochiai",
            FlexSettings {
                sigma: 0.5,
                ..FlexSettings::default()
            },
        ),
    )
    .unwrap_err();
    assert!(error.to_string().contains("--record-all"), "{error}");
}

#[test]
fn flex_is_refused_for_another_failing_set() {
    let error = rank_case(
        &build_example_case(),
        &build_failing_query("flex-ochiai", &["p1"]),
    )
    .unwrap_err();
    assert!(error.to_string().contains("another failing set"), "{error}");
}

#[test]
fn a_forced_condition_that_repairs_the_tests_is_reported() {
    let notes = rank_case(&build_example_case(), &Query::of("flex-dstar"))
        .unwrap()
        .notes;
    assert!(
        notes
            .iter()
            .any(|note| note.contains("pass when `a` is true") && note.contains("p.c:15")),
        "{notes:?}"
    );
}

#[test]
fn flex_drops_cleared_lines_from_another_tool_s_ranking() {
    assert_eq!(rank_lines("other", FlexSettings::default())[&3].1, 3);
    assert_eq!(
        rank_lines("flex-other", FlexSettings::default()),
        BTreeMap::from([(3, (7.0, 1))])
    );
}

#[test]
fn the_ablation_and_overhead_tables_follow_from_the_example() {
    let study = Study {
        faults: vec![Fault::new(Default::default(), build_example_case()).into()],
        ..Study::default()
    };
    let query = build_query("ochiai", FlexSettings::default());
    let text = |row: &Vec<_>| {
        row.iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let ablations = build_flex_ablation_table(&study, &query, &Silent).unwrap();
    assert_eq!(text(&ablations.rows[0]), "as set Total 1 6 3 50.0 2 2");
    assert!(ablations.notes[0].starts_with("`stack oracle` is refused"));
    // (4 + 1·4 + 3·4) / 4 executions by the paper's count, and (4 + 9) / 4 in fact.
    assert_eq!(
        text(
            &build_flex_overhead_table(&study, &query, &Silent)
                .unwrap()
                .rows[0]
        ),
        "Total 1 3.0 1.0 4.0 4.0 5.0 3.2"
    );
}

#[test]
fn a_function_takes_its_best_line_or_on_request_its_lowest() {
    let mut query = Query::of("ochiai");
    assert_eq!(
        collect_scores(&rank_case(&build_example_case(), &query).unwrap())["main"],
        1.0
    );
    query.settings.from_lines = LineAggregation::LowestNonZero;
    assert_eq!(
        collect_scores(&rank_case(&build_example_case(), &query).unwrap())["main"],
        0.5
    );
}

#[test]
fn the_three_formulas_follow_their_definitions_with_skipped_tests_and_unknown_cells() {
    for seed in 0..100 {
        let dense = DenseMatrix::new(seed, true);
        for formula in ["ochiai", "tarantula", "dstar"] {
            let ranking = rank_case(
                &dense.to_case(),
                &build_query(formula, FlexSettings::default()),
            )
            .unwrap();
            for entry in &ranking.entries {
                let cells =
                    &dense.rows[ranking.elements[entry.element].line.unwrap() as usize - 1].1;
                let ([ef, nf, _], [ep, np, _]) = (
                    dense.count_cells(cells, "fail"),
                    dense.count_cells(cells, "pass"),
                );
                let expected = match formula {
                    _ if ef == 0.0 => 0.0,
                    "ochiai" => ef / ((ef + nf) * (ef + ep)).sqrt(),
                    "tarantula" => ef / (ef + nf) / (ef / (ef + nf) + ep / (ep + np).max(1.0)),
                    _ => ef * ef / (ep + nf),
                };
                assert!(is_close(entry.score, expected), "{formula}, seed {seed}");
            }
        }
    }
}
