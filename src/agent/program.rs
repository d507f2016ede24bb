//! An installed agent program: its version, its login, and the user's settings for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::events::Ended;
use super::session::{crashed, last_words};
use super::{Access, Backend, Call, Failure};
use crate::error::{Doing, Error, Result};
use crate::files;
use crate::process::{self, Captured, Job};
use crate::secrets::Secrets;
use crate::text;

/// An option that no version knows. A program that names it as its first unknown one has taken all
/// those before it.
pub(super) const END_OF_REHEARSAL: &str = "--upslope-rehearsal";

pub(super) struct Program {
    pub name: &'static str,
    pub package: &'static str,
    /// How to log in.
    pub login: &'static str,
}

impl Program {
    pub(super) async fn version(&self, folder: &Path) -> Result<String> {
        if process::which(self.name).is_none() {
            return Err(Error::halted(self.absence()).fix(self.install()));
        }
        let Captured { finished, out, err } = self.ask(&["--version"], folder).await?;
        if !finished.end.success() {
            let cause =
                format!("`{} --version` failed: {}{}", self.name, finished.end, last_words(&err));
            return Err(Error::halted(cause).fix(self.install()));
        }
        Ok(text::one_line(out.lines().next().unwrap_or("unknown"), 80))
    }

    /// Finds out whether this version takes upslope's options, with a call that has them all. It
    /// has no prompt, so the program gives up before it calls a model.
    pub(super) async fn rehearse(&self, backend: &dyn Backend) -> Result<()> {
        let top = tempfile::tempdir().doing("make a temporary folder")?;
        let [copy, folder, scratch] =
            ["copy", "copy/folder", "scratch"].map(|name| top.path().join(name));
        [&folder, &scratch]
            .into_iter()
            .try_for_each(std::fs::create_dir_all)
            .doing("make a temporary folder")?;
        match backend.call(empty_call(copy, folder, scratch)).await?.failure {
            Some(Failure::NeedsPerson(why)) => {
                Err(Error::halted(Secrets::from_env().mask(&why)).fix("mend that"))
            }
            _ => Ok(()),
        }
    }

    /// Runs one of the program's own commands that calls no model.
    pub(super) async fn ask(&self, args: &[&str], folder: &Path) -> Result<Captured> {
        let job = Job::program(self.name, args, folder, Duration::from_secs(60));
        process::capture(job, &CancellationToken::new()).await
    }

    /// A program can vanish in mid-climb, as when it updates itself.
    pub(super) fn missing(&self) -> Option<Failure> {
        let failure = || Failure::Failed(format!("{}; {}", self.absence(), self.install()));
        process::which(self.name).is_none().then(failure)
    }

    pub(super) fn logged_out(&self) -> Error {
        Error::halted(format!("`{}` is not logged in", self.name)).fix(self.login)
    }

    /// The failure of a program that ended before its last event.
    pub(super) fn gave_up(&self, Ended { end, stderr }: &Ended) -> Failure {
        self.mismatch(stderr).unwrap_or_else(|| crashed(self.name, *end, stderr))
    }

    /// The failure of a program that is too old or too new for the options it was given.
    fn mismatch(&self, stderr: &str) -> Option<Failure> {
        let complaints = [
            "unknown option",
            "unknown argument",
            "unexpected argument",
            "unknown feature",
            "unknown configuration",
            "unknown variant",
            "invalid value",
            "allowed choices are",
        ];
        let is_complaint = |line: &&str| complaints.iter().any(|c| line.to_lowercase().contains(c));
        let line = stderr.lines().find(is_complaint).filter(|l| !l.contains(END_OF_REHEARSAL))?;
        Some(Failure::NeedsPerson(format!(
            "this version of {} does not take upslope's options ({}); to get one that does, {}",
            self.name,
            text::one_line(line, 200),
            self.install()
        )))
    }

    fn absence(&self) -> String {
        format!("`{}` is not installed, or not on the PATH", self.name)
    }

    fn install(&self) -> String {
        format!("run `npm install -g {}`", self.package)
    }
}

/// A call with no prompt, which reaches no model.
pub(super) fn empty_call(copy: PathBuf, folder: PathBuf, scratch: PathBuf) -> Call {
    Call {
        role: "check".into(),
        cycle: 0,
        prompt: String::new(),
        copy,
        folder,
        access: Access::Edit,
        shell: None,
        wants_verdict: true,
        time_box: Duration::from_secs(60),
        dollars_left: Some(0.0),
        confinement: None,
        environment: Vec::new(),
        scratch,
        tools: None,
        secrets: Arc::default(),
        cancel: CancellationToken::new(),
        activity: Arc::new(|_| {}),
    }
}

/// A variable of the environment, unless it is empty.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The folder that `name` gives, or else `default` in the user's home.
pub(super) fn settings_folder(name: &str, default: &str) -> PathBuf {
    variable(name)
        .map_or_else(|| std::env::home_dir().unwrap_or_default().join(default), Into::into)
}

/// One of the user's settings files; the default if it is absent or blank.
pub(super) fn read_settings<T: Default, E: std::error::Error>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T> {
    let content = files::read_text(path)?.unwrap_or_default();
    if content.trim().is_empty() {
        return Ok(T::default());
    }
    parse(&content)
        .doing(format!("read {}", path.display()))
        .map_err(|error| Error::halted(error.cause).fix("mend that file"))
}
