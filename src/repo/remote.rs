//! Pushes and fetches. These wait on a network, so they run under a time box.

use std::io;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Changes, Entry, Id, Mode, Repo, oid};
use crate::error::{Doing, Result};
use crate::process::{self, Job, Tail};

const PUSH_TIME_BOX: Duration = Duration::from_secs(120);
pub const SHORT_FETCH: Duration = Duration::from_secs(30);
/// For a shallow clone, which may lack years of commits.
pub const LONG_FETCH: Duration = Duration::from_secs(600);

/// The one file of a commit that holds a climb's history.
const HISTORY_FILE: &str = "history.json";

impl Repo {
    pub fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.git().arg("remote").text()?.lines().map(str::to_owned).collect())
    }

    /// Never forced.
    pub async fn push(
        &self,
        remote: &str,
        commit: &Id,
        reference: &str,
        cancel: &CancellationToken,
    ) -> Result<()> {
        self.publish(commit)?;
        let refspec = format!("{commit}:{reference}");
        self.over_network(&["push", "--quiet", "--", remote, &refspec], PUSH_TIME_BOX, cancel).await
    }

    /// Fetches a ref into a private one; `None` when the remote has no such ref.
    pub async fn fetch(
        &self,
        remote: &str,
        reference: &str,
        into: &str,
        time_box: Duration,
        cancel: &CancellationToken,
    ) -> Result<Option<Id>> {
        let refspec = format!("+{reference}:{into}");
        let quietly = ["--quiet", "--no-tags", "--no-write-fetch-head", "--refmap="];
        let alone = ["--no-recurse-submodules", "--no-auto-maintenance"];
        let args = [&["fetch"][..], &quietly, &alone, &["--", remote, &refspec]].concat();
        match self.over_network(&args, time_box, cancel).await {
            Err(error) if error.cause.contains("couldn't find remote ref") => Ok(None),
            fetched => fetched.and_then(|()| self.resolve(into)),
        }
    }

    /// The text passes through none of the user's filters.
    pub fn commit_history(&self, text: &[u8], parents: &[&Id]) -> Result<Id> {
        let id = self.own()?.blob(text).doing("store the history in git")?.into();
        let file = Changes::from([(HISTORY_FILE.into(), Some(Entry { id, mode: Mode::File }))]);
        self.commit(&self.tree_with(None, &file)?, parents, "The history of a climb\n")
    }

    pub fn read_history(&self, commit: &Id) -> Result<Vec<u8>> {
        self.git().args(["cat-file", "blob", &format!("{commit}:{HISTORY_FILE}")]).run()
    }

    pub fn merge_base(&self, one: &Id, other: &Id) -> Result<Id> {
        let store = self.store();
        let find = || store.merge_base(oid(&store, one)?, oid(&store, other)?);
        find().map(Id::from).doing(format!("find a common ancestor of {one} and {other}"))
    }

    async fn over_network(
        &self,
        args: &[&str],
        time_box: Duration,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let job = Job::program("git", args, &self.root, time_box)
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("LC_ALL", "C");
        let mut said = Tail::new(2000);
        let finished = process::run(job, cancel, &mut |_, bytes| said.push(bytes)).await?;
        if finished.end.success() {
            return Ok(());
        }
        Err(io::Error::other(format!("{} ({})", said.text().trim(), finished.end))).doing(args[0])
    }
}
