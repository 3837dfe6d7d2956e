//! The failing tests in a test runner's console output, or in a list of names.
//!
//! A test is selected only by the part of a line that the runner's syntax reserves for its name.

mod resolver;
mod syntax;

use crate::case::Suite;
use crate::error::format_name_list;
use resolver::{TestNameResolver, parse_cargo_binary};
use syntax::{LogLine, TestReference, parse_line};

#[derive(Debug, Default, PartialEq)]
pub struct FailingTests {
    /// Names as the suite spells them, each once, in order of appearance.
    pub names: Vec<String>,
    /// Lines that report a failure or should be a name, and match no test or several.
    pub unmatched_lines: Vec<String>,
}

/// Whether any line of `text` reports a failing test in a known runner's syntax.
pub(crate) fn has_failure_line(text: &str) -> bool {
    let is_failure = |line| matches!(parse_line(strip_log_prefix(line)), Some(LogLine::Failed(_)));
    strip_colors(text).lines().any(is_failure)
}

/// Finds the tests of `tests` that `text` reports as failing, or lists by name.
pub fn find_failing_tests(text: &str, tests: &Suite) -> FailingTests {
    let text = strip_colors(text);
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let lines: Vec<_> = lines.map(str::trim).collect();
    let mut resolver = TestNameResolver {
        tests,
        binary: None,
    };
    let (mut failures, mut mentions) = (Vec::new(), Vec::new());
    let (mut has_outcomes, mut has_noise, mut is_in_failure_list) = (false, false, false);
    for (index, &whole_line) in lines.iter().enumerate() {
        let line = strip_log_prefix(whole_line);
        if line.is_empty() {
            // libtest's first `failures:` is followed by a blank line, and its second by names.
            is_in_failure_list = false;
            continue;
        }
        if line == "failures:" {
            is_in_failure_list = true;
            continue;
        }
        resolver.binary = parse_cargo_binary(line).or(resolver.binary);
        let following_lines = &lines[index + 1..];
        let resolve = |test| {
            (
                line,
                Vec::from_iter(resolver.resolve(&test, following_lines)),
            )
        };
        match (resolver.find(whole_line), parse_line(line)) {
            (_, None) if is_in_failure_list => failures.push(resolve(TestReference::Libtest(line))),
            (Some(test), _) => mentions.push((line, vec![test])),
            (_, Some(LogLine::Failed(test))) => {
                let is_prose = matches!(test, TestReference::Unstructured(_));
                let failure = resolve(test);
                if is_prose && failure.1.is_empty() {
                    has_noise = true;
                    mentions.push(failure);
                } else {
                    failures.push(failure);
                }
            }
            (_, Some(LogLine::Mention(test))) => mentions.push(resolve(test)),
            (_, Some(LogLine::NotFailed)) => has_outcomes = true,
            (_, Some(LogLine::Ignored)) => has_noise = true,
            (_, None) => {
                let listed = resolver.resolve_list(line);
                has_noise |= listed.is_empty();
                mentions.push((line, listed));
            }
        }
    }
    // In a runner's log, a bare name may be a passing test's heading, or what a test printed.
    let is_log = has_outcomes || (has_noise && !failures.is_empty());
    let mut failing = FailingTests::default();
    let mut is_selected = vec![false; tests.len()];
    for (line, selected) in failures
        .into_iter()
        .chain(mentions.into_iter().filter(|_| !is_log))
    {
        if selected.is_empty() {
            failing.unmatched_lines.push(line.into());
        }
        for test in selected {
            if !std::mem::replace(&mut is_selected[test.index()], true) {
                failing.names.push(tests.name(test).into());
            }
        }
    }
    failing
}

/// The message for [`FailingTests::unmatched_lines`].
pub(crate) fn describe_unmatched_lines(lines: &[String]) -> String {
    format!(
        "these lines match no test of the case, or more than one: {}",
        format_name_list(lines)
    )
}

/// Removes ANSI escape sequences of the form `ESC [ parameters letter`.
fn strip_colors(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let first = parts.next().unwrap_or_default();
    let strip_code = |part| {
        let part = str::trim_start_matches(part, |c: char| c.is_ascii_digit() || c == ';');
        part.get(1..).unwrap_or(part)
    };
    std::iter::once(first)
        .chain(parts.map(strip_code))
        .collect()
}

/// Removes a CI log's timestamp, and the test number that `ctest --verbose` puts before output.
fn strip_log_prefix(mut line: &str) -> &str {
    while let (prefix, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""))
        && prefix.contains(':')
        && prefix.contains(|c: char| c.is_ascii_digit())
        && prefix
            .chars()
            .all(|c| c.is_ascii_digit() || "[]:.-TZ".contains(c))
    {
        line = rest;
    }
    line.trim()
}
