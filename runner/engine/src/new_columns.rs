//! Measures columns for failing tests that are newer than the kill matrix.

use std::collections::HashSet;

use anyhow::Result;
use faultlens_adapter::Build;
use faultlens_adapter::run::TraceLevel;
use faultlens_adapter::workspace::WorkspaceOptions;
use faultlens_core::case::{MutantMatrix, Sources};

use crate::baseline::Baseline;
use crate::batch::run_all;
use crate::host::{Host, Target};
use crate::matrix;
use crate::pool::WorkerPool;
use crate::project_under_test::ProjectUnderTest;
use crate::row::MatrixRow;
use crate::selection::{self, Selection};
use crate::source_version::SourceVersion;
use crate::uninstrumented_run::run_passing_tests;

/// Runs `tests` on the mutants of `kills`, with `reference_sources` in place of the current ones. A
/// test that also fails on those sources cannot locate the fault, and gets no column.
pub fn measure_columns(
    host: &Host,
    target: &Target,
    kills: &MutantMatrix,
    reference_sources: &Sources,
    tests: &[&str],
) -> Result<Option<MutantMatrix>> {
    let version = SourceVersion::Stored(reference_sources);
    let mut project = ProjectUnderTest::open(host, target, version, WorkspaceOptions::default())?;
    let results = run_passing_tests(&mut project, |name| tests.contains(&name))?;
    if results.suite.is_empty() {
        return Ok(None);
    }
    let (instrumentation_map, build) = project.build_instrumented()?;
    let mut pool = WorkerPool::start(&project.workspace, &build)?;
    let baseline = Baseline::measure(&mut pool, &build.list_tests(), &results, |_| {
        TraceLevel::Mutants
    })?;
    let mutants = &kills.mutants;
    let mutant_names: HashSet<_> = mutants.ids().map(|id| mutants.get(id).name).collect();
    let mut rows = selection::select_rows(&instrumentation_map, &baseline, &Selection::default())?;
    rows.retain(|row| mutant_names.contains(&*row.name));
    let get_cost = |row: &MatrixRow| baseline.estimate_cost(&row.tests);
    let cells = pool.map_parallel("Mutants", &rows, get_cost, |runner, row| {
        let runs = run_all(
            runner,
            matrix::list_run_options(&baseline, row, &row.tests, TraceLevel::None),
        )?;
        Ok(matrix::list_marked_cells(&baseline, &row.tests, &runs).collect())
    })?;
    Ok(Some(matrix::assemble_matrix(
        &instrumentation_map,
        &baseline.suite,
        &rows,
        cells,
    )))
}
