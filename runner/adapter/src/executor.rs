//! Runs builds and test commands on the scratch copy, and starts sandboxes for tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use faultlens_sandbox::opened_files::{OpenedFileLog, OpenedFiles};
use faultlens_sandbox::{
    Invocation, ProcessExit, Quota, REPORT_DIRECTORY, Sandbox, SandboxConfig, SandboxPurpose, tree,
};

use crate::config::Config;
use crate::conventions::ConventionSet;
use crate::log::CommandLog;
use crate::package_caches;
use crate::reporter::Reporter;
use crate::test_command::TestCommandOutput;

/// A build may run the mutant that it has just compiled, and so may never end.
const MUTANT_BUILD_TIMEOUT: Duration = Duration::from_secs(600);
const TEMPORARY_DIRECTORY: &str = "spare";
const OVERLAY_DIRECTORY: &str = "store";
const EXTERNAL_WRITES_DIRECTORY: &str = "external-writes";

/// The directories that sandboxes mount. [`crate::workspace::Workspace`] documents them.
pub(crate) struct ExecutorPaths {
    pub project_directory: PathBuf,
    pub scratch_directory: PathBuf,
    pub host_directory: PathBuf,
    pub sandbox_directory: PathBuf,
    pub support_directory: PathBuf,
    pub exchange_directory: PathBuf,
}

pub struct Executor {
    paths: ExecutorPaths,
    no_sandbox: bool,
    limits: Quota,
    env: Vec<(String, String)>,
    conventions: ConventionSet,
    package_caches: Vec<PathBuf>,
    opened_files: Option<OpenedFileLog>,
    reporter: Arc<dyn Reporter>,
    sandbox_count: AtomicUsize,
    is_build_sandbox_enabled: AtomicBool,
}

impl Executor {
    pub(crate) fn new(
        paths: ExecutorPaths,
        config: &Config,
        conventions: ConventionSet,
        traces_opened_files: bool,
        reporter: Arc<dyn Reporter>,
    ) -> Result<Self> {
        fs::create_dir(&paths.support_directory)?;
        fs::create_dir(&paths.exchange_directory)?;
        for name in [
            TEMPORARY_DIRECTORY,
            OVERLAY_DIRECTORY,
            EXTERNAL_WRITES_DIRECTORY,
        ] {
            fs::create_dir(paths.scratch_directory.join(name))?;
        }
        Ok(Self {
            no_sandbox: config.no_sandbox,
            limits: config.limits,
            env: config.env.clone().into_iter().collect(),
            package_caches: package_caches::list_package_caches(
                &conventions,
                &paths.project_directory,
                config,
            ),
            conventions,
            opened_files: traces_opened_files.then(OpenedFileLog::new),
            paths,
            reporter,
            sandbox_count: AtomicUsize::new(0),
            is_build_sandbox_enabled: AtomicBool::new(false),
        })
    }

    /// Sandboxes later builds like tests. Call it before writing a mutant or untrusted source to the copy.
    pub fn enable_build_sandbox(&self) {
        self.is_build_sandbox_enabled.store(true, Ordering::Relaxed);
    }

    /// Whether a build has no network, and can write only to the copy.
    pub fn is_build_sandboxed(&self) -> bool {
        self.is_build_sandbox_enabled.load(Ordering::Relaxed)
    }

    /// Runs a step of a build. What it writes persists for later builds and tests, but of the user's
    /// own files it changes only package caches.
    pub fn run_build_step(&self, step: &Invocation) -> Result<CommandLog> {
        let timeout = self.is_build_sandboxed().then_some(MUTANT_BUILD_TIMEOUT);
        let mut sandbox_config =
            self.create_sandbox_config(SandboxPurpose::Build, self.is_build_sandboxed())?;
        sandbox_config
            .writable_paths
            .push(sandbox_config.temporary_directory.clone());
        let sandbox = Sandbox::start(sandbox_config, self.opened_files.clone())?;
        let log = self.run_logged(sandbox, step, timeout)?;
        package_caches::install_new_caches(
            &self.package_caches,
            &self.get_external_writes_directory(),
        )?;
        Ok(log)
    }

    /// Runs the project's own test command in the copy, with the network and the user's environment.
    /// Only its writes to the support directory persist. `report_globs` select which of the files that it wrote in
    /// the copy are returned.
    pub fn run_test_command(
        &self,
        command: &Invocation,
        timeout: Duration,
        report_globs: &[&str],
    ) -> Result<TestCommandOutput> {
        let mut sandbox_config =
            self.create_sandbox_config(SandboxPurpose::TestCommand, self.is_build_sandboxed())?;
        sandbox_config.quota = sandbox_config.quota.raise_to_machine_size();
        sandbox_config.report_globs = report_globs.iter().map(|&glob| glob.into()).collect();
        let directory = sandbox_config.exchange_directory.join(REPORT_DIRECTORY);
        let log = self.run_logged(
            Sandbox::start(sandbox_config, None)?,
            command,
            Some(timeout),
        )?;
        let read_report = |path: String| Ok((path.clone(), fs::read(directory.join(path))?));
        let report_files = tree::list_files(&directory).into_iter().map(read_report);
        let report_files = report_files.collect::<Result<_>>()?;
        tree::remove(&directory)?;
        Ok(TestCommandOutput { log, report_files })
    }

