use faultlens_tests::Project;

use crate::assert_fails;

fn create_project() -> Project {
    let project = Project::create_empty();
    project.write(
        "faultlens-out/kill-matrix.csv",
        "mutant,file,function,line,column,original,replacement,t,u\n\
         m1,lib/a.c,A.run(int),1,10,+,-,1,0\n\
         m2,lib/a.c,B.run(),2,8,1,0,1,1\n",
    );
    project.write("faultlens-out/tests.csv", "test,outcome\nt,fail\nu,pass\n");
    project.write("faultlens-out/src/lib/a.c", "return a + b;\nreturn 1;\n");
    project
}

#[test]
fn the_first_row_is_explained_with_its_mutant_as_a_diff() {
    let (text, _) = create_project().run(&["why", "--technique", "soft"]);
    assert!(
        text.starts_with("A.run(int) (lib/a.c)\nRank 1 of 2 by Soft"),
        "{text}"
    );
    assert!(
        text.contains("  - return a + b;\n  + return a - b;\n"),
        "{text}"
    );
}

#[test]
fn at_option_accepts_a_row_a_function_or_a_line() {
    let project = create_project();
    for location in ["2", "B.run", "B.run()", "a.c:2"] {
        let (text, _) = project.run(&["why", "--at", location]);
        assert!(
            text.contains("disagree  1 passing test kills it: u"),
            "{location}: {text}"
        );
    }
}

#[test]
fn at_option_rejects_an_unknown_or_ambiguous_location() {
    for (location, expected_values) in [
        (
            "run",
            &["`A.run(int) (lib/a.c)`", "`B.run() (lib/a.c)`"][..],
        ),
        ("un", &["`un`", "--level function"]),
        ("3", &["1 to 2"]),
    ] {
        assert_fails(
            &create_project(),
            &["why", "--at", location],
            expected_values,
        );
    }
}
