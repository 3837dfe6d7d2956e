//! The source files and errors of each crate in the latest build, as the compiler wrapper recorded them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use faultlens_adapter::workspace::Workspace;
use serde::Deserialize;

use super::packages::{Packages, is_program_target};

/// The files that the program's crates were compiled from, each with its edition.
pub(crate) type CompiledFiles = BTreeMap<String, u32>;

pub(crate) struct CompilerError {
    pub code: String,
    pub message: String,
    /// Files and byte ranges, primary span first, each followed by the call sites of its macro expansions.
    pub spans_by_file: Vec<(String, Range<usize>)>,
}

/// rustc's notification of an output file, which Cargo does not forward.
#[derive(Deserialize)]
struct ArtifactNotification {
    artifact: PathBuf,
    emit: String,
}

fn get_units_directory(workspace: &Workspace) -> PathBuf {
    workspace.support_directory.join("units")
}

pub(crate) fn clear_units(workspace: &Workspace) -> Result<()> {
    fs::remove_dir_all(get_units_directory(workspace)).ok();
    Ok(fs::create_dir(get_units_directory(workspace))?)
}

/// One run of the compiler.
struct CompilationUnit {
    /// One per line.
    arguments: String,
    /// One JSON message per line. Empty unless the crate is the project's own.
    messages: String,
}

impl CompilationUnit {
    /// The argument after each `option`.
    fn get_values(&self, option: &str) -> impl Iterator<Item = &str> {
        let pairs = self.arguments.lines().zip(self.arguments.lines().skip(1));
        pairs.filter_map(move |(name, value)| (name == option).then_some(value))
    }

    fn get_crate_name(&self) -> &str {
        self.get_values("--crate-name").next().unwrap_or_default()
    }

    fn is_build_script(&self) -> bool {
        self.get_crate_name().starts_with("build_script_")
    }

    /// The crate names of its direct dependencies, from `--extern ALIAS=DIRECTORY/libNAME-HASH.rlib`.
    fn list_dependencies(&self) -> impl Iterator<Item = &str> {
        self.get_values("--extern").filter_map(|value| {
            let file_name = value.rsplit_once('/')?.1;
            file_name.strip_prefix("lib")?.split(['-', '.']).next()
        })
    }

    /// The project's files that the compiler read.
    fn list_files(&self, workspace: &Workspace, packages: &Packages) -> Result<Vec<String>> {
        let lines = self.messages.lines();
        let outputs =
            lines.filter_map(|line| serde_json::from_str::<ArtifactNotification>(line).ok());
        let mut files = Vec::new();
        for output in outputs.filter(|output| output.emit == "dep-info") {
            let relative_path = output.artifact.strip_prefix(&workspace.sandbox_directory)?;
            let rules = fs::read_to_string(workspace.copy.host_directory.join(relative_path))?;
            let paths = rules.lines().filter_map(|line| line.strip_suffix(':'));
            files.extend(
                paths.filter_map(|path| packages.to_project_path(path.replace("\\ ", " "))),
            );
        }
        Ok(files)
    }
}

fn read_units(workspace: &Workspace) -> Result<Vec<CompilationUnit>> {
    let read_text = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let mut units = Vec::new();
    for entry in fs::read_dir(get_units_directory(workspace))? {
        let path = entry?.path();
        if path.extension().is_none() {
            units.push(CompilationUnit {
                messages: read_text(path.with_extension("messages")).unwrap_or_default(),
                arguments: read_text(path)?,
            });
        }
    }
    Ok(units)
}

pub(crate) fn list_compiled_files(
    workspace: &Workspace,
    packages: &Packages,
) -> Result<CompiledFiles> {
    let non_program_roots = packages.list_crate_roots(|target| !is_program_target(target));
    let is_non_program_argument = |word: &str| {
        word == "proc_macro"
            || packages
                .to_project_path(word)
                .is_some_and(|file| non_program_roots.contains(&file))
    };
    let mut compiled_files = CompiledFiles::new();
    for unit in read_units(workspace)? {
        if unit.is_build_script() || unit.arguments.lines().any(is_non_program_argument) {
            continue;
        }
        let mut arguments = unit.arguments.lines();
        let edition = arguments.find_map(|word| word.strip_prefix("--edition=")?.parse().ok());
        let files = unit.list_files(workspace, packages)?.into_iter();
        compiled_files.extend(files.map(|file| (file, edition.unwrap_or(2015))));
    }
    Ok(compiled_files)
}

/// The project's files that are compiled into build scripts, procedural macros or their dependencies.
pub(crate) fn list_build_files(
    workspace: &Workspace,
    packages: &Packages,
) -> Result<BTreeSet<String>> {
    let has_type =
        |unit: &CompilationUnit, kind| unit.get_values("--crate-type").any(|value| value == kind);
    let (mut pending, mut libraries): (Vec<_>, Vec<_>) = read_units(workspace)?
        .into_iter()
        .partition(|unit| unit.is_build_script() || has_type(unit, "proc-macro"));
    libraries.retain(|unit| unit.get_values("--crate-type").any(|kind| kind != "bin"));
    let mut files = BTreeSet::new();
    while let Some(unit) = pending.pop() {
        files.extend(unit.list_files(workspace, packages)?);
        for name in unit.list_dependencies() {
            pending.extend(libraries.extract_if(.., |library| library.get_crate_name() == name));
        }
    }
    Ok(files)
}

pub(crate) fn read_compiler_errors(
    workspace: &Workspace,
    packages: &Packages,
) -> Result<Vec<CompilerError>> {
    let units = read_units(workspace)?;
    let lines = units.iter().flat_map(|unit| unit.messages.lines());
    let diagnostics = lines.filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
    let convert_diagnostic = |mut diagnostic: Diagnostic| {
        diagnostic.spans.sort_by_key(|span| !span.is_primary);
        let notes = diagnostic
            .children
            .iter()
            .filter(|child| child.level == DiagnosticLevel::Note);
        let spans = diagnostic
            .spans
            .iter()
            .chain(notes.flat_map(|note| &note.spans));
        let spans = spans.flat_map(|span| {
            std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span))
        });
        let spans_by_file = spans
            .filter_map(|span| {
                Some((
                    packages.to_project_path(&span.file_name)?,
                    span.byte_start as usize..span.byte_end as usize,
                ))
            })
            .collect();
        CompilerError {
            code: diagnostic.code.map(|code| code.code).unwrap_or_default(),
            message: diagnostic.message,
            spans_by_file,
        }
    };
    Ok(diagnostics
        .filter(|diagnostic| diagnostic.level == DiagnosticLevel::Error)
        .map(convert_diagnostic)
        .collect())
}
