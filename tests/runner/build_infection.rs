//! Mutants that change a value during the build are left out, so every cell equals a rebuild's.

use std::collections::BTreeSet;

use faultlens_core::case::MutantMatrix;
use faultlens_tests::{Project, list_kills, read_case};

use crate::conformance::assert_same_kills;

const LEFT_OUT_HEADING: &str = "Run by the build";

/// Runs `mutate` with `options`. Asserts that it names `build_function` as left out, that it keeps
/// exactly the mutants of `test_function`, and that their cells equal those of rebuilds.
fn assert_cells_equal_rebuilds(
    project: &Project,
    options: &[&str],
    build_function: &str,
    test_function: &str,
) {
    let (_, messages) = project.run(&[&["mutate", "--out", "../schema"], options].concat());
    let (_, left_out) = messages.split_once(LEFT_OUT_HEADING).expect(&messages);
    assert!(left_out.contains(build_function), "{messages}");
    let matrix = read_case(&project.get_sibling_path("schema"))
        .kills
        .unwrap();
    assert_eq!(list_mutated_functions(&matrix), [test_function].into());
    let rebuilt_case =
        project.run_and_read_case("plain", &[&["mutate", "--plain"], options].concat());
    assert_same_kills(&matrix, &rebuilt_case.kills.unwrap());
}

fn list_mutated_functions(matrix: &MutantMatrix) -> BTreeSet<&str> {
    let rows = list_kills(matrix).into_iter();
    rows.map(|(mutant, _)| mutant.function).collect()
}

/// Both `generate` and `tests/check` call `get_rate`. `check` compares it with the generated value,
/// so a mutant of `get_rate` survives a rebuild, but is killed if it is inactive in the build.
fn create_c_project(makefile: &str, read_rate: &str) -> Project {
    let project = Project::create_empty();
    let generator_rule = "generate: generate.c rate.c\n\t$(CC) -o $@ $^\n";
    project.write("Makefile", format!("{makefile}{generator_rule}"));
    project.write("rate.c", "int get_rate(void) { return 2; }\n");
    project.write(
        "cost.c",
        "int get_cost(int weight) { return weight + 3; }\n",
    );
    project.write(
        "generate.c",
        "#include <stdio.h>\nint get_rate(void);\nint main(void) { printf(\"%d\\n\", get_rate()); }\n",
    );
    project.write(
        "tests/check.c",
        format!(
            "#include <stdio.h>\nint get_rate(void), get_cost(int);\nint main(void) {{\nint rate;\n\
             {read_rate};\nreturn rate != get_rate() || get_cost(2) != 5;\n}}\n"
        ),
    );
    project
}

#[test]
fn c_mutants_that_infect_a_source_generator_are_left_out() {
    let project = create_c_project(
        "all: tests/check\n\t./tests/check || true\n\
         tests/check: tests/check.c cost.c rate.c rate.inc\n\t$(CC) -o $@ tests/check.c cost.c rate.c\n\
         rate.inc: generate\n\t./generate >$@\n",
        "rate =\n#include \"../rate.inc\"\n",
    );
    assert_cells_equal_rebuilds(&project, &[], "get_rate", "get_cost");
}

#[test]
fn c_mutants_that_infect_a_data_generator_are_left_out() {
    let project = create_c_project(
        "tests/check: tests/check.c cost.c rate.c rate.txt\n\t$(CC) -o $@ tests/check.c cost.c rate.c\n\
         rate.txt: generate\n\t./generate >$@\n",
        "fscanf(fopen(\"rate.txt\", \"r\"), \"%d\", &rate)",
    );
    assert_cells_equal_rebuilds(&project, &[], "get_rate", "get_cost");
}

#[test]
fn c_mutants_that_infect_only_a_test_in_the_build_are_kept() {
    let project = create_c_project(
        "all: tests/check\n\t./tests/check >result.txt || true\n\
         tests/check: tests/check.c cost.c rate.c\n\t$(CC) -o $@ $^\n",
        "rate = 2",
    );
    let matrix = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    assert_eq!(
        list_mutated_functions(&matrix),
        ["get_cost", "get_rate"].into()
    );
}

#[test]
fn rust_mutants_that_infect_a_shell_build_are_left_out() {
    let project = Project::from_fixture("rust/generated");
    // `get_base` now runs in a procedural macro, and `get_margin` in the build script.
    project.edit("build.rs", "limits::get_base() + ", "");
    project.edit(
        "Cargo.toml",
        "[dependencies]",
        "[dependencies]\nmacros = { path = \"macros\" }",
    );
    project.edit("src/lib.rs", "+ RESERVE", "+ RESERVE + macros::base!()");
    project.write(
        "macros/Cargo.toml",
        "[package]\nname = \"macros\"\nedition = \"2024\"\n[lib]\nproc-macro = true\ntest = false\n\
         doctest = false\n[dependencies]\nlimits = { path = \"../limits\" }\n",
    );
    project.write(
        "macros/src/lib.rs",
        "use proc_macro::TokenStream;\n#[proc_macro]\npub fn base(_: TokenStream) -> TokenStream {\n\
         limits::get_base().to_string().parse().unwrap()\n}\n",
    );
    let options = ["--build", "true && (cargo test --lib || cargo build)"];
    assert_cells_equal_rebuilds(&project, &options, "get_margin", "exceeds_limit");
}
