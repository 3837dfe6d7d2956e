//! Records a kill matrix or a change matrix.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use faultlens_adapter::Build;
use faultlens_adapter::instrumentation_map::InstrumentationMap;
use faultlens_adapter::operators::Operator;
use faultlens_adapter::run::TraceLevel;
use faultlens_adapter::workspace::WorkspaceOptions;
use faultlens_core::Case;
use faultlens_core::case::{
    Cell, CellStatus, MutantMatrix, Outcome, ProgramVersion, Signatures, Sources, Suite,
};
use faultlens_core::format::CasePart;
use faultlens_sandbox::opened_files::OpenedFileLog;

use crate::baseline::Baseline;
use crate::fingerprint::Fingerprint;
use crate::host::{Host, Target};
use crate::inputs::Inputs;
use crate::journal::{self, Journal};
use crate::last_passing_commit::find_last_passing_commit;
use crate::mutant_inputs::list_mutant_inputs;
use crate::open_tracing::start_tracing_pool;
use crate::pool::WorkerPool;
use crate::project_under_test::ProjectUnderTest;
use crate::row::{MatrixRow, RowAction};
use crate::selection::{self, Selection, Shard};
use crate::source_version::SourceVersion;
use crate::test_definitions::DefinitionSyntax;
use crate::uninstrumented_results::UninstrumentedResults;
use crate::uninstrumented_run::run_all_tests;
use crate::{forecast, matrix, rebuild_per_mutant, reference, sampling};

#[derive(Default)]
pub struct MutateOptions {
    pub shard: Option<Shard>,
    /// Run the most informative mutants first, and start none after this time.
    pub deadline: Option<Instant>,
    /// Mutate the failing program, for a change matrix.
    pub faulty: bool,
    /// The git revision to mutate, under the current tests.
    pub revision: Option<String>,
    /// Mutate the last commit on which the failing tests pass, and only the code that they reach.
    pub last_green: bool,
    /// Edit and rebuild the project for each mutant, without a journal.
    pub rebuild_per_mutant: bool,
    /// Reuse no cell of the journal.
    pub fresh: bool,
}

/// What [`mutate`] did. It displays as one line.
pub struct MutateSummary {
    pub is_change_matrix: bool,
    /// The mutants whose rows this run finished or reused.
    pub mutant_count: usize,
    /// The mutants that were selected, if the budget ran out before the last.
    pub selected_count: Option<usize>,
    /// The mutants that change the outcome of a test.
    pub killed_count: usize,
    /// The cells that were run, and not taken from the journal.
    pub executed_cell_count: usize,
    pub duration: Duration,
    pub case_directory: PathBuf,
}

impl fmt::Display for MutateSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.mutant_count)?;
        if let Some(selected_count) = self.selected_count {
            write!(formatter, " of {selected_count}")?;
        }
        write!(
            formatter,
            " mutants, {} {}, in {:.1} s; {} cells needed a run. Wrote {}",
            self.killed_count,
            if self.is_change_matrix {
                "change an outcome"
            } else {
                "killed"
            },
            self.duration.as_secs_f64(),
            self.executed_cell_count,
            self.case_directory.display()
        )
    }
}

/// Runs the tests on the project's mutants, and writes the matrix to the target's case.
pub fn mutate(host: &Host, target: &Target, options: &MutateOptions) -> Result<MutateSummary> {
    let start_time = Instant::now();
    let previous_tests = check_output(host, target, options)?;
    let (revision, reached_by) = match options.last_green {
        true => {
            let commit = find_last_passing_commit(host, target)?;
            (Some(commit.revision), Some(commit.failing_tests))
        }
        false => (options.revision.clone(), None),
    };
    let run = MutationRun {
        host,
        target,
        options,
        version: (revision.as_deref()).map_or(SourceVersion::WorkingTree, SourceVersion::Revision),
        selection: Selection {
            sample: target.config.sample,
            sampling: target.config.sampling.unwrap_or_default(),
            seed: target.config.seed.unwrap_or(0),
            shard: options.shard,
            faulty: options.faulty,
            reached_by,
        },
        start_time,
    };
    run.execute(previous_tests)
}

impl MutateOptions {
    fn get_journal_name(&self) -> &'static str {
        match self.faulty {
            true => journal::CHANGE_JOURNAL_NAME,
            false => journal::KILL_JOURNAL_NAME,
        }
    }
}

/// Fails if the case must not be written. Returns the tests of its kill matrix, if it has one.
fn check_output(host: &Host, target: &Target, options: &MutateOptions) -> Result<Option<Suite>> {
    let directory = &target.case_directory;
    let part = if options.faulty {
        CasePart::Changes
    } else {
        CasePart::Reference
    };
    host.store.check_replaceable(directory, part)?;
    if !options.rebuild_per_mutant {
        journal::check_replaceable(&directory.join(options.get_journal_name()))?;
    }
    let kills = host
        .store
        .read_parts(directory, &[CasePart::Reference])?
        .kills;
    ensure!(
        !options.last_green || kills.is_none(),
        "{} has a kill matrix, which --last-green would replace by part of one. Give --out a new directory.",
        directory.display()
    );
    Ok(kills.map(|kills| kills.tests.clone()))
}

