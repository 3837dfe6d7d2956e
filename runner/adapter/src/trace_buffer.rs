//! The trace buffer: the file through which the engine passes options to an instrumented program,
//! and the program returns its trace.
//!
//! Every process of a test maps it as shared memory, so their writes accumulate and survive a crash.
//! It holds the [`trace_header`], one byte of flags for each line, predicate and mutant,
//! and one `u32` for each call.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64;

use crate::instrumentation_map::{FunctionId, InstrumentationMap, LineId, MutantId, PredicateId};
use crate::run::{ProgramChange, RunOptions, Trace, TraceLevel};
use crate::trace_header::{self as header, Field, HEADER_SIZE};

/// The trace buffer's name in the exchange directory.
pub const FILE_NAME: &str = "record";
const MAX_CALLS: usize = 1 << 24;

/// The byte offsets of the arrays that follow the header.
#[derive(Clone, Copy, Debug)]
pub struct TraceLayout {
    pub lines_offset: usize,
    pub predicates_offset: usize,
    pub mutants_offset: usize,
    mutants_end: usize,
    pub calls_offset: usize,
    /// The size of the file, which is sparse.
    pub file_size: usize,
}

impl TraceLayout {
    pub fn from_instrumentation_map(instrumentation_map: &InstrumentationMap) -> Self {
        let predicates = HEADER_SIZE + instrumentation_map.lines.len();
        let mutants = predicates + instrumentation_map.predicates.len();
        let mutants_end = mutants + instrumentation_map.mutants.len();
        let calls = mutants_end.next_multiple_of(4);
        Self {
            lines_offset: HEADER_SIZE,
            predicates_offset: predicates,
            mutants_offset: mutants,
            mutants_end,
            calls_offset: calls,
            file_size: calls + 4 * MAX_CALLS,
        }
    }
}

/// What the program wrote to the trace buffer.
#[derive(Debug, Default)]
pub struct TraceData {
    pub(crate) step_count: u64,
    pub(crate) step_limit_exceeded: bool,
    pub crashed: bool,
    /// The test's own code called `abort`, as a failed `assert` does.
    pub test_aborted: bool,
    pub trace: Trace,
}

pub struct SharedTraceBuffer {
    file: File,
    layout: TraceLayout,
}

impl SharedTraceBuffer {
    pub fn create(exchange_directory: &Path, layout: TraceLayout) -> Result<Self> {
        let mut options = File::options();
        let file = options
            .read(true)
            .write(true)
            .create(true)
            .open(exchange_directory.join(FILE_NAME))?;
        file.set_len(layout.file_size as u64)?;
        Ok(Self { file, layout })
    }

    /// Clears the trace, and writes `options` to the header.
    pub fn write_options(&self, options: &RunOptions) -> Result<()> {
        let (mutant, forced_predicate) = match options.change {
            ProgramChange::None => (0, 0),
            ProgramChange::Mutant(mutant) => (mutant.0 + 1, 0),
            ProgramChange::Force(predicate, value) => (0, 2 * predicate.0 + u32::from(value) + 1),
        };
        let header_level = match options.trace_level {
            TraceLevel::None => header::LEVEL_NONE,
            TraceLevel::Lines | TraceLevel::Coverage | TraceLevel::Mutants => {
                header::LEVEL_COVERAGE
            }
            TraceLevel::Path | TraceLevel::Calls => header::LEVEL_CALLS,
        };
        let call_capacity = if options.trace_level == TraceLevel::Calls {
            MAX_CALLS
        } else {
            0
        };
        let mut bytes = vec![0; self.get_used_length(options.trace_level)];
        let mut write_field =
            |field: Field, value: &[u8]| bytes[field.offset..][..field.size].copy_from_slice(value);
        write_field(header::STEP_LIMIT, &options.limits.max_steps.to_ne_bytes());
        for (field, value) in [
            (header::ACTIVE_MUTANT, mutant),
            (header::FORCED_PREDICATE, forced_predicate),
            (header::TRACE_LEVEL, header_level),
            (
                header::TRACES_MUTANTS,
                u32::from(options.trace_level == TraceLevel::Mutants),
            ),
            (
                header::TRACES_ONLY_LINES,
                u32::from(options.trace_level == TraceLevel::Lines),
            ),
            (header::CALL_CAPACITY, call_capacity as u32),
        ] {
            write_field(field, &value.to_ne_bytes());
        }
        Ok(self.file.write_all_at(&bytes, 0)?)
    }

