//! The climb that a command is about.

use std::path::PathBuf;

use crate::driver::build::LogFiles;
use crate::driver::find_climb;
use crate::error::{Doing, Error, Result};
use crate::files::normalise;
use crate::journal::{Home, State, place_of};
use crate::plan::{Plan, Stored};
use crate::repo::Repo;

#[derive(clap::Args, Default)]
pub(super) struct Which {
    /// The climb's name [default: this folder's climb]
    #[arg(long)]
    pub name: Option<String>,
}

pub(super) struct Found {
    pub repo: Repo,
    pub home: Home,
    pub state: State,
}

pub(super) fn here() -> Result<PathBuf> {
    std::env::current_dir().doing("find the current folder")
}

impl Which {
    pub(super) fn find(&self) -> Result<Found> {
        self.look(Repo::open(&here()?)?)?.ok_or_else(|| {
            Error::failed("there is no climb in this repository")
                .fix("start one with `upslope run`")
        })
    }

    /// `repo` of the result stands in the folder where the climb was started.
    pub(super) fn look(&self, mut repo: Repo) -> Result<Option<Found>> {
        let Some((home, state)) = find_climb(&repo, self.name.as_deref())? else { return Ok(None) };
        if state.start.place != place_of(&repo) {
            let place = state.start.place.to_string_lossy();
            repo.prefix = place.split_once(":/").map_or("", |(_, folder)| folder).into();
        }
        Ok(Some(Found { repo, home, state }))
    }
}

impl Found {
    /// The plan that it last ran by, with its secrets masked.
    pub(super) fn plan(&self) -> Result<Plan> {
        Ok(Stored::of(&self.state.settings)?.plan)
    }

    pub(super) fn is_only_a_build(&self) -> bool {
        self.state.build.is_some() && self.state.rows.is_empty()
    }

    pub(super) fn log(&self) -> PathBuf {
        normalise(&self.repo.folder().join(&self.state.settings.log))
    }

    pub(super) fn rows_of_build(&self) -> Result<PathBuf> {
        Ok(normalise(&self.repo.folder().join(LogFiles::of(&self.plan()?).rows)))
    }
}
