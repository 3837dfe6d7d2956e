//! Maps coverage.py's contexts to tests, and detects incomplete contexts.

use std::collections::{BTreeMap, BTreeSet};

use super::{CoverageReport, FileCoverage};

/// The tests that cover each statement of a file.
pub type TestsByLine<'a> = BTreeMap<u32, BTreeSet<&'a str>>;

/// A context is `[static|]test[|phase]`. pytest-cov adds the phase.
pub struct ContextParser<'a> {
    static_contexts: Vec<&'a str>,
    pub has_phases: bool,
}

impl<'a> ContextParser<'a> {
    pub fn new(report: &'a CoverageReport) -> Self {
        let contexts = report
            .files
            .values()
            .flat_map(|file| file.contexts.values());
        let contexts: BTreeSet<_> = contexts.flatten().map(String::as_str).collect();
        // Code that runs outside tests has the static context alone.
        let prefixes = contexts
            .iter()
            .filter_map(|context| Some(context.split_once('|')?.0));
        let static_contexts: BTreeSet<_> = prefixes
            .filter(|prefix| contexts.contains(prefix))
            .collect();
        Self {
            static_contexts: static_contexts.into_iter().collect(),
            has_phases: contexts.iter().any(|context| context.ends_with("|run")),
        }
    }

    /// A fixture is set up under whichever test comes first, so only the test's own run counts.
    fn parse_test(&self, context: &'a str) -> Option<&'a str> {
        let (first, rest) = context.split_once('|').unwrap_or((context, ""));
        let dynamic = if self.static_contexts.contains(&first) {
            rest
        } else {
            context
        };
        match dynamic.rsplit_once('|') {
            Some((test, "run")) => Some(test),
            Some((_, "setup" | "teardown")) => None,
            _ => Some(dynamic).filter(|test| !test.is_empty()),
        }
    }

    /// Contexts are recorded by physical line. Those of a continuation line go to its statement.
    pub fn list_tests(&self, file: &'a FileCoverage) -> TestsByLine<'a> {
        let statements = file.executed_lines.iter().chain(&file.missing_lines);
        let mut tests: TestsByLine = statements.map(|&line| (line, BTreeSet::new())).collect();
        for (&line, contexts) in &file.contexts {
            if let Some((&statement, covering_tests)) = tests.range_mut(..=line).next_back()
                && file.excluded_lines.range(statement..=line).next().is_none()
            {
                covering_tests.extend(
                    contexts
                        .iter()
                        .filter_map(|context| self.parse_test(context)),
                );
            }
        }
        tests
    }
}

/// coverage.py's `sysmon` core, the default from Python 3.14, records a line only the first time
/// that a process runs it. The report does not name the core, so its contents must show that.
pub fn has_only_first_tests(report: &CoverageReport, tests_by_file: &[TestsByLine]) -> bool {
    let (mut has_shared_line, mut shared_function_count, mut impossible_count) = (false, 0, 0);
    for (file, tests) in report.files.values().zip(tests_by_file) {
        // With branch coverage, a line is recorded again for each new branch from or to it.
        let mut branch_counts = BTreeMap::<_, usize>::new();
        for &line in file.executed_branches.iter().flatten() {
            *branch_counts.entry(line).or_default() += 1;
        }
        has_shared_line |= tests.iter().any(|(&line, covering_tests)| {
            covering_tests.len() > branch_counts.get(&line.into()).copied().unwrap_or(1)
        });
        for (_, function) in file.functions.iter().filter(|(name, _)| !name.is_empty()) {
            let lines = function.executed_lines.iter();
            let lines: Vec<_> = lines.filter_map(|line| tests.get(line)).collect();
            let covering_tests: BTreeSet<_> = lines.iter().copied().flatten().collect();
            if lines.len() > 1 && covering_tests.len() > 1 {
                shared_function_count += 1;
                // Only a generator or a thread can run under a test without being entered under it.
                impossible_count += usize::from(lines[0].len() < covering_tests.len());
            }
        }
    }
    !has_shared_line || impossible_count > 0 && 4 * impossible_count >= shared_function_count
}