    /// Clears the crash kind and the stack, between two tests of one run.
    pub(crate) fn clear_crash(&self) -> Result<()> {
        for field in [header::CRASH_KIND, header::FRAME_COUNT] {
            self.file
                .write_all_at(&0_u32.to_ne_bytes(), field.offset as u64)?;
        }
        Ok(())
    }

    /// A mutant can overwrite any of its memory, so every index that is read here is checked.
    pub fn read_trace(&self, trace_level: TraceLevel) -> Result<TraceData> {
        let layout = self.layout;
        let bytes = self.read_bytes(0, self.get_used_length(trace_level))?;
        let read_u32 = |field: Field| u32::from_ne_bytes(bytes.as_chunks().0[field.offset / 4]);
        let read_u64 = |field: Field| u64::from_ne_bytes(bytes.as_chunks().0[field.offset / 8]);
        let mut trace = Trace::default();
        if trace_level != TraceLevel::None {
            let lines = &bytes[layout.lines_offset..layout.predicates_offset];
            trace.lines = list_flagged_ids(lines, header::LINE_COVERED)
                .map(LineId)
                .collect();
        }
        if !matches!(trace_level, TraceLevel::None | TraceLevel::Lines) {
            let predicates = &bytes[layout.predicates_offset..layout.mutants_offset];
            for (flag, value) in [
                (header::PREDICATE_FALSE, false),
                (header::PREDICATE_TRUE, true),
            ] {
                let ids = list_flagged_ids(predicates, flag);
                trace
                    .predicate_values
                    .extend(ids.map(|id| (PredicateId(id), value)));
            }
            trace.predicate_values.sort_unstable();
            let mutants = &bytes[layout.mutants_offset..layout.mutants_end];
            let list_mutants = |mask| list_flagged_ids(mutants, mask).map(MutantId).collect();
            trace.reached_mutants = list_mutants(header::MUTANT_REACHED | header::MUTANT_INFECTED);
            trace.infected_mutants = list_mutants(header::MUTANT_INFECTED);
            trace.call_digest = read_u64(header::CALL_DIGEST);
            let stack = &bytes[header::STACK.offset..][..header::STACK.size * header::MAX_FRAMES];
            trace.stack = decode_u32s(stack)
                .take(read_u32(header::FRAME_COUNT) as usize)
                .filter(|&line| (line as usize) < layout.predicates_offset - layout.lines_offset)
                .map(LineId)
                .collect();
            let stack = &stack[..header::STACK.size * trace.stack.len()];
            trace.stack_digest = (!stack.is_empty()).then(|| xxh3_64(stack));
        }
        let call_count = read_u32(header::CALL_COUNT) as usize;
        if trace_level == TraceLevel::Calls && call_count <= MAX_CALLS {
            let calls = self.read_bytes(layout.calls_offset, 4 * call_count)?;
            trace.calls = Some(decode_u32s(&calls).map(FunctionId).collect());
        }
        Ok(TraceData {
            step_count: read_u64(header::STEP_COUNT),
            step_limit_exceeded: read_u32(header::STEP_LIMIT_EXCEEDED) == 1,
            crashed: read_u32(header::CRASH_KIND) == header::CRASH_IN_PROGRAM,
            test_aborted: read_u32(header::CRASH_KIND) == header::CRASH_TEST_ABORTED,
            trace,
        })
    }

    /// The number of leading bytes that a run at `trace_level` uses, apart from the calls.
    fn get_used_length(&self, trace_level: TraceLevel) -> usize {
        match trace_level {
            TraceLevel::None => HEADER_SIZE,
            TraceLevel::Lines => self.layout.predicates_offset,
            _ => self.layout.calls_offset,
        }
    }

    fn read_bytes(&self, offset: usize, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, offset as u64)?;
        Ok(bytes)
    }
}

fn decode_u32s(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes)
}

/// The indices of the elements of `flags` that have any bit of `mask`.
fn list_flagged_ids(flags: &[u8], mask: u8) -> impl Iterator<Item = u32> {
    (0..)
        .zip(flags)
        .filter(move |(_, flags)| *flags & mask != 0)
        .map(|(id, _)| id)
}
