//! The project's own interpreter, with Faultlens's runtime and the copy on its module search path.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use faultlens_adapter::instrumentation_map::SourceFile;
use faultlens_adapter::trace_header;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::{Invocation, tree};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

macro_rules! runtime {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("runtime/", $name)))),*] };
}

const RUNTIME_FILES: &[(&str, &str)] = &runtime!(
    "_faultlens_bootstrap.py",
    "_faultlens_framework.py",
    "_faultlens_hypothesis.py",
    "_faultlens_imports.py",
    "_faultlens_installation.py",
    "_faultlens_listing.py",
    "_faultlens_names.py",
    "_faultlens_probes.py",
    "_faultlens_pytest.py",
    "_faultlens_pytest_collection.py",
    "_faultlens_server.py",
    "_faultlens_side_effects.py",
    "_faultlens_sources.py",
    "_faultlens_suites.py",
    "_faultlens_test_command.py",
    "_faultlens_unittest.py",
    "sitecustomize.py"
);

#[derive(Clone)]
pub(crate) struct PythonEnvironment {
    python: String,
    pub runtime_directory: PathBuf,
    pub variables: Vec<(String, String)>,
    /// Files that the copy links to in an installed copy of the project, such as extensions.
    /// `None` until [`Self::redirect_installed_copies`] has run.
    built_files: Option<Vec<PathBuf>>,
}

#[derive(Deserialize)]
struct Installation {
    python: String,
    built_files: Vec<PathBuf>,
}

