//! Runs a job under a keeper and delivers its output.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Instant;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use super::protocol::{self, KEEPER_ARGUMENT, KeeperOrder, Report};
use super::{End, Finished, Job, Stream, Tail, leftovers, own_binary, program, tree};
use crate::error::{Doing, Error, Result};
use crate::text;

pub type Sink<'a> = dyn FnMut(Stream, &[u8]) + Send + 'a;

/// Runs the job and hands its output to `sink` as it comes. On return the job's whole tree is
/// gone; dropping the future ends it too.
pub async fn run(job: Job, cancel: &CancellationToken, sink: &mut Sink<'_>) -> Result<Finished> {
    if cancel.is_cancelled() {
        return Ok(Finished { end: End::Cancelled, elapsed: Default::default() });
    }
    let action = format!("run {}", job.program.display());
    let order = order_for(&job)?;
    let began = Instant::now();
    let mut keeper = Keeper::start(own_binary()?, &job, &order).doing(&action)?;

    // Bubblewrap's complaint, if it has one, is the first thing written.
    let mut opening = Vec::new();
    let mut sink = |stream, bytes: &[u8]| {
        opening.extend(bytes.iter().take(500 - opening.len()));
        sink(stream, bytes);
    };
    let request = [protocol::line(&order), job.stdin].concat();
    let report = keeper.follow(&request, cancel, &mut sink).await.doing(&action)?;
    let status = keeper.process.wait().await.doing(&action)?;

    let mut finished = match (report, status.signal()) {
        (Some(Report::Finished(finished)), _) => finished,
        (Some(Report::Failed(why)), _) => return Err(io::Error::other(why)).doing(action),
        (Some(Report::SandboxFailed), _) => {
            let why = text::one_line(&String::from_utf8_lossy(&opening), 500);
            return Err(Error::halted(format!("cannot {action} in its sandbox: {why}"))
                .fix("mend that, or set `sandbox: false`"));
        }
        (Some(Report::Survivors(pids)), _) => {
            return Err(Error::halted(format!("cannot end the processes {pids:?} of a job"))
                .fix("end them yourself, then run the same command again"));
        }
        (_, Some(signal)) => Finished { end: End::Signalled(signal), elapsed: began.elapsed() },
        (_, None) => {
            return Err(Error::failed(format!("cannot {action}: its keeper ended with {status}")));
        }
    };
    // The signal that cancelled us may have reached the job first.
    if cancel.is_cancelled() && matches!(finished.end, End::Signalled(_)) {
        finished.end = End::Cancelled;
    }
    Ok(finished)
}

/// A job's end, with the start and end of each stream.
#[derive(Debug, Clone)]
pub struct Captured {
    pub finished: Finished,
    pub out: String,
    pub err: String,
}

/// Runs a job whose output is short: up to a mebibyte of each stream is kept.
pub async fn capture(job: Job, cancel: &CancellationToken) -> Result<Captured> {
    let (mut out, mut err) = (Tail::new(1 << 20), Tail::new(1 << 20));
    let mut sink = |stream, bytes: &[u8]| match stream {
        Stream::Out => out.push(bytes),
        Stream::Err => err.push(bytes),
    };
    let finished = run(job, cancel, &mut sink).await?;
    Ok(Captured { finished, out: out.text(), err: err.text() })
}

fn order_for(job: &Job) -> Result<KeeperOrder> {
    let cwd = std::path::absolute(&job.cwd).doing(format!("find {}", job.cwd.display()))?;
    std::fs::metadata(&cwd).doing(format!("enter {}", cwd.display()))?;
    let confinement =
        job.confinement.as_ref().map(|confinement| confinement.launch(&cwd)).transpose()?;
    Ok(KeeperOrder {
        program: program::locate(job, &cwd)?.into(),
        args: job.args.clone(),
        cwd: cwd.into(),
        confinement,
        input_length: job.stdin.len(),
        time_box: job.time_box,
        polite: job.polite,
        presence: leftovers::presence().map(Into::into),
    })
}

