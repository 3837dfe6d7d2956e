use std::fmt::Write;
use std::fs::read_to_string;

use faultlens_browser_tests::sample::{CASE, FUNCTIONS};
use faultlens_browser_tests::{Page, create_directory};

use crate::{CALENDAR, NAMES, RANKS};

const TECHNIQUE: &str = "select[aria-label=Technique]";

fn open_sample() -> Page {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    page.drop_files(&[case.path()]);
    page.select_option(TECHNIQUE, "em-f");
    page.expect_first(RANKS, &["1–2", "1–2", "3"]);
    page.wait_until_idle();
    page
}

#[test]
fn the_table_sorts_searches_and_compares_and_back_undoes_each() {
    let page = open_sample();
    page.select_option("select[aria-label^=Compare]", "em-fp");
    page.expect_first(".ranks td.compared", &["1", "2–3", "2–3"]);
    page.click_text("Rank");
    page.expect_first(NAMES, &[FUNCTIONS[2]]);
    page.back();
    page.expect_first(NAMES, &FUNCTIONS);
    page.type_into(".toolbar > input[type=search]", "PLAIN");
    page.expect(RANKS, |ranks| ranks == ["3"]);
    page.reload();
    page.expect(RANKS, |ranks| ranks == ["3"]);
    page.back();
    page.expect_count(".ranks td.compared", 0);
    assert!(page.get_texts("main img").is_empty());
}

#[test]
fn failing_tests_come_from_a_search_a_paste_or_a_junit_report() {
    let page = open_sample();
    page.click("button.failing");
    page.type_into("dialog input[type=search]", "third");
    page.expect_count(".tests li", 1);
    page.click_text("None");
    page.expect_text("main", "No test fails");
    page.click(".tests input");
    page.expect_first(NAMES, &[FUNCTIONS[2]]);

    page.type_into("dialog textarea", "=2+2\nno such test");
    page.click_text("Use these");
    page.expect_text("dialog [role=status]", "no such test");
    page.expect_first(NAMES, &[FUNCTIONS[1]]);
    page.click_text("Done");

    let xml = r#"<testsuite><testcase name="t, third"><failure/></testcase><testcase name="=2+2"/></testsuite>"#;
    let report = create_directory(&[("report.xml", xml)]);
    page.drop_files(&[&report.path().join("report.xml")]);
    page.expect_first(NAMES, &[FUNCTIONS[2]]);
    page.wait_until_idle();
    page.reload();
    page.expect_first(NAMES, &[FUNCTIONS[2]]);
    page.expect_text("button.failing", "JUnit");
}

#[test]
fn exports_keep_names_as_text() {
    let page = open_sample();
    let export = |format, ending| {
        page.click_text("Export");
        page.click_text(format);
        read_to_string(page.wait_for_download(ending)).unwrap()
    };
    let csv = export("CSV", ".csv");
    assert!(
        csv.starts_with("rank,file,function,line,score") && csv.contains(",'=1+1,"),
        "{csv}"
    );
    let json: serde_json::Value = serde_json::from_str(&export("JSON", ".json")).unwrap();
    assert_eq!(json[0]["function"], FUNCTIONS[0]);
    assert!(!export("Markdown", ".md").contains("</script>"));
    assert!(export("LaTeX", ".tex").contains(r"plain\_100\%"));
}

#[test]
fn long_table_renders_only_the_visible_rows() {
    let mut matrix = "mutant,function,t\n".to_owned();
    (0..20_000).for_each(|index| writeln!(matrix, "m{index},f{index:05},1").unwrap());
    let case = create_directory(&[
        ("kill-matrix.csv", &matrix),
        ("tests.csv", "test,outcome\nt,fail\n"),
    ]);
    let page = Page::open_app("");
    page.drop_files(&[case.path()]);
    page.expect_first(NAMES, &["f00000"]);
    page.run_script(
        "document.querySelector('.ranks').scrollTop = 15000 * 28",
        &[],
    );
    page.expect_text(NAMES, "f15010");
    let script = "return document.elementFromPoint(200, document.querySelector('.ranks').getBoundingClientRect().top + 42).closest('tr').textContent";
    assert!(
        page.run_script(script, &[])
            .as_str()
            .unwrap()
            .contains("f15000")
    );
    assert!(page.get_texts(NAMES).len() < 100);
}

#[test]
fn lines_and_the_test_picker_are_accessible() {
    let page = Page::open_app(&format!(
        "{CALENDAR}&level=line&technique=ochiai&beside=soft"
    ));
    page.expect_text(".ranks tr.faulty", "year % 1000");
    page.check_accessibility("rank-lines");
    page.click("button.failing");
    page.expect_text(".tests", "weekday 1900-07-04");
    page.check_accessibility("test-picker");
}

#[test]
fn setting_changes_the_ranking_and_persists_in_the_url() {
    let page = Page::open_app(CALENDAR);
    page.expect_text(".ranks td.evidence", "changes");
    page.click_text("Settings");
    page.check_accessibility("settings");
    page.click_text("changes");
    page.reload();
    page.expect(".ranks td.evidence", |all| {
        !all.is_empty() && !all.concat().contains("changes")
    });
}

#[test]
fn long_work_shows_progress_and_can_be_cancelled() {
    // Rows that all differ, of so many functions that training takes far longer than this test.
    let (mut matrix, mut tests) = (
        "mutant,function,killed_by\n".to_owned(),
        "id,test\n".to_owned(),
    );
    for index in 0..120_000 {
        writeln!(
            matrix,
            "m{index},f{},{} {}",
            index % 20_000,
            index % 499,
            500 + index % 487
        )
        .unwrap();
    }
    (0..1000).for_each(|id| writeln!(tests, "{id},t{id}").unwrap());
    let outcomes: String = (0..1000)
        .map(|id| format!("t{id},{}\n", if id == 0 { "fail" } else { "pass" }))
        .collect();
    let outcomes = format!("test,outcome\n{outcomes}");
    let case = create_directory(&[
        ("kill-matrix.csv", &matrix),
        ("kill-tests.csv", &tests),
        ("tests.csv", &outcomes),
    ]);
    let page = Page::open_app("");
    page.drop_files(&[case.path()]);
    page.select_option(TECHNIQUE, "mlp-fp");
    page.expect_text(".activity:not([hidden]):has(progress[value])", "Training");
    page.click_text("Cancel");
    page.expect_text("main", "Cancelled");
    page.select_option(TECHNIQUE, "em-f");
    page.expect_text(".rank-summary", "20000 functions ranked by EM(F)");

    // An abandoned request is preempted without a click on Cancel.
    page.select_option(TECHNIQUE, "mlp-fp");
    page.expect_text(".activity:not([hidden])", "Training");
    page.select_option(TECHNIQUE, "soft");
    page.expect_text(".rank-summary", "ranked by Soft");
}
