//! Turns the scratch copy into an earlier git revision.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use faultlens_adapter::git::{count_commits_since, resolve_commit, run_git, run_git_for_text};
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{config, source_filter};
use faultlens_sandbox::tree;

/// Turns the copy into `revision`, except for the current tests and settings. Returns the commit's
/// full hash, and the number of commits from it to HEAD.
pub fn checkout_revision(workspace: &mut Workspace, revision: &str) -> Result<(String, u32)> {
    let project = &workspace.project_directory;
    let commit = resolve_commit(project, revision)?;
    let commit_distance = count_commits_since(project, &commit)?;

    let scripts = tree::compile_globs(&workspace.config.tests)?;
    let listing = run_git_for_text(project, &["ls-tree", "-r", "-z", &commit])?;
    // An entry is "MODE TYPE OBJECT<tab>PATH". Links and submodules are left unchanged.
    let entries = listing
        .split('\0')
        .filter_map(|entry| entry.split_once('\t'));
    let revision_files: Vec<(&str, &str)> = entries
        .filter(|(header, _)| header.starts_with("100"))
        .collect();
    let tracked = run_git_for_text(project, &["ls-files", "-z"])?;
    let is_kept = |path: &str| {
        source_filter::is_test_path(path) || scripts.is_match(path) || path == config::FILE_NAME
    };

    let paths: HashSet<&str> = revision_files.iter().map(|(_, path)| *path).collect();
    for path in tracked
        .split('\0')
        .filter(|path| !is_kept(path) && !paths.contains(path))
    {
        if workspace
            .copy
            .files
            .binary_search_by(|file| file.as_str().cmp(path))
            .is_ok()
        {
            workspace.copy.remove(path)?;
        }
    }
    let changed = run_git_for_text(
        project,
        &[
            "diff-index",
            "--name-only",
            "--relative",
            "--no-renames",
            "-z",
            &commit,
        ],
    )?;
    let changed: HashSet<&str> = changed.split('\0').collect();
    for (header, path) in revision_files
        .iter()
        .filter(|(_, path)| changed.contains(path) && !is_kept(path))
    {
        let text = run_git(
            project,
            &["cat-file", "blob", &format!("{commit}:./{path}")],
        )?;
        if workspace.copy.read(path).ok().as_ref() != Some(&text) {
            workspace.copy.write(path, &text)?;
            let mode = if header.starts_with("100755") {
                0o755
            } else {
                0o644
            };
            fs::set_permissions(
                workspace.copy.host_directory.join(path),
                fs::Permissions::from_mode(mode),
            )?;
        }
    }
    workspace.copy.files = workspace.copy.list_files();
    Ok((commit, commit_distance))
}
