//! Makes chosen paths read-only or invisible to a job, with whichever sandbox the system has.

mod bubblewrap;
#[cfg(target_os = "linux")]
pub(super) mod landlock;
mod seatbelt;
mod self_check;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self_check::sandbox_works;

use crate::error::{Doing, Result};
use crate::files::within_reach;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sandbox {
    /// Needs no install and no privilege, but can only allow: see [`landlock`].
    Landlock,
    Bubblewrap,
    /// The `sandbox-exec` of macOS.
    Seatbelt,
}

/// Later rules win. Paths that no rule covers stay as they are, and missing ones are skipped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    pub sandbox: Sandbox,
    pub rules: Vec<Rule>,
    /// A writable path for a stand-in, should the sandbox bar new files in the home folder.
    pub spare_home: Option<PathBuf>,
    /// Lets programs such as `sudo` gain privileges, where the rules hold all the same.
    pub allows_privileges: bool,
}

type Rule = (PathBuf, PathAccess);

/// Each rule that Landlock enforces closes the folders above it to new files. `Unreadable` and
/// the next two are for paths that are not worth that, since a change to them is detected anyway.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathAccess {
    Write,
    ReadOnly,
    /// No file there can be opened.
    Hidden,
    /// Hidden; Landlock bars only reading.
    Unreadable,
    /// Read-only, except under Landlock.
    PreferReadOnly,
    /// Hidden, except under Landlock.
    PreferHidden,
    /// An empty folder that goes with the job, under bubblewrap alone.
    PreferPrivate,
}

/// How a keeper confines a job.
#[derive(Serialize, Deserialize)]
pub(super) enum Launch {
    /// The program and its options. It can be asked whether the job really ran.
    Bubblewrap(OsString, Vec<OsString>),
    /// A program and its options, which the job follows.
    Wrapper(OsString, Vec<OsString>),
    /// Paths are bytes, since JSON has no form for a path that is not UTF-8.
    Landlock { rules: Vec<(OsString, PathAccess)>, spare_home: Option<OsString>, privileges: bool },
}

impl PathAccess {
    pub fn hides(self) -> bool {
        matches!(self, PathAccess::Hidden | PathAccess::Unreadable | PathAccess::PreferHidden)
    }
}

impl Confinement {
    pub fn new(sandbox: Sandbox, rules: Vec<Rule>) -> Confinement {
        Confinement { sandbox, rules, spare_home: None, allows_privileges: false }
    }

    pub(super) fn launch(&self, cwd: &Path) -> Result<Launch> {
        let rules = self.in_force()?;
        match self.sandbox {
            Sandbox::Bubblewrap => bubblewrap::launch(rules, cwd),
            Sandbox::Seatbelt => Ok(seatbelt::launch(&rules)),
            Sandbox::Landlock => Ok(Launch::Landlock {
                rules: rules.into_iter().map(|(path, access)| (path.into(), access)).collect(),
                spare_home: self.spare_home.clone().map(Into::into),
                privileges: self.allows_privileges,
            }),
        }
    }

    /// The rules by real path, without those that are missing or overruled.
    fn in_force(&self) -> Result<Vec<Rule>> {
        let mut rules: Vec<Rule> = Vec::new();
        for (path, access) in &self.rules {
            let is_wish = matches!(access, PathAccess::PreferReadOnly | PathAccess::PreferHidden);
            let is_mount = *access == PathAccess::PreferPrivate;
            if is_wish && self.sandbox == Sandbox::Landlock
                || is_mount && self.sandbox != Sandbox::Bubblewrap
            {
                continue;
            }
            let real =
                within_reach(path.canonicalize()).doing(format!("find {}", path.display()))?;
            let Some(real) = real else { continue };
            rules.retain(|(earlier, _)| !earlier.starts_with(&real));
            rules.push((real, *access));
        }
        Ok(rules)
    }
}

impl fmt::Display for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Sandbox::Landlock => "Landlock",
            Sandbox::Bubblewrap => "bubblewrap",
            Sandbox::Seatbelt => "sandbox-exec",
        })
    }
}
