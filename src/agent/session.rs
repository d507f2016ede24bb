//! What every back end that starts a program needs for one call: the time box, the sandbox and
//! the way to upslope's tools.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::time_box::TimeBox;
use super::tools::{self, Socket};
use super::{Access, Call, Failure, Reply};
use crate::error::{Doing, Error, Result};
use crate::process::{self, Confinement, End, Job, Sink};
use crate::text;

/// For time-outs that the session's own time box replaces. In milliseconds it still fits the 31
/// bits of a JavaScript timer.
pub(super) const FOREVER: Duration = Duration::from_secs(20 * 24 * 3600);

pub(super) struct CallSession<'a> {
    pub call: &'a Call,
    time_box: TimeBox,
    socket: Option<Socket>,
    began: Instant,
}

impl<'a> CallSession<'a> {
    pub(super) fn open(call: &'a Call) -> Result<Self> {
        let time_box = TimeBox::new(call.time_box);
        let socket = tools::off_the_clock(call, &time_box).map(Socket::open).transpose()?;
        Ok(CallSession { call, time_box, socket, began: Instant::now() })
    }

    /// The program and arguments that start the MCP server, whose file tools get `access`.
    pub(super) fn server(&self, access: Access) -> Result<(String, Vec<String>)> {
        let mut args = vec!["mcp".into(), utf8(&self.call.copy)?, utf8(&self.call.folder)?];
        if let Some(socket) = &self.socket {
            args.extend(["--socket".into(), utf8(&socket.path())?]);
        }
        if access == Access::Edit {
            args.push("--edit".into());
        }
        Ok((utf8(binary()?)?, args))
    }

    /// Saves a file in the scratch folder, for the user's eyes only since it may hold a key.
    pub(super) fn save(&self, name: &str, content: &str) -> Result<String> {
        let path = self.call.scratch.join(name);
        let mut options = std::fs::File::options();
        let file = options.write(true).create(true).truncate(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(content.as_bytes()))
            .doing(format!("write {}", path.display()))?;
        utf8(&path)
    }

    /// A job for an agent program, with the prompt on standard input.
    pub(super) fn job(&self, program: &str, args: Vec<impl Into<OsString>>) -> Job {
        let mut job = Job::program(program, args, &self.call.folder, FOREVER);
        job.stdin = self.prompt().into_bytes();
        job
    }

    /// The programs take a prompt that starts with a slash for a command of their own.
    pub(super) fn prompt(&self) -> String {
        let opening = if self.call.prompt.trim_start().starts_with('/') { "Task:\n" } else { "" };
        format!("{opening}{}", self.call.prompt)
    }

    /// Runs the job in the sandbox until it ends, its time is up, or `give_up` completes.
    pub(super) async fn run(
        &self,
        mut job: Job,
        give_up: impl Future<Output = ()>,
        sink: &mut Sink<'_>,
    ) -> Result<End> {
        job.confinement = self.confinement()?;
        job.env.splice(..0, self.call.environment.clone());
        let stop = self.call.cancel.child_token();
        let running = process::run(job, &stop, sink);
        tokio::pin!(running);
        let end = tokio::select! {
            finished = &mut running => return Ok(finished?.end),
            () = self.time_box.runs_out() => End::TimedOut,
            () = give_up => End::Cancelled,
        };
        stop.cancel();
        running.await?;
        Ok(end)
    }

    /// Completes a reply. What a program says as it is being ended is not the cause of its end.
    pub(super) fn close(self, mut reply: Reply, end: End) -> Reply {
        reply.seconds = self.began.elapsed().as_secs_f64();
        if self.call.cancel.is_cancelled() {
            reply.failure = Some(Failure::Cancelled);
        } else if end == End::TimedOut {
            reply.failure = Some(Failure::Stalled);
        }
        reply
    }

    /// The call's confinement, with the MCP server in sight even where it lies in a hidden folder.
    fn confinement(&self) -> Result<Option<Confinement>> {
        let Some(mut confinement) = self.call.confinement.clone() else { return Ok(None) };
        for needed in self.socket.iter().map(Socket::folder).chain([binary()?]) {
            let hides = |(path, access): &(PathBuf, process::PathAccess)| {
                access.hides() && path.canonicalize().is_ok_and(|path| needed.starts_with(path))
            };
            if confinement.rules.iter().any(hides) {
                confinement.rules.push((needed.to_owned(), process::PathAccess::ReadOnly));
            }
        }
        Ok(Some(confinement))
    }
}

/// The failure of a program that ended without saying why.
pub(super) fn crashed(name: &str, end: End, stderr: &str) -> Failure {
    let how = if end.success() { "it gave no answer".to_owned() } else { end.to_string() };
    Failure::Failed(format!("{name} failed: {how}{}", last_words(stderr)))
}

/// The end of standard error, to append to a cause.
pub(super) fn last_words(stderr: &str) -> String {
    match text::tail(text::inert(stderr).trim(), 1500) {
        words if words.is_empty() => words,
        words => format!("\n{words}"),
    }
}

pub(super) fn utf8(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Error::failed(format!("cannot name {} to an agent: it is not UTF-8", path.display()))
            .fix("rename that folder")
    })
}

/// Looked up once, since an upgrade during a climb leaves the running file without a name.
fn binary() -> Result<&'static Path> {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    if let Some(path) = BINARY.get() {
        return Ok(path);
    }
    let path = process::own_binary()?.canonicalize().doing("find the upslope binary")?;
    Ok(BINARY.get_or_init(|| path))
}
