//! Follows every way out of the checkout, and decides where it leads in a copy.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::mentions::{Mention, Mentions};
use super::outside::{Entry, LINKED, Outside};
use crate::files::{normalise, within_reach};

/// For all private versions together. They are looked over before each run, so files count heavily.
const MOST_BYTES: u64 = 200 << 20;
const BYTES_PER_FILE: u64 = 16 << 10;
/// For a neighbour whose name may be in the project by chance.
const MOST_BYTES_ON_A_GUESS: u64 = 10 << 20;
/// Each is a mount or a rule for every job.
const MOST_GUARDED: usize = 200;
/// How far large folders are searched for links that lead further.
const MOST_PATHS_SEARCHED: usize = 200_000;
const SYSTEM: [&str; 14] = [
    "/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/nix", "/proc", "/run", "/sbin",
    "/sys", "/usr", "/var",
];

pub(super) struct Routes {
    sandboxed: bool,
    checkout: PathBuf,
    /// Real places that a room has a version of, each with its path from the room.
    stand_ins: Vec<(PathBuf, PathBuf)>,
    /// Real places that the plan opens for writing.
    shared: Vec<PathBuf>,
    /// Every job must be able to write in these.
    temporary: Vec<PathBuf>,
    home: Option<PathBuf>,
    copies: PathBuf,
    bytes_left: u64,
    to_search: VecDeque<PathBuf>,
    outside: Outside,
}

impl Routes {
    /// `top` is a copy's name in its room. `followed` are the links that copies hold as folders.
    pub(crate) fn new(
        (checkout, top): (&Path, &Path),
        followed: &[PathBuf],
        shared: impl Iterator<Item = PathBuf>,
        copies: &Path,
        sandboxed: bool,
    ) -> Routes {
        let followed = followed.iter().map(|link| (resolve(&checkout.join(link)), top.join(link)));
        let temporary = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        Routes {
            sandboxed,
            checkout: checkout.to_owned(),
            stand_ins: [(checkout.to_owned(), top.to_owned())]
                .into_iter()
                .chain(followed)
                .collect(),
            shared: shared.map(|path| resolve(&path)).collect(),
            temporary: temporary.iter().map(|path| resolve(path)).collect(),
            home: std::env::home_dir().map(|home| resolve(&home)),
            copies: copies.to_owned(),
            bytes_left: MOST_BYTES,
            to_search: VecDeque::new(),
            outside: Outside::default(),
        }
    }

    /// So that `../data` means in a copy what it means in the checkout. Without `guesses`, only the
    /// neighbours that the project plainly uses are copied, as befits copies that leave this machine.
    pub(super) fn add_neighbours(
        &mut self,
        mentions: &Mentions,
        shared: &[PathBuf],
        guesses: bool,
    ) -> io::Result<()> {
        let Some(parent) = self.checkout.parent().map(Path::to_owned) else { return Ok(()) };
        let mut neighbours = Vec::new();
        for path in list(&parent)?.unwrap_or_default() {
            let name = PathBuf::from(path.file_name().unwrap_or_default());
            let text = name.to_string_lossy();
            if !text.starts_with('.') && path != self.checkout {
                neighbours.push((mentions.of(&text), name));
            }
        }
        neighbours.sort();
        for (mention, name) in neighbours {
            let real = resolve(&parent.join(&name));
            let most = match mention {
                Mention::Relative => MOST_BYTES,
                Mention::Word if guesses && !SYSTEM.iter().any(|top| real.starts_with(top)) => {
                    MOST_BYTES_ON_A_GUESS
                }
                _ => 0,
            };
            let share = Path::new("..").join(&name);
            // No way leads from a copy to what is left out, so it can stay writable.
            let is_left_out = match mention {
                Mention::Relative => false,
                Mention::Absolute => true,
                Mention::Nowhere if self.temporary.contains(&parent) => true,
                _ => self.outside.guarded.len() >= MOST_GUARDED / 2,
            };
            if let Some(place) = self.stand_in_for(&real) {
                self.outside.entries.insert(name, Entry::Link(place));
            } else if self.is_shared(&real) {
                self.outside.guarded.insert(real.clone());
                self.outside.entries.insert(name, Entry::Link(real));
            } else if is_left_out || !self.take(&real, &name, most, &share)? {
                self.outside.limited.insert(share, mention == Mention::Relative);
                if !is_left_out && self.guard(&real, mention != Mention::Nowhere) {
                    self.outside.entries.insert(name, Entry::Link(real));
                }
            }
        }
        for path in shared {
            let at = path.strip_prefix(&parent).expect("the scope has checked that");
            let entries = &mut self.outside.entries;
            if !at.ancestors().any(|above| matches!(entries.get(above), Some(Entry::Link(_)))) {
                entries.retain(|other, _| !other.starts_with(at));
                self.insert(at, Entry::Link(path.clone()));
            }
        }
        Ok(())
    }

