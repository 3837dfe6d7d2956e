//! A part of a project that is compiled and tested on its own. Its paths are those seen by a build.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use faultlens_adapter::workspace::Workspace;
use globset::Glob;

#[derive(Debug, Default)]
pub(crate) struct Module {
    /// The working directory of its tests.
    pub directory: PathBuf,
    pub source_roots: Vec<PathBuf>,
    /// The directories that may hold the classes compiled from `source_roots`.
    pub output_directories: Vec<PathBuf>,
    pub compile_class_path: Vec<PathBuf>,
    pub compiler_options: Vec<String>,
    pub test_class_path: Vec<PathBuf>,
    /// Binary names, such as `org.example.MainTest`.
    pub test_classes: Vec<String>,
    pub jvm_options: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The variables that its tests do not inherit.
    pub excluded_env: Vec<String>,
    pub surefire: Option<SurefireExecution>,
}

/// The execution of Surefire that runs a module's tests.
#[derive(Debug)]
pub(crate) struct SurefireExecution {
    pub id: String,
    /// The provider's class name.
    pub provider: String,
    /// The libraries that the provider adds to the tests' class path.
    pub provider_class_path: Vec<PathBuf>,
    /// False if each test class gets a JVM of its own.
    pub reuses_forks: bool,
}

impl SurefireExecution {
    pub(crate) const TESTNG_REASON: &str = "TestNG tests are not supported";

    pub(crate) fn uses_platform(&self) -> bool {
        self.provider.ends_with(".JUnitPlatformProvider")
    }

    /// Why Faultlens can run none of the provider's tests.
    pub(crate) fn get_unsupported_reason(&self) -> Option<String> {
        let provider = &self.provider;
        if provider.ends_with(".TestNGProvider") {
            Some(Self::TESTNG_REASON.to_owned())
        } else {
            let is_junit = provider.starts_with("org.apache.maven.surefire.junit");
            (!is_junit && !self.uses_platform())
                .then(|| format!("tests of the Surefire provider {provider} are not supported"))
        }
    }
}

impl Module {
    /// The only module of a project that sets `class-path` in faultlens.toml.
    pub(crate) fn from_class_path(workspace: &Workspace) -> Result<Self> {
        let mut module = Self {
            directory: workspace.sandbox_directory.clone(),
            source_roots: vec![workspace.sandbox_directory.clone()],
            ..Self::default()
        };
        for entry in workspace
            .config
            .class_path
            .iter()
            .flat_map(|entry| entry.split(':'))
            .filter(|entry| !entry.is_empty())
        {
            let path = Path::new(entry);
            let matching_paths = expand_glob(
                workspace,
                &workspace.sandbox_directory.join(
                    path.strip_prefix(&workspace.project_directory)
                        .unwrap_or(path),
                ),
            )?;
            ensure!(
                !matching_paths.is_empty(),
                "nothing matches `{entry}` of the `class-path` in faultlens.toml, after the build"
            );
            module.test_class_path.extend(matching_paths);
        }
        module.output_directories = module
            .list_project_class_directories(workspace)
            .cloned()
            .collect();
        module.compile_class_path = module.test_class_path.clone();
        module.compiler_options = vec!["-parameters".to_owned()];
        for directory in &module.output_directories {
            let classes = list_class_names(&to_host_path(workspace, directory));
            let test_classes = classes.iter().filter(|class| has_test_name(class));
            module
                .test_classes
                .extend(test_classes.map(|class| class.replace('/', ".")));
        }
        Ok(module)
    }

