//! Denied lints fail the unchanged project's build, as they do under `cargo test`.

use faultlens_tests::{Project, list_kills};

const MANIFEST: &str = "[package]\nname = \"linted\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
const LIBRARY: &str = "#![forbid(warnings, rust_2018_idioms, unused_crate_dependencies)]
pub fn add(left: u32, right: u32) -> u32 { left + right }
#[test]
fn adds() { assert_eq!(add(1, 2), 3); }
";

fn create_project(extra_code: &str) -> Project {
    let project = Project::create_empty();
    project.write("Cargo.toml", MANIFEST);
    project.write("src/lib.rs", format!("{LIBRARY}{extra_code}"));
    project
}

#[test]
fn a_denied_lint_is_a_build_failure() {
    // The second function is unused only in the library that is compiled without `cfg(test)`.
    for extra_code in [
        "fn helper() {}",
        "fn helper() {}\n#[test]\nfn calls_helper() { helper(); }",
    ] {
        let messages = create_project(extra_code).run_expecting_failure(&["locate", "--no-flex"]);
        assert!(messages.contains("does not build"), "{messages}");
        assert!(messages.contains("`helper` is never used"), "{messages}");
    }
}

#[test]
fn the_runtime_and_mutants_trigger_no_lint() {
    let project = create_project("");
    project.write(
        "build.rs",
        "#![forbid(warnings, unused_crate_dependencies)]\nfn main() {}",
    );
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    assert!(
        list_kills(&matrix)
            .iter()
            .any(|(_, cells)| !cells.is_empty())
    );
}
