//! The files through which upslope and a node talk.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::NODE_ARGUMENT;
use crate::error::{Doing, Result};
use crate::files;
use crate::files::if_present;
use crate::process::{self, Finished, Job, PathAccess};
use crate::text;

pub(super) const ORDER: &str = "order.json";
pub(super) const OUTPUT: &str = "output";
pub(super) const RESULT: &str = "result.json";
const LOG: &str = "log";
/// NFS may take this long to show a file that another machine wrote.
const FILE_SYSTEM_LAG: Duration = Duration::from_secs(70);

#[derive(Serialize, Deserialize)]
pub(super) struct NodeResult {
    pub finished: Finished,
    pub node: String,
}

/// Copies this program to where the nodes can run it, safe from an upgrade during the climb.
pub(super) async fn install(spool: &Path) -> Result<PathBuf> {
    let action = format!("copy upslope to {}", spool.display());
    let spool = std::path::absolute(spool).doing(&action)?;
    files::make_private_folder(&spool).doing(&action)?;
    let (fresh, binary) = (spool.join("upslope.new"), spool.join("upslope"));
    tokio::fs::copy(process::own_binary()?, &fresh).await.doing(&action)?;
    fs::rename(fresh, &binary).doing(action)?;
    Ok(binary)
}

pub(super) fn remove_jobs(spool: &Path) -> Result<()> {
    files::paths_in(spool)?.into_iter().filter(|path| path.is_dir()).map(Folder).for_each(drop);
    Ok(())
}

/// One job's folder, removed when dropped. A job whose folder is gone ends by itself.
pub(super) struct Folder(PathBuf);

impl Folder {
    pub(super) fn create(spool: &Path, name: &str, job: &Job) -> Result<Folder> {
        let action = format!("write a job to {}", spool.display());
        let spool = std::path::absolute(spool).doing(&action)?;
        let mut job = Job { cwd: std::path::absolute(&job.cwd).doing(&action)?, ..job.clone() };
        if let Some(confinement) = &mut job.confinement {
            for (path, _) in &mut confinement.rules {
                *path = std::path::absolute(&path).doing(&action)?;
            }
            confinement.rules.push((spool.clone(), PathAccess::PreferReadOnly));
        }
        fs::create_dir(spool.join(name)).doing(&action)?;
        let folder = Folder(spool.join(name));
        files::write_json(&folder.0.join(ORDER), &job)?;
        Ok(folder)
    }

    /// Options for sbatch that keep Slurm's own files here.
    pub(crate) fn options(&self) -> [String; 3] {
        // Slurm expands `%j` and the like anywhere in the path.
        let log = self.0.join(LOG).display().to_string().replace('%', "%%");
        [
            format!("--chdir={}", self.0.display()),
            format!("--output={log}"),
            format!("--error={log}"),
        ]
    }

    pub(super) fn output(&self) -> PathBuf {
        self.0.join(OUTPUT)
    }

    pub(super) fn script(&self, binary: &Path) -> Vec<u8> {
        let quote = |path: &Path| {
            let quoted = shlex::bytes::try_quote(path.as_os_str().as_encoded_bytes());
            quoted.expect("a path that exists holds no NUL").into_owned()
        };
        let (binary, folder) = (quote(binary), quote(&self.0));
        [b"#!/bin/sh\nexec", &*binary, NODE_ARGUMENT.as_bytes(), &folder, b"\n"].join(&b' ')
    }

    /// Lists the folder, since NFS would remember that a name it was asked for was missing.
    pub(super) fn has_result(&self) -> bool {
        let mut entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name() == RESULT)
    }

    /// The node's result. One that is `expected` is waited for.
    pub(super) async fn result(&self, expected: bool) -> Result<Option<NodeResult>> {
        let deadline = tokio::time::Instant::now() + FILE_SYSTEM_LAG;
        while !self.has_result() && expected && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        files::read_json(&self.0.join(RESULT))
    }

    /// What Slurm, the batch script or our part of the job had to say. The eval has no voice here.
    pub(super) fn log(&self) -> Result<String> {
        let log = if_present(fs::read(self.0.join(LOG))).doing("read the Slurm job's log")?;
        Ok(text::one_line(&String::from_utf8_lossy(&log.unwrap_or_default()), 2000))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // NFS refuses while a node has a file open. The next start tries again.
        if let Err(error) = fs::remove_dir_all(&self.0) {
            tracing::warn!("cannot remove {}: {error}", self.0.display());
        }
    }
}
