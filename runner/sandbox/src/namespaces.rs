//! Namespaces, capabilities and resource limits.

use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{
    Pid, Resource, Rlimit, WaitOptions, getegid, geteuid, setpriority_process, setrlimit, waitpid,
};
use rustix::thread::{
    CapabilitySet, UnshareFlags, remove_capability_from_bounding_set, set_no_new_privs,
    unshare_unsafe,
};

use super::Quota;
use super::syscalls::check_errno;

/// Returns in PID 1 of the new namespaces. The calling process waits for it and then exits.
pub fn enter_namespaces(is_isolated: bool) -> Result<()> {
    let mut flags = UnshareFlags::NEWNS | UnshareFlags::NEWPID;
    if is_isolated {
        flags |= UnshareFlags::NEWNET | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    }
    // SAFETY: the flags do not include `FILES`, so every descriptor stays valid.
    let unshare = |flags| unsafe { unshare_unsafe(flags) };
    // Root needs no user namespace, and inside one could not access other users' files.
    if unshare(flags).is_err() {
        let (user, group) = (geteuid(), getegid());
        unshare(flags | UnshareFlags::NEWUSER).context("cannot make namespaces")?;
        fs::write("/proc/self/setgroups", "deny")
            .and_then(|()| fs::write("/proc/self/uid_map", format!("{user} {user} 1")))
            .and_then(|()| fs::write("/proc/self/gid_map", format!("{group} {group} 1")))
            .context("cannot map the user into a namespace")?;
    }
    if is_isolated {
        enable_loopback().context("cannot bring up the loopback interface")?;
    }
    // SAFETY: the supervisor has only one thread at this point.
    if let Some(child) = Pid::from_raw(check_errno(unsafe { libc::fork() })?) {
        waitpid(Some(child), WaitOptions::empty()).ok();
        std::process::exit(0);
    }
    Ok(())
}

fn enable_loopback() -> Result<()> {
    let socket = UnixDatagram::unbound()?;
    // SAFETY: all zeros is a valid `ifreq`, and the call only reads it.
    let return_value = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    check_errno(return_value)?;
    Ok(())
}

/// Detaches from the controlling terminal, so that no program can read or write it. `setsid` would
/// also do that, but would leave the scheduler autogroup whose priority the user has set.
pub fn detach_terminal() {
    if let Ok(terminal) = fs::File::open("/dev/tty") {
        // SAFETY: the request takes no argument.
        unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY) };
    }
}

/// Programs started after this call cannot mount, create devices or configure the kernel, even as
/// root.
pub fn drop_privileges() -> Result<()> {
    // Tests that run as root expect these, and they affect nothing outside the sandbox.
    let retained = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::KILL
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID
        | CapabilitySet::NET_BIND_SERVICE;
    // All 64 bits, to include capabilities that rustix has no name for.
    let capabilities = (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
    for capability in capabilities.filter(|&capability| !retained.contains(capability)) {
        match remove_capability_from_bounding_set(capability) {
            // `INVAL`: the kernel has no such capability.
            Ok(()) | Err(Errno::INVAL) => {}
            Err(error) => return Err(error).context("cannot drop capabilities"),
        }
    }
    Ok(set_no_new_privs(true)?)
}

/// The kernel's limit on processes plus threads. The supervisor's process count is a lower limit,
/// but is checked only when the supervisor is scheduled.
fn get_max_threads(quota: Quota) -> u64 {
    u64::from(quota.processes) * 8
}

/// `RLIMIT_NPROC` does not apply to root. From Linux 6.14, the namespace's `pid_max` does. In older
/// kernels `pid_max` is global, so the supervisor gets a higher priority than its tests instead.
pub fn limit_root_processes(quota: Quota) -> Result<()> {
    const FIRST_REUSED_PID: u64 = 300;
    const DEFAULT_PID_MAX: u64 = 1 << 22;
    const PID_MAX_PATH: &str = "/proc/sys/kernel/pid_max";
    let release = rustix::system::uname()
        .release()
        .to_string_lossy()
        .into_owned();
    let version: Vec<u32> = release
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect();
    if version >= vec![6, 14]
        && std::process::id() == 1
        && fs::read_to_string(PID_MAX_PATH)?.trim().parse() == Ok(DEFAULT_PID_MAX)
    {
        let pid_max = (FIRST_REUSED_PID + get_max_threads(quota).max(1)).min(DEFAULT_PID_MAX);
        return fs::write(PID_MAX_PATH, pid_max.to_string()).context("cannot limit processes");
    }
    let policy = libc::SCHED_OTHER | libc::SCHED_RESET_ON_FORK;
    // Both calls fail without effect for users other than root.
    // SAFETY: the pointer is valid for the call, and all zeros is a valid `sched_param`.
    if unsafe { libc::sched_setscheduler(0, policy, &std::mem::zeroed()) } == 0 {
        setpriority_process(None, -20).ok();
    }
    Ok(())
}

/// Sets the resource limits that tests inherit. A lower existing hard limit is kept.
pub fn set_test_limits(quota: Quota, is_confined: bool) {
    let set_limit = |resource, limit| {
        let (current, maximum) = (Some(limit), Some(limit));
        setrlimit(resource, Rlimit { current, maximum }).ok()
    };
    // Unlike 0, a limit of 1 also keeps dumps from a crash collector such as systemd-coredump.
    set_limit(Resource::Core, 1);
    // With namespaces, the tmpfs size limits disk usage, which still permits large sparse files.
    match is_confined {
        true => set_limit(Resource::Nproc, get_max_threads(quota)),
        false => set_limit(Resource::Fsize, u64::from(quota.disk_mb) << 20),
    };
    // Without address randomisation, a mutant that reads invalid memory behaves the same in every
    // run.
    unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong) };
}