    /// The target for the link `at` in a room, which stands for the user's `link` to `target`.
    pub(super) fn route(
        &mut self,
        (link, target): (&Path, &Path),
        at: &Path,
        share: &Path,
    ) -> io::Result<PathBuf> {
        let folder = resolve(link.parent().unwrap_or(link));
        let named = folder.join(target);
        if let Some(place) = self.stand_in_for(&normalise(&named)) {
            // From `/`, a `..` too many would be lost.
            let reached = normalise(&Path::new("/room").join(at).join("..").join(target));
            let is_right = target.is_relative() && reached == Path::new("/room").join(&place);
            return Ok(if is_right { target.to_owned() } else { way(at, &place) });
        }
        let real = resolve(&named);
        if let Some(place) = self.stand_in_for(&real) {
            return Ok(way(at, &place));
        }
        let as_it_is = if target.is_absolute() { target.to_owned() } else { real.clone() };
        if self.is_shared(&real) || self.is_nobodys(&real) {
            return Ok(as_it_is);
        }
        // These find their libraries by their real paths, so a private version would not work.
        let is_package = ["node_modules", "site-packages"]
            .iter()
            .any(|name| at.components().any(|part| part.as_os_str() == *name));
        if is_program(&real) || (is_package && self.sandboxed) {
            self.guard(&real, false);
            return Ok(as_it_is);
        }
        let place = Path::new(LINKED).join(real.strip_prefix("/").unwrap_or(&real));
        if self.take(&real, &place, MOST_BYTES, share)? {
            return Ok(way(at, &place));
        }
        self.outside.limited.insert(share.to_owned(), true);
        // A link that leads nowhere fails loudly, where a missing one could pass for less data.
        Ok(if self.guard(&real, true) { as_it_is } else { "/dev/null/not-shared".into() })
    }

    /// Keeps from agents what the link `at`, with the `target` from `route`, has brought along.
    pub(crate) fn withhold(&mut self, at: &Path, target: &Path, is_secret: bool) {
        let place = normalise(&at.join("..").join(target));
        if is_secret || place.starts_with(LINKED) {
            self.outside.for_evals.insert(place);
        }
    }

    pub(super) fn finish(mut self) -> io::Result<Outside> {
        let mut left = MOST_PATHS_SEARCHED;
        while let Some(folder) = self.to_search.pop_front().filter(|_| left > 0) {
            let Some(listed) = within_reach(fs::read_dir(&folder))? else { continue };
            for entry in listed.take(left) {
                let entry = entry?;
                left -= 1;
                match within_reach(entry.file_type())? {
                    Some(kind) if kind.is_dir() => self.to_search.push_back(entry.path()),
                    Some(kind) if kind.is_symlink() => {
                        let real = resolve(&entry.path());
                        if !self.is_nobodys(&real) && !real.starts_with(&self.checkout) {
                            self.guard(&real, true);
                        }
                    }
                    _ => {}
                }
            }
        }
        // A folder of links to single files would take too many rules, so their folders stand in.
        let mut guarded = std::mem::take(&mut self.outside.guarded);
        let deepest = guarded.iter().map(|path| path.components().count()).max().unwrap_or(0);
        for depth in (2..=deepest).rev() {
            if guarded.len() > MOST_GUARDED {
                let widen = |path: PathBuf| match path.parent() {
                    Some(up) if path.components().count() == depth && !self.is_common(up) => {
                        up.to_owned()
                    }
                    _ => path,
                };
                guarded = guarded.into_iter().map(widen).collect::<BTreeSet<_>>();
            }
        }
        Ok(Outside { guarded, ..self.outside })
    }

