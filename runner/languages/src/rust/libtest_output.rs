//! Per-test results from libtest's default output, which tests may interleave with their own.
//!
//! libtest writes `test NAME ... ` in one piece, but the outcome after it separately. So failures
//! are taken from the list before the summary, which it prints when no test is running.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use faultlens_core::case::Outcome;
use regex::Regex;

const TEST_PREFIX: &str = "test ";
const TEST_SUFFIX: &str = " ... ";
const TEST_MODES: [&str; 3] = [" - should panic", " - compile fail", " - compile"];

static HEADER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^running (\d+) tests?\b").expect("a valid expression"));
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
        .expect("a valid expression")
});

#[derive(Debug, PartialEq)]
pub(crate) struct LibtestOutput<'a> {
    /// In order of first appearance. An outcome is `None` only in an incomplete run.
    pub results: Vec<(&'a str, Option<Outcome>)>,
    /// Whether the run reached its summary.
    pub is_complete: bool,
}

impl<'a> LibtestOutput<'a> {
    /// Parses one run. `is_known` recognises the names that follow other output on their line.
    pub(crate) fn parse(output: &'a str, is_known: impl Fn(&str) -> bool) -> Self {
        let mut results = parse_result_lines(output, is_known);
        let failures = parse_failures(output);
        if let Some(failures) = &failures {
            let mut unseen: HashSet<_> = failures.iter().copied().collect();
            for (name, outcome) in &mut results {
                *outcome = Some(match *outcome {
                    _ if unseen.remove(name) => Outcome::Fail,
                    Some(Outcome::Skip) => Outcome::Skip,
                    _ => Outcome::Pass,
                });
            }
            let unseen = failures.iter().filter(|name| unseen.contains(*name));
            results.extend(unseen.map(|&name| (name, Some(Outcome::Fail))));
        }
        Self {
            results,
            is_complete: failures.is_some(),
        }
    }
}

/// Each test that has a `test NAME ... ` line, with the outcome on that line if it is readable.
pub(crate) fn parse_result_lines(
    output: &str,
    is_known: impl Fn(&str) -> bool,
) -> Vec<(&str, Option<Outcome>)> {
    let mut results = Vec::new();
    let mut indices = HashMap::new();
    for line in output.lines() {
        for (offset, _) in line.match_indices(TEST_SUFFIX) {
            let Some(name) = find_name(&line[..offset], &is_known) else {
                continue;
            };
            let outcome = match &line[offset + TEST_SUFFIX.len()..] {
                "ok" => Some(Outcome::Pass),
                "FAILED" => Some(Outcome::Fail),
                rest if rest == "ignored" || rest.starts_with("ignored, ") => Some(Outcome::Skip),
                _ => None,
            };
            let index = *indices.entry(name).or_insert(results.len());
            if index == results.len() {
                results.push((name, outcome));
            } else if outcome == Some(Outcome::Skip) {
                // Another test ran this ignored test in a child process.
                results[index].1 = outcome;
            }
        }
    }
    results
}

/// `text` is a line up to [`TEST_SUFFIX`].
fn find_name(text: &str, is_known: impl Fn(&str) -> bool) -> Option<&str> {
    let text = text.trim_end();
    let without_mode = TEST_MODES.iter().find_map(|mode| text.strip_suffix(mode));
    let text = without_mode.unwrap_or(text);
    let mut candidates = text
        .match_indices(TEST_PREFIX)
        .map(|(offset, _)| &text[offset + TEST_PREFIX.len()..]);
    let unknown_name = text.strip_prefix(TEST_PREFIX);
    candidates
        .find(|name| is_known(name))
        .or(unknown_name.filter(|name| !name.contains(TEST_SUFFIX)))
}

/// The failed tests, or `None` if the run has no summary. Child processes may print summaries too,
/// so the run's own is the last one whose total equals that of the first header.
fn parse_failures(output: &str) -> Option<Vec<&str>> {
    let test_count: usize = HEADER.captures(output)?[1].parse().ok()?;
    let summaries = SUMMARY.captures_iter(output).filter_map(|summary| {
        let counts = summary.extract::<4>().1;
        let counts = counts.map(|count| count.parse::<u32>().unwrap_or_default() as usize);
        (counts.iter().sum::<usize>() == test_count)
            .then(|| (summary.get_match().start(), counts[1]))
    });
    let (offset, failure_count) = summaries.last()?;
    if failure_count == 0 {
        return Some(Vec::new());
    }
    let (_, list) = output[..offset].rsplit_once("\nfailures:\n")?;
    let names = list.lines().filter_map(|line| line.strip_prefix("    "));
    Some(names.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use Outcome::{Fail, Pass, Skip};

    fn parse(output: &str) -> LibtestOutput<'_> {
        LibtestOutput::parse(output, |name| ["a", "b", "c", "d"].contains(&name))
    }

    #[test]
    fn a_complete_run_takes_failures_from_its_final_list() {
        let output = "\nrunning 5 tests\n\
            the latest test a ... progress\nFAILED\n\
            test b - should panic ... \nrunning 1 test\ntest c ... FAILED\n\nfailures:\n    c\n\n\
            test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 4 filtered out\n\nok\n\
            test c ... ignored, run by b\n\
            test d ... FAILED\nok\n\
            test unlisted ... ok\n\n\
            failures:\n\n---- a stdout ----\n    d\n\nfailures:\n    a\n\n\
            test result: FAILED. 3 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out\n";
        let expected = [
            ("a", Fail),
            ("b", Pass),
            ("c", Skip),
            ("d", Pass),
            ("unlisted", Pass),
        ];
        let expected = LibtestOutput {
            results: expected.map(|(name, outcome)| (name, Some(outcome))).into(),
            is_complete: true,
        };
        assert_eq!(parse(output), expected);
    }

    #[test]
    fn a_summary_of_a_child_process_does_not_complete_an_aborted_run() {
        let output = "\nrunning 3 tests\ntest a ... FAILED\ntest b ... \nrunning 0 tests\n\n\
            test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out\n";
        let expected = LibtestOutput {
            results: vec![("a", Some(Fail)), ("b", None)],
            is_complete: false,
        };
        assert_eq!(parse(output), expected);
    }
}
