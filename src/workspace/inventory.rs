//! Decides what of the checkout goes into the copies.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::{Doing, Result};
use crate::repo::{Listing, Repo};

const MOST_BYTES: u64 = 200 << 20;
const MOST_BYTES_IN_ALL: u64 = 1 << 30;
/// What a file costs to copy besides its bytes.
const BYTES_PER_FILE: u64 = 2048;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Tracked,
    Untracked,
    Ignored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Item {
    pub class: Class,
    pub is_folder: bool,
}

/// A path that is in the checkout and not in the copies.
#[derive(Debug, Clone)]
pub struct LeftOut {
    pub path: PathBuf,
    /// Otherwise it is too large, or cannot be read.
    pub is_build_folder: bool,
}

#[derive(Default)]
pub struct Inventory {
    /// Folders sort before what they hold.
    pub items: BTreeMap<PathBuf, Item>,
    pub left_out: Vec<LeftOut>,
    /// The items that are links.
    pub links: Vec<PathBuf>,
    /// Links to small folders elsewhere, which are taken for ignored folders.
    pub followed: Vec<PathBuf>,
}

struct Survey<'a> {
    root: &'a Path,
    listing: Listing,
    tracked_folders: HashSet<PathBuf>,
    skip: &'a dyn Fn(&Path) -> bool,
    /// Whether large files cost nothing to copy.
    clones: bool,
    inventory: Inventory,
    /// What git does not track, by the path that a `share:` line would name.
    sizes: BTreeMap<PathBuf, u64>,
    /// The tracked folders in which a file has been left out by its own name.
    with_large_file: HashSet<PathBuf>,
}

impl Inventory {
    /// `also_tracked` are the files of the climb's start, which git may ignore.
    pub fn take(
        repo: &Repo,
        also_tracked: impl Iterator<Item = PathBuf>,
        clones: bool,
        skip: &dyn Fn(&Path) -> bool,
    ) -> Result<Inventory> {
        let mut listing = repo.listing()?;
        listing.tracked.extend(also_tracked);
        let folders = listing.tracked.iter().flat_map(|path| path.ancestors().skip(1));
        let folders: HashSet<&Path> = folders.chain(repo.prefix.ancestors()).collect();
        let tracked_folders = folders.into_iter().map(Path::to_owned).collect();
        let (root, (inventory, sizes, with_large_file)) = (&*repo.root, Default::default());
        let mut survey = Survey {
            root,
            listing,
            tracked_folders,
            skip,
            clones,
            inventory,
            sizes,
            with_large_file,
        };
        survey.folder(Path::new(""), Class::Tracked, None).doing("list the checkout")?;

        let Survey { mut inventory, sizes, tracked_folders, .. } = survey;
        let mut sizes: Vec<_> = sizes.into_iter().collect();
        sizes.sort_by_key(|(_, size)| *size);
        let mut total = 0;
        for (unit, size) in sizes {
            total += size;
            if size > MOST_BYTES || total > MOST_BYTES_IN_ALL {
                let loose = tracked_folders.contains(&unit);
                inventory.items.retain(|path, item| match loose {
                    true => {
                        item.class != Class::Ignored || item.is_folder || !in_folder(path, &unit)
                    }
                    false => !path.starts_with(&unit),
                });
                inventory.left_out.push(LeftOut { path: unit, is_build_folder: false });
            }
        }
        let named: HashSet<PathBuf> =
            inventory.left_out.iter().map(|left_out| left_out.path.clone()).collect();
        inventory.left_out.retain(|left| left.path.parent().is_none_or(|up| !named.contains(up)));
        Ok(inventory)
    }

    /// The outermost ignored path that holds `path`, or `path` itself.
    pub(super) fn unit_of<'a>(&self, path: &'a Path) -> &'a Path {
        let ignored = |above: &&Path| self.class_of(above) == Some(Class::Ignored);
        path.ancestors().filter(ignored).last().unwrap_or(path)
    }

    /// The ignored ones among `files`, or as few of their folders as make a short list. None if the
    /// journal could not hold that.
    pub fn in_short(&self, files: &[PathBuf]) -> Option<Vec<PathBuf>> {
        const MOST: usize = 200;
        let is_ignored = |path: &&Path| self.class_of(path) == Some(Class::Ignored);
        let mut paths: BTreeSet<_> = files.iter().map(|file| &**file).filter(is_ignored).collect();
        while paths.len() > MOST {
            let wider = paths.iter().map(|path| path.parent().filter(is_ignored).unwrap_or(path));
            let wider: BTreeSet<&Path> = wider.collect();
            paths = Some(wider).filter(|wider| *wider != paths)?;
        }
        paths.into_iter().map(|path| path.to_str().map(PathBuf::from)).collect()
    }

    pub(super) fn class_of(&self, path: &Path) -> Option<Class> {
        self.items.get(path).map(|item| item.class)
    }
}

fn in_folder(path: &Path, folder: &Path) -> bool {
    path.parent() == Some(folder)
}

