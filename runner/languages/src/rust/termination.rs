//! How a test process terminated, and the status that follows from it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use faultlens_adapter::failure;
use faultlens_adapter::run::{TestStatus, Trace};
use faultlens_adapter::test_sandbox::format_exit_reason;
use faultlens_sandbox::ProcessExit;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::test_code::TestCodeIndex;

/// The report's name in the exchange directory.
pub const REPORT_FILE: &str = "report";
/// The field offsets and the size of `Report` in runtime/report.rs.
const IS_UNFINISHED_OFFSET: usize = 0;
const LINE_OFFSET: usize = 4;
const FILE_OFFSET: usize = 8;
const THREAD_NAME_OFFSET: usize = FILE_OFFSET + 512;
const MESSAGE_OFFSET: usize = THREAD_NAME_OFFSET + 512;
const REPORT_BYTES: usize = MESSAGE_OFFSET + 1540;

pub enum Termination {
    NotStarted,
    /// The test killed its fork server.
    ServerDied,
    Exited {
        exit: ProcessExit,
        /// Whether a test ended the process before the harness did.
        is_early: bool,
        last_panic: Option<Panic>,
    },
}

pub struct Panic {
    file: String,
    line: u32,
    /// libtest names each test's thread after the test.
    pub thread_name: String,
    message_digest: u64,
}

/// The file that the runtime of a test binary maps and writes.
pub struct ReportFile(File);

impl ReportFile {
    pub fn create(exchange_directory: &Path) -> Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).create(true);
        Ok(Self(options.open(exchange_directory.join(REPORT_FILE))?))
    }

    pub fn clear(&self) -> Result<()> {
        Ok(self.0.write_all_at(&[0; REPORT_BYTES], 0)?)
    }

    /// A custom harness may exit from any thread, so only libtest's exits can be early.
    pub fn read_termination(&self, exit: ProcessExit, is_libtest: bool) -> Result<Termination> {
        let mut bytes = [0; REPORT_BYTES];
        self.0.read_at(&mut bytes, 0)?;
        let read_u32 = |offset: usize| u32::from_ne_bytes(bytes.as_chunks().0[offset / 4]);
        let read_text = |offset: usize| {
            let text = bytes[offset + 4..].get(..read_u32(offset) as usize);
            text.unwrap_or_default()
        };
        let line = read_u32(LINE_OFFSET);
        Ok(Termination::Exited {
            exit,
            is_early: is_libtest && read_u32(IS_UNFINISHED_OFFSET) != 0,
            last_panic: (line > 0).then(|| Panic {
                file: String::from_utf8_lossy(read_text(FILE_OFFSET)).into_owned(),
                line,
                thread_name: String::from_utf8_lossy(read_text(THREAD_NAME_OFFSET)).into_owned(),
                message_digest: failure::compute_message_digest(read_text(MESSAGE_OFFSET)),
            }),
        })
    }
}

impl Termination {
    pub const LIMIT_EXCEEDED: Self = Self::Exited {
        exit: ProcessExit::LimitExceeded,
        is_early: false,
        last_panic: None,
    };

    /// Returns the status and the exit reason, and adds the failure's details to `trace`.
    pub fn classify(&self, test_code: &TestCodeIndex, trace: &mut Trace) -> (TestStatus, String) {
        let (exit, is_early, last_panic) = match self {
            Self::NotStarted => return (TestStatus::NotRun, String::new()),
            Self::ServerDied => return (TestStatus::Crash, "lost".to_owned()),
            Self::Exited {
                exit,
                is_early,
                last_panic,
            } => (*exit, *is_early, last_panic),
        };
        let reason = format_exit_reason(exit);
        match (exit, last_panic) {
            (ProcessExit::LimitExceeded, _) => (TestStatus::LimitExceeded, reason),
            (ProcessExit::Signal(_), _) => (TestStatus::Crash, reason),
            (ProcessExit::Code(_), _) if is_early => (TestStatus::Crash, format!("early {reason}")),
            (ProcessExit::Code(0), _) => (TestStatus::Pass, reason),
            (ProcessExit::Code(_), None) => (TestStatus::Fail, reason),
            (ProcessExit::Code(_), Some(panic)) => {
                (panic.classify(test_code, trace), "panic".to_owned())
            }
        }
    }
}

impl Panic {
    /// A panic in test code is a failed check, whose digest excludes the program's stack.
    fn classify(&self, test_code: &TestCodeIndex, trace: &mut Trace) -> TestStatus {
        let (file, line) = (&self.file, self.line);
        trace.message_digest = self.message_digest;
        let (status, seed) = if test_code.is_test_line(file, line) {
            trace.location_digest = test_code.get_line_offset(file, line).into();
            (TestStatus::Fail, 0)
        } else {
            (TestStatus::Crash, trace.stack_digest.unwrap_or_default())
        };
        let location = format!("{file}:{line}");
        trace.stack_digest = Some(xxh3_64_with_seed(location.as_bytes(), seed));
        status
    }
}
