//! CTest's list of tests, and `ctest` as the project's test command.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result};
use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::Outcome;
use faultlens_sandbox::{Invocation, ProcessExit, tree};
use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::ProjectBuilder;
use super::harness::{self, Harness, HarnessReport, TestListing};
use crate::commands::{CommandStatus, CommandTest, Prerequisite};

/// Captures the test's number, and its status unless that is one of the many kinds of failure.
static RESULT_LINE: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"(?m-u)^ *\d+/\d+ +Test +#(\d+): .*?",
        r"(?:(?:   |\*\*\*)(Passed|Skipped|Not Run \(Disabled\)|Timeout) +[\d.]+ sec)?$"
    ))
});
/// Captures the file name.
static MISSING_EXECUTABLE: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"(?m-u)^Could not find executable (?:.*/)?(.+)$"));

/// Properties with which a test is run directly. With any other it is run through `ctest`.
const DIRECT_PROPERTIES: &[&str] = &[
    "ATTACHED_FILES",
    "ATTACHED_FILES_ON_FAIL",
    "COST",
    "DEPENDS",
    "ENVIRONMENT",
    "FIXTURES_CLEANUP",
    "FIXTURES_REQUIRED",
    "FIXTURES_SETUP",
    "LABELS",
    "MEASUREMENT",
    "PROCESSORS",
    "RESOURCE_LOCK",
    "RUN_SERIAL",
    "SKIP_RETURN_CODE",
    "TIMEOUT",
    "WORKING_DIRECTORY",
];

#[derive(Deserialize)]
struct CTestListing {
    tests: Vec<CTestEntry>,
}

#[derive(Deserialize)]
struct CTestEntry {
    name: String,
    /// Empty if CTest cannot find the executable.
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<TestProperty>,
}

#[derive(Deserialize)]
struct TestProperty {
    name: String,
    value: Value,
}

struct CTest {
    directory: String,
    /// Indexed by test number minus 1.
    names: Vec<String>,
}

pub(crate) fn list_tests(
    workspace: &Workspace,
    built_files: &[String],
    builder: &mut ProjectBuilder,
) -> Result<TestListing> {
    let Some(directory) =
        super::find_directory_containing("CTestTestfile.cmake", workspace, built_files)
    else {
        return Ok(TestListing::default());
    };
    let mut listed = read_listing(workspace, directory)?;
    let lacks_executable = |test: &CTestEntry| test.command.is_empty();
    if listed.iter().any(lacks_executable) {
        build_missing_executables(workspace, directory, builder)?;
        listed = read_listing(workspace, directory)?;
    }
    if listed.iter().all(lacks_executable) {
        return Ok(TestListing::default());
    }
    let names = harness::deduplicate_names(listed.iter().map(|test| test.name.clone()));
    let default_timeout = read_default_timeout(workspace, directory);
    let commands: Vec<_> = (1..)
        .zip(&listed)
        .zip(&names)
        .map(|((number, test), name)| {
            Arc::new(test.create_command(name, number, directory, default_timeout))
        })
        .collect();
    let graph = DependencyGraph::new(workspace, &listed)?;
    let add_prerequisites = |index: usize| {
        let required = graph.list_ancestors(index, true);
        let ancestors = graph.list_ancestors(index, false).into_iter();
        let prerequisites = ancestors.map(|ancestor| Prerequisite {
            test: commands[ancestor].clone(),
            must_pass: required.contains(&ancestor),
        });
        CommandTest {
            prerequisites: prerequisites.collect(),
            ..CommandTest::clone(&commands[index])
        }
    };
    let enabled_indices = (0..listed.len()).filter(|&index| !listed[index].is_disabled());
    let tests = enabled_indices.map(add_prerequisites).collect();
    let directory = directory.to_owned();
    Ok(TestListing::new(tests, CTest { directory, names }))
}

fn read_listing(workspace: &Workspace, directory: &str) -> Result<Vec<CTestEntry>> {
    let json_path = workspace.support_directory.join("ctest.json");
    let command = Invocation {
        stdout: Some(json_path.clone()),
        ..Invocation::new("ctest", ["--show-only=json-v1"])
    };
    workspace
        .executor
        .run_build_step(&command.with_directory(directory))?
        .require_success("CTest cannot list the tests.")?;
    let listing: CTestListing =
        serde_json::from_slice(&fs::read(json_path)?).context("cannot read CTest's list")?;
    Ok(listing.tests)
}

