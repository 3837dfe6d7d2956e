//! The user's `build` command as Cargo options, and the default package and target selection.

use std::sync::LazyLock;

use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;
use regex::bytes::Regex;

use super::packages::{MANIFEST_FILE, Packages};

pub(crate) const WHOLE_WORKSPACE: &str = "--workspace";
/// Prefixes of the options that select packages.
const PACKAGE_OPTIONS: [&str; 4] = ["-p", "--package", WHOLE_WORKSPACE, "--exclude"];
/// Prefixes of the options that select targets.
const TARGET_OPTIONS: [&str; 6] = [
    "--lib",
    "--bin",
    "--test",
    "--example",
    "--bench",
    "--all-targets",
];
/// Options that Faultlens sets itself, for the output format and the output directory.
const REPLACED_CARGO_FLAGS: [&str; 7] = [
    "--no-run",
    "--no-fail-fast",
    "-q",
    "--quiet",
    "-v",
    "-vv",
    "--verbose",
];
const REPLACED_CARGO_OPTIONS: [&str; 3] = ["--color", "--message-format", "--target-dir"];
/// libtest options that would keep a test's result out of the output.
const REPLACED_HARNESS_FLAGS: [&str; 3] = ["-q", "--quiet", "--fail-fast"];
const REPLACED_HARNESS_OPTIONS: [&str; 3] = ["--color", "--format", "--logfile"];

/// A shell command that changes the directory or the variables of the commands after it.
static SHELL_STATE_CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r"(?:^|[;&|({\n])\s*(?:(?:cd|export|source|\.|set|unset|eval)\s|\w+=\S*\s*(?:$|[;&]))",
    )
});

#[derive(Debug, Default, PartialEq)]
pub(crate) struct BuildCommand {
    /// The part of the command that is not a plain Cargo command. It runs before each build.
    pub shell_command: Option<String>,
    /// The variables assigned before `cargo`, and its `+toolchain`.
    pub env: Vec<(String, String)>,
    pub manifest_path: Option<String>,
    pub options: Vec<String>,
    /// The arguments after `--`.
    pub harness_arguments: Vec<String>,
    /// Whether the subcommand is `test`, in which case Cargo selects the packages.
    pub is_cargo_test: bool,
}

impl BuildCommand {
    /// A final `&& cargo test …` is parsed as Cargo options too, unless `has_command_tests` is set.
    pub(crate) fn parse(command: &str, has_command_tests: bool) -> Self {
        let parse_last_command = || {
            let (prefix, last) = command.rsplit_once("&&").filter(|_| !has_command_tests)?;
            let parsed = Self::parse_cargo(last)?;
            let is_independent = !SHELL_STATE_CHANGE.is_match(prefix.as_bytes());
            (parsed.is_cargo_test && is_independent).then(|| Self {
                shell_command: Some(prefix.trim().to_owned()),
                ..parsed
            })
        };
        Self::parse_cargo(command)
            .or_else(parse_last_command)
            .unwrap_or_else(|| Self {
                shell_command: Some(command.to_owned()),
                ..Self::default()
            })
    }

    /// Parses `[NAME=VALUE]… cargo [+TOOLCHAIN] [FLAG]… test|build [OPTION]… [-- ARGUMENT…]`.
    fn parse_cargo(command: &str) -> Option<Self> {
        if command
            .trim()
            .contains(['&', '|', ';', '$', '`', '<', '>', '\n'])
        {
            return None;
        }
        let mut words = shlex::split(command)?.into_iter().peekable();
        let mut parsed = Self::default();
        while let Some(assignment) = words.next_if(|word| word != "cargo") {
            let (name, value) = assignment.split_once('=')?;
            parsed.env.push((name.to_owned(), value.to_owned()));
        }
        words.next()?;
        if let Some(toolchain) = words.next_if(|word| word.starts_with('+')) {
            let toolchain = toolchain[1..].to_owned();
            parsed.env.push(("RUSTUP_TOOLCHAIN".to_owned(), toolchain));
        }
        while let Some(flag) = words.next_if(|word| word.starts_with('-')) {
            let takes_value = ["--config", "--color", "-Z"].contains(&&*flag);
            parsed.options.push(flag);
            parsed.options.extend(words.next_if(|_| takes_value));
        }
        parsed.is_cargo_test = match &*words.next()? {
            "test" | "t" => true,
            "build" | "b" => false,
            _ => return None,
        };
        let options = &mut parsed.options;
        options.extend(words.by_ref().take_while(|word| word != "--"));
        options.retain(|word| !REPLACED_CARGO_FLAGS.contains(&&**word));
        remove_options(options, &REPLACED_CARGO_OPTIONS);
        parsed.manifest_path = remove_options(options, &["--manifest-path", "-m"]).pop();
        parsed.harness_arguments = words
            .filter(|word| !REPLACED_HARNESS_FLAGS.contains(&&**word))
            .collect();
        remove_options(&mut parsed.harness_arguments, &REPLACED_HARNESS_OPTIONS);
        Some(parsed)
    }

