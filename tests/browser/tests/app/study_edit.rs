use faultlens_browser_tests::sample::{CASE, FUNCTIONS};
use faultlens_browser_tests::{Page, create_directory};

use crate::{CALENDAR, NAMES};

pub const CASES: &str = "[data-name=cases] td:first-child";

pub fn add_to_study(page: &Page, project: &str, fault: &str, is_new: bool) {
    page.expect(NAMES, |names| !names.is_empty());
    page.click_text("Open");
    page.click_text("Add this case to a study…");
    if !is_new {
        page.click("select[name=study] option:nth-child(2)");
    }
    page.type_into("input[name=project]", project);
    page.type_into("input[name=fault]", fault);
    page.click_text("Add to the study");
}

#[test]
fn cases_added_to_a_study_persist_after_a_reload() {
    let (page, case) = (Page::open_app(CALENDAR), create_directory(CASE));
    add_to_study(&page, "calendar", "1", true);
    page.expect(CASES, |cases| cases == ["calendar/1"]);
    page.wait_until_idle();

    page.drop_files(&[case.path()]);
    add_to_study(&page, "</script>", "1", false);
    page.expect_text("dialog [role=alert]", "cannot name a project");
    page.click_text("Close");
    add_to_study(&page, "=1+1", "<b>", false);
    page.expect(CASES, |cases| cases == ["=1+1/<b>", "calendar/1"]);
    page.wait_until_idle();

    page.drop_files(&[case.path()]);
    add_to_study(&page, "calendar", "1", false);
    page.expect_text("dialog [role=alert]", "already has calendar/1");
    page.check_accessibility("gather-refused");
    // The refused dialog still has the study and both names.
    page.type_into("input[name=fault]", "0");
    page.click_text("Add to the study");
    page.expect_text(CASES, "calendar/10");
    page.run_script("window.confirm = () => true", &[]);
    page.click_text("Remove calendar/10");
    page.expect_count(CASES, 2);
    page.wait_until_idle();
    page.reload();
    page.expect_count(CASES, 2);
    page.check_accessibility("cases");
    page.click_text("Effectiveness");
    page.expect_first("[data-name=effectiveness] td", &["Combined", "2"]);

    page.click_text("Cases");
    page.run_script("window.confirm = () => true", &[]);
    page.click_text("Remove calendar/1");
    page.expect(CASES, |cases| cases == ["=1+1/<b>"]);
}

#[test]
fn case_added_to_a_study_keeps_its_selected_failing_tests() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    page.drop_files(&[case.path()]);
    crate::file_input::paste_failing_tests(&page, "t, third");
    page.expect_first(NAMES, &[FUNCTIONS[2]]);
    add_to_study(&page, "P", "1", true);
    page.expect(CASES, |cases| cases == ["P/1"]);
    page.click_text("Ranking");
    page.expect_first(NAMES, &[FUNCTIONS[2]]);
    assert!(!page.get_route().contains("failing"));
}
