//! "Why here?", the source view and marking the fault.

use faultlens_browser_tests::sample::{CASE, FUNCTIONS};
use faultlens_browser_tests::{Page, create_directory};

use crate::{CALENDAR, NAMES};

const CURRENT_LINE: &str = ".source [aria-current] code";

#[test]
fn a_row_leads_to_its_mutants_and_on_to_the_source() {
    let page = Page::open_app(&format!("{CALENDAR}&technique=soft"));
    page.click_text("is_leap");
    page.expect_text(".why .rank-info", "by Soft");
    page.expect_text(".mutant .test-group", "3 failing tests kill it");
    page.expect_text(".formula .numbers", "3 / √((3 + 0) · (3 + ");
    page.expect_count(".mutant", 3);
    page.select_option("select[aria-label=Technique]", "combined");
    page.expect_text(
        ".why .listing tr",
        "how closely the tests that kill its mutants match the failing tests",
    );
    page.check_accessibility("why");

    page.click_text("Show the source");
    page.expect_text(".source .line:has(.fault) .keyword", "if");
    page.expect_text(".pane h2", "is_leap (calendar.c:");
    page.check_accessibility("source");
    let first = page.get_texts(CURRENT_LINE);
    page.click_text("Next suspect");
    page.expect(CURRENT_LINE, |line| line.len() == 1 && line != first);
    page.back();
    page.expect(CURRENT_LINE, |line| line == first);
}

#[test]
fn marked_fault_shows_in_the_ranking_and_persists_after_a_reload() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    page.drop_files(&[case.path()]);
    page.select_option("select[aria-label=Technique]", "soft");
    page.click_text(FUNCTIONS[0]);
    page.expect_text(".why h2", FUNCTIONS[0]);
    page.expect_first(".test-group .test", &["</script>"]);
    page.expect_text(".missing", "no coverage.csv; faultlens locate makes it");
    page.click_text("Mark as the fault");
    page.expect_count(".why .fault", 1);
    page.click(".neighbours a:nth-child(2)");
    page.expect_text(".why h2", FUNCTIONS[1]);
    page.click_text("Unmark the fault");
    page.expect_count(".why .fault", 0);
    page.wait_until_idle();
    page.reload();
    page.click_text("Ranking");
    page.expect_count(NAMES, 3);
    page.expect(".ranks .faulty .mono", |names| names == [FUNCTIONS[0]]);
    assert!(page.get_texts("main img").is_empty());
}

#[test]
fn a_long_file_opens_at_its_suspect_with_few_lines_drawn() {
    let source: String = (1..=30_000)
        .map(|line| format!("x = \"</script>\"; // {line}\n"))
        .collect();
    let case = create_directory(&[
        ("src/a.c", &source),
        (
            "coverage.csv",
            "file,function,line,t,u\na.c,f,3,1,1\na.c,g,29000,1,0\na.c,g,29001,0,1\n",
        ),
        ("tests.csv", "test,outcome\nt,fail\nu,pass\n"),
    ]);
    let page = Page::open_app("");
    page.drop_files(&[case.path()]);
    page.select_option("select[aria-label=Technique]", "ochiai");
    page.click_text("Source");
    page.expect_first(CURRENT_LINE, &["x = \"</script>\"; // 29000"]);
    assert!(page.get_texts(".source .line").len() < 200);
    page.click_text("Next suspect");
    page.expect_first(CURRENT_LINE, &["x = \"</script>\"; // 3"]);
}

#[test]
fn a_view_without_its_data_names_the_file_and_the_command() {
    let case = create_directory(&[
        ("coverage.csv", "function,line,t\nf,1,1\n"),
        ("tests.csv", "test,outcome\nt,fail\n"),
    ]);
    let page = Page::open_app("");
    page.drop_files(&[case.path()]);
    for (view, message) in [
        ("Source", "no src/; faultlens locate"),
        ("Kill matrix", "no kill-matrix.csv; faultlens mutate"),
        ("FLEX", "no variants.csv; faultlens locate"),
    ] {
        page.click_text(view);
        page.expect_text("main .empty", message);
    }
}
