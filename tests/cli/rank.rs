use std::fs;

use faultlens_tests::Project;

use crate::assert_fails;

const MATRIX: &str = "mutant,file,function,line,a.T::one,a.T::two\n1,a.c,\"f(int,int)\",3,1,0\n2,a.c,g,9,1,1\n3,a.c,=h,12,0,1\n";

fn create_project() -> Project {
    let project = Project::create_empty();
    project.write("case/kill-matrix.csv", MATRIX);
    project.write(
        "case/tests.csv",
        "test,outcome\na.T::one,fail\na.T::two,pass\n",
    );
    project.write("case/faults.csv", "function\ng\n");
    project
}

fn run_with_csv_output(project: &Project, arguments: &[&str]) -> String {
    project
        .run(&[arguments, &["--technique", "pm-add-f", "--format", "csv"]].concat())
        .0
}

#[test]
fn csv_has_every_candidate_with_the_worst_rank_of_its_tie() {
    let expected =
        "rank,file,function,line,score\n2,a.c,\"f(int,int)\",,1\n2,a.c,g,,1\n3,a.c,'=h,,0\n";
    assert_eq!(
        run_with_csv_output(&create_project(), &["rank", "case"]),
        expected
    );
}

#[test]
fn failing_tests_come_from_options_or_a_junit_report() {
    let project = create_project();
    project.write(
        "r.xml",
        "<testsuite><testcase classname='a.T' name='two'><failure/></testcase></testsuite>",
    );
    let by_name = run_with_csv_output(
        &project,
        &["rank", "case", "--level", "line", "--failing", "a.T#two"],
    );
    assert!(
        by_name.ends_with("2,a.c,g,9,1\n2,a.c,'=h,12,1\n3,a.c,\"f(int,int)\",3,0\n"),
        "{by_name}"
    );
    assert_eq!(
        run_with_csv_output(
            &project,
            &["rank", "case", "--level", "line", "--junit", "r.xml"]
        ),
        by_name
    );
}

#[test]
fn mistyped_name_is_rejected_with_a_suggestion() {
    let project = create_project();
    assert_fails(
        &project,
        &["rank", "case", "--failing", "a.T::twp"],
        &["`a.T::two`"],
    );
    assert_fails(
        &project,
        &["rank", "case", "--technique", "ochai"],
        &["`ochai`", "ochiai"],
    );
    assert_fails(
        &project,
        &["rank", "case", "--technique", "ochiai"],
        &["coverage.csv", "`faultlens locate`"],
    );
}

#[test]
fn every_export_ranks_as_the_case_does_and_overwrites_nothing() {
    let project = create_project();
    for (out, options) in [
        ("list", &[][..]),
        ("grid", &["--form", "grid", "--gzip"]),
        ("case.zip", &[]),
    ] {
        let export = [&["export", "case", "--out", out], options].concat();
        project.run(&export);
        assert_eq!(
            run_with_csv_output(&project, &["rank", out]),
            run_with_csv_output(&project, &["rank", "case"])
        );
        assert_fails(&project, &export, &[out, "--out"]);
    }
}

#[test]
fn a_fault_that_shares_a_matrix_ranks_in_its_study_and_alone() {
    let project = create_project();
    fs::create_dir_all(project.root().join("study/P/@matrices")).unwrap();
    fs::rename(
        project.root().join("case"),
        project.root().join("study/P/1"),
    )
    .unwrap();
    fs::remove_file(project.root().join("study/P/1/kill-matrix.csv")).unwrap();
    project.write("study/P/@matrices/v1/kill-matrix.csv", MATRIX);
    project.write("study/P/1/case.toml", "matrix = 'v1'");
    for directory in ["study", "study/P", "study/P/1"] {
        let expected =
            "project,fault,technique,rank,candidates,source\nP,1,pm-add-f,2,3,computed\n";
        assert_eq!(
            run_with_csv_output(&project, &["evaluate", directory, "--per-fault"]),
            expected,
            "{directory}"
        );
    }
    project.write("study/P/1/case.toml", "matrix = '../@matrices/v1'");
    assert_fails(&project, &["rank", "study/P/1"], &["case.toml", "`matrix`"]);
}

#[test]
fn export_does_not_follow_symlinks_in_sources() {
    let project = create_project();
    project.write("secret", "private");
    project.write("case/src/a.c", "int f;");
    std::os::unix::fs::symlink(
        project.root().join("secret"),
        project.root().join("case/src/b.c"),
    )
    .unwrap();
    project.run(&["export", "case", "--out", "copy"]);
    assert_eq!(
        fs::read_dir(project.root().join("copy/src"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn sarif_paths_are_relative_to_the_repository_root() {
    let project = Project::create_empty();
    project.run_command(
        true,
        project.create_command("git").args(["init", "--quiet"]),
    );
    for file in [
        "a.c",
        "lib/a.c",
        "lib/case/src/a.c",
        "lib/case/case.toml",
        "app/src/main/java/p/B.java",
    ] {
        project.write(file, "format = 1\n");
    }
    project.write(
        "lib/case/kill-matrix.csv",
        "mutant,file,function,line,t\n1,,e,9,1\n2,a.c,f,1,1\n3,p/B.java,g,1,1\n4,gone.c,h,1,1\n",
    );
    let options = [
        "--technique",
        "pm-add-f",
        "--failing",
        "t",
        "--sarif",
        "../log",
    ];
    project.run(&[&["rank", "lib/case"], &options[..]].concat());
    let log = fs::read(project.get_sibling_path("log")).unwrap();
    let log: serde_json::Value = serde_json::from_slice(&log).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap().iter();
    let mut paths: Vec<_> = results
        .map(|result| &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        .map(|uri| uri.as_str().unwrap())
        .collect();
    paths.sort();
    assert_eq!(
        paths,
        [
            "app/src/main/java/p/B.java",
            "gone.c",
            "lib/a.c",
            "lib/case/kill-matrix.csv"
        ]
    );
}

#[test]
fn sarif_escapes_names_and_paths() {
    let project = Project::create_empty();
    project.write(
        "kill-matrix.csv",
        "mutant,file,function,line,t\n1,a b#c.c,[f](1){0},7,1\n",
    );
    project.run(&["rank", ".", "--failing", "t", "--sarif", "../log"]);
    let log = std::fs::read(project.get_sibling_path("log")).unwrap();
    let log: serde_json::Value = serde_json::from_slice(&log).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert!(
        result["message"]["text"]
            .as_str()
            .unwrap()
            .contains(r"\[f\](1){{0}}")
    );
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "a%20b%23c.c");
    assert_eq!(location["region"]["startLine"], 7);
}
