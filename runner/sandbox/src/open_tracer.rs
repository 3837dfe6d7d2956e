//! Records the files that a sandbox's programs open, through seccomp user notification.

use std::collections::HashSet;
use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use rustix::event::{PollFd, PollFlags, poll};
use serde::{Deserialize, Serialize};

use crate::syscalls::check_errno;

/// The traced system calls, each with the indices of its directory, path and flags arguments.
const SYSTEM_CALLS: &[(libc::c_long, Option<usize>, usize, Option<usize>)] = &[
    (libc::SYS_openat, Some(0), 1, Some(2)),
    (libc::SYS_openat2, Some(0), 1, None),
    (libc::SYS_execve, None, 0, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, None, 0, Some(1)),
];
/// A path is read in chunks that never cross a page, as the next page may be unmapped.
const CHUNK_SIZE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    Read,
    /// Reading and writing.
    Update,
    Overwrite,
}

#[derive(Default)]
struct AccessLog {
    seen: HashSet<(PathBuf, Access)>,
    unreported: Vec<(String, Access)>,
    is_incomplete: bool,
}

#[derive(Clone, Default)]
pub struct OpenTracer(Arc<Mutex<AccessLog>>);

impl OpenTracer {
    /// Starts `command`, and traces it and its descendants. A seccomp filter belongs to a thread
    /// and is inherited from it, so a new thread installs the filter and starts the program.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let tracer = self.clone();
            std::thread::spawn(move || receiver.recv().map(|listener| tracer.serve(&listener)));
            let launcher = scope.spawn(move || {
                match install_filter() {
                    Ok(listener) => drop(sender.send(listener)),
                    Err(_) => self.with_log(|log| log.is_incomplete = true),
                }
                command.spawn()
            });
            launcher
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// The new accesses since the last call; `None` if the kernel refused tracing.
    pub fn take_opened_files(&self) -> Option<Vec<(String, Access)>> {
        self.with_log(|log| (!log.is_incomplete).then(|| std::mem::take(&mut log.unreported)))
    }

    fn with_log<T>(&self, action: impl FnOnce(&mut AccessLog) -> T) -> T {
        action(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Returns when no traced process is left.
    fn serve(&self, listener: &OwnedFd) {
        let descriptor = listener.as_raw_fd();
        let mut poll_fds = [PollFd::new(listener, PollFlags::IN)];
        while poll(&mut poll_fds, None).is_err() || !poll_fds[0].revents().contains(PollFlags::HUP)
        {
            // SAFETY: each call gets a valid pointer to the structure that it expects, and all
            // zeros is a valid value of those structures.
            unsafe {
                let mut request: libc::seccomp_notif = std::mem::zeroed();
                if libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) < 0 {
                    continue;
                }
                if let Some((path, access)) = decode_request(&request) {
                    self.record(path, access);
                }
                let mut response: libc::seccomp_notif_resp = std::mem::zeroed();
                response.id = request.id;
                response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
                libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
            }
        }
    }

    fn record(&self, path: PathBuf, access: Access) {
        self.with_log(|log| {
            if log.seen.insert((path.clone(), access)) {
                log.unreported.push((path.to_string_lossy().into(), access));
            }
        });
    }
}

/// Makes the traced system calls of this thread and its future children wait for the listener.
fn install_filter() -> io::Result<OwnedFd> {
    let create_instruction = |code: u32, jump_if_equal: usize, operand: u32| libc::sock_filter {
        code: code as u16,
        jt: jump_if_equal as u8,
        jf: 0,
        k: operand,
    };
    let comparisons = SYSTEM_CALLS.iter().enumerate().map(|(index, call)| {
        let code = libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K;
        create_instruction(code, SYSTEM_CALLS.len() - index, call.0 as u32)
    });
    let load_number = create_instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    let actions = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF];
    let mut filter: Vec<_> = [load_number]
        .into_iter()
        .chain(comparisons)
        .chain(actions.map(|action| create_instruction(libc::BPF_RET | libc::BPF_K, 0, action)))
        .collect();
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` points to `filter`, which outlives the call.
    let install = |flags: libc::c_ulong| unsafe {
        let operation = libc::SECCOMP_SET_MODE_FILTER;
        check_errno(libc::syscall(libc::SYS_seccomp, operation, flags, &program))
    };
    rustix::thread::set_no_new_privs(true)?;
    // From Linux 5.19, a signal need not interrupt a call that the listener has received.
    let descriptor = install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| install(flags))?;
    // SAFETY: the descriptor is new. The request takes its flag by value: from Linux 6.6 it makes
    // the listener run on the caller's core, and before that it fails without effect.
    unsafe {
        libc::ioctl(descriptor as i32, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, 1);
        Ok(OwnedFd::from_raw_fd(descriptor as i32))
    }
}

/// The absolute path that a system call names, unless it opens a directory or only appends.
fn decode_request(request: &libc::seccomp_notif) -> Option<(PathBuf, Access)> {
    let (pid, arguments) = (request.pid, request.data.args);
    let number = libc::c_long::from(request.data.nr);
    let &(_, directory, path, flags) = SYSTEM_CALLS.iter().find(|call| call.0 == number)?;
    let flags = flags.map_or(libc::O_RDONLY, |index| arguments[index] as i32);
    if flags & libc::O_DIRECTORY != 0 {
        return None;
    }
    let mut path = read_path(pid, arguments[path])?;
    if path.is_relative() {
        let link = match directory.map(|index| arguments[index] as i32) {
            None | Some(libc::AT_FDCWD) => format!("/proc/{pid}/cwd"),
            Some(descriptor) => format!("/proc/{pid}/fd/{descriptor}"),
        };
        path = fs::read_link(link).ok()?.join(path);
    }
    let access = match flags & libc::O_ACCMODE {
        _ if flags & (libc::O_TRUNC | libc::O_EXCL) != 0 => Access::Overwrite,
        libc::O_RDONLY => Access::Read,
        libc::O_RDWR => Access::Update,
        _ => return None,
    };
    Some((path, access))
}

fn read_path(pid: u32, address: u64) -> Option<PathBuf> {
    let memory = File::open(format!("/proc/{pid}/mem")).ok()?;
    let mut bytes = vec![0; (CHUNK_SIZE - address % CHUNK_SIZE) as usize];
    memory.read_exact_at(&mut bytes, address).ok()?;
    if !bytes.contains(&0) {
        let length = bytes.len();
        bytes.resize(length + CHUNK_SIZE as usize, 0);
        memory
            .read_exact_at(&mut bytes[length..], address + length as u64)
            .ok()?;
    }
    let path = CStr::from_bytes_until_nul(&bytes).ok()?;
    Some(Path::new(OsStr::from_bytes(path.to_bytes())).into())
}
