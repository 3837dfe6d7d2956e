//! The timeout of tests that a makefile runs during the build.

use faultlens_core::case::Outcome;
use faultlens_tests::Project;

const LOCATE: [&str; 3] = ["locate", "--no-flex", "--jobs=1"];
const TEST_RULE: &str = "test_wait: test_wait.c wait.c\n\t$(CC) -o $@ $^\n";

/// The program `test_wait` sleeps for ever.
fn create_project(makefile: &str) -> Project {
    let project = Project::create_empty();
    project.write("faultlens.toml", "timeout = 1\n");
    project.write("Makefile", format!("{makefile}{TEST_RULE}"));
    project.write("wait.c", "int is_ready(int count) { return count < 0; }\n");
    project.write(
        "test_wait.c",
        "#include <unistd.h>\nint is_ready(int);\nint main(void) { while (!is_ready(1)) sleep(1); }\n",
    );
    project
}

#[test]
fn an_endless_test_in_a_test_target_of_the_default_goal_fails() {
    let project = create_project("all: test_wait check\ncheck: test_wait\n\t./test_wait\n");
    let outcomes = project.run_and_read_case("case", &LOCATE).outcomes.unwrap();
    assert_eq!(
        Vec::from_iter(outcomes.names_with_outcome(Outcome::Fail)),
        ["test_wait"]
    );
}

#[test]
fn an_endless_test_in_the_default_goal_is_named_in_the_error() {
    let project = create_project("all: test_wait\n\tsh tests/loop.sh\n");
    project.write("tests/loop.sh", "while true; do sleep 1; done\n");
    let messages = project.run_expecting_failure(&LOCATE);
    let expected = "error: `tests/loop.sh`, which the build runs, did not end within 1 s";
    assert!(messages.contains(expected), "{messages}");
}

#[test]
fn an_interpreter_option_or_a_name_like_a_build_tool_does_not_disable_the_timeout() {
    for (recipe, command) in [
        ("bash -o pipefail tests/loop.sh", "tests/loop.sh"),
        ("cp test_wait test-ar && ./test-ar", "test-ar"),
    ] {
        let project = create_project(&format!("all: test_wait\n\t{recipe}\n"));
        project.write("tests/loop.sh", "while true; do sleep 1; done\n");
        let messages = project.run_expecting_failure(&LOCATE);
        let expected = format!("`{command}`, which the build runs, did not end within 1 s");
        assert!(messages.contains(&expected), "{messages}");
    }
}

#[test]
fn a_compilation_may_exceed_the_timeout() {
    let project = create_project("CC = sh slow-cc.sh\n");
    project.write("slow-cc.sh", "sleep 3; exec cc \"$@\"\n");
    project.write(
        "test_wait.c",
        "int is_ready(int);\nint main(void) { return !is_ready(1); }\n",
    );
    let outcomes = project.run_and_read_case("case", &LOCATE).outcomes.unwrap();
    assert_eq!(
        Vec::from_iter(outcomes.names_with_outcome(Outcome::Fail)),
        ["test_wait"]
    );
}
