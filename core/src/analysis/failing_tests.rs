//! Failing tests that the user names, in place of the case's tests.csv.

use crate::format::test_log::{
    FailingTests, describe_unmatched_lines, find_failing_tests, has_failure_line,
};
use crate::{Case, Error, Result};

/// Each of `values` is a test's name, or a test runner's output that reports failing tests.
pub(crate) fn resolve_failing_tests(case: &Case, values: &[String]) -> Result<FailingTests> {
    let (mut failing, mut tests) = (FailingTests::default(), None);
    for value in values {
        if has_failure_line(value) {
            let parsed = find_failing_tests(value, tests.get_or_insert_with(|| case.list_tests()));
            failing.names.extend(parsed.names);
            failing.unmatched_lines.extend(parsed.unmatched_lines);
        } else {
            failing.names.push(value.clone());
        }
    }
    if failing.names.is_empty() && !failing.unmatched_lines.is_empty() {
        return Err(Error::Request(describe_unmatched_lines(
            &failing.unmatched_lines,
        )));
    }
    failing.names.sort();
    failing.names.dedup();
    Ok(failing)
}
