//! Building a C project, and finding its tests, whichever build system it has.

mod automake;
mod cmake;
mod ctest;
mod dry_run;
mod harness;
mod make;
mod meson;
mod recipe_environment;
mod strategy;
mod tap;
mod watchdog;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;
use regex::bytes::Regex;

use super::notes;
use crate::commands;
use watchdog::Watchdog;

pub(crate) use harness::{Harness, TestListing};
pub(crate) use strategy::BuildStrategy;

/// The build directory to use where the project's own may exist.
const FALLBACK_BUILD_DIRECTORY: &str = "faultlens-build";
const BUILD_FAILED: &str =
    "the project does not build. If it needs another command, give it with --build 'CMD'.";
/// Under automake and Meson, the exit code of a failure that is never an expected one.
const HARD_ERROR_EXIT: i32 = 99;
/// Stricter than `COMPILER_ERROR`, for logs that also hold the output of tests.
static COMPILER_DIAGNOSTIC: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r":\d+:\d+: \S*(fatal )?error:|undefined reference to"));
static COMPILER_ERROR: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"error:|undefined reference"));
static INCLUDES_SOURCE: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r#"(?m-u)^\s*#\s*include\s*["<].*\.c[">]"#));

#[derive(Default)]
pub(crate) struct ProjectBuilder {
    strategy: BuildStrategy,
    /// Runs after the strategy's steps. It builds tests and may also run them, so it may fail.
    prerequisite_step: Option<Invocation>,
    job_count: usize,
    /// Files that include a `.c` file.
    source_includers: Vec<String>,
    /// Maps the digest of each written path to the digest of its latest contents.
    source_digests: HashMap<u64, u64>,
    /// Incremental builds do not work, so each build starts by removing all build output.
    needs_clean_builds: bool,
    watchdog: Watchdog,
}

impl ProjectBuilder {
    pub(crate) fn new(workspace: &Workspace, strategy: BuildStrategy) -> Self {
        let includes_source = |path: &&String| {
            path.ends_with(".c")
                && workspace
                    .copy
                    .read(path)
                    .is_ok_and(|text| INCLUDES_SOURCE.is_match(&text))
        };
        let source_includers = workspace
            .copy
            .files
            .iter()
            .filter(includes_source)
            .cloned()
            .collect();
        Self {
            strategy,
            job_count: workspace.config.get_core_count(),
            source_includers,
            ..Self::default()
        }
    }

    /// Writes sources for the next build. Hand-written makefiles often lack header dependencies, so
    /// every `.c` file that may include one of `files` is touched too.
    pub(crate) fn write_sources(
        &mut self,
        workspace: &Workspace,
        files: Vec<(&str, Vec<u8>)>,
    ) -> Result<()> {
        let has_header = files.iter().any(|(path, _)| path.ends_with(".h"));
        for (path, mut text) in files {
            let (path_digest, text_digest) = notes::append_version_note(path, &mut text);
            self.source_digests.insert(path_digest, text_digest);
            workspace.copy.write(path, &text)?;
        }
        let includers = if has_header {
            &workspace.copy.files
        } else {
            &self.source_includers
        };
        let mut includers = includers
            .iter()
            .filter(|path| path.ends_with(".c") && workspace.copy.contains(path));
        includers.try_for_each(|path| workspace.copy.touch(path))
    }

    /// A makefile may not be parallel-safe, so a failed build is retried with one job.
    pub(crate) fn build_first(&mut self, workspace: &Workspace) -> Result<()> {
        self.run_steps(workspace, &self.strategy.configuration_steps)?
            .require_success(BUILD_FAILED)?;
        let mut log = self.run_steps(workspace, &self.strategy.build_steps)?;
        if !log.success && workspace.config.build.is_none() && self.job_count > 1 {
            self.job_count = 1;
            log = self.run_steps(workspace, &self.strategy.build_steps)?;
        }
        log.require_success(BUILD_FAILED).map(drop)
    }

    /// Builds incrementally. Switches to clean builds if that leaves a stale object file, or fails
    /// without a compiler error, as a build that starts with `mkdir` does.
    pub(crate) fn rebuild_project(&mut self, workspace: &Workspace) -> Result<CommandLog> {
        if !self.needs_clean_builds {
            let log = self.run_steps_and_prerequisites(workspace, &self.strategy.build_steps)?;
            let is_incremental_build_broken = match log.success {
                true => notes::has_stale_object(workspace, &self.source_digests),
                false => !COMPILER_ERROR.is_match(log.text.as_bytes()),
            };
            if !is_incremental_build_broken {
                return Ok(log);
            }
            self.needs_clean_builds = true;
        }
        clean_build_output(workspace)?;
        self.run_steps_and_prerequisites(
            workspace,
            &[
                &self.strategy.configuration_steps[..],
                &self.strategy.build_steps,
            ]
            .concat(),
        )
    }

    /// The commands that configure the build, which may hold settings from the user's own one.
    pub(crate) fn describe_configuration(&self, workspace: &Workspace) -> String {
        let arguments = self
            .strategy
            .configuration_steps
            .iter()
            .map(|step| step.arguments.join(" "));
        let text = arguments.collect::<Vec<_>>().join("\n");
        text.replace(&*workspace.sandbox_directory.to_string_lossy(), ".")
    }

