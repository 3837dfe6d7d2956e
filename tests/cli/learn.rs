use faultlens_tests::Project;

use crate::assert_fails;

/// A study in which the faulty function always has the least churn, unlike what the shipped model
/// predicts.
fn create_project() -> Project {
    let project = Project::create_empty();
    for fault in 0..5 {
        let write = |name, text: &str| project.write(&format!("study/p/{fault}/{name}"), text);
        write("kill-matrix.csv", "mutant,function,t\n1,calm,1\n2,busy,1\n");
        write("features.csv", "function,churn\ncalm,1\nbusy,9\n");
        write("coverage.csv", "function,line,t\ncalm,1,1\nbusy,2,1\n");
        write("tests.csv", "test,outcome\nt,fail\n");
        write("faults.csv", "function\ncalm\n");
    }
    project
}

#[test]
fn custom_model_replaces_the_shipped_one() {
    let project = create_project();
    project.run(&["learn", "study", "--out", "m.toml"]);
    let get_top_row = |options: &[&str]| {
        project
            .run(&[&["rank", "study/p/0", "--format=csv", "--top=1"], options].concat())
            .0
    };
    assert!(get_top_row(&[]).contains("1,,busy"));
    assert!(get_top_row(&["--model", "m.toml"]).contains("1,,calm"));
}

#[test]
fn non_model_file_is_neither_replaced_nor_used() {
    let (project, file) = (create_project(), "study/p/0/tests.csv");
    assert_fails(
        &project,
        &["learn", "study", "--out", file],
        &[file, "model"],
    );
    assert_fails(&project, &["rank", "study/p/0", "--model", file], &[file]);
}
