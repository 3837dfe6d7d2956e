//! Reports evidence that a fault may be outside the ranked code.

use std::collections::{BTreeMap, BTreeSet};

use faultlens_adapter::instrumentation_map::InstrumentationMap;
use faultlens_adapter::run::TestStatus;
use faultlens_adapter::workspace::Workspace;
use faultlens_core::case::{Outcome, TestId};

use crate::baseline::Baseline;

/// Names the failing tests that reach no probe, and the unranked files that failing tests run.
pub fn report_unranked_code(
    workspace: &Workspace,
    instrumentation_map: &InstrumentationMap,
    baseline: &Baseline,
) {
    let failing = baseline.list_tests_with_outcome(Outcome::Fail);
    let reaches_no_probe = |&&test: &&TestId| {
        let run = baseline.get_run(test);
        run.status != TestStatus::NotRun && run.trace.lines.is_empty()
    };
    workspace.reporter.report_list(
        "Failing without running any ranked code, so the fault is likely elsewhere",
        (failing.iter().filter(reaches_no_probe)).map(|&test| baseline.suite.name(test)),
    );
    let paths: BTreeSet<_> = (failing.iter())
        .flat_map(|&test| &baseline.get_run(test).trace.unranked_sources)
        .map(|&source| instrumentation_map[source].path.as_str())
        .collect();
    workspace.reporter.report_list(
        "Run by a failing test, but not ranked; `include` in faultlens.toml ranks them",
        paths,
    );

    let mut by_directory = BTreeMap::<_, Vec<_>>::new();
    for path in (workspace.unranked_files.get().iter()).flat_map(|files| &files.unprobed) {
        let directory = path
            .rsplit_once('/')
            .map_or(".", |(directory, _)| directory);
        by_directory.entry(directory).or_default().push(path);
    }
    let describe = |(directory, paths): (&str, Vec<&String>)| match paths[..] {
        [path] => path.clone(),
        _ => format!("{} files in {directory}/", paths.len()),
    };
    let descriptions: Vec<_> = by_directory.into_iter().map(describe).collect();
    workspace.reporter.report_list(
        "Not ranked, and too large to check whether a failing test runs them",
        descriptions.iter().map(String::as_str),
    );
}
