//! Makes chosen paths read-only or invisible to a job, through bubblewrap.
//!
//! There is no PID namespace, so jobs see real process ids, which GPU tools and profilers need.
//! `/proc/PID/root` is still no way round: the kernel refuses it across user namespaces, and to a
//! root that lacks some of the other process's capabilities.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{End, Job, capture, which};
use crate::error::{Doing, Error, Result};

/// What root keeps: files, users, ports and priorities. Not mounting, tracing, or opening files by
/// handle. A nested sandbox needs SETFCAP to map root into its own user namespace.
const ROOT_KEEPS: [&str; 13] = [
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_FSETID",
    "CAP_IPC_LOCK",
    "CAP_KILL",
    "CAP_NET_BIND_SERVICE",
    "CAP_NET_RAW",
    "CAP_SETFCAP",
    "CAP_SETGID",
    "CAP_SETUID",
    "CAP_SYS_NICE",
    "CAP_SYS_RESOURCE",
];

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
            options.extend(ROOT_KEEPS.iter().flat_map(|name| ["--cap-add".into(), name.into()]));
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

/// Tries a fence. The error says why there can be none here, and how to get one.
pub async fn sandbox_works() -> Result<(), String> {
    if !cfg!(target_os = "linux") {
        return Err("the sandbox needs Linux".into());
    }
    if which("bwrap").is_none() {
        return Err("bubblewrap is not installed; install the package `bubblewrap`".into());
    }
    let folder = std::env::temp_dir();
    let mut job = Job::program("sh", ["-c", "test ! -w ."], &folder, Duration::from_secs(20));
    job.fence = Some(Fence { rules: vec![(folder, Access::ReadOnly)] });
    let why = match capture(job, &CancellationToken::new()).await.map(|ran| ran.finished.end) {
        Ok(End::Exited(0)) => return Ok(()),
        Ok(end) => format!("a trial of a read-only folder failed ({end})"),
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
