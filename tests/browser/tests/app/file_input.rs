//! Failing tests and files that reach a case after it was opened.

use faultlens_browser_tests::{Page, create_directory};

use crate::NAMES;

const COVERAGE: (&str, &str) = (
    "coverage.csv",
    "file,function,line,parser::test,lexer::skips_space,lexer::reads_digit\n\
     a.rs,parse,1,1,0,0\na.rs,skip,5,0,1,0\na.rs,read,9,0,0,1\n",
);
const TESTS: (&str, &str) = (
    "tests.csv",
    "test,outcome\nparser::test,pass\nlexer::skips_space,pass\nlexer::reads_digit,fail\n",
);

pub fn paste_failing_tests(page: &Page, text: &str) {
    page.click("button.failing");
    page.type_into("dialog textarea", text);
    page.click_text("Use these");
    page.expect_text("dialog [role=status]", "Tests found: 1.");
    page.click_text("Done");
}

/// Drops loose files, and waits until they are stored. They are then deleted from the disk.
fn drop_loose_files(page: &Page, files: &[(&str, &str)], selector: &str, expected: &str) {
    let directory = create_directory(files);
    let paths: Vec<_> = files
        .iter()
        .map(|file| directory.path().join(file.0))
        .collect();
    page.drop_files(&Vec::from_iter(paths.iter().map(|path| &**path)));
    page.expect_text(selector, expected);
    page.wait_until_idle();
}

fn add_file(page: &Page, file: (&str, &str)) {
    drop_loose_files(
        page,
        &[file],
        ".about [role=status]",
        &format!("Added to this case: {}", file.0),
    );
}

#[test]
fn a_pasted_line_selects_its_own_test_until_newer_outcomes_arrive() {
    let page = Page::open_app("");
    drop_loose_files(&page, &[COVERAGE, TESTS], "button.failing", "1 of 3");
    page.expect_first(NAMES, &["read"]);
    paste_failing_tests(&page, "test lexer::skips_space ... FAILED");
    page.expect_first(NAMES, &["skip"]);

    add_file(
        &page,
        (
            "tests.csv",
            "test,outcome\nparser::test,fail\nlexer::skips_space,pass\n",
        ),
    );
    page.expect_first(NAMES, &["parse"]);
    page.expect_count("button.failing .badge", 0);
}

#[test]
fn a_refused_report_leaves_the_picker_open_with_its_text() {
    let (page, report) = (
        Page::open_app(crate::CALENDAR),
        create_directory(&[("r.xml", "<html/>")]),
    );
    page.click("button.failing");
    page.type_into("dialog textarea", "half a name");
    page.type_into(
        "dialog input[type=file]",
        report.path().join("r.xml").to_str().unwrap(),
    );
    page.expect_text("dialog [role=alert]", "not a JUnit report");
    assert_eq!(
        page.run_script(
            "return document.querySelector('dialog textarea').value",
            &[]
        ),
        "half a name"
    );
}

#[test]
fn files_dropped_one_at_a_time_make_one_case_across_a_reload() {
    let page = Page::open_app("");
    let failing = ("failing.txt", "lexer::skips_space\n");
    drop_loose_files(&page, &[failing], "button.failing", "1 of 1");
    let route = page.get_route();
    page.reload();
    page.expect_text("button.failing", "1 of 1");
    add_file(&page, COVERAGE);
    page.expect_first(NAMES, &["skip"]);

    // Major's three files are of use only together.
    let log = ("mutants.log", "1:LVR:0:POS:a@skip():5:0 |==> 1\n");
    drop_loose_files(&page, &[log], "[role=alert]", "killMap.csv is missing");
    let matrix = "mutant,file,function,parser::test,lexer::skips_space\nm1,a.rs,skip,0,1\n";
    add_file(&page, ("kill-matrix.csv", matrix));
    page.select_option("select[aria-label=Technique]", "ochiai");
    page.click_text("Why here?");
    page.expect_text("main", "np");
    assert!(page.get_route().contains(route.split_once('?').unwrap().1));

    page.click_text("Share");
    page.click_text("Save data files");
    let (zip, output_directory) = (page.wait_for_download(".zip"), create_directory(&[]));
    faultlens_browser_tests::run_faultlens(
        output_directory.path(),
        &["export", zip.to_str().unwrap(), "--out", "case"],
    );
    assert_eq!(
        std::fs::read_to_string(output_directory.path().join("case/tests.csv")).unwrap(),
        "test,outcome\nlexer::skips_space,fail\nparser::test,pass\nlexer::reads_digit,pass\n"
    );
}

#[test]
fn incomplete_imports_are_deferred_until_the_other_files_arrive() {
    let page = Page::open_app("");
    let log = ("mutants.log", "1:LVR:0:POS:p.A@f():5:0 |==> 1\n");
    drop_loose_files(&page, &[log], "[role=alert]", "killMap.csv is missing");
    let kills = ("killMap.csv", "TestNo,MutantNo\n1,1,FAIL\n");
    drop_loose_files(&page, &[kills], "[role=alert]", "testMap.csv is missing");
    let tests = ("testMap.csv", "TestNo,TestName\n1,p.T::one\n2,p.T::two\n");
    drop_loose_files(&page, &[tests], "button.failing", "Choose failing tests");
    add_file(&page, ("trigger_tests", "--- p.T::one\n"));
    page.expect_first(NAMES, &["A.f()"]);
}

#[test]
fn drop_on_the_home_page_does_not_edit_the_open_case() {
    let page = Page::open_app(crate::CALENDAR);
    page.expect_text(".ranks tr.faulty", "is_leap");
    page.click("a.brand");
    page.expect_text(".home", "Drop a case");
    assert!(
        !page
            .get_texts(".masthead label")
            .concat()
            .contains("Add files")
    );
    drop_loose_files(
        &page,
        &[("faults.csv", "function\nweekday\n")],
        "h1",
        "faults.csv",
    );
    page.click("a.brand");
    page.click(".card[href$=calendar]");
    page.expect_text(".ranks tr.faulty", "is_leap");
}
