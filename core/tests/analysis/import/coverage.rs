//! coverage.py and LCOV: which tests cover a line, and which function holds it.

use faultlens_core::InputErrorKind::MissingData;
use serde_json::{Value, json};

use super::{get_import_error, import_case, list_grid_rows};
use crate::format::assert_input_error;

fn build_python_report(version: &str, contexts: &Value) -> String {
    let function = json!({ "executed_lines": [2, 4], "missing_lines": [] });
    let file = json!({ "executed_lines": [1, 2, 4], "missing_lines": [], "excluded_lines": [5], "contexts": contexts, "functions": { "f": function } });
    json!({ "meta": { "version": version }, "files": { "a.py": file } }).to_string()
}

#[test]
fn coverage_py_ignores_static_contexts_and_merges_continuation_lines() {
    let contexts = json!({ "1": ["ci"], "2": ["ci|t|run"], "3": ["ci|u[a|b]|run"], "4": ["ci|t|run"], "5": ["ci|v|run"] });
    let case = import_case(&[("c.json", &build_python_report("7.19.0", &contexts))]);
    assert_eq!(
        list_grid_rows(&case, "coverage.csv"),
        ["a.py,,1,0,0", "a.py,f,2,1,1", "a.py,f,4,1,0"]
    );
    let tests = &case.coverage.unwrap().tests;
    assert!(tests.iter().map(|(name, _)| name).eq(["t", "u[a|b]"]));
}

#[test]
fn first_test_only_coverage_from_the_sysmon_core_is_rejected() {
    let disjoint = json!({ "1": ["u|run"], "2": ["t|run"], "4": ["t|run"] });
    // Each of two worker processes records its own first test.
    let parallel = json!({ "2": ["t|run", "u|run"], "4": ["v|run"] });
    for contexts in [&disjoint, &parallel] {
        let error = get_import_error(&[("c.json", &build_python_report("7.19.0", contexts))]);
        assert_input_error(
            &error,
            (MissingData, "c.json", None, &["COVERAGE_CORE=ctrace"]),
        );
    }
    let without_phases = json!({ "1": ["m.u"], "2": ["m.t"], "4": ["m.t"] });
    for (version, contexts) in [("7.3.2", &disjoint), ("7.19.0", &without_phases)] {
        let case = import_case(&[("c.json", &build_python_report(version, contexts))]);
        assert_eq!(case.coverage.unwrap().tests.len(), 2);
    }
}

/// `functions` has each one's first line, name and count. `counts` starts at line 1.
fn build_tracefile(functions: &[(u32, &str, u32)], counts: &[u32]) -> String {
    let mut text = String::from("TN:\nSF:a.js\n");
    for (line, name, count) in functions {
        text += &format!("FN:{line},{name}\nFNDA:{count},{name}\n");
    }
    for (line, count) in (1..).zip(counts) {
        text += &format!("DA:{line},{count}\n");
    }
    text + "end_of_record\n"
}

fn list_functions(contents: &[(&str, &str)]) -> String {
    let coverage = import_case(contents).coverage.unwrap();
    let functions: Vec<_> = coverage.lines.iter().map(|line| &*line.function).collect();
    functions.join(" ")
}

#[test]
fn lines_after_a_callback_belong_to_the_enclosing_function() {
    let called = build_tracefile(
        &[(1, "f", 1), (2, "g", 1), (6, "h", 0)],
        &[1, 1, 1, 1, 1, 1, 0],
    );
    let outer_uncalled = build_tracefile(&[(1, "f", 0), (6, "h", 1)], &[1, 0, 0, 0, 0, 1, 1]);
    let inner_uncalled = build_tracefile(
        &[(1, "f", 1), (2, "g", 0), (6, "h", 1)],
        &[1, 1, 0, 1, 1, 1, 1],
    );
    let source =
        "function f(xs) {\n  xs.map(function g() {\n  });\n  return 1;\n}\nfunction h() {\n}\n";
    assert_eq!(
        list_functions(&[("t.info", &called), ("u.info", &outer_uncalled)]),
        "f f f f f h h"
    );
    assert_eq!(
        list_functions(&[("t.info", &called), ("u.info", &inner_uncalled)]),
        "f g g f f h h"
    );
    assert_eq!(
        list_functions(&[
            ("t.info", &called),
            ("u.info", &called),
            ("lib/a.js", source)
        ]),
        "f g g f f h h"
    );
    let anonymous = called.replace(",g", ",anonymous_1");
    assert_eq!(
        list_functions(&[("t.info", &anonymous), ("u.info", &anonymous)]),
        "f f f f f h h"
    );
}

#[test]
fn lcov_functions_and_tests_with_equal_names_stay_distinct() {
    let tracefile = build_tracefile(&[(1, "run", 1), (2, "run", 1)], &[1, 1]);
    let paths = [
        "out/a/unit/lcov.info",
        "out/b/unit/lcov.info",
        "out/b/slow/lcov.info",
    ];
    let contents = paths.map(|path| (path, &*tracefile));
    assert_eq!(list_functions(&contents), "run run@2");
    let tests = &import_case(&contents).coverage.unwrap().tests;
    assert!(
        tests
            .iter()
            .map(|(name, _)| name)
            .eq(["a/unit", "b/slow", "b/unit"])
    );
}
