//! What the commands that run evals share: a runtime, signals, the trace, and a session.

use std::fs::{self, OpenOptions};
use std::sync::{Arc, Mutex};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::console::Console;
use super::outbox;
use super::which::Found;
use crate::driver::{Cause, Opening, Purpose, Session, recall};
use crate::error::{Doing, Error, Result};
use crate::journal::Home;
use crate::process;
use crate::repo::Repo;

pub(super) fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start the runtime")
}

/// For more work on a climb, by the plan as it last ran.
pub(super) fn again(Found { repo, state, .. }: Found, purpose: Purpose) -> Result<Opening> {
    let mut plan = recall(&state, &repo)?.plan;
    plan.source = plan.source.map(|path| repo.folder().join(path)).filter(|path| path.exists());
    plan.target.iter_mut().for_each(|target| target.prompt = None);
    let (flags, more_agents) = Default::default();
    Ok(Opening { repo, plan, flags, purpose, fresh: false, more_agents })
}

/// Opens the session, does `work`, and closes it whatever happens.
pub(super) fn run(
    opening: Opening,
    work: impl AsyncFnOnce(Arc<Session>, &Console) -> Result<Cause>,
) -> Result<(Arc<Session>, Cause)> {
    let git_dir = opening.repo.git_dir.clone();
    let console = Console::new(&opening.plan, opening.purpose == Purpose::Work);
    let cancel = cancel_on_signals()?;
    let outcome = runtime()?.block_on(async {
        let open = Session::open(opening, console.observer(), cancel.clone());
        let opened = cancel.run_until_cancelled(open).await;
        let session = opened.ok_or_else(Error::interrupted)??;
        session.plan.target.iter().filter_map(|it| it.cycles).for_each(|all| console.count_to(all));
        let _in_use = super::clean::label(&session.base.folder, &session.home)?;
        trace_to(&session.home)?;
        let _awake = process::stay_awake();
        let outcome = work(session.clone(), &console).await;
        let closed = session.close(outcome).await;
        if closed.is_ok() && cancel.is_cancelled() {
            outbox::hurry();
        }
        closed.map(|cause| (session, cause))
    });
    console.finish();
    // After a move, whatever failed first is only a symptom.
    outcome.or_else(|error| Repo::check_unmoved(&git_dir).and(Err(error)))
}

/// On a thread that outlives the work, since a signal must also end the wait for a reader.
fn cancel_on_signals() -> Result<CancellationToken> {
    let (cancel, listener) = (CancellationToken::new(), runtime()?);
    let hangup = (!ignores_hangup()).then(SignalKind::hangup);
    for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
        let _inside = listener.enter();
        let (mut signals, cancel) = (signal(kind).doing("listen for signals")?, cancel.clone());
        listener.spawn(async move {
            signals.recv().await;
            cancel.cancel();
            outbox::hurry();
        });
    }
    std::thread::spawn(move || listener.block_on(std::future::pending::<()>()));
    Ok(cancel)
}

/// As under `nohup`, which a handler would undo.
fn ignores_hangup() -> bool {
    // SAFETY: with no new action, this only reads the current one into a plain C struct.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// The trace holds the latest process's detail; the journal has the lasting record.
fn trace_to(home: &Home) -> Result<()> {
    let file = fs::write(home.trace(), "")
        .and_then(|()| OpenOptions::new().append(true).open(home.trace()));
    let subscriber = tracing_subscriber::fmt()
        .with_writer(Mutex::new(file.doing("open the trace")?))
        .with_max_level(tracing::Level::DEBUG)
        .log_internal_errors(false)
        .finish();
    // Libraries would add their requests, which are not masked.
    let own =
        tracing_subscriber::filter::Targets::new().with_target("upslope", tracing::Level::DEBUG);
    tracing::subscriber::set_global_default(tracing_subscriber::layer::SubscriberExt::with(
        subscriber, own,
    ))
    .doing("start the trace")
}