impl Survey<'_> {
    fn is_ignored(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.listing.ignored.contains(above))
    }

    /// Not a folder that everything needs, such as the home or the temporary folder.
    fn leads_to_users_folder(&self, link: &Path) -> bool {
        let Ok(target) = self.root.join(link).canonicalize() else { return false };
        let needed = [self.root.to_owned(), std::env::temp_dir(), "/dev/shm".into()];
        let mut needed = needed.into_iter().chain(super::cache_root());
        target.is_dir()
            && !target.starts_with(self.root)
            && !needed.any(|path| path.starts_with(&target))
    }

    fn folder(&mut self, folder: &Path, within: Class, unit: Option<&Path>) -> io::Result<()> {
        for entry in fs::read_dir(self.root.join(folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if entry.file_name() == ".git" || (self.skip)(&path) {
                continue;
            }
            match self.entry(&entry, &path, within, unit) {
                // The user is working too.
                Err(gone) if gone.kind() == ErrorKind::NotFound => {}
                Err(denied) if denied.kind() == ErrorKind::PermissionDenied => {
                    self.inventory.left_out.push(LeftOut { path, is_build_folder: false });
                }
                other => other?,
            }
        }
        Ok(())
    }

    fn entry(
        &mut self,
        entry: &fs::DirEntry,
        path: &Path,
        within: Class,
        unit: Option<&Path>,
    ) -> io::Result<()> {
        let kind = entry.file_type()?;
        let is_folder = kind.is_dir();
        if !(is_folder || kind.is_file() || kind.is_symlink()) {
            return Ok(());
        }
        let class = if self.listing.tracked.contains(path) || self.tracked_folders.contains(path) {
            Class::Tracked
        } else if within == Class::Ignored || self.is_ignored(path) {
            Class::Ignored
        } else {
            Class::Untracked
        };
        if kind.is_symlink() {
            // `checkpoints` is as much the user's when it is a link to a scratch disk.
            let may_follow = within == Class::Tracked && class != Class::Tracked;
            if may_follow && self.leads_to_users_folder(path) && is_small(&entry.path())? {
                let item = Item { class: Class::Ignored, is_folder: true };
                self.inventory.items.insert(path.to_owned(), item);
                self.inventory.followed.push(path.to_owned());
                return self.folder(path, Class::Ignored, Some(path));
            }
            self.inventory.links.push(path.to_owned());
        }
        if class == Class::Tracked {
            self.inventory.items.insert(path.to_owned(), Item { class, is_folder });
            return if is_folder { self.folder(path, class, None) } else { Ok(()) };
        }
        if is_folder && entry.file_name() == "__pycache__" {
            return Ok(());
        }
        if is_folder && is_build_folder(&entry.path()) {
            self.inventory.left_out.push(LeftOut { path: path.to_owned(), is_build_folder: true });
            return Ok(());
        }

        let bytes = if self.clones || is_folder { 0 } else { entry.metadata()?.len() };
        let unit = match (unit, class, path.parent()) {
            // A large ignored folder must not take the untracked scripts around it along.
            (Some(unit), ..) if within == class => unit,
            // Ignored files in a tracked folder go or stay together, since half of a data set
            // would mislead. One large file is more likely to stand by itself.
            (_, Class::Ignored, Some(parent))
                if within == Class::Tracked && !is_folder && parent != "" =>
            {
                let is_first = bytes > MOST_BYTES && self.with_large_file.insert(parent.into());
                if is_first { path } else { parent }
            }
            _ => path,
        };
        let size = self.sizes.entry(unit.to_owned()).or_default();
        *size += bytes + BYTES_PER_FILE;
        if *size > MOST_BYTES {
            return Ok(());
        }
        if kind.is_file() {
            fs::File::open(entry.path())?;
        }
        self.inventory.items.insert(path.to_owned(), Item { class, is_folder });
        if is_folder { self.folder(path, class, Some(unit)) } else { Ok(()) }
    }
}

fn is_small(folder: &Path) -> io::Result<bool> {
    let (mut size, mut pending) = (0, vec![folder.to_owned()]);
    while let Some(folder) = pending.pop() {
        let listed = match fs::read_dir(folder) {
            Err(denied) if denied.kind() == ErrorKind::PermissionDenied => return Ok(false),
            listed => listed?,
        };
        for entry in listed {
            let entry = entry?;
            let found = entry.metadata()?;
            size += found.len() + BYTES_PER_FILE;
            if size > MOST_BYTES {
                return Ok(false);
            }
            pending.extend(found.is_dir().then(|| entry.path()));
        }
    }
    Ok(true)
}

/// Such a folder holds absolute paths into the checkout, and its tool rebuilds it.
pub(super) fn is_build_folder(folder: &Path) -> bool {
    let marks = ["CACHEDIR.TAG", "CMakeCache.txt", "meson-private", ".rustc_info.json"];
    !is_environment(folder) && marks.iter().any(|mark| folder.join(mark).exists())
}

/// Installed packages: too many files to watch, and their manager rewrites them as it likes.
pub(super) fn is_environment(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || ["pyvenv.cfg", "conda-meta"].iter().any(|mark| folder.join(mark).exists())
}
