//! Commands replace only their own output, and replace it atomically.

use std::fs;

use faultlens_tests::{Project, get_binary_path, read_case};

use crate::assert_fails;

const MATRIX: &str = "mutant,file,function,line,t,u\n1,a.c,f,1,1,0\n2,a.c,g,2,0,1\n";
const CASE: &str = "study/p/1";

/// Each command that writes one file, with that file as its last argument.
const FILE_COMMANDS: [&str; 4] = [
    "rank study/p/1 --sarif log.json",
    "evaluate study --technique soft,pm-add-f --chart scatter.svg",
    "sample study --repeats 1 --chart curves.svg",
    "learn study --out model.toml",
];

fn create_study() -> Project {
    let project = Project::create_empty();
    for case in [CASE, "study/p/2"] {
        project.write(&format!("{case}/kill-matrix.csv"), MATRIX);
        project.write(&format!("{case}/earlier/v1/kill-matrix.csv"), MATRIX);
        project.write(
            &format!("{case}/tests.csv"),
            "test,outcome\nt,fail\nu,pass\n",
        );
        project.write(&format!("{case}/faults.csv"), "function\nf\n");
    }
    project
}

fn split_arguments(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}

/// Asserts that `command` fails, names each of `expected_values` and changes no file.
fn assert_fails_without_changes(project: &Project, command: &str, expected_values: &[&str]) {
    let files_before = project.read_files("project");
    assert_fails(project, &split_arguments(command), expected_values);
    assert_eq!(project.read_files("project"), files_before, "{command}");
}

#[test]
fn a_command_replaces_its_own_output_and_no_other_file() {
    let project = create_study();
    for command in FILE_COMMANDS {
        let (arguments, path) = (
            split_arguments(command),
            command.rsplit(' ').next().unwrap(),
        );
        for content in [
            "<svg xmlns='x'>\n<desc>mine</desc>\n</svg>",
            r#"{"runs": []}"#,
        ] {
            project.write(path, content);
            assert_fails_without_changes(&project, command, &[path]);
        }
        project.write(path, "");
        project.run(&arguments);
        let first_files = project.read_files("project");
        assert!(!first_files[path].is_empty(), "{command}");
        project.run(&arguments);
        assert_eq!(project.read_files("project"), first_files, "{command}");
    }
    project.write("site/index.html", "<h1>mine</h1>");
    for option in ["--out site/index.html", "--site site"] {
        assert_fails_without_changes(
            &project,
            &format!("report study {option}"),
            &["site/index.html"],
        );
    }
    project.write("other-site/faultlens-data/notes.txt", "mine");
    assert_fails_without_changes(
        &project,
        "report study --site other-site",
        &["other-site/faultlens-data"],
    );
}

#[test]
fn no_input_is_replaced_or_appended_to() {
    let project = create_study();
    project.write("main.py", "print()\n");
    std::os::unix::fs::symlink(format!("{CASE}/tests.csv"), project.root().join("link")).unwrap();
    for (options, expected_values) in [
        (
            "--sarif study/p/1/tests.csv",
            ["study/p/1/tests.csv", "SARIF"],
        ),
        ("--sarif link", ["link", "SARIF"]),
        (
            "--summary study/p/1/tests.csv",
            ["study/p/1/tests.csv", "input"],
        ),
        ("--summary link", ["link", "input"]),
        ("--summary main.py", ["main.py", "Markdown"]),
    ] {
        assert_fails_without_changes(
            &project,
            &format!("rank {CASE} {options}"),
            &expected_values,
        );
    }
    assert_fails_without_changes(
        &project,
        "merge study/p/1 --out study/p/1/.",
        &["study/p/1", "--out"],
    );
}

#[test]
fn summary_is_appended_and_sarif_can_be_written_to_a_pipe() {
    let project = create_study();
    let command = format!("rank {CASE} --summary {CASE}/summary --sarif /dev/stdout");
    let read_summary = || fs::read_to_string(project.root().join(CASE).join("summary")).unwrap();
    assert!(
        project
            .run(&split_arguments(&command))
            .0
            .contains("\"ruleId\"")
    );
    let first_summary = read_summary();
    project.run(&split_arguments(&command));
    assert_eq!(read_summary(), first_summary.repeat(2));
}

#[test]
fn a_failed_write_leaves_every_file_as_it_was() {
    let project = create_study();
    let repeated_commands = [
        &FILE_COMMANDS[..],
        &["rank study/p/1 --summary summary.md", "train study/p/1"],
    ]
    .concat();
    for command in &repeated_commands {
        project.run(&split_arguments(command));
    }
    let new_commands = [
        "export study --out copy",
        "export study --out copy.zip",
        "export study/p/1 --out copy.json",
        "import study --out imported",
    ];
    let files_before = project.read_files("project");
    for command in repeated_commands.iter().chain(&new_commands) {
        // The limit lets each write start, and makes it fail part of the way through.
        let size_limit = match command.contains("--summary") {
            true => files_before["summary.md"].len() + 10,
            false => 10,
        };
        let script = format!("trap '' XFSZ; exec prlimit --fsize={size_limit} \"$@\"");
        let mut shell = project.create_command("sh");
        shell.args(["-c", &script, "sh"]).arg(get_binary_path());
        let (_, message) = project.run_command(false, shell.args(split_arguments(command)));
        assert!(message.contains("File too large"), "{command}: {message}");
        assert_eq!(project.read_files("project"), files_before, "{command}");
    }
    for command in new_commands {
        project.run(&split_arguments(command));
    }
}

#[test]
fn a_directory_of_the_user_is_not_replaced_by_a_case() {
    for (path, command) in [
        ("features.csv", "locate"),
        ("Variants.csv.gz", "locate"),
        ("tests.csv", "locate"),
        ("kill-matrix.csv", "mutate"),
        ("change-matrix.csv", "mutate --faulty"),
        ("case.toml", "mutate"),
        (".ready/notes", "mutate"),
    ] {
        let project = Project::create_empty();
        project.write(&format!("data/{path}"), "height = 170\n");
        let command = format!("{command} --out data");
        let top_name = path.split('/').next().unwrap();
        assert_fails_without_changes(&project, &command, &[&format!("data/{top_name}")]);
    }
}

#[test]
fn export_and_import_keep_earlier_matrices() {
    let project = create_study();
    let expected = read_case(&project.root().join(CASE).join("earlier/v1"));
    for (command, case) in [
        ("export study/p/1 --out a", "a"),
        ("export study --out b", "b/p/2"),
        ("import study/p/1 --out c", "c"),
        ("import study --out d", "d/p/2"),
    ] {
        project.run(&split_arguments(command));
        let copy = read_case(&project.root().join(case).join("earlier/v1"));
        assert_eq!(copy.kills, expected.kills, "{command}");
    }
}
