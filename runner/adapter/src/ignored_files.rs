//! Which of a project's files git ignores. They are private or generated.

use std::collections::HashSet;
use std::path::Path;

/// The ignored files, links and directories that were copied from `project` to `copy`. The project's own
/// .gitignore files apply even outside a repository, and a tracked file is never ignored.
pub(crate) fn find_ignored_files(
    project: &Path,
    copy: &Path,
    tracked: &HashSet<String>,
) -> HashSet<String> {
    let (root, copy_root) = (project.to_owned(), copy.to_owned());
    let was_copied = move |entry: &ignore::DirEntry| {
        let relative = entry.path().strip_prefix(&root);
        relative.is_ok_and(|path| copy_root.join(path).symlink_metadata().is_ok())
    };
    let walk = ignore::WalkBuilder::new(project)
        .hidden(false)
        .ignore(false)
        .require_git(false)
        .parents(!tracked.is_empty())
        .filter_entry(was_copied)
        .build();
    let get_path = |entry: ignore::DirEntry| get_relative_path(entry.path(), project);
    let visible: HashSet<String> = walk.flatten().filter_map(get_path).collect();
    let entries = walkdir::WalkDir::new(copy)
        .min_depth(1)
        .into_iter()
        .flatten();
    entries
        .filter_map(|entry| get_relative_path(entry.path(), copy))
        .filter(|path| !tracked.contains(path))
        .filter(|path| !visible.contains(path) || is_environment_file(path))
        .collect()
}

fn get_relative_path(path: &Path, root: &Path) -> Option<String> {
    Some(path.strip_prefix(root).ok()?.to_str()?.to_owned())
}

/// Such a file holds secrets by convention, whether or not a .gitignore names it.
pub fn is_environment_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name == ".env" || name.starts_with(".env.")
}
