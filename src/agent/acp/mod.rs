//! `acp:COMMAND`: any program that speaks the Agent Client Protocol.

mod conversation;
mod rights;
mod turn;

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::Lines;
use async_trait::async_trait;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use self::turn::Turn;
use super::session::{CallSession, FOREVER, crashed};
use super::{Backend, Call, Failure, Reply, cmd, events, program};
use crate::error::{Doing, Error, Result};
use crate::process::{End, Job, Stream, Tail};
use crate::secrets::Secrets;

pub(super) struct Acp {
    pub command: String,
}

#[async_trait]
impl Backend for Acp {
    /// Opens a session, which is when a program asks for a login, and sends no prompt.
    async fn check(&self, folder: &Path) -> Result<String> {
        cmd::check_program(&self.command, folder).await?;
        let scratch = tempfile::tempdir().doing("make a temporary folder")?;
        let call = program::empty_call(folder.into(), folder.into(), scratch.path().into());
        let (reply, version) =
            self.converse(&Call { access: super::Access::ReadOnly, ..call }).await?;
        let cause = match reply.failure {
            None | Some(Failure::Limit { .. } | Failure::Outage(_)) => return Ok(version),
            Some(Failure::Stalled) => "it did not answer".to_owned(),
            Some(failure) => failure.to_string(),
        };
        let cause =
            format!("`{}` opens no session of the Agent Client Protocol: {cause}", self.command);
        Err(Error::halted(Secrets::from_env().mask(&cause)).fix(
            "log in to it, and give the command that starts its ACP mode, as in `acp:opencode acp`",
        ))
    }

    /// Some programs do. With a cap on money, the first call that does not halts the climb.
    fn reports_cost(&self) -> bool {
        true
    }

    async fn call(&self, call: Call) -> Result<Reply> {
        Ok(self.converse(&call).await?.0)
    }
}

impl Acp {
    /// Returns the program's version too.
    async fn converse(&self, call: &Call) -> Result<(Reply, String)> {
        let session = CallSession::open(call)?;
        let input = call.scratch.join("acp-input");
        let (sender, _reader) = named_pipe(&input).doing("open the agent's input")?;
        let command = format!("exec < \"$UPSLOPE_ACP_INPUT\"; {}", self.command);
        let mut job = Job::shell(&command, &call.folder, FOREVER)
            .env("UPSLOPE_ACP_INPUT", &input)
            .env("UPSLOPE_CYCLE", call.cycle.to_string())
            .env("UPSLOPE_ROLE", &call.role);
        job.env.extend(
            rights::settings_that_ask(call).map(|(name, value)| (name.into(), Some(value.into()))),
        );

        let (messages, incoming) = futures::channel::mpsc::unbounded();
        let outgoing = futures::sink::unfold(sender, |mut sender, line: String| async move {
            sender.write_all(format!("{line}\n").as_bytes()).await.map(|()| sender)
        });
        let (turn, over) = (Arc::new(Mutex::new(Turn::new(call)?)), CancellationToken::new());
        let talk = conversation::hold(&session, &turn, &over, Lines::new(outgoing, incoming));

        let (mut lines, mut said) = (events::Lines::default(), Tail::new(8 << 10));
        let run = async {
            let mut sink = |stream, bytes: &[u8]| match stream {
                Stream::Err => said.push(bytes),
                Stream::Out => {
                    lines.push(bytes, |line| match line.trim_ascii_start().starts_with(b"{") {
                        // Nobody listens once the conversation is over.
                        true => drop(
                            messages.unbounded_send(Ok(String::from_utf8_lossy(line).into_owned())),
                        ),
                        false => said.push(line),
                    })
                }
            };
            let end = session.run(job, over.cancelled(), &mut sink).await;
            messages.close_channel();
            // The program's last words may still be on their way.
            over.run_until_cancelled(tokio::time::sleep(Duration::from_secs(1))).await;
            over.cancel();
            end
        };
        let (end, outcome) = tokio::join!(run, async {
            let outcome = over.run_until_cancelled(talk).await;
            over.cancel();
            outcome
        });
        let (end, outcome) = (end?, outcome.transpose()?);
        let turn = turn.lock().expect("no panic while the turn is held");
        let mut reply = turn.reply(outcome.as_ref());
        let has_died = !matches!(end, End::Cancelled | End::TimedOut);
        if reply.failure.is_none() && outcome.is_none()
            || has_died
                && matches!(reply.failure, Some(Failure::Failed(_) | Failure::Outage(_)))
                && !end.success()
        {
            reply.failure = Some(crashed("the agent's program", end, &said.text()));
        }
        Ok((session.close(reply, end), turn.version.clone()))
    }
}

/// A job's own input is fixed before it starts, and a conversation's is not. The reading end is
/// held, so that the pipe can be written before the program has opened it.
fn named_pipe(path: &Path) -> io::Result<(pipe::Sender, pipe::Receiver)> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: `name` is a valid C string for the length of the call.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let reader = pipe::OpenOptions::new().open_receiver(path)?;
    Ok((pipe::OpenOptions::new().open_sender(path)?, reader))
}
