//! An explanation claims only what the case shows.

use super::build_analysis;
use crate::explain::{ElementExplanation, ExplanationBlock};
use crate::technique::flex::{FailingAggregate, PassingAggregate};
use crate::{Analysis, Evidence, Level, Location, Query, Silent};

const TESTS: &str = "test,outcome\nf,fail\ng,fail\np,pass\nq,pass\nr,pass\n";

fn build_line_query(technique: &str) -> Query {
    Query {
        level: Level::Line,
        ..Query::of(technique)
    }
}

/// The rows of the tables whose title starts with `title`, in the explanation of a line of a.c.
fn get_table_rows(analysis: &Analysis, query: &Query, line: u32, title: &str) -> Vec<String> {
    let ranking = analysis.rank(query, &Silent).unwrap();
    let location = Location::new("a.c", "", Some(line));
    let explanation =
        ElementExplanation::new(analysis, query, &ranking, Some(&location), 100).unwrap();
    let blocks = explanation
        .sections
        .iter()
        .flat_map(|section| &section.blocks);
    let rows = blocks.flat_map(|block| match block {
        ExplanationBlock::Table(table) if table.title.starts_with(title) => &table.rows[..],
        _ => &[],
    });
    rows.map(|row| Vec::from_iter(row.iter().map(ToString::to_string)).join("|"))
        .collect()
}

/// Line 1 of `edited` was edited. `unmutated` has no mutants.
fn build_edited_case() -> Analysis {
    build_analysis(&[
        ("tests.csv", TESTS),
        ("reference-src/a.c", "old\n2\n3\n4\n5\n6\n7\n"),
        ("src/a.c", "new\n2\n3\n4\n5\n6\n7\n"),
        (
            "coverage.csv",
            "file,function,line,f,g,p\na.c,edited,1,1,1,1\na.c,edited,2,1,1,1\na.c,edited,3,1,1,1\n\
             a.c,edited,4,1,1,1\na.c,other,5,1,1,1\na.c,other,6,1,1,1\na.c,unmutated,7,1,1,1\n",
        ),
        (
            "kill-matrix.csv",
            "mutant,file,function,line,f,g,p\nm1,a.c,edited,1,1,1,0\nm2,a.c,other,5,0,0,1\n",
        ),
    ])
}

#[test]
fn only_an_edited_line_gains_from_an_edit() {
    let (analysis, query) = (build_edited_case(), build_line_query("combined"));
    let get_edit_rows = |line| {
        let mut rows = get_table_rows(&analysis, &query, line, "The line");
        rows.retain(|row| row.contains("edited"));
        rows
    };
    // With a weight of 4, a value of 1 lies 3 above the mean of the function's 4 lines, and 0 lies 1 below.
    assert_eq!(
        get_edit_rows(1),
        ["× 20.1|it was edited since the reference version"]
    );
    assert_eq!(
        get_edit_rows(2),
        ["÷ 2.7|it was not edited since the reference version"]
    );
    assert_eq!(get_edit_rows(5), [""; 0]);
}

#[test]
fn a_function_without_mutants_has_no_evidence_from_mutants() {
    let (analysis, query) = (build_edited_case(), build_line_query("combined"));
    let has_mutant_row = |line| {
        let rows = get_table_rows(&analysis, &query, line, "The ");
        rows.iter().any(|row| row.contains("mutants"))
    };
    assert_eq!([1, 7].map(has_mutant_row), [true, false]);
}

#[test]
fn an_excluded_table_gives_no_candidates() {
    let (analysis, mut query) = (build_edited_case(), Query::default());
    assert_eq!(analysis.rank(&query, &Silent).unwrap().entries.len(), 3);
    query.settings.without = vec![Evidence::Coverage];
    assert_eq!(analysis.rank(&query, &Silent).unwrap().entries.len(), 2);
}

/// Variants 1 and 2 are of the failing side, and 3 to 5 of the passing side. Each changes each line.
fn build_variants_case() -> Analysis {
    build_analysis(&[
        ("tests.csv", TESTS),
        ("variants-tests.csv", TESTS),
        (
            "coverage.csv",
            "file,function,line,f,g,p,q,r\na.c,main,1,1,1,1,0,0\na.c,main,2,1,0,1,1,0\na.c,main,3,1,1,1,0,0\n",
        ),
        (
            "variants.csv",
            "variant,file,function,line,condition,forced,side,broken,repaired,same_end,same_calls\n\
             1,a.c,main,1,v1,false,failing,,0,true,true\n2,a.c,main,1,v2,false,failing,,0,true,true\n\
             3,a.c,main,1,v3,true,passing,0,,,\n4,a.c,main,1,v4,true,passing,0,,,\n5,a.c,main,1,v5,true,passing,0,,,\n",
        ),
        (
            "variants-lines.csv",
            "file,function,line,changes\na.c,main,1,1=-2 2=-1 3=+1 4=+1 5=-1\n\
             a.c,main,2,1=+1 2=+1 3=-2 4=-1 5=+1\na.c,main,3,3=+2 4=+1 5=-1\n",
        ),
    ])
}

#[test]
fn an_effect_is_attributed_only_to_the_variants_that_have_it() {
    let (analysis, mut query) = (build_variants_case(), build_line_query("flex-ochiai"));
    let list_causes = |query: &Query, line| {
        let rows = get_table_rows(&analysis, query, line, "Variants that moved it");
        let causes = rows
            .iter()
            .map(|row| row[2..row.find(" →").unwrap()].to_owned());
        Vec::from_iter(causes)
    };
    assert_eq!(list_causes(&query, 1), ["cleared|v1"]);
    assert_eq!(list_causes(&query, 2), ["raised|v3", "raised|v4"]);
    assert_eq!(list_causes(&query, 3), ["lowered|v3", "lowered|v4"]);

    query.settings.flex.ep = PassingAggregate::Max;
    assert_eq!(list_causes(&query, 3), ["lowered|v3"]);
    query.settings.flex.ef = FailingAggregate::Mean;
    assert_eq!(
        list_causes(&query, 1),
        ["lowered|v1", "lowered|v2", "lowered|v3", "lowered|v4"]
    );
    assert_eq!(list_causes(&query, 2), ["raised|v1", "raised|v2"]);
}