    /// Gives `real` a private version `at` in the room, unless that would take over `most` bytes.
    fn take(&mut self, real: &Path, at: &Path, most: u64, share: &Path) -> io::Result<bool> {
        let holds_copies = self.copies.starts_with(real) || self.checkout.starts_with(real);
        if most == 0 || holds_copies || self.is_common(real) {
            return Ok(false);
        }
        let (mut size, mut found) = (0, Vec::new());
        let mut pending = vec![(real.to_owned(), at.to_owned())];
        while let Some((path, at)) = pending.pop() {
            let is = within_reach(fs::symlink_metadata(&path))?;
            size += BYTES_PER_FILE + is.as_ref().map_or(0, fs::Metadata::len);
            if size + pending.len() as u64 * BYTES_PER_FILE > most.min(self.bytes_left) {
                return Ok(false);
            }
            let entry = match is {
                Some(is) if is.is_symlink() => Entry::Link(fs::read_link(&path)?),
                Some(is) if is.is_dir() => {
                    let Some(children) = list(&path)? else { return Ok(false) };
                    let place = |child: &Path| at.join(child.file_name().unwrap_or_default());
                    pending
                        .extend(children.into_iter().map(|child| (child.clone(), place(&child))));
                    Entry::Folder
                }
                Some(is) if !is.is_file() => continue,
                _ if fs::File::open(&path).is_err_and(|e| e.kind() != ErrorKind::NotFound) => {
                    return Ok(false);
                }
                _ => Entry::File(path.clone()),
            };
            found.push((path, at, entry));
        }
        self.bytes_left -= size;
        self.stand_ins.push((real.to_owned(), at.to_owned()));
        for (path, at, entry) in found {
            let entry = match entry {
                Entry::Link(target) => Entry::Link(self.route((&path, &target), &at, share)?),
                other => other,
            };
            self.insert(&at, entry);
        }
        Ok(true)
    }

    fn insert(&mut self, at: &Path, entry: Entry) {
        for above in at.ancestors().skip(1).filter(|above| *above != "") {
            self.outside.entries.entry(above.to_owned()).or_insert(Entry::Folder);
        }
        self.outside.entries.insert(at.to_owned(), entry);
    }

    /// Makes `real` read-only, and with `search` whatever its own links lead to. False if it cannot be.
    fn guard(&mut self, real: &Path, search: bool) -> bool {
        // A rule needs something to hold on to.
        let Some(real) = real.ancestors().find(|path| path.exists()) else { return false };
        if !self.sandboxed || self.is_common(real) {
            return false;
        }
        if !real.ancestors().any(|above| self.outside.guarded.contains(above)) {
            self.outside.guarded.insert(real.to_owned());
            self.to_search.extend((search && real.is_dir()).then(|| real.to_owned()));
        }
        true
    }

    fn stand_in_for(&self, real: &Path) -> Option<PathBuf> {
        let place = |(from, at): &(PathBuf, PathBuf)| Some(at.join(real.strip_prefix(from).ok()?));
        self.stand_ins.iter().find_map(place).map(|place| place.components().collect())
    }

    fn is_shared(&self, real: &Path) -> bool {
        self.shared.iter().any(|shared| real.starts_with(shared))
    }

    /// Too much would break if it were read-only.
    fn is_common(&self, real: &Path) -> bool {
        self.temporary.iter().chain(&self.home).any(|needed| needed.starts_with(real))
            || SYSTEM.iter().any(|top| real == Path::new(top))
    }

    /// A device, the temporary folder or a program of the system: not one of the user's files.
    fn is_nobodys(&self, real: &Path) -> bool {
        let under = |tops: &[&str]| tops.iter().any(|top| real.starts_with(top));
        fs::metadata(real).is_ok_and(|is| !is.is_file() && !is.is_dir())
            || self.temporary.iter().any(|temporary| temporary == real)
            || under(&["/proc", "/sys", "/nix"])
            || (under(&SYSTEM) && is_program(real))
    }
}

fn is_program(real: &Path) -> bool {
    let name = real.file_name().unwrap_or_default().to_string_lossy();
    let is_library = name.ends_with(".so") || name.contains(".so.") || name.ends_with(".dylib");
    let is_in_bin = real.parent().is_some_and(|up| up.ends_with("bin") || up.ends_with("sbin"));
    fs::metadata(real)
        .is_ok_and(|is| is.is_file() && (is_library || (is_in_bin && is.mode() & 0o111 != 0)))
}

/// The relative link from `at` to `place`; both are paths from a room.
fn way(at: &Path, place: &Path) -> PathBuf {
    let folder = at.parent().unwrap_or(at);
    let common = folder.components().zip(place.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(common).map(|_| Path::new("..").as_os_str());
    let down = place.components().skip(common).map(|part| part.as_os_str());
    Path::new(".").join(up.chain(down).collect::<PathBuf>())
}

/// Where a write to `path` would land, even if nothing is there yet.
fn resolve(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    // As many links as the kernel follows.
    for _ in 0..40 {
        if let Ok(real) = path.canonicalize() {
            return real;
        }
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        match fs::read_link(folder.join(name)) {
            Ok(target) => path = folder.join(target),
            Err(_) => return normalise(&folder.join(name)),
        }
    }
    normalise(&path)
}

fn list(folder: &Path) -> io::Result<Option<Vec<PathBuf>>> {
    let listed = within_reach(fs::read_dir(folder))?;
    listed.map(|listed| listed.map(|entry| Ok(entry?.path())).collect()).transpose()
}
