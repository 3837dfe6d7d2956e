use std::fs;

use faultlens_browser_tests::sample::create_study;
use faultlens_browser_tests::{Page, create_directory};

use crate::NAMES;

const FAULTS: [&str; 3] = ["<b>&amp;/1", "<b>&amp;/2", "=1+1/7"];
const LIST: &str = "[data-name=ranks] td:first-child";

fn open_study() -> (Page, tempfile::TempDir) {
    let (page, study) = (Page::open_app(""), create_study(&FAULTS));
    page.drop_files(&[study.path()]);
    page.expect_text("[data-name=comparison] td", "MLP(F+P)");
    page.wait_until_idle();
    (page, study)
}

#[test]
fn the_example_study_opens_in_one_click_and_each_view_is_accessible() {
    let page = Page::open_app("");
    page.click_text("Abacus, a study of nine faults");
    page.expect_first("[data-name=effectiveness] td", &["Combined", "9"]);
    page.check_accessibility("effectiveness");
    for (tab, charts) in [("Scatter", 3), ("Sampling", 3), ("Experiments", 2)] {
        page.click_text(tab);
        page.wait_until_idle();
        page.expect_count(".chart", charts);
        page.check_accessibility(&tab.to_lowercase());
    }
    page.select_option("select[name=experiment]", "flex");
    page.expect_text("[data-name=flex-ablations] td", "similarity 0.9");
    page.expect_count("[data-name=flex-overhead] tbody tr", 1);
    page.check_accessibility("ablations");
}

#[test]
fn a_study_opens_on_its_table_which_follows_the_project_and_exports() {
    let (page, _files) = open_study();
    page.expect_first(
        "[data-name=intervals] th",
        &["Technique", "<b>&amp;", "=1+1", "Total"],
    );
    page.expect_first("[data-name=effectiveness] td", &["Combined", "3"]);
    page.select_option("select[name=project]", "=1+1");
    page.expect_first("[data-name=effectiveness] td", &["Combined", "1"]);
    page.back();
    page.expect_first("[data-name=effectiveness] td", &["Combined", "3"]);

    page.click_text("Export");
    page.click_text("CSV");
    let csv = fs::read_to_string(page.wait_for_download("effectiveness.csv")).unwrap();
    assert!(csv.contains("\npm-add-f,'=1+1,1,0,0,1,"), "{csv}");
}

#[test]
fn a_point_leads_to_its_faults_and_then_to_a_ranking() {
    let (page, _files) = open_study();
    page.click_text("Scatter");
    page.select_option("select[name=x]", "pm-add-f");
    page.select_option("select[name=y]", "em-f");
    page.expect_text(".chart text", "3 on the diagonal");
    page.expect_text(".panel > p", "Both rank the same candidates");
    page.click(".chart .mark");
    page.expect_text("h3:focus", "The faults at that point");
    page.expect_first(LIST, &FAULTS);
    page.click_text(FAULTS[2]);
    page.expect_count(NAMES, 3);
    assert!(page.get_route().contains("case=%3D1%2B1%2F7"));
}

#[test]
fn ranks_file_alone_gives_a_scatter_with_keyboard_navigation_and_export() {
    let ranks = "project,fault,technique,rank\n\
        P,</script>,SIMFL,1\nP,</script>,FLUCCS</svg>,30\n\
        P,=1+1,SIMFL,4\nP,=1+1,FLUCCS</svg>,2\nP,3,SIMFL,\nP,3,FLUCCS</svg>,9\n";
    let (page, directory) = (
        Page::open_app(""),
        create_directory(&[("ranks.csv", ranks)]),
    );
    page.upload_files(&[directory.path().join("ranks.csv")]);
    page.click_text("Scatter");
    page.expect_text(
        ".chart strong",
        "SIMFL (supplied) against FLUCCS</svg> (supplied)",
    );
    page.expect_text(".chart text", "1 above");
    page.expect_text(".chart text", "2 below");
    page.wait_until_idle();

    // The right arrow, and Enter.
    page.type_into(".chart .mark", "\u{e014}");
    let tip = page.run_script(
        "return getComputedStyle(document.activeElement, '::after').content",
        &[],
    );
    assert!(tip.as_str().unwrap().contains("P/=1+1"), "{tip}");
    page.type_into(".mark:focus", "\u{e007}");
    page.expect(LIST, |names| names == ["P/=1+1"]);
    page.check_accessibility("supplied");

    page.click_text("SVG");
    let svg = fs::read_to_string(page.wait_for_download(".svg")).unwrap();
    assert!(svg.contains("Rank by FLUCCS&lt;/svg&gt;"));
    page.click_text("PNG");
    assert!(
        fs::read(page.wait_for_download(".png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn sampling_follows_the_typed_plan_and_refuses_a_bad_one() {
    let (page, _files) = open_study();
    page.click_text("Sampling");
    page.expect_count(".chart:first-child .mark", 9);
    page.type_into("input[name=rates]", ", 0.9\n");
    page.expect_count(".chart:first-child .mark", 10);
    page.type_into("input[name=rates]", ", 7\n");
    page.expect_text("[role=alert]", "at most 1");
    page.back();
    page.expect_text("[data-name=sampling] td", "0.90");
}

#[test]
fn experiments_show_box_plots_earlier_versions_and_disagreements() {
    let (page, study) = (Page::open_app(""), create_study(&FAULTS));
    let earlier = study.path().join("=1+1/7/earlier/v1");
    fs::create_dir_all(&earlier).unwrap();
    let matrix = "mutant,file,function,</script>\nm1,a.c,=1+1,1\nm2,a.c,other,0\n";
    fs::write(earlier.join("kill-matrix.csv"), matrix).unwrap();
    let ranks = "project,fault,technique,rank\n=1+1,7,pm-add-f,1\n<b>&amp;,1,pm-add-f,2\n";
    fs::write(study.path().join("ranks.csv"), ranks).unwrap();
    page.drop_files(&[study.path()]);
    page.click_text("Experiments");
    page.expect_text(".chart text", "<b>&amp;");
    page.expect_count(".chart", 2);

    page.select_option("select[name=experiment]", "earlier");
    page.expect("[data-name=earlier-versions] td:nth-child(6)", |ranks| {
        ranks == ["2", "1"]
    });
    page.select_option("select[name=experiment]", "supplied");
    page.expect("[data-name=disagreements] td", |cells| {
        cells == ["=1+1", "7", "PM+(F)", "1", "2"]
    });
    page.check_accessibility("disagreements");
    page.select_option("select[name=experiment]", "flex");
    page.expect_text(".empty code", "faultlens locate");
}

#[test]
fn the_study_of_real_regressions_opens_in_one_click() {
    let page = Page::open_app("");
    page.click_text("Real regressions");
    page.expect_first("[data-name=effectiveness] td", &["Combined", "128"]);
    page.expect_text("select[name=project]", "commons-cli");
}
