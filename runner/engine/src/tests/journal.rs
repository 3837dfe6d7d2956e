use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::fake_project::{FakeProject, PROJECT_DIRECTORY};
use super::{PROGRAM, edit_program};
use crate::journal::{ForeignFileError, KILL_JOURNAL_NAME, merge_journals};
use crate::selection::{Selection, Shard};

fn create_journal_path() -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(KILL_JOURNAL_NAME);
    (directory, path)
}

#[test]
fn unchanged_project_reuses_every_cell() {
    let ((_directory, path), project) = (create_journal_path(), FakeProject::new(PROGRAM));
    let (first, second) = (project.run_matrix(&path), project.run_matrix(&path));
    assert!(first.executed_cell_count > 0);
    assert_eq!(second.executed_cell_count, 0);
    assert_eq!(
        (first.kills, first.signatures),
        (second.kills, second.signatures)
    );
}

#[test]
fn truncated_journal_resumes_to_the_same_file() {
    let ((_directory, path), project) = (create_journal_path(), FakeProject::new(PROGRAM));
    let complete = project.run_matrix(&path);
    let bytes = fs::read(&path).unwrap();
    let mut cell_counts = Vec::new();
    for length in (0..bytes.len()).step_by(61) {
        fs::write(&path, &bytes[..length]).unwrap();
        let resumed = project.run_matrix(&path);
        assert_eq!(resumed.kills, complete.kills);
        assert_eq!(fs::read(&path).unwrap(), bytes);
        cell_counts.push(resumed.executed_cell_count);
    }
    assert!(cell_counts.iter().rev().is_sorted(), "{cell_counts:?}");
    assert!(cell_counts[cell_counts.len() - 1] < complete.executed_cell_count);
}

#[test]
fn cell_is_rerun_if_only_its_mutant_enters_the_edited_function() {
    let (_directory, path) = create_journal_path();
    let without_large_test = edit_program("def test_large():\n    check scale 9 20\n", "");
    let before = FakeProject::new(&without_large_test).run_matrix(&path);
    let after = FakeProject::new(&without_large_test.replace("mul 2", "mul 1")).run_matrix(&path);
    assert_eq!(after.executed_cell_count, 1);
    assert_ne!(
        after.kills.values().flatten().count(),
        before.kills.values().flatten().count()
    );
}

#[test]
fn changed_input_invalidates_every_cell() {
    let ((_directory, path), mut project) = (create_journal_path(), FakeProject::new(PROGRAM));
    let cell_count = project.run_matrix(&path).executed_cell_count;
    project.inputs.digests.insert("data.txt".into(), 1);
    assert_eq!(project.run_matrix(&path).executed_cell_count, cell_count);
}

#[test]
fn merged_shard_journals_equal_the_journal_of_one_run() {
    let ((directory, path), project) = (create_journal_path(), FakeProject::new(PROGRAM));
    project.run_matrix(&path);
    let shard_paths = [1, 2, 3].map(|index| {
        let shard_path = directory.path().join(index.to_string());
        let shard = Some(Shard { index, count: 3 });
        project.run_selection(
            &shard_path,
            &Selection {
                shard,
                ..Selection::default()
            },
        );
        shard_path
    });
    let merged_path = directory.path().join("merged");
    merge_journals(&shard_paths, &merged_path).unwrap();
    assert_eq!(fs::read(merged_path).unwrap(), fs::read(path).unwrap());
}

#[test]
fn external_file_that_only_a_mutant_opens_is_an_unnamed_input() {
    let (directory, path) = create_journal_path();
    let external_file = directory.path().join("secret.txt");
    fs::write(&external_file, "1").unwrap();
    let project = FakeProject::new(PROGRAM).with_opened_file(&external_file);
    let cell_count = project.run_matrix(&path).executed_cell_count;
    assert!(!fs::read_to_string(&path).unwrap().contains("secret"));
    assert_eq!(project.run_matrix(&path).executed_cell_count, 0);

    fs::write(&external_file, "22").unwrap();
    assert_eq!(project.run_matrix(&path).executed_cell_count, cell_count);
    assert_eq!(project.run_matrix(&path).executed_cell_count, 0);
    fs::remove_file(&external_file).unwrap();
    assert_eq!(project.run_matrix(&path).executed_cell_count, cell_count);
}

#[test]
fn ignored_file_is_an_input_only_if_a_mutant_opens_it() {
    let (_directory, path) = create_journal_path();
    let mut project =
        FakeProject::new(PROGRAM).with_opened_file(&Path::new(PROJECT_DIRECTORY).join("opened"));
    let mut run_with_digests = |opened_digest, unopened_digest| {
        project.inputs.unread_files = [
            ("opened".into(), opened_digest),
            ("unopened".into(), unopened_digest),
        ]
        .into();
        project.run_matrix(&path).executed_cell_count
    };
    let cell_count = run_with_digests(1, 1);
    assert_eq!(run_with_digests(1, 2), 0);
    assert_eq!(run_with_digests(2, 2), cell_count);
}

#[test]
fn failed_tracing_prevents_reuse() {
    let ((_directory, path), mut project) = (create_journal_path(), FakeProject::new(PROGRAM));
    project.opened_files = None;
    let cell_count = project.run_matrix(&path).executed_cell_count;
    assert_eq!(project.run_matrix(&path).executed_cell_count, cell_count);
}

#[test]
fn foreign_file_is_never_replaced() {
    for name in [".journal", ".journal.partial"] {
        let (directory, path) = create_journal_path();
        let foreign_file = directory.path().join(name);
        fs::write(&foreign_file, "notes").unwrap();
        let result = FakeProject::new(PROGRAM).open_journal(&path, &[]);
        assert!(result.is_err_and(|error| error.is::<ForeignFileError>()));
        assert_eq!(fs::read_to_string(foreign_file).unwrap(), "notes");
    }
}
