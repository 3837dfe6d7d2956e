use faultlens_browser_tests::sample::{CASE, FUNCTIONS};
use faultlens_browser_tests::{Page, create_directory};

use crate::CALENDAR;

#[test]
fn one_case_gets_a_scatter_and_curves_that_follow_the_failing_tests() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    page.drop_files(&[case.path()]);
    page.click_text("Charts");
    page.select_option("select[name=x]", "pm-add-f");
    page.expect_text(".chart strong", "PM+(F) against");
    page.expect_count(".chart", 6);
    page.expect_text("[data-name=ranks] tr:first-child td", FUNCTIONS[0]);
    page.expect_count(".mark[aria-label^='=1+1 (a.c) (faulty)']", 3);
    page.expect_count(".mark[aria-label='All mutants\\a Rank: 2']", 1);

    page.click("button.failing");
    page.type_into("dialog textarea", "=2+2");
    page.click_text("Use these");
    page.click_text("Done");
    page.expect_count(".mark[aria-label='All mutants\\a Rank: 1']", 1);
    page.wait_until_idle();
    page.click(".mark[aria-label^='=1+1']");
    assert!(page.get_route().contains("function=%3D1%2B1"));
}

#[test]
fn one_cases_charts_are_accessible() {
    let page = Page::open_app(CALENDAR);
    page.click_text("Charts");
    page.expect_count(".chart", 6);
    page.check_accessibility("charts");
}
