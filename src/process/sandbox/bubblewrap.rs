//! The sandbox that mounts, and so can hide a folder and leave the folders above it as they are.
//!
//! There is no PID namespace, so jobs see real process ids, which GPU tools and profilers need.
//! `/proc/PID/root` does not lead outside: the kernel refuses it across user namespaces, and to a
//! root that lacks some of the other process's capabilities. Under root, though, two confined jobs
//! have the same capabilities, so one can reach what the other can while both run.

use std::ffi::OsString;
use std::path::Path;

use super::{Launch, PathAccess, Rule};
use crate::error::{Doing, Error, Result};
use crate::process::which;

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

pub(crate) fn launch(rules: Vec<Rule>, cwd: &Path) -> Result<Launch> {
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
    for (path, access) in rules {
        match access {
            PathAccess::Write => options.extend(["--dev-bind-try".into(), path.clone().into()]),
            PathAccess::PreferPrivate => options.push("--tmpfs".into()),
            PathAccess::ReadOnly | PathAccess::PreferReadOnly => {
                options.extend(["--ro-bind-try".into(), path.clone().into()])
            }
            _ if path.is_dir() => {
                options.push("--tmpfs".into());
                seals.extend(["--remount-ro".into(), path.clone().into()]);
            }
            _ => options.extend(["--ro-bind", "/dev/null"].map(Into::into)),
        }
        options.push(path.into());
    }
    options.extend(seals);
    options.extend(["--chdir".into(), cwd.into()]);
    Ok(Launch::Bubblewrap(bubblewrap.into(), options))
}

pub(super) fn can_remount(status: &str) -> bool {
    has_capability(status, CAP_SYS_ADMIN)
}

/// `status` is the text of `/proc/PID/status`.
fn has_capability(status: &str, bit: u32) -> bool {
    let mask = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & (1 << bit) != 0)
}
