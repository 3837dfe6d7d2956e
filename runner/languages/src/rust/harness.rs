//! The tests in a test binary, and the arguments that run a selection of them.

use std::fs;

use anyhow::Result;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::{Invocation, ProcessExit, Sandbox};

use super::binaries::TestBinary;
use super::options::remove_options;

const THREAD_COUNT_OPTION: &str = "--test-threads";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HarnessKind {
    Libtest,
    /// A custom harness that supports `--list` and `--exact`.
    Listing,
    /// A custom harness that is one test as a whole.
    Opaque,
}

pub(crate) struct TestHarness {
    pub binary: TestBinary,
    pub kind: HarnessKind,
}

pub(crate) struct RustTest {
    /// As nextest's JUnit report gives it: the class name, `::`, and the name.
    pub name: String,
    /// An index into [`TestSuite::harnesses`].
    pub harness_index: usize,
    /// Its name within the binary, or empty if the whole binary is one test.
    pub filter: String,
    pub ignored: bool,
}

#[derive(Default)]
pub(crate) struct TestSuite {
    /// In Cargo's execution order.
    pub harnesses: Vec<TestHarness>,
    /// Sorted by binary id, and then by filter.
    pub tests: Vec<RustTest>,
}

impl TestHarness {
    pub(crate) fn is_libtest(&self) -> bool {
        self.kind == HarnessKind::Libtest
    }

    pub(crate) fn qualify_name(&self, filter: &str) -> String {
        match self.kind {
            HarnessKind::Opaque => self.binary.id.clone(),
            _ => format!("{}::{filter}", self.binary.id),
        }
    }

    /// Runs exactly `tests`, whose filters are the last arguments. A `thread_count` replaces the
    /// user's for libtest.
    pub(crate) fn create_command(
        &self,
        tests: &[&RustTest],
        thread_count: Option<usize>,
    ) -> Invocation {
        let mut arguments = self.binary.arguments.clone();
        if self.kind != HarnessKind::Opaque {
            remove_filters(&mut arguments);
            if let Some(thread_count) = thread_count.filter(|_| self.is_libtest()) {
                remove_options(&mut arguments, &[THREAD_COUNT_OPTION]);
                arguments.push(format!("{THREAD_COUNT_OPTION}={thread_count}"));
            }
            arguments.push("--exact".to_owned());
            arguments.extend(tests.iter().map(|test| test.filter.clone()));
        }
        self.binary.create_command(arguments)
    }
}

impl TestSuite {
    /// Each binary applies the user's filters to its own list.
    pub(crate) fn from_binaries(workspace: &Workspace, binaries: Vec<TestBinary>) -> Result<Self> {
        let mut suite = Self::default();
        if binaries.is_empty() {
            return Ok(suite);
        }
        let mut sandbox = workspace.executor.start_sandbox()?;
        for binary in binaries {
            let listing = read_listing(workspace, &mut sandbox, &binary, None)?;
            let is_libtest = listing.lines().any(|line| {
                line.ends_with(" benchmarks") || line.ends_with(" benchmark") && !line.contains(':')
            });
            let mut filters = parse_listing(&listing);
            let runs_ignored = (binary.arguments.iter())
                .any(|word| word == "--ignored" || word == "--include-ignored");
            let ignored = match filters.is_empty() || runs_ignored {
                true => String::new(),
                false => read_listing(workspace, &mut sandbox, &binary, Some("--ignored"))?,
            };
            let ignored = parse_listing(&ignored);
            let kind = if is_libtest {
                HarnessKind::Libtest
            } else if filters.is_empty() {
                filters.push("");
                HarnessKind::Opaque
            } else {
                HarnessKind::Listing
            };
            let harness = TestHarness { binary, kind };
            suite.tests.extend(filters.iter().map(|filter| RustTest {
                name: harness.qualify_name(filter),
                harness_index: suite.harnesses.len(),
                filter: (*filter).to_owned(),
                ignored: ignored.binary_search(filter).is_ok(),
            }));
            suite.harnesses.push(harness);
        }
        let harnesses = &suite.harnesses;
        (suite.tests).sort_by_key(|test| &harnesses[test.harness_index].binary.id);
        Ok(suite)
    }
}

/// Removes the libtest arguments that select tests by name.
fn remove_filters(arguments: &mut Vec<String>) {
    remove_options(arguments, &["--skip"]);
    let mut is_value = false;
    arguments.retain(|word| {
        let is_kept = is_value || word.starts_with('-') && word != "--exact";
        is_value = [THREAD_COUNT_OPTION, "--shuffle-seed", "-Z"].contains(&&**word);
        is_kept
    });
}

/// The binary's output for `--list`, or an empty string if it fails.
fn read_listing(
    workspace: &Workspace,
    sandbox: &mut Sandbox,
    binary: &TestBinary,
    flag: Option<&str>,
) -> Result<String> {
    let (output_path, sandbox_output_path) = sandbox.get_exchange_paths("listing");
    let flags = std::iter::once("--list").chain(flag).map(str::to_owned);
    let mut command = binary.create_command(flags.chain(binary.arguments.iter().cloned()));
    command.stdout = Some(sandbox_output_path);
    Ok(
        match sandbox.run(&command, Some(workspace.config.timeout()))?.0 {
            ProcessExit::Code(0) => String::from_utf8_lossy(&fs::read(output_path)?).into_owned(),
            _ => String::new(),
        },
    )
}

/// The test names in the output of `--list`, sorted.
fn parse_listing(listing: &str) -> Vec<&str> {
    let mut names: Vec<&str> = listing
        .lines()
        .filter_map(|line| line.strip_suffix(": test"))
        .collect();
    names.sort_unstable();
    names
}
