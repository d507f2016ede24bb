//! Copies a run's `artifacts` aside before the next run undoes them. Whether the version is kept is
//! not known until later.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Order, Ran, Slot};
use crate::error::{Doing, Error, Result};
use crate::files::{self, Stamp};
use crate::repo::Id;
use crate::runner::Errand;
use crate::workspace::{Base, off_thread};

/// For all of a climb's saved artifacts together, and so for any one run's.
pub const MOST_ARTIFACT_BYTES: u64 = 10_000_000_000;

/// The run that a version's artifacts are of.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SetAside {
    pub seed: u32,
    pub files: usize,
    pub bytes: u64,
}

impl SetAside {
    pub fn all_in(base: &Base) -> PathBuf {
        base.folder.join("artifacts")
    }

    pub fn folder(base: &Base, tree: &Id) -> PathBuf {
        SetAside::all_in(base).join(tree.to_string())
    }

    /// It is written last, so the folder is whole if this is there.
    pub fn note(base: &Base, tree: &Id) -> PathBuf {
        SetAside::folder(base, tree).with_added_extension("json")
    }
}

/// The files that the plan's `artifacts` name, by where they are.
type Listing = BTreeMap<PathBuf, (Stamp, u64)>;

impl Slot {
    /// Runs the eval through `work`, and sets aside the artifacts that it wrote.
    pub(super) async fn setting_aside(
        &self,
        root: &Path,
        order: &Order<'_>,
        work: impl Future<Output = Result<Ran>>,
    ) -> Result<Ran> {
        let (base, named) = (self.machine.base.clone(), self.machine.work.artifacts.clone());
        if named.is_empty() {
            return work.await;
        }
        let tree = base.repo.tree_of(order.commit)?;
        // One run's will do, but the baseline's first may have had the user's old files, and the
        // user's own seed gives what they would get themselves.
        let is_better = order.outputs.is_none() || order.seeding.seed == 0;
        if !is_better && SetAside::note(&base, &tree).exists() {
            return work.await;
        }
        let folder = root.join(&base.repo.prefix);
        let before = list(&folder, &named)?;
        let ran = work.await?;
        if ran.has_value() {
            let mut written = list(&folder, &named)?;
            written.retain(|path, looks| before.get(path) != Some(looks));
            if self.host().is_some() {
                let files = written.keys().map(|path| folder.join(path).canonicalize());
                let files = files.collect::<Result<Vec<_>, _>>().doing("list the artifacts")?;
                self.run_errand(root, order, Errand::Fetch(&files)).await?;
                let whole = list(&folder, &named)?.into_iter();
                written = whole.filter(|(path, _)| written.contains_key(path)).collect();
            }
            let bytes = written.values().map(|(_, bytes)| bytes).sum();
            let run = SetAside { seed: ran.seed, files: written.len(), bytes };
            written.retain(|_, _| bytes <= MOST_ARTIFACT_BYTES);
            // Out of the way of a cycle that ends meanwhile, and tidies up.
            let draft = base.folder.join(format!("artifacts-{}.part", self.number));
            let draft = off_thread(move || copy(&folder, &written, &draft).map(|()| draft)).await?;
            let (folder, note) = (SetAside::folder(&base, &tree), SetAside::note(&base, &tree));
            files::remove(&folder)?;
            fs::create_dir_all(SetAside::all_in(&base))
                .and_then(|()| fs::rename(draft, folder))
                .doing("set the artifacts aside")?;
            files::write_json(&note, &run)?;
        }
        Ok(ran)
    }
}

fn list(folder: &Path, named: &[String]) -> Result<Listing> {
    let mut found = Listing::new();
    for typed in named {
        let is_plain = |part: &Component| {
            !part.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[{".contains(byte))
        };
        let typed: PathBuf =
            Path::new(typed).components().filter(|it| *it != Component::CurDir).collect();
        let top: PathBuf = typed.components().take_while(is_plain).collect();
        let glob = GlobBuilder::new(&typed.to_string_lossy()).literal_separator(true).build();
        let glob = glob.map_err(|error| Error::usage(format!("`artifacts`: {error}")))?;
        let (glob, start) = (glob.compile_matcher(), folder.join(&top));
        let walk = WalkDir::new(&start).into_iter().filter_entry(|it| it.file_name() != ".git");
        for entry in walk.filter(|_| start.exists()) {
            let entry = entry.doing("list the artifacts")?;
            let below = entry.path().strip_prefix(&start).expect("the walk starts there");
            let path: PathBuf = top.join(below).components().collect();
            let is_named = top == typed || path.ancestors().any(|above| glob.is_match(above));
            // A link such as `latest.pt` stands for its file.
            let file =
                files::within_reach(fs::metadata(entry.path())).doing("list the artifacts")?;
            let file = file.filter(|file| file.is_file() && is_named);
            found.extend(file.map(|file| (path, (Stamp::of(&file), file.len()))));
        }
    }
    Ok(found)
}

fn copy(from: &Path, written: &Listing, folder: &Path) -> Result<()> {
    files::remove(folder)?;
    fs::create_dir_all(folder).doing("set the artifacts aside")?;
    for path in written.keys() {
        let inside = path.components().filter(|part| matches!(part, Component::Normal(_)));
        let to = folder.join(PathBuf::from_iter(inside));
        fs::create_dir_all(to.parent().expect("it is in the folder"))
            .and_then(|()| files::clear(&to))
            .and_then(|()| reflink_copy::reflink_or_copy(from.join(path).canonicalize()?, &to))
            .doing(format!("set {} aside", path.display()))?;
    }
    Ok(())
}
