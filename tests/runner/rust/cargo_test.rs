//! Faultlens's test outcomes, compared with those of `cargo test`.

use std::collections::BTreeMap;

use faultlens_core::Case;
use faultlens_core::case::Outcome;
use faultlens_tests::{Project, list_kills, read_case};

/// By the last segment of each test's name, which is unique in the fixture.
type Outcomes = BTreeMap<String, Outcome>;

fn get_short_name(name: &str) -> String {
    name.rsplit("::").next().unwrap().to_owned()
}

fn create_outcomes(entries: &[(&str, Outcome)]) -> Outcomes {
    let entries = entries.iter();
    entries
        .map(|&(name, outcome)| (name.to_owned(), outcome))
        .collect()
}

fn collect_outcomes(case: &Case) -> Outcomes {
    let tests = case.outcomes.as_ref().unwrap().iter();
    tests
        .map(|(name, outcome)| (get_short_name(name), outcome))
        .collect()
}

/// Reads libtest's JSON events, which Faultlens does not use. Doc tests are left out.
fn run_cargo_test(project: &Project, command: &str) -> Outcomes {
    let separator = if command.contains(" -- ") { "" } else { "--" };
    let command = command.replace("cargo test", "cargo test --no-fail-fast");
    let script = format!("{command} {separator} -Z unstable-options --format json 2>&1");
    let mut shell = project.create_command("sh");
    shell.args(["-c", &script]).env("RUSTC_BOOTSTRAP", "1");
    shell.env("CARGO_TARGET_DIR", project.root().join("target"));
    let log = project.run_command(false, &mut shell).0;
    std::fs::remove_dir_all(project.root().join("target")).unwrap();

    let mut outcomes = Outcomes::new();
    for line in log.lines() {
        let Some(offset) = line.find(r#"{ "type": "test""#) else {
            continue;
        };
        let event: serde_json::Value = serde_json::from_str(&line[offset..]).unwrap();
        let name = event["name"].as_str().unwrap();
        let outcome = match event["event"].as_str().unwrap() {
            _ if name.contains("(line ") => continue,
            "ok" => Outcome::Pass,
            "failed" => Outcome::Fail,
            "ignored" => Outcome::Skip,
            _ => continue,
        };
        outcomes.insert(get_short_name(name), outcome);
    }
    if log.contains("Running tests/opaque.rs") {
        let outcome = match log.contains("`--test opaque`") {
            true => Outcome::Fail,
            false => Outcome::Pass,
        };
        outcomes.insert("opaque".to_owned(), outcome);
    }
    outcomes
}

/// Returns the outcomes, which `command` and `locate` must agree on.
fn compare_outcomes(project: &Project, command: &str) -> Outcomes {
    let case = project.run_and_read_case("case", &["locate", "--no-flex", "--build", command]);
    let outcomes = collect_outcomes(&case);
    assert_eq!(outcomes, run_cargo_test(project, command));
    outcomes
}

fn configure_cargo(project: &Project, settings: &str) {
    project.edit(".cargo/config.toml", "[env]", &format!("{settings}\n[env]"));
}

#[test]
fn default_outcomes_equal_cargo_s_and_no_output_directory_is_written() {
    let project = Project::from_fixture("rust/targets");
    let settings = "[build]\ntarget-dir = '../output/target'\nbuild-dir = '../output/build'";
    configure_cargo(&project, settings);
    let files_before = project.read_files("project");
    let case = project.run_and_read_case("case", &["locate", "--no-flex"]);
    assert_eq!(project.read_files("project"), files_before);
    assert!(!project.get_sibling_path("output").exists());

    let mut expected = run_cargo_test(&project, "cargo test --workspace");
    // It passes on the plain build, and is left out because it reads an instrumented file.
    assert_eq!(
        expected.remove("reads_unmodified_source"),
        Some(Outcome::Pass)
    );
    assert_eq!(expected.len(), 12);
    assert_eq!(collect_outcomes(&case), expected);
}

#[test]
fn a_cfg_runner_starts_every_test_and_harness_arguments_select_tests() {
    let project = Project::from_fixture("rust/targets");
    project.write(
        "run.sh",
        "echo started\nSTOCK_MODE=runner \"$@\"\nexit $?\n",
    );
    configure_cargo(&project, "[target.'cfg(unix)']\nrunner = ['sh', 'run.sh']");
    let command =
        "cargo test --features audit -- --include-ignored --skip wrongly --test-threads 1";
    let outcomes = compare_outcomes(&project, command);
    for name in ["needs_runner", "needs_feature", "adds_slowly"] {
        assert_eq!(outcomes[name], Outcome::Pass, "{name}");
    }
    assert!(!outcomes.contains_key("adds_wrongly"));
    assert!(!outcomes.contains_key("runs_in_member_directory"));
}

