//! After a job: does to the room here what the job did to the room on the host.
//!
//! Small files come whole, and the others as stand-ins. All is fetched before anything is changed,
//! so a lost link leaves the room as it was.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, FileTimes, Permissions};
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::Visit;
use super::link::Outcome;
use super::listing::{Found, Kind, SECOND};
use super::script::Script;
use super::stand_in::{HEAD, StandIn};
use super::store;
use super::twin::{Pair, Twin, key_of, modified, off_thread};
use crate::error::Doing;
use crate::files::{self, Stamp};
use crate::runner::Stage;
use crate::scope::is_environment_file;

/// upslope reads records and marks of up to this size.
const ALWAYS_WHOLE: u64 = 4096;
/// For the other files of one job, the smallest first.
const MOST_BYTES_WHOLE: u64 = 1 << 20;
const MOST_BYTES_OF_LOGS: u64 = 64 << 20;
const MOST_BYTES_STORED: u64 = 4 << 30;

/// A path that the job made or changed.
struct Made {
    path: PathBuf,
    found: Found,
    before: Option<Found>,
    is_whole: bool,
    is_stored: bool,
}

/// What is to be done here.
struct Changes {
    removed: Vec<PathBuf>,
    /// In the order in which the host saw them change.
    made: Vec<Made>,
    /// Each with the time of the read.
    read: Vec<(i64, PathBuf)>,
    /// The whole files and links, as tar files end to end.
    archive: File,
    /// The starts of the others.
    heads: Vec<u8>,
    batch: Option<String>,
    /// By how much the host's clock is ahead.
    lead: i64,
    notes_reads: bool,
}

