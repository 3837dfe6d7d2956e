use std::fs;

use faultlens_browser_tests::{
    Browser, Page, Server, create_directory, get_repository_root, run_faultlens,
};

use crate::NAMES;

#[test]
fn other_tools_files_rank_as_on_the_command_line() {
    let (page, fixtures) = (
        Page::open_app(crate::CALENDAR),
        get_repository_root().join("tests/fixtures/imports"),
    );
    for file in ["mutations.xml", "till.xlsx"] {
        page.drop_files(&[&fixtures.join(file)]);
        page.expect_text("h1", file);
        page.click("button.failing");
        page.click_text("None");
        page.expect_count(".tests input:checked", 0);
        page.expect(".tests .mono", |tests| !tests.is_empty());
        let test = page.get_texts(".tests .mono").remove(0);
        page.click(".tests input");
        let printed = run_faultlens(
            &fixtures,
            &["rank", file, "--failing", &test, "--format", "json"],
        );
        let rows: Vec<serde_json::Value> = serde_json::from_str(&printed).unwrap();
        page.expect(NAMES, |names| {
            names
                .iter()
                .eq(rows.iter().map(|row| row["function"].as_str().unwrap()))
        });
        page.click_text("Done");
    }
}

#[test]
fn the_importer_is_fetched_only_for_files_that_need_it() {
    let matrix = "mutant,function,t\nm1,naïve,1\n";
    let case = create_directory(&[
        ("kill-matrix.csv", matrix),
        ("tests.csv", "test,outcome\nt,fail\n"),
    ]);
    let (page, server) = (
        Page::new(Browser::Chromium),
        Server::start(&get_repository_root().join("dist")),
    );
    let has_fetched = || {
        server
            .requests()
            .iter()
            .any(|path| path.contains("importer"))
    };
    page.navigate(&server.url());
    page.drop_files(&[case.path()]);
    page.expect_first(NAMES, &["naïve"]);
    assert!(!has_fetched());

    let utf16 = format!("\u{feff}{}", matrix.replace("naïve", "größe"));
    fs::write(
        case.path().join("kill-matrix.csv"),
        utf16
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    page.drop_files(&[case.path()]);
    page.expect_first(NAMES, &["größe"]);
    assert!(has_fetched());
}
