//! The tests of a project with a hand-written makefile, or none.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::source_filter;
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::Outcome;
use faultlens_sandbox::Invocation;

use super::ProjectBuilder;
use super::dry_run::DryRun;
use super::harness::{Harness, HarnessReport, TestListing};
use super::recipe_environment::RecipeEnvironment;
use crate::commands::CommandTest;

const TEST_TARGETS: [&str; 3] = ["check", "test", "tests"];
/// File stems of support scripts, which are not tests.
const HELPER_SCRIPT_STEMS: &[&str] = &[
    "init",
    "lib",
    "common",
    "helper",
    "helpers",
    "setup",
    "util",
    "utils",
    "functions",
];

/// A test target, of which only the exit status is known.
struct MakeTarget {
    target: &'static str,
    test_names: Vec<String>,
}

impl Harness for MakeTarget {
    fn run_tests(
        &self,
        workspace: &Workspace,
        excluded_tests: &HashSet<&str>,
        timeout: Duration,
    ) -> Result<Option<HarnessReport>> {
        if !excluded_tests.is_empty() {
            return Ok(None);
        }
        let invocation = Invocation::new("make", [self.target]);
        let log = workspace
            .executor
            .run_test_command(&invocation, timeout, &[])?
            .log;
        let command = format!("make {}", self.target);
        let get_outcome = |name: &String| match log.success {
            true => Some(Outcome::Pass),
            false => (*name == command).then_some(Outcome::Fail),
        };
        let outcomes = (self.test_names.iter())
            .map(|name| (name.clone(), get_outcome(name)))
            .collect();
        Ok(Some(HarnessReport {
            command,
            log,
            outcomes,
        }))
    }
}

pub(crate) fn find_makefile(workspace: &Workspace) -> Option<&'static str> {
    ["GNUmakefile", "makefile", "Makefile"]
        .into_iter()
        .find(|name| workspace.copy.contains(name))
}

/// If `step` is a bare `make`, whose default goal may run the tests, the same without test targets.
pub(crate) fn exclude_test_targets(step: &Invocation) -> Option<Invocation> {
    (step.program == "make" && step.arguments.is_empty()).then(|| Invocation {
        arguments: TEST_TARGETS
            .map(|target| format!("--old-file={target}"))
            .into(),
        ..step.clone()
    })
}

/// The test scripts and test programs, started as the test target starts them. A target that names
/// none of them is a test itself.
pub(crate) fn list_tests(
    workspace: &Workspace,
    builder: &mut ProjectBuilder,
) -> Result<TestListing> {
    let Some((target, prerequisites)) = find_test_target(workspace)? else {
        return Ok(TestListing {
            tests: find_test_files(workspace)?,
            harness: None,
        });
    };
    if !prerequisites.is_empty() {
        builder.set_prerequisite_step(workspace, Invocation::new("make", prerequisites))?;
    }
    let mut tests = find_test_files(workspace)?;
    // Even a dry run executes recursive recipe lines, so its writes are discarded.
    let command = Invocation::new("make", ["-n", "-k", "-w", target]).with_env("LANGUAGE", "en");
    let output = workspace
        .executor
        .run_test_command(&command, workspace.config.timeout(), &[])?;
    let dry_run = DryRun::parse(&output.log.text, &workspace.sandbox_directory);
    if !tests.is_empty() && output.log.success && !dry_run.runs_programs() {
        return Ok(TestListing {
            tests,
            harness: None,
        });
    }
    let mentioned_paths: Vec<_> = (tests.iter().map(|test| test.name.clone()))
        .filter(|path| dry_run.mentions(path))
        .collect();
    let mentioned_paths: Vec<_> = mentioned_paths.iter().map(String::as_str).collect();
    // A script or a wildcard may run any of the other files.
    let is_complete = output.log.success
        && !mentioned_paths.is_empty()
        && !dry_run.has_wildcard()
        && !mentioned_paths.iter().any(|path| path.ends_with(".sh"));
    tests.retain(|test| !is_complete || mentioned_paths.contains(&&*test.name));
    if !tests.is_empty() {
        let environment = RecipeEnvironment::read(workspace, "")?;
        for test in &mut tests {
            test.command = dry_run
                .find_command(&test.name, &mentioned_paths, &environment)
                .unwrap_or_else(|| environment.apply_to(test.command.clone()));
        }
    }
    if tests.is_empty() || mentioned_paths.is_empty() && !dry_run.has_wildcard() {
        let command = Invocation::new("make", [target]);
        tests.push(CommandTest::new(&format!("make {target}"), command));
    }
    let test_names = tests.iter().map(|test| test.name.clone()).collect();
    Ok(TestListing::new(tests, MakeTarget { target, test_names }))
}

/// The scripts and built programs whose paths mark them as tests.
fn find_test_files(workspace: &Workspace) -> Result<Vec<CommandTest>> {
    let files = workspace.copy.list_files();
    let is_script = |path: &&String| {
        let stem = path
            .rsplit('/')
            .next()
            .and_then(|name| name.strip_suffix(".sh"));
        stem.is_some_and(|stem| !HELPER_SCRIPT_STEMS.contains(&stem) && !stem.starts_with('_'))
    };
    let iter_candidates = || {
        files
            .iter()
            .filter(|path| source_filter::is_test_path(path))
    };
    let mut test_paths: Vec<&String> = iter_candidates().filter(is_script).collect();
    // An executable that a test script mentions is a helper of that script, not a test.
    let scripts = test_paths
        .iter()
        .map(|path| workspace.copy.read(path))
        .collect::<Result<Vec<_>>>()?
        .concat();
    let scripts = String::from_utf8_lossy(&scripts);
    let is_helper =
        |path: &str| scripts.contains(&format!("/{}", path.rsplit('/').next().unwrap_or(path)));
    test_paths.extend(
        iter_candidates().filter(|path| is_executable(workspace, path) && !is_helper(path)),
    );
    test_paths
        .into_iter()
        .map(|path| CommandTest::from_script(workspace, path))
        .collect()
}

/// The test target and its prerequisites, from the rule database that `make -p` prints.
fn find_test_target(workspace: &Workspace) -> Result<Option<(&'static str, Vec<String>)>> {
    if find_makefile(workspace).is_none() {
        return Ok(None);
    }
    let rules = workspace
        .executor
        .run_build_step(&Invocation::new("make", ["-pq", ".DEFAULT"]).with_env("LANGUAGE", "en"))?
        .text;
    let find_prerequisites = |target: &str| -> Option<Vec<String>> {
        let rule = rules
            .lines()
            .filter_map(|line| line.strip_prefix(target)?.strip_prefix(':'))
            .find(|rule| !rule.contains('='))?;
        Some(
            rule.split_whitespace()
                .filter(|prerequisite| !matches!(*prerequisite, "|" | ":"))
                .map(str::to_owned)
                .collect(),
        )
    };
    Ok(TEST_TARGETS
        .into_iter()
        .find_map(|target| Some((target, find_prerequisites(target)?))))
}

/// Whether the file is ELF, and is neither an object file nor a shared library.
fn is_executable(workspace: &Workspace, path: &str) -> bool {
    let mut magic = [0; 4];
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_link_input = name.ends_with(".o") || name.contains(".so");
    let read_result = fs::File::open(workspace.copy.host_directory.join(path))
        .and_then(|mut file| file.read_exact(&mut magic));
    !is_link_input && read_result.is_ok() && magic == *b"\x7fELF"
}
