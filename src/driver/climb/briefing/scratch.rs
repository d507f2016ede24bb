//! The places where an agent runs things: its own copy if it has a shell, the scratch copy of the
//! `run` tool, and the scratch folder, which lasts as long as the climb.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use crate::driver::climb::actions::Acting;
use crate::driver::climb::{Climb, has_shell};
use crate::driver::{CopyHandle, Session};
use crate::error::{Doing, Error, Kind, Result};
use crate::files;
use crate::plan::{AgentSpec, RunnerSpec};
use crate::process::End;
use crate::repo::Id;
use crate::scope::{read_script, scripts_behind};
use crate::slot::{FIRST_TIME_BOX, Order, Ran, Seeding, Slot};
use crate::text::{self, lazy_regex};
use crate::workspace::{self, Aside, Edit, Needs, Outputs};

const MOST_BYTES: u64 = 1 << 30;
const MOST_LISTED: usize = 20;

/// Without a sandbox, `run` would give an agent that has no shell the run of the machine. A host
/// has none, so there it could read `hide` paths in the eval's copy, which no shell here can.
pub(super) fn may_run(session: &Session, agent: &AgentSpec) -> bool {
    let work = &session.plan.work;
    let would_reveal = matches!(work.runner, RunnerSpec::Ssh { .. }) && !work.hide.is_empty();
    !would_reveal && (session.machine.rules.sandbox.is_some() || has_shell(session, agent))
}

/// The names in the scratch folder.
pub(super) fn listing(session: &Session) -> Result<String> {
    let paths = files::paths_in(&session.home.scratch())?;
    let names = paths.iter().filter_map(|path| path.file_name()).take(MOST_LISTED);
    Ok(names.map(|name| text::one_line(&name.to_string_lossy(), 60)).collect::<Vec<_>>().join(", "))
}

/// Empties the scratch folder if it has grown too large for its disk, and says whether it did.
fn make_room(session: &Session) -> Result<bool> {
    let folder = session.home.scratch();
    let sizes = WalkDir::new(&folder).into_iter().flatten().flat_map(|entry| entry.metadata());
    let bytes: u64 = sizes.filter(|found| found.is_file()).map(|found| found.len()).sum();
    let is_full =
        bytes > MOST_BYTES || bytes > 0 && workspace::check_room(&folder.join("a")).is_err();
    if is_full {
        files::remove(&folder)?;
    }
    files::make_private_folder(&folder).doing("make the scratch folder").map(|()| is_full)
}

/// Makes the eval work in the copy of an agent that has its own shell.
pub(crate) async fn equip_for(job: &Acting, agent: &AgentSpec, copy: &CopyHandle) -> Result<()> {
    let session = &job.climb.session;
    match has_shell(session, agent) && session.machine.runner.is_local() {
        true => equip(job, copy, None).await,
        false => Ok(()),
    }
}

/// `held` is the slot for `setup`, if one has been taken.
async fn equip(job: &Acting, copy: &CopyHandle, held: Option<&Slot>) -> Result<()> {
    let (climb, session) = (&job.climb, &job.climb.session);
    make_room(session)?;
    let needs = Needs {
        inputs: climb.facts.inputs.clone(),
        // The holdout's data may lie beside the eval's.
        takes_whole_folders: climb.target.holdout.is_none(),
        outputs: Outputs::new(&climb.facts.outputs),
        is_sandboxed: session.machine.rules.sandbox.is_some(),
    };
    let commands = workspace::Commands::of(&session.plan.work);
    let (for_equipping, setup) = (commands.clone(), commands.setup.clone());
    let is_due = copy.with(move |copy| copy.equip(needs, for_equipping)).await?;
    let Some(setup) = setup.filter(|_| is_due) else { return Ok(()) };

    let taken = if held.is_none() { Some(climb.copies.slot().await) } else { None };
    let slot = held.or(taken.as_deref()).expect("it is one or the other");
    let is_taken_over = match slot.local_copy() {
        Some(name) => copy.with(move |copy| copy.take_over_setup(&name, commands)).await?,
        None => false,
    };
    // Unconfined, it could point what is installed for the eval at this copy.
    let is_harmless = match slot.host() {
        Some(_) => stays_in_copy(&with_scripts(climb, &setup)?),
        None => session.machine.rules.sandbox.is_some(),
    };
    if !is_taken_over && is_harmless {
        let seeding = any_seed();
        let progress = |line: &str| job.activity.say(line);
        let order = order(&session.base.start, &seeding, &setup, FIRST_TIME_BOX, &progress);
        let ran = run_in(climb, (slot, copy), &[], &order, &session.cancel).await?;
        match ran.end {
            End::Cancelled => return Err(Error::interrupted()),
            End::Exited(0) => {}
            end => session.warn(format!(
                "`setup` fails in an agent's copy ({end}: {}), which has no secret and nothing \
                 hidden. The agent can still try the eval, but not run it by hand",
                ran.last_words()
            )),
        }
    }
    copy.with(|copy| copy.accept_setup()).await
}

/// Whether `setup` installs no package, or only into an environment of the copy's own.
fn stays_in_copy(setup: &str) -> bool {
    lazy_regex!(
        INSTALLS =
            r"\bpip3?\s+install\b|\bsetup\.py\b|\bdevelop\b|\b(?:make|cargo|go)\b.*\binstall\b"
    );
    !INSTALLS.is_match(setup) || setup.contains("venv")
}

