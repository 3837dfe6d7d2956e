use std::fs::read_to_string;

use fantoccini::key::Key;
use faultlens_browser_tests::sample::{CASE, FUNCTIONS};
use faultlens_browser_tests::{Browser, Page, create_directory};

const RANKED: &str = ".ranked .mono";

fn open_lesson(title: &str) -> Page {
    let page = Page::open_app("");
    page.click_text("Classroom");
    page.click_text(title);
    page
}

/// Replaces the text of the input with this `label`.
fn fill_input(page: &Page, label: &str, text: &str) {
    let keys = format!("{}a{}{text}{}", Key::Control, Key::Null, Key::Tab);
    page.type_into(&format!("input[aria-label='{label}']"), &keys);
}

#[test]
fn flipping_a_cell_or_failing_a_test_changes_the_numbers_and_the_ranking() {
    let page = open_lesson("1. SIMFL: faults that fail like this one");
    page.expect_first(RANKED, &["subtotal"]);
    page.select_option("select[aria-label=Model]", "em-fp");
    page.expect_first(".ranked .sum", &["1 + 2 × 0 = 1"]);
    page.type_into("[aria-label='bill(10, 1) kills m4']", " ");
    page.expect_first(".ranked .rank-label", &["1–3"]);
    assert_eq!(
        page.run_script("return document.activeElement.ariaLabel", &[]),
        "bill(10, 1) kills m4"
    );
    page.back();
    page.click_text("bill(50, 1) passes");
    page.expect_first(RANKED, &["shipping"]);
    page.reload();
    page.expect_first(RANKED, &["shipping"]);
    page.click_text("Next");
    page.select_option("select[aria-label=Model]", "soft");
    page.expect_text(".kills .term", "(3/3)⁴ / (1 + 0/3)² = 1");
    page.check_accessibility("lesson-simfl");
}

#[test]
fn forcing_a_branch_clears_a_line_and_a_presenter_steps_on_by_key() {
    let page = open_lesson("2. FLEX: what if it had gone the other way?");
    page.expect_first(".program .faulty .rank-label", &["3–4"]);
    page.click_text("Force line 4 to false");
    page.expect_first(".program .faulty .rank-label", &["2–3"]);
    page.expect_text(
        ".program tr:has(.lost) .score",
        "0 / √((0 + 1) · (0 + 0)) = 0",
    );
    page.check_accessibility("lesson-flex");

    let size = || {
        page.run_script(
            "return parseFloat(getComputedStyle(document.body).fontSize)",
            &[],
        )
        .as_f64()
    };
    let before = size();
    page.click_text("Present");
    page.expect_count(".presenting", 1);
    assert!(size() > before);
    // Five presses: advance to a finished task, advance, perform the task, advance, perform the
    // task.
    page.type_into(".program button", &Key::PageDown.repeat(5));
    page.expect_first(".program .faulty .rank-label", &["1–2"]);
    page.expect_text(".tried", "dropped: a failing test makes other calls");
    page.check_accessibility("presenting");
    page.type_into(".program button", &Key::Escape);
    page.expect_count(".presenting", 0);
}

#[test]
fn the_third_lesson_compares_and_samples_the_example_study() {
    let page = open_lesson("3. Comparing and sampling");
    page.expect_text(".classroom .chart", "PM+(F)");
    page.click_text("Next");
    page.click_text("Do it for me");
    page.expect_text(".classroom .chart", "Soft");
    page.check_accessibility("lesson-study");
    page.click_text("Next");
    page.expect_text(".classroom th", "acc@1");
    page.click_text("Next");
    page.click_text("Do it for me");
    page.expect_text(".classroom .panel p", "Soft on 9 faults");
}

#[test]
fn a_blank_matrix_becomes_a_csv_file_and_an_exercise_that_hides_its_fault() {
    let page = Page::open_app("#/classroom");
    page.expect_text(".card", "blank matrix");
    page.check_accessibility("classroom");
    page.click_text("Start from a blank matrix");
    page.click_text("Add a test");
    page.click_text("Add a mutant");
    fill_input(&page, "Name of test 3", "=1+1");
    fill_input(&page, "Function of m3", "</script>");
    fill_input(&page, "Change of m3", "a < b → a > b");
    page.click_text("=1+1 passes");
    page.click_text("=1+1 kills m3");
    page.click_text("Remove t2");
    page.expect_first(RANKED, &["</script>"]);
    page.select_option("select[aria-label=Fault]", "</script>");
    page.expect_count(".ranked .fault", 1);
    page.check_accessibility("editor");

    page.click_text("File");
    page.click_text("Save the matrix as CSV");
    let saved = read_to_string(page.wait_for_download("kill-matrix.csv")).unwrap();
    let rows: Vec<_> = saved.lines().collect();
    assert!(
        rows[0].ends_with(",t1,=1+1") && rows[3].contains("</script>") && rows[3].ends_with(",0,1"),
        "{saved}"
    );

    page.click_text("File");
    page.click_text("Save as an exercise");
    let student = Page::new(Browser::Chromium);
    student.open_file(&page.wait_for_download("exercise.html"));
    student.expect_first(RANKED, &["</script>"]);
    assert!(
        student
            .get_texts(".fault, select[aria-label=Fault]")
            .is_empty()
    );
    student.click_text("Reveal the fault");
    student.expect_text(".ranked:has(.fault)", "</script>");

    student.click_text("Remove m3");
    student.expect_count(RANKED, 2);
    student.click_text("File");
    student.click_text("Start again");
    student.expect_first(RANKED, &["</script>"]);
    student.expect_text("button", "Reveal the fault");
}

#[test]
fn the_editors_matrix_survives_opening_an_example_and_dropping_a_case() {
    let (page, case) = (Page::open_app("#/classroom"), create_directory(CASE));
    let expect_matrix = || {
        page.click_text("Classroom");
        page.click_text("Start from a blank matrix");
        page.expect_text(RANKED, "edited");
    };
    page.click_text("Start from a blank matrix");
    fill_input(&page, "Function of m1", "edited");
    page.expect_text(RANKED, "edited");
    page.click("a.brand");
    page.click(".card[href$=calendar]");
    page.expect_text(crate::NAMES, "is_leap");
    expect_matrix();
    page.drop_files(&[case.path()]);
    page.expect_first(crate::NAMES, &FUNCTIONS);
    expect_matrix();
}
