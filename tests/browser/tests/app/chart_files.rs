use faultlens_browser_tests::sample::create_study;
use faultlens_browser_tests::{Browser, Page, run_faultlens};

#[test]
fn the_command_lines_charts_open_as_files_with_names_as_text() {
    let (page, study) = (
        Page::new(Browser::Chromium),
        create_study(&["<b>&/1", "=1+1/2"]),
    );
    let figures: [(&[&str], &str); 3] = [
        (
            &["evaluate", "--technique", "em-f,soft"],
            "EM(F) against Soft",
        ),
        (&["evaluate", "--table", "granularity"], "<b>&"),
        (&["sample"], "Faults ranked first, of 2"),
    ];
    for (index, (command, text)) in figures.into_iter().enumerate() {
        let file = format!("{index}.svg");
        run_faultlens(study.path(), &[command, &[".", "--chart", &file]].concat());
        page.open_file(&study.path().join(file));
        assert!(page.get_texts("text").contains(&text.into()), "{command:?}");
        assert!(page.get_texts("parsererror, b").is_empty());
    }
}
