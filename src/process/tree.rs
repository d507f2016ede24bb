//! A job's processes, as its keeper sees them.
//!
//! On Linux the keeper adopts orphans, so the tree is exactly the keeper's descendants, however
//! they detach. Elsewhere it is the job's process group.

use std::collections::HashMap;
use std::io;
use std::process::Command;

use rustix::process::{Pid, Signal, WaitOptions};

use super::End;

/// Set this variable to end jobs by process group alone, as on macOS.
pub const GROUPS_ONLY: &str = "UPSLOPE_PROCESS_GROUPS";

pub(super) struct Tree {
    root: Pid,
    end: Option<End>,
    adopts: bool,
    killed: bool,
}

impl Tree {
    /// `command` must start a process group of its own.
    pub(super) fn start(mut command: Command) -> io::Result<Tree> {
        let adopts = cfg!(target_os = "linux") && std::env::var_os(GROUPS_ONLY).is_none();
        #[cfg(target_os = "linux")]
        if adopts {
            rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        }
        let root = Pid::from_child(&command.spawn()?);
        Ok(Tree { root, end: None, adopts, killed: false })
    }

    pub(super) fn group(&self) -> Pid {
        self.root
    }

    /// How the first process ended, once it has been reaped.
    pub(super) fn end(&self) -> Option<End> {
        self.end
    }

    /// Collects the processes that have ended; true if any are left.
    pub(super) fn reap(&mut self) -> bool {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.root && self.end.is_none() => {
                    let signalled = status.terminating_signal().map(End::Signalled);
                    self.end = status.exit_status().map(End::Exited).or(signalled);
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                // No children are left. After SIGKILL, a group holds only other parents' zombies.
                Err(_) if self.adopts || self.killed => return false,
                Err(_) => return rustix::process::test_kill_process_group(self.root).is_ok(),
            }
        }
    }

    /// Sends the signal once to each process.
    pub(super) fn signal(&self, signal: Signal) {
        // Once a group is empty its id is free for others, so it is signalled only while in use.
        let whole_group = !self.adopts || self.end.is_none();
        if whole_group {
            signal_group(self.root, signal);
        }
        for pid in self.descendants() {
            if !(whole_group && rustix::process::getpgid(Some(pid)) == Ok(self.root)) {
                // One that has just ended needs nothing; one that refuses is reported as a survivor.
                let _ = rustix::process::kill_process(pid, signal);
            }
        }
    }

    pub(super) fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.killed = true;
    }

    /// Parents come before their children.
    pub(super) fn descendants(&self) -> Vec<Pid> {
        if !self.adopts {
            return Vec::new();
        }
        let mut children = HashMap::<Pid, Vec<Pid>>::new();
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let pid = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
            if let Some(pid) = pid
                && let Some((_, parent)) = state_and_parent(pid)
            {
                children.entry(parent).or_default().push(pid);
            }
        }
        let mut found = children.remove(&rustix::process::getpid()).unwrap_or_default();
        let mut next = 0;
        while let Some(pid) = found.get(next) {
            found.extend(children.remove(pid).unwrap_or_default());
            next += 1;
        }
        found
    }
}

pub(super) fn signal_group(group: Pid, signal: Signal) {
    // It fails only when no member is left that we may signal.
    let _ = rustix::process::kill_process_group(group, signal);
}

/// Whether the process is stopped, as by Ctrl-Z. Only Linux tells.
pub(super) fn is_stopped(pid: Pid) -> bool {
    state_and_parent(pid).is_some_and(|(state, _)| state == 'T')
}

fn state_and_parent(pid: Pid) -> Option<(char, Pid)> {
    let stat = std::fs::read(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
    // The name before these fields may hold any byte, spaces and brackets included.
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.chars().next()?, Pid::from_raw(fields.next()?.parse().ok()?)?))
}
