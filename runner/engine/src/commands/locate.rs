//! Records a failure: outcomes, coverage, stacks, features and FLEX's variants.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use faultlens_adapter::run::{TestStatus, TraceLevel};
use faultlens_adapter::workspace::WorkspaceOptions;
use faultlens_adapter::{Build, git};
use faultlens_core::analysis::ObservedOutcomes;
use faultlens_core::case::{MutantMatrix, NameMatch, Outcome, ProgramVersion, Suite};
use faultlens_core::format::CasePart;
use faultlens_core::{Case, Observed};

use crate::baseline::Baseline;
use crate::flex::VariantRunner;
use crate::host::{Host, Target};
use crate::pool::WorkerPool;
use crate::project_under_test::{ProjectUnderTest, UnrankedProbeError};
use crate::source_version::SourceVersion;
use crate::uninstrumented_results::UninstrumentedResults;
use crate::uninstrumented_run::run_all_tests;
use crate::{features, ground_truth, new_columns, unranked_code};

#[derive(Clone, Copy, Default)]
pub struct FlexOptions {
    /// Stop no variant early, and compare whole traces.
    pub record_all: bool,
    /// Record coverage, but force no conditions.
    pub no_flex: bool,
    /// Start no variant after this time.
    pub deadline: Option<Instant>,
}

/// Measures the working tree's failure, and adds it to the target's case. Returns that case.
///
/// `on_preliminary_case` receives the evidence that is known earlier: the outcomes with the stored
/// kill matrix, if there is one, and then the case before FLEX's variants, which is also written.
pub fn locate(
    host: &Host,
    target: &Target,
    options: FlexOptions,
    on_preliminary_case: impl Fn(Case),
) -> Result<Case> {
    let (store, directory) = (&host.store, &target.case_directory);
    store.check_replaceable(directory, CasePart::Failing)?;
    let stored_case = store.read_parts(
        directory,
        &[
            CasePart::Reference,
            CasePart::Changes,
            CasePart::Annotations,
        ],
    )?;
    let open_project = |probes_unranked_files| {
        let options = WorkspaceOptions {
            probes_unranked_files,
            ..WorkspaceOptions::default()
        };
        ProjectUnderTest::open(host, target, SourceVersion::WorkingTree, options)
    };
    let mut project = open_project(true)?;
    let results = run_all_tests(&mut project)?;
    store.check_project(
        directory,
        &project.read_original_sources()?,
        &results.suite,
        true,
    )?;
    if stored_case.kills.is_some() && results.has_failure() {
        on_preliminary_case(Case {
            kills: stored_case.kills.clone(),
            outcomes: Some(results.suite.clone().into()),
            ..Case::default()
        });
    }
    let write_case = |mut case: Case| {
        let project_directory = &target.project_directory;
        let manifest =
            store.write_failure(directory, project_directory, &case, CasePart::Failing)?;
        case.manifest = Some(manifest);
        Ok(case)
    };
    let measure = |project: &mut _, results: &_| {
        let on_coverage = |case: &Case| write_case(case.clone()).map(&on_preliminary_case);
        measure_failure(project, results, stored_case.clone(), options, on_coverage)
    };
    let mut case = match measure(&mut project, &results) {
        Err(error) if error.is::<UnrankedProbeError>() => {
            host.reporter
                .report_note(&format!("{error}; trying again without them"));
            project = open_project(false)?;
            let results = run_all_tests(&mut project)?;
            measure(&mut project, &results)?
        }
        result => result?,
    };
    drop(project);
    case.new_kills = measure_missing_columns(host, target, &case).map(Into::into);
    write_case(case)
}

/// SIMFL ignores a failing test that has no column. An error is only reported, because the rest of
/// the case remains usable.
fn measure_missing_columns(host: &Host, target: &Target, case: &Case) -> Option<MutantMatrix> {
    let kills = (case.kills.as_ref()).filter(|_| !case.reference_sources.is_empty())?;
    let failing_tests = case.outcomes.as_ref()?.names_with_outcome(Outcome::Fail);
    let new_tests: Vec<_> = failing_tests
        .filter(|name| kills.tests.find(name) == NameMatch::NotFound)
        .collect();
    if new_tests.is_empty() {
        return None;
    }
    host.reporter.report_names(
        "Not in the kill matrix, so run on the reference version",
        &new_tests,
    );
    new_columns::measure_columns(host, target, kills, &case.reference_sources, &new_tests)
        .inspect_err(|error| {
            host.reporter.report_note(&format!(
                "cannot add kill matrix columns for these tests: {error:#}"
            ))
        })
        .ok()?
}