    fn run_logged(
        &self,
        mut sandbox: Sandbox,
        program: &Invocation,
        timeout: Option<Duration>,
    ) -> Result<CommandLog> {
        let log = tempfile::NamedTempFile::new_in(&self.paths.support_directory)?.into_temp_path();
        let mut program = program.clone();
        program.stdout.get_or_insert(log.to_path_buf());
        program.stderr.get_or_insert(log.to_path_buf());
        let _spinner = self.reporter.start_spinner();
        let (exit, _) = sandbox.run(&program, timeout)?;
        let mut text = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        if exit == ProcessExit::LimitExceeded {
            text += "\nerror: stopped by Faultlens at its time or memory limit\n";
        }
        Ok(CommandLog {
            success: exit == ProcessExit::Code(0),
            text,
        })
    }

    /// Starts a sandbox over the copy's current state. It must not outlive the next build.
    pub fn start_sandbox(&self) -> Result<Sandbox> {
        let sandbox_config = self.create_sandbox_config(SandboxPurpose::Tests, true)?;
        Sandbox::start(sandbox_config, self.opened_files.clone())
    }

    /// As [`Self::start_sandbox`], with the network and without `limits`, like the test command's.
    pub fn start_permissive_sandbox(&self) -> Result<Sandbox> {
        let sandbox_config =
            self.create_sandbox_config(SandboxPurpose::Tests, self.is_build_sandboxed())?;
        Sandbox::start(sandbox_config, None)
    }

    /// As [`Self::start_sandbox`], and records in `log` the files that its programs open.
    pub fn start_traced_sandbox(&self, log: &OpenedFileLog) -> Result<Sandbox> {
        Sandbox::start(
            self.create_sandbox_config(SandboxPurpose::Tests, true)?,
            Some(log.clone()),
        )
    }

    /// Ends the workspace's tracing of opened files. `None` if it was off, or the kernel refused it.
    pub fn take_opened_files(&mut self) -> Option<OpenedFiles> {
        let log = self.opened_files.take()?;
        self.drain_opened_files(&log)
    }

    /// Returns the files that `log` has recorded since the last call. `None` if tracing failed.
    pub fn drain_opened_files(&self, log: &OpenedFileLog) -> Option<OpenedFiles> {
        let find_source = |path: &Path| self.conventions.find_bytecode_source(path);
        let mut files = log.resolve(
            &self.paths.sandbox_directory,
            &self.paths.project_directory,
            find_source,
        )?;
        // A cached package never changes, and its lock file or its version is among the inputs.
        let is_cached = |path: &Path| {
            self.package_caches
                .iter()
                .any(|cache| path.starts_with(cache))
        };
        files.retain(|path, usage| {
            !path.starts_with(&self.paths.scratch_directory)
                && (usage.is_read_by_tests || !is_cached(path))
        });
        Some(files)
    }

    fn get_external_writes_directory(&self) -> PathBuf {
        self.paths.scratch_directory.join(EXTERNAL_WRITES_DIRECTORY)
    }

    fn create_sandbox_config(
        &self,
        purpose: SandboxPurpose,
        is_isolated: bool,
    ) -> Result<SandboxConfig> {
        let mut exchange_directory = self.paths.exchange_directory.clone();
        if purpose == SandboxPurpose::Tests && !self.no_sandbox {
            exchange_directory.set_extension(
                self.sandbox_count
                    .fetch_add(1, Ordering::Relaxed)
                    .to_string(),
            );
            fs::create_dir(&exchange_directory)?;
        }
        let (quota, writable_paths) = match is_isolated {
            true => (self.limits, Vec::new()),
            false => (
                self.limits.raise_to_machine_size(),
                self.package_caches.clone(),
            ),
        };
        Ok(SandboxConfig {
            purpose,
            is_confined: !self.no_sandbox,
            is_isolated,
            traces_opened_files: false,
            quota,
            env: self.env.clone(),
            host_directory: self.paths.host_directory.clone(),
            sandbox_directory: self.paths.sandbox_directory.clone(),
            support_directory: self.paths.support_directory.clone(),
            exchange_directory,
            sandbox_exchange_directory: self.paths.exchange_directory.clone(),
            temporary_directory: self.paths.scratch_directory.join(TEMPORARY_DIRECTORY),
            overlay_directory: self.paths.scratch_directory.join(OVERLAY_DIRECTORY),
            external_writes: self.get_external_writes_directory(),
            writable_paths,
            report_globs: Vec::new(),
        })
    }
}
