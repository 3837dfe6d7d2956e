//! The options and the result of one execution of one test.

use std::time::Duration;

use faultlens_core::case::{CellStatus, Outcome};

use crate::instrumentation_map::{FunctionId, LineId, MutantId, PredicateId, SourceId};

/// A mutant's step limit and timeout are the unmutated run's values times a factor, plus an
/// allowance.
const STEP_FACTOR: u64 = 30;
const STEP_ALLOWANCE: u64 = 2_000_000;
/// The step allowance after a change has exceeded a limit in another test. Infinite loops would
/// otherwise take most of a matrix's time.
const REDUCED_STEP_ALLOWANCE: u64 = 100_000;
const TIME_FACTOR: u32 = 5;
const TIME_ALLOWANCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct RunOptions {
    /// The test's index in the build's list of tests.
    pub test_index: usize,
    pub change: ProgramChange,
    pub trace_level: TraceLevel,
    pub limits: RunLimits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramChange {
    None,
    Mutant(MutantId),
    /// Each time, evaluate the predicate and then use this value instead.
    Force(PredicateId, bool),
}

/// Which parts of the [`Trace`] are needed. A language may record more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceLevel {
    None,
    /// Covered lines, and the location and message of a failure.
    Lines,
    /// `Lines`, and the values of predicates.
    Coverage,
    /// `Coverage`, and the reached and infected mutants.
    Mutants,
    /// `Coverage`, the call digest, and the stack.
    Path,
    /// `Path`, and the list of calls.
    Calls,
}

#[derive(Clone, Copy, Debug)]
pub struct RunLimits {
    /// The maximum number of loop iterations plus calls.
    pub max_steps: u64,
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestStatus {
    Pass,
    Skip,
    /// A failed check.
    Fail,
    /// A crash or an unexpected exception.
    Crash,
    /// The step limit, the timeout or the quota was exceeded.
    LimitExceeded,
    /// The test could not be run. Its cell is unknown.
    NotRun,
}

#[derive(Clone, Debug)]
pub struct RunResult {
    pub status: TestStatus,
    /// The exit code, signal or exception type, such as `exit 1`. It is compared as text.
    pub exit_reason: String,
    pub step_count: u64,
    pub duration: Duration,
    pub trace: Trace,
}

/// Lists of ids are sorted, except `calls` and `stack`.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub lines: Vec<LineId>,
    /// Each value that each predicate took, before any forcing.
    pub predicate_values: Vec<(PredicateId, bool)>,
    pub reached_mutants: Vec<MutantId>,
    /// Reached mutants that would have changed a value. A language that cannot tell lists them all.
    pub infected_mutants: Vec<MutantId>,
    /// A hash of the sequence of calls of the program's own functions.
    pub call_digest: u64,
    /// `None` if it was not requested, or exceeded the trace buffer's capacity.
    pub calls: Option<Vec<FunctionId>>,
    /// The program's own frames where a failing test ended, innermost first. Empty if there are none.
    pub stack: Vec<LineId>,
    /// A hash of the failure's whole stack. `None` if the failure had no stack.
    pub stack_digest: Option<u64>,
    /// A hash of the failure's message, or of the output if the test checks that.
    pub message_digest: u64,
    /// A hash of the failure's location in the test's own code.
    pub location_digest: u64,
    /// The executed files that are instrumented but not ranked. The engine sets this.
    pub unranked_sources: Vec<SourceId>,
}

impl RunOptions {
    pub fn unchanged(test_index: usize, limits: RunLimits) -> Self {
        Self {
            test_index,
            change: ProgramChange::None,
            trace_level: TraceLevel::None,
            limits,
        }
    }
}

impl RunResult {
    pub fn not_run() -> Self {
        Self {
            status: TestStatus::NotRun,
            exit_reason: String::new(),
            step_count: 0,
            duration: Duration::ZERO,
            trace: Trace::default(),
        }
    }
}

impl RunLimits {
    /// Lowers the step allowance, for a change that has exceeded a limit in another test.
    pub fn reduce_step_allowance(&mut self) {
        self.max_steps -= STEP_ALLOWANCE - REDUCED_STEP_ALLOWANCE;
    }

    pub fn from_timeout(timeout: Duration) -> Self {
        Self {
            max_steps: u64::MAX,
            timeout,
        }
    }

    /// The limits for a changed program, given the `original` run of the unchanged one. If that
    /// exceeded a limit itself, only the allowances are added.
    pub fn from_original_run(original: &RunResult) -> Self {
        let (step_factor, time_factor) = match original.status {
            TestStatus::LimitExceeded => (1, 1),
            _ => (STEP_FACTOR, TIME_FACTOR),
        };
        Self {
            max_steps: original
                .step_count
                .saturating_mul(step_factor)
                .saturating_add(STEP_ALLOWANCE),
            timeout: original.duration * time_factor + TIME_ALLOWANCE,
        }
    }
}

impl TestStatus {
    pub fn to_outcome(self) -> Outcome {
        match self {
            Self::Pass => Outcome::Pass,
            Self::Skip | Self::NotRun => Outcome::Skip,
            Self::Fail | Self::Crash | Self::LimitExceeded => Outcome::Fail,
        }
    }

    /// The matrix cell for a test whose outcome was `original_outcome`. `None` if it is the same
    /// now.
    pub fn to_cell_status(self, original_outcome: Outcome) -> Option<CellStatus> {
        match self {
            Self::Skip | Self::NotRun => Some(CellStatus::Unknown),
            _ if self.to_outcome() == original_outcome => None,
            Self::Pass | Self::Fail => Some(CellStatus::Check),
            Self::Crash => Some(CellStatus::Crash),
            Self::LimitExceeded => Some(CellStatus::Limit),
        }
    }
}