/// Where an agent's commands run during one call. It is made ready for the first.
pub(super) struct ScratchCopy {
    pub job: Acting,
    pub agents_copy: CopyHandle,
    /// The commit that the agent started from.
    pub files: Id,
    /// The copies that have been made ready for this call.
    pub ready: tokio::sync::Mutex<BTreeSet<PathBuf>>,
}

impl ScratchCopy {
    /// `commit` holds `edit`. The inner error is this command's alone, and the climb can go on.
    pub(super) async fn run(
        &self,
        (commit, edit): (Id, Edit),
        command: &str,
        time_box: Duration,
        cancel: &CancellationToken,
    ) -> Result<Result<Ran>> {
        let (job, climb, unseen) = (&self.job, &self.job.climb, holdouts_own(&self.job.climb)?);
        let Some(slot) = cancel.run_until_cancelled(climb.copies.slot()).await else {
            return Ok(Err(Error::interrupted()));
        };
        let copy =
            &climb.copies.scratch_copy(&self.agents_copy, unseen.clone(), slot.host()).await?;
        let mut ready = self.ready.lock().await;
        if !ready.contains(&copy.root) {
            match equip(job, copy, Some(&slot)).await {
                // A lost link is no reason to end the climb.
                Err(error) if slot.host().is_some() && error.kind == Kind::Failed => {
                    return Ok(Err(error));
                }
                equipped => equipped?,
            }
            copy.reset(&self.files, &self.files).await?;
            ready.insert(copy.root.clone());
        }
        drop(ready);
        let (session, progress) = (&climb.session, |line: &str| job.activity.say(line));
        // As in a terminal, a line that fails does not end the others.
        let (command, seeding) = (format!("set +e; {command}"), any_seed());
        let order =
            Order { cycle: job.attempt, ..order(&commit, &seeding, &command, time_box, &progress) };

        let (to, from) = (commit.clone(), self.agents_copy.root.clone());
        copy.with(move |copy| copy.follow(&to, &from, &edit)).await?;
        let mut ran = run_in(climb, (&slot, copy), &unseen, &order, cancel).await;
        if ran.is_err() && slot.host().is_some() {
            // The host may have lost what the copy needs.
            self.ready.lock().await.remove(&copy.root);
            climb.copies.discard_scratch(&self.agents_copy, copy).await?;
        } else if workspace::check_room(&copy.root).is_err() {
            copy.reset(&self.files, &self.files).await?;
        }
        if let (true, Ok(ran)) = (make_room(session)?, &mut ran) {
            ran.output += "\n[$UPSLOPE_SCRATCH took too much space, and has been emptied.]";
        }
        Ok(ran)
    }
}

/// Runs a command of the agent's, or `setup`, in a copy that lacks `unseen`.
async fn run_in(
    climb: &Climb,
    (slot, copy): (&Slot, &CopyHandle),
    unseen: &[PathBuf],
    order: &Order<'_>,
    cancel: &CancellationToken,
) -> Result<Ran> {
    let (session, work) = (&climb.session, &climb.session.plan.work);
    let building = work.setup.iter().chain(&work.compile).map(|step| with_scripts(climb, step));
    let aside = Aside {
        copy: &copy.root,
        hides_history: copy.hides_history,
        unseen,
        command: order.command,
        building: &building.collect::<Result<Vec<_>>>()?.join("\n"),
        eval: &with_scripts(climb, &climb.target.eval)?,
    };
    slot.run_aside(&aside, &session.home.scratch(), order, cancel).await
}

pub(super) fn any_seed() -> Seeding {
    Seeding { seed: fastrand::u32(1..1 << 31), ..Seeding::default() }
}

pub(super) fn order<'a>(
    commit: &'a Id,
    seeding: &'a Seeding,
    command: &'a str,
    time_box: Duration,
    progress: &'a (dyn Fn(&str) + Send + Sync),
) -> Order<'a> {
    let (beside, reads, outputs) = Default::default();
    Order { commit, cycle: 0, seeding, command, time_box, beside, reads, outputs, progress }
}

fn scripts_of(climb: &Climb, command: &str) -> Result<BTreeSet<PathBuf>> {
    scripts_behind(command, &climb.target.metric, &climb.session.repo, &read_script)
}

/// The command, and the text of the scripts that it runs.
pub(super) fn with_scripts(climb: &Climb, command: &str) -> Result<String> {
    let mut texts = vec![command.to_owned()];
    for script in scripts_of(climb, command)? {
        texts.extend(read_script(&script)?);
    }
    Ok(texts.join("\n"))
}

/// The scripts that only the holdout runs, from the top of the checkout if they are in it.
fn holdouts_own(climb: &Climb) -> Result<Vec<PathBuf>> {
    let (target, work) = (&climb.target, &climb.session.plan.work);
    let Some(holdout) = &target.holdout else { return Ok(Vec::new()) };
    let mut scripts = scripts_of(climb, holdout)?;
    let others = [&target.guard, &work.setup, &work.compile].into_iter().flatten();
    for command in others.chain([&target.eval]) {
        scripts = &scripts - &scripts_of(climb, command)?;
    }
    let root = &climb.session.repo.root;
    let scripts = scripts.iter().map(|script| script.strip_prefix(root).unwrap_or(script));
    Ok(scripts.filter(|path| !climb.copies.scope.names(path)).map(PathBuf::from).collect())
}
