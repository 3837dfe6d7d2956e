//! Runs a mutant without instrumentation: edits the source, builds, and runs every test.

use anyhow::{Context, Result, ensure};
use faultlens_adapter::Build;
use faultlens_adapter::instrumentation_map::{InstrumentationMap, SourceFile};
use faultlens_adapter::run::{RunLimits, RunOptions, RunResult};
use faultlens_core::case::{Cell, CellStatus, Mutant, Outcome, Suite, TestId};

use crate::pool::WorkerPool;
use crate::project_under_test::ProjectUnderTest;
use crate::row::{MatrixRow, RowAction};
use crate::uninstrumented_results::UninstrumentedResults;
use crate::uninstrumented_run::run_all_tests;

/// Runs `tests` of `original.suite` on the mutant, and restores the source. The inner error means
/// that the mutant does not build.
pub fn run_mutant(
    project: &mut ProjectUnderTest,
    original: &UninstrumentedResults,
    source: &SourceFile,
    mutant: Mutant,
    tests: &[TestId],
) -> Result<Result<Vec<RunResult>>> {
    let edited = apply_mutant(source, mutant)?;
    project.workspace.executor.enable_build_sandbox();
    project
        .adapter
        .edit_source(&project.workspace, &source.path, &edited)?;
    let build = project.build_uninstrumented();
    let ProjectUnderTest {
        adapter, workspace, ..
    } = project;
    let runs = match build {
        Ok(build) => {
            let built_tests: Suite = build
                .list_tests()
                .iter()
                .map(|name| (name, Outcome::Pass))
                .collect();
            let create_options = |&test: &TestId| {
                let name = original.suite.name(test);
                let build_index = built_tests
                    .get(name)
                    .with_context(|| format!("the mutant's build lacks {name}"))?;
                let limits = RunLimits::from_original_run(&original.runs[test.index()]);
                Ok(RunOptions::unchanged(build_index.index(), limits))
            };
            match tests.iter().map(create_options).collect::<Result<Vec<_>>>() {
                Ok(batch) => Ok(WorkerPool::start(workspace, &build)?.map_parallel(
                    "",
                    &batch,
                    |_| 1,
                    |runner, options| runner.run_test(options),
                )?),
                Err(error) => Err(error),
            }
        }
        Err(error) => Err(error),
    };
    adapter.edit_source(workspace, &source.path, &source.text)?;
    Ok(runs)
}

/// Each row's marked cells, over the columns `tests`. A mutant that does not build is unknown.
pub fn run_rows(
    project: &mut ProjectUnderTest,
    instrumentation_map: &InstrumentationMap,
    tests: &Suite,
    rows: &[MatrixRow],
    faulty: bool,
) -> Result<Vec<Vec<Cell>>> {
    let original = run_all_tests(project)?;
    let is_run = |&test: &TestId| {
        tests.outcome(test) == Outcome::Pass || faulty && tests.outcome(test) == Outcome::Fail
    };
    let (columns, original_ids): (Vec<_>, Vec<_>) = tests
        .ids()
        .filter(is_run)
        .filter_map(|test| Some((test, original.suite.get(tests.name(test))?)))
        .filter(|&(_, test)| original.was_run(test))
        .unzip();
    let mut progress =
        project
            .workspace
            .reporter
            .start_progress("Mutants", rows.len(), rows.len() as u64);
    let run_row = |row: &MatrixRow| {
        if row.action != RowAction::Run {
            return Ok(Vec::new());
        }
        let source = instrumentation_map.get_source(instrumentation_map[row.mutant].function);
        let mutant = instrumentation_map.to_case_mutant(row.mutant, &row.name);
        let runs = run_mutant(project, &original, source, mutant, &original_ids)?;
        let create_cell = |(index, &test): (usize, &TestId)| {
            let status = runs.as_ref().map_or(Some(CellStatus::Unknown), |runs| {
                runs[index].status.to_cell_status(tests.outcome(test))
            });
            Some(Cell::new(test, status?))
        };
        Ok(columns.iter().enumerate().filter_map(create_cell).collect())
    };
    let marked_cells = rows.iter().map(run_row);
    marked_cells
        .inspect(|_| progress.complete_item(1))
        .collect()
}

fn apply_mutant(source: &SourceFile, mutant: Mutant) -> Result<Vec<u8>> {
    let start = mutant
        .line
        .zip(mutant.column)
        .and_then(|(line, column)| source.get_offset(line, column));
    let start = start.filter(|&start| start <= source.text.len());
    let (before, rest) = source.text.split_at(start.with_context(|| {
        let [line, column] = [mutant.line, mutant.column].map(Option::unwrap_or_default);
        format!(
            "mutant {}: position {line}:{column} is outside {}",
            mutant.name, source.path
        )
    })?);
    ensure!(
        rest.starts_with(mutant.original.as_bytes()),
        "{} has changed at the position of mutant {}. Check out the version that was mutated, or run `faultlens mutate` again.",
        source.path,
        mutant.name
    );
    Ok([
        before,
        mutant.replacement.as_bytes(),
        &rest[mutant.original.len()..],
    ]
    .concat())
}
