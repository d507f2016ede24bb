//! Before a job: makes the room on the host the same as the room here.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tar::{EntryType, Header};

use super::Visit;
use super::compare::{Needs, Wanted};
use super::link::{Outcome, Setback};
use super::listing::{Found, Kind, SECOND};
use super::script::Script;
use super::store::{self, Batch};
use super::twin::{Pair, Twin, modified, off_thread, open_unnoticed};
use crate::error::{Doing, Error};
use crate::files::Stamp;
use crate::runner::Stage;
use crate::text;

/// One to send, one to send what the store has lost, one to undo another's writing, one to see that
/// all is well.
const MOST_ROUNDS: usize = 4;
/// Less than this is not worth a place in the store.
const LEAST_BYTES_STORED: u64 = 256 << 10;
const BYTES_PER_FILE: u64 = 1024;

impl Visit<'_> {
    pub(super) async fn send(&mut self) -> Outcome<()> {
        let (mut is_fresh, mut last) = (!self.twin.is_listed, Needs::default());
        if is_fresh {
            self.list_after(Script::default()).await?;
        }
        for _ in 0..MOST_ROUNDS {
            // What `setup` did outside the copy has most likely gone too.
            if self.twin.is_absent
                && self.has_setup
                && !matches!(self.copy.stage, Stage::Setup | Stage::Aside)
            {
                return Err(Setback::Spoilt("the copy".into()));
            }
            let (mut twin, may_go) = (std::mem::take(&mut self.twin), self.may_go.clone());
            let needs;
            (needs, self.twin) = off_thread(move || (twin.compare(&*may_go), twin)).await;
            last = needs.doing("read a copy")?;
            // The room is seen once after its last change, since nothing guards it between jobs.
            if (last.is_empty() && is_fresh) || self.supply(&mut last).await? {
                return Ok(());
            }
            is_fresh = true;
        }
        let paths =
            last.files.iter().map(|file| &file.path).chain(&last.folders).chain(&last.spare);
        let path = paths.min().map_or("the copy".into(), |path| path.display().to_string());
        let cause = format!("{path} does not stay on {} as it is sent", self.host.name());
        Err(Error::halted(cause)
            .fix("check that nothing else writes there, and that its disk tells names apart as yours does")
            .into())
    }

    /// Returns whether the room is then as it should be.
    async fn supply(&mut self, needs: &mut Needs) -> Outcome<bool> {
        let (host, room) = (self.host, self.twin.name.clone());
        // Other slots of the host wait, and then find in the store what this one sends.
        let mut store = host.store.lock().await;
        let mut script = Script::default();
        if !needs.is_empty() {
            // What is to go goes first, since the last run may have filled the disk.
            if self.copy.stage != Stage::Gate {
                script.plain(&format!("remove {room}.tmp"));
            }
            script.plain(&format!("mkdir -p {room} && cd {room}"));
            script
                .on_each("remove", &needs.spare)
                .on_each("mkdir -p", &needs.folders)
                .plain("enter");
        }
        let is_new = |file: &&Wanted| file.stand_in.is_none() && store.find(file.key).is_none();
        let new: Vec<&Wanted> = needs.files.iter().filter(is_new).collect();
        if !new.is_empty() {
            let bytes: u64 = new.iter().map(|file| file.found.len() + BYTES_PER_FILE).sum();
            let batch = (bytes >= LEAST_BYTES_STORED).then(store::new_name);
            (self.progress)(&format!(
                "sending {} to {}",
                text::count(new.len(), "file"),
                host.name()
            ));
            let archive = self.pack(&new).await?;
            let action = || format!("send the copy to {}", host.name());
            self.link.ask(&std::mem::take(&mut script)).await?.ok(action())?;
            let folder = batch.as_deref().map_or(room.clone(), store::folder_of);
            let unpacked = self.link.unpack(archive, &folder).await?.ok(action());
            if unpacked.is_err() && batch.is_some() {
                self.link.ask(Script::default().on_each("remove", [&folder])).await?.ok(action())?;
            }
            unpacked?;
            if let Some(name) = batch {
                let files = new.iter().map(|file| (file.key, modified(&file.found))).collect();
                store.add_sent(Batch { name, bytes, files }, &mut script)?;
            }
        }

        let mut stored: BTreeMap<String, Vec<&Wanted>> = BTreeMap::new();
        let mut misdated: Vec<&Wanted> = needs.misdated.iter().collect();
        for file in &needs.files {
            let spare = match &file.stand_in {
                Some(stand_in) => Some((
                    stand_in.batch.as_deref().ok_or_else(|| spoilt(file))?,
                    stand_in.modified,
                )),
                None => store.find(file.key),
            };
            let Some((batch, dated)) = spare else { continue };
            stored.entry(batch.to_owned()).or_default().push(file);
            misdated
                .extend((file.found.is_file() && dated != modified(&file.found)).then_some(file));
        }
        for (batch, files) in &stored {
            let copy = format!("copy_what_is_there {} {room}", store::folder_of(batch));
            script.on_each(&copy, files.iter().map(|file| &file.path));
        }
        self.date(&misdated, needs.files.iter().chain(&needs.misdated), &mut script);
        let mut surprises = self.list_after(script).await?;

        let twin = &mut self.twin;
        let mut has_all = true;
        for file in needs.files.iter().chain(&needs.misdated) {
            surprises.remove(&file.path);
            let there =
                twin.view.get(file.path.as_os_str()).filter(|there| has_arrived(file, there));
            match (there, &file.stand_in) {
                (Some(&there), _) => {
                    let (here, modified) = (Stamp::of(&file.found), modified(&file.found));
                    let pair = Pair { here, key: file.key, modified, there };
                    twin.pairs.insert(file.path.clone().into(), pair);
                }
                (None, Some(_)) => return Err(spoilt(file)),
                (None, None) => {
                    has_all = false;
                    let batch = store.find(file.key).map(|(batch, _)| batch.to_owned());
                    batch.inspect(|batch| store.forget(batch));
                }
            }
        }
        let is_meant = |(path, before): (&PathBuf, &Option<Found>)| match (
            before,
            twin.view.get(path.as_os_str()),
        ) {
            (Some(before), Some(now)) if before.is_still(now) => true,
            (_, Some(now)) => now.kind == Kind::Folder && needs.folders.contains(path),
            (_, None) => needs.spare.iter().any(|spare| path.starts_with(spare)),
        };
        // After much has changed, a second comparison is quicker than these searches.
        let is_little = needs.spare.len() + needs.folders.len() <= 100;
        Ok(has_all && is_little && surprises.iter().all(is_meant))
    }

    /// Gives `misdated` their times, and makes those of `all` look unread that do so here.
    fn date<'a>(
        &self,
        misdated: &[&Wanted],
        all: impl Iterator<Item = &'a Wanted>,
        script: &mut Script,
    ) {
        let there = |file: &Wanted| Path::new(&self.twin.name).join(&file.path);
        let mut by_time: BTreeMap<i64, Vec<PathBuf>> = BTreeMap::new();
        for file in misdated {
            let time = self.host.its_time(modified(&file.found));
            by_time.entry(time).or_default().push(there(file));
        }
        for (time, paths) in by_time {
            let time = jiff::Timestamp::from_nanosecond(time.into()).expect("64 bits are in range");
            script.on_each(
                &time.strftime("redate %Y-%m-%dT%H:%M:%S.%NZ %Y%m%d%H%M.%S").to_string(),
                paths,
            );
        }
        script.on_each(
            "touch -c -a -t 197001020000",
            all.filter(|file| file.is_watched()).map(there),
        );
    }

    /// A tar file, dated by the host's clock, in which `share` links lead to the host's paths.
    async fn pack(&self, files: &[&Wanted]) -> Outcome<File> {
        let entry = |file: &&Wanted| {
            let time = self.host.its_time(modified(&file.found));
            (file.path.clone(), file.found.clone(), time)
        };
        let entries: Vec<_> = files.iter().map(entry).collect();
        let (Twin { room, .. }, shared) = (&self.twin, self.host.facts().shared.clone());
        let room = room.clone();
        let pack = move || {
            let mut archive =
                tar::Builder::new(BufWriter::new(tempfile::tempfile_in(room.join(".."))?));
            for (path, found, time) in entries {
                let mut header = Header::new_gnu();
                header.set_mode(found.mode() & 0o777);
                header.set_mtime((time / SECOND) as u64);
                header.set_uid(0);
                header.set_gid(0);
                header.set_size(if found.is_file() { found.len() } else { 0 });
                if found.is_symlink() {
                    let target = fs::read_link(room.join(&path))?;
                    let there = shared.iter().find_map(|(here, there)| {
                        Some(there.join(target.strip_prefix(here).ok()?).components().collect())
                    });
                    header.set_entry_type(EntryType::Symlink);
                    archive.append_link(&mut header, &path, there.unwrap_or(target))?;
                    continue;
                }
                if time % SECOND != 0 {
                    let record = format!(" mtime={}.{:09}\n", time / SECOND, time % SECOND);
                    let record = format!("{}{record}", record.len() + 2);
                    // With a name, which the library's own lacks, or BusyBox takes it for the end.
                    let mut exact = Header::new_ustar();
                    exact.set_entry_type(EntryType::XHeader);
                    exact.set_size(record.len() as u64);
                    archive.append_data(&mut exact, "time", record.as_bytes())?;
                }
                let content = open_unnoticed(&room.join(&path))?.take(found.len());
                archive.append_data(&mut header, &path, content)?;
            }
            let mut file = archive.into_inner()?.into_inner()?;
            file.rewind().map(|()| file)
        };
        let packed: io::Result<File> = off_thread(pack).await;
        Ok(packed.doing("pack a copy's files")?)
    }
}

fn has_arrived(file: &Wanted, there: &Found) -> bool {
    match &file.stand_in {
        Some(stand_in) => (there.kind, there.size) == (stand_in.found.kind, stand_in.found.size),
        None if file.found.is_symlink() => there.kind == Kind::Link,
        None => (there.kind, there.size) == (Kind::File, file.found.len()),
    }
}

fn spoilt(file: &Wanted) -> Setback {
    Setback::Spoilt(file.path.display().to_string())
}
