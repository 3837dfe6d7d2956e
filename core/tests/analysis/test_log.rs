//! Failing tests from console output. Each file in tests/fixtures/test-logs is a real run's.

use faultlens_core::case::{Outcome, Suite};
use faultlens_core::format::test_log::{FailingTests, find_failing_tests};
use faultlens_core::import::convert;
use faultlens_core::{Case, Query};

use crate::{build_failing_query, build_files, rank_case, read_case};

/// A runner's log, then its failing and its other tests, named as in its JUnit report.
type LoggedRun = (
    &'static str,
    &'static [&'static str],
    &'static [&'static str],
);

macro_rules! read_log {
    ($runner:literal) => {
        include_str!(concat!(
            "../../../tests/fixtures/test-logs/",
            $runner,
            ".log"
        ))
    };
}

const RUNS: [LoggedRun; 7] = [
    (
        read_log!("cargo"),
        &[
            "calc::api::empty",
            "calc::lexer::eats_space",
            "calc::lexer::rejects_null",
        ],
        &[
            "calc::empty",
            "calc::lexer::eats_tab",
            "calc::lexer::slow",
            "calc::parser::ok",
            "calc::parser::test",
        ],
    ),
    (
        read_log!("pytest"),
        &[
            "tests.test_cart.TestStore::test_load",
            "tests.test_cart::test_label[a - b]",
            "tests.test_cart::test_label[a b]",
            "tests.test_cart::test_tax",
        ],
        &[
            "tests.test_cart::test",
            "tests.test_cart::test_total",
            "tests.test_cart::test_label[a]",
            "tests.test_cart::test_label[x FAILED]",
            "tests.test_cart.TestStore::test_total",
        ],
    ),
    (
        read_log!("unittest"),
        &[
            "test_unit.Cart::test_sizes",
            "test_unit.Cart::test_tax",
            "test_unit.Store::test_load",
        ],
        &[
            "test_unit.Cart::test_known",
            "test_unit.Cart::test_total",
            "test_unit.Store::test_tax",
        ],
    ),
    (
        read_log!("surefire"),
        &[
            "shop.CartTest$Empty::pays",
            "shop.CartTest::sizes(int, String)[2]",
            "shop.CartTest::tax",
            "shop.CartTest::total",
        ],
        &[
            "shop.CartTest::test",
            "shop.CartTest::build",
            "shop.CartTest::sizes(int, String)[1]",
            "shop.CartTest$Empty::total",
        ],
    ),
    (
        read_log!("gradle"),
        &[
            "shop.CartTest$Empty::pays()",
            "shop.CartTest::[2] \"2\", \"b\"",
            "shop.CartTest::rounds the tax",
            "shop.CartTest::total()",
        ],
        &[
            "shop.CartTest::test()",
            "shop.CartTest::build()",
            "shop.CartTest::[1] \"1\", \"a\"",
            "shop.CartTest$Empty::total()",
        ],
    ),
    (
        read_log!("unity"),
        &["test_parse::test_empty"],
        &[
            "test_parse::test_number",
            "test_parse::test_later",
            "test_print::test_empty",
            "test_print::test_number",
            "test_print::test_later",
        ],
    ),
    (
        read_log!("ctest"),
        &[
            "aborts",
            "adds two numbers",
            "hangs",
            "parses 1.5 (decimal)",
        ],
        &["Test", "adds", "skipped", "disabled"],
    ),
];

fn find_sorted_failures(text: &str, tests: &[&str]) -> FailingTests {
    let tests: Suite = tests.iter().map(|name| (name, Outcome::Pass)).collect();
    let mut found = find_failing_tests(text, &tests);
    found.names.sort();
    found
}

#[test]
fn a_whole_log_selects_exactly_its_failing_tests() {
    for (log, expected, others) in RUNS {
        let decorate = |line| format!("2027-01-09T22:32:43.1234567Z \x1b[1;31m{line}\x1b[0m\r\n");
        for text in [log.to_owned(), log.lines().map(decorate).collect()] {
            let found = find_sorted_failures(&text, &[expected, others].concat());
            assert_eq!(found.names, expected, "{text}");
            assert_eq!(found.unmatched_lines, [""; 0]);
        }
    }
}

