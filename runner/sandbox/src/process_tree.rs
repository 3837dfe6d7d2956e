//! The descendants of a supervisor. It adopts orphans, so the tree includes daemonised processes.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use rustix::io::Errno;
use rustix::param::{clock_ticks_per_second, page_size};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};

use super::{ProcessExit, Quota};

#[derive(Default)]
pub struct ProcessTree {
    /// The processes that persist between tests.
    pub servers: Vec<Pid>,
}

/// One sample of a process tree's resource usage.
#[derive(Clone, Copy, Debug, Default)]
pub struct ResourceUsage {
    pub is_over_quota: bool,
    /// Whether any thread is running or waiting for a CPU.
    pub is_runnable: bool,
    /// Includes the time of children that have been reaped.
    pub cpu_time: Duration,
}

impl ProcessTree {
    pub fn sample_usage(&self, quota: Quota) -> ResourceUsage {
        // In a PID namespace every process is a descendant, and counting them stays fast under a
        // fork bomb.
        let max_processes = quota.processes as usize;
        if getpid().is_init() && list_other_processes().nth(max_processes).is_some() {
            return ResourceUsage {
                is_over_quota: true,
                ..ResourceUsage::default()
            };
        }
        let processes = list_descendants();
        let page_count: u64 = processes.iter().map(|stat| stat.resident_pages).sum();
        let cpu_ticks: u64 = processes.iter().map(|stat| stat.cpu_ticks).sum();
        ResourceUsage {
            is_over_quota: processes.len() > max_processes
                || page_count * page_size() as u64 > u64::from(quota.memory_mb) << 20,
            is_runnable: processes.iter().any(ProcessStat::is_runnable),
            cpu_time: Duration::from_millis(1000 * cpu_ticks / clock_ticks_per_second().max(1)),
        }
    }

    /// Reaps the children that have exited. Returns the exit status of `awaited_pid` if it is among
    /// them, and whether any child remains.
    pub fn reap_children(&mut self, awaited_pid: Option<Pid>) -> (Option<ProcessExit>, bool) {
        let mut awaited_exit = None;
        loop {
            let (pid, status) = match wait(WaitOptions::NOHANG) {
                Ok(Some(child)) => child,
                result => return (awaited_exit, result.err() != Some(Errno::CHILD)),
            };
            let signal = status.terminating_signal().map(ProcessExit::Signal);
            let Some(exit) = status.exit_status().map(ProcessExit::Code).or(signal) else {
                return (awaited_exit, true);
            };
            self.servers.retain(|&server| server != pid);
            if awaited_pid == Some(pid) {
                awaited_exit = Some(exit);
            }
        }
    }

    pub fn kill_all_processes(&mut self) {
        self.servers.clear();
        self.kill_transient_processes();
    }

    /// Returns when only the servers remain.
    pub fn kill_transient_processes(&mut self) {
        while self.reap_children(None).1 {
            // `kill(-1)` is limited to the descendants only in PID 1 of the sandbox. It is atomic,
            // so unlike a list of PIDs it stops a fork bomb.
            let is_init = getpid().is_init();
            if is_init && self.servers.is_empty() {
                // SAFETY: the call takes no pointer. rustix has no `Pid` for -1.
                unsafe { libc::kill(-1, libc::SIGKILL) };
            } else if is_init && list_other_processes().all(|pid| self.servers.contains(&pid)) {
                return;
            } else {
                let mut processes = list_descendants();
                processes.retain(|stat| !self.servers.contains(&stat.pid));
                // A server's zombie child stays listed until the server reaps it.
                processes
                    .retain(|stat| stat.state != 'Z' || !self.servers.contains(&stat.parent_pid));
                if processes.is_empty() {
                    return;
                }
                for stat in processes {
                    kill_process(stat.pid, Signal::KILL).ok();
                }
            }
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}

/// Fields of /proc/PID/stat.
#[derive(Clone, Copy)]
struct ProcessStat {
    pid: Pid,
    parent_pid: Pid,
    state: char,
    cpu_ticks: u64,
    thread_count: u64,
    resident_pages: u64,
}

impl ProcessStat {
    /// `None` if the process has exited or has no parent in this namespace.
    fn read(pid: Pid) -> Option<Self> {
        // Fields are numbered as in proc_pid_stat(5). Field 2, the name, may contain any byte.
        let text = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let name_end = text.iter().rposition(|&byte| byte == b')')? + 1;
        let fields: Vec<&str> = str::from_utf8(&text[name_end..])
            .ok()?
            .split_whitespace()
            .collect();
        let parse_field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            pid,
            parent_pid: Pid::from_raw(parse_field(4)? as i32)?,
            state: fields[0].chars().next()?,
            cpu_ticks: (14..=17).filter_map(parse_field).sum(),
            thread_count: parse_field(20)?,
            resident_pages: parse_field(24)?,
        })
    }

    /// `state` describes only the first thread, so the other threads are read too.
    fn is_runnable(&self) -> bool {
        let list_threads = || list_pids(&format!("/proc/{}/task", self.pid)).filter_map(Self::read);
        self.state == 'R'
            || self.thread_count > 1 && list_threads().any(|thread| thread.state == 'R')
    }
}

/// The entries of `directory` whose names are numbers.
fn list_pids(directory: &str) -> impl Iterator<Item = Pid> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

fn list_other_processes() -> impl Iterator<Item = Pid> {
    list_pids("/proc").filter(|&pid| pid != getpid())
}

fn list_descendants() -> Vec<ProcessStat> {
    ProcessTable::read().list_descendant_stats(getpid())
}

/// A snapshot of all other processes, by the id of their parent.
pub struct ProcessTable(HashMap<Pid, Vec<ProcessStat>>);

impl ProcessTable {
    pub fn read() -> Self {
        let mut children: HashMap<Pid, Vec<ProcessStat>> = HashMap::new();
        for stat in list_other_processes().filter_map(ProcessStat::read) {
            children.entry(stat.parent_pid).or_default().push(stat);
        }
        Self(children)
    }

    /// The descendants of `pid`, which is this process or one of its descendants, breadth first.
    pub fn list_descendants(&self, pid: Pid) -> impl Iterator<Item = Pid> + use<> {
        self.list_descendant_stats(pid)
            .into_iter()
            .map(|stat| stat.pid)
    }

    fn list_descendant_stats(&self, pid: Pid) -> Vec<ProcessStat> {
        let list_children = |pid| self.0.get(&pid).into_iter().flatten().copied();
        let (mut descendants, mut index) = (Vec::from_iter(list_children(pid)), 0);
        while let Some(stat) = descendants.get(index) {
            descendants.extend(list_children(stat.pid));
            index += 1;
        }
        descendants
    }
}