impl Visit<'_> {
    pub(super) async fn fetch(&mut self, wanted: &[PathBuf], has_failed: bool) -> Outcome<()> {
        let differences = self.list_after(Script::default()).await?;
        let (host, room) = (self.host, self.twin.name.clone());
        let (mut removed, mut made, mut read) = (Vec::new(), Vec::new(), Vec::new());
        for (path, before) in differences {
            match (before, self.twin.view.get(path.as_os_str())) {
                (_, None) => removed.push(path),
                (Some(before), Some(now)) if before.is_still(now) => read.extend(
                    (now.kind == Kind::File && now.read != before.read).then_some((now.read, path)),
                ),
                (_, Some(&found)) => {
                    made.push(Made { path, found, before, is_whole: false, is_stored: false })
                }
            }
        }
        if !host.facts().notes_reads && matches!(self.copy.stage, Stage::Baseline | Stage::Setup) {
            read = self.twin.pairs.keys().map(|path| (i64::MAX, path.into())).collect();
        }
        self.choose(&mut made, wanted, has_failed).doing("read a copy")?;
        if removed.is_empty() && made.is_empty() && read.is_empty() {
            return Ok(());
        }

        let action = || format!("fetch what a run made on {}", host.name());
        let on = |start: &str, picks: fn(&Made) -> bool| {
            let (mut script, mut picked) =
                (Script::default(), made.iter().filter(|one| picks(one)).peekable());
            picked.peek()?;
            script.plain(&format!("cd {room}")).on_each(start, picked.map(|one| &one.path));
            Some(script)
        };
        let mut archive = tempfile::tempfile_in(self.twin.room.join("..")).doing(action())?;
        if let Some(script) = on("pack", |one| one.is_whole) {
            let mut written = Ok(());
            let sink = &mut |bytes: &[u8]| {
                if written.is_ok() {
                    written = archive.write_all(bytes);
                }
            };
            self.link.ask_into(&script, sink).await?.ok(action())?;
            written.doing(action())?;
        }
        let mut heads = Vec::new();
        if let Some(script) = on(&format!("heads {HEAD}"), Made::has_head) {
            heads = self.link.ask(&script).await?.ok(action())?;
        }
        if heads.len() != HEAD * made.iter().filter(|one| one.has_head()).count() {
            return Err(host.makes_no_sense("files").into());
        }

        // Held until the stand-ins are written, so that no other slot finds their batch unneeded.
        let (mut store, mut batch, name) = (None, None, store::new_name());
        let folder = store::folder_of(&name);
        if let Some(script) = on(&format!("copy . ../{folder}"), |one| one.is_stored) {
            store.insert(host.store.lock().await).add_made(name.clone())?;
            if let Some(complaint) = self.link.ask(&script).await?.complaint() {
                tracing::warn!("{} keeps no spare of what a job made: {complaint}", host.name());
                self.link.ask(Script::default().on_each("remove", [&folder])).await?.ok(action())?;
            } else {
                batch = Some(name);
            }
        }

        let (lead, notes_reads) = (host.lead(), host.facts().notes_reads);
        let changes = Changes { removed, made, read, archive, heads, batch, lead, notes_reads };
        let mut twin = std::mem::take(&mut self.twin);
        let applied;
        (applied, self.twin) = off_thread(move || (twin.apply(changes), twin)).await;
        applied.doing(action())?;

        if let Some(store) = store.as_mut().filter(|store| store.is_search_due()) {
            let copies = self.copies.to_owned();
            let needed = off_thread(move || store::named_in(&copies)).await;
            self.link.ask(&store.drop_unneeded(&needed)).await?.ok(action())?;
        }
        Ok(())
    }

    /// Decides which come whole, and of which others the host keeps a spare.
    fn choose(&self, made: &mut Vec<Made>, wanted: &[PathBuf], has_failed: bool) -> io::Result<()> {
        let (twin, copy) = (&self.twin, self.copy);
        let wanted: BTreeSet<&Path> = wanted.iter().map(PathBuf::as_path).collect();
        let is_wanted = |path: &Path| match (copy.stage, twin.room.join(path)) {
            // What the baseline has in `warm` paths is for every copy, on whichever host.
            (Stage::Baseline, file) => {
                file.strip_prefix(copy.root).is_ok_and(|path| copy.scope.is_warm(path))
            }
            (_, file) => wanted.contains(&*file),
        };
        let mut late = Vec::new();
        if copy.stage == Stage::Baseline || !wanted.is_empty() {
            let is_made: BTreeSet<&Path> = made.iter().map(|one| &*one.path).collect();
            for (path, &found) in twin.view.iter().map(|(path, found)| (Path::new(path), found)) {
                let file = twin.room.join(path);
                if is_wanted(path)
                    && !is_made.contains(path)
                    && let Some(here) = files::look(&file)?
                    && StandIn::at(&file, &here)?.is_some()
                {
                    let (path, before) = (path.to_owned(), Some(found));
                    late.push(Made { path, found, before, is_whole: false, is_stored: false });
                }
            }
        }
        made.extend(late);

        let new = made.iter().filter(|one| one.before.is_none()).map(|one| &one.path);
        let environment = |path: &PathBuf| match path.file_name()?.to_str()? {
            "node_modules" => Some(path.clone()),
            "pyvenv.cfg" | "conda-meta" => Some(path.parent()?.to_owned()),
            _ => None,
        };
        let environments: BTreeSet<PathBuf> = new.filter_map(environment).collect();
        let is_package = |path: &Path| path.ancestors().any(|up| environments.contains(up));
        made.sort_by_key(|one| one.found.size);
        let (mut whole, mut stored) = (0, 0);
        for one in made.iter_mut() {
            let Found { kind, size, .. } = one.found;
            one.is_whole = kind == Kind::Link;
            if kind != Kind::File || !one.is_readable() {
                continue;
            }
            whole += if size > ALWAYS_WHOLE { size } else { 0 };
            // Only its content shows whether a file of this machine's was really changed.
            let may_be_intact = twin.pairs.get(one.path.as_os_str()).is_some_and(
                |pair| matches!(pair.here, Stamp::File { size: here, .. } if here == size),
            );
            // Its end may say why the job failed.
            let is_log = has_failed
                && whole <= MOST_BYTES_OF_LOGS
                && files::has_extension(&one.path, &["log", "err", "out", "txt"]);
            one.is_whole = is_wanted(&one.path)
                || (!is_environment_file(&one.path)
                    && (size <= ALWAYS_WHOLE
                        || whole <= MOST_BYTES_WHOLE
                        || may_be_intact
                        || is_log));
            // upslope saves what these jobs make, to put it back later; but not a new environment.
            let is_saved = match copy.stage {
                Stage::Setup => !is_package(&one.path),
                stage => stage == Stage::Compile,
            };
            stored += if is_saved && !one.is_whole { size } else { 0 };
            one.is_stored = is_saved && !one.is_whole && stored <= MOST_BYTES_STORED;
        }
        made.sort_by_key(|one| one.found.changed);
        Ok(())
    }
}

impl Made {
    fn is_readable(&self) -> bool {
        self.found.mode & 0o400 != 0
    }

    fn has_head(&self) -> bool {
        let is_file = self.found.kind == Kind::File && self.is_readable();
        is_file && !self.is_whole && self.found.size > ALWAYS_WHOLE
    }

