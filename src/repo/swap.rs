//! Moves the user's files, index and branch together, or not at all.
//!
//! All that needs disk space is first written as drafts. Renames then swap the drafts in, and can
//! be undone until HEAD moves. A process of its own does this, so that it gets to the end when
//! upslope is killed. After a power cut, its record lets the next `apply` undo or finish the swap.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::own::patiently;
use super::{Entry, Id, Mode, Repo};
use crate::error::{Doing, Error, Kind, Result};
use crate::files::{self, if_present, remove};

const ROLE: &str = "__swap";
/// In `index.lock`, to tell it from the lock of a git that is at work.
const LOCK_MARK: &[u8] = b"upslope apply\n";

#[derive(Serialize, Deserialize)]
struct Record {
    head: Id,
    tip: Id,
    /// Files, and folders that come or go as a whole; each with whether it has a draft.
    places: Vec<(OsString, bool)>,
}

/// The size and time of each file in a draft.
type Looks = Vec<(u64, i64, i64)>;

/// Returns only if this process was not started for a swap.
pub fn serve_swap() {
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [role, head, tip, on_disk, wanted] = &args[..] else { return };
    if role != ROLE {
        return;
    }
    let ids = [head, tip, on_disk, wanted].map(|id| Id(id.to_string_lossy().into_owned()));
    let swapped = Repo::open(Path::new(".")).and_then(|repo| repo.swap(&ids));
    let Err(error) = swapped else { std::process::exit(0) };
    eprint!("{}", error.cause);
    print!("{}", error.fix.map(|fix| fix + "\n").unwrap_or_default());
    std::process::exit(error.kind.exit_status().into());
}

impl Repo {
    /// `ids` are HEAD and its new commit, then the tree on disk and the one that should be there.
    pub(super) fn move_checkout(&self, ids: [&Id; 4], turn: &File) -> Result<()> {
        let mut command = Command::new(crate::process::own_binary()?);
        command.arg(ROLE).args(ids.map(|id| &id.0)).current_dir(&self.root).process_group(0);
        let ended = turn.try_clone().and_then(|turn| command.stdin(turn).output());
        let ended = ended.doing("change the checkout")?;
        self.settle_swap()?;
        if self.resolve("HEAD")?.as_ref() == Some(ids[1]) {
            return Ok(());
        }
        let [cause, fix] = [&ended.stderr, &ended.stdout].map(|said| String::from_utf8_lossy(said));
        let halted = ended.status.code() == Some(Kind::Halted.exit_status().into());
        let cause = match ended.status.code() {
            Some(_) => format!("{cause}; nothing was changed"),
            None => format!("cannot write your files ({}); nothing was changed", ended.status),
        };
        let kind = if halted { Kind::Halted } else { Kind::Failed };
        Err(Error { kind, cause, fix: fix.lines().next().map(str::to_owned) })
    }

    fn swap(&self, ids: &[Id; 4]) -> Result<()> {
        let swapped = self.swap_in(ids);
        self.settle_swap().and(swapped)
    }

    fn swap_in(&self, [head, tip, on_disk, wanted]: &[Id; 4]) -> Result<()> {
        let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_dir());
        let (mut written, mut gone) = (Vec::new(), Vec::new());
        for (path, new) in self.changes(on_disk, wanted)? {
            let missing = path.ancestors().filter(|at| !is_folder(&self.root.join(at)));
            let place = missing.last().unwrap_or(&path).to_owned();
            match new {
                Some(new) if new.mode != Mode::Submodule => written.push((place, path, new)),
                None if !is_folder(&self.root.join(&path)) => gone.push(path),
                _submodule => {}
            }
        }
        let drafted: BTreeSet<&Path> = written.iter().map(|(place, ..)| &**place).collect();
        gone.retain(|path| !path.ancestors().any(|at| drafted.contains(at)));
        let places = drafted.iter().map(|place| (place.into(), true));
        let places = places.chain(gone.into_iter().map(|path| (path.into(), false))).collect();
        let record = Record { head: head.clone(), tip: tip.clone(), places };
        fs::create_dir_all(self.swap_file("")).doing("record the swap")?;
        self.note("record", &record)?;