impl PythonEnvironment {
    pub(crate) fn prepare(workspace: &Workspace, sources: &[SourceFile]) -> Result<Self> {
        let runtime_directory = workspace.support_directory.join("python");
        fs::create_dir_all(&runtime_directory)?;
        RUNTIME_FILES
            .iter()
            .try_for_each(|(name, text)| fs::write(runtime_directory.join(name), text))?;
        let header_source = trace_header::generate_python_source();
        fs::write(
            runtime_directory.join("_faultlens_header.py"),
            header_source,
        )?;
        for source in sources {
            let path = runtime_directory.join("originals").join(&source.path);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, &source.text)?;
        }
        let get_variable = |name: &str| workspace.config.get_variable(name);
        let project_environments = [".venv", "venv", "env"]
            .into_iter()
            .filter(|name| workspace.copy.contains(&format!("{name}/pyvenv.cfg")));
        let mut environments = get_variable("VIRTUAL_ENV")
            .map(PathBuf::from)
            .into_iter()
            .chain(project_environments.map(|name| workspace.sandbox_directory.join(name)));
        let python = environments.next().map_or("python3".into(), |home| {
            home.join("bin/python").display().to_string()
        });
        // Ahead of site-packages, so that the copy is imported even where the package is installed.
        let source_directories = ["src", "lib"].into_iter().filter(|name| {
            workspace.copy.contains(name)
                && !workspace.copy.contains(&format!("{name}/__init__.py"))
        });
        let path = [
            runtime_directory.clone(),
            workspace.sandbox_directory.clone(),
        ]
        .into_iter()
        .chain(source_directories.map(|name| workspace.sandbox_directory.join(name)));
        let path = std::env::join_paths(
            path.chain(
                get_variable("PYTHONPATH")
                    .iter()
                    .flat_map(std::env::split_paths),
            ),
        )?;
        let variables = [
            ("PYTHONPATH", path.to_string_lossy().into_owned()),
            (
                "PYTHONHASHSEED",
                get_variable("PYTHONHASHSEED").unwrap_or("0".into()),
            ),
            ("PYTHONDONTWRITEBYTECODE", String::new()),
            ("PYTHONPYCACHEPREFIX", String::new()),
        ];
        Ok(Self {
            python,
            runtime_directory,
            built_files: None,
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
        })
    }

    /// Runs a `module` of the runtime.
    pub(crate) fn create_invocation(&self, module: &str, arguments: &[&str]) -> Invocation {
        let arguments = ["-m", module].into_iter().chain(arguments.iter().copied());
        Invocation {
            env: self.variables.clone(),
            ..Invocation::new(&self.python, arguments)
        }
    }

    /// The versions of the interpreter and the installed packages, and the built files' digests.
    pub(crate) fn describe_toolchain(&self, workspace: &Workspace) -> Result<String> {
        let script = "import os, sys; print(sys.version, sorted(name for path in sys.path[1:] \
                      if os.path.isdir(path) for name in os.listdir(path) if name.endswith('-info')))";
        let versions = workspace
            .executor
            .run_build_step(&Invocation::new(&self.python, ["-c", script]))?;
        let built_files = self.built_files.iter().flatten();
        let entries = built_files.flat_map(|path| WalkDir::new(path).sort_by_file_name());
        let contents = entries
            .flatten()
            .filter_map(|entry| fs::read(entry.path()).ok());
        Ok(versions.text + &tree::compute_digest(contents))
    }

    /// Writes build.json, which configures the probes, or removes it if `configuration` is `None`.
    pub(crate) fn write_probe_configuration(
        &self,
        configuration: Option<&serde_json::Value>,
    ) -> Result<()> {
        let path = self.runtime_directory.join("build.json");
        match configuration {
            Some(configuration) => fs::write(path, configuration.to_string())?,
            None if path.exists() => fs::remove_file(path)?,
            None => {}
        }
        Ok(())
    }

    pub(crate) fn write_json(&self, file_name: &str, value: &impl Serialize) -> Result<()> {
        let path = self.runtime_directory.join(file_name);
        Ok(fs::write(path, serde_json::to_vec(value)?)?)
    }

    /// Runs `command`, which replaces the `request` in the runtime's `file_name` by its response.
    pub(crate) fn exchange_json<T: DeserializeOwned>(
        &self,
        workspace: &Workspace,
        command: &Invocation,
        (file_name, request): (&str, &impl Serialize),
        error_message: &str,
    ) -> Result<T> {
        self.write_json(file_name, request)?;
        workspace
            .executor
            .run_build_step(command)?
            .require_success(error_message)?;
        let response = fs::read(self.runtime_directory.join(file_name))?;
        serde_json::from_slice(&response).context(error_message.to_owned())
    }

    /// As [`Self::exchange_json`], with the paths of `sources` as the request.
    fn process_sources<T: DeserializeOwned>(
        &self,
        workspace: &Workspace,
        command: &Invocation,
        file_name: &str,
        sources: &[SourceFile],
    ) -> Result<T> {
        let paths: Vec<_> = sources.iter().map(|source| &source.path).collect();
        let error_message = format!(
            "{} cannot be run. Activate the project's environment first; it needs Python 3.8 or later.",
            self.python
        );
        self.exchange_json(workspace, command, (file_name, &paths), &error_message)
    }

    /// Makes Python import `sources` from the copy, wherever else the project is installed. Only
    /// the first call has an effect.
    pub(crate) fn redirect_installed_copies(
        &mut self,
        workspace: &Workspace,
        sources: &[SourceFile],
    ) -> Result<()> {
        if self.built_files.is_none() {
            let script = self.runtime_directory.join("_faultlens_installation.py");
            let command = Invocation::new(&self.python, [script.to_string_lossy()]);
            let installation: Installation =
                self.process_sources(workspace, &command, "installation.json", sources)?;
            // A wrapper such as pyenv's takes longer to start than Python does.
            self.python = installation.python;
            self.built_files = Some(installation.built_files);
        }
        Ok(())
    }

    /// Refreshes the bytecode of `sources`, which an edit within the same second would leave stale.
    /// Returns the paths of those that do not compile.
    pub(crate) fn compile_sources(
        &self,
        workspace: &Workspace,
        sources: &[SourceFile],
    ) -> Result<Vec<String>> {
        let command = self.create_invocation("_faultlens_server", &["compile"]);
        self.process_sources(workspace, &command, "compile.json", sources)
    }

    /// A Python expression with a true value, which starts the runtime unless sitecustomize has.
    pub(crate) fn format_bootstrap_expression(&self) -> String {
        let path = self.runtime_directory.join("_faultlens_bootstrap.py");
        // Escapes keep the path valid in a source file of any encoding.
        let escape = |character: char| match character {
            '/' | '.' | '-' | '_' | '0'..='9' | 'A'..='Z' | 'a'..='z' => character.to_string(),
            _ => format!("\\U{:08x}", u32::from(character)),
        };
        let literal: String = path.to_string_lossy().chars().map(escape).collect();
        format!(
            r#"("_fl_line" in getattr(__builtins__,"__dict__",__builtins__) or __import__("runpy").run_path("{literal}"))"#
        )
    }
}
