//! Starts a climb, or takes one up where it stopped.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::{admit, agents, history, spare};
use crate::driver::control::{inbox, live, notify};
use crate::driver::{
    Notice, Observer, Session, branch, check_unchanged, measure_of, prose, push, recall,
};
use crate::error::{Error, Result};
use crate::journal::{Earlier, Event, Home, Journal, Settings, State, Tsv};
use crate::plan::{self, AgentSpec, Flags, Plan, Stored};
use crate::process;
use crate::repo::Repo;
use crate::runner;
use crate::secrets::Secrets;
use crate::slot::Machine;
use crate::text::digest;
use crate::workspace::{self, Base, Commands, InPlace, SandboxRules};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Climb or build.
    Work,
    /// Measure a climb that exists; no agent is needed.
    Verify,
    /// Take a keep out of a climb that is not running; no agent is needed.
    Drop,
    /// Try a start in a home of its own, with no branch and no log; no agent is called.
    Rehearse,
}

pub struct Opening {
    pub repo: Repo,
    pub plan: Plan,
    pub flags: Flags,
    pub purpose: Purpose,
    pub fresh: bool,
    /// Agents to check besides those of the plan's keys.
    pub more_agents: Vec<AgentSpec>,
}

impl Session {
    pub async fn open(
        opening: Opening,
        observer: Observer,
        cancel: CancellationToken,
    ) -> Result<Arc<Session>> {
        let Opening { repo, mut plan, flags, purpose, fresh, more_agents } = opening;
        let (repo, began) = (Arc::new(repo), Instant::now());
        let name = if purpose == Purpose::Rehearse { Home::REHEARSAL } else { &plan.work.name };
        let home = Home::of(&repo, name);
        let log = admit::log_path(&plan, &repo)?;
        push::check(&plan.work, &repo)?;
        let mut locks = vec![home.lock()?];
        if purpose != Purpose::Rehearse {
            locks.push(admit::lock_log(&repo, &log)?);
        }
        inbox::drop_stale(&home)?;
        process::wait_for_leftovers(&home.keepers()).await?;
        InPlace::recover(&repo)?;

        let mut earlier = match fresh || purpose == Purpose::Rehearse {
            true => None,
            false => Journal::open(&home.journal())?.filter(|journal| !journal.state().is_void()),
        };
        let mut warnings = Vec::new();
        let mut pushed = None;
        if purpose == Purpose::Work && !fresh {
            let here = earlier.as_ref().map(Journal::state);
            match push::history::fetch(&plan, &repo, &cancel).await {
                Ok(Some(commit)) => pushed = push::history::to_take_up(&repo, commit, here)?,
                Ok(None) => {}
                Err(error) => {
                    warnings.push(format!("A pushed climb cannot be looked for: {error}"))
                }
            }
            earlier.take_if(|_| pushed.is_some());
        }
        let state = earlier.as_ref().map(Journal::state);
        let elsewhere = pushed.as_ref().map(|pushed| &pushed.climb);
        let used = elsewhere
            .map(|climb| &climb.so_far)
            .or(state.and_then(|state| state.start.earlier.as_ref()));
        used.filter(|_| purpose == Purpose::Work)
            .into_iter()
            .for_each(|used| count_on_from(used, &mut plan));
        if let (Some(state), Purpose::Work) = (state, purpose) {
            push::check_start(&plan.work, state)?;
        }
        let (scope, added) = admit::scope(&plan, &repo, state, &log)?;
        if let Some((climb, target)) = elsewhere.zip(plan.target.as_ref()) {
            check_unchanged(&climb.measure, &measure_of(target, &scope, &repo)?).map_err(
                |error| {
                    error.fix(format!(
                        "change it back, or delete the remote's branch upslope/{} to start anew",
                        home.name
                    ))
                },
            )?;
        }
        let versions = choose_agents(&mut plan, state, purpose, more_agents, &repo).await?;
        let sandbox = match plan.work.sandbox {
            true => process::sandbox_works().await,
            false => Err("the plan says `sandbox: false`".to_owned()),
        };
        let secrets = Arc::new(Secrets::of(&repo, &plan)?);
        let settings = settings(&plan, flags, versions, sandbox.is_ok(), &repo, &secrets)?;

        // Nothing above has changed the climb, so a refusal there costs nothing.
        let snapshot = repo.snapshot(&added)?;
        let resumed = (earlier.is_some() && purpose == Purpose::Work).then(|| settings.clone());
        let is_new = earlier.is_none();
        if is_new {
            spare::choose_copies(&repo, &home, &plan, (purpose, fresh)).await?;
        }
        let (journal, mut said) = match earlier {
            Some(journal) => (journal, Vec::new()),
            None => history::begin(&repo, &home, &snapshot, settings, purpose, elsewhere)?,
        };
        let state = journal.state();
        home.make()?;

        let copies = workspace::folder_for(&repo.root, &home.folder)?;
        let trees = (&state.start.commit, &snapshot.tree);
        let is_log = |path: &Path| Tsv::owns(&log, &repo.root.join(path));
        let base =
            Base::freeze(repo.clone(), &copies, trees, &scope, &is_log, &plan, sandbox.is_ok())?;
        let base = Arc::new(base);
        if is_new && Commands::of(&plan.work).are_any() && base.vet_spare_copies(&plan)? {
            said.push("The last trial's copy is set up already; `upslope clean` removes it".into());
        }
        let runner = runner::of(&plan.work, &repo, &base.folder)?;
        cancel.run_until_cancelled(runner.check()).await.ok_or_else(Error::interrupted)??;
        runner.cancel_leftovers().await?;
        let listener = observer.clone();
        let machine = Machine {
            evals: AtomicU64::new(0),
            tell: Box::new(move |line| listener(Notice::Info(line))),
            base: base.clone(),
            rules: SandboxRules::new(sandbox.clone().ok(), &base, &scope, &log)?,
            work: plan.work.clone(),
            runner,
            secrets: secrets.clone(),
            cancel: cancel.clone(),
        };

        let is_work = purpose == Purpose::Work;
        let session = Arc::new(Session {
            board: Arc::new(live::Board::resume(&home, state.elapsed)?),
            calls_made: AtomicU64::new(state.calls),
            notifier: notify::Notifier::new(plan.work.notify.clone().filter(|_| is_work)),
            remote: plan
                .work
                .push
                .clone()
                .filter(|_| is_work || purpose == Purpose::Drop)
                .map(push::Remote::new),
            to_take_up: Mutex::new(elsewhere.cloned()),
            prose: Mutex::new(prose::Prose::resume(&home, &plan)?),
            tsv: Mutex::new(Tsv::at(log.clone())),
            journal: Mutex::new((journal, None)),
            machine: Arc::new(machine),
            roster: Default::default(),
            control: Default::default(),
            measured: Default::default(),
            asking: Default::default(),
            _locks: locks,
            plan,
            purpose,
            repo,
            home,
            base,
            secrets,
            cancel,
            observer,
        });
        if purpose != Purpose::Rehearse {
            session.pin("start", &session.base.start)?;
            pushed.iter().try_for_each(|pushed| session.go_on_from(pushed))?;
            Tsv::exclude(&log, &session.repo)?;
            branch::catch_up(&session)?;
        }
        // Last, so that a start that fails leaves standing how the climb last ended.
        if let Some(settings) = resumed {
            session.log_lost_calls()?;
            session.record(Event::Resumed(Box::new(settings)))?;
        }
        said.into_iter().for_each(|line| session.tell(line));
        warnings.into_iter().for_each(|warning| session.warn(warning));
        if let Some(why) = sandbox.err().filter(|_| purpose != Purpose::Verify) {
            session.warn(format!("Agents and evals are not confined: {why}"));
        }
        session.board.change(|live| live.elapsed += began.elapsed().as_secs_f64());
        session.introduce_hosts(&scope);
        session.start_ticker();
        session.start_pushing();
        Ok(session)
    }
}

