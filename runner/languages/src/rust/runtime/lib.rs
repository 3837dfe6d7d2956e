//! The part of Faultlens that lives inside a Rust program.
//!
//! This is no module of the runner: it is compiled by the project's own toolchain, and so keeps to
//! old features and no dependency. Probes are `extern "C"`, which spares each call an unwinding path.

mod operands;
mod report;
mod server;

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::os::unix::io::AsRawFd;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicU8, Ordering::Relaxed};

pub use operands::operands;

const FRAMES: usize = 64;
/// Steps are counted privately, and added to the record this many at a time.
const BATCH: u32 = 1024;
/// The record's arrays.
const LINES: usize = 0;
const PREDICATES: usize = 1;
const MUTANTS: usize = 2;
const CALLS: usize = 3;
const REACHED: u8 = 1;
const INFECTED: u8 = 2;
const SIGABRT: i32 = 6;
const SIGKILL: i32 = 9;
const READ_WRITE: i32 = 3;
const MAP_SHARED: i32 = 1;

extern "C" {
    fn mmap(
        at: *mut c_void,
        size: usize,
        access: i32,
        flags: i32,
        file: i32,
        offset: isize,
    ) -> *mut c_void;
    fn kill(process: i32, signal: i32) -> i32;
    fn signal(signal: i32, handler: extern "C" fn(i32)) -> usize;
}

/// See runner/src/engine/record.rs.
#[repr(C)]
struct Record {
    mutant: u32,
    forced: u32,
    detail: u32,
    watch_mutants: u32,
    step_limit: u64,
    steps: AtomicU64,
    call_digest: AtomicU64,
    call_room: u32,
    calls: AtomicU32,
    endless: AtomicU32,
    crashed: AtomicU32,
    frames: AtomicU32,
    unused: u32,
    stack: [AtomicU32; FRAMES],
}

struct State {
    record: Option<&'static Record>,
    /// Where each of the record's arrays starts.
    layout: [usize; 4],
    /// The mutant's number + 1, or 0.
    chosen: u32,
    watch_lines: bool,
    watch_path: bool,
    watch_mutants: bool,
}

/// Written only before `main`, when there is one thread.
struct Global(UnsafeCell<State>);

unsafe impl Sync for Global {}

static STATE: Global = Global(UnsafeCell::new(State {
    record: None,
    layout: [0; 4],
    chosen: 0,
    watch_lines: false,
    watch_path: false,
    watch_mutants: false,
}));

fn state() -> &'static State {
    unsafe { &*STATE.0.get() }
}

struct Thread {
    fuel: Cell<u32>,
    depth: Cell<usize>,
    call_digest: Cell<u64>,
    lines: [Cell<u32>; FRAMES],
}

const NO_LINE: Cell<u32> = Cell::new(u32::MAX);

thread_local!(static THREAD: Thread = const {
    Thread { fuel: Cell::new(BATCH), depth: Cell::new(0), call_digest: Cell::new(0), lines: [NO_LINE; FRAMES] }
});

/// It runs before the program's own constructors, so that mutants work in those too.
#[used]
#[link_section = ".init_array.00101"]
static START: extern "C" fn() = start;

/// Without a record, as under `cargo test`, the program is the original.
extern "C" fn start() {
    report::exit_if_skipped();
    let state = unsafe { &mut *STATE.0.get() };
    let record = match attach(state) {
        Some(record) => record,
        None => return,
    };
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        note_crash();
        report::record_panic(panic.location(), panic.payload());
        usual(panic)
    }));
    if report::open_if_requested() {
        server::serve_if_requested();
        report::record_start();
    }
    state.record = Some(record);
    state.chosen = record.mutant;
    state.watch_lines = record.detail >= 1;
    state.watch_path = record.detail == 2;
    state.watch_mutants = record.watch_mutants == 1;
    if state.watch_path {
        unsafe { signal(SIGABRT, note_abort) };
    }
}

/// The paths for tests are fixed, because a test may clear the environment.
fn attach(state: &mut State) -> Option<&'static Record> {
    let layout = std::fs::read_to_string(env!("FAULTLENS_LAYOUT")).ok()?;
    for (start, word) in state.layout.iter_mut().zip(layout.split(' ')) {
        *start = word.parse().ok()?;
    }
    // Cargo sets the first variable only for build scripts, and rustc.sh sets the second.
    let is_compiling = std::env::var_os("CARGO_CFG_TARGET_OS").is_some()
        || std::env::var_os("FAULTLENS_IN_COMPILER").is_some();
    let path = std::env::var_os("FAULTLENS_BUILD_RECORD").filter(|_| is_compiling);
    let path = path.unwrap_or_else(|| env!("FAULTLENS_RECORD").into());
    map_file(path.as_ref()).map(|memory| unsafe { &*memory.cast() })
}

/// Maps the whole file as shared memory, for the life of the process.
fn map_file(path: &Path) -> Option<*mut c_void> {
    let mut options = std::fs::OpenOptions::new();
    let file = options.read(true).write(true).open(path).ok()?;
    let size = file.metadata().ok()?.len() as usize;
    let memory = unsafe {
        mmap(
            null_mut(),
            size,
            READ_WRITE,
            MAP_SHARED,
            file.as_raw_fd(),
            0,
        )
    };
    (memory as isize != -1).then(|| memory)
}

