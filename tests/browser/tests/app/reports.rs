use std::fs;

use faultlens_browser_tests::sample::{CASE, FUNCTIONS, SOURCE_MARKER, create_study};
use faultlens_browser_tests::{Browser, Page, Server, create_directory, run_faultlens};

use crate::NAMES;

const TITLE: &str = "</title><script>alert(1)</script> & co";
const NOTES: &str = "<!--<script> </script> =1+1";

fn assert_report_opens_and_exports_itself(browser: Browser) {
    let case = create_directory(CASE);
    let options = ["--title", TITLE, "--notes", NOTES, "--technique", "em-f"];
    run_faultlens(
        case.path(),
        &[&["report", ".", "--out", "r.html"][..], &options].concat(),
    );
    let page = Page::new(browser);
    page.open_file(&case.path().join("r.html"));
    page.expect_first(NAMES, &FUNCTIONS);
    assert_eq!(
        (page.get_texts("h1"), page.get_texts(".about p")),
        (vec![TITLE.into()], vec![NOTES.into()])
    );

    page.click("button.failing");
    page.type_into("dialog textarea", "t, third");
    page.click_text("Use these");
    page.expect_first(NAMES, &[FUNCTIONS[2]]);
    page.click_text("Done");
    page.click_text("Share");
    page.type_into("dialog textarea", " and more");
    page.click_text("Save report");
    page.open_file(&page.wait_for_download(".html"));
    page.expect_first(NAMES, &[FUNCTIONS[2]]);
    page.expect_text(".about p", "and more");

    page.click_text("Recompute");
    page.expect_count(".about button", 0);
    page.wait_until_idle();
    page.reload();
    page.expect_first(NAMES, &[FUNCTIONS[2]]);
    page.expect_count(".about button", 0);
}

#[test]
fn a_report_opens_from_disk_and_exports_itself_in_chromium() {
    assert_report_opens_and_exports_itself(Browser::Chromium);
}

#[test]
fn a_report_opens_from_disk_and_exports_itself_in_firefox() {
    assert_report_opens_and_exports_itself(Browser::Firefox);
}

#[test]
fn the_page_saves_a_report_with_or_without_source() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    page.drop_files(&[case.path()]);
    page.click_text("Line");
    page.expect_text(NAMES, SOURCE_MARKER);
    page.click_text("Share");
    page.check_accessibility("share");
    page.click("dialog input[type=checkbox]");
    page.click_text("Save report");
    page.open_file(&page.wait_for_download(".html"));
    page.expect_first(NAMES, &["a.c:1"]);
    page.check_accessibility("report");

    page.click_text("Share");
    page.click_text("Save data files");
    run_faultlens(
        case.path(),
        &[
            "export",
            page.wait_for_download(".zip").to_str().unwrap(),
            "--out",
            "back",
        ],
    );
    let matrix = fs::read_to_string(case.path().join("back/kill-matrix.csv")).unwrap();
    assert!(
        matrix.contains("plain_100%") && !matrix.contains(SOURCE_MARKER),
        "{matrix}"
    );
    assert!(!case.path().join("back/src").exists());
}

#[test]
fn a_site_loads_cases_on_demand_under_a_sub_path_and_from_disk() {
    let (study, output_directory) = (create_study(&["A/1", "A/2", "A/3"]), create_directory(&[]));
    for fault in ["2", "3"] {
        fs::write(
            study.path().join(format!("A/{fault}/faults.csv")),
            format!("function,line\nplain_100%,{fault}\n"),
        )
        .unwrap();
    }
    run_faultlens(
        study.path(),
        &[
            "report",
            ".",
            "--view",
            "rank",
            "--site",
            output_directory.path().to_str().unwrap(),
        ],
    );
    let (page, server) = (
        Page::new(Browser::Chromium),
        Server::start(output_directory.path()),
    );
    let packs = || {
        server
            .requests()
            .iter()
            .filter(|path| path.contains("faultlens-data"))
            .count()
    };
    page.navigate(&server.url());
    page.expect_text(".ranks tr.faulty", "=1+1");
    // The ranking comes from stored results, and this from the case.
    page.expect_text("button.failing", " of ");
    let before = packs();
    page.select_option(".tabs select", "A/3");
    page.expect_text(".ranks tr.faulty", "plain_100%");
    assert_eq!(packs(), before + 1);
    assert!(
        packs()
            < fs::read_dir(output_directory.path().join("faultlens-data"))
                .unwrap()
                .count()
    );

    for page in [page, Page::new(Browser::Firefox)] {
        page.open_file(&output_directory.path().join("index.html"));
        page.expect_first(NAMES, &FUNCTIONS);
        page.click_text("Share");
        page.click_text("Save report");
        page.open_file(&page.wait_for_download(".html"));
        page.select_option(".tabs select", "A/2");
        page.expect_text(".ranks tr.faulty", "plain_100%");
    }
}

#[test]
fn the_policy_stops_requests_to_another_origin() {
    let case = create_directory(CASE);
    run_faultlens(
        case.path(),
        &["report", ".", "--out", "r.html", "--site", "site"],
    );
    let other = Server::start(case.path());
    let attempt = "const url = arguments[0];
        const load = (tag) => new Promise(done => document.head.append(
            Object.assign(document.createElement(tag), { onload: done, onerror: done, src: url })));
        await Promise.allSettled([fetch(url, { mode: 'no-cors' }), load('img'), load('script')])";
    let page = Page::open_app(crate::CALENDAR);
    for file in [None, Some("r.html"), Some("site/index.html")] {
        file.inspect(|file| page.open_file(&case.path().join(file)));
        page.expect_text("main", "ranked by");
        page.run_script(attempt, &[other.url().into()]);
        assert_eq!(other.requests(), [""; 0], "{file:?}");
    }
    // With no policy, the same requests do arrive.
    fs::write(case.path().join("bare.html"), "<p>").unwrap();
    page.open_file(&case.path().join("bare.html"));
    page.run_script(attempt, &[other.url().into()]);
    assert!(!other.requests().is_empty());
}