/// Adds the failing version's outcomes, coverage, variants and features to `case`. Calls
/// `on_coverage` before it runs any variant.
pub(super) fn measure_failure(
    project: &mut ProjectUnderTest,
    results: &UninstrumentedResults,
    mut case: Case,
    options: FlexOptions,
    on_coverage: impl FnOnce(&Case) -> Result<()>,
) -> Result<Case> {
    let FlexOptions {
        record_all,
        no_flex,
        deadline,
    } = options;
    ensure!(
        results.has_failure(),
        "no test fails, so there is no fault to locate. Run `faultlens mutate` now, to be ready when one does."
    );
    project
        .workspace
        .reporter
        .report_list("Failing", results.suite.names_with_outcome(Outcome::Fail));
    case.outcomes = Some(results.suite.clone().into());
    let symptoms = select_symptoms(&case, &results.suite)?;
    results.check_failure_is_measured(&symptoms)?;

    let (instrumentation_map, build) = project.build_instrumented()?;
    let mut pool = WorkerPool::start(&project.workspace, &build)?;
    let select_trace_level = |outcome| match outcome {
        Outcome::Fail if record_all => TraceLevel::Calls,
        Outcome::Fail => TraceLevel::Path,
        _ => TraceLevel::Coverage,
    };
    let baseline = Baseline::measure(&mut pool, &build.list_tests(), results, select_trace_level)?;
    let is_measured = |name| {
        let test = baseline.suite.get(name);
        test.is_some_and(|test| baseline.get_run(test).status != TestStatus::NotRun)
    };
    ensure!(
        symptoms.names_with_outcome(Outcome::Fail).any(is_measured),
        "the failing tests do not fail on every run, so their failure cannot be measured. If the fault \
         is an invalid memory access, build with a sanitiser, so that it fails every time."
    );
    unranked_code::report_unranked_code(&project.workspace, &instrumentation_map, &baseline);
    let functions = baseline.list_built_functions(&instrumentation_map);

    case.outcomes = Some(baseline.suite.clone().into());
    let variant_suite = select_symptoms(&case, &baseline.suite)?;
    case.coverage = Some(baseline.to_coverage(&instrumentation_map).into());
    case.signatures = baseline.compute_signatures();
    case.stacks = baseline.list_stack_frames(&instrumentation_map);
    // The history would reveal the location of a reverted fix.
    let repository = project
        .provenance
        .fixed_sources
        .is_none()
        .then_some(&*project.workspace.project_directory);
    case.features =
        Some(features::measure_features(repository, &instrumentation_map, &functions)?.into());
    case.sources = instrumentation_map.collect_sources(functions);
    if let Some(fixed) = &project.provenance.fixed_sources {
        case.faults = ground_truth::derive_fault_locations(&instrumentation_map, &baseline, fixed);
    }
    let manifest = case.manifest.get_or_insert_default();
    let reference_revision = manifest
        .reference
        .as_ref()
        .and_then(|version| version.revision.as_deref());
    let ahead = repository
        .zip(reference_revision)
        .and_then(|(directory, revision)| git::count_commits_since(directory, revision).ok());
    manifest.failing = Some(ProgramVersion {
        ahead,
        tests: Some(baseline.suite.digest()),
        ..project
            .describe_version(&case.sources)
            .with_failed_tests(&baseline.suite)
    });
    if !no_flex {
        on_coverage(&case)?;
        let variant_runner = VariantRunner {
            instrumentation_map: &instrumentation_map,
            baseline: &baseline,
            suite: variant_suite,
            record_all,
            deadline,
        };
        case.variants = Some(variant_runner.run_variants(&mut pool)?.into());
    }
    Ok(case)
}

/// Returns `tests`, with those that also failed on the reference version marked as skipped.
fn select_symptoms(case: &Case, tests: &Suite) -> Result<Suite> {
    let symptoms = ObservedOutcomes::new(case, &Observed::InCase)?;
    let failing: HashSet<&str> = symptoms.iter_failing_names().collect();
    let adjust_outcome = |(name, outcome)| match outcome {
        Outcome::Fail if !failing.contains(name) => (name, Outcome::Skip),
        _ => (name, outcome),
    };
    Ok(tests.iter().map(adjust_outcome).collect())
}