        let drafted: Vec<&Path> = drafted.into_iter().collect();
        for (place, path, new) in &written {
            let number = drafted.binary_search(&&**place).expect("listed above");
            let [_, draft, _] = self.names(number, place.as_os_str());
            let below = path.strip_prefix(place).expect("a place is an ancestor");
            let draft: PathBuf = draft.join(below).components().collect();
            self.draft(path, self.entry(on_disk, path)?, new, &draft)?;
        }
        let places = || record.places.iter().enumerate();
        let looks = places().map(|(number, (place, _))| looks_of(&self.names(number, place)[1]));
        let looks = looks.collect::<Result<Vec<_>>>()?;
        self.draft_index(&record)?;
        self.note("looks", &looks)?;

        for (number, (place, _)) in places() {
            let [file, draft, old] = self.names(number, place);
            let swapped = rename(&file, &old).and_then(|()| rename(&draft, &file));
            swapped.doing(format!("replace {}", place.display()))?;
        }
        let turn = io::stdin().as_fd().try_clone_to_owned().doing("pass on the lock")?;
        let git = self.git().holding(&turn.into())?;
        git.args(["update-ref", "-m", "upslope apply", "HEAD", &tip.0, &head.0]).run().map(drop)
    }

    /// A file that is replaced keeps its permissions and its owner.
    fn draft(&self, path: &Path, old: Option<Entry>, new: &Entry, draft: &Path) -> Result<()> {
        let bytes = self.read(path, new)?;
        let before = self.root.join(path).symlink_metadata().ok().filter(|found| found.is_file());
        let write = || {
            fs::create_dir_all(draft.parent().expect("a file is in a folder"))?;
            if new.mode == Mode::Link {
                return symlink(OsStr::from_bytes(&bytes), draft);
            }
            let runs = new.mode == Mode::Executable;
            let mode = match &before {
                None => 0o666 | (0o111 * u32::from(runs)),
                Some(found) if old.is_some_and(|old| old.mode == new.mode) => found.mode(),
                Some(found) if runs => found.mode() | (found.mode() & 0o444) >> 2,
                Some(found) => found.mode() & !0o111,
            } & 0o7777;
            let mut file =
                OpenOptions::new().write(true).create_new(true).mode(mode).open(draft)?;
            file.write_all(&bytes)?;
            if let Some(found) = &before {
                match fchown(&file, Some(found.uid()), Some(found.gid())) {
                    // Only root may give a file away.
                    Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                    owned => owned?,
                }
                file.set_permissions(Permissions::from_mode(mode))?;
            }
            file.sync_all()
        };
        write().doing(format!("write {}", path.display()))
    }

    /// Locks the index, and drafts the one that goes with the new commit.
    fn draft_index(&self, Record { head, tip, places }: &Record) -> Result<()> {
        let lock = self.git_dir.join("index.lock");
        // The lock appears with its mark in it, so that no kill leaves one that looks like git's.
        let mut marked =
            tempfile::NamedTempFile::new_in(self.swap_file("")).doing("lock the index")?;
        marked.write_all(LOCK_MARK).doing("lock the index")?;
        match marked.persist_noclobber(&lock) {
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => {
                return Err(Error::failed(format!("another git holds {}", lock.display())).fix(
                    "wait for it, or delete that file if no git is running; then apply again",
                ));
            }
            locked => locked.doing("lock the index")?,
        };

        let draft = self.swap_file("index");
        remove(&draft.with_added_extension("lock"))?;
        self.copy_index(&draft)?;
        let git = || self.git().env("GIT_INDEX_FILE", &draft).env("GIT_LITERAL_PATHSPECS", "1");
        let changes = self.changes(head, tip)?;
        let paths: Vec<PathBuf> =
            changes.keys().cloned().chain(places.iter().map(|(place, _)| place.into())).collect();
        if !paths.is_empty() {
            // Given a commit, git would move HEAD to it if a kill left it without its paths.
            let tree = self.tree_of(tip)?;
            let reset = git().args(["reset", "--quiet", &tree.0, "--pathspec-from-file=-"]);
            reset.arg("--pathspec-file-nul").input_paths(&paths).run()?;
        }
        for (path, marks) in self.marked()? {
            for mark in marks.iter().filter(|_| changes.get(&path).is_some_and(Option::is_some)) {
                git().args(["update-index", mark, "--"]).arg(&path).run()?;
            }
        }
        File::open(&draft).and_then(|file| file.sync_all()).doing("write the index")
    }

    /// Finishes a swap if HEAD has moved, and undoes it if not. It needs no disk space for either.
    pub(super) fn settle_swap(&self) -> Result<()> {
        let Some(record) = files::read_json::<Record>(&self.swap_file("record"))? else {
            return remove(&self.swap_file(""));
        };
        let lock = self.git_dir.join("index.lock");
        let is_locked = || fs::read(&lock).is_ok_and(|mark| mark == LOCK_MARK);
        let places = || record.places.iter().enumerate();
        if let Some(looks) = files::read_json::<Vec<Looks>>(&self.swap_file("looks"))? {
            let now = self.resolve("HEAD")?.unwrap_or_else(|| record.head.clone());
            if now == record.tip {
                // Without the lock, the index may have changed since it was drafted.
                if !is_locked() {
                    self.draft_index(&record)?;
                }
                rename(&self.swap_file("index"), &self.git_dir.join("index"))
                    .doing("write the index")?;
            } else if now == record.head || !self.commits_between(&now, &record.tip)?.is_empty() {
                for ((number, (place, is_drafted)), looks) in places().zip(looks) {
                    undo(self.names(number, place), is_drafted.then_some(looks))?;
                }
            }
            remove(&self.swap_file("looks"))?;
        }
        if is_locked() {
            remove(&lock)?;
        }
        for (number, (place, is_drafted)) in places() {
            let [file, draft, old] = self.names(number, place);
            remove(&draft).and(remove(&old))?;
            // As git does, remove the folders that a deletion has left empty.
            let above =
                file.ancestors().skip(1).take_while(|folder| !is_drafted && *folder != self.root);
            above.take_while(|folder| fs::remove_dir(folder).is_ok()).for_each(drop);
        }
        patiently(|| remove(&self.swap_file("")))
    }

    /// A place, its draft, and where what it held is put aside.
    fn names(&self, number: usize, place: &OsStr) -> [PathBuf; 3] {
        let file = self.root.join(place);
        let [draft, old] =
            ["new", "old"].map(|age| file.with_file_name(format!(".upslope-{age}-{number}")));
        [file, draft, old]
    }

    fn swap_file(&self, name: &str) -> PathBuf {
        self.git_dir.join("upslope-swap").join(name)
    }

    fn note(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(value).doing("record the swap")?;
        files::write_durably(&self.swap_file(name), &json).doing("record the swap")
    }
}

