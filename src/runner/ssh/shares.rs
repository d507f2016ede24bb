//! Finds on a host what the plan's `share` lines name.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use super::link::{Link, Outcome};
use super::script::Script;
use crate::error::Error;
use crate::files::normalise;
use crate::repo::Repo;
use crate::scope::shared_from_host;

#[derive(Clone)]
pub(super) struct Share {
    typed: String,
    /// The path at which the checkout has it, or would. A copy's link leads there.
    here: PathBuf,
    /// Where a host may have it: at the same path as here, or else in its home folder.
    there: Vec<PathBuf>,
}

impl Share {
    pub(super) fn new(typed: &str, repo: &Repo) -> Share {
        let path = Path::new(typed);
        let at_home = match path.is_absolute() {
            // The plan's `~` has been spelled out.
            true => {
                std::env::home_dir().and_then(|home| Some(path.strip_prefix(home).ok()?.into()))
            }
            false => Some(
                path.components().filter(|part| matches!(part, Component::Normal(_))).collect(),
            ),
        };
        let there = [normalise(&repo.folder().join(path))].into_iter().chain(at_home).collect();
        Share { typed: typed.to_owned(), here: shared_from_host(typed, repo), there }
    }

    /// Each target that a link to it may have here, with the one that it has on the host.
    pub(super) async fn find_on(
        &self,
        host: &str,
        link: &mut Link,
    ) -> Outcome<Vec<(PathBuf, PathBuf)>> {
        let mut script = Script::default();
        script.line("locate", &self.there);
        let found = link.ask(&script).await?.ok(format!("look for {} on {host}", self.typed))?;
        if found.is_empty() {
            let places =
                self.there.iter().map(|path| Path::new("~").join(path).display().to_string());
            let places = places.collect::<Vec<_>>().join(" or ");
            return Err(Error::usage(format!(
                "`share: {}` is not on {host}, at {places}",
                self.typed
            ))
            .fix("put it there, or give its path on the host; to have it sent, remove the line")
            .into());
        }
        let there = PathBuf::from(OsString::from_vec(found));
        let targets = [self.here.clone()].into_iter().chain(self.here.canonicalize());
        Ok(targets.map(|here| (here, there.clone())).collect())
    }
}
