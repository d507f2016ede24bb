//! `--detach`: runs the same command in the background, and reports how it starts.

use std::fs;
use std::time::{Duration, Instant, SystemTime};

use super::console::print;
use crate::error::{Doing, Error, Kind, Result};
use crate::files;
use crate::journal::Home;
use crate::process;
use crate::repo::Repo;

/// A baseline that takes longer than this is not waited for.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) fn start(repo: &Repo, name: &str) -> Result<()> {
    let home = Home::of(repo, name);
    drop(home.lock()?);
    fs::write(home.console(), "").doing("open the file for the climb's output")?;
    let began = SystemTime::now();
    let args = std::env::args_os().skip(1).filter(|arg| arg != "--detach");
    let mut child = process::detach(args, &home.console())?;

    let mut opened_at = None;
    let status = loop {
        if let Some(status) = child.try_wait().doing("watch the climb start")? {
            break Some(status);
        }
        let is_live =
            fs::metadata(home.live()).and_then(|live| live.modified()).is_ok_and(|at| at >= began);
        if is_live {
            let has_begun = home.state()?.is_some_and(|state| !state.is_void());
            if has_begun || opened_at.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                break None;
            }
        }
        std::thread::sleep(Duration::from_millis(50));
    };
    let said = files::read_text(&home.console())?.unwrap_or_default();
    let kind = match status.map(|status| status.code()) {
        Some(Some(0)) => return print(&said),
        Some(Some(2)) => Kind::Usage,
        Some(Some(3)) => Kind::Halted,
        Some(_) => Kind::Failed,
        None => {
            return print(&format!(
                "{said}Running in the background as process {}; its output goes to {}\n\
                 Follow it with `upslope watch` or `upslope status`; end it with `upslope stop`.\n",
                child.id(),
                home.console().display()
            ));
        }
    };
    let (before, cause) =
        said.split_once("error: ").unwrap_or((&said, "the climb ended as it started"));
    print(before)?;
    Err(Error::new(kind, cause.trim_end()))
}
