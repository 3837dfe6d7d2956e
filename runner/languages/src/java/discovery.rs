//! The first run of the tests, on the project's own build. Some tests, such as the cases of a
//! parameterised one, are known only by running them.
//!
//! As under Surefire, tests share a JVM and its static state here. A large suite is split into
//! batches, which do not depend on the number of jobs.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, bail};
use faultlens_adapter::parallel::map_parallel;
use faultlens_adapter::run::{RunResult, TestStatus, Trace};
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::{Outcome, Suite};
use faultlens_sandbox::tree;

use super::jvm::{self, JvmClient, LauncherRequest, LauncherResponse, ReportedTest, TestSelector};
use super::module::{Module, SurefireExecution};
use super::test_order;

/// Whole classes are added to a batch until it has at least this many tests.
const MIN_BATCH_SIZE: usize = 250;
/// The method name of the test that stands for a class whose tests cannot be listed.
pub(crate) const INITIALIZATION_ERROR: &str = "initializationError";

pub(crate) struct JavaTest {
    /// Unique in the project.
    pub name: String,
    /// The name without the ` #2` that makes it unique.
    pub base_name: String,
    pub module_index: usize,
    pub framework: &'static str,
    pub class: String,
    /// Identifies the test to its framework.
    pub key: String,
    /// The result of the test's first run.
    pub discovery_result: RunResult,
}

impl JavaTest {
    fn new(
        request: &LauncherRequest,
        reported_test: &ReportedTest,
        discovery_result: RunResult,
    ) -> Self {
        Self {
            name: reported_test.name.clone(),
            base_name: reported_test.name.clone(),
            module_index: request.module,
            framework: request.test.framework,
            class: request.test.class.to_owned(),
            key: reported_test.key.clone(),
            discovery_result,
        }
    }

    pub(crate) fn get_selector(&self) -> TestSelector<'_> {
        TestSelector {
            framework: self.framework,
            class: &self.class,
            key: &self.key,
        }
    }

    /// Its unique id, if the JUnit Platform runs it.
    pub(crate) fn get_platform_id(&self) -> Option<&str> {
        get_platform_id(self.framework, &self.key)
    }

    pub(crate) fn get_method(&self) -> Option<(&str, &str)> {
        parse_method(&self.base_name)
    }
}

fn get_platform_id<'a>(framework: &str, key: &'a str) -> Option<&'a str> {
    (framework == "JUnit5" && !key.is_empty()).then(|| strip_suites(key))
}

/// The unique id that a test has when no suite encloses it.
pub(crate) fn strip_suites(unique_id: &str) -> &str {
    &unique_id[unique_id.rfind("[engine:").unwrap_or_default()..]
}

pub(crate) fn is_descendant(unique_id: &str, ancestor_id: &str) -> bool {
    let rest = unique_id.strip_prefix(ancestor_id);
    rest.is_some_and(|rest| rest.starts_with('/'))
}

/// The class and the method in a test's name, if the method's is a Java identifier.
pub(crate) fn parse_method(name: &str) -> Option<(&str, &str)> {
    let (class, rest) = name.split_once("::")?;
    let method = rest.split(['(', '[']).next()?;
    let is_identifier_part =
        |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    (!method.is_empty() && method.chars().all(is_identifier_part)).then_some((class, method))
}

/// The request that listed a class, and the tests in the response.
type ClassListing<'a> = (LauncherRequest<'a>, Vec<ReportedTest>);

pub(crate) fn discover_tests(workspace: &Workspace, modules: &[Module]) -> Result<Vec<JavaTest>> {
    let jvm_commands: Vec<_> = modules
        .iter()
        .map(|module| jvm::create_jvm_command(workspace, module, Path::to_owned))
        .collect();
    let start_jvms = || {
        Ok::<_, anyhow::Error>(JvmClient::new(
            &jvm_commands,
            workspace.executor.start_sandbox()?,
        ))
    };
    let mut first_jvms = start_jvms()?;
    let count_tests =
        |batch: &Vec<ClassListing>| batch.iter().map(|(_, tests)| tests.len()).sum::<usize>();
    let mut batches: Vec<Vec<ClassListing>> = Vec::new();
    for listing in list_tests(workspace, modules, &mut first_jvms)? {
        match batches.last_mut() {
            Some(batch) if count_tests(batch) < MIN_BATCH_SIZE => batch.push(listing),
            _ => batches.push(vec![listing]),
        }
    }
    if batches.is_empty() {
        bail!("{}", explain_missing_tests(modules));
    }
    let (first_jvms, skipped_tests) = (
        Mutex::new(Some(first_jvms)),
        tree::compile_globs(&workspace.config.skip_tests)?,
    );
    let workers = &mut vec![(); workspace.config.jobs()];
    let get_cost = |batch: &_| count_tests(batch) as u64;
    let tests = map_parallel(
        workers,
        &*workspace.reporter,
        "Testing",
        &batches,
        get_cost,
        |(), batch| {
            let is_first = std::ptr::eq(batch, &batches[0]);
            let running_jvms = is_first.then(|| first_jvms.lock().ok()?.take()).flatten();
            let (mut jvms, mut tests) = (running_jvms.map_or_else(start_jvms, Ok)?, Vec::new());
            for (request, listed_tests) in batch {
                for listed in listed_tests {
                    let request = LauncherRequest {
                        command: "survey",
                        test: TestSelector {
                            key: &listed.key,
                            ..request.test
                        },
                        ..*request
                    };
                    match skipped_tests.is_match(&listed.name) {
                        true => tests.push(JavaTest::new(&request, listed, RunResult::not_run())),
                        false => tests.extend(run_listed_test(&mut jvms, &request, listed)?),
                    }
                }
            }
            let timeout = workspace.config.timeout();
            test_order::isolate_dependent_tests(&mut jvms, modules, &mut tests, timeout)?;
            Ok(tests)
        },
    )?;
    let mut tests: Vec<JavaTest> = tests.into_iter().flatten().collect();
    let mut names = Suite::default();
    for test in &mut tests {
        let id = names.push(&test.base_name, Outcome::Pass);
        test.name = names.name(id).to_owned();
    }
    Ok(tests)
}

