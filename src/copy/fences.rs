//! What agents and evals may not write, and what they may not see.

use std::path::{Path, PathBuf};

use super::Base;
use crate::error::Result;
use crate::journal::Home;
use crate::process::{Access, Fence};
use crate::scope::Scope;

#[derive(Clone)]
pub struct Fences {
    /// None where there is no sandbox.
    common: Option<Vec<(PathBuf, Access)>>,
    checkout: PathBuf,
    git_dir: PathBuf,
    hidden: Vec<PathBuf>,
    shared: Vec<PathBuf>,
    outward_links: Vec<PathBuf>,
}

impl Fences {
    pub fn new(sandboxed: bool, base: &Base, scope: &Scope, log: &Path) -> Result<Fences> {
        let repo = &base.repo;
        let read_only = [&repo.root, &repo.common_dir, log].map(|path| path.to_path_buf());
        let read_only = read_only.into_iter().chain([repo.root.join(".git")]);
        let read_only = read_only.chain(scope.scripts().iter().cloned());
        let mut common: Vec<_> = read_only.map(|path| (path, Access::ReadOnly)).collect();
        let all_copies = base.folder.parent().expect("the copies are in the cache").to_owned();
        common.extend([Home::all_in(repo), all_copies].map(|path| (path, Access::Hidden)));
        let absolute = |paths: &[PathBuf]| paths.iter().map(|path| repo.root.join(path)).collect();
        Ok(Fences {
            common: sandboxed.then_some(common),
            checkout: repo.root.clone(),
            git_dir: repo.common_dir.clone(),
            hidden: absolute(&scope.hidden_paths(repo)?),
            shared: absolute(&base.shared),
            outward_links: absolute(&base.inventory.outward_links),
        })
    }

    /// `copy` is the top of an eval's copy, or the checkout itself.
    pub fn for_eval(&self, copy: &Path) -> Option<Fence> {
        let mut rules = self.common.clone()?;
        if copy == self.checkout {
            rules.retain(|(path, _)| *path != self.checkout);
        } else {
            rules.splice(
                ..0,
                self.outward_links.iter().map(|link| (link.clone(), Access::ReadOnly)),
            );
            rules.push((room_of(copy), Access::Write));
            rules.extend(self.shared.iter().map(|path| (path.clone(), Access::Write)));
        }
        Some(Fence { rules })
    }

    pub fn for_agent(&self, copy: &Path, hides_history: bool) -> Option<Fence> {
        let mut rules = self.common.clone()?;
        let hidden = self.hidden.iter().chain(hides_history.then_some(&self.git_dir));
        rules.extend(hidden.map(|path| (path.clone(), Access::Hidden)));
        rules.push((room_of(copy), Access::Write));
        Some(Fence { rules })
    }
}

fn room_of(copy: &Path) -> PathBuf {
    copy.parent().expect("a copy is in a room").to_owned()
}
