use std::fs;

use faultlens_browser_tests::{Page, create_directory, get_repository_root, run_faultlens};

use crate::{NAMES, RANKS};

#[test]
fn page_and_command_line_rank_a_new_case_identically() {
    let read = |name| {
        fs::read_to_string(get_repository_root().join("examples/calendar").join(name)).unwrap()
    };
    let program = read("calendar.c");
    let project = create_directory(&[
        ("calendar.c", &program),
        ("faultlens.toml", &read("faultlens.toml")),
    ]);
    run_faultlens(project.path(), &["mutate", "--sample", "0.4"]);
    fs::write(
        project.path().join("calendar.c"),
        program.replace("weekday(d) <= 5", "weekday(d) <= 6"),
    )
    .unwrap();
    run_faultlens(project.path(), &["locate"]);

    let page = Page::open_app("");
    page.drop_files(&[&project.path().join("faultlens-out")]);
    page.expect_first(NAMES, &["add_workdays"]);
    for technique in ["pm-mul-fp", "ochiai", "flex-ochiai", "combined"] {
        let printed = run_faultlens(
            project.path(),
            &["rank", "--technique", technique, "--format", "csv"],
        );
        let column = |index| {
            printed
                .lines()
                .skip(1)
                .map(move |row| row.split(',').nth(index).unwrap())
        };
        page.select_option("select[aria-label=Technique]", technique);
        page.wait_until_idle();
        page.expect(NAMES, |names| names.iter().eq(column(2)));
        page.expect(RANKS, |ranks| {
            ranks
                .iter()
                .map(|range| range.rsplit('–').next().unwrap())
                .eq(column(0))
        });
    }
}