struct Keeper {
    process: Child,
    socket: UnixStream,
    out: Output,
    err: Output,
}

impl Keeper {
    fn start(binary: &Path, job: &Job, order: &KeeperOrder) -> io::Result<Keeper> {
        let (socket, keepers_end) = std::os::unix::net::UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let (out, out_writer) = io::pipe()?;
        let (err, err_writer) = io::pipe()?;
        let mut command = Command::new(binary);
        // Not named upslope, so that `pkill -9 upslope` leaves it to clean up.
        command.arg0("keeper").arg(KEEPER_ARGUMENT).env("PWD", &order.cwd);
        for (name, value) in job.environment() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.stdin(OwnedFd::from(keepers_end));
        command.stderr(if job.merge_streams { out_writer.try_clone()? } else { err_writer });
        command.stdout(out_writer);
        Ok(Keeper {
            socket: UnixStream::from_std(socket)?,
            out: Output::new(Stream::Out, out)?,
            err: Output::new(Stream::Err, err)?,
            process: command.spawn()?,
        })
    }

    /// Delivers output until the keeper's last report; `None` if it died without one.
    async fn follow(
        &mut self,
        request: &[u8],
        cancel: &CancellationToken,
        sink: &mut Sink<'_>,
    ) -> io::Result<Option<Report>> {
        let (reader, mut writer) = self.socket.split();
        let mut reports = BufReader::new(reader).lines();
        unless_hung_up(writer.write_all(request).await)?;
        let (mut cancelled, mut group) = (false, None);
        let last = loop {
            tokio::select! {
                read = self.out.read(), if self.out.open => self.out.deliver(read?, sink),
                read = self.err.read(), if self.err.open => self.err.deliver(read?, sink),
                () = cancel.cancelled(), if !cancelled => {
                    cancelled = true;
                    unless_hung_up(writer.write_all(b"\n").await)?;
                }
                line = reports.next_line() => {
                    let line = unless_hung_up(line)?;
                    match line.map(|line| serde_json::from_str(&line)).transpose()? {
                        Some(Report::Started { group: id }) => group = Pid::from_raw(id),
                        last => break last,
                    }
                }
            }
        };
        if let (None, Some(group)) = (&last, group) {
            tree::signal_group(group, Signal::KILL);
        }
        self.out.drain(sink)?;
        self.err.drain(sink)?;
        Ok(last)
    }
}

/// A keeper that has gone is no failure of the socket: its report or exit status tells why.
fn unless_hung_up<T: Default>(result: io::Result<T>) -> io::Result<T> {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, NotConnected};
    match result {
        Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset | NotConnected) => {
            Ok(T::default())
        }
        other => other,
    }
}

struct Output {
    stream: Stream,
    pipe: Receiver,
    buffer: Vec<u8>,
    open: bool,
}

impl Output {
    fn new(stream: Stream, pipe: io::PipeReader) -> io::Result<Output> {
        let pipe = Receiver::from_owned_fd(pipe.into())?;
        Ok(Output { stream, pipe, buffer: vec![0; 64 << 10], open: true })
    }

    async fn read(&mut self) -> io::Result<usize> {
        self.pipe.read(&mut self.buffer).await
    }

    fn deliver(&mut self, length: usize, sink: &mut Sink<'_>) {
        match length {
            0 => self.open = false,
            _ => sink(self.stream, &self.buffer[..length]),
        }
    }

    /// Takes what is in the pipe now and no more, since a process beyond our reach may hold it.
    fn drain(&mut self, sink: &mut Sink<'_>) -> io::Result<()> {
        let mut left = rustix::io::ioctl_fionread(&self.pipe)? as usize;
        while left > 0 && self.open {
            let length = rustix::io::read(&self.pipe, &mut self.buffer[..])?;
            self.deliver(length, sink);
            left = left.saturating_sub(length);
        }
        Ok(())
    }
}
