//! How the system's `ssh` is called, and what its refusals mean.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::error::{Doing, Error, Result};
use crate::{process, text};

/// ssh takes the first value of each option, so these hold whatever the plan or a config says.
const FIXED: [&str; 5] = [
    "BatchMode=yes",
    "RequestTTY=no",
    "RemoteCommand=none",
    "ControlMaster=no",
    "ClearAllForwardings=yes",
];
/// These give way to the plan. Code that an agent wrote runs on the host, so it gets no keys.
const USUAL: [&str; 6] = [
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ConnectTimeout=20",
    "Compression=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
];

/// The way to one host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Client {
    pub host: String,
    pub options: Vec<String>,
    /// Where the paths in `options` start.
    pub folder: OsString,
}

impl Client {
    pub(super) fn command(&self, flag: &str) -> Command {
        let at_home = |word: &String| match (word.strip_prefix("~/"), std::env::home_dir()) {
            (Some(path), Some(home)) => home.join(path),
            _ => PathBuf::from(word),
        };
        let mut command = Command::new("ssh");
        command.arg(flag).args(FIXED.iter().flat_map(|option| ["-o", option]));
        command.args(self.options.iter().map(at_home));
        command.args(USUAL.iter().flat_map(|option| ["-o", option])).args(["--", &self.host]);
        // `clean` also serves a repository that is gone.
        if std::path::Path::new(&self.folder).is_dir() {
            command.current_dir(&self.folder);
        }
        // With no terminal and no dialogue, not even the ssh for a jump host can ask anything. Nor
        // does Ctrl-C reach it, which leaves upslope the link to end a run by.
        command.env("SSH_ASKPASS_REQUIRE", "never").kill_on_drop(true);
        // SAFETY: setsid is one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        command
    }

    /// The silence after which ssh gives a link up. The host's end then does the same.
    pub(super) async fn patience(&self) -> Result<Duration> {
        if process::which("ssh").is_none() {
            return Err(Error::usage("`runner: ssh` needs ssh on the PATH")
                .fix("install OpenSSH's client, or set `runner: local`"));
        }
        let settings = self.command("-G").stdin(Stdio::null()).output().await.doing("run ssh")?;
        if !settings.status.success() {
            let why = text::one_line(&text::decode(&settings.stderr), 300);
            return Err(Error::usage(format!("ssh refuses the options for {}: {why}", self.host))
                .fix("correct the options after `runner: ssh`, or your ssh config"));
        }
        let settings = text::decode(&settings.stdout);
        let number = |name: &str| -> Option<u64> {
            settings.lines().find_map(|line| line.strip_prefix(name))?.trim().parse().ok()
        };
        match number("serveraliveinterval").zip(number("serveralivecountmax")) {
            Some((interval @ 1.., count @ 1..)) => Ok(Duration::from_secs(interval * (count + 1))),
            _ => {
                Err(Error::usage("without ssh's `ServerAliveInterval`, a lost link goes unnoticed")
                    .fix("set that option and `ServerAliveCountMax` above 0, or leave them out"))
            }
        }
    }

    /// The error for a start at which ssh ended with the words `said`.
    pub(super) fn refusal(&self, said: &str) -> Error {
        let host = &self.host;
        let words = self.options.iter().chain([host]).map(String::as_str);
        let typed = format!("`ssh {}`", shlex::try_join(words).unwrap_or_else(|_| host.clone()));
        let says = |words: &str| said.contains(words);
        let fix = if says("HAS CHANGED") || says("has changed") {
            format!("find out why the host's key has changed; {typed} shows the line to remove")
        } else if says("Host key verification failed") {
            format!("run {typed} once, and accept the host's key if its fingerprint is right")
        } else if says("Permission denied") || says("authentication failures") {
            format!(
                "upslope cannot answer a prompt: let {typed} log in without one, by a key that the \
                 host knows (`ssh-copy-id`) and that your agent holds (`ssh-add`)"
            )
        } else {
            format!("make {typed} work, or take {host} out of `runner`")
        };
        Error::usage(format!("cannot use the host {host}: {said}")).fix(fix)
    }
}
