//! What an agent may change and see.

mod absent;
mod blocks;
mod commands;
mod environment_files;
mod fixed;
mod inline_tests;
mod parts;
mod patterns;
mod scripts;
pub mod seeds;
mod shares;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use absent::absent_from;
pub use blocks::{has_blocks, open_spans};
pub use commands::scripts_named;
pub use environment_files::{environment_files, is_environment_file};
pub use patterns::Patterns;
pub use scripts::{
    ScriptReader, behind as scripts_behind, is_test, read_script, sounds_like_scorer,
};
pub use shares::shared_from_host;

use crate::error::{Error, Result};
use crate::files::normalise;
use crate::plan::{Plan, Target};
use crate::repo::{Mode, Repo};
use fixed::Fixed;

const LOCAL_ONLY: &str = "has local content that git is told to overlook";

pub struct Scope {
    /// None: the whole repository, as for a build.
    files: Option<Patterns>,
    hidden: Patterns,
    warm: Patterns,
    shared: Vec<PathBuf>,
    /// What `share` names beside the checkout, by absolute path.
    shared_beside: Vec<PathBuf>,
    submodules: Vec<PathBuf>,
    local_only: Vec<PathBuf>,
    /// Each with the end of the sentence "which …".
    protected: BTreeMap<PathBuf, &'static str>,
    /// Editable files with parts that are not.
    fixed: BTreeMap<PathBuf, Fixed>,
    /// The eval's scripts, by absolute path. Editable ones are not among them.
    scripts: Vec<PathBuf>,
    scores_itself: Vec<PathBuf>,
    /// Files that do not exist, and that Python would import in place of an installed module.
    stand_ins: Vec<PathBuf>,
}

impl Scope {
    /// For a climb. `present` lists the files that git does not ignore.
    pub fn of_climb(
        plan: &Plan,
        target: &Target,
        repo: &Repo,
        present: &[PathBuf],
        read: ScriptReader<'_>,
    ) -> Result<Scope> {
        let mut scope = Scope::of_build(plan, repo)?;
        let files = Patterns::new("file", &target.files, repo)?;
        if let Some(path) = scope.local_only.iter().find(|path| files.names(path)) {
            let path = path.display();
            return Err(Error::usage(format!("`file` names {path}, which {LOCAL_ONLY}")).fix(
                format!(
                    "move that content to another file; or, if it may be committed, run `git \
                 update-index --no-assume-unchanged {path}` and the same with `--no-skip-worktree`"
                ),
            ));
        }
        let mut found = BTreeMap::new();
        let checks = [&target.guard, &target.holdout, &plan.work.setup, &plan.work.compile];
        let verify = plan.build.as_ref().map(|build| &build.verify);
        for command in checks.into_iter().flatten().chain(verify) {
            let run = scripts::behind(command, &target.metric, repo, read)?;
            found.extend(run.into_iter().map(|script| (script, "checks the result")));
        }
        let mut scoring = scripts::behind(&target.eval, &target.metric, repo, read)?;
        let named: Vec<PathBuf> =
            files.literals().iter().map(|path| repo.root.join(path)).collect();
        let scorers = scripts::scorers(&named, &scoring, target, read)?;
        let inside = scorers.iter().filter_map(|path| path.strip_prefix(&repo.root).ok());
        scope.scores_itself = inside.map(Path::to_owned).collect();
        let prints = scripts::printing(&target.metric);
        for path in present.iter().filter(|path| files.covers(path)) {
            let script = repo.root.join(path);
            let Some(text) = read(&script)? else { continue };
            let fixed = Fixed::of(path, &text, files.names(path));
            scope.fixed.extend(fixed.map(|fixed| (path.clone(), fixed)));
            if scripts::is_code(path) && prints.is_match(&text) {
                scoring.insert(script);
            }
        }
        found.extend(scoring.iter().map(|script| (script.clone(), "is part of the eval")));

        // A target that scores itself may be split into modules as its author likes.
        let is_named =
            |script: &&PathBuf| script.strip_prefix(&repo.root).is_ok_and(|path| files.names(path));
        let is_new = |module: &&Path| {
            let package = module.with_extension("");
            !present.iter().any(|there| there == module || there.starts_with(&package))
        };
        for script in scoring.iter().filter(|script| !is_named(script)) {
            let modules = scripts::imports(script, true, read)?;
            let inside = modules.iter().filter_map(|module| module.strip_prefix(&repo.root).ok());
            let (new, there): (Vec<&Path>, Vec<&Path>) = inside.partition(is_new);
            scope.stand_ins.extend(new.into_iter().map(Path::to_owned));
            let scorers = there.into_iter().filter(|module| scripts::sounds_like_scorer(module));
            scope
                .protected
                .extend(scorers.map(|module| (module.to_owned(), "is part of the eval")));
        }
        // Unless the tests are all that `file` covers, as in a climb of their coverage.
        let (tests, others): (Vec<_>, Vec<_>) = present
            .iter()
            .filter(|path| files.covers(path))
            .partition(|path| scripts::is_test(path));
        if !others.is_empty() {
            scope.protected.extend(tests.into_iter().map(|test| (test.clone(), "is a test")));
        }
        for (script, why) in found {
            match script.strip_prefix(&repo.root) {
                Ok(path) if files.names(path) => continue,
                Ok(path) => drop(scope.protected.insert(path.to_owned(), why)),
                Err(_outside) => {}
            }
            scope.scripts.extend(scoring.contains(&script).then_some(script));
        }
        scope.files = Some(files);
        Ok(scope)
    }

