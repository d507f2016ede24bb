//! Pushes and fetches. These wait on a network, so they run under a time box.

use std::io;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Id, Repo, oid};
use crate::error::{Doing, Result};
use crate::process::{self, Job, Tail};

const PUSH_TIME_BOX: Duration = Duration::from_secs(120);
const FETCH_TIME_BOX: Duration = Duration::from_secs(30);

impl Repo {
    pub fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.git().arg("remote").text()?.lines().map(str::to_owned).collect())
    }

    /// Never forced.
    pub async fn push(
        &self,
        remote: &str,
        commit: &Id,
        branch: &str,
        cancel: &CancellationToken,
    ) -> Result<()> {
        self.publish(commit)?;
        let refspec = format!("{commit}:refs/heads/{branch}");
        self.over_network(&["push", "--quiet", "--", remote, &refspec], PUSH_TIME_BOX, cancel).await
    }

    /// Fetches a branch into a private ref; `None` when the remote has no such branch.
    pub async fn fetch(
        &self,
        remote: &str,
        branch: &str,
        into: &str,
        cancel: &CancellationToken,
    ) -> Result<Option<Id>> {
        let refspec = format!("+refs/heads/{branch}:{into}");
        let quietly = ["--quiet", "--no-tags", "--no-write-fetch-head", "--refmap="];
        let alone = ["--no-recurse-submodules", "--no-auto-maintenance"];
        let args = [&["fetch"][..], &quietly, &alone, &["--", remote, &refspec]].concat();
        match self.over_network(&args, FETCH_TIME_BOX, cancel).await {
            Err(error) if error.cause.contains("couldn't find remote ref") => Ok(None),
            fetched => fetched.and_then(|()| self.resolve(into)),
        }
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
