//! The keeper: starts one job, holds it to its time box, and leaves nothing of it behind.

use std::io::{self, BufRead, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::io::FdFlags;
use rustix::process::Signal;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::signal::unix::{self, SignalKind};
use tokio::time::{Instant, sleep, sleep_until};

use super::clock::{Stopwatch, TICK};
use super::protocol::{self, KeeperOrder, Report};
use super::sandbox::Launch;
#[cfg(target_os = "linux")]
use super::sandbox::landlock::Restriction;
use super::tree::{self, Tree};
use super::{End, Finished, Polite, job, leftovers};

/// After the job's exit, for helpers such as `> >(tee log)` to finish by themselves.
const LINGER: Duration = Duration::from_millis(200);
/// From the polite signal to SIGKILL: time to print a traceback or the tokens used.
const GRACE: Duration = Duration::from_secs(2);
/// The same when nobody is left to read the output: time to remove a lock file.
const SHORT_GRACE: Duration = Duration::from_millis(200);
/// A killed process may take long to give back its memory or its GPU.
const DYING: Duration = Duration::from_secs(60);

/// Serves the order on standard input.
pub(super) fn serve() -> io::Result<()> {
    // Out of reach of upslope's terminal, and of signals to its process group.
    rustix::process::setsid()?;
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let report = runtime.block_on(keep(&socket)).unwrap_or_else(|e| Report::Failed(e.to_string()));
    (&socket).write_all(&protocol::line(&report))
}

async fn keep(mut socket: &std::os::unix::net::UnixStream) -> io::Result<Report> {
    let mut reader = io::BufReader::new(socket);
    let mut line = String::new();
    reader.read_line(&mut line)?;
    let order: KeeperOrder = serde_json::from_str(&line)?;
    let mut input = vec![0; order.input_length];
    reader.read_exact(&mut input)?;

    // Locked before upslope is last seen alive, so that no successor can miss this job.
    let _presence = order.presence.as_deref().map(leftovers::announce).transpose()?;
    socket.set_nonblocking(true)?;
    if !matches!(reader.fill_buf(), Err(error) if error.kind() == io::ErrorKind::WouldBlock) {
        return Ok(Report::Finished(Finished { end: End::Cancelled, elapsed: Duration::ZERO }));
    }

    let mut events = Events::new(UnixStream::from_std(socket.try_clone()?)?)?;
    let (mut command, sandbox_status) = command_for(&order, input)?;
    #[cfg(target_os = "linux")]
    let landlock = match &order.confinement {
        Some(Launch::Landlock { rules, spare_home, privileges }) => {
            let spare_home = spare_home.as_deref().map(std::path::Path::new);
            Some(Restriction::prepare(rules, spare_home, *privileges, &mut command)?)
        }
        _ => None,
    };
    let mut tree = match () {
        #[cfg(target_os = "linux")]
        () if let Some(landlock) = &landlock => landlock.within(|| Tree::start(command))?,
        () => Tree::start(command)?,
    };
    let sandbox_status = sandbox_status.map(|(reader, _)| reader);
    let started = Report::Started { group: tree.group().as_raw_pid() };
    events.abandoned = socket.write_all(&protocol::line(&started)).is_err();

    let mut finished = watch(&mut tree, &mut events, order.time_box).await;
    if !sweep(&mut tree, &mut events, order.polite).await {
        return Ok(Report::Survivors(tree.descendants().iter().map(|p| p.as_raw_pid()).collect()));
    }
    if let (Some(mut pipe), End::Exited(status)) = (sandbox_status, finished.end) {
        let mut said = vec![0; rustix::io::ioctl_fionread(&pipe)? as usize];
        pipe.read_exact(&mut said)?;
        if status != 0 && !String::from_utf8_lossy(&said).contains("exit-code") {
            return Ok(Report::SandboxFailed);
        }
        // Bubblewrap passes a fatal signal on as a shell would.
        if job::signal_name(status - 128).is_some() {
            finished.end = End::Signalled(status - 128);
        }
    }
    Ok(Report::Finished(finished))
}

type Pipe = (io::PipeReader, io::PipeWriter);

/// Under bubblewrap it comes with the pipe that says whether the job really ran.
fn command_for(order: &KeeperOrder, input: Vec<u8>) -> io::Result<(Command, Option<Pipe>)> {
    let mut command = Command::new(&order.program);
    let mut status = None;
    if let Some(Launch::Wrapper(wrapper, options)) = &order.confinement {
        command = Command::new(wrapper);
        command.args(options).arg(&order.program);
    } else if let Some(Launch::Bubblewrap(bubblewrap, options)) = &order.confinement {
        let (reader, writer) = io::pipe()?;
        rustix::io::fcntl_setfd(&writer, FdFlags::empty())?;
        command = Command::new(bubblewrap);
        command.args(options).arg("--json-status-fd").arg(writer.as_raw_fd().to_string());
        command.arg("--").arg(&order.program);
        status = Some((reader, writer));
    }
    command.args(&order.args).current_dir(&order.cwd).process_group(0).stdin(Stdio::null());
    if !input.is_empty() {
        let (reader, mut writer) = io::pipe()?;
        command.stdin(reader);
        // A job is free to leave its input unread, so neither blocking nor failing matters.
        std::thread::Builder::new().spawn(move || writer.write_all(&input))?;
    }
    Ok((command, status))
}

/// Waits for the job's first process to end, or for a reason to end it.
async fn watch(tree: &mut Tree, events: &mut Events, time_box: Duration) -> Finished {
    let upslope = rustix::process::getppid();
    let mut clock = Stopwatch::start();
    // While upslope is stopped nobody reads the output, which may hold the job up.
    let mut excused = Duration::ZERO;
    let mut last_tick = Duration::ZERO;
    let end = loop {
        let left = time_box.saturating_sub(clock.read().saturating_sub(excused));
        tree.reap();
        match tree.end() {
            Some(end) => break end,
            None if events.abandoned => break End::Cancelled,
            None if left.is_zero() => break End::TimedOut,
            None => {}
        }
        tokio::select! {
            _ = events.child.recv() => {}
            end = Events::stop(&mut events.socket, &mut events.abandoned, &mut events.signals) => {
                break end;
            }
            () = sleep(left.min(TICK)) => {
                let now = clock.read();
                if upslope.is_some_and(tree::is_stopped) {
                    excused += (now - last_tick).min(2 * TICK);
                }
                last_tick = now;
            }
        }
    };
    Finished { end, elapsed: clock.read() }
}

/// Ends whatever is left of the tree; false if something would not die.
async fn sweep(tree: &mut Tree, events: &mut Events, polite: Polite) -> bool {
    if tree.end().is_some() && events.gone_within(tree, LINGER).await {
        return true;
    }
    tree.signal(match polite {
        Polite::Term => Signal::TERM,
        Polite::Int => Signal::INT,
    });
    tree.signal(Signal::CONT);
    let grace = if events.abandoned { SHORT_GRACE } else { GRACE };
    if events.gone_within(tree, grace).await {
        return true;
    }
    // Again and again, since a process may fork between being listed and being killed.
    let deadline = Instant::now() + DYING;
    while Instant::now() < deadline {
        tree.kill();
        if events.gone_within(tree, Duration::from_millis(20)).await {
            return true;
        }
    }
    false
}

struct Events {
    socket: UnixStream,
    /// upslope has gone, or no longer waits for this job.
    abandoned: bool,
    child: unix::Signal,
    signals: [unix::Signal; 3],
}

impl Events {
    fn new(socket: UnixStream) -> io::Result<Events> {
        // Handling a signal also keeps the job from inheriting it as ignored, as under `nohup`.
        let signals = [
            unix::signal(SignalKind::terminate())?,
            unix::signal(SignalKind::interrupt())?,
            unix::signal(SignalKind::hangup())?,
        ];
        Ok(Events { socket, abandoned: false, child: unix::signal(SignalKind::child())?, signals })
    }

    async fn stop(
        socket: &mut UnixStream,
        abandoned: &mut bool,
        [terminate, interrupt, hangup]: &mut [unix::Signal; 3],
    ) -> End {
        tokio::select! {
            byte = socket.read_u8() => {
                *abandoned = byte.is_err();
                End::Cancelled
            }
            _ = terminate.recv() => End::Signalled(Signal::TERM.as_raw()),
            _ = interrupt.recv() => End::Signalled(Signal::INT.as_raw()),
            _ = hangup.recv() => End::Signalled(Signal::HUP.as_raw()),
        }
    }

    async fn gone_within(&mut self, tree: &mut Tree, time: Duration) -> bool {
        let mut deadline = Instant::now() + time;
        while tree.reap() {
            let now = Instant::now();
            if now >= deadline {
                return false;
            }
            tokio::select! {
                _ = self.child.recv() => {}
                // Members of a bare process group end without a signal to us.
                () = sleep_until(deadline.min(now + Duration::from_millis(20))) => {}
                byte = self.socket.read_u8(), if !self.abandoned => if byte.is_err() {
                    self.abandoned = true;
                    deadline = deadline.min(now + SHORT_GRACE);
                }
            }
        }
        true
    }
}