#[test]
fn no_single_line_of_a_log_selects_another_test() {
    // These lines are nothing but a test's name.
    let bare_names = [
        "parser::test",
        "adds",
        "test_total (test_unit.Cart.test_total)",
    ];
    for (log, expected, others) in RUNS {
        for line in log.lines().filter(|line| !bare_names.contains(line)) {
            let names = find_sorted_failures(line, &[expected, others].concat()).names;
            assert!(
                names.iter().all(|name| expected.contains(&&**name)),
                "{line}: {names:?}"
            );
        }
    }
}

#[test]
fn unknown_failing_test_is_reported_and_selects_no_similar_name() {
    for (log, _, others) in RUNS {
        let found = find_sorted_failures(log, others);
        assert_eq!(found.names, [""; 0], "{log}");
        assert!(!found.unmatched_lines.is_empty());
    }
}

#[test]
fn one_line_selects_its_test() {
    let tests = [
        "parser::test",
        "lexer::eats_space",
        "a.Foo::run",
        "a.Foo::sizes(int)[2]",
        "a.Bar::run",
        "tests.test_io::test_read[a b]",
        "mod.Case::test_x",
        "Group::Case",
        "adds two",
        "status::returns FAILED",
    ];
    for (line, expected) in [
        ("test lexer::eats_space ... FAILED", 1),
        ("lexer::eats_space --- FAILED", 1),
        ("---- lexer::eats_space stdout ----", 1),
        ("        FAIL [   0.004s] (2/7) calc lexer::eats_space", 1),
        ("run(a.Foo)  Time elapsed: 0.01 sec  <<< FAILURE!", 2),
        (
            "[ERROR]   Foo.run:12->check:20 expected: <1> but was: <2>",
            2,
        ),
        ("[ERROR]   Bar>Base.run:12 expected: <1>", 4),
        (
            "Gradle Test Run :test > Gradle Test Executor 1 > Foo > sizes(int) > [2] 7 FAILED",
            3,
        ),
        ("[gw0] [ 50%] FAILED tests/test_io.py::test_read[a b] ", 5),
        ("FAIL: test_x (mod.Case)", 6),
        ("ERROR: test_x (__main__.Case.test_x)", 6),
        ("t.c:9:TEST(Group, Case):FAIL: Expected 1", 7),
        ("[  FAILED  ] Group.Case (0 ms)", 7),
        ("FAIL: adds two", 8),
        ("returns FAILED", 9),
        ("2/3 adds two       FAIL     0.01s   exit status 1", 8),
    ] {
        assert_eq!(
            find_sorted_failures(line, &tests).names,
            [tests[expected]],
            "{line}"
        );
    }
    for line in [
        "test lexer::eats_space",
        "at shop.adds two",
        "ERROR: test",
        "FAILED run",
    ] {
        assert_eq!(find_sorted_failures(line, &tests).names, [""; 0], "{line}");
    }
}

#[test]
fn the_failing_option_and_a_failing_list_take_a_runners_output() {
    let coverage =
        "file,function,line,parser::test,lexer::eats_space\na.rs,parse,1,1,0\na.rs,lex,5,0,1\n";
    let coverage = ("coverage.csv", coverage);
    let log = "test parser::test ... ok\ntest lexer::eats_space ... FAILED\ntest new ... FAILED";
    let ranking = rank_case(
        &read_case(&[coverage]),
        &build_failing_query("ochiai", &[log]),
    )
    .unwrap();
    assert_eq!(&*ranking.row(&ranking.entries[0]).location.function, "lex");
    assert!(ranking.notes.concat().contains("test new ... FAILED"));

    let imported = convert(&build_files(&[coverage, ("failing.txt", log)]), &|_, _| {
        Vec::new()
    })
    .unwrap();
    let listed = rank_case(&Case::read(&imported.files).unwrap(), &Query::of("ochiai")).unwrap();
    assert_eq!(
        crate::collect_scores(&listed),
        crate::collect_scores(&ranking)
    );
}
