//! Virtual environments with pytest plugins, or with an installed copy of the project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use faultlens_core::Case;
use faultlens_core::case::{Outcome, Suite};
use faultlens_tests::{Project, get_binary_path, get_repository_root, list_kills, read_case};

use super::run_pytest;

/// scripts/tools.sh creates it.
fn get_plugin_environment() -> PathBuf {
    let tools = std::env::var_os("FAULTLENS_TOOLS").unwrap_or(".tools".into());
    get_repository_root().join(tools).join("pytest-plugins")
}

/// Runs a `faultlens` command in the virtual `environment`, and reads the case `case_name`.
fn create_case(project: &Project, environment: &Path, case_name: &str, arguments: &[&str]) -> Case {
    let mut command = project.create_command(get_binary_path());
    command.env("VIRTUAL_ENV", environment).args(arguments);
    command
        .args(["--jobs=1", "--out"])
        .arg(project.get_sibling_path(case_name));
    project.run_command(true, &mut command);
    read_case(&project.get_sibling_path(case_name))
}

#[test]
fn plugins_change_no_outcome_and_random_generators_are_seeded() {
    let (project, environment) = (
        Project::from_fixture("python/plugins"),
        get_plugin_environment(),
    );
    let [outcomes, repeated] = ["first", "second"].map(|case_name| {
        let case = create_case(&project, &environment, case_name, &["locate", "--no-flex"]);
        case.outcomes.unwrap()
    });
    assert_eq!(outcomes, repeated);
    let expected = run_pytest(&project, environment.join("bin/python"));
    assert_eq!(outcomes.len(), expected.len());
    let get_failures = |suite: &Suite| -> Vec<String> {
        let names = suite.names_with_outcome(Outcome::Fail).map(String::from);
        names.filter(|name| !name.contains("random_bit")).collect()
    };
    assert_eq!(get_failures(&outcomes), get_failures(&expected));
    assert_eq!(outcomes.names_with_outcome(Outcome::Skip).count(), 0);
}

#[test]
fn every_source_root_replaces_its_installed_copy_beside_the_built_extension() {
    let (project, second_copy) = (
        Project::from_fixture("python/installed"),
        Project::from_fixture("python/installed"),
    );
    let environment = project.get_sibling_path("environment");
    let python = get_plugin_environment().join("bin/python");
    let mut create = project.create_command(&python);
    project.run_command(
        true,
        create
            .args(["-m", "venv", "--without-pip"])
            .arg(&environment),
    );
    let mut install = second_copy.create_command(&python);
    install.args([
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-build-isolation",
        ".",
    ]);
    project.run_command(true, install.arg("--prefix").arg(&environment));

    let matrix = create_case(&project, &environment, "case", &["mutate"])
        .kills
        .unwrap();
    assert_eq!(matrix.tests.names_with_outcome(Outcome::Pass).count(), 4);
    let mut functions = BTreeSet::new();
    for (mutant, cells) in list_kills(&matrix) {
        let test_count = if mutant.function == "get_renamed_value" {
            2
        } else {
            1
        };
        assert_eq!(cells.len(), test_count, "{mutant:?}");
        functions.insert(mutant.function);
    }
    assert_eq!(functions.len(), 3);
}
