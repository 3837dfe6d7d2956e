//! Which version of the program the scratch copy is turned into.

use std::fs;
use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use faultlens_adapter::instrumentation_map::SourceFile;
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Language, git, source_filter};
use faultlens_core::case::Sources;

use crate::revision;
use crate::snapshot::Snapshot;

#[derive(Clone, Copy)]
pub enum SourceVersion<'a> {
    WorkingTree,
    /// All files but the tests are taken from this git revision.
    Revision(&'a str),
    /// The working tree, with this patch reverted in all files but the tests.
    RevertedFix(&'a [u8]),
    /// The working tree, with a case's sources in place of the current ones.
    Stored(&'a Sources),
}

/// How the scratch copy differs from the working tree.
#[derive(Default)]
pub struct Provenance {
    /// The commit that was checked out, and the number of commits from it to HEAD.
    pub earlier_revision: Option<(String, u32)>,
    /// The files in which a fix was reverted, with their text before that.
    pub fixed_sources: Option<Vec<SourceFile>>,
}

/// Turns the scratch copy into `version`. The snapshot is taken before a fix is reverted.
pub fn check_out(
    workspace: &mut Workspace,
    language: &dyn Language,
    version: SourceVersion,
) -> Result<(Snapshot, Provenance)> {
    let mut provenance = Provenance::default();
    match version {
        SourceVersion::Revision(name) => {
            provenance.earlier_revision = Some(revision::checkout_revision(workspace, name)?);
            restore_inline_tests(workspace, language)?;
        }
        SourceVersion::Stored(sources) => {
            write_stored_sources(workspace, language, sources)?;
            restore_inline_tests(workspace, language)?;
        }
        SourceVersion::WorkingTree | SourceVersion::RevertedFix(_) => {}
    }
    let snapshot = Snapshot::new(workspace, language);
    if let SourceVersion::RevertedFix(patch) = version {
        provenance.fixed_sources = Some(revert_fix(workspace, language, patch)?);
        workspace.copy.files = workspace.copy.list_files();
        restore_inline_tests(workspace, language)?;
    }
    Ok((snapshot, provenance))
}

/// A case's sources are untrusted, so later builds are sandboxed.
fn write_stored_sources(
    workspace: &Workspace,
    language: &dyn Language,
    sources: &Sources,
) -> Result<()> {
    workspace.executor.enable_build_sandbox();
    let is_copied =
        |path: &String| language.is_source_file(path) && workspace.copy.files.contains(path);
    let mut copied = sources.iter().filter(|(path, _)| is_copied(path));
    copied.try_for_each(|(path, text)| workspace.copy.write(path, text))
}

/// Puts the working tree's inline tests into each source file that was replaced by an earlier version.
fn restore_inline_tests(workspace: &Workspace, language: &dyn Language) -> Result<()> {
    for path in workspace
        .copy
        .files
        .iter()
        .filter(|path| language.is_source_file(path))
    {
        if let (Ok(earlier), Ok(current)) = (
            workspace.copy.read(path),
            fs::read(workspace.project_directory.join(path)),
        ) && earlier != current
        {
            workspace
                .copy
                .write(path, &language.merge_inline_tests(&earlier, &current)?)?;
        }
    }
    Ok(())
}

/// Reverts `patch` in the copy's source files. Returns those files with their text before that.
fn revert_fix(
    workspace: &Workspace,
    language: &dyn Language,
    patch: &[u8],
) -> Result<Vec<SourceFile>> {
    // An entry is "ADDED<tab>REMOVED<tab>PATH".
    let listing = run_git_apply(workspace, patch, &["--numstat".into(), "-z".into()])?;
    let paths = listing
        .split('\0')
        .filter_map(|entry| entry.splitn(3, '\t').nth(2));
    let is_program_source = |path: &&str| {
        language.is_source_file(path)
            && !source_filter::is_test_path(path)
            && workspace.copy.contains(path)
    };
    let fixed = paths
        .filter(is_program_source)
        .map(|path| Ok(SourceFile::new(path, workspace.copy.read(path)?)))
        .collect::<Result<Vec<_>>>()?;
    ensure!(
        !fixed.is_empty(),
        "the fix changes none of the program's source files. Its paths must start at the project's \
         directory, after a prefix such as a/."
    );
    let format_include_option =
        |source: &SourceFile| format!("--include={}", globset::escape(&source.path));
    let options: Vec<_> = fixed
        .iter()
        .map(format_include_option)
        .chain(["--reverse".into()])
        .collect();
    run_git_apply(workspace, patch, &options)
        .context("the fix cannot be reverted. Check out a version that contains it, with its lines unchanged")?;
    for source in fixed
        .iter()
        .filter(|source| workspace.copy.contains(&source.path))
    {
        workspace.copy.touch(&source.path)?;
    }
    Ok(fixed)
}

/// `git apply` needs no repository, and writes to no path outside its working directory.
fn run_git_apply(workspace: &Workspace, patch: &[u8], options: &[String]) -> Result<String> {
    let mut file = tempfile::NamedTempFile::new_in(&workspace.support_directory)?;
    file.write_all(patch)?;
    let output = git::run_command(
        Command::new("git")
            .args(["apply", "--ignore-whitespace"])
            .args(options)
            .arg(file.path())
            .current_dir(&workspace.copy.host_directory)
            .env("GIT_DIR", workspace.support_directory.join("no-repository")),
    )?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}
