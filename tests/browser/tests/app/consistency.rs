//! Views agree with each other, and an invalid value in one blocks no other.

use std::fs::read_to_string;

use fantoccini::key::Key;
use faultlens_browser_tests::sample::create_study;
use faultlens_browser_tests::{Page, create_directory, get_repository_root, run_faultlens};

use crate::{CALENDAR, NAMES};

const CURRENT_LINE: &str = ".source [aria-current] code";
const TESTS: &str = "test,outcome\nf,fail\np,pass\nq,pass\n";

/// Line 2 is cleared by `quiet`; `loud` only raises its ep. `lax` was stopped early, so σ = 0
/// cannot be answered. b.c has no source.
const CASE: &[(&str, &str)] = &[
    ("tests.csv", TESTS),
    ("variants-tests.csv", TESTS),
    ("src/a.c", "first();\nsecond();\nthird();\n"),
    (
        "coverage.csv",
        "file,function,line,f,p,q\na.c,load,1,1,0,0\na.c,load,2,1,0,0\na.c,check,3,1,1,0\nb.c,store,1,1,1,1\n",
    ),
    (
        "variants.csv",
        "variant,file,function,line,condition,forced,side,broken,unrun,repaired,same_end,same_calls\n\
         1,a.c,load,1,quiet,false,failing,,,0,true,true\n\
         2,a.c,load,1,loud,true,passing,0,,,,\n\
         3,a.c,check,3,lax,true,passing,1,1,,,\n",
    ),
    (
        "variants-lines.csv",
        "file,function,line,changes\na.c,load,2,1=-1 2=+1\n",
    ),
];

fn open_directory(directory: &std::path::Path) -> Page {
    let page = Page::open_app("");
    page.drop_files(&[directory]);
    page
}

fn add_parameters(page: &Page, parameters: &str) {
    page.wait_until_idle();
    page.run_script("location.hash += arguments[0]", &[parameters.into()]);
}

#[test]
fn a_point_opens_the_ranking_of_its_held_out_model() {
    let page =
        open_directory(&get_repository_root().join("public/examples/real-regressions/unifdef"));
    page.click_text("Scatter");
    add_parameters(&page, "&x=fluccs&y=pm-add-f");
    page.expect_text(".chart strong", "reimplemented) against PM+(F)");
    page.expect_count("[data-name=ranks] tbody tr", 8);
    page.wait_until_idle();
    let cells = page.get_texts("[data-name=ranks] td");
    for row in cells.chunks(4) {
        page.click_text(&row[0]);
        page.expect_text(".notice", "The model is held out");
        page.expect(".rank-summary span", |texts| {
            texts.contains(&format!("The known fault has rank {}", row[1]))
        });
        page.back();
    }
    page.click_text("unifdef/2.12-defundef");
    page.expect_text(".notice", "The model is held out");
    page.check_accessibility("held-out");
    page.click_text("Held-out model");
    page.expect(".notice", |texts| !texts.concat().contains("held out"));
}

#[test]
fn the_scatter_and_the_paired_test_agree_on_an_unranked_fault() {
    let ranks = "project,fault,technique,rank\nP,1,ours,\nP,1,theirs,9\nP,2,ours,1\nP,2,theirs,1\n";
    let directory = create_directory(&[("ranks.csv", ranks)]);
    let page = open_directory(directory.path());
    page.select_option("select[name=baseline]", "supplied:theirs");
    let counts = ["ours (supplied)", "theirs (supplied)", "2", "0", "1", "1"];
    page.expect_first("[data-name=comparison] td", &counts);
    page.click("[data-name=comparison] td a");
    page.expect_text(".chart text", "1 below");
    page.expect_text(".panel > p", "effect is -1.00");
}

#[test]
fn a_cases_samples_are_those_of_the_command_line() {
    let case = create_study(&["any/name"]);
    let page = open_directory(&case.path().join("any/name"));
    page.click_text("Charts");
    page.expect_count(".chart", 6);
    page.click("[data-name=sampling] summary");
    page.click_text("CSV");
    let printed = run_faultlens(case.path(), &["sample", "any/name", "--format", "csv"]);
    assert_eq!(
        read_to_string(page.wait_for_download("sampling.csv")).unwrap(),
        printed
    );
}

