//! What agents and evals may not write, and what they may not see.

mod aside;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use aside::Aside;
pub use watch::CheckoutWatch;

use super::Base;
use crate::error::Result;
use crate::journal::Home;
use crate::process::{Confinement, PathAccess, Sandbox};
use crate::scope::{Scope, environment_files};

#[derive(Clone)]
pub struct SandboxRules {
    pub sandbox: Option<Sandbox>,
    checkout: PathBuf,
    git_dir: PathBuf,
    journals: PathBuf,
    log: PathBuf,
    all_copies: PathBuf,
    /// A change to these is detected even without a sandbox.
    watched: Vec<PathBuf>,
    /// What agents may not see.
    hidden: Vec<PathBuf>,
    shared: Vec<PathBuf>,
    /// What a copy's links lead to.
    linked: Vec<PathBuf>,
}

impl SandboxRules {
    pub fn new(
        sandbox: Option<Sandbox>,
        base: &Base,
        scope: &Scope,
        log: &Path,
    ) -> Result<SandboxRules> {
        let repo = &base.repo;
        let absolute = |paths: &[PathBuf]| paths.iter().map(|path| repo.root.join(path)).collect();
        let mut hidden = environment_files(&repo.root)?;
        hidden.retain(|path| scope.is_hidden(path));
        hidden.extend(scope.hidden_paths(repo)?);
        Ok(SandboxRules {
            sandbox,
            checkout: repo.root.clone(),
            git_dir: repo.common_dir.clone(),
            log: log.to_owned(),
            journals: Home::all_in(repo),
            all_copies: base.folder.parent().expect("the copies are in the cache").to_owned(),
            watched: [&[log.to_owned(), repo.root.join(".git")], scope.scripts()].concat(),
            hidden: absolute(&hidden),
            shared: absolute(&[&base.shared, scope.shared_beside()].concat()),
            linked: base.outside.guarded.iter().cloned().collect(),
        })
    }

    /// Whether one job is kept from writing in another's copy.
    pub fn seals_copies(&self) -> bool {
        self.sandbox.is_some_and(|sandbox| sandbox != Sandbox::Landlock)
    }

    /// What takes the place of a sandbox for a slot's runs, if there is none.
    pub fn watch(&self, base: &Arc<Base>) -> Option<CheckoutWatch> {
        self.sandbox.is_none().then(|| CheckoutWatch::new(base.clone(), self.log.clone()))
    }

    /// `copy` is the top of an eval's copy, or the checkout itself.
    pub fn for_eval(&self, copy: &Path) -> Option<Confinement> {
        if copy == self.checkout {
            // Landlock would close the checkout's top to new files for the sake of `.git`.
            let read_only = self.watched.iter().chain([&self.git_dir]);
            let hidden = [&self.journals, &self.all_copies];
            let rules = with(PathAccess::PreferReadOnly, read_only)
                .chain(with(PathAccess::PreferHidden, hidden));
            return Some(Confinement::new(self.sandbox?, rules.collect()));
        }
        self.around(copy, PathAccess::PreferHidden, with(PathAccess::Write, &self.shared))
    }

    pub fn for_agent(&self, copy: &Path, hides_history: bool) -> Option<Confinement> {
        let hidden = self.hidden.iter().chain(hides_history.then_some(&self.git_dir));
        // The other copies hold what is hidden.
        self.around(copy, PathAccess::Unreadable, with(PathAccess::Unreadable, hidden))
    }

    fn around(
        &self,
        copy: &Path,
        other_copies: PathAccess,
        more: impl Iterator<Item = (PathBuf, PathAccess)>,
    ) -> Option<Confinement> {
        let room = copy.parent().expect("a copy is in a room").to_owned();
        let rules =
            with(PathAccess::ReadOnly, self.linked.iter().chain([&self.checkout, &self.git_dir]))
                .chain(with(PathAccess::PreferReadOnly, &self.watched))
                .chain(with(PathAccess::Hidden, [&self.journals]))
                .chain(with(other_copies, [&self.all_copies]))
                .chain(more)
                .chain(with(PathAccess::Write, [&room]));
        let confinement = Confinement::new(self.sandbox?, rules.collect());
        Some(Confinement { spare_home: Some(room.join(".home")), ..confinement })
    }
}

fn with<'a>(
    access: PathAccess,
    paths: impl IntoIterator<Item = &'a PathBuf>,
) -> impl Iterator<Item = (PathBuf, PathAccess)> {
    paths.into_iter().map(move |path| (path.clone(), access))
}
