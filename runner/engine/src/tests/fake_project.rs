//! Drives the engine's stages on a program in the fake language.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use faultlens_adapter::conventions::ConventionSet;
use faultlens_adapter::run::{ProgramChange, TraceLevel};
use faultlens_adapter::{SilentReporter, TestRunner};
use faultlens_core::case::Signatures;
use faultlens_sandbox::opened_files::{FileUsage, OpenedFiles};

use super::fake_language::{CONVENTIONS, FakeProgram, FakeTestRunner, SOURCE_PATH};
use crate::adapted_build::Prerequisites;
use crate::baseline::Baseline;
use crate::fingerprint::Fingerprint;
use crate::inputs::Inputs;
use crate::journal::Journal;
use crate::matrix;
use crate::mutant_inputs::list_mutant_inputs;
use crate::pool::WorkerPool;
use crate::row::{MatrixRow, RowAction};
use crate::selection::{self, Selection};
use crate::snapshot::Snapshot;
use crate::test_definitions::DefinitionSyntax;
use crate::uninstrumented_results::UninstrumentedResults;

pub const PROJECT_DIRECTORY: &str = "/fake-project";
const WORKER_COUNT: usize = 2;

/// By mutant name: the tests whose outcome it changes.
pub type Kills = BTreeMap<String, BTreeSet<String>>;

pub struct FakeProject {
    pub program: FakeProgram,
    pub baseline: Baseline,
    pub inputs: Inputs,
    /// The files that mutants' runs are reported to open. `None` is a failure of tracing.
    pub opened_files: Option<OpenedFiles>,
    snapshot: Snapshot,
}

pub struct MatrixResult {
    pub kills: Kills,
    pub signatures: Signatures,
    pub executed_cell_count: usize,
}

impl FakeProject {
    pub fn new(text: &str) -> Self {
        let program = FakeProgram::parse(text);
        let names: Vec<_> = program.tests.iter().map(|test| test.name.clone()).collect();
        let runs: Vec<_> = (0..names.len())
            .map(|test| program.run_test(test, ProgramChange::None))
            .collect();
        let results = UninstrumentedResults {
            suite: names
                .iter()
                .zip(runs.iter().map(|run| run.status.to_outcome()))
                .collect(),
            runs,
            ..UninstrumentedResults::default()
        };
        let baseline = Baseline::measure(&mut create_pool(&program), &names, &results, |_| {
            TraceLevel::Mutants
        })
        .unwrap();
        Self {
            program,
            baseline,
            inputs: Inputs::default(),
            opened_files: Some(OpenedFiles::new()),
            snapshot: Snapshot {
                code: [(SOURCE_PATH.into(), text.as_bytes().into())].into(),
                ..Snapshot::default()
            },
        }
    }

    pub fn with_opened_file(mut self, path: &Path) -> Self {
        let usage = FileUsage {
            is_read_by_tests: true,
            ..FileUsage::default()
        };
        self.opened_files = Some([(path.into(), usage)].into());
        self
    }

    pub fn compute_fingerprint(&self) -> Fingerprint {
        Fingerprint::new(
            &DefinitionSyntax::new(&ConventionSet::new([&CONVENTIONS])),
            &self.snapshot,
            &self.inputs,
            &Prerequisites::new(),
            &self.program.instrumentation_map,
            &self.baseline,
        )
    }

    pub fn select_rows(&self, selection: &Selection) -> Vec<MatrixRow> {
        selection::select_rows(&self.program.instrumentation_map, &self.baseline, selection)
            .unwrap()
    }

    pub fn open_journal(&self, path: &Path, rows: &[MatrixRow]) -> anyhow::Result<Journal> {
        let fingerprint = self.compute_fingerprint();
        Journal::open(
            &SilentReporter,
            path,
            Some(path),
            &fingerprint,
            &self.inputs,
            rows,
        )
    }

    pub fn run_matrix(&self, journal_path: &Path) -> MatrixResult {
        self.run_selection(journal_path, &Selection::default())
    }

    pub fn run_selection(&self, journal_path: &Path, selection: &Selection) -> MatrixResult {
        let mut rows = self.select_rows(selection);
        let journal = self.open_journal(journal_path, &rows).unwrap();
        selection.keep_finished_rows(&mut rows, |row| journal.is_finished(row));
        let take_inputs = || {
            list_mutant_inputs(
                &self.inputs,
                PROJECT_DIRECTORY.as_ref(),
                self.opened_files.clone(),
            )
        };
        let (pool, instrumentation_map) = (
            &mut create_pool(&self.program),
            &self.program.instrumentation_map,
        );
        let (cells, signatures) = matrix::run_rows(
            pool,
            instrumentation_map,
            &self.baseline,
            &rows,
            &journal,
            take_inputs,
            None,
        )
        .unwrap();
        let executed_cell_count = rows
            .iter()
            .map(|row| journal.get_pending_tests(row).len())
            .sum();
        journal.close().unwrap();
        let mut kills = Kills::new();
        for (row, cells) in rows
            .iter()
            .zip(cells)
            .filter(|(row, _)| row.action == RowAction::Run)
        {
            let tests = cells
                .unwrap()
                .into_iter()
                .map(|cell| self.baseline.suite.name(cell.test()).into());
            kills.insert(row.name.clone(), tests.collect());
        }
        MatrixResult {
            kills,
            signatures,
            executed_cell_count,
        }
    }
}

pub fn create_pool(program: &FakeProgram) -> WorkerPool<'_> {
    let runners =
        (0..WORKER_COUNT).map(|_| Box::new(FakeTestRunner(program)) as Box<dyn TestRunner>);
    WorkerPool::new(runners.collect(), Arc::new(SilentReporter))
}