struct MutationRun<'a> {
    host: &'a Host,
    target: &'a Target,
    options: &'a MutateOptions,
    version: SourceVersion<'a>,
    selection: Selection,
    start_time: Instant,
}

impl MutationRun<'_> {
    /// `previous_tests` are those of the kill matrix that the case holds.
    fn execute(&self, previous_tests: Option<Suite>) -> Result<MutateSummary> {
        let Self {
            options, selection, ..
        } = self;
        let (reporter, uses_journal) = (&*self.host.reporter, !options.rebuild_per_mutant);
        let mut project = self.open_project(uses_journal)?;
        let results = run_all_tests(&mut project)?;
        self.check_outcomes(&project, &results, previous_tests.as_ref())?;
        let inputs = uses_journal
            .then(|| Inputs::collect(&mut project))
            .transpose()?;

        let (instrumentation_map, build) = project.build_instrumented()?;
        let (workspace, opened_files) = (&project.workspace, OpenedFileLog::new());
        let mut pool = match uses_journal {
            true => start_tracing_pool(
                &project,
                &results,
                &instrumentation_map,
                &build,
                &opened_files,
            )?,
            false => WorkerPool::start(workspace, &build)?,
        };
        let baseline = Baseline::measure(&mut pool, &build.list_tests(), &results, |_| {
            TraceLevel::Mutants
        })?;
        let tests = &baseline.suite;
        ensure!(
            options.faulty || tests.names_with_outcome(Outcome::Pass).next().is_some(),
            "no passing test is left to kill mutants with"
        );

        let mut rows = selection::select_rows(&instrumentation_map, &baseline, selection)?;
        if options.deadline.is_some() {
            sampling::sort_by_priority(&mut rows, &instrumentation_map, selection.seed);
        }
        let open_journal =
            |inputs| self.open_journal(&project, inputs, &instrumentation_map, &baseline, &rows);
        let journal = inputs.as_ref().map(open_journal).transpose()?;
        let total_count = rows.len();
        let is_finished = |row: &MatrixRow| {
            journal
                .as_ref()
                .is_some_and(|journal| journal.is_finished(row))
        };
        let exceeds_sample = selection.keep_finished_rows(&mut rows, is_finished);
        let (cells, signatures) = match journal.as_ref().zip(inputs.as_ref()) {
            Some((journal, inputs)) => {
                if options.deadline.is_none() {
                    let pending_tests = rows.iter().map(|row| journal.get_pending_tests(row));
                    forecast::report_forecast(
                        reporter,
                        &baseline,
                        pending_tests,
                        workspace.config.jobs(),
                    );
                }
                let take_inputs = || {
                    let opened = workspace.executor.drain_opened_files(&opened_files);
                    list_mutant_inputs(inputs, &workspace.project_directory, opened)
                };
                matrix::run_rows(
                    &mut pool,
                    &instrumentation_map,
                    &baseline,
                    &rows,
                    journal,
                    take_inputs,
                    options.deadline,
                )?
            }
            None => {
                let project = &mut self.open_project(false)?;
                let cells = rebuild_per_mutant::run_rows(
                    project,
                    &instrumentation_map,
                    tests,
                    &rows,
                    options.faulty,
                )?;
                (cells.into_iter().map(Some).collect(), Signatures::default())
            }
        };

        let selected_count = rows.len();
        let (rows, mut cells): (Vec<_>, Vec<_>) = (rows.into_iter().zip(cells))
            .filter_map(|(row, cells)| Some((row, cells?)))
            .unzip();
        let is_truncated = rows.len() < selected_count;
        ensure!(
            !is_truncated || rows.iter().any(|row| !row.get_tests_to_run().is_empty()),
            "the budget ran out before the first mutant: building and testing took {:.0} s. Give a larger one.",
            self.start_time.elapsed().as_secs_f64()
        );
        if options.faulty {
            let unmeasured_tests = baseline.list_unmeasured_failures();
            for row_cells in &mut cells {
                row_cells.extend(
                    unmeasured_tests
                        .iter()
                        .map(|&test| Cell::new(test, CellStatus::Unknown)),
                );
            }
        }
        let is_killed = |cells: &&Vec<Cell>| cells.iter().any(|cell| cell.status().is_kill());
        let killed_count = cells.iter().filter(is_killed).count();
        let matrix = matrix::assemble_matrix(&instrumentation_map, tests, &rows, cells);
        let sources = instrumentation_map
            .collect_sources(baseline.list_built_functions(&instrumentation_map));
        let version = project.describe_version(&sources);
        if options.faulty {
            self.write_change_matrix(matrix, sources, version)?;
        } else {
            let sample_rate = match is_truncated || exceeds_sample {
                true => Some(rows.len() as f64 / total_count as f64).filter(|&rate| rate < 1.0),
                false => selection.sample,
            };
            self.write_kill_matrix(matrix, signatures, sources, version, sample_rate)?;
        }

        let count_executed_cells = |row: &MatrixRow| match &journal {
            Some(journal) => journal.get_pending_tests(row).len(),
            None => row.get_tests_to_run().len(),
        };
        let executed_cell_count = rows.iter().map(count_executed_cells).sum();
        journal.map(Journal::close).transpose()?;
        Ok(MutateSummary {
            is_change_matrix: options.faulty,
            mutant_count: rows
                .iter()
                .filter(|row| row.action == RowAction::Run)
                .count(),
            selected_count: is_truncated.then_some(selected_count),
            killed_count,
            executed_cell_count,
            duration: self.start_time.elapsed(),
            case_directory: self.target.case_directory.clone(),
        })
    }

    fn open_project(&self, traces_opened_files: bool) -> Result<ProjectUnderTest> {
        let options = WorkspaceOptions {
            traces_opened_files,
            ..WorkspaceOptions::default()
        };
        ProjectUnderTest::open(self.host, self.target, self.version, options)
    }

    /// Fails unless `results` suit the case and the requested kind of matrix.
    fn check_outcomes(
        &self,
        project: &ProjectUnderTest,
        results: &UninstrumentedResults,
        previous_tests: Option<&Suite>,
    ) -> Result<()> {
        let is_working_tree = matches!(self.version, SourceVersion::WorkingTree);
        let (directory, sources) = (
            &self.target.case_directory,
            project.read_original_sources()?,
        );
        (self.host.store).check_project(directory, &sources, &results.suite, is_working_tree)?;
        if self.options.faulty {
            ensure!(
                results.has_failure(),
                "no test fails, so there is no change matrix to make. Leave out --faulty for a kill matrix."
            );
            return results.check_failure_is_measured(&results.suite);
        }
        let previous_tests = previous_tests.filter(|_| is_working_tree);
        reference::check_outcomes(&*self.host.reporter, &results.suite, previous_tests)?;
        match previous_tests.filter(|_| !self.options.fresh) {
            Some(previous_tests) => {
                reference::check_no_test_missing(project, &results.suite, previous_tests)
            }
            None => Ok(()),
        }
    }

    /// A shard without a journal of its own starts from that of the case that contains it.
    fn open_journal(
        &self,
        project: &ProjectUnderTest,
        inputs: &Inputs,
        instrumentation_map: &InstrumentationMap,
        baseline: &Baseline,
        rows: &[MatrixRow],
    ) -> Result<Journal> {
        let fingerprint = Fingerprint::new(
            &DefinitionSyntax::new(&project.workspace.conventions),
            &project.snapshot,
            inputs,
            &project.prerequisites,
            instrumentation_map,
            baseline,
        );
        let directories = [&self.target.case_directory, &self.target.output_directory];
        let paths = directories.map(|directory| directory.join(self.options.get_journal_name()));
        let previous_path =
            (paths.iter().map(PathBuf::as_path)).find(|path| !self.options.fresh && path.exists());
        Journal::open(
            &*self.host.reporter,
            &paths[0],
            previous_path,
            &fingerprint,
            inputs,
            rows,
        )
    }

    fn write_change_matrix(
        &self,
        matrix: MutantMatrix,
        sources: Sources,
        version: ProgramVersion,
    ) -> Result<()> {
        let mut case = Case {
            sources,
            outcomes: Some(matrix.tests.clone().into()),
            ..Case::default()
        };
        case.manifest.get_or_insert_default().failing =
            Some(version.with_failed_tests(&matrix.tests));
        case.changes = Some(matrix.into());
        let Target {
            project_directory,
            case_directory,
            ..
        } = self.target;
        (self.host.store).write_failure(
            case_directory,
            project_directory,
            &case,
            CasePart::Changes,
        )?;
        Ok(())
    }

    /// `sample_rate` is the fraction of all mutants that `matrix` holds; `None` if it holds all.
    fn write_kill_matrix(
        &self,
        matrix: MutantMatrix,
        signatures: Signatures,
        sources: Sources,
        version: ProgramVersion,
        sample_rate: Option<f64>,
    ) -> Result<()> {
        let mut case = Case {
            kills: Some(matrix.into()),
            kill_signatures: signatures.into(),
            reference_sources: sources,
            ..Case::default()
        };
        case.manifest.get_or_insert_default().reference = Some(ProgramVersion {
            operators: Operator::NAMES.map(str::to_owned).into(),
            sample: sample_rate,
            seed: sample_rate.map(|_| self.selection.seed),
            shard: self.selection.shard.map(|shard| shard.to_string()),
            ..version
        });
        (self.host.store).write_reference(&self.target.case_directory, &case)
    }
}
