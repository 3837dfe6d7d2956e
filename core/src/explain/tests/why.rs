use super::arithmetic::evaluate;
use super::{RandomMatrix, build_analysis};
use crate::explain::{ElementExplanation, ExplanationBlock, FormulaEvaluation, format_number};
use crate::technique::spectrum::{FORMULAS, SpectrumCounts};
use crate::{Analysis, Level, Location, Query, Silent};

fn explain_location(analysis: &Analysis, query: &Query, location: &Location) -> ElementExplanation {
    let ranking = analysis.rank(query, &Silent).unwrap();
    ElementExplanation::new(analysis, query, &ranking, Some(location), 100).unwrap()
}

#[test]
fn every_formula_text_evaluates_to_the_computed_score() {
    for formula in FORMULAS {
        for [ef, ep, nf, np] in [
            [3.0, 2.5, 1.0, 7.5],
            [2.0, 14.0, 0.0, 5.0],
            [0.0, 1.0, 2.0, 0.0],
            [1.0, 0.0, 0.0, 4.0],
        ] {
            let evaluation =
                FormulaEvaluation::from_spectrum(*formula, SpectrumCounts { ef, ep, nf, np });
            assert_eq!(
                format_number(evaluate(&evaluation.numbers)),
                evaluation.result,
                "{evaluation:?}"
            );
        }
    }
}

#[test]
fn the_numbers_shown_for_a_matrix_add_up_to_the_ranked_score() {
    let models = [
        "soft",
        "em-f",
        "em-fp",
        "pm-mul-f",
        "pm-mul-fp",
        "pm-add-f",
        "pm-add-fp",
        "metallaxis",
        "muse",
    ];
    for (seed, model) in (0..).zip(models.repeat(5)) {
        let (RandomMatrix { analysis, .. }, query) =
            (RandomMatrix::new(seed, 24, 7), Query::of(model));
        let ranking = analysis.rank(&query, &Silent).unwrap();
        for entry in &ranking.entries {
            let explanation = explain_location(&analysis, &query, &ranking.elements[entry.element]);
            let mut evaluations =
                explanation.sections[0]
                    .blocks
                    .iter()
                    .filter_map(|block| match block {
                        ExplanationBlock::Formula(evaluation) => Some(evaluation),
                        _ => None,
                    });
            let evaluation = evaluations.next().unwrap();
            assert_eq!(evaluation.result, format_number(entry.score));
            assert!(
                (evaluate(&evaluation.numbers) - entry.score).abs() < 1e-3,
                "{evaluation:?}"
            );
        }
    }
}

#[test]
fn a_mutant_summary_names_exactly_the_tests_that_disagree() {
    let grid = RandomMatrix::new(7, 40, 8);
    let explanation = explain_location(
        &grid.analysis,
        &Query::of("soft"),
        &Location::new("", "f1", None),
    );
    let mut shown_count = 0;
    for block in &explanation.sections[0].blocks {
        let ExplanationBlock::Mutant(summary) = block else {
            continue;
        };
        let cells = &grid.rows[summary.name[1..].parse::<usize>().unwrap()].1;
        let disagreeing = (0..8).filter(|&test| cells[test] == if test < 2 { '0' } else { '1' });
        let groups = summary
            .tests
            .iter()
            .filter(|group| group.agrees == Some(false));
        assert!(
            groups
                .flat_map(|group| group.names.clone())
                .eq(disagreeing.map(|test| format!("t{test}")))
        );
        shown_count += 1;
    }
    let killed = grid
        .rows
        .iter()
        .filter(|(function, cells)| *function == 1 && cells[..2].contains(&'1'));
    assert_eq!(shown_count, killed.count());
}

fn build_variants_analysis() -> Analysis {
    let tests = "test,outcome\nf,fail\np,pass\nq,pass\n";
    build_analysis(&[
        ("tests.csv", tests),
        ("variants-tests.csv", tests),
        (
            "coverage.csv",
            "file,function,line,f,p,q\na.c,main,1,1,1,1\na.c,main,2,1,0,0\na.c,main,4,1,1,0\n",
        ),
        (
            "variants.csv",
            "variant,file,function,line,condition,forced,side,broken,repaired,same_end,same_calls\n\
             1,a.c,main,1,loud,false,failing,,0,true,true\n\
             2,a.c,main,3,n > 0,true,passing,0,,,\n\
             3,a.c,main,3,n > 0,false,failing,,1,,\n",
        ),
        (
            "variants-lines.csv",
            "file,function,line,changes\na.c,main,2,1=-1\na.c,main,4,2=+1 3=-1\n",
        ),
    ])
}

#[test]
fn a_cleared_line_names_the_variant_that_cleared_it() {
    let query = Query {
        level: Level::Line,
        ..Query::of("flex-ochiai")
    };
    let text = explain_location(
        &build_variants_analysis(),
        &query,
        &Location::new("a.c", "", Some(2)),
    )
    .to_string();
    assert!(
        text.contains("goes from ef = 1, ep = 0 to ef = 0, ep = 0"),
        "{text}"
    );
    assert!(
        text.contains("cleared  loud → false  a.c:1  ef 1 → 0"),
        "{text}"
    );
    assert!(
        text.contains("the case has no kill-matrix.csv; `faultlens mutate` makes it"),
        "{text}"
    );
}

#[test]
fn a_dropped_variant_changes_no_line_and_a_repair_is_listed() {
    let text = explain_location(
        &build_variants_analysis(),
        &Query::of("flex-ochiai"),
        &Location::new("a.c", "main", None),
    )
    .to_string();
    assert!(text.contains("FLEX clears 1 and lowers 1"), "{text}");
    assert_eq!(text.matches("n > 0 → false").count(), 1, "{text}");
    assert!(text.contains("n > 0 → false  a strong lead"), "{text}");
}

#[test]
fn no_control_code_reaches_the_terminal() {
    let matrix = "mutant,function,original,replacement,\x1b[2J\n\x1b1,\x1bf,\x1ba,\x1bb,1\n";
    let analysis = build_analysis(&[
        ("kill-matrix.csv", matrix),
        ("tests.csv", "test,outcome\n\x1b[2J,fail\n"),
    ]);
    let text = explain_location(
        &analysis,
        &Query::of("soft"),
        &Location::new("", "\x1bf", None),
    )
    .to_string();
    assert!(text.contains("[2J") && !text.contains('\x1b'), "{text}");
}