fn explain_missing_tests(modules: &[Module]) -> String {
    let get_reason = |module: &Module| match module.find_test_jar("testng") {
        Some(_) => Some(SurefireExecution::TESTNG_REASON.to_owned()),
        None => module.surefire.as_ref()?.get_unsupported_reason(),
    };
    match modules.iter().find_map(get_reason) {
        Some(reason) => format!("the project has no tests in JUnit 3 to 6, and {reason}."),
        None => "no tests were found. They have to be in JUnit 3 to 6, in classes that Surefire \
                 would run, such as `*Test`. On a given `class-path`, JUnit 5 and 6 need \
                 junit-platform-launcher too."
            .to_owned(),
    }
}

fn list_tests<'a>(
    workspace: &Workspace,
    modules: &'a [Module],
    jvms: &mut JvmClient,
) -> Result<Vec<ClassListing<'a>>> {
    let mut listings = Vec::new();
    for (index, module) in modules.iter().enumerate() {
        // A suite repeats the tests of other classes.
        let (mut first_classes, mut keys) = (HashMap::new(), HashSet::new());
        for class in &module.test_classes {
            for framework in module.list_frameworks() {
                let request = LauncherRequest {
                    command: "list",
                    module: index,
                    test: TestSelector {
                        framework,
                        class,
                        key: "",
                    },
                    preceding_tests: &[],
                    reload_classes: false,
                    timeout: workspace.config.timeout(),
                };
                let LauncherResponse {
                    mut tests,
                    container_result,
                    ..
                } = jvms.run_request(&request)?;
                tests.extend(container_result.map(|_| ReportedTest {
                    key: String::new(),
                    name: format!("{class}::{INITIALIZATION_ERROR}"),
                    result: None,
                }));
                if tests.is_empty() {
                    continue;
                }
                tests.retain(|listed| {
                    let id = get_platform_id(framework, &listed.key).unwrap_or(&listed.name);
                    *first_classes.entry(id.to_owned()).or_insert(class) == class
                        && keys.insert((id.to_owned(), listed.key.clone()))
                });
                listings.push((request, tests));
                // Only the Platform's tests can share a class with another framework's.
                if framework != "JUnit5" {
                    break;
                }
            }
        }
    }
    Ok(listings)
}

/// Runs one listed test. Returns several if it generates cases at run time.
fn run_listed_test(
    jvms: &mut JvmClient,
    request: &LauncherRequest,
    listed_test: &ReportedTest,
) -> Result<Vec<JavaTest>> {
    let response = jvms.run_request(request)?;
    let started_tests: Vec<Option<&ReportedTest>> = if response.tests.is_empty() {
        vec![None]
    } else {
        response.tests.iter().map(Some).collect()
    };
    let mut tests = Vec::new();
    for &test in &started_tests {
        let reported_test = test
            .filter(|test| test.key != listed_test.key)
            .unwrap_or(listed_test);
        let mut discovery_result = to_run_result(&response, test);
        if discovery_result.status != TestStatus::LimitExceeded {
            discovery_result.duration /= started_tests.len() as u32;
        }
        // The failure may be caused by static state from an earlier test, so retry with reloaded classes.
        if matches!(
            discovery_result.status,
            TestStatus::Fail | TestStatus::Crash
        ) {
            let isolated_response = jvms.run_request(&LauncherRequest {
                test: TestSelector {
                    key: &reported_test.key,
                    ..request.test
                },
                reload_classes: true,
                ..*request
            })?;
            discovery_result = Some(to_run_result(
                &isolated_response,
                isolated_response.tests.first(),
            ))
            .filter(|result| result.status.to_outcome() == Outcome::Pass)
            .unwrap_or(discovery_result);
        }
        tests.push(JavaTest::new(request, reported_test, discovery_result));
    }
    Ok(tests)
}

pub(crate) fn to_run_result(response: &LauncherResponse, test: Option<&ReportedTest>) -> RunResult {
    let reported_result = response.get_result(test);
    RunResult {
        status: reported_result.status,
        exit_reason: reported_result.exit_reason,
        step_count: 0,
        duration: response.duration,
        trace: Trace::default(),
    }
}