#[test]
fn the_runner_of_highest_precedence_applies_with_exact_filters() {
    let rustc_output = Project::create_empty()
        .create_command("rustc")
        .arg("--print=host-tuple")
        .current_dir("/")
        .output();
    let host = String::from_utf8(rustc_output.unwrap().stdout).unwrap();
    let host = host.trim();
    let variable = format!(
        "CARGO_TARGET_{}_RUNNER",
        host.to_uppercase().replace('-', "_")
    );
    let runner = "env STOCK_MODE=runner";
    let arguments = "--lib tests::needs_runner -- --exact tests::adds_wrongly adds";
    for (file_runner, command) in [
        (runner, "cargo test".to_owned()),
        ("false", format!("{variable}='{runner}' cargo test")),
        (
            "false",
            format!(r#"cargo test --config 'target.{host}.runner="{runner}"'"#),
        ),
    ] {
        let project = Project::from_fixture("rust/targets");
        configure_cargo(
            &project,
            &format!("[target.{host}]\nrunner = '{file_runner}'"),
        );
        let expected = [
            ("adds_wrongly", Outcome::Fail),
            ("needs_runner", Outcome::Pass),
        ];
        assert_eq!(
            compare_outcomes(&project, &format!("{command} {arguments}")),
            create_outcomes(&expected)
        );
    }
}

#[test]
fn a_child_process_with_a_cleared_environment_kills_mutants() {
    let project = Project::from_fixture("rust/targets");
    let arguments = ["mutate", "--build", "cargo test -- cleared_environment"];
    let matrix = project.run_and_read_case("case", &arguments).kills.unwrap();
    let rows = list_kills(&matrix).into_iter();
    let rows: Vec<_> = rows
        .filter(|(mutant, _)| mutant.function == "format_label")
        .collect();
    assert!(rows.len() > 3);
    assert!(rows.iter().all(|(_, cells)| cells.len() == 1), "{rows:?}");
}

#[test]
fn tests_that_depend_on_earlier_state_or_files_have_cargo_s_outcomes() {
    let project = Project::from_fixture("rust/sequences");
    let messages = project.run(&["locate", "--no-flex", "--out", "../case"]).1;
    for expected in [
        "c_fails_after_leak fails only after sequences::a_leaks_state\n",
        "needs_marker_file passes only after sequences::a_leaks_state\n",
    ] {
        assert!(messages.contains(expected), "{messages}");
    }
    let outcomes = collect_outcomes(&read_case(&project.get_sibling_path("case")));
    assert_eq!(outcomes, run_cargo_test(&project, "cargo test"));
}

#[test]
fn tests_after_an_abort_and_beside_a_skipped_test_keep_their_outcomes() {
    let project = Project::from_fixture("rust/sequences");
    project.write("faultlens.toml", "skip-tests = ['sequences::parse']");
    project.write(
        "src/lib.rs",
        "pub fn stop() { std::process::abort() }
        #[test] fn parse() { std::thread::sleep(std::time::Duration::MAX) }
        #[test] fn parse_all() { panic!() }",
    );
    project.write(
        "tests/later.rs",
        "#[test] fn a_aborts() { sequences::stop() }
        #[test] fn b_prints() { std::io::Write::write_all(&mut std::io::stdout(), b\"text\").unwrap() }
        #[test] fn c_aborts() { sequences::stop() }
        #[test] fn d_fails() { panic!() }
        #[test] fn e_passes() {}",
    );
    let case = project.run_and_read_case("case", &["locate", "--no-flex"]);
    let expected = [
        ("parse", Outcome::Skip),
        ("parse_all", Outcome::Fail),
        ("a_aborts", Outcome::Fail),
        ("b_prints", Outcome::Pass),
        ("c_aborts", Outcome::Fail),
        ("d_fails", Outcome::Fail),
        ("e_passes", Outcome::Pass),
    ];
    assert_eq!(collect_outcomes(&case), create_outcomes(&expected));
}

#[test]
fn a_failing_doc_test_or_runner_is_reported_as_not_measured() {
    let project = Project::from_fixture("rust/sequences");
    project.write("tests/later.rs", "");
    project.write(
        "src/lib.rs",
        "/// ```\n/// assert_eq!(sequences::get_one(), 2);\n/// ```
        pub fn get_one() -> u8 { 1 }
        #[test] fn passes() { get_one(); }
        #[test] fn passes_too() {}",
    );
    // It fails after a run of the whole binary, as a leak checker may.
    project.write("run.sh", "\"$@\" && [ $# -gt 1 ]\n");
    configure_cargo(&project, "[target.'cfg(unix)']\nrunner = ['sh', 'run.sh']");
    let messages = project.run_expecting_failure(&["locate"]);
    for expected in [
        "doc tests are not supported:\n    src/lib.rs - get_one (line 1)\n",
        "but none of its tests does:\n    sequences\n",
    ] {
        assert!(messages.contains(expected), "{messages}");
    }
    assert!(!messages.contains("no test fails"), "{messages}");
}

#[test]
fn tests_that_compile_code_or_read_backtraces_have_cargo_s_outcomes() {
    let project = Project::from_fixture("rust/nested");
    let messages = project.run_expecting_failure(&["locate"]);
    assert!(
        messages.contains("Tests: 4 pass, 0 fail, 0 skipped"),
        "{messages}"
    );
    project.run_command(
        true,
        project
            .create_command("cargo")
            .arg("test")
            .env_remove("CARGO_TARGET_DIR"),
    );
}
