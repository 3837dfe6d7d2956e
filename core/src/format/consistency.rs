//! Detects a case whose files come from different runs.

use foldhash::HashSet;

use super::name;
use crate::case::{MutantMatrix, Sources, Suite};
use crate::error::InputErrorKind::Inconsistent;
use crate::text::get_file_name;
use crate::{Case, Error, Files, Location, Result};

const CHECKED_MUTANT_COUNT: usize = 20;

pub fn check_consistency(case: &Case, files: &Files) -> Result<()> {
    let report_mismatch = |file: &str, mismatch: &str, other: &str| {
        Err(Error::in_file(
            &files.get_display_path(file),
            Inconsistent.with_message(format!(
                "{mismatch} {other}, so the two are not from one run of one program"
            )),
        ))
    };
    let manifest = case.manifest.clone().unwrap_or_default();
    let recorded = [
        (
            name::KILL_TESTS,
            manifest.reference,
            case.kills.as_ref().map(|kills| &kills.tests),
        ),
        (
            name::COVERAGE_TESTS,
            manifest.failing,
            case.coverage.as_ref().map(|coverage| &coverage.tests),
        ),
    ];
    for (file, version, tests) in recorded {
        if version
            .and_then(|version| version.tests)
            .zip(tests.map(Suite::digest))
            .is_some_and(|(recorded, actual)| recorded != actual)
        {
            return report_mismatch(
                file,
                "its test names do not match the `tests` digest in",
                name::MANIFEST,
            );
        }
    }
    let Some(kills) = &case.kills else {
        return Ok(());
    };
    let (misplaced_count, checked_count) =
        count_misplaced_mutants(kills, &case.reference_sources, CHECKED_MUTANT_COUNT);
    if 2 * misplaced_count > checked_count {
        return report_mismatch(
            name::KILL_MATRIX,
            "its mutants' original text is not at their line and column in",
            name::REFERENCE_SOURCES,
        );
    }
    match &case.coverage {
        Some(coverage)
            if have_disjoint_names(kills.mutants.locations().as_slice(), &coverage.lines) =>
        {
            report_mismatch(
                name::KILL_MATRIX,
                "it shares no file and no function with",
                name::COVERAGE,
            )
        }
        _ => Ok(()),
    }
}

/// Samples up to `max_count` mutants evenly. Returns how many have an `original` that is not at
/// their position in `sources`, and how many could be checked.
pub fn count_misplaced_mutants(
    kills: &MutantMatrix,
    sources: &Sources,
    max_count: usize,
) -> (usize, usize) {
    let has_original_text = |id| {
        let mutant = kills.mutants.get(id);
        let first_line = mutant.original.lines().next()?;
        let line = sources
            .get(mutant.file)?
            .split(|&byte| byte == b'\n')
            .nth((mutant.line? as usize).checked_sub(1)?);
        let column_index = mutant.column? as usize - 1;
        Some(
            line.and_then(|line| line.get(column_index..))
                .is_some_and(|rest| rest.starts_with(first_line.as_bytes())),
        )
    };
    let results: Vec<_> = kills
        .mutants
        .ids()
        .step_by(1 + kills.mutants.len() / max_count)
        .filter_map(has_original_text)
        .collect();
    (
        results.iter().filter(|&&is_match| !is_match).count(),
        results.len(),
    )
}

/// Whether both sides name files or functions, but have no name in common.
fn have_disjoint_names(left: &[Location], right: &[Location]) -> bool {
    let name_getters: [fn(&Location) -> &str; 2] = [
        |location| get_file_name(&location.file),
        |location| &location.function,
    ];
    let overlaps = name_getters.map(|get_name| {
        let [left, right] = [left, right].map(|locations| {
            locations
                .iter()
                .map(get_name)
                .filter(|name| !name.is_empty())
                .collect::<HashSet<_>>()
        });
        (!left.is_empty() && !right.is_empty()).then(|| !left.is_disjoint(&right))
    });
    overlaps.contains(&Some(false)) && !overlaps.contains(&Some(true))
}
