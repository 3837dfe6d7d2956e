//! Running the cells of a matrix.

use std::time::Instant;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::InstrumentationMap;
use faultlens_adapter::run::{ProgramChange, RunOptions, RunResult, TraceLevel};
use faultlens_core::case::{
    Cell, CellStatus, MutantMatrix, MutantTable, Signatures, SparseMatrixBuilder, Suite, TestId,
};

use crate::baseline::Baseline;
use crate::batch::run_all;
use crate::journal::{Journal, JournalEntry};
use crate::mutant_inputs::MutantInput;
use crate::pool::WorkerPool;
use crate::row::{MatrixRow, RowAction};
use crate::signature::compute_signature;

/// A mutant that more tests kill resembles few real faults, and its signatures would dominate the table.
const MAX_SIGNATURES: usize = 20;

/// The marked cells of each row, or `None` if it was not started before the `deadline`, and their
/// signatures. `take_inputs` returns the files that runs have opened since its last call.
pub fn run_rows(
    pool: &mut WorkerPool,
    instrumentation_map: &InstrumentationMap,
    baseline: &Baseline,
    rows: &[MatrixRow],
    journal: &Journal,
    take_inputs: impl Fn() -> Vec<MutantInput> + Sync,
    deadline: Option<Instant>,
) -> Result<(Vec<Option<Vec<Cell>>>, Signatures)> {
    let list_entered =
        |test| instrumentation_map.list_entered_functions(&baseline.get_run(test).trace.lines);
    let baseline_functions: Vec<_> = baseline.suite.ids().map(list_entered).collect();
    let to_row_result = |entry: JournalEntry| {
        let signatures: Vec<_> = entry.signatures.values().copied().collect();
        let is_kept = (1..=MAX_SIGNATURES).contains(&signatures.len());
        Ok(Some((
            entry.to_cells(),
            is_kept.then_some((entry.mutant, signatures)),
        )))
    };
    let get_cost = |row: &MatrixRow| baseline.estimate_cost(journal.get_pending_tests(row));
    let row_results = pool.map_parallel("Mutants", rows, get_cost, |runner, row| {
        if row.action != RowAction::Run {
            return to_row_result(JournalEntry::default());
        }
        let mut entry = journal.get_entry(row);
        let tests = std::mem::take(&mut entry.pending);
        if journal.is_finished(row) {
            return to_row_result(entry);
        }
        if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Ok(None);
        }
        let runs = run_all(
            runner,
            list_run_options(baseline, row, &tests, TraceLevel::Lines),
        )?;
        for cell in list_marked_cells(baseline, &tests, &runs) {
            let tests_with_status = entry.marks.entry(cell.status()).or_default();
            tests_with_status.insert(cell.test());
        }
        for (&test, run) in tests.iter().zip(&runs) {
            let signature = compute_signature(baseline.suite.name(test), run);
            entry
                .signatures
                .extend(signature.map(|signature| (test, signature)));
            for function in instrumentation_map.list_entered_functions(&run.trace.lines) {
                if baseline_functions[test.index()]
                    .binary_search(&function)
                    .is_err()
                {
                    entry
                        .mutant_only_calls
                        .entry(function.0)
                        .or_default()
                        .insert(test);
                }
            }
        }
        journal.append_entry(&entry, &take_inputs)?;
        to_row_result(entry)
    })?;
    let (cells, signatures): (_, Vec<_>) = row_results.into_iter().map(Option::unzip).unzip();
    Ok((cells, signatures.into_iter().flatten().flatten().collect()))
}

pub fn list_run_options(
    baseline: &Baseline,
    row: &MatrixRow,
    tests: &[TestId],
    trace_level: TraceLevel,
) -> Vec<RunOptions> {
    let create_options =
        |&test| baseline.create_run_options(test, ProgramChange::Mutant(row.mutant), trace_level);
    tests.iter().map(create_options).collect()
}

pub fn list_marked_cells(
    baseline: &Baseline,
    tests: &[TestId],
    runs: &[RunResult],
) -> impl Iterator<Item = Cell> {
    tests.iter().zip(runs).filter_map(|(&test, run)| {
        let status = run.status.to_cell_status(baseline.suite.outcome(test))?;
        Some(Cell::new(test, status))
    })
}

/// Builds the matrix from `rows` and each one's marked cells, sorted by source position.
pub fn assemble_matrix(
    instrumentation_map: &InstrumentationMap,
    tests: &Suite,
    rows: &[MatrixRow],
    marked_cells: Vec<Vec<Cell>>,
) -> MutantMatrix {
    let mut sorted_rows: Vec<_> = rows.iter().zip(marked_cells).collect();
    sorted_rows.sort_by_key(|(row, _)| row.get_sort_key(instrumentation_map));
    let mut mutants = MutantTable::default();
    let mut cells = SparseMatrixBuilder::new(tests.len());
    for (row, mut marked_cells) in sorted_rows {
        if row.action == RowAction::Skip {
            marked_cells.extend(
                row.tests
                    .iter()
                    .map(|&test| Cell::new(test, CellStatus::Unknown)),
            );
        }
        mutants.push(instrumentation_map.to_case_mutant(row.mutant, &row.name));
        cells.push(&marked_cells, row.action == RowAction::OtherShard);
    }
    MutantMatrix {
        tests: tests.clone(),
        mutants,
        cells: cells.finish(),
    }
}
