//! The kernel's own sandbox, which a keeper puts up for its job.
//!
//! Landlock can only allow, and what it allows on a folder holds for all below. So a path is shut by
//! allowing everything beside it and beside each folder above it. Those folders themselves take no
//! new files; where that hits the temporary folder or the home folder, the job gets a stand-in.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, path_beneath_rules,
};
use rustix::thread::CapabilitySet;
use tempfile::TempDir;

use super::{PathAccess, Rule};

/// Lasts as long as the job.
pub(crate) struct Restriction {
    ruleset: RulesetCreated,
    _temporary: Option<TempDir>,
}

impl Restriction {
    /// `rules` are by real path, and none is overruled.
    pub(crate) fn prepare(
        rules: &[(OsString, PathAccess)],
        spare_home: Option<&Path>,
        privileges: bool,
        command: &mut Command,
    ) -> io::Result<Restriction> {
        let rules: Vec<Rule> = rules.iter().map(|(path, access)| (path.into(), *access)).collect();
        let writing =
            Right::of(&rules, |access| matches!(access, PathAccess::ReadOnly | PathAccess::Hidden));
        let reading = Right::of(&rules, PathAccess::hides);
        let is_closed = |folder: &Path| {
            let real = folder.canonicalize();
            real.is_ok_and(|real| writing.is_split(&real) || reading.is_split(&real))
        };
        let temporary = is_closed(&env::temp_dir()).then(tempfile::tempdir).transpose()?;
        command.envs(temporary.iter().map(|folder| ("TMPDIR", folder.path())));
        if let (Some(home), Some(spare)) = (env::home_dir().filter(|h| is_closed(h)), spare_home) {
            stand_in(&home, spare)?;
            command.env("HOME", spare);
        }

        // Without this, the kernel confines only a process that can gain no privileges.
        let is_admin =
            rustix::thread::capabilities(None)?.effective.contains(CapabilitySet::SYS_ADMIN);
        let (writable, readable) = (writing.places()?, reading.places()?);
        let build = || {
            Ruleset::default()
                // Under the first version, no file can be moved to another folder.
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(AccessFs::from_write(ABI::V2) | AccessFs::ReadFile)?
                .set_compatibility(CompatLevel::BestEffort)
                .handle_access(AccessFs::Truncate)?
                .create()?
                .no_new_privs(!(privileges && is_admin))
                .add_rules(path_beneath_rules(writable, AccessFs::from_write(ABI::V3)))?
                .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))
        };
        let ruleset = build().map_err(|error| {
            io::Error::other(format!("it needs Linux 5.19 or later with Landlock on: {error}"))
        })?;
        Ok(Restriction { ruleset, _temporary: temporary })
    }

    /// Does `work` on a thread that is confined, as is every process that it starts.
    pub(crate) fn within<T: Send>(
        &self,
        work: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<T> {
        let ruleset = self.ruleset.try_clone()?;
        let confined = || ruleset.restrict_self().map_err(io::Error::other).and_then(|_| work());
        std::thread::scope(|scope| scope.spawn(confined).join().expect("starting does not panic"))
    }
}

/// Where one kind of access begins and ends.
struct Right<'a> {
    open: Vec<&'a Path>,
    shut: Vec<&'a Path>,
}

impl<'a> Right<'a> {
    fn of(rules: &'a [Rule], denies: fn(PathAccess) -> bool) -> Right<'a> {
        let mut right = Right { open: vec![Path::new("/")], shut: Vec::new() };
        for (path, access) in rules {
            match access {
                access if denies(*access) => right.shut.push(path),
                // It says nothing of writing, and must not open what an outer rule has shut.
                PathAccess::Unreadable => {}
                _ => right.open.push(path),
            }
        }
        right
    }

    /// Whether `folder` should be open, but holds something that is shut.
    fn is_split(&self, folder: &Path) -> bool {
        let nearest = |paths: &[&Path]| {
            let above = paths.iter().filter(|path| folder.starts_with(path));
            above.map(|path| path.as_os_str().len()).max()
        };
        nearest(&self.open) > nearest(&self.shut)
            && self.shut.iter().any(|shut| shut.starts_with(folder))
    }

    /// The fewest paths that cover all that is open.
    fn places(&self) -> io::Result<BTreeSet<PathBuf>> {
        let shut: BTreeSet<&Path> = self.shut.iter().copied().collect();
        let above: BTreeSet<&Path> = shut.iter().flat_map(|path| path.ancestors()).collect();
        let mut pending: Vec<PathBuf> = self.open.iter().map(PathBuf::from).collect();
        let mut places = BTreeSet::new();
        while let Some(path) = pending.pop() {
            if !above.contains(&*path) {
                places.insert(path);
            } else if !shut.contains(&*path) {
                match fs::read_dir(&path) {
                    // As /home often is. Only the way down is known.
                    Err(denied) if denied.kind() == ErrorKind::PermissionDenied => {
                        let below = above.iter().filter(|below| below.parent() == Some(&path));
                        pending.extend(below.map(PathBuf::from));
                    }
                    listed => {
                        for entry in listed? {
                            let entry = entry?;
                            // A rule on a link would open the place that it leads to.
                            let is_plain = entry.file_type().is_ok_and(|kind| !kind.is_symlink());
                            pending.extend(is_plain.then(|| entry.path()));
                        }
                    }
                }
            }
        }
        Ok(places)
    }
}

/// Fills `spare` with a link to each thing in `home`.
fn stand_in(home: &Path, spare: &Path) -> io::Result<()> {
    if spare.is_symlink() {
        fs::remove_file(spare)?;
    }
    fs::create_dir_all(spare)?;
    for entry in fs::read_dir(home)? {
        let entry = entry?;
        match symlink(entry.path(), spare.join(entry.file_name())) {
            Err(there) if there.kind() == ErrorKind::AlreadyExists => {}
            linked => linked?,
        }
    }
    Ok(())
}