    /// The directories on the test class path that are inside the project.
    pub(crate) fn list_project_class_directories<'a>(
        &'a self,
        workspace: &'a Workspace,
    ) -> impl Iterator<Item = &'a PathBuf> {
        self.test_class_path.iter().filter(|entry| {
            entry.starts_with(&workspace.sandbox_directory)
                && to_host_path(workspace, entry).is_dir()
        })
    }

    /// The jar on its tests' class path whose name is `artifact` and a version.
    pub(crate) fn find_test_jar(&self, artifact: &str) -> Option<&PathBuf> {
        find_jar(&self.test_class_path, artifact)
    }

    /// The names of the launcher's classes for the test frameworks on the class path.
    pub(crate) fn list_frameworks(&self) -> Vec<&'static str> {
        let execution = self.surefire.as_ref();
        if execution.is_some_and(|surefire| surefire.get_unsupported_reason().is_some()) {
            return Vec::new();
        }
        let junit_jar_name = self
            .find_test_jar("junit")
            .or(self.find_test_jar("junit-dep"))
            .and_then(|jar| jar.file_name()?.to_str());
        let has_standalone_console = self
            .find_test_jar("junit-platform-console-standalone")
            .is_some();
        let present = [
            (
                "JUnit5",
                has_standalone_console || self.find_test_jar("junit-platform-launcher").is_some(),
            ),
            (
                "JUnit4",
                has_standalone_console
                    || junit_jar_name.is_some_and(|name| !name.starts_with("junit-3")),
            ),
            ("JUnit3", has_standalone_console || junit_jar_name.is_some()),
        ];
        present
            .into_iter()
            .filter_map(|(framework, present)| present.then_some(framework))
            .collect()
    }
}

pub(crate) fn find_jar<'a>(class_path: &'a [PathBuf], artifact: &str) -> Option<&'a PathBuf> {
    let has_artifact_name = |path: &&PathBuf| {
        let rest = path
            .file_stem()
            .and_then(|stem| stem.to_str()?.strip_prefix(artifact));
        rest.is_some_and(|rest| {
            rest.trim_start_matches('-')
                .chars()
                .next()
                .is_none_or(|next| next.is_ascii_digit())
        })
    };
    class_path
        .iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "jar"))
        .find(has_artifact_name)
}

/// Converts a path inside the sandbox to the path of the same file for this process.
pub(crate) fn to_host_path(workspace: &Workspace, path: &Path) -> PathBuf {
    path.strip_prefix(&workspace.sandbox_directory)
        .map_or(path.to_owned(), |relative| {
            workspace.copy.host_directory.join(relative)
        })
}

/// The index of the module that compiled `file`, and the output directory that holds its `classes`.
pub(crate) fn find_output_directory(
    workspace: &Workspace,
    modules: &[Module],
    file: &str,
    classes: &[String],
) -> Option<(usize, PathBuf)> {
    let (file, class) = (
        workspace.sandbox_directory.join(file),
        format!("{}.class", classes.first()?),
    );
    let owners = modules.iter().enumerate().filter(|(_, module)| {
        module
            .source_roots
            .iter()
            .any(|root| file.starts_with(root))
    });
    let mut candidates = owners.flat_map(|(index, module)| {
        module
            .output_directories
            .iter()
            .map(move |directory| (index, directory.clone()))
    });
    candidates.find(|(_, directory)| to_host_path(workspace, directory).join(&class).exists())
}

/// The relative paths, without `.class`, of the class files under the host path `directory`.
pub(crate) fn list_class_names(directory: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(directory)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let to_class_name = |entry: walkdir::DirEntry| {
        Some(
            entry
                .path()
                .strip_prefix(directory)
                .ok()?
                .to_str()?
                .strip_suffix(".class")?
                .to_owned(),
        )
    };
    entries
        .filter_map(to_class_name)
        .filter(|name| !name.contains('-'))
        .collect()
}

/// Whether Surefire's default patterns select a class, such as `org/example/MainTest`.
fn has_test_name(class: &str) -> bool {
    let name = class.rsplit('/').next().unwrap_or(class);
    let suffixes = ["Test", "Tests", "TestCase"];
    !name.contains('$')
        && (name.starts_with("Test") || suffixes.iter().any(|suffix| name.ends_with(suffix)))
}

/// As in Java's own class path, only the last component of `entry` can be a glob.
fn expand_glob(workspace: &Workspace, entry: &Path) -> Result<Vec<PathBuf>> {
    if to_host_path(workspace, entry).exists() {
        return Ok(vec![entry.components().collect()]);
    }
    let (directory, name) = entry
        .parent()
        .zip(entry.file_name())
        .unwrap_or((entry, "".as_ref()));
    let pattern = Glob::new(&name.to_string_lossy())?.compile_matcher();
    let entries = walkdir::WalkDir::new(to_host_path(workspace, directory))
        .min_depth(1)
        .max_depth(1)
        .sort_by_file_name();
    let matching = entries
        .into_iter()
        .flatten()
        .filter(|candidate| pattern.is_match(candidate.file_name()));
    Ok(matching
        .map(|candidate| directory.join(candidate.file_name()))
        .collect())
}
