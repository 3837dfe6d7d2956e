//! What the browser's storage holds across tabs, reloads, cancelled work and versions.

use faultlens_browser_tests::sample::{CASE, FUNCTIONS, create_study};
use faultlens_browser_tests::{Page, create_directory};
use serde_json::json;

use crate::study_edit::{CASES, add_to_study};
use crate::{CALENDAR, NAMES};

const EFFECTIVENESS: &str = "[data-name=effectiveness] td";

/// Defines `database` and `finish`, which awaits a request.
const OPEN_DATABASE: &str = "const finish = request => new Promise((resolve, reject) => {
        request.onsuccess = () => resolve(request.result);
        request.onerror = () => reject(request.error);
    });
    const database = await finish(indexedDB.open('faultlens'));";

fn get_url(page: &Page, route: &str) -> String {
    let url = page.run_script("return location.origin + location.pathname", &[]);
    format!("{}{route}", url.as_str().unwrap())
}

#[test]
fn a_case_added_in_a_second_tab_is_counted_and_kept() {
    let (page, files) = (Page::open_app(""), create_study(&["P/1", "P/2"]));
    page.drop_files(&[files.path()]);
    page.expect_first(EFFECTIVENESS, &["Combined", "2"]);
    page.wait_until_idle();
    page.with_second_tab(&get_url(&page, CALENDAR), || {
        add_to_study(&page, "A", "1", false);
        page.expect_count(CASES, 3);
        page.wait_until_idle();
    });
    // This tab still has two cases, and stores results for them.
    page.select_option("select[name=level]", "file");
    page.wait_until_idle();
    page.expect_first(EFFECTIVENESS, &["Combined", "2"]);
    page.reload();
    page.expect_first(EFFECTIVENESS, &["Combined", "3"]);
    page.wait_until_idle();
    page.click("a.brand");
    page.expect_text(".home li .badge", "edited");
}

#[test]
fn storage_in_the_first_release_format_opens() {
    let page = Page::open_app("");
    page.expect_text(".home", "Drop a case");
    let outcomes = (".outcomes/1", "test,outcome\n\"t, third\",fail\n");
    let record = json!({
        "id": "files-1", "about": { "title": "Stored", "notes": "A note" }, "used": 1, "is_edited": true
    });
    let script = "const [files, record] = arguments;
        const put = (name, value, key) =>
            finish(database.transaction(name, 'readwrite').objectStore(name).put(value, key));
        for (const [path, text] of files) await put('files', { path, blob: new Blob([text]) }, `files-1/${path}`);
        await put('files', { path: 'coverage.csv', blob: null }, 'files-1/coverage.csv');
        await put('records', JSON.stringify(record), 'files-1')";
    let files = [CASE, &[outcomes, (".results/0123456789abcdef", "{}")]].concat();
    page.wait_until_idle();
    page.run_script(&format!("{OPEN_DATABASE}{script}"), &[json!(files), record]);
    page.reload();
    page.click_text("Stored");
    page.expect_first(NAMES, &FUNCTIONS);
    page.expect_text(".ranks tr.faulty", "=1+1");
    page.expect_text(".about p", "A note");
    page.navigate(&get_url(&page, "#/rank?open=files-1&outcomes=1"));
    page.expect_first(NAMES, &[FUNCTIONS[2]]);
}

#[test]
fn opening_files_asks_for_persistent_storage() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    let spy = "window.requests = 0; navigator.storage.persist = async () => ++requests > 0";
    page.run_script(spy, &[]);
    page.drop_files(&[case.path()]);
    page.expect_first(NAMES, &FUNCTIONS);
    assert_eq!(page.run_script("return requests", &[]), 1);
}

#[test]
fn include_source_stays_unticked_after_a_save_and_a_reload() {
    let page = Page::open_app(CALENDAR);
    page.click_text("Share");
    page.click("dialog input[type=checkbox]");
    page.click_text("Save data files");
    page.wait_for_download(".zip");
    for _ in 0..2 {
        page.click_text("Share");
        page.expect_count("dialog input[type=checkbox]:not(:checked)", 1);
        page.wait_until_idle();
        page.reload();
    }
}

#[test]
fn cancelled_sampling_resumes_from_its_checkpoints() {
    // Enough repeats that the last case is still pending when the first ones finish.
    let page = Page::open_app("#/sampling?open=example-abacus&model=lr-f&repeats=400");
    let count_cases = || {
        let heading = page
            .get_texts(".panel h2")
            .into_iter()
            .find(|heading| heading.starts_with("So far"));
        heading.and_then(|heading| heading.split(' ').nth(2)?.parse::<usize>().ok())
    };
    page.expect(".panel", |_| count_cases() >= Some(3));
    page.click_text("Cancel");
    page.expect_text("main", "Cancelled");
    page.wait_until_idle();

    // A marked checkpoint shows in the result only if it is used, and not computed again.
    let script = "const getStore = () => database.transaction('files', 'readwrite').objectStore('files');
        let markedCount = 0;
        for (const file of await finish(getStore().getAll())) {
            const text = await file.blob.text();
            if (!text.includes('\"fault 0\"')) continue;
            markedCount += 1;
            const blob = new Blob([text.replace(/(project\\\\\":\\\\\")[^\\\\]*/, '$1from-checkpoint')]);
            await finish(getStore().put({ ...file, blob }, `example-abacus/${file.path}`));
        }
        return markedCount;";
    assert_eq!(page.run_script(&format!("{OPEN_DATABASE}{script}"), &[]), 1);
    page.reload();
    page.expect_text("[data-name=sampling] td", "Total");
    page.expect(".panel[aria-busy=false]", |panels| panels.len() == 1);
    page.click_text("Export");
    page.click_text("CSV");
    let table = std::fs::read_to_string(page.wait_for_download("sampling.csv")).unwrap();
    assert!(table.contains("from-checkpoint"), "{table}");
}

#[test]
fn browser_storage_keeps_its_field_names() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    page.drop_files(&[case.path()]);
    page.expect_first(NAMES, &FUNCTIONS);
    page.click_text("Switch between light and dark");
    page.click_text("Share");
    page.click("dialog input[type=checkbox]");
    page.wait_until_idle();
    let script = "const getFirst = async name =>
            (await finish(database.transaction(name).objectStore(name).getAll()))[0];
        const record = JSON.parse(await getFirst('records'));
        const objects = [record, record.about, await getFirst('files'), localStorage];
        return objects.map(object => Object.keys(object).sort().join(' '))";
    assert_eq!(
        page.run_script(&format!("{OPEN_DATABASE}{script}"), &[]),
        json!([
            "about id is_edited is_study used",
            "notes title",
            "blob path revision",
            "faultlens-include-source faultlens-theme"
        ])
    );
}