#[test]
fn edit_evidence_raises_only_the_edited_line() {
    let page = Page::open_app(&format!("{CALENDAR}&level=line"));
    page.click_text("Why here?");
    page.expect_text(".why h2", "calendar.c:13");
    page.expect_text(".why .listing tr", "it was edited since");
    add_parameters(&page, "&file=calendar.c&function=main&line=128");
    page.expect_text(".why h2", "calendar.c:128");
    let mut rows = page.get_texts(".why .listing tr");
    rows.retain(|row| row.contains("edited"));
    assert!(
        matches!(&rows[..], [row] if row.starts_with('÷') && row.contains("not edited")),
        "{rows:?}"
    );
    page.check_accessibility("unedited-line");
}

#[test]
fn a_line_is_cleared_only_by_the_variant_that_skips_it() {
    let case = create_directory(CASE);
    let page = open_directory(case.path());
    page.click_text("FLEX");
    page.click_text("a.c:2");
    page.expect(".why .listing tr", |rows| {
        let cleared: Vec<_> = rows.iter().filter(|row| row.contains("cleared")).collect();
        cleared == ["2clearedquiet → falsea.c:1ef 1 → 0"]
    });
}

#[test]
fn source_shows_the_chosen_element_or_says_that_it_has_no_source() {
    let case = create_directory(CASE);
    let page = open_directory(case.path());
    page.select_option("select[aria-label=Technique]", "ochiai");
    page.click_text("store");
    page.click_text("Show the source");
    page.expect_text(".notice", "b.c has no source");
    page.expect_text(".pane h2", "store (b.c:1)");
    page.expect_count(".source .line", 0);
    page.check_accessibility("missing-source");

    page.click_text("Previous suspect");
    page.expect_first(CURRENT_LINE, &["third();"]);
    // The route now has line 3, which a link to another function must not inherit.
    page.click_text("Charts");
    page.click_text("load (a.c)");
    page.expect_text(".why h2", "load");
    page.click_text("Source");
    page.expect_first(CURRENT_LINE, &["first();"]);
}

#[test]
fn unsupported_sigma_blocks_neither_the_ranking_nor_a_report() {
    let case = create_directory(CASE);
    let page = open_directory(case.path());
    page.click_text("FLEX");
    page.type_into("input[aria-label=σ]", &Key::Home);
    page.expect_text("[role=alert]", "--record-all");
    page.click_text("Ranking");
    page.expect_count(NAMES, 3);
    page.expect_text(".notice", "FLEX's evidence is left out");

    add_parameters(&page, "&technique=flex-ochiai");
    page.expect_text("[role=alert]", "--record-all");
    page.click_text("Share");
    page.click_text("Save report");
    page.wait_for_download(".html");
    page.click_text("Source");
    page.expect_count(".source .line", 3);
}

#[test]
fn invalid_typed_values_block_neither_other_views_nor_a_report() {
    let directory = create_study(&["A/1", "A/2"]);
    let page = open_directory(directory.path());
    page.click_text("Sampling");
    page.type_into("input[name=rates]", ", 7\n");
    page.expect_text("[role=alert]", "at most 1");
    page.type_into("input[name=seed]", "x\n");
    page.expect_text("[role=alert]", "Seed cannot be “0x”");
    page.check_accessibility("invalid-values");
    for (view, chart_count) in [("Charts", 6), ("Experiments", 2)] {
        page.click_text(view);
        page.expect_count(".chart", chart_count);
    }
    page.expect_count("[role=alert]", 0);

    page.click_text("Effectiveness");
    page.click_text("Share");
    page.click_text("Save report");
    page.open_file(&page.wait_for_download(".html"));
    page.expect_first("[data-name=effectiveness] td", &["Combined", "2"]);
}

#[test]
fn a_project_may_be_named_total() {
    let directory = create_study(&["A/1", "A/2", "Total/1"]);
    let page = open_directory(directory.path());
    page.expect_first(
        "[data-name=intervals] th",
        &["Technique", "A", "Total (project)", "Total"],
    );
    page.expect_first("[data-name=effectiveness] td", &["Combined", "3"]);
    page.select_option("select[name=project]", "Total");
    page.expect_first("[data-name=effectiveness] td", &["Combined", "1"]);
    page.click_text("Scatter");
    page.expect("[data-name=ranks] td:first-child", |names| {
        names == ["Total/1"]
    });
}