    /// A file that has just been made has the time of its making as that of its last read.
    fn is_unread(&self) -> bool {
        let is_new = self.before.is_none_or(|before| before.inode != self.found.inode);
        self.found.read < self.found.modified + i64::from(is_new)
    }
}

impl Twin {
    fn apply(&mut self, changes: Changes) -> io::Result<()> {
        let Changes { removed, made, mut read, archive, heads, batch, lead, notes_reads } = changes;
        let drafts = tempfile::tempdir_in(self.room.join(".."))?;
        let whole = unpack(archive, drafts.path())?;
        // What a folder held goes first, so no link is ever followed.
        for path in removed.iter().rev() {
            files::clear(&self.room.join(path))?;
        }
        let (mut heads, draft) = (heads.chunks(HEAD), drafts.path().join("next"));
        // What `setup` wrote after it had read a source is taken to be made from that source.
        read.sort();
        let mut read = read.into_iter().peekable();
        for one in made {
            while let Some((_, path)) = read.next_if(|(at, _)| *at <= one.found.changed) {
                mark_read(&self.room.join(path))?;
            }
            let (path, to) = (&one.path, self.room.join(&one.path));
            if one.found.kind == Kind::Folder {
                files::make_folders(&self.room, path)?;
                continue;
            }
            let dated = (one.found.modified - lead).max(0);
            if one.is_whole {
                let missing = || io::Error::other(format!("{} did not come", path.display()));
                fs::rename(whole.get(path).ok_or_else(missing)?, &draft)?;
            } else {
                let head = one.has_head().then(|| heads.next()).flatten().unwrap_or_default();
                let batch = batch.clone().filter(|_| one.is_stored);
                fs::write(
                    &draft,
                    StandIn { found: one.found, modified: dated, batch }.bytes(head),
                )?;
            }
            if !draft.is_symlink() {
                let read = dated + if notes_reads && one.is_unread() { -SECOND } else { SECOND };
                let time = |time: i64| UNIX_EPOCH + Duration::from_nanos(time.max(0) as u64);
                let times = FileTimes::new().set_modified(time(dated)).set_accessed(time(read));
                File::open(&draft)?.set_times(times)?;
                fs::set_permissions(&draft, Permissions::from_mode(one.found.mode | 0o400))?;
            }
            files::make_folders_for(&self.room, path)?;
            files::clear(&to)?;
            fs::rename(&draft, &to)?;
            let here = fs::symlink_metadata(&to)?;
            let (key, modified) = (key_of(&self.room, path, &here)?, modified(&here));
            let pair = Pair { here: Stamp::of(&here), key, modified, there: one.found };
            self.pairs.insert(path.into(), pair);
        }
        read.try_for_each(|(_, path)| mark_read(&self.room.join(path)))
    }
}

/// By reading it, since setting its time would count as a change.
fn mark_read(file: &Path) -> io::Result<()> {
    if files::look(file)?.is_some_and(|found| found.is_file()) {
        File::open(file)?.take(1).read_to_end(&mut Vec::new())?;
    }
    Ok(())
}

/// Gives each file and link a number for its name in `folder`, so that no name from the host is
/// used here unchecked.
fn unpack(mut archive: File, folder: &Path) -> io::Result<HashMap<PathBuf, PathBuf>> {
    archive.rewind()?;
    let mut archive = tar::Archive::new(BufReader::new(archive));
    archive.set_ignore_zeros(true);
    let mut drafts: HashMap<PathBuf, PathBuf> = HashMap::new();
    let plain = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_owned();
    for (number, entry) in archive.entries()?.enumerate() {
        let (mut entry, draft) = (entry?, folder.join(number.to_string()));
        let target = entry.link_name()?.map(|target| target.into_owned());
        match (entry.header().entry_type(), target) {
            (tar::EntryType::Symlink, Some(target)) => symlink(target, &draft)?,
            (tar::EntryType::Link, Some(first)) => {
                let first = drafts.get(&plain(&first)).ok_or(io::ErrorKind::InvalidData)?;
                match first.is_symlink() {
                    true => symlink(fs::read_link(first)?, &draft)?,
                    false => drop(fs::copy(first, &draft)?),
                }
            }
            _ => drop(io::copy(&mut entry, &mut File::create_new(&draft)?)?),
        }
        drafts.insert(plain(&entry.path()?), draft);
    }
    Ok(drafts)
}
