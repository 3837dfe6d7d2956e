use faultlens_browser_tests::sample::{CASE, FUNCTIONS, create_study};
use faultlens_browser_tests::{Page, create_directory, run_faultlens};

use crate::NAMES;

#[test]
fn the_example_opens_in_one_click() {
    let page = Page::open_app("");
    page.expect_text(".home", "Drop a case");
    page.check_accessibility("home");
    page.click(".card[href$=calendar]");
    page.expect_text(".ranks tr.faulty", "is_leap");
    page.check_accessibility("rank");
    page.back();
    page.expect_text(".home", "Drop a case");
}

#[test]
fn dropped_directory_persists_after_its_deletion_and_a_reload() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    page.drop_files(&[case.path()]);
    page.expect_first(NAMES, &FUNCTIONS);
    page.wait_until_idle();
    drop(case);
    page.reload();
    page.expect_first(NAMES, &FUNCTIONS);

    let faults = create_directory(&[("faults.csv", "function\nplain_100%\n")]);
    page.drop_files(&[&faults.path().join("faults.csv")]);
    page.expect_text(".ranks tr.faulty", "plain_100%");
    page.wait_until_idle();
    page.reload();
    page.expect_text(".ranks tr.faulty", "plain_100%");
}

#[test]
fn a_gzipped_case_in_a_zip_opens() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    run_faultlens(
        case.path(),
        &["export", ".", "--gzip", "--out", "packed.zip"],
    );
    page.upload_files(&[case.path().join("packed.zip")]);
    page.expect_first(NAMES, &FUNCTIONS);
    page.expect_text("h1", "packed");
}

#[test]
fn a_study_lists_its_cases_in_natural_order() {
    let (page, study) = (
        Page::open_app(""),
        create_study(&["Lang/10", "Lang/2", "Chart/1"]),
    );
    page.drop_files(&[study.path()]);
    page.expect_first(".tabs option", &["Chart/1", "Lang/2", "Lang/10"]);
    // A case that is first read now comes from the browser's own copy.
    page.wait_until_idle();
    drop(study);
    page.select_option(".tabs select", "Lang/10");
    page.expect_first(NAMES, &FUNCTIONS);
    assert!(page.get_route().contains("case=Lang%2F10"));
}

#[test]
fn invalid_files_show_an_error_and_leave_the_case_open() {
    let page = Page::open_app(crate::CALENDAR);
    let files = create_directory(&[
        ("notes.txt", "hello"),
        ("kill-matrix.csv", "mutant,function,t\nm1,f,1\nm2,g,maybe\n"),
    ]);
    page.expect_text(NAMES, "is_leap");
    page.upload_files(&[files.path().join("notes.txt")]);
    page.expect_text("[role=alert]", "a case needs kill-matrix.csv");
    page.expect_text(NAMES, "is_leap");
    page.upload_files(&[files.path().join("kill-matrix.csv")]);
    page.expect_text("[role=alert]", "kill-matrix.csv, row 3");
    page.check_accessibility("error");
    page.back();
    page.expect_text(NAMES, "is_leap");
}
