//! Runs the user's `git` on a project's repository, read-only.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs git in `project` without taking locks, and returns its standard output.
pub fn run_git(project: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "--literal-pathspecs"])
        .args(arguments)
        .current_dir(project);
    run_command(&mut git)
}

/// Runs `git`, and returns its standard output. If it fails, the error holds its standard error.
pub fn run_command(git: &mut Command) -> Result<Vec<u8>> {
    let result = git.output().context("cannot start git")?;
    ensure!(
        result.status.success(),
        "git: {}",
        String::from_utf8_lossy(&result.stderr).trim()
    );
    Ok(result.stdout)
}

pub fn run_git_for_text(project: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&run_git(project, arguments)?)
        .trim_end()
        .to_owned())
}

/// Returns the hash of HEAD, if the project is tracked by git.
pub fn find_head_commit(project: &Path) -> Option<String> {
    run_git(project, &["cat-file", "-e", "HEAD:./"]).ok()?;
    run_git_for_text(project, &["rev-parse", "HEAD"]).ok()
}

/// By path relative to `project`. Empty outside a repository.
pub(crate) fn list_tracked_files(project: &Path) -> HashSet<String> {
    let listing = run_git_for_text(project, &["ls-files", "-z", "--recurse-submodules"]);
    let listing = listing.unwrap_or_default();
    listing.split_terminator('\0').map(String::from).collect()
}

/// Returns the full hash of the commit that `revision` names.
pub fn resolve_commit(project: &Path, revision: &str) -> Result<String> {
    let specifier = format!("{revision}^{{commit}}");
    run_git_for_text(
        project,
        &["rev-parse", "--verify", "--end-of-options", &specifier],
    )
    .with_context(|| format!("`{revision}` is not a revision of {}", project.display()))
}

pub fn count_commits_since(project: &Path, revision: &str) -> Result<u32> {
    let range = format!("{}..HEAD", resolve_commit(project, revision)?);
    Ok(run_git_for_text(project, &["rev-list", "--count", &range])?.parse()?)
}
