//! The Defects4J study in the app.

use std::fs;
use std::time::{Duration, Instant};

use faultlens_browser_tests::{Browser, Page, Server, run_faultlens};
use faultlens_core::format::{GeneratedFile, create_zip};

use crate::get_shared_path;

const SCATTER_TITLE: &str = "MLP(F+P) against FLUCCS";

/// How many faults the independent implementation ranks first.
fn count_expected_top_ranks(technique: &str) -> usize {
    let ranks = fs::read_to_string(get_shared_path("expected/defects4j-ranks.csv")).unwrap();
    let is_first = |row: &&str| row.split(',').skip(2).take(2).eq([technique, "1"]);
    ranks.lines().filter(is_first).count()
}

/// Waits up to 300 seconds: reading and training on a whole study may exceed the page's default
/// timeout.
fn wait_with_long_timeout(page: &Page, selector: &str) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while page.get_texts(selector).is_empty() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn expect_table_and_curves(page: &Page) {
    wait_with_long_timeout(page, "select[name=candidates]");
    page.select_option("select[name=candidates]", "own");
    for (id, name) in [("em-fp", "EM(F+P)"), ("pm-add-f", "PM+(F)")] {
        let start = format!("{name}219{} (", count_expected_top_ranks(id));
        page.expect_text("[data-name=effectiveness] tr", &start);
    }
    let projects = [
        "Technique",
        "Chart",
        "Closure",
        "Lang",
        "Math",
        "Time",
        "Total",
    ];
    page.expect_first("[data-name=intervals] th", &projects);

    page.click_text("Sampling");
    wait_with_long_timeout(page, "[aria-busy=false] [data-name=sampling]");
    page.expect_text(".chart strong", "Faults ranked first, of 219");
    let full_sample_selector = format!(
        ".mark[aria-label='All mutants\\a acc@1: {}']",
        count_expected_top_ranks("pm-add-f")
    );
    page.expect_count(&full_sample_selector, 1);
    page.expect_count(".chart:first-child .mark", 9);
}

fn expect_scatter(page: &Page) {
    wait_with_long_timeout(page, "[aria-busy=false] [data-name=ranks]");
    page.expect_text(".chart strong", SCATTER_TITLE);
    page.expect_text(
        ".panel > p",
        "have 94 faults in common. Both rank the same candidates",
    );
    page.expect_text("[data-name=ranks] h3", "of 94");
}

#[test]
#[ignore = "reads ../shared"]
fn dropped_study_directory_shows_table_scatter_and_curves() {
    let page = Page::open_app("");
    page.drop_files(&[&get_shared_path("defects4j").canonicalize().unwrap()]);
    expect_table_and_curves(&page);
    page.check_accessibility("defects4j-sampling");
    page.click_text("Scatter");
    page.expect_count("select[name=x]", 1);
    page.select_option("select[name=candidates]", "common");
    expect_scatter(&page);
    page.check_accessibility("defects4j-scatter");
}

#[test]
#[ignore = "reads ../shared"]
fn dropped_study_zip_shows_table_and_curves() {
    let study = get_shared_path("defects4j");
    let files = walkdir::WalkDir::new(&study)
        .into_iter()
        .map(Result::unwrap);
    let outputs = files.filter(|entry| entry.path().is_file()).map(|file| {
        let path = file.path().strip_prefix(study.parent().unwrap()).unwrap();
        let bytes = fs::read(file.path()).unwrap();
        GeneratedFile::new(path.to_str().unwrap(), move |out| out.write_all(&bytes))
    });
    let (page, directory) = (Page::open_app(""), tempfile::tempdir().unwrap());
    let path = directory.path().join("study.zip");
    fs::write(&path, create_zip(&outputs.collect::<Vec<_>>()).unwrap()).unwrap();
    page.drop_files(&[&path]);
    expect_table_and_curves(&page);
}

/// A site fetches each case's files when it needs them, so the requests show what was read.
#[test]
#[ignore = "reads ../shared"]
fn study_report_shows_table_and_scatter_without_reading_a_case() {
    let (study, directory) = (get_shared_path("defects4j"), tempfile::tempdir().unwrap());
    run_faultlens(
        directory.path(),
        &["report", study.to_str().unwrap(), "--site", "site"],
    );
    let (page, server) = (
        Page::new(Browser::Chromium),
        Server::start(&directory.path().join("site")),
    );
    page.navigate(&server.url());
    page.expect_text("[data-name=comparison] td", "MLP(F+P)");
    page.check_accessibility("defects4j-effectiveness");
    page.click_text("Experiments");
    page.expect_text(".chart text", "Closure");
    page.check_accessibility("defects4j-granularity");
    page.click_text("Scatter");
    expect_scatter(&page);
    let mut data_requests = server.requests();
    data_requests.retain(|path| path.contains("faultlens-data"));
    assert_eq!(
        data_requests.len(),
        1,
        "only the stored results: {data_requests:?}"
    );
}
