//! The fork server: a test binary stops before `main`, and runs each test in a fork.
//!
//! It reads a test's name and a zero byte from standard input. It replies with the `i32` status
//! from `waitpid`, or -1 if the test could not be started.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::io::{AsRawFd, FromRawFd};

use super::report::_exit;

const SERVE_VARIABLE: &str = "FAULTLENS_SERVE";

extern "C" {
    static mut environ: *mut *const u8;
    fn fork() -> i32;
    fn waitpid(pid: i32, status: *mut i32, options: i32) -> i32;
    fn setpgid(pid: i32, group_id: i32) -> i32;
    fn dup(descriptor: i32) -> i32;
    fn dup2(descriptor: i32, new_descriptor: i32) -> i32;
}

/// Returns only in a fork that is to run a test, or if no server was requested.
pub fn serve_if_requested() {
    if std::env::var_os(SERVE_VARIABLE).is_none() {
        return;
    }
    unsafe {
        // The kernel puts the environment just after the arguments. The last is the test's name.
        let last_argument = environ.sub(2);
        std::env::remove_var(SERVE_VARIABLE);
        let mut socket = BufReader::with_capacity(512, File::from_raw_fd(dup(0)));
        if let Ok(null_device) = std::fs::OpenOptions::new()
            .read(true)
            .write(true)
            .open("/dev/null")
        {
            dup2(null_device.as_raw_fd(), 0);
            dup2(null_device.as_raw_fd(), 1);
        }
        loop {
            let mut name = Vec::new();
            if socket.read_until(0, &mut name).unwrap_or(0) == 0 {
                _exit(0);
            }
            let child = fork();
            if child == 0 {
                setpgid(0, 0);
                if name != [0] {
                    *last_argument = name.leak().as_ptr();
                }
                return;
            }
            let mut status = -1;
            if child > 0 {
                waitpid(child, &mut status, 0);
            }
            let _ = socket.get_mut().write_all(&status.to_ne_bytes());
        }
    }
}
