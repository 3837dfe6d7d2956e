//! A Cargo project's packages and targets, and the paths by which Cargo and the compiler name its files.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::{DependencyKind, MetadataCommand, Package, Target, TargetKind};
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;

use super::options::BuildCommand;

pub(crate) const MANIFEST_FILE: &str = "Cargo.toml";
const LOCK_FILE: &str = "Cargo.lock";

#[derive(Clone, Debug)]
pub(crate) struct Packages {
    /// The project's directory, as Cargo sees it.
    pub project_directory: PathBuf,
    /// The manifest that Cargo is given.
    pub manifest_path: PathBuf,
    /// The root of Cargo's workspace, where the compiler runs.
    pub cargo_workspace_root: PathBuf,
    /// The target directory and the build directory of the user's configuration.
    pub output_directories: Vec<PathBuf>,
    /// The workspace's packages that are in the project's directory.
    pub members: Vec<Package>,
}

/// False for tests, benchmarks and examples, and for build scripts and procedural macros, which
/// run during the build.
pub(crate) fn is_program_target(target: &Target) -> bool {
    use TargetKind::{Bench, CustomBuild, Example, ProcMacro, Test};
    !matches!(
        target.kind.first(),
        Some(Test | Bench | Example | CustomBuild | ProcMacro)
    )
}

/// nextest's binary id, which its JUnit reports give as the class name.
pub(crate) fn format_binary_id(target: &Target, package_name: &str) -> String {
    match target.kind.first() {
        Some(TargetKind::Test) => format!("{package_name}::{}", target.name),
        Some(kind @ (TargetKind::Bin | TargetKind::Bench | TargetKind::Example)) => {
            format!("{package_name}::{kind}/{}", target.name)
        }
        _ => package_name.to_owned(),
    }
}

impl Packages {
    pub(crate) fn read(workspace: &Workspace, command: &BuildCommand) -> Result<Self> {
        let project_directory = match find_enclosing_workspace(&workspace.project_directory) {
            Some(cargo_workspace_root) => create_workspace_mirror(workspace, cargo_workspace_root)?,
            None => workspace.sandbox_directory.clone(),
        };
        let manifest = Path::new(command.manifest_path.as_deref().unwrap_or(MANIFEST_FILE));
        let manifest = project_directory.join(
            manifest
                .strip_prefix(&workspace.project_directory)
                .unwrap_or(manifest),
        );
        let arguments = [
            "metadata",
            "--no-deps",
            "--format-version=1",
            "--manifest-path",
            &manifest.to_string_lossy(),
        ];
        let log = workspace
            .executor
            .run_build_step(&command.apply_env(Invocation::new("cargo", arguments)))?
            .require_success("Cargo cannot read the project.")?;
        let json = log
            .lines()
            .find(|line| line.starts_with('{'))
            .unwrap_or_default();
        let metadata =
            MetadataCommand::parse(json).context("cannot parse the output of `cargo metadata`")?;
        let mut members = metadata.packages;
        members.retain(|package| package.manifest_path.starts_with(&project_directory));
        Ok(Self {
            project_directory,
            manifest_path: manifest,
            cargo_workspace_root: metadata.workspace_root.into(),
            output_directories: (metadata.build_directory.into_iter())
                .chain([metadata.target_directory])
                .map(PathBuf::from)
                .collect(),
            members,
        })
    }

    pub(crate) fn is_single_package(&self) -> bool {
        matches!(&self.members[..], [package] if package.manifest_path == self.manifest_path)
    }

    pub(crate) fn get_lockfile_path(&self) -> PathBuf {
        self.cargo_workspace_root.join(LOCK_FILE)
    }

    /// Converts a path in the compiler's output to one relative to the project. `None` if it is outside.
    pub(crate) fn to_project_path(&self, path: impl AsRef<Path>) -> Option<String> {
        let mut normalized_path = PathBuf::new();
        for component in self.cargo_workspace_root.join(path).components() {
            match component {
                Component::ParentDir => drop(normalized_path.pop()),
                _ => normalized_path.push(component),
            }
        }
        Some(
            normalized_path
                .strip_prefix(&self.project_directory)
                .ok()?
                .to_str()?
                .to_owned(),
        )
    }

    /// The crate roots, relative to the project, of the targets that `is_selected` accepts.
    pub(crate) fn list_crate_roots(
        &self,
        is_selected: impl Fn(&Target) -> bool,
    ) -> BTreeSet<String> {
        let targets = self.members.iter().flat_map(|package| &package.targets);
        targets
            .filter(|target| is_selected(target))
            .filter_map(|target| self.to_project_path(&target.src_path))
            .collect()
    }

    /// The names of the packages that are only dev-dependencies or build dependencies.
    pub(crate) fn list_test_libraries(&self) -> BTreeSet<String> {
        let list_dependencies = || {
            self.members
                .iter()
                .flat_map(|package| &package.dependencies)
        };
        let is_test_only = |name: &str| {
            list_dependencies().all(|dependency| {
                dependency.name != name || dependency.kind != DependencyKind::Normal
            })
        };
        list_dependencies()
            .map(|dependency| dependency.name.clone())
            .filter(|name| is_test_only(name))
            .collect()
    }
}

/// The ancestor of `project` whose manifest has a `[workspace]`, unless the project's own has.
fn find_enclosing_workspace(project: &Path) -> Option<&Path> {
    let is_workspace_root = |directory: &&Path| {
        let manifest = fs::read_to_string(directory.join(MANIFEST_FILE)).unwrap_or_default();
        manifest
            .parse::<toml::Table>()
            .is_ok_and(|table| table.contains_key("workspace"))
    };
    project
        .ancestors()
        .find(is_workspace_root)
        .filter(|&root| root != project)
}

/// Cargo writes Cargo.lock in `cargo_workspace_root`, which is outside the copy. This creates a mirror
/// of that directory from symbolic links, with a private Cargo.lock and a link to the copy.
/// Returns the project's path in the mirror.
fn create_workspace_mirror(workspace: &Workspace, cargo_workspace_root: &Path) -> Result<PathBuf> {
    let (mut original_directory, mut mirror_directory) = (
        cargo_workspace_root.to_owned(),
        workspace.support_directory.join("workspace"),
    );
    for component in workspace
        .project_directory
        .strip_prefix(cargo_workspace_root)?
    {
        fs::create_dir(&mirror_directory)?;
        for entry in fs::read_dir(&original_directory)? {
            let name = entry?.file_name();
            if name == LOCK_FILE {
                fs::write(
                    mirror_directory.join(LOCK_FILE),
                    fs::read(original_directory.join(LOCK_FILE))?,
                )?;
            } else if name != component {
                symlink(original_directory.join(&name), mirror_directory.join(&name))?;
            }
        }
        original_directory.push(component);
        mirror_directory.push(component);
    }
    symlink(&workspace.sandbox_directory, &mirror_directory)?;
    Ok(mirror_directory)
}
