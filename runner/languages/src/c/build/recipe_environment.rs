//! The environment in which `make` runs a makefile's recipes.

use std::collections::HashSet;
use std::fs;

use anyhow::Result;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;

/// Variables that differ between two processes whatever the makefile exports.
const PROCESS_VARIABLES: &[&str] = &[
    "MAKEFLAGS",
    "MAKELEVEL",
    "MFLAGS",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "_",
];
/// Writes its own environment to the file `$1`, and a recipe's to `$2`.
const DUMP_ENVIRONMENTS: &str = r#"env -0 >"$1" && exec make --eval \
    "faultlens-environment: ; @env -0 FAULTLENS_SHELL='\$(SHELL)' >'$2'" faultlens-environment"#;

/// The shell and the exported variables that a makefile gives its recipes.
pub(crate) struct RecipeEnvironment {
    shell: String,
    variables: Vec<(String, String)>,
}

impl RecipeEnvironment {
    pub(crate) fn read(workspace: &Workspace, directory: &str) -> Result<Self> {
        let paths = ["parent-environment", "recipe-environment"].map(|name| {
            workspace
                .support_directory
                .join(name)
                .to_string_lossy()
                .into_owned()
        });
        let mut command = Invocation::shell(DUMP_ENVIRONMENTS).with_directory(directory);
        command.arguments.push("sh".into());
        command.arguments.extend(paths.clone());
        workspace
            .executor
            .run_build_step(&command)?
            .require_success("make cannot print the environment of its recipes.")?;
        let inherited = String::from_utf8_lossy_owned(fs::read(&paths[0])?);
        let inherited: HashSet<_> = inherited.split('\0').collect();
        let mut environment = Self {
            shell: "/bin/sh".into(),
            variables: Vec::new(),
        };
        for entry in String::from_utf8_lossy(&fs::read(&paths[1])?).split('\0') {
            match entry.split_once('=') {
                Some(("FAULTLENS_SHELL", shell)) => environment.shell = shell.into(),
                Some((name, value))
                    if !inherited.contains(entry) && !PROCESS_VARIABLES.contains(&name) =>
                {
                    environment.variables.push((name.into(), value.into()))
                }
                _ => {}
            }
        }
        Ok(environment)
    }

    pub(crate) fn apply_to(&self, mut command: Invocation) -> Invocation {
        command.env.extend(self.variables.iter().cloned());
        command
    }

    /// `SHELL` may have arguments, as in `/usr/bin/env bash`.
    pub(crate) fn create_shell_command(&self, script: &str) -> Invocation {
        let mut words = self.shell.split_whitespace();
        let program = words.next().unwrap_or("/bin/sh");
        self.apply_to(Invocation::new(program, words.chain(["-c", script])))
    }
}
