//! Excludes the tables of one failure from the analysis of another.
//!
//! Only tables that the runner measured have a recorded failure. Coverage from another tool applies
//! to whichever failing tests the user names.

use super::{Observed, ObservedOutcomes};
use crate::Case;
use crate::case::{Outcome, Staleness, Suite};
use crate::format::{count_misplaced_mutants, name};

/// How many mutants of a change matrix without a manifest entry are compared with src/.
const CHECKED_MUTANT_COUNT: usize = 2000;

/// Which groups of tables belong to another failure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Exclusion {
    /// The tables of `locate`, and src/.
    failing_version: bool,
    changes: bool,
    faults: bool,
    scores: bool,
}

impl Exclusion {
    /// The tables that were recorded for a failure before the case's latest one.
    pub(crate) fn from_manifest(case: &Case) -> Self {
        let manifest = case.manifest.as_ref();
        let Some((manifest, latest)) =
            manifest.zip(manifest.and_then(|recorded| recorded.get_latest_failure()))
        else {
            return Self::default();
        };
        let annotations = case.list_annotation_failures();
        let is_earlier = |table| {
            (annotations.iter()).any(|&(name, failure)| name == table && !failure.matches(&latest))
        };
        let changes = match (&manifest.changes, &case.changes) {
            (Some(failure), _) => !failure.matches(&latest),
            (None, Some(matrix)) => {
                count_misplaced_mutants(matrix, &case.sources, CHECKED_MUTANT_COUNT).0 > 0
            }
            (None, None) => false,
        };
        Self {
            failing_version: false,
            changes,
            faults: is_earlier(name::FAULTS),
            scores: is_earlier(name::SCORES),
        }
    }

    /// The tables that were recorded for another failure than `outcomes`, which come from
    /// `observed`. `recorded_run` is [`Case::get_recorded_run`].
    pub(crate) fn from_outcomes(
        case: &Case,
        recorded_run: Option<&Suite>,
        observed: &Observed,
        outcomes: &ObservedOutcomes,
    ) -> Self {
        let manifest = case.manifest.as_ref();
        if manifest.is_none_or(|manifest| manifest.failing.is_none() && manifest.changes.is_none())
        {
            return Self::default();
        }
        let is_in_case = *observed == Observed::InCase;
        let is_recorded_run = is_in_case && recorded_run == case.outcomes.as_deref();
        let is_stale = (case.failing_version()).is_some_and(|version| version.stale.is_some());
        let differs_from = |run: Option<&Suite>| {
            run.is_some_and(|run| is_other_failure(case, run, observed, outcomes))
        };
        let failing_version = !is_recorded_run && (is_stale || differs_from(recorded_run));
        let change_run = case.changes.as_ref().map(|changes| &changes.tests);
        // Annotations describe tests.csv, unless the manifest ties them to the recorded run.
        let tied_annotations = case.list_annotation_failures();
        let excludes_annotation = |table| match tied_annotations.iter().any(|tied| tied.0 == table)
        {
            true => failing_version,
            false => !is_in_case && (is_stale || differs_from(case.outcomes.as_deref())),
        };
        Self {
            failing_version,
            changes: failing_version || differs_from(change_run),
            faults: !case.faults.is_empty() && excludes_annotation(name::FAULTS),
            scores: !case.scores.is_empty() && excludes_annotation(name::SCORES),
        }
    }

    /// Removes the tables from `case`, and returns the names of those that it had.
    pub(crate) fn apply(self, case: &mut Case) -> Vec<&'static str> {
        fn clear<T: Default + PartialEq>(table: &mut T, is_excluded: bool) -> bool {
            is_excluded && std::mem::take(table) != T::default()
        }
        let is_failing_version = self.failing_version;
        if let Some(manifest) = case.manifest.as_mut().filter(|_| is_failing_version) {
            manifest.failing = None;
        }
        let removals = [
            (
                name::COVERAGE,
                clear(&mut case.coverage, is_failing_version),
            ),
            (
                name::VARIANTS,
                clear(&mut case.variants, is_failing_version),
            ),
            (
                name::FEATURES,
                clear(&mut case.features, is_failing_version),
            ),
            (name::STACKS, clear(&mut case.stacks, is_failing_version)),
            (
                name::SIGNATURES,
                clear(&mut case.signatures, is_failing_version),
            ),
            (name::MOVES, clear(&mut case.moves, is_failing_version)),
            ("src/", clear(&mut case.sources, is_failing_version)),
            (name::CHANGE_MATRIX, clear(&mut case.changes, self.changes)),
            (name::SCORES, clear(&mut case.scores, self.scores)),
            (name::FAULTS, clear(&mut case.faults, self.faults)),
        ];
        let removed = removals.into_iter().filter(|(_, is_removed)| *is_removed);
        removed.map(|(table, _)| table).collect()
    }
}

/// Whether `outcomes` cannot come from the version that gave `run`. A list of names may select some
/// of the failing tests; a report in which one of them passes is of another version.
fn is_other_failure(
    case: &Case,
    run: &Suite,
    observed: &Observed,
    outcomes: &ObservedOutcomes,
) -> bool {
    if run.names_with_outcome(Outcome::Fail).next().is_none() {
        return false;
    }
    // The technique reports an ambiguous name.
    let Ok(aligned) = outcomes.align_to(run, name::TESTS) else {
        return false;
    };
    let has_transition = |recorded: Outcome, requested: Outcome| {
        (run.iter().zip(&aligned.outcomes))
            .any(|(test, &actual)| (test.1, actual) == (recorded, requested))
    };
    // Without a kill matrix, the coverage is what finds the nearest name to a mistyped one.
    let is_mistyped = aligned.failing.is_empty() && case.kills.is_none();
    has_transition(Outcome::Pass, Outcome::Fail)
        || matches!(observed, Observed::Run(_)) && has_transition(Outcome::Fail, Outcome::Pass)
        || !has_transition(Outcome::Fail, Outcome::Fail) && !is_mistyped
}

/// Says that `tables` were excluded, and how to get them for the requested failure.
pub(crate) fn describe_exclusion(tables: &[&str]) -> String {
    let is_annotation = |table: &&str| [name::FAULTS, name::SCORES].contains(table);
    let remedies = [
        (tables.iter())
            .any(|table| !is_annotation(table) && *table != name::CHANGE_MATRIX)
            .then_some("`faultlens locate` records this failure"),
        (tables.contains(&name::CHANGE_MATRIX))
            .then_some("`faultlens mutate --faulty` makes its change matrix"),
        (tables.iter().any(is_annotation)).then_some(
            "faults.csv or scores.csv applies to the failure in tests.csv once it is edited, or its entry under [annotations] in case.toml is deleted",
        ),
    ];
    format!(
        "recorded for another failure or source version, so not used: {}; {}",
        tables.join(", "),
        Vec::from_iter(remedies.into_iter().flatten()).join("; ")
    )
}

pub(crate) fn describe_staleness(staleness: Staleness) -> String {
    let reason = match staleness {
        Staleness::Edited => "the project's sources have changed since it was recorded",
        Staleness::Passed | Staleness::PassedAfterEdit => "a later run found it fixed",
    };
    format!(
        "this ranks an earlier failure, with the line numbers of its src/: {reason}; `faultlens locate` records the current state"
    )
}
