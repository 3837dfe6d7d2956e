use std::collections::BTreeSet;

use faultlens_core::case::{CellStatus, Outcome};
use faultlens_tests::{Project, list_kills};

mod build_time;
mod cargo_test;
mod lints;

use crate::conformance::Fixtures;

const FIXTURES: Fixtures = Fixtures {
    language: "rust",
    source: "src/lib.rs",
    fault: (">= *PASS_MARK", "> *PASS_MARK"),
    rewrite: ("sum += mark;", "sum = sum +\n mark;"),
    new_test: [
        "src/lib.rs",
        "    fn total()",
        "    fn edge() {\n        assert!(super::passes(50));\n    }\n\n    #[test]\n    fn total()",
    ],
};

conformance_tests!(FIXTURES);

#[test]
fn a_workspace_of_difficult_constructs_takes_few_builds_and_equals_rebuilds() {
    let project = Project::from_fixture("rust/constructs");
    let messages = project.run(&["mutate", "--out", "../fast"]).1;
    assert!(
        messages.matches("Building again").count() <= 4,
        "{messages}"
    );
    let fast = faultlens_tests::read_case(&project.get_sibling_path("fast"))
        .kills
        .unwrap();
    let rows = list_kills(&fast);
    assert_eq!(
        rows,
        list_kills(
            &project
                .run_and_read_case("plain", &["mutate", "--plain"])
                .kills
                .unwrap()
        )
    );

    let functions: BTreeSet<&str> = rows.iter().map(|(mutant, _)| mutant.function).collect();
    let expected = [
        "<Length as Add>::add",
        "Counter::advance",
        "Counter::grows",
        "first",
        "halving!::$name",
        "later",
        "main",
        "negate",
        "nth",
        "renew",
        "same",
        "sum",
    ];
    assert_eq!(functions, expected.into());
    assert!(
        messages.contains("    size\n") && messages.contains("    inner\n"),
        "{messages}"
    );
    assert_eq!(
        fast.tests
            .names_with_outcome(Outcome::Skip)
            .collect::<Vec<_>>(),
        ["shapes::checks::slow"]
    );

    let cells = |function, replacement| {
        let row = rows.iter().find(|(mutant, _)| {
            mutant.function == function && mutant.replacement.contains(replacement)
        });
        row.unwrap().1.clone().into_iter().collect::<Vec<_>>()
    };
    assert_eq!(
        cells("same", "!="),
        [("shapes::checks::lengths", CellStatus::Check)]
    );
    assert_eq!(
        cells("nth", "panic"),
        [
            ("shapes::checks::past_the_table", CellStatus::Crash),
            ("shapes::checks::table", CellStatus::Crash)
        ]
    );
    assert_eq!(
        cells("Counter::grows", "false"),
        [("tool::command::prints", CellStatus::Check)]
    );
}

#[test]
fn a_member_of_a_workspace_is_mutated_alone_with_the_features_given() {
    let project = Project::from_fixture("rust/constructs");
    let before = project.read_files("project");
    let matrix = project
        .run_and_read_case(
            "case",
            &["mutate", "shapes", "--build", "cargo test --features extra"],
        )
        .kills
        .unwrap();
    assert_eq!(project.read_files("project"), before);
    let rows = list_kills(&matrix);
    assert!(rows.iter().all(|(mutant, _)| mutant.file == "src/lib.rs"));
    assert!(rows.iter().any(|(mutant, cells)| mutant.function == "extra"
        && cells.contains_key("shapes::checks::extras")));
}

#[test]
fn scripts_test_a_binary() {
    let project = Project::from_fixture("rust/constructs");
    let matrix = project
        .run_and_read_case(
            "case",
            &[
                "mutate",
                "--build",
                "true && cargo build",
                "--tests",
                "tool/checks/*.sh",
            ],
        )
        .kills
        .unwrap();
    let rows = list_kills(&matrix);
    assert!(
        rows.iter()
            .any(|(mutant, cells)| mutant.function == "Counter::grows"
                && cells.get("tool/checks/prints.sh") == Some(&CellStatus::Check))
    );
    assert!(
        rows.iter()
            .any(|(mutant, cells)| mutant.replacement.contains("-=") && !cells.is_empty())
    );
}

#[test]
fn patterns_are_forced_only_to_fail_and_guards_both_ways() {
    let project = Project::from_fixture("rust/constructs");
    project.edit("shapes/src/lib.rs", "Some(*byte)", "Some(!*byte)");
    let variants = project
        .run_and_read_case("case", &["locate", "shapes"])
        .variants
        .unwrap();
    let forced: BTreeSet<_> = variants
        .variants
        .iter()
        .map(|variant| (variant.condition.as_str(), variant.forced))
        .collect();
    let expected = [
        ("let [byte, ..] = bytes", false),
        ("let Some(less) = byte.checked_sub(u8::MAX)", false),
        ("byte.is_ascii()", false),
        ("byte.is_ascii()", true),
    ];
    assert_eq!(forced, expected.into());
}

#[test]
fn a_panic_in_the_program_leaves_its_stack_and_an_abort_fails_one_test() {
    let project = Project::from_fixture("rust/constructs");
    project.edit("shapes/src/lib.rs", "&table[at]", "&table[at + 1]");
    project.edit(
        "shapes/src/lib.rs",
        "    one + other",
        "    extern crate std; let _ = (one, other);\n    std::process::abort()",
    );
    let case = project.run_and_read_case("case", &["locate", "shapes"]);
    let frames: BTreeSet<_> = case
        .stacks
        .iter()
        .map(|frame| (&*frame.test, &*frame.location.function))
        .collect();
    assert_eq!(
        frames,
        [
            ("shapes::checks::lengths", "sum"),
            ("shapes::checks::table", "nth")
        ]
        .into()
    );
    assert_eq!(
        case.outcomes
            .unwrap()
            .names_with_outcome(Outcome::Fail)
            .count(),
        2
    );
}

#[test]
fn a_macro_that_rejects_probes_excludes_only_the_functions_inside_it() {
    let project = Project::from_fixture("rust/basic");
    let literal_only_macro = "macro_rules! picky { (fn $name:ident() { $value:literal }) => { pub fn $name() -> u8 { $value } }; }
        picky!(fn seven() { 7 });
        pub fn clamp";
    project.edit("src/lib.rs", "pub fn clamp", literal_only_macro);
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    let functions: BTreeSet<&str> = list_kills(&matrix)
        .iter()
        .map(|(mutant, _)| mutant.function)
        .collect();
    assert_eq!(functions, ["PASS_MARK", "clamp", "passes", "total"].into());
}