    /// For a build, which may change everything but the plan and what is hidden.
    pub fn of_build(plan: &Plan, repo: &Repo) -> Result<Scope> {
        let hidden = Patterns::new("hide", &plan.work.hide, repo)?;
        let (shared, shared_beside) = shares::of(&plan.work, repo)?;
        let committed = repo.resolve("HEAD")?.map(|head| repo.files(&head)).transpose()?;
        let submodules = committed.into_iter().flatten();
        let submodules = submodules.filter(|(_, entry)| entry.mode == Mode::Submodule);
        let submodules = submodules.map(|(path, _)| path).collect();

        let prompt = plan.target.as_ref().and_then(|target| target.prompt.as_ref());
        let tasks = plan.build.as_ref().and_then(|build| build.tasks.as_ref());
        let own = [(plan.source.as_ref(), "is the plan"), (prompt, "is the prompt")];
        let own = own.into_iter().chain([(tasks, "is the task list")]).filter_map(|(path, why)| {
            let path = normalise(&repo.folder().join(path?));
            Some((path.strip_prefix(&repo.root).ok()?.to_owned(), why))
        });
        let local_only = repo.local_only()?;
        let own = own.chain(local_only.iter().map(|path| (path.clone(), LOCAL_ONLY)));
        let (protected, scripts, scores_itself) = (own.collect(), Vec::new(), Vec::new());
        Ok(Scope {
            files: None,
            stand_ins: Vec::new(),
            fixed: BTreeMap::new(),
            hidden,
            warm: Patterns::new("warm", &plan.work.warm, repo)?,
            shared,
            shared_beside,
            submodules,
            local_only,
            protected,
            scripts,
            scores_itself,
        })
    }

    /// Whether `file` names this very path.
    pub fn names(&self, path: &Path) -> bool {
        self.files.as_ref().is_some_and(|files| files.names(path))
    }

    pub fn is_editable(&self, path: &Path) -> bool {
        self.files.as_ref().is_none_or(|files| files.covers(path))
            && self.protection(path).is_none()
            && !self.is_hidden(path)
            && !self.is_in_submodule(path)
            && !self.shared.iter().any(|shared| path.starts_with(shared))
            && !path.components().any(|part| part.as_os_str().eq_ignore_ascii_case(".git"))
    }

