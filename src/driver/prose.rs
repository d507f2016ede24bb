//! The plan's prose, which may be edited here or on the remote while the work goes on. The latest
//! edit wins. Nothing but prose is ever taken from the remote.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Session, held};
use crate::error::Result;
use crate::files;
use crate::journal::Home;
use crate::repo::{Id, SHORT_FETCH};
use crate::{plan, text};

/// A slower look at the remote may take only one part in `FETCH_THRIFT` of the time.
const QUICK_FETCH: Duration = Duration::from_secs(3);
const FETCH_THRIFT: u32 = 10;

pub(super) struct Prose {
    versions: Versions,
    is_unreadable: bool,
    next_fetch: Instant,
}

/// Stored with `push`, so that after a restart an old edit on the remote does not pass for a new one.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Versions {
    current: String,
    /// As last read from the plan here.
    local: String,
    /// As last seen on the remote's branch that the climb began from, and on its own.
    remote: [Option<String>; 2],
}

fn file_in(home: &Home) -> PathBuf {
    home.folder.join("prose.json")
}

impl Prose {
    pub(super) fn resume(home: &Home, plan: &plan::Plan) -> Result<Prose> {
        let stored =
            plan.work.push.as_ref().map_or(Ok(None), |_| files::read_json(&file_in(home)))?;
        let (current, local) = (plan.prose.clone(), plan.prose.clone());
        let versions = stored.unwrap_or(Versions { current, local, remote: [None, None] });
        Ok(Prose { versions, is_unreadable: false, next_fetch: Instant::now() })
    }
}

impl Session {
    pub(super) async fn current_prose(&self) -> Result<String> {
        let Some(source) = self.plan.source.as_deref().filter(|path| !plan::is_toml(path)) else {
            return Ok(self.plan.prose.clone());
        };
        let before = held(&self.prose).versions.clone();
        self.look_at_remote(source).await;
        let mut prose = held(&self.prose);
        let read = plan::read(source).map(|text| plan::prose_of(&text));
        let was_unreadable = std::mem::replace(&mut prose.is_unreadable, read.is_err());
        let versions = &mut prose.versions;
        match read {
            Ok(local)
                if self.secrets.mask(local.trim()) != self.secrets.mask(versions.local.trim()) =>
            {
                self.tell("The plan's prose has changed; the next prompt has it");
                (versions.current, versions.local) = (local.clone(), local);
            }
            Err(error) if !was_unreadable => {
                self.warn(format!("{error}; the prose stays as it was"))
            }
            _ => {}
        }
        if *versions != before && versions.remote.iter().any(Option::is_some) {
            files::write_json(&file_in(&self.home), &self.secrets.mask_all(&*versions)?)?;
        }
        Ok(versions.current.clone())
    }

    /// A remote that is down or holds nonsense stops nothing.
    async fn look_at_remote(&self, source: &Path) {
        let (Some(remote), Ok(path)) = (&self.remote, source.strip_prefix(&self.repo.root)) else {
            return;
        };
        let _one_at_a_time = remote.fetching.lock().await;
        let began = Instant::now();
        if began < held(&self.prose).next_fetch {
            return;
        }
        let branches =
            self.with_state(|state| [state.start.from_branch.clone(), Some(state.branch())]);
        for (index, branch) in branches.iter().enumerate() {
            let Some(branch) = branch else { continue };
            if let Err(error) = self.take_remote_prose(&remote.name, branch, index, path).await {
                tracing::warn!("{error}");
                break;
            }
        }
        if began.elapsed() > QUICK_FETCH {
            held(&self.prose).next_fetch = began + began.elapsed() * FETCH_THRIFT;
        }
    }

    async fn take_remote_prose(
        &self,
        remote: &str,
        branch: &str,
        index: usize,
        path: &Path,
    ) -> Result<()> {
        let into = self.private_ref(&format!("remote-{index}"));
        let wanted = format!("refs/heads/{branch}");
        let fetch = self.repo.fetch(remote, &wanted, &into, SHORT_FETCH, &self.cancel);
        let Some(theirs) = fetch.await? else {
            return Ok(());
        };
        let prose_in = |commit: &Id| -> Result<Option<String>> {
            let Some(entry) = self.repo.entry(commit, path)? else { return Ok(None) };
            let text = text::decode(&self.repo.read(path, &entry)?);
            Ok(Some(self.secrets.mask(&plan::prose_of(&text))))
        };
        let versions = &mut held(&self.prose).versions;
        let before = match &versions.remote[index] {
            Some(seen) => Some(seen.clone()),
            // A remote that is merely behind the start has changed nothing.
            None => prose_in(&self.repo.merge_base(&theirs, &self.base.start)?)?,
        };
        if let Some(now) = prose_in(&theirs)?.filter(|now| Some(now) != before.as_ref()) {
            self.tell("The plan's prose has changed on the remote; the next prompt has it");
            (versions.current, versions.remote[index]) = (now.clone(), Some(now));
        }
        Ok(())
    }
}