/// Builds the test programs that are `EXCLUDE_FROM_ALL`, as a custom `check` target would.
fn build_missing_executables(
    workspace: &Workspace,
    directory: &str,
    builder: &mut ProjectBuilder,
) -> Result<()> {
    let log = workspace
        .executor
        .run_build_step(&Invocation::new("ctest", ["-N"]).with_directory(directory))?;
    let target_directories = workspace
        .copy
        .read(&format!("{directory}CMakeFiles/TargetDirectories.txt"))
        .unwrap_or_default();
    let target_directories = String::from_utf8_lossy(&target_directories);
    let targets: Vec<_> = MISSING_EXECUTABLE
        .captures_iter(log.text.as_bytes())
        .map(|captures| String::from_utf8_lossy(&captures[1]).into_owned())
        .filter(|target| target_directories.contains(&format!("/{target}.dir\n")))
        .collect();
    if !targets.is_empty() {
        let mut step =
            Invocation::new("cmake", ["--build", ".", "--target"]).with_directory(directory);
        step.arguments.extend(targets);
        builder.add_step(workspace, step)?;
    }
    Ok(())
}

/// The seconds of `DART_TESTING_TIMEOUT`, in a project that includes the CTest module.
fn read_default_timeout(workspace: &Workspace, directory: &str) -> Option<f64> {
    let text = workspace
        .copy
        .read(&format!("{directory}DartConfiguration.tcl"));
    let text = String::from_utf8(text.ok()?).ok()?;
    text.lines()
        .find_map(|line| line.strip_prefix("TimeOut:")?.trim().parse().ok())
}

impl CTestEntry {
    fn get_property(&self, name: &str) -> Option<&Value> {
        self.properties
            .iter()
            .find(|property| property.name == name)
            .map(|property| &property.value)
    }

    fn get_list(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        let values = self.get_property(name).and_then(Value::as_array);
        values.into_iter().flatten().filter_map(Value::as_str)
    }

    fn is_disabled(&self) -> bool {
        self.get_property("DISABLED") == Some(&Value::Bool(true))
    }

    fn create_command(
        &self,
        name: &str,
        number: usize,
        build_directory: &str,
        default_timeout: Option<f64>,
    ) -> CommandTest {
        let is_direct = |property: &TestProperty| DIRECT_PROPERTIES.contains(&&*property.name);
        let direct_command = self.command.split_first();
        let Some((program, arguments)) =
            direct_command.filter(|_| self.properties.iter().all(is_direct))
        else {
            // Fixtures are prerequisites, which have run already.
            let arguments = ["-I", &format!("{number},{number}"), "-FA", ".*"];
            return CommandTest {
                parse_status: Some(parse_single_result),
                ..CommandTest::new(name, create_ctest_command(arguments, build_directory))
            };
        };
        let directory = self
            .get_property("WORKING_DIRECTORY")
            .and_then(Value::as_str)
            .unwrap_or(build_directory);
        let mut command = Invocation::new(program, arguments)
            .with_directory(directory)
            .with_env("CTEST_INTERACTIVE_DEBUG_MODE", "1");
        for (variable, value) in self
            .get_list("ENVIRONMENT")
            .filter_map(|setting| setting.split_once('='))
        {
            command = command.with_env(variable, value);
        }
        let skip_exit = self.get_property("SKIP_RETURN_CODE");
        let timeout = self.get_property("TIMEOUT").and_then(Value::as_f64);
        CommandTest {
            skip_exit_code: skip_exit.and_then(Value::as_i64).map(|code| code as i32),
            timeout: timeout.or(default_timeout).and_then(super::convert_timeout),
            ..CommandTest::new(name, command)
        }
    }
}

/// For each test, its direct dependencies and whether each is the setup of a required fixture.
/// CTest lists the order that fixtures imply under `DEPENDS`.
struct DependencyGraph(Vec<Vec<(usize, bool)>>);