    pub(crate) fn apply_env(&self, mut invocation: Invocation) -> Invocation {
        invocation.env.extend(self.env.iter().cloned());
        invocation
    }

    /// The options that select every package in the project's directory, unless the command or
    /// the manifest selects packages.
    pub(crate) fn select_packages(
        &self,
        workspace: &Workspace,
        packages: &Packages,
    ) -> Vec<String> {
        let is_selected = self.is_cargo_test
            || self.manifest_path.is_some()
            || self.has_option(&PACKAGE_OPTIONS)
            || self.options.iter().any(|word| word == "--all");
        if is_selected || packages.is_single_package() || has_default_members(workspace) {
            Vec::new()
        } else if packages.cargo_workspace_root == packages.project_directory {
            vec![WHOLE_WORKSPACE.to_owned()]
        } else {
            packages
                .members
                .iter()
                .map(|package| format!("--package={}", package.name))
                .collect()
        }
    }

    pub(crate) fn selects_targets(&self) -> bool {
        self.has_option(&TARGET_OPTIONS)
    }

    pub(crate) fn has_option(&self, prefixes: &[&str]) -> bool {
        let mut options = self.options.iter();
        options.any(|word| prefixes.iter().any(|prefix| word.starts_with(prefix)))
    }
}

/// Removes each `NAME VALUE` and `NAME=VALUE` of `names` from `words`, and returns the values.
pub(crate) fn remove_options(words: &mut Vec<String>, names: &[&str]) -> Vec<String> {
    let mut values = Vec::new();
    let mut remaining = std::mem::take(words).into_iter();
    while let Some(word) = remaining.next() {
        match word.split_once('=') {
            Some((name, value)) if names.contains(&name) => values.push(value.to_owned()),
            None if names.contains(&&*word) => values.extend(remaining.next()),
            _ => words.push(word),
        }
    }
    values
}

fn has_default_members(workspace: &Workspace) -> bool {
    let manifest = String::from_utf8_lossy(&workspace.copy.read(MANIFEST_FILE).unwrap_or_default())
        .parse::<toml::Table>();
    manifest.is_ok_and(|table| {
        table
            .get("workspace")
            .is_some_and(|table| table.get("default-members").is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_words(text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn parse_separates_variables_options_and_harness_arguments() {
        let command = "make data && MODE='a b' cargo +beta --locked t -q --target-dir /out \
            --manifest-path=cli/Cargo.toml --features x parse -- --format terse --skip slow -q";
        let expected = BuildCommand {
            shell_command: Some("make data".to_owned()),
            env: vec![
                ("MODE".to_owned(), "a b".to_owned()),
                ("RUSTUP_TOOLCHAIN".to_owned(), "beta".to_owned()),
            ],
            manifest_path: Some("cli/Cargo.toml".to_owned()),
            options: split_words("--locked --features x parse"),
            harness_arguments: split_words("--skip slow"),
            is_cargo_test: true,
        };
        assert_eq!(BuildCommand::parse(command, false), expected);
    }

    #[test]
    fn parse_leaves_other_commands_to_the_shell() {
        for command in [
            "make",
            "cargo nextest run",
            "cargo test --features $FEATURES",
            "cd cli && cargo test",
            "make; export MODE=1 && cargo test",
            "MODE=1 && cargo test",
            "true && cargo build",
        ] {
            let expected = BuildCommand {
                shell_command: Some(command.to_owned()),
                ..BuildCommand::default()
            };
            assert_eq!(BuildCommand::parse(command, false), expected);
        }
    }
}
