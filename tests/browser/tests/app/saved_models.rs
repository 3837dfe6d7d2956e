use std::fmt::Write;

use faultlens_browser_tests::{Browser, Page, create_directory, run_faultlens};

use crate::NAMES;

/// Functions with identical kills, so that their order under an MLP depends only on its seed.
fn build_matrix() -> String {
    let mut text = String::from("mutant,function,t1,t2\n");
    for function in 0..8 {
        writeln!(
            text,
            "a{function},f{function},1,0\nb{function},f{function},0,1"
        )
        .unwrap();
    }
    text
}

#[test]
fn a_saved_model_ranks_in_a_report_as_on_the_command_line() {
    let tests = "test,outcome\nt1,fail\nt2,pass\n";
    let case = create_directory(&[("kill-matrix.csv", &build_matrix()), ("tests.csv", tests)]);
    let run = |line: &str| run_faultlens(case.path(), &Vec::from_iter(line.split(' ')));
    run("train .");
    run("report . --out r.html --technique mlp-fp");
    let ranks = run("rank . --technique mlp-fp --failing t2 --format csv");
    let names = ranks
        .lines()
        .skip(1)
        .filter_map(|row| row.split(',').nth(2));

    let page = Page::new(Browser::Chromium);
    page.open_file(&case.path().join("r.html"));
    // Another failing set has no stored ranking, so the worker predicts.
    page.click("button.failing");
    page.type_into("dialog textarea", "t2");
    page.click_text("Use these");
    page.expect_first(NAMES, &Vec::from_iter(names));
    page.click_text("Done");

    // The note shows that the report contains the models, and checks their settings.
    assert!(!page.get_texts("main").concat().contains("trained anew"));
    page.run_script(
        "location.hash += '&settings=' + encodeURIComponent(JSON.stringify({ seed: 1 }))",
        &[],
    );
    page.expect_text("main", "trained anew");
}