impl DependencyGraph {
    fn new(workspace: &Workspace, listed: &[CTestEntry]) -> Result<Self> {
        let skipped_tests = tree::compile_globs(&workspace.config.skip_tests)?;
        let indices: HashMap<&str, usize> = (0..listed.len())
            .rev()
            .map(|index| (&*listed[index].name, index))
            .collect();
        let list_edges = |test: &CTestEntry| {
            let fixtures: HashSet<_> = test.get_list("FIXTURES_REQUIRED").collect();
            let create_edge = |name: &str| {
                let index = *indices.get(name)?;
                let mut provided_fixtures = listed[index].get_list("FIXTURES_SETUP");
                let is_setup = provided_fixtures.any(|fixture| fixtures.contains(fixture));
                let runs = is_setup || !skipped_tests.is_match(name);
                (runs && !listed[index].is_disabled()).then_some((index, is_setup))
            };
            let mut edges: Vec<_> = test.get_list("DEPENDS").filter_map(create_edge).collect();
            edges.sort_unstable();
            edges
        };
        Ok(Self(listed.iter().map(list_edges).collect()))
    }

    /// The transitive dependencies of the test at `index`, each after its own.
    fn list_ancestors(&self, index: usize, setups_only: bool) -> Vec<usize> {
        let (mut ancestors, mut visited) = (Vec::new(), HashSet::from([index]));
        let mut stack = vec![(index, self.0[index].iter())];
        while let Some((current, edges)) = stack.last_mut() {
            match edges
                .find(|&&(next, is_setup)| (is_setup || !setups_only) && visited.insert(next))
            {
                Some(&(next, _)) => stack.push((next, self.0[next].iter())),
                None => {
                    ancestors.extend(Some(*current).filter(|&current| current != index));
                    stack.pop();
                }
            }
        }
        ancestors
    }
}

impl Harness for CTest {
    fn run_tests(
        &self,
        workspace: &Workspace,
        excluded_tests: &HashSet<&str>,
        timeout: Duration,
    ) -> Result<Option<HarnessReport>> {
        let mut command = create_ctest_command([], &self.directory);
        if !excluded_tests.is_empty() {
            let included_numbers: String = (1..)
                .zip(&self.names)
                .filter(|(_, name)| !excluded_tests.contains(name.as_str()))
                .map(|(number, _): (usize, _)| format!(",{number}"))
                .collect();
            if included_numbers.is_empty() {
                return Ok(None);
            }
            command
                .arguments
                .extend(["-I".into(), format!("0,0,0{included_numbers}")]);
        }
        let log = workspace
            .executor
            .run_test_command(&command, timeout, &[])?
            .log;
        let outcomes = parse_results(log.text.as_bytes())
            .filter_map(|(number, status)| {
                let name = self.names.get(number.checked_sub(1)?)?;
                Some((name.clone(), Some(Outcome::from(status))))
            })
            .collect();
        Ok(Some(HarnessReport {
            command: "ctest".into(),
            log,
            outcomes,
        }))
    }
}

/// The tests' own output is kept out of CTest's, where it could be taken for a result line.
fn create_ctest_command<const N: usize>(arguments: [&str; N], directory: &str) -> Invocation {
    Invocation::new("ctest", arguments)
        .with_directory(directory)
        .with_env("CTEST_OUTPUT_ON_FAILURE", "0")
}

fn parse_results(output: &[u8]) -> impl Iterator<Item = (usize, CommandStatus)> {
    RESULT_LINE.captures_iter(output).filter_map(|captures| {
        let status = match captures.get(2).map_or(&[][..], |status| status.as_bytes()) {
            b"Passed" => CommandStatus::Pass,
            b"Skipped" | b"Not Run (Disabled)" => CommandStatus::Skip,
            b"Timeout" => CommandStatus::Timeout,
            _ => CommandStatus::Fail,
        };
        Some((str::from_utf8(&captures[1]).ok()?.parse().ok()?, status))
    })
}

fn parse_single_result(_exit: ProcessExit, output: &[u8]) -> CommandStatus {
    let result = parse_results(output).next();
    result.map_or(CommandStatus::Error, |(_, status)| status)
}
