//! Meson, its list of tests, and `meson test` as the project's test command.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::Outcome;
use faultlens_sandbox::Invocation;
use serde::Deserialize;

use super::harness::{self, Harness, HarnessReport, TestListing};
use super::{BuildStrategy, HARD_ERROR_EXIT, ProjectBuilder, tap};
use crate::commands::CommandTest;

/// With one process, the log lists the results in the order of the tests.
const TEST_ARGUMENTS: [&str; 3] = ["--no-rebuild", "--num-processes=1", "--logbase=faultlens"];
const LOG_GLOB: &str = "**/meson-logs/faultlens*.json";

/// Written by meson_tests.py.
#[derive(Deserialize)]
struct MesonTestEntry {
    name: String,
    suites: Vec<String>,
    /// Empty if the test cannot run on this machine.
    command: Vec<String>,
    environment: Vec<(String, String)>,
    directory: Option<String>,
    timeout: Option<f64>,
    is_tap: bool,
    expects_failure: bool,
    exit_code: i32,
}

#[derive(Deserialize)]
struct LogEntry {
    result: String,
}

struct MesonHarness {
    directory: String,
    names: Vec<String>,
}

/// With the options of the user's own build directory if it has any, then with the defaults.
pub(crate) fn list_strategies(workspace: &Workspace) -> Vec<BuildStrategy> {
    let create_strategy = |options: Vec<String>| {
        let mut setup = Invocation::new("meson", ["setup", super::FALLBACK_BUILD_DIRECTORY]);
        setup.arguments.extend(options);
        let compile = Invocation::new("ninja", ["-C", super::FALLBACK_BUILD_DIRECTORY, "-k", "0"]);
        BuildStrategy {
            configuration_steps: vec![setup],
            build_steps: vec![compile],
        }
    };
    let all_options = read_options(workspace).into_iter().chain([Vec::new()]);
    all_options.map(create_strategy).collect()
}

/// A `-D` argument for each option that the latest build directory was configured with.
fn read_options(workspace: &Workspace) -> Option<Vec<String>> {
    let path = super::list_newest_first(workspace, "meson-private/cmd_line.txt").next()?;
    let text = fs::read_to_string(path).ok()?;
    let options: Vec<_> = text
        .lines()
        .skip_while(|line| *line != "[options]")
        .skip(1)
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| line.split_once(" ="))
        .map(|(name, value)| format!("-D{name}={}", value.trim()))
        .collect();
    (!options.is_empty()).then_some(options)
}

pub(crate) fn list_tests(
    workspace: &Workspace,
    built_files: &[String],
    builder: &mut ProjectBuilder,
) -> Result<TestListing> {
    let Some(directory) =
        super::find_directory_containing("meson-info/intro-tests.json", workspace, built_files)
    else {
        return Ok(TestListing::default());
    };
    // Newer versions build test programs only on request. Older ones lack the target.
    builder.add_step(
        workspace,
        Invocation::new("ninja", ["-k", "0", "meson-test-prereq"]).with_directory(directory),
    )?;
    let json_path = workspace.support_directory.join("meson-tests.json");
    let command = create_script_command(workspace, &["list", &json_path.to_string_lossy()])?;
    workspace
        .executor
        .run_build_step(&command.with_directory(directory))?
        .require_success("Meson cannot list the tests.")?;
    let listed: Vec<MesonTestEntry> = serde_json::from_slice(&fs::read(json_path)?)
        .context("cannot read Meson's list of tests")?;
    let qualify_name = |test: &MesonTestEntry| match listed
        .iter()
        .filter(|other| other.name == test.name)
        .count()
    {
        1 => test.name.clone(),
        _ => format!("{} / {}", test.suites.join("+"), test.name),
    };
    let names = harness::deduplicate_names(listed.iter().map(qualify_name));
    let tests = listed
        .into_iter()
        .zip(&names)
        .filter_map(|(test, name)| test.into_command(name, directory))
        .collect();
    let directory = directory.to_owned();
    Ok(TestListing::new(tests, MesonHarness { directory, names }))
}

fn create_script_command(workspace: &Workspace, arguments: &[&str]) -> Result<Invocation> {
    let script_path = workspace.support_directory.join("meson_tests.py");
    fs::write(&script_path, include_str!("meson_tests.py"))?;
    let script_path = script_path.to_string_lossy();
    Ok(Invocation::new(
        "meson",
        [&["runpython", &script_path], arguments].concat(),
    ))
}

impl MesonTestEntry {
    fn into_command(self, name: &str, build_directory: &str) -> Option<CommandTest> {
        let (program, arguments) = self.command.split_first()?;
        let command = Invocation {
            env: self.environment,
            ..Invocation::new(program, arguments)
        };
        let directory = self.directory.as_deref().unwrap_or(build_directory);
        Some(CommandTest {
            expected_exit_code: self.exit_code,
            error_exit_code: Some(HARD_ERROR_EXIT),
            parse_status: self.is_tap.then_some(tap::parse_status),
            expects_failure: self.expects_failure,
            timeout: self.timeout.and_then(super::convert_timeout),
            ..CommandTest::new(name, command.with_directory(directory))
        })
    }
}

impl Harness for MesonHarness {
    fn run_tests(
        &self,
        workspace: &Workspace,
        excluded_tests: &HashSet<&str>,
        timeout: Duration,
    ) -> Result<Option<HarnessReport>> {
        let (excluded_indices, included_indices): (Vec<usize>, Vec<usize>) =
            (0..self.names.len()).partition(|&index| excluded_tests.contains(&*self.names[index]));
        let mut command = match excluded_indices.is_empty() {
            true => Invocation::new("meson", ["test"]),
            false => {
                let excluded_indices = serde_json::to_string(&excluded_indices)?;
                create_script_command(workspace, &["run", &excluded_indices])?
            }
        };
        command.arguments.extend(TEST_ARGUMENTS.map(String::from));
        let output = workspace.executor.run_test_command(
            &command.with_directory(&self.directory),
            timeout,
            &[LOG_GLOB],
        )?;
        // The last entry is incomplete if the command was stopped.
        let entries = output
            .report_files
            .iter()
            .flat_map(|(_, json)| serde_json::Deserializer::from_slice(json).into_iter())
            .map_while(Result::ok);
        let convert_entry = |(index, entry): (usize, LogEntry)| {
            let outcome = match &*entry.result {
                "OK" | "EXPECTEDFAIL" => Outcome::Pass,
                "SKIP" | "IGNORED" => Outcome::Skip,
                _ => Outcome::Fail,
            };
            (self.names[index].clone(), Some(outcome))
        };
        let outcomes = included_indices.into_iter().zip(entries).map(convert_entry);
        Ok(Some(HarnessReport {
            command: "meson test".into(),
            outcomes: outcomes.collect(),
            log: output.log,
        }))
    }
}
