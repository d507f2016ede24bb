//! Makes chosen paths read-only or invisible to a job, through bubblewrap.
//!
//! There is no PID namespace, so jobs see real process ids, which GPU tools and profilers need.
//! `/proc/PID/root` does not lead outside: the kernel refuses it across user namespaces, and to a
//! root that lacks some of the other process's capabilities. Under root, though, two fenced jobs
//! have the same capabilities, so one can reach what the other can while both run.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{Job, capture, which};
use crate::error::{Doing, Error, Result};

/// What root keeps: files, users, ports and priorities. Not mounting, tracing, or opening files by
/// handle. A nested sandbox needs SETFCAP to map root into its own user namespace.
const ROOT_KEEPS: [(&str, u32); 13] = [
    ("CAP_CHOWN", 0),
    ("CAP_DAC_OVERRIDE", 1),
    ("CAP_FOWNER", 3),
    ("CAP_FSETID", 4),
    ("CAP_KILL", 5),
    ("CAP_SETGID", 6),
    ("CAP_SETUID", 7),
    ("CAP_NET_BIND_SERVICE", 10),
    ("CAP_NET_RAW", 13),
    ("CAP_IPC_LOCK", 14),
    ("CAP_SYS_NICE", 23),
    ("CAP_SYS_RESOURCE", 24),
    ("CAP_SETFCAP", 31),
];
const CAP_SYS_ADMIN: u32 = 21;

/// Later rules win. Paths that no rule covers stay as they are, and missing ones are skipped.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fence {
    pub rules: Vec<(PathBuf, Access)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Write,
    ReadOnly,
    /// A folder looks empty; a file cannot be opened.
    Hidden,
}

impl Fence {
    /// Bubblewrap, and its options for a job in `cwd`.
    pub(super) fn command(&self, cwd: &Path) -> Result<(OsString, Vec<OsString>)> {
        let bubblewrap = which("bwrap").ok_or_else(|| {
            Error::halted("bubblewrap is not installed").fix("install it, or set `sandbox: false`")
        })?;
        let mut options: Vec<OsString> = ["--dev-bind", "/", "/"].map(Into::into).into();
        if rustix::process::getuid().is_root() {
            options.extend(["--cap-drop", "ALL"].map(Into::into));
            // Asked to keep one that we lack, bubblewrap silently keeps them all.
            let status = std::fs::read_to_string("/proc/self/status").doing("read /proc")?;
            for (name, _) in ROOT_KEEPS.iter().filter(|(_, bit)| has_capability(&status, *bit)) {
                options.extend(["--cap-add", name].map(Into::into));
            }
        }
        // Sealed last, since a later rule may need a mount point inside.
        let mut seals = Vec::new();
        for (path, access) in self.in_force()? {
            match access {
                Access::Write => options.extend(["--bind-try".into(), path.clone().into()]),
                Access::ReadOnly => options.extend(["--ro-bind-try".into(), path.clone().into()]),
                Access::Hidden if path.is_dir() => {
                    options.push("--tmpfs".into());
                    seals.extend(["--remount-ro".into(), path.clone().into()]);
                }
                Access::Hidden => options.extend(["--ro-bind", "/dev/null"].map(Into::into)),
            }
            options.push(path.into());
        }
        options.extend(seals);
        options.extend(["--chdir".into(), cwd.into()]);
        Ok((bubblewrap.into(), options))
    }

    /// The rules by real path, without those that are missing or overruled.
    fn in_force(&self) -> Result<Vec<(PathBuf, Access)>> {
        let mut rules: Vec<(PathBuf, Access)> = Vec::new();
        for (path, access) in &self.rules {
            let real = match path.canonicalize() {
                Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    continue;
                }
                other => other.doing(format!("find {}", path.display()))?,
            };
            rules.retain(|(earlier, _)| !earlier.starts_with(&real));
            rules.push((real, *access));
        }
        Ok(rules)
    }
}

/// `status` is the text of `/proc/PID/status`.
fn has_capability(status: &str, bit: u32) -> bool {
    let mask = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & (1 << bit) != 0)
}

/// Tries a fence. The error says why there can be none here, and how to get one.
pub async fn sandbox_works() -> Result<(), String> {
    if !cfg!(target_os = "linux") {
        return Err("the sandbox needs Linux".into());
    }
    if which("bwrap").is_none() {
        return Err("bubblewrap is not installed; install the package `bubblewrap`".into());
    }
    let folder = std::env::temp_dir();
    let trial = "test ! -w . && cat /proc/self/status";
    let mut job = Job::program("sh", ["-c", trial], &folder, Duration::from_secs(20));
    job.fence = Some(Fence { rules: vec![(folder, Access::ReadOnly)] });
    let why = match capture(job, &CancellationToken::new()).await {
        Ok(ran) if has_capability(&ran.out, CAP_SYS_ADMIN) => {
            return Err("bubblewrap leaves root able to remount; run as another user".into());
        }
        Ok(ran) if ran.finished.end.success() => return Ok(()),
        Ok(ran) => format!("a trial of a read-only folder failed ({})", ran.finished.end),
        Err(error) => match error.cause.split_once("bwrap: ") {
            Some((_, complaint)) => complaint.to_owned(),
            None => error.cause,
        },
    };
    Err(format!(
        "bubblewrap does not work here: {why}; it needs user namespaces, which Docker's default \
         seccomp profile and Ubuntu's AppArmor policy forbid until you allow them"
    ))
}
