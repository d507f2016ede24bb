//! Starts a climb, or takes one up where it stopped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use super::{Observer, Session, agents, guidance, history, inbox, live, measure, notify, push};
use crate::copy::{self, Base, Fences, InPlace};
use crate::error::{Error, Result};
use crate::eval::Rig;
use crate::eval::slurm::Slurm;
use crate::journal::{Event, Home, Journal, Settings, State, Tsv, place_of};
use crate::plan::{self, AgentSpec, Flags, Plan, Runner};
use crate::process;
use crate::repo::Repo;
use crate::scope::{Scope, normalise, read_script};
use crate::secrets::Secrets;
use crate::text::digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Climb or build.
    Work,
    /// Measure a climb that exists; no agent is needed.
    Verify,
    /// Try a start in a home of its own, with no branch and no log.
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
    pub observer: Observer,
    pub cancel: CancellationToken,
}

impl Session {
    pub async fn open(opening: Opening) -> Result<Arc<Session>> {
        let Opening { repo, mut plan, flags, purpose, fresh, more_agents, observer, cancel } =
            opening;
        let repo = Arc::new(repo);
        let name = if purpose == Purpose::Rehearse { Home::REHEARSAL } else { &plan.work.name };
        let home = Home::of(&repo, name);
        let log = log_path(&plan, &repo)?;
        push::check(&plan.work, &repo)?;
        let lock = home.lock()?;
        process::wait_for_leftovers(&home.keepers()).await?;
        InPlace::recover(&repo)?;

        let earlier = match fresh || purpose == Purpose::Rehearse {
            true => None,
            false => Journal::open(&home.journal())?.filter(|journal| !journal.state().is_void()),
        };
        let state = earlier.as_ref().map(Journal::state);
        let untracked = repo.untracked()?;
        let (scope, present) = scope_of(&plan, &repo, &untracked)?;
        match state {
            Some(state) => check_same_climb(state, &plan, &scope, &repo)?,
            None if plan.build.is_none() => scope.check_files(&repo, &present)?,
            None => {}
        }
        let work_before = state.map(|state| Secrets::unmask_all(&state.settings.plan.work));
        agents::choose(&mut plan.work, work_before.transpose()?.as_ref())?;
        let mut versions = BTreeMap::new();
        if purpose != Purpose::Verify {
            let all = [agents::all_of(&plan.work), more_agents].concat();
            versions = agents::check(&all, &plan.work, &repo.folder()).await?;
        }
        if purpose == Purpose::Work {
            refuse_shared_log(&repo, &home, &log)?;
        }
        let no_sandbox = match plan.work.sandbox {
            true => process::sandbox_works().await.err(),
            false => Some("the plan says `sandbox: false`".to_owned()),
        };
        let secrets = Arc::new(secrets_of(&repo)?);
        let settings = settings(&plan, flags, versions, no_sandbox.is_none(), &repo, &secrets)?;

        let is_target = |path: &&PathBuf| plan.target.is_some() && scope.is_editable(path);
        let named = scope.named_files().iter().filter(|path| repo.root.join(path).is_file());
        let added = untracked.iter().filter(is_target).chain(named);
        let added = added.filter(|path| !Tsv::owns(&log, &repo.root.join(path)));
        let snapshot = repo.snapshot(&added.cloned().collect::<Vec<_>>())?;
        let copies = copy::folder_for(&repo.root, &home.folder)?;
        let mut said = Vec::new();
        let journal = match earlier {
            Some(mut journal) if purpose == Purpose::Work => {
                let elapsed = journal.state().elapsed;
                journal.append(Event::Resumed(Box::new(settings)), elapsed)?;
                journal
            }
            Some(journal) => journal,
            None => {
                let start = history::start(&repo, &snapshot, settings)?;
                said = history::clear(&repo, &home, purpose)?;
                copy::remove(&copies)?;
                home.make()?;
                Journal::create(&home.journal(), start)?
            }
        };
        let state = journal.state();
        home.make()?;
        inbox::drop_stale(&home)?;

        let trees = (&state.start.commit, &snapshot.tree);
        let is_log = |path: &Path| Tsv::owns(&log, &repo.root.join(path));
        let base = Arc::new(Base::freeze(repo.clone(), &copies, trees, &scope, &is_log)?);
        let slurm = match &plan.work.runner {
            Runner::Local => None,
            Runner::Slurm(options) => {
                let slurm = slurm_of(options, &base.folder);
                slurm.check().await?;
                slurm.cancel_leftovers().await?;
                Some(slurm)
            }
        };
        let fences = Fences::new(no_sandbox.is_none(), &base, &scope, &log)?;
        let (work, secrets_of_rig) = (plan.work.clone(), secrets.clone());
        let rig = Rig {
            base: base.clone(),
            fences,
            work,
            slurm,
            secrets: secrets_of_rig,
            cancel: cancel.clone(),
        };

        let is_work = purpose == Purpose::Work;
        let session = Arc::new(Session {
            board: Arc::new(live::Board::resume(&home, state.elapsed)?),
            calls_made: AtomicU64::new(state.calls),
            notifier: notify::Notifier::new(plan.work.notify.clone().filter(|_| is_work)),
            remote: plan.work.push.clone().filter(|_| is_work).map(push::Remote::new),
            prose: Mutex::new(guidance::Prose::new(&plan.prose)),
            tsv: Mutex::new(Tsv::at(log.clone())),
            journal: Mutex::new(journal),
            rig: Arc::new(rig),
            roster: Default::default(),
            control: Default::default(),
            asking: Default::default(),
            _lock: lock,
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
            Tsv::exclude(&log, &session.repo)?;
            history::catch_up(&session)?;
        }
        said.into_iter().for_each(|line| session.tell(line));
        if let Some(why) = no_sandbox.filter(|_| purpose != Purpose::Verify) {
            session.warn(format!("Agents and evals are not confined: {why}"));
        }
        session.start_ticker();
        session.start_pushing();
        Ok(session)
    }
}

/// The scheduler for the climb whose copies are in `copies`.
pub fn slurm_of(options: &[String], copies: &Path) -> Slurm {
    let tag = digest(copies.file_name().unwrap_or_default().as_encoded_bytes());
    Slurm::new(options.to_vec(), &tag[..12], &copies.join("slurm"))
}

/// The scope by the checkout as it is now, and the files there that git does not ignore.
fn scope_of(plan: &Plan, repo: &Repo, untracked: &[PathBuf]) -> Result<(Scope, Vec<PathBuf>)> {
    let Some(target) = &plan.target else { return Ok((Scope::of_build(plan, repo)?, Vec::new())) };
    let mut present: Vec<PathBuf> = repo.listing()?.tracked.into_iter().collect();
    present.extend_from_slice(untracked);
    let scope = Scope::of_climb(plan, target, repo, &present, &read_script)?;
    let named = scope.named_files().iter().filter(|path| repo.root.join(path).is_file());
    present.extend(named.cloned());
    Ok((scope, present))
}

fn check_same_climb(state: &State, plan: &Plan, scope: &Scope, repo: &Repo) -> Result<()> {
    if state.start.place != place_of(repo) {
        let name = state.name();
        return Err(Error::usage(format!("a climb named `{name}` was started in another folder"))
            .fix("give this one its own `name:`, or archive the other with `--fresh`"));
    }
    match (&state.facts, &plan.target) {
        (Some(facts), Some(target)) => {
            measure::check_unchanged(&facts.measure, &measure::measure_of(target, scope, repo)?)
        }
        _ => Ok(()),
    }
}

fn log_path(plan: &Plan, repo: &Repo) -> Result<PathBuf> {
    let log = normalise(&repo.folder().join(&plan.work.log));
    let shown = plan.work.log.display();
    if log.is_dir() {
        return Err(Error::usage(format!("the log's path, {shown}, is a folder"))
            .fix(format!("name a file, as in `log: {shown}/optimize_results.tsv`")));
    }
    match log.strip_prefix(&repo.root) {
        Ok(inside) if repo.is_tracked(inside)? => {
            Err(Error::usage(format!("git tracks {shown}, and upslope changes no tracked file"))
                .fix(format!("add a `log:` line with another path, or `git rm --cached {shown}`")))
        }
        _ => Ok(log),
    }
}

fn refuse_shared_log(repo: &Repo, own: &Home, log: &Path) -> Result<()> {
    for home in Home::list(repo)?.into_iter().filter(|home| home != own) {
        let Some(other) = home.is_running()?.then(|| home.state()).transpose()?.flatten() else {
            continue;
        };
        let theirs = normalise(&repo.folder().join(&other.settings.plan.work.log));
        if other.start.place == place_of(repo) && theirs == log {
            let cause = format!("the climb `{}` is already running with this log", home.name);
            return Err(Error::failed(cause).fix("give this climb a `log:` of its own"));
        }
    }
    Ok(())
}

fn secrets_of(repo: &Repo) -> Result<Secrets> {
    let mut secrets = Secrets::from_env();
    for folder in repo.prefix.ancestors().map(|folder| repo.root.join(folder)) {
        for name in [".env", ".env.local"] {
            if let Some(text) = read_script(&folder.join(name))? {
                secrets = secrets.also_from_dotenv(&text);
            }
        }
    }
    Ok(secrets)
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
    secrets.mask_all(&Settings {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        plan: Plan { prose: String::new(), source: source.map(relative), ..plan.clone() },
        plan_digest: text.map(|text| digest(text.as_bytes())),
        written: source.map(plan::written).transpose()?.unwrap_or_default(),
        flags,
        agents: agents.into_iter().map(|(name, version)| (secrets.mask(&name), version)).collect(),
        sandboxed,
    })
}
