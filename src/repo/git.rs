//! Runs the git program.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::{Id, path_of};
use crate::error::{Doing, Result};

pub(super) const FALLBACK_NAME: &str = "upslope";
pub(super) const FALLBACK_EMAIL: &str = "upslope@localhost";

pub(super) struct Git {
    command: Command,
    input: Vec<u8>,
    verb: Option<String>,
    lock: Option<File>,
}

impl Git {
    /// With the user's hooks, signing and terminal.
    pub(super) fn as_user(folder: &Path) -> Git {
        let mut command = Command::new("git");
        command.current_dir(folder);
        for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            command.env_remove(inherited);
        }
        Git { command, input: Vec::new(), verb: None, lock: None }
    }

    /// For upslope's own bookkeeping: no hooks, no prompts, and no refresh of the user's index.
    pub(super) fn at(folder: &Path) -> Git {
        let mut git = Git::as_user(folder);
        git.command
            .args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"])
            .args(["-c", "core.splitIndex=false", "-c", "core.quotePath=false"])
            .args(["-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.safecrlf=false"])
            .envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0"), ("LC_ALL", "C")])
            // Ctrl-C is for upslope, which lets this short call finish.
            .process_group(0);
        git
    }

    /// A `name=value` of git's configuration. It must come before the arguments.
    pub(super) fn setting(mut self, setting: impl AsRef<OsStr>) -> Git {
        self.command.arg("-c").arg(setting);
        self
    }

    pub(super) fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Git {
        for arg in args {
            self.verb.get_or_insert_with(|| arg.as_ref().to_string_lossy().into_owned());
            self.command.arg(arg);
        }
        self
    }

    pub(super) fn arg(self, arg: impl AsRef<OsStr>) -> Git {
        self.args([arg])
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Git {
        self.command.env(name, value);
        self
    }

    pub(super) fn input(mut self, bytes: impl Into<Vec<u8>>) -> Git {
        self.input = bytes.into();
        self
    }

    /// Has git hold a locked file in place of input, so that the lock outlasts a kill of upslope.
    pub(super) fn holding(mut self, lock: &File) -> Result<Git> {
        self.lock = Some(lock.try_clone().doing("pass on a lock")?);
        Ok(self)
    }

    /// Lets git read the objects in this folder too.
    pub(super) fn borrowing(self, objects: &Path) -> Git {
        // Quoted, since a colon would split the path.
        let escaped = objects.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}"));
        self.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{}\"", String::from_iter(escaped)))
    }

    /// Paths for an option such as `-z --stdin`.
    pub(super) fn input_paths(self, paths: &[PathBuf]) -> Git {
        let ended = paths.iter().flat_map(|path| path.as_os_str().as_bytes().iter().chain(&[0]));
        self.input(ended.copied().collect::<Vec<u8>>())
    }

    /// Standard output; an exit status outside `fine` is an error in git's own words.
    pub(super) fn run_allowing(self, fine: &[i32]) -> Result<Vec<u8>> {
        let action = self.action();
        self.answer(fine)?.map_err(io::Error::other).doing(action)
    }

    /// Standard output, or else what git said as it refused.
    pub(super) fn answer(mut self, fine: &[i32]) -> Result<Result<Vec<u8>, String>> {
        let output = self.output().doing(self.action())?;
        if output.status.code().is_some_and(|code| fine.contains(&code)) {
            return Ok(Ok(output.stdout));
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok(Err(format!("{} ({})", crate::text::tail(said.trim(), 2000), output.status)))
    }

    fn action(&self) -> String {
        format!("run git {}", self.verb.as_deref().unwrap_or_default())
    }

    pub(super) fn run(self) -> Result<Vec<u8>> {
        self.run_allowing(&[0])
    }

    pub(super) fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).trim_end().to_owned())
    }

    pub(super) fn id(self) -> Result<Id> {
        self.text().map(Id)
    }

    /// The answer to a question for which exit status 1 means "there is none".
    pub(super) fn optional_text(self) -> Result<Option<String>> {
        let text = String::from_utf8_lossy(&self.run_allowing(&[0, 1])?).trim_end().to_owned();
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    /// For a repository that upslope made itself.
    pub(super) fn commit_everything(self, message: &str) -> Result<()> {
        let folder = self.command.get_current_dir().expect("set when it was made").to_owned();
        self.args(["add", "--all"]).run()?;
        Git::at(&folder)
            .env("GIT_AUTHOR_NAME", FALLBACK_NAME)
            .env("GIT_AUTHOR_EMAIL", FALLBACK_EMAIL)
            .env("GIT_COMMITTER_NAME", FALLBACK_NAME)
            .env("GIT_COMMITTER_EMAIL", FALLBACK_EMAIL)
            .args(["commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", message])
            .run()
            .map(drop)
    }

    fn output(&mut self) -> io::Result<Output> {
        if self.input.is_empty() {
            return self
                .command
                .stdin(self.lock.take().map_or(Stdio::null(), Stdio::from))
                .output();
        }
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn()?;
        let mut stdin = child.stdin.take().expect("piped above");
        let input = &self.input;
        std::thread::scope(|threads| {
            let writer = threads.spawn(move || stdin.write_all(input));
            let output = child.wait_with_output()?;
            let written = writer.join().expect("writing does not panic");
            // When git fails, its own message says more than the broken pipe.
            if output.status.success() { written.map(|()| output) } else { Ok(output) }
        })
    }
}

/// The paths in the output of `-z`, without the slash that marks a folder.
pub(super) fn paths_in(output: &[u8]) -> impl Iterator<Item = PathBuf> {
    records_in(output).map(|path| path_of(path.strip_suffix(b"/").unwrap_or(path)))
}

pub(super) fn records_in(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}
