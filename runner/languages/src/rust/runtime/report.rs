//! The file in which a test binary reports its last panic, and whether it exited early.

use std::any::Any;
use std::os::unix::ffi::OsStrExt;
use std::panic::Location;
use std::ptr::null_mut;

/// Holds the file name of the executable that is to write the report.
const REPORTING_EXECUTABLE: &str = "FAULTLENS_REPORTING_EXECUTABLE";
/// Holds the file names, separated by `/`, of the executables that are to exit before `main`.
const SKIPPED_EXECUTABLES: &str = "FAULTLENS_SKIPPED_EXECUTABLES";

extern "C" {
    fn atexit(handler: extern "C" fn()) -> i32;
    fn pthread_self() -> usize;
    pub fn _exit(code: i32) -> !;
}

/// The runner's rust/termination.rs reads this layout.
#[repr(C)]
struct Report {
    /// 1 from the start of the process until its main thread exits. Tests run on other threads.
    is_unfinished: u32,
    /// The line of the last panic, or 0.
    line: u32,
    file: Text<508>,
    thread_name: Text<508>,
    message: Text<1536>,
}

#[repr(C)]
struct Text<const CAPACITY: usize> {
    length: u32,
    bytes: [u8; CAPACITY],
}

impl<const CAPACITY: usize> Text<CAPACITY> {
    /// Truncates `text` to the capacity.
    fn set(&mut self, text: &str) {
        let length = text.len().min(CAPACITY);
        self.bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        self.length = length as u32;
    }
}

static mut REPORT: *mut Report = null_mut();
static mut MAIN_THREAD: usize = 0;

/// Whether the environment variable `name` lists this executable.
fn is_listed_in(name: &str) -> bool {
    let is_listed = || {
        let list = std::env::var_os(name)?;
        let executable = std::env::current_exe().ok()?;
        let file_name = executable.file_name()?.as_bytes();
        let mut entries = list.as_bytes().split(|&byte| byte == b'/');
        Some(entries.any(|entry| entry == file_name))
    };
    is_listed() == Some(true)
}

pub fn exit_if_skipped() {
    if is_listed_in(SKIPPED_EXECUTABLES) {
        unsafe { _exit(0) }
    }
}

/// Returns whether this process writes the report. The programs that it executes do not.
pub fn open_if_requested() -> bool {
    if !is_listed_in(REPORTING_EXECUTABLE) {
        return false;
    }
    std::env::remove_var(REPORTING_EXECUTABLE);
    let memory = super::map_file(env!("FAULTLENS_REPORT").as_ref());
    memory.map(|memory| unsafe { REPORT = memory.cast() }).is_some()
}

/// Call this only after [`open_if_requested`] has returned true.
pub fn record_start() {
    unsafe {
        (*REPORT).is_unfinished = 1;
        MAIN_THREAD = pthread_self();
        atexit(record_exit);
    }
}

extern "C" fn record_exit() {
    unsafe { (*REPORT).is_unfinished = (pthread_self() != MAIN_THREAD).into() }
}

pub fn record_panic(location: Option<&Location>, payload: &dyn Any) {
    if let (Some(report), Some(location)) = (unsafe { REPORT.as_mut() }, location) {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or_else(|| payload.downcast_ref().copied());
        report.file.set(location.file());
        report.message.set(message.unwrap_or(""));
        report
            .thread_name
            .set(std::thread::current().name().unwrap_or(""));
        report.line = location.line();
    }
}
