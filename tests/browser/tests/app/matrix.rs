use fantoccini::key::Key;
use faultlens_browser_tests::sample::{CASE, FUNCTIONS};
use faultlens_browser_tests::{Page, create_directory};

const CANVAS: &str = ".matrix canvas";

/// Waits until the canvas's pixel at `[x, y]` matches `is_painted`.
fn expect_painted(page: &Page, [x, y]: [u32; 2], is_painted: bool) {
    let script = "const pen = document.querySelector('.matrix canvas').getContext('2d');
        return pen.getImageData(arguments[0], arguments[1], 1, 1).data[3] > 200";
    page.expect(CANVAS, |_| {
        page.run_script(script, &[x.into(), y.into()]) == is_painted
    });
}

#[test]
fn cells_are_drawn_named_and_reached_by_keyboard() {
    let (page, case) = (Page::open_app(""), create_directory(CASE));
    page.drop_files(&[case.path()]);
    page.select_option("select[aria-label=Technique]", "soft");
    page.click_text("Kill matrix");
    page.expect_first(
        ".matrix .columns span",
        &["✗ </script>", "=2+2", "t, third"],
    );
    page.expect_text(".matrix .function", FUNCTIONS[0]);
    // Cells are 22 pixels, and a gap of 8 follows the failing test.
    for (row, kills) in (0..).zip([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1]]) {
        for (x, kills) in [11, 41, 63].into_iter().zip(kills) {
            expect_painted(&page, [x, 11 + 22 * row], kills == 1);
        }
    }
    page.type_into(CANVAS, &format!("{}{}{}", Key::Down, Key::Down, Key::Right));
    page.expect_text(
        ".cell-details",
        "Test “=2+2” kills mutant m2 of =1+1 (a.c:2)",
    );
    page.type_into(CANVAS, &Key::Enter);
    page.expect_text(".why h2", FUNCTIONS[1]);
}

#[test]
fn large_matrix_zooms_to_single_cells_and_a_reload_restores_the_camera() {
    let rows = (0..20_000).map(|row| {
        format!(
            "m{row},f{},{row},{} {}c\n",
            row / 50,
            row / 50 % 300 + 1,
            row % 7 + 301
        )
    });
    let tests = |rest: &dyn Fn(u32) -> String| (1..=307).map(rest).collect::<String>();
    let case = create_directory(&[
        (
            "kill-matrix.csv",
            &format!(
                "mutant,function,line,killed_by\n{}",
                rows.collect::<String>()
            ),
        ),
        (
            "kill-tests.csv",
            &format!("id,test\n{}", tests(&|id| format!("{id},t{id}\n"))),
        ),
        (
            "tests.csv",
            &format!(
                "test,outcome\n{}",
                tests(&|id| format!("t{id},{}\n", if id == 200 { "fail" } else { "pass" }))
            ),
        ),
    ]);
    let page = Page::open_app("");
    page.drop_files(&[case.path()]);
    page.select_option("select[aria-label=Technique]", "soft");
    page.click_text("Kill matrix");
    page.expect_text(
        ".cell-details",
        "20000 mutants in 400 functions; 307 tests, 1 failing",
    );
    page.expect_first(".matrix .function", &["1  f199"]);
    page.expect_count(".matrix .edit", 0);
    page.type_into(CANVAS, &format!("{}{}", "+".repeat(12), Key::Down));
    page.expect_text(".cell-details", "Failing test “t200” kills mutant m9950");
    page.expect_first(".matrix .edit", &["9950: m9950"]);
    page.expect(CANVAS, |_| page.get_route().contains("camera="));
    page.reload();
    page.expect_first(".matrix .edit", &["9950: m9950"]);
    expect_painted(&page, [11, 11], true);
    page.click_text("Fit");
    page.expect_count(".matrix .edit", 0);
}

#[test]
fn matrix_is_accessible_zoomed_out_and_in() {
    let page = Page::open_app("#/matrix?open=example-calendar&file=calendar.c&function=is_leap");
    page.expect_text(".matrix .function", "is_leap");
    page.check_accessibility("matrix");
    page.click_text("Go to is_leap");
    page.type_into(CANVAS, &Key::Down);
    page.expect_count(".cell-details .diff", 1);
    page.check_accessibility("matrix-close");
}
