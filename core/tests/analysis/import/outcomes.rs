//! JUnit XML and TAP: which tests there are, and which fail.

use faultlens_core::InputErrorKind::Truncated;

use super::{get_import_error, import_case, list_grid_rows};
use crate::format::assert_input_error;

fn list_outcomes(contents: &[(&str, &str)]) -> Vec<String> {
    list_grid_rows(&import_case(contents), "tests.csv")
}

#[test]
fn tap_yaml_blocks_skip_only_their_own_lines() {
    for noise in [
        "---\n",
        "  ---\n  unclosed: true\n",
        "  ---\n  output: |\n    ...\n    not ok 9 - quoted\n  ...\n",
        "printed\n  ---\n",
    ] {
        let tap = format!("TAP version 14\nnot ok 1 - one\n{noise}not ok 2 - two\n");
        assert_eq!(
            list_outcomes(&[("run.tap", &tap)]),
            ["one,fail", "two,fail"],
            "{noise}"
        );
    }
}

#[test]
fn a_tap_subtest_fails_only_if_its_parent_does() {
    for (parent, expected) in [
        ("not ok 1 - p", "p s,fail"),
        ("not ok 1 - p # TODO soon", "p s,skip"),
        ("ok 1 - p", "p s,skip"),
    ] {
        let tap = format!("1..1\n    not ok 1 - s\n    1..1\n{parent}\n");
        assert_eq!(list_outcomes(&[("run.tap", &tap)]), [expected]);
    }
    let buffered = "not ok 1 - p {\n    not ok 1 - s\n    1..1\n}\nok 2 - parses {\n1..2\n";
    assert_eq!(
        list_outcomes(&[("run.tap", buffered)]),
        ["p s,fail", "parses {,pass"]
    );
}

#[test]
fn tap_test_points_never_merge() {
    let first = "> npm test\n\nok 1\nok 2 - x # timeout 1\nnot ok 3 - x # timeout 2\nok 4 - # SKIP\nok 5 - y\nnot ok 6 - y\n";
    assert_eq!(
        list_outcomes(&[("t/a.tap", first), ("t/b.tap", "not ok 1\n")]),
        [
            "a.tap::1,pass",
            "x # timeout 1,pass",
            "x # timeout 2,fail",
            "4,skip",
            "y,pass",
            "y #2,fail",
            "b.tap::1,fail"
        ]
    );
    let error = get_import_error(&[("log", "t/a.t .. \n1..2\nok 1\nt/b.t .. \n1..1\nok 1\nok\n")]);
    assert_input_error(
        &error,
        (
            Truncated,
            "log",
            Some(4),
            &["`t/a.t`", "2 tests", "holds 1"],
        ),
    );
}

#[test]
fn junit_tests_with_equal_names_merge_only_if_they_are_reruns() {
    let report = "<testsuites>
        <testsuite name='push'><testcase classname='test' name='works'/></testsuite>
        <testsuite name='pop'><testcase classname='test' name='works'><failure/></testcase></testsuite>
        <testcase classname='test' name='loads' file='/home/kim/a.mjs'/>
        <testcase classname='test' name='loads' file='/home/kim/b.mjs'><failure/></testcase>
        <testsuite name='All'><testcase classname='p.T' name='m'><failure/></testcase></testsuite>
        <testsuite name='p.T'>
            <testcase classname='p.T' name='m'/>
            <testcase classname='p.T' name='[1] 0'/>
            <testcase classname='p.T' name='[1] 0'><failure/></testcase>
        </testsuite>
        <testcase name='off' status='notrun'/>
        <testcase name='planned'><failure/><skipped type='todo'/></testcase>
        <testcase name='teardown'><skipped/><error/></testcase>
    </testsuites>";
    let expected = [
        "push::test::works,pass",
        "pop::test::works,fail",
        "a.mjs::test::loads,pass",
        "b.mjs::test::loads,fail",
        "p.T::m,fail",
        "p.T::[1] 0,pass",
        "p.T::[1] 0 #2,fail",
        "off,skip",
        "planned,skip",
        "teardown,fail",
    ];
    assert_eq!(list_outcomes(&[("report.xml", report)]), expected);
}
