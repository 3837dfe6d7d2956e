//! What `locate` shows and keeps before it has finished.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use faultlens_tests::{Project, get_binary_path, read_case};

use crate::c::FIXTURES;

fn seed_fault(project: &Project) {
    project.edit(FIXTURES.source, FIXTURES.fault.0, FIXTURES.fault.1);
}

#[test]
fn suspects_come_from_the_matrix_before_the_instrumented_build_and_then_with_lines() {
    let project = Project::from_fixture("c/basic");
    project.run_and_read_case("case", &["mutate"]);
    seed_fault(&project);
    let options = ["--level=line", "--format=json"];
    let (ranking, messages) = project.run(&[&["locate", "--out=../case"][..], &options].concat());
    let offsets = [
        "First suspects, from the kill matrix:\n    grades.c  passes\n",
        "with probes",
        "First suspects, from the kill matrix and coverage:\n    grades.c:11  passes\n",
    ]
    .map(|text| messages.find(text).expect(&messages));
    assert!(offsets.is_sorted(), "{messages}");
    let rank_arguments = [&["rank", "../case", "--top=10"][..], &options].concat();
    assert_eq!(ranking, project.run(&rank_arguments).0);
}

#[test]
fn a_run_that_is_killed_during_the_variants_keeps_its_coverage() {
    let project = Project::from_fixture("c/flex");
    // Only the variant that forces the condition sleeps, until its timeout of over two seconds.
    let program = "#include <unistd.h>
        int main(int count) { if (count > 5) sleep(1000); return 1; }";
    project.write("scale.c", program);
    let settings = "build = 'gcc scale.c'\ntest = [{ run = './a.out' }]";
    project.write("faultlens.toml", settings);
    let mut command = project.create_command(get_binary_path());
    command
        .args(["locate", "--out=../case"])
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(messages.any(|line| line.unwrap().starts_with("First suspects")));
    child.kill().unwrap();
    child.wait().unwrap();

    let case = read_case(&project.get_sibling_path("case"));
    assert!(case.coverage.is_some() && case.variants.is_none());
    assert!(project.run(&["rank", "../case"]).0.contains("main"));
}

#[test]
fn a_budget_limits_the_variants_and_never_the_coverage() {
    let project = Project::from_fixture("c/flex");
    let unlimited = project.run_and_read_case("unlimited", &["locate"]);
    assert!(!unlimited.variants.as_ref().unwrap().variants.is_empty());
    project.run_and_read_case("ample", &["locate", "--budget=1h"]);
    assert_eq!(project.read_files("ample"), project.read_files("unlimited"));

    let (ranking, messages) = project.run(&["locate", "--budget=1ms", "--out=../exhausted"]);
    assert!(messages.contains("allowed 0 of"), "{messages}");
    assert!(ranking.contains("scale.c"), "{ranking}");
    let case = read_case(&project.get_sibling_path("exhausted"));
    assert_eq!(case.coverage, unlimited.coverage);
    assert!(case.variants.unwrap().variants.is_empty());
}