/// Puts back what was at a place, unless the user has written there since.
fn undo([file, draft, old]: [PathBuf; 3], drafted: Option<Looks>) -> Result<()> {
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    let action = format!("put back {}", file.display());
    if !exists(&draft) && exists(&file) && drafted == Some(looks_of(&file)?) {
        rename(&file, &draft).doing(&action)?;
    }
    if exists(&old) && exists(&file) {
        let [file, old] = [&file, &old].map(|path| path.display());
        return Err(Error::halted(format!("{file} has been edited since `apply` was interrupted"))
            .fix(format!(
                "it was {old} before; keep what you need, delete that, and apply again"
            )));
    }
    rename(&old, &file).doing(action)
}

/// Does nothing if there is nothing at `from`.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    if_present(fs::rename(from, to)).map(drop)
}

fn looks_of(place: &Path) -> Result<Looks> {
    let mut looks = Looks::new();
    let below = WalkDir::new(place).follow_root_links(false).sort_by_file_name();
    for entry in place.symlink_metadata().is_ok().then_some(below).into_iter().flatten() {
        let found = entry.doing("read the checkout")?.path().symlink_metadata();
        let found = found.doing("read the checkout")?;
        looks.extend((!found.is_dir()).then(|| (found.len(), found.mtime(), found.mtime_nsec())));
    }
    Ok(looks)
}