    /// Why `path` may not be changed even where a glob covers it.
    pub fn protection(&self, path: &Path) -> Option<&'static str> {
        if self.names(path) {
            return None;
        }
        let by_name = match path.file_name().and_then(|name| name.to_str()) {
            _ if self.files.is_none() => None,
            Some(".gitignore" | ".gitattributes" | ".gitmodules") => Some("tells git what to see"),
            Some("conftest.py" | "sitecustomize.py" | "usercustomize.py") => {
                Some("Python would load into the eval unasked")
            }
            _ if self.stand_ins.iter().any(|module| {
                module == path || module.with_extension("").join("__init__.py") == path
            }) =>
            {
                Some("would stand in for a module that the eval imports")
            }
            _ => None,
        };
        self.protected.get(path).copied().or(by_name)
    }

    /// Why an editable file may not become `bytes`, which are empty if it is deleted.
    pub fn breach(&self, path: &Path, bytes: &[u8]) -> Option<&'static str> {
        self.fixed.get(path)?.breach(&String::from_utf8_lossy(bytes))
    }

    /// The editable files that have `EVOLVE-BLOCK` markers.
    pub fn marked(&self) -> impl Iterator<Item = &Path> {
        let marked = self.fixed.iter().filter(|(_, it)| matches!(it, Fixed::AroundBlocks(_)));
        marked.map(|(path, _)| &**path).filter(|path| self.is_editable(path))
    }

    pub fn has_inline_tests(&self) -> bool {
        self.fixed.iter().any(|(path, it)| matches!(it, Fixed::Tests(_)) && self.is_editable(path))
    }

    /// The protected files that a glob would otherwise have let the agent change.
    pub fn withheld(&self) -> impl Iterator<Item = (&Path, &'static str)> {
        let covered = |path: &Path| self.files.as_ref().is_some_and(|files| files.covers(path));
        let withheld = self.protected.iter().filter(move |(path, _)| covered(path));
        withheld.filter(|(path, _)| !self.names(path)).map(|(path, why)| (&**path, *why))
    }

    pub fn is_hidden(&self, path: &Path) -> bool {
        (self.hidden.covers(path) || is_environment_file(path)) && !self.names(path)
    }

    pub fn is_warm(&self, path: &Path) -> bool {
        self.warm.covers(path)
    }

    pub fn hides_anything(&self) -> bool {
        !self.hidden.is_empty()
    }

    /// The paths in the checkout that `hide` names.
    pub fn hidden_paths(&self, repo: &Repo) -> Result<Vec<PathBuf>> {
        self.hidden.existing("hide", repo)
    }

    pub fn is_in_submodule(&self, path: &Path) -> bool {
        self.submodules.iter().any(|submodule| path.starts_with(submodule))
    }

    pub fn shared(&self) -> &[PathBuf] {
        &self.shared
    }

    pub fn shared_beside(&self) -> &[PathBuf] {
        &self.shared_beside
    }

    pub fn scripts(&self) -> &[PathBuf] {
        &self.scripts
    }

    /// Editable files that print the metric when the eval runs.
    pub fn scores_itself(&self) -> &[PathBuf] {
        &self.scores_itself
    }

    pub fn named_files(&self) -> &[PathBuf] {
        self.files.as_ref().map_or(&[], Patterns::literals)
    }

    /// Refuses a `file` line under which the agent could change nothing.
    pub fn check_files(&self, repo: &Repo, present: &[PathBuf]) -> Result<()> {
        let Some(files) = &self.files else { return Ok(()) };
        for path in files.literals() {
            let shown = path.display();
            if self.is_in_submodule(path) {
                return Err(Error::usage(format!("`file` names {shown}, which is in a submodule"))
                    .fix("start upslope inside that submodule: its commits belong there"));
            }
            if path.ancestors().any(|part| repo.root.join(part).is_symlink()) {
                return Err(Error::usage(format!("`file` names {shown} through a symlink"))
                    .fix("name the file that the link leads to"));
            }
        }
        if let Some(typed) = files.first_without_match(present) {
            return Err(Error::usage(format!("`file: {typed}` matches no file")).fix(
                "paths start in this folder; `*` stays within a folder and `**` goes deeper",
            ));
        }
        if !present.iter().any(|path| self.is_editable(path)) {
            return Err(Error::usage(
                "every file that `file` covers is hidden or part of the eval",
            )
            .fix("name the file to change literally, as in `file: train.py`"));
        }
        Ok(())
    }
}
