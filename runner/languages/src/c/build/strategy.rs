//! The candidate ways to build a project, inferred from its build files.

use anyhow::Result;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;

use super::{cmake, make, meson};

#[derive(Clone, Default)]
pub(crate) struct BuildStrategy {
    /// Run before the first build only.
    pub configuration_steps: Vec<Invocation>,
    /// Run for every build.
    pub build_steps: Vec<Invocation>,
}

impl BuildStrategy {
    /// Returns at least one strategy, in the order in which to try them.
    pub(crate) fn list_candidates(workspace: &Workspace) -> Result<Vec<Self>> {
        let config = &workspace.config;
        if let Some(command) = &config.build {
            return Ok(vec![Self {
                configuration_steps: Vec::new(),
                build_steps: vec![Invocation::shell(command)],
            }]);
        }
        let create_make_strategy = |configure_command: Option<&str>| Self {
            configuration_steps: configure_command
                .map(Invocation::shell)
                .into_iter()
                .collect(),
            build_steps: vec![Invocation::new::<&str>("make", [])],
        };
        let has_makefile = make::find_makefile(workspace).is_some();
        let mut strategies = Vec::new();
        if workspace.copy.contains("config.status") && has_makefile {
            strategies.push(create_make_strategy(None));
        }
        if workspace.copy.contains("configure") {
            strategies.push(create_make_strategy(Some(
                "[ -x configure ] && exec ./configure; exec sh configure",
            )));
        } else if has_makefile {
            strategies.push(create_make_strategy(None));
        } else if workspace.copy.contains("configure.ac") {
            strategies.push(create_make_strategy(Some("autoreconf -i && ./configure")));
        }
        if workspace.copy.contains("CMakeLists.txt") {
            // CMake goes first for CTest's test list, unless the user's own tests expect `make`'s output paths.
            let has_own_tests = !config.tests.is_empty() || !config.table.is_empty();
            let index = if has_own_tests { strategies.len() } else { 0 };
            strategies.splice(index..index, cmake::list_strategies(workspace)?);
        }
        if workspace.copy.contains("meson.build") {
            strategies.extend(meson::list_strategies(workspace));
        }
        // The tests may compile the program themselves.
        if strategies.is_empty() {
            strategies.push(Self::default());
        }
        Ok(strategies)
    }
}
