use std::fs::read_to_string;

use fantoccini::key::Key;
use faultlens_browser_tests::{Page, create_directory};

const TESTS: &str = "test,outcome\nf,fail\np,pass\nq,pass\n";

/// V1 clears line 2, V2 lowers line 4, and V3 lowers line 6 but breaks one of the two passing
/// tests.
const CASE: &[(&str, &str)] = &[
    ("tests.csv", TESTS),
    ("variants-tests.csv", TESTS),
    ("faults.csv", "file,function,line\na.c,=1+1,6\n"),
    (
        "src/a.c",
        "if (loud)\n  puts(\"</script>\");\nif (n)\n  note();\nif (m)\n  m = 0;\n",
    ),
    (
        "coverage.csv",
        "file,function,line,f,p,q\na.c,=1+1,1,1,1,1\na.c,=1+1,2,1,0,0\na.c,=1+1,4,1,0,0\na.c,=1+1,6,1,0,0\n",
    ),
    (
        "variants.csv",
        "variant,file,function,line,condition,forced,side,broken,repaired,same_end,same_calls\n\
         1,a.c,=1+1,1,</script>,false,failing,,0,true,true\n\
         2,a.c,=1+1,3,n,true,passing,0,,,\n\
         3,a.c,=1+1,5,m,true,passing,1,,,\n",
    ),
    (
        "variants-lines.csv",
        "file,function,line,changes\na.c,=1+1,2,1=-1\na.c,=1+1,4,2=+1\na.c,=1+1,6,3=+2\n",
    ),
];

#[test]
fn moving_sigma_or_the_aggregation_reranks_and_a_line_leads_to_its_reasons() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    page.drop_files(&[case.path()]);
    page.click_text("FLEX");
    page.expect_first(".figure .value", &["3 → 1", "2 of 3"]);
    page.expect_text(".variants tr", "dropped: 1 of 2 passing tests still pass");
    page.expect_text(".variants td", "</script> → false");
    page.expect_text(".profile td", "puts(\"</script>\");");

    page.type_into("input[aria-label=σ]", &Key::Home);
    page.expect_first(".figure .value", &["3 → 2", "3 of 3"]);
    page.select_option("select[aria-label=ep]", "max");
    page.expect_first(".figure .value", &["3 → 3"]);
    page.back();
    page.expect_first(".figure .value", &["3 → 2"]);

    page.click_text("Export");
    page.click_text("CSV");
    let saved = read_to_string(page.wait_for_download("flex.csv")).unwrap();
    assert!(
        saved.contains("a.c,'=1+1,2,0,1,1,3,0,0,0,4,cleared"),
        "{saved}"
    );

    page.click_text("a.c:2");
    page.expect_text(".why .listing tr", "2cleared</script> → falsea.c:1ef 1 → 0");
}

#[test]
fn the_variants_of_a_real_run_are_accessible() {
    let page = Page::open_app("#/flex?open=example-abacus&case=abacus/negative-divisor");
    page.expect_text(".figure", "variants kept");
    page.check_accessibility("flex");
    page.click_text("Dropped");
    page.expect(".variants td:last-child", |fates| {
        !fates.is_empty() && !fates.iter().any(|fate| fate.starts_with("kept"))
    });
}
