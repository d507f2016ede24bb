//! `cmd:COMMAND`: any program as the agent.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::session::{CallSession, FOREVER, crashed, last_words};
use super::{Access, Backend, Call, Failure, Reply};
use crate::error::{Doing, Error, Result};
use crate::process::{self, End, Job, Stream, Tail};

/// `EX_TEMPFAIL`
const ASK_AGAIN: i32 = 75;

pub(super) struct Cmd {
    pub command: String,
}

#[async_trait]
impl Backend for Cmd {
    async fn check(&self, folder: &Path) -> Result<String> {
        check_program(&self.command, folder).await?;
        Ok("unknown".to_owned())
    }

    fn has_shell(&self, asked: Option<bool>) -> bool {
        asked != Some(false)
    }

    fn reports_tokens(&self) -> bool {
        false
    }

    async fn call(&self, call: Call) -> Result<Reply> {
        let session = CallSession::open(&call)?;
        let (program, args) = session.server(Access::ReadOnly)?;
        let server = shlex::try_join([&program].into_iter().chain(&args).map(String::as_str));
        let server = server.doing("quote the MCP server's command")?;
        let caller =
            session.save("tool", &format!("#!/bin/sh\nexec {server} -- \"${{@:-}}\"\n"))?;
        fs::set_permissions(&caller, Permissions::from_mode(0o700))
            .doing("write the tool caller")?;
        let mut job = Job::shell(&self.command, &call.folder, FOREVER)
            .env("UPSLOPE_CYCLE", call.cycle.to_string())
            .env("UPSLOPE_ROLE", &call.role)
            .env("UPSLOPE_MCP", server)
            .env("UPSLOPE_TOOL", caller);
        job.stdin = call.prompt.clone().into_bytes();

        let (mut out, mut err) = (Tail::new(256 << 10), Tail::new(8 << 10));
        let mut sink = |stream, bytes: &[u8]| match stream {
            Stream::Out => out.push(bytes),
            Stream::Err => err.push(bytes),
        };
        let end = session.run(job, std::future::pending(), &mut sink).await?;
        let (text, stderr) = (out.text(), err.text());
        let said = if stderr.trim().is_empty() { &text } else { &stderr };
        let failure = match end {
            End::Exited(0) => None,
            End::Exited(ASK_AGAIN) => {
                let cause = format!("the agent's command asked for a wait{}", last_words(said));
                Some(Failure::Limit { until: None, cause })
            }
            _ => Some(crashed("the agent's command", end, said)),
        };
        Ok(session.close(Reply { text, failure, ..Reply::default() }, end))
    }
}

pub(super) async fn check_program(command: &str, folder: &Path) -> Result<()> {
    if let Some(program) = plain_program(command)
        && !can_run(&program, folder).await?
    {
        let (state, fix) = match folder.join(&program).is_file() {
            false => ("was not found", "install it or correct the command".to_owned()),
            true if program.contains('/') => {
                ("is not executable", format!("run `chmod +x {program}`"))
            }
            true => ("is not on the PATH", format!("write it as `./{program}`")),
        };
        let cause = format!("the agent's program `{program}` {state}");
        return Err(Error::halted(cause).fix(fix));
    }
    Ok(())
}

/// The command's first word, unless only a shell could tell what that means.
fn plain_program(command: &str) -> Option<String> {
    let mut words = shlex::Shlex::new(command);
    let first = words.next()?;
    let plain = |c: char| c.is_alphanumeric() || "/._-+ ".contains(c);
    let defines_a_function = words.next().is_some_and(|second| second.starts_with('('));
    (first.chars().all(plain) && !defines_a_function).then_some(first)
}

async fn can_run(program: &str, folder: &Path) -> Result<bool> {
    if program.contains('/') {
        return Ok(process::which(folder.join(program)).is_some());
    }
    if process::which(program).is_some() {
        return Ok(true);
    }
    // It may be one of the shell's own words, such as `cd` or `if`.
    let job = Job::shell(r#"command -v -- "$PROGRAM""#, folder, Duration::from_secs(60));
    let asked = process::capture(job.env("PROGRAM", program), &CancellationToken::new()).await?;
    Ok(asked.finished.end.success())
}
