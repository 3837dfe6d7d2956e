use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::TestRunner;
use faultlens_adapter::instrumentation_map::MutantId;
use faultlens_adapter::run::{ProgramChange, RunLimits, RunOptions, RunResult};

use super::PROGRAM;
use super::fake_language::{FakeProgram, FakeTestRunner};
use crate::open_tracing::NewLineTracer;

struct RecordingTestRunner(Sender<ProgramChange>);

impl TestRunner for RecordingTestRunner {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
        self.0.send(options.change)?;
        Ok(RunResult::not_run())
    }
}

#[test]
fn only_the_first_mutant_run_to_reach_a_line_is_traced() {
    let (program, (sender, traced_changes)) = (FakeProgram::parse(PROGRAM), channel());
    let tracer = NewLineTracer::new(
        Box::new(RecordingTestRunner(sender)),
        &program.instrumentation_map,
    );
    let mut runner = tracer.wrap_runner(Box::new(FakeTestRunner(&program)));
    let mutants = (0..program.instrumentation_map.mutants.len() as u32)
        .map(|id| ProgramChange::Mutant(MutantId(id)));
    for change in [ProgramChange::None]
        .into_iter()
        .chain(mutants.clone())
        .chain(mutants)
    {
        let unchanged = RunOptions::unchanged(0, RunLimits::from_timeout(Duration::ZERO));
        runner
            .run_batch(&[RunOptions {
                change,
                ..unchanged
            }])
            .unwrap();
    }
    // Mutant 2 turns `above 5` into `above 0`, so that `test_small` enters `double`.
    assert_eq!(
        Vec::from_iter(traced_changes.try_iter()),
        [ProgramChange::Mutant(MutantId(2))]
    );
}