/// A nightly job runs the same plan each time, so its limits count from where it takes over.
fn count_on_from(used: &Earlier, plan: &mut Plan) {
    let (budget, target) = (&mut plan.work.budget, plan.target.as_mut());
    budget.time = budget.time.map(|time| time + Duration::from_secs_f64(used.seconds));
    budget.dollars = budget.dollars.map(|dollars| dollars + used.spend.known_dollars);
    budget.tokens = budget.tokens.map(|tokens| tokens + used.spend.known_tokens);
    if let Some(target) = target {
        target.cycles = target.cycles.map(|cycles| cycles.saturating_add(used.cycles));
    }
}

/// Fills in the plan's agents and checks that they work. Returns their versions.
async fn choose_agents(
    plan: &mut Plan,
    earlier: Option<&State>,
    purpose: Purpose,
    more: Vec<AgentSpec>,
    repo: &Repo,
) -> Result<BTreeMap<String, String>> {
    let before = earlier.map(|state| recall(state, repo)).transpose()?;
    agents::choose(&mut plan.work, before.as_ref().map(|before| &before.plan.work))?;
    if purpose != Purpose::Work {
        return Ok(BTreeMap::new());
    }
    agents::check(&[agents::all_of(&plan.work), more].concat(), &plan.work, &repo.folder()).await
}

fn settings(
    plan: &Plan,
    flags: Flags,
    agents: BTreeMap<String, String>,
    sandboxed: bool,
    repo: &Repo,
    secrets: &Secrets,
) -> Result<Settings> {
    let source = plan.source.as_deref();
    let relative = |path: &Path| path.strip_prefix(repo.folder()).unwrap_or(path).to_owned();
    let text = source.map(plan::read).transpose()?;
    let stored = Stored {
        plan: Plan { prose: String::new(), source: source.map(relative), ..plan.clone() },
        written: source.map(plan::written).transpose()?.unwrap_or_default(),
        flags,
    };
    Ok(Settings {
        plan_digest: text.map(|text| digest(text.as_bytes())),
        agents: agents.iter().map(|(name, is)| (secrets.mask(name), secrets.mask(is))).collect(),
        sandboxed,
        machine: Some(crate::process::describe_machine()),
        ..secrets.mask_for_later(&stored)?.settings()?
    })
}
