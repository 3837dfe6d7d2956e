//! The test binaries of a build, and the command with which Cargo starts each.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cargo_metadata::{Message, Target};
use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;

use super::cargo::{Cargo, TEST_TARGETS, run_build_step};
use super::options::remove_options;
use super::packages::format_binary_id;

/// Saves the environment that Cargo starts with in the file `$0`, and executes Cargo.
const CARGO_LAUNCHER: &str = r#"cat /proc/self/environ >"$0" && exec cargo "$@""#;
/// A target runner. Cargo splits it at white space, so it evaluates a script from a variable.
const CAPTURING_RUNNER: &str = r#"/bin/sh -c eval${IFS}"$FAULTLENS_CAPTURE""#;
/// Saves the working directory and the environment of the test binary `$0`, without running it.
const CAPTURE_SCRIPT: &str =
    r#"{ printf '%s\0' "$PWD"; cat /proc/$$/environ; } >"$FAULTLENS_CAPTURES/${0##*/}""#;
const BUILD_FAILURE: &str = "the project does not build. To choose packages or features, give Cargo's options, \
    as in --build 'cargo test -p NAME --features LIST'.";

pub(crate) struct TestBinary {
    pub id: String,
    executable: String,
    /// The target runner, if any, and the executable, with Cargo's working directory and variables.
    pub launcher: Invocation,
    /// The arguments that Cargo passes to the executable.
    pub arguments: Vec<String>,
    pub links_runtime: bool,
}

impl TestBinary {
    pub(crate) fn get_file_name(&self) -> &str {
        get_file_name(&self.executable)
    }

    /// A target runner may prepare, observe or judge each run, so it must start every test.
    pub(crate) fn supports_fork_server(&self) -> bool {
        self.links_runtime && self.launcher.program == self.executable
    }

    pub(crate) fn has_variable(&self, name: &str) -> bool {
        self.launcher.env.iter().any(|(other, _)| other == name)
    }

    pub(crate) fn create_command(&self, arguments: impl IntoIterator<Item = String>) -> Invocation {
        let mut command = self.launcher.clone();
        command.arguments.extend(arguments);
        command
    }
}

/// Builds the tests, and returns their binaries in Cargo's execution order.
pub(crate) fn build_test_binaries(workspace: &Workspace, cargo: &Cargo) -> Result<Vec<TestBinary>> {
    let captures = tempfile::tempdir_in(&workspace.support_directory)?;
    let cargo_env_path = captures.path().join("cargo.env");
    let artifacts = build_capturing_env(workspace, cargo, captures.path(), &cargo_env_path)?;
    let cargo_env = read_text(&cargo_env_path)?;
    let cargo_env: HashMap<_, _> = parse_env(&cargo_env).collect();

    // With `--verbose`, Cargo prints each command with the runner that its configuration selects.
    let step = cargo.create_test_build_step(workspace, Some("--verbose"));
    let log = run_build_step(workspace, step)?.require_success(BUILD_FAILURE)?;
    let commands = log.lines().filter_map(|line| {
        let command = line.trim_start().strip_prefix("Executable `")?;
        shlex::split(command.strip_suffix('`')?)
    });
    let create_binary = |mut words: Vec<String>| {
        let mut indexed_words = words.iter().enumerate();
        let (index, target) = indexed_words
            .find_map(|(index, word)| Some((index, artifacts.get(word)?)))
            .with_context(|| format!("Cargo reported no test binary in {words:?}"))?;
        let arguments = words.split_off(index + 1);
        let executable = words[index].clone();
        let capture =
            read_text(&captures.path().join(get_file_name(&executable))).with_context(|| {
                format!(
                    "cannot read the environment of {executable}. Set its target runner in \
                     .cargo/config.toml or with --config KEY=VALUE, not with --config FILE"
                )
            })?;
        let (directory, env) = capture.split_once('\0').unwrap_or_default();
        let mut launcher = Invocation::new(&words[0], &words[1..]).with_directory(directory);
        launcher.env.extend(workspace.config.env.clone());
        // A test may run Cargo, which must find the build up to date.
        launcher = cargo.configure_environment(workspace, launcher);
        let added_env = parse_env(env).filter(|(name, value)| cargo_env.get(name) != Some(value));
        let added_env = added_env.map(|(name, value)| (name.to_owned(), value.to_owned()));
        launcher.env.extend(added_env);
        let package = parse_env(env).find(|(name, _)| *name == "CARGO_PKG_NAME");
        let root = cargo.packages.to_project_path(&target.src_path);
        Ok(TestBinary {
            id: format_binary_id(target, package.unwrap_or_default().1),
            executable,
            launcher,
            arguments,
            links_runtime: root.is_some_and(|root| cargo.linked_roots.contains(&root)),
        })
    };
    commands.map(create_binary).collect()
}

/// Runs `cargo test` with a target runner that saves each test binary's environment in
/// `capture_directory`. Returns the target of each executable that it built, by path.
fn build_capturing_env(
    workspace: &Workspace,
    cargo: &Cargo,
    capture_directory: &Path,
    cargo_env_path: &Path,
) -> Result<HashMap<String, Target>> {
    // The runner's variable overrides configuration files, but not the command line.
    let runner_setting = compile_regex(r"^\s*target\..*\.runner\s*=");
    let mut options = cargo.command.options.clone();
    for setting in remove_options(&mut options, &["--config"]) {
        if !runner_setting.is_match(setting.as_bytes()) {
            options.push(format!("--config={setting}"));
        }
    }
    let mut subcommand = vec!["test", "--message-format=json-render-diagnostics"];
    subcommand.extend((!cargo.command.selects_targets()).then_some(TEST_TARGETS));
    let host = cargo.host.to_uppercase().replace(['-', '.'], "_");
    let mut step = cargo
        .create_step(workspace, &subcommand, &options)
        .with_env(&format!("CARGO_TARGET_{host}_RUNNER"), CAPTURING_RUNNER)
        .with_env("FAULTLENS_CAPTURE", CAPTURE_SCRIPT)
        .with_env("FAULTLENS_CAPTURES", capture_directory.to_string_lossy());
    let shell_arguments = ["-c", CARGO_LAUNCHER, &cargo_env_path.to_string_lossy()];
    step.program = "/bin/sh".to_owned();
    step.arguments
        .splice(..0, shell_arguments.map(str::to_owned));
    let messages_path = capture_directory.join("messages.json");
    step.stdout = Some(messages_path.clone());
    run_build_step(workspace, step)?.require_success(BUILD_FAILURE)?;

    let messages = read_text(&messages_path)?;
    let artifacts =
        Message::parse_stream(messages.as_bytes()).filter_map(|message| match message {
            Ok(Message::CompilerArtifact(artifact)) => {
                Some((artifact.executable?.into(), artifact.target))
            }
            _ => None,
        });
    Ok(artifacts.collect())
}

fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

/// Parses the format of /proc/self/environ.
fn parse_env(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split('\0').filter_map(|entry| entry.split_once('='))
}
