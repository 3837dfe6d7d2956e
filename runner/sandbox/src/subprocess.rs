//! Starts the binary as its own subprocess.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

pub(crate) const SUPERVISOR_ARGUMENT: &str = "--supervise-sandbox";
pub(crate) const CLEANUP_ARGUMENT: &str = "--remove-scratch";

/// Runs the current executable, even if its file has been replaced. The subprocess has its own
/// process group, so that it can finish its cleanup after Ctrl-C.
pub(crate) fn create_command(argument: &str) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("faultlens").arg(argument).process_group(0);
    command.stdout(Stdio::null());
    command
}
