//! The files that the journal depends on, and the files that it must not replace.

use std::fs;

use faultlens_tests::Project;

use crate::refresh::refresh_and_compare;

/// `get_limit` opens `fallback_path` only under a mutant of its condition.
fn create_project_with_fallback(project: &Project, fallback_path: &str) {
    project.write(
        "faultlens.toml",
        "build = 'cc -o limit limit.c'\n[[test]]\nrun = './limit'\n",
    );
    project.write(".gitignore", "private-*\n");
    let source = r#"#include <stdio.h>
int get_limit(int is_missing) {
    if (is_missing)
        return fgetc(fopen("FALLBACK", "r"));
    return 'a';
}
int main(int count, char **arguments) {
    return get_limit(arguments[count] != NULL) != 'a';
}
"#;
    project.write("limit.c", source.replace("FALLBACK", fallback_path));
}

#[test]
fn file_that_only_a_mutant_opens_is_an_input_of_the_journal() {
    // The sandbox has its own /tmp, so the external file must lie elsewhere.
    let external_directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for is_external in [false, true] {
        let project = Project::create_empty();
        let path = match is_external {
            true => external_directory.path().join("private-limit"),
            false => project.root().join("private-limit"),
        };
        create_project_with_fallback(&project, path.to_str().unwrap());
        fs::write(&path, "a").unwrap();
        let before = project.run_and_read_case("case", &["mutate"]).kills;
        assert_eq!(refresh_and_compare(&project)[0], 0);

        fs::write(&path, "b").unwrap();
        refresh_and_compare(&project);
        assert_ne!(project.run_and_read_case("case", &["mutate"]).kills, before);
        let journal = fs::read_to_string(project.get_sibling_path("case/.journal")).unwrap();
        assert!(!journal.contains("private"), "{journal}");
    }
}

#[test]
fn foreign_file_with_a_journal_name_is_kept() {
    let project = Project::from_fixture("c/basic");
    for (name, options) in [
        (".journal", &[][..]),
        (".journal", &["--fresh"]),
        (".journal-faulty", &["--faulty"]),
    ] {
        let path = format!("faultlens-out/{name}");
        project.write(&path, "notes");
        let messages = project.run_expecting_failure(&[&["mutate"], options].concat());
        assert!(messages.contains(&path), "{messages}");
        assert_eq!(
            fs::read_to_string(project.root().join(path)).unwrap(),
            "notes"
        );
    }
}
