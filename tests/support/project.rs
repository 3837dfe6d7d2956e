//! A temporary copy of a fixture project, and the binary run on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use faultlens_core::case::{CellStatus, Mutant, MutantMatrix};
use faultlens_core::{Case, Files};
use tempfile::TempDir;

/// Holds `project/`, in which commands run, and beside it `case/` and their temporary directory.
pub struct Project {
    parent_directory: TempDir,
}

impl Project {
    pub fn create_empty() -> Self {
        let project = Self {
            parent_directory: TempDir::new().unwrap(),
        };
        for directory in [project.root(), project.get_sibling_path("tmp")] {
            fs::create_dir(directory).unwrap();
        }
        project
    }

    /// Copies `tests/fixtures/<fixture>`.
    pub fn from_fixture(fixture: &str) -> Self {
        let project = Self::create_empty();
        let fixture_directory = crate::get_repository_root()
            .join("tests/fixtures")
            .join(fixture)
            .join(".");
        project.run_command(
            true,
            project
                .create_command("cp")
                .arg("-R")
                .arg(fixture_directory)
                .arg("."),
        );
        project
    }

    pub fn root(&self) -> PathBuf {
        self.get_sibling_path("project")
    }

    pub fn get_sibling_path(&self, name: &str) -> PathBuf {
        self.parent_directory.path().join(name)
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        let path = self.root().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Replaces the first `old` in a file.
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.root().join(file)).unwrap();
        assert!(text.contains(old), "{file} lacks {old}");
        self.write(file, text.replacen(old, new, 1));
    }

    /// A command for `program`, whose working directory is the project.
    pub fn create_command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.root())
            .env("TMPDIR", self.get_sibling_path("tmp"));
        command
    }

    /// Runs a `faultlens` command that must succeed. Returns its standard output and error.
    pub fn run(&self, arguments: &[&str]) -> (String, String) {
        self.run_command(
            true,
            self.create_command(crate::get_binary_path())
                .args(arguments),
        )
    }

    /// Runs a `faultlens` command that must fail, and returns its standard error.
    pub fn run_expecting_failure(&self, arguments: &[&str]) -> String {
        self.run_command(
            false,
            self.create_command(crate::get_binary_path())
                .args(arguments),
        )
        .1
    }

    pub fn run_command(&self, expects_success: bool, command: &mut Command) -> (String, String) {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(
            output.status.success(),
            expects_success,
            "{command:?}\n{stdout}{stderr}"
        );
        (stdout, stderr)
    }

    /// Runs `mutate` or `locate` with the case `name` beside the project, and reads that case.
    pub fn run_and_read_case(&self, name: &str, arguments: &[&str]) -> Case {
        self.run(&[arguments, &["--out", &format!("../{name}")]].concat());
        read_case(&self.get_sibling_path(name))
    }

    /// The contents of each file under the sibling directory `name`, which may be `project`.
    pub fn read_files(&self, get_relative_path: &str) -> BTreeMap<String, Vec<u8>> {
        read_tree(&self.get_sibling_path(get_relative_path))
    }
}

fn read_tree(directory: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(directory)
        .into_iter()
        .map(Result::unwrap);
    let get_relative_path = |path: &Path| {
        path.strip_prefix(directory)
            .unwrap()
            .to_string_lossy()
            .into_owned()
    };
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            (
                get_relative_path(file.path()),
                fs::read(file.path()).unwrap(),
            )
        })
        .collect()
}

pub fn read_case(directory: &Path) -> Case {
    let mut files = Files::default();
    for (path, bytes) in read_tree(directory) {
        files.add_bytes(&path, bytes).unwrap();
    }
    Case::read(&files).unwrap()
}

/// Each mutant, with its non-empty cells by test name.
pub fn list_kills(matrix: &MutantMatrix) -> Vec<(Mutant<'_>, BTreeMap<&str, CellStatus>)> {
    let get_cells = |mutant| {
        let row = matrix.cells.get_row(matrix.get_pattern(mutant));
        row.into_iter()
            .map(|cell| (matrix.tests.name(cell.test()), cell.status()))
            .collect()
    };
    matrix
        .mutants
        .ids()
        .map(|mutant| (matrix.mutants.get(mutant), get_cells(mutant)))
        .collect()
}
