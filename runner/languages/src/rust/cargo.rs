//! Running Cargo, or the user's own build command, with the compiler wrapped.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use cargo_metadata::Target;
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;

use super::binaries::{self, TestBinary};
use super::options::{BuildCommand, WHOLE_WORKSPACE};
use super::packages::Packages;
use super::{dependencies, runtime, units};

/// Selects the test targets that `cargo test` runs by default, without examples and doc tests.
pub(crate) const TEST_TARGETS: &str = "--tests";

pub(crate) struct Cargo {
    pub packages: Packages,
    /// The crate roots that link the runtime.
    pub linked_roots: BTreeSet<String>,
    /// The toolchain's host triple.
    pub host: String,
    /// The user's command, with the default package selection added to its options.
    pub command: BuildCommand,
    /// Whether the tests are the user's commands instead of Cargo's test targets.
    pub has_command_tests: bool,
    /// Whether a denied lint fails a build. It does until a source file differs from the user's.
    enforces_lints: Cell<bool>,
}

impl Cargo {
    pub(crate) fn new(workspace: &Workspace) -> Result<Self> {
        let config = &workspace.config;
        let has_command_tests = !config.tests.is_empty() || !config.table.is_empty();
        let parse_command = |command| BuildCommand::parse(command, has_command_tests);
        let mut command = config
            .build
            .as_deref()
            .map(parse_command)
            .unwrap_or_default();
        ensure!(
            !command.has_option(&["--doc"]),
            "`cargo test --doc` runs only doc tests, which Faultlens cannot measure."
        );
        let (packages, host) = std::thread::scope(|scope| {
            let host = scope.spawn(|| runtime::compile_runtime(workspace, &command));
            (
                Packages::read(workspace, &command),
                host.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });
        let (packages, host) = (packages?, host?);
        let package_options = command.select_packages(workspace, &packages);
        command.options.extend(package_options);
        dependencies::copy_built_dependencies(workspace, &packages)?;
        let mut linked_roots = packages.list_crate_roots(|target| !target.is_custom_build());
        linked_roots.retain(|root| workspace.copy.files.binary_search(root).is_ok());
        Ok(Self {
            packages,
            linked_roots,
            host,
            command,
            has_command_tests,
            enforces_lints: Cell::new(false),
        })
    }

    /// Builds leave the runtime's declaration in each crate root. This removes it without outdating
    /// the build, for tests that read or compile the sources.
    pub(crate) fn restore_crate_roots(&self, workspace: &Workspace) -> Result<()> {
        runtime::set_linked(workspace, &self.linked_roots, false)
    }

    fn prepare_build(&self, workspace: &Workspace) -> Result<()> {
        units::clear_units(workspace)?;
        runtime::set_linked(workspace, &self.linked_roots, true)
    }

    /// Builds for the first time, and returns the test binaries in Cargo's execution order.
    pub(crate) fn build_first(&mut self, workspace: &Workspace) -> Result<Vec<TestBinary>> {
        self.enforces_lints.set(has_unchanged_sources(workspace));
        if self.has_command_tests {
            self.run_build(workspace, None)?
                .require_success("the build failed.")?;
            return Ok(Vec::new());
        }
        self.prepare_build(workspace)?;
        if let Some(step) = self.create_shell_step(workspace) {
            run_build_step(workspace, step)?.require_success("the build failed.")?;
        }
        binaries::build_test_binaries(workspace, self).or_else(|error| {
            match self.select_root_package(workspace) {
                true => binaries::build_test_binaries(workspace, self),
                false => Err(error),
            }
        })
    }

    /// Falls back on the root package if the other members were selected only by default. Returns
    /// whether it did.
    fn select_root_package(&mut self, workspace: &Workspace) -> bool {
        let (packages, options) = (&self.packages, &mut self.command.options);
        let mut members = packages.members.iter();
        let can_fall_back = workspace.config.build.is_none()
            && options.iter().any(|word| word == WHOLE_WORKSPACE)
            && members.any(|package| package.manifest_path == packages.manifest_path);
        if can_fall_back {
            workspace.reporter.report_message(
                "The whole workspace does not build; trying its root package alone",
            );
            options.retain(|word| word != WHOLE_WORKSPACE);
        }
        can_fall_back
    }

    /// Rebuilds with lints capped. `variable` is added to the environment of the build's processes.
    pub(crate) fn build(
        &self,
        workspace: &Workspace,
        variable: Option<(&str, &str)>,
    ) -> Result<CommandLog> {
        self.enforces_lints.set(false);
        self.run_build(workspace, variable)
    }

    fn run_build(
        &self,
        workspace: &Workspace,
        variable: Option<(&str, &str)>,
    ) -> Result<CommandLog> {
        let run_step = |step: Invocation| {
            run_build_step(
                workspace,
                match variable {
                    Some((name, value)) => step.with_env(name, value),
                    None => step,
                },
            )
        };
        self.prepare_build(workspace)?;
        if let Some(step) = self.create_shell_step(workspace) {
            let log = run_step(step)?;
            if self.has_command_tests || !log.success {
                return Ok(log);
            }
        }
        run_step(match self.has_command_tests {
            true => self.create_step(workspace, &["build"], &self.command.options),
            false => self.create_test_build_step(workspace, None),
        })
    }

    /// Builds the targets of `cargo test`. Tests may run examples, so the targets are narrowed to
    /// [`TEST_TARGETS`], which can save a compilation of the library, only if there is no example.
    pub(crate) fn create_test_build_step(
        &self,
        workspace: &Workspace,
        flag: Option<&str>,
    ) -> Invocation {
        let examples = self.packages.list_crate_roots(Target::is_example);
        let narrows_targets = examples.is_empty() && !self.command.selects_targets();
        let mut subcommand = vec!["test", "--no-run"];
        subcommand.extend(flag);
        subcommand.extend(narrows_targets.then_some(TEST_TARGETS));
        self.create_step(workspace, &subcommand, &self.command.options)
    }

    fn create_shell_step(&self, workspace: &Workspace) -> Option<Invocation> {
        let command = self.command.shell_command.as_deref()?;
        Some(self.configure_step(workspace, Invocation::shell(command)))
    }

    pub(crate) fn create_step(
        &self,
        workspace: &Workspace,
        subcommand: &[&str],
        options: &[String],
    ) -> Invocation {
        let manifest = format!("--manifest-path={}", self.packages.manifest_path.display());
        let mut step = Invocation::new("cargo", subcommand.iter().copied());
        step.arguments.extend([manifest, "--color=never".into()]);
        step.arguments.extend_from_slice(options);
        if !self.has_command_tests {
            step.arguments.push("--".to_owned());
            step.arguments
                .extend_from_slice(&self.command.harness_arguments);
        }
        self.configure_step(workspace, step)
    }

    fn configure_step(&self, workspace: &Workspace, step: Invocation) -> Invocation {
        let step = self.configure_environment(workspace, step);
        match self.enforces_lints.get() {
            true => step.with_env("FAULTLENS_ENFORCES_LINTS", "1"),
            false => step,
        }
    }

    /// Sets the variables with which Cargo builds in the copy and links the runtime. The compiler
    /// wrapper also replaces one such as sccache, which would see the user's tree and not the copy.
    pub(crate) fn configure_environment(
        &self,
        workspace: &Workspace,
        step: Invocation,
    ) -> Invocation {
        let step = self
            .command
            .apply_env(step)
            .with_env(
                "RUSTC_WRAPPER",
                runtime::get_wrapper_path(workspace).to_string_lossy(),
            )
            .with_env(
                "FAULTLENS_ROOT",
                workspace.sandbox_directory.to_string_lossy(),
            )
            .with_env("CARGO_INCREMENTAL", "0");
        // Tests inherit these variables, and may build other packages, so set them only if needed.
        let target = workspace.sandbox_directory.join("target");
        let mut directories = self.packages.output_directories.iter();
        let may_override =
            self.command.shell_command.is_some() || self.command.has_option(&["--config"]);
        if !may_override && directories.all(|directory| *directory == target) {
            return step;
        }
        step.with_env("CARGO_TARGET_DIR", target.to_string_lossy())
            .with_env("CARGO_BUILD_BUILD_DIR", target.to_string_lossy())
    }
}

/// False if the copy holds another version of a source file, such as an earlier revision's.
fn has_unchanged_sources(workspace: &Workspace) -> bool {
    let mut paths = (workspace.copy.files.iter()).filter(|path| path.ends_with(".rs"));
    paths.all(|path| {
        workspace.copy.read(path).ok() == fs::read(workspace.project_directory.join(path)).ok()
    })
}

/// Tells the compiler wrapper that it is called by a build, and not by a test.
pub(crate) fn run_build_step(workspace: &Workspace, step: Invocation) -> Result<CommandLog> {
    workspace
        .executor
        .run_build_step(&step.with_env("FAULTLENS_IS_BUILD", "1"))
}