    fn run_steps_and_prerequisites(
        &self,
        workspace: &Workspace,
        steps: &[Invocation],
    ) -> Result<CommandLog> {
        match (self.run_steps(workspace, steps)?, &self.prerequisite_step) {
            (log, Some(step)) if log.success => self.run_prerequisite_step(workspace, step),
            (log, _) => Ok(log),
        }
    }

    /// Only a compiler's or linker's error counts as a failure.
    fn run_prerequisite_step(
        &self,
        workspace: &Workspace,
        step: &Invocation,
    ) -> Result<CommandLog> {
        let mut log = self.run_step(workspace, step)?;
        log.success |= !COMPILER_DIAGNOSTIC.is_match(log.text.as_bytes());
        Ok(log)
    }

    fn run_steps(&self, workspace: &Workspace, steps: &[Invocation]) -> Result<CommandLog> {
        for step in steps {
            let mut log = self.run_step(workspace, step)?;
            // A failing test is not a failure of the build.
            if !log.success
                && !COMPILER_DIAGNOSTIC.is_match(log.text.as_bytes())
                && let Some(step) = make::exclude_test_targets(step)
            {
                log = self.run_step(workspace, &step)?;
            }
            if !log.success {
                return Ok(log);
            }
        }
        Ok(CommandLog {
            success: true,
            text: String::new(),
        })
    }

    /// `-k` reports every file's errors in one build, and `LANGUAGE` keeps them parsable.
    fn run_step(&self, workspace: &Workspace, step: &Invocation) -> Result<CommandLog> {
        let flags = if workspace.config.build.is_none() {
            format!("-k -j{}", self.job_count)
        } else {
            "-k".to_owned()
        };
        let step = step
            .clone()
            .with_env("MAKEFLAGS", flags)
            .with_env("LANGUAGE", "en")
            .with_env("CMAKE_BUILD_PARALLEL_LEVEL", self.job_count.to_string());
        self.watchdog.run_step(workspace, &step)
    }

    /// Finds the tests of the built project. Any step needed to build them is added to later builds.
    pub(crate) fn list_tests(&mut self, workspace: &Workspace) -> Result<TestListing> {
        if let Some(tests) = commands::list_configured_tests(workspace)? {
            return Ok(TestListing {
                tests,
                harness: None,
            });
        }
        let built_files = workspace.copy.list_files();
        for list_tests in [ctest::list_tests, automake::list_tests, meson::list_tests] {
            let listing = list_tests(workspace, &built_files, self)?;
            if !listing.tests.is_empty() {
                return Ok(listing);
            }
        }
        make::list_tests(workspace, self)
    }

    /// Runs a step that makes the prerequisites of a test target, and keeps it if they compile.
    fn set_prerequisite_step(&mut self, workspace: &Workspace, step: Invocation) -> Result<()> {
        let log = self.run_prerequisite_step(workspace, &step)?;
        self.prerequisite_step = log.success.then_some(step);
        Ok(())
    }

    /// Runs a step that builds tests, and adds it to later builds if it succeeds.
    fn add_step(&mut self, workspace: &Workspace, step: Invocation) -> Result<CommandLog> {
        let log = self.run_step(workspace, &step)?;
        self.strategy
            .build_steps
            .extend(log.success.then_some(step));
        Ok(log)
    }
}

/// The outermost directory in `built_files` that holds `file_name`, with a trailing slash unless it
/// is the root. One that this build created takes precedence over one copied from the project.
fn find_directory_containing<'a>(
    file_name: &str,
    workspace: &Workspace,
    built_files: &'a [String],
) -> Option<&'a str> {
    let paths = built_files.iter().filter(|path| path.ends_with(file_name));
    paths
        .min_by_key(|path| (workspace.copy.files.binary_search(path).is_ok(), path.len()))?
        .strip_suffix(file_name)
}

/// The user's own files whose paths end in `suffix`, the most recently modified first.
fn list_newest_first(workspace: &Workspace, suffix: &str) -> impl Iterator<Item = PathBuf> {
    let mut paths: Vec<_> = (workspace.copy.files.iter())
        .map(|file| workspace.project_directory.join(file))
        .filter(|path| path.ends_with(suffix))
        .collect();
    paths.sort_by_cached_key(|path| {
        Reverse(
            path.metadata()
                .and_then(|metadata| metadata.modified())
                .ok(),
        )
    });
    paths.into_iter()
}

/// Resolves `.` and `..` without the file system.
fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normalized.file_name().is_some() => {
                normalized.pop();
            }
            _ => normalized.push(component),
        }
    }
    normalized
}

/// CTest and Meson take a timeout of 0 or less as none.
fn convert_timeout(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|timeout| !timeout.is_zero())
}

/// Removes everything that builds have written to the copy.
pub(crate) fn clean_build_output(workspace: &Workspace) -> Result<()> {
    workspace.copy.undo_builds()?;
    remove_copied_configuration(workspace)
}

/// Without a sandbox, removes copied configuration caches, whose absolute paths name the user's files.
pub(crate) fn remove_copied_configuration(workspace: &Workspace) -> Result<()> {
    let is_configuration =
        |path: &&String| path.ends_with("CMakeCache.txt") || path.ends_with("config.status");
    let mut configuration_paths = workspace
        .copy
        .files
        .iter()
        .filter(is_configuration)
        .filter(|_| workspace.config.no_sandbox);
    configuration_paths.try_for_each(|path| workspace.copy.remove(path))
}