fn note_crash() {
    if let Some(record) = state().record {
        record.crashed.store(1, Relaxed);
        THREAD.with(|thread| {
            let depth = thread.depth.get();
            for (slot, frame) in record.stack.iter().zip((0..depth).rev()) {
                slot.store(thread.lines[frame % FRAMES].get(), Relaxed);
            }
            record.frames.store(depth.min(FRAMES) as u32, Relaxed);
        });
    }
}

/// When this returns, `abort` goes on to end the process.
extern "C" fn note_abort(_: i32) {
    note_crash();
}

/// Call this only while watching, and so with a record.
fn slot<T>(array: usize, index: u32) -> &'static T {
    let record = state()
        .record
        .map_or(null_mut(), |record| record as *const Record as *mut u8);
    unsafe { &*(record.add(state().layout[array]) as *const T).add(index as usize) }
}

fn flag(array: usize, index: u32, bits: u8) {
    let flags: &AtomicU8 = slot(array, index);
    if flags.load(Relaxed) & bits != bits {
        flags.fetch_or(bits, Relaxed);
    }
}

fn is_infected(mutant: u32) -> bool {
    slot::<AtomicU8>(MUTANTS, mutant).load(Relaxed) & INFECTED != 0
}

fn meet(mutant: u32, infected: bool) {
    flag(
        MUTANTS,
        mutant,
        if infected {
            REACHED | INFECTED
        } else {
            REACHED
        },
    );
}

#[inline(always)]
fn step(thread: &Thread) {
    thread.fuel.set(thread.fuel.get() - 1);
    if thread.fuel.get() == 0 {
        refuel(thread);
    }
}

/// Past the limit, it ends the test's whole process group, so that a script does not carry on.
#[cold]
fn refuel(thread: &Thread) {
    thread.fuel.set(BATCH);
    if let Some(record) = state().record {
        if record.steps.fetch_add(BATCH.into(), Relaxed) > record.step_limit {
            record.endless.store(1, Relaxed);
            unsafe { kill(0, SIGKILL) };
        }
    }
}

/// Stands before each statement.
pub extern "C" fn line(line: u32) {
    THREAD.with(|thread| {
        step(thread);
        if state().watch_lines {
            flag(LINES, line, 1);
            thread.lines[thread.depth.get().wrapping_sub(1) % FRAMES].set(line);
        }
    })
}

/// Each thread digests its own sequence of calls. The record sums the digests of all prefixes, which
/// does not depend on how threads and processes interleave.
pub extern "C" fn call(function: u32) {
    if let (true, Some(record)) = (state().watch_path, state().record) {
        let digest = THREAD.with(|thread| {
            let mixed = thread
                .call_digest
                .get()
                .wrapping_add(u64::from(function) + 1)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15);
            thread.call_digest.set(mixed ^ mixed >> 32);
            thread.call_digest.get()
        });
        record.call_digest.fetch_add(digest, Relaxed);
        if record.call_room > 0 && record.calls.load(Relaxed) <= record.call_room {
            let index = record.calls.fetch_add(1, Relaxed);
            if index < record.call_room {
                slot::<AtomicU32>(CALLS, index).store(function, Relaxed);
            }
        }
    }
}

/// A function's place on the stack of lines.
#[repr(transparent)]
pub struct Frame(u8);

pub extern "C" fn enter(function: u32) -> Frame {
    if state().watch_path {
        call(function);
        THREAD.with(|thread| {
            thread.lines[thread.depth.get() % FRAMES].set(u32::MAX);
            thread.depth.set(thread.depth.get() + 1);
        });
    }
    Frame(0)
}

impl Drop for Frame {
    #[inline(never)]
    fn drop(&mut self) {
        if state().watch_path {
            THREAD.with(|thread| thread.depth.set(thread.depth.get().saturating_sub(1)));
        }
    }
}

/// Notes a predicate's value, and gives the one to take.
pub extern "C" fn test(predicate: u32, value: bool) -> bool {
    match state().record {
        Some(record) if state().watch_lines => {
            flag(PREDICATES, predicate, 1 << value as u8);
            let forced = record.forced.wrapping_sub(1);
            if forced / 2 == predicate {
                forced % 2 == 1
            } else {
                value
            }
        }
        _ => value,
    }
}

/// Which of a site's mutants is the chosen one, from 1, or 0 for none.
fn chosen(first: u32, count: u32) -> u32 {
    let which = state().chosen.wrapping_sub(first);
    if which <= count {
        which
    } else {
        0
    }
}

/// As [`chosen`], for mutants that are taken to change something whenever they are reached.
pub extern "C" fn pick(first: u32, count: u32) -> u32 {
    if state().watch_mutants {
        (first..first + count).for_each(|mutant| meet(mutant, true));
    }
    chosen(first, count)
}

/// For `count` mutants that make a value constant: the first `constant`, and any second its opposite.
pub extern "C" fn truth(first: u32, count: u32, constant: bool, value: bool) -> bool {
    if state().watch_mutants {
        (0..count).for_each(|index| meet(first + index, value != (constant == (index == 0))));
    }
    match chosen(first, count) {
        0 => value,
        which => constant == (which == 1),
    }
}
