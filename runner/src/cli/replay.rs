//! The `replay` command.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use faultlens_core::Analysis;
use faultlens_core::case::{CellStatus, MutantId, MutantMatrix};
use faultlens_engine::{ReplayedTest, replay};

use super::project::ProjectOptions;
use crate::host::create_host;
use crate::{store, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A mutant's id, from the first column of the matrix
    mutant: String,
    /// The test to run [default: all]
    #[arg(allow_hyphen_values = true)]
    test: Option<String>,
    /// The project's directory
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// The case that holds the mutant [default: faultlens-out]
    #[arg(long, value_name = "CASE")]
    case: Option<PathBuf>,
    #[command(flatten)]
    options: ProjectOptions,
}

pub fn run(args: Args) -> Result<()> {
    let target = args.options.resolve_target(&args.dir, args.case)?;
    let directory = &target.case_directory;
    // `Analysis` drops a change matrix that belongs to another version than src/.
    let analysis = Analysis::new(store::read_case(&[directory])?);
    let case = analysis.case();
    let find_mutant = |matrix: &MutantMatrix| {
        matrix
            .mutants
            .ids()
            .find(|&id| matrix.mutants.get(id).name == args.mutant)
    };
    let versions = [
        (&case.kills, &case.reference_sources),
        (&case.changes, &case.sources),
    ];
    let (matrix, id, sources) = versions
        .into_iter()
        .find_map(|(matrix, sources)| {
            Some((
                matrix.as_deref()?,
                find_mutant(matrix.as_deref()?)?,
                sources,
            ))
        })
        .with_context(|| format!("{} has no mutant `{}`", directory.display(), args.mutant))?;
    let mutant = matrix.mutants.get(id);
    let tests = replay(
        &create_host(None),
        &target,
        mutant,
        sources,
        args.test.as_deref(),
    )?;

    let (line, column) = (mutant.line.unwrap_or(0), mutant.column.unwrap_or(0));
    let mut report = format!(
        "{} {} at {}:{line}:{column}, in {}\n",
        mutant.name, mutant.operator, mutant.file, mutant.function
    );
    writeln!(report, "- {}\n+ {}\n", mutant.original, mutant.replacement)?;
    for ReplayedTest {
        name,
        mark,
        exit_reason,
    } in tests
    {
        write!(
            report,
            "{:<16} {name} ({exit_reason})",
            describe_cell_status(mark)
        )?;
        match get_recorded_cell(matrix, id, &name) {
            Some(recorded) if recorded.is_some() != mark.is_some() => writeln!(
                report,
                "; the matrix says: {}",
                describe_cell_status(recorded)
            )?,
            _ => writeln!(report)?,
        }
    }
    Ok(terminal::print_output(&report)?)
}

/// The matrix's cell, if it is known.
fn get_recorded_cell(
    matrix: &MutantMatrix,
    mutant: MutantId,
    test: &str,
) -> Option<Option<CellStatus>> {
    let (test, pattern) = (matrix.tests.get(test)?, matrix.get_pattern(mutant));
    match matrix
        .cells
        .get_row(pattern)
        .iter()
        .find(|cell| cell.test() == test)
    {
        Some(cell) => cell.status().is_kill().then_some(Some(cell.status())),
        None => (!matrix.cells.is_partial_row(pattern)).then_some(None),
    }
}

fn describe_cell_status(status: Option<CellStatus>) -> &'static str {
    match status {
        None => "survives",
        Some(CellStatus::Check) => "killed (check)",
        Some(CellStatus::Crash) => "killed (crash)",
        Some(CellStatus::Limit) => "killed (limit)",
        Some(CellStatus::Unknown) => "unknown",
    }
}
