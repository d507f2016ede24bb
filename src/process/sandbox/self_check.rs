//! Finds a sandbox that works here, by trying each.

use std::fs;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::{Confinement, PathAccess, Sandbox, bubblewrap};
use crate::error::{Doing, Error, Result};
use crate::process::{Job, capture};

const TRIAL: &str = "echo > shut/open/new && ! (echo > shut/file) && read line < shut/file \
                     && ! (read line < hidden/file)";

/// The best sandbox that holds in a trial. The error says why there is none.
pub async fn sandbox_works() -> Result<Sandbox, String> {
    static FOUND: OnceCell<Result<Sandbox, String>> = OnceCell::const_new();
    FOUND.get_or_init(find).await.clone()
}

async fn find() -> Result<Sandbox, String> {
    // Landlock cannot be stacked on bubblewrap without taking away what bubblewrap is here for:
    // new files in the folders above the checkout, and an agent's own sandbox inside ours.
    let candidates: &[Sandbox] = match cfg!(target_os = "macos") {
        true => &[Sandbox::Seatbelt],
        false => &[Sandbox::Bubblewrap, Sandbox::Landlock],
    };
    let mut reasons = Vec::new();
    for &sandbox in candidates {
        match try_out(sandbox).await {
            Ok(()) => return Ok(sandbox),
            Err(error) => reasons.push(format!("{sandbox} does not work here ({})", error.cause)),
        }
    }
    tracing::info!("no sandbox: {reasons:?}");
    Err(reasons.join("; "))
}

async fn try_out(sandbox: Sandbox) -> Result<()> {
    let folder = tempfile::tempdir().doing("make a temporary folder")?;
    let at = |path| folder.path().join(path);
    let lay_out = || {
        fs::create_dir_all(at("shut/open"))?;
        fs::create_dir(at("hidden"))?;
        ["shut/file", "hidden/file"].into_iter().try_for_each(|file| fs::write(at(file), "text\n"))
    };
    lay_out().doing("write in a temporary folder")?;
    let is_bubblewrap = sandbox == Sandbox::Bubblewrap;
    let trial = format!("{TRIAL}{}", if is_bubblewrap { " && cat /proc/self/status" } else { "" });
    let mut job = Job::program("sh", ["-c", &trial], folder.path(), Duration::from_secs(60));
    let rules = [
        ("shut", PathAccess::ReadOnly),
        ("shut/open", PathAccess::Write),
        ("hidden", PathAccess::Hidden),
    ];
    job.confinement =
        Some(Confinement::new(sandbox, rules.map(|(path, access)| (at(path), access)).into()));
    let ran = capture(job, &CancellationToken::new()).await?;
    match ran.finished.end {
        _ if bubblewrap::can_remount(&ran.out) => Err(Error::failed("root could still remount")),
        end if end.success() => Ok(()),
        end => Err(Error::failed(format!("a trial of a read-only folder failed: {end}"))),
    }
}
