//! `verify`: the gate, the builders' tool, and the guard on the scripts that it runs.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use async_trait::async_trait;

use super::{Build, Doing};
use crate::agent::{ToolHost, ToolSpec};
use crate::driver::{Activity, CopyHandle};
use crate::engine::JobEnd;
use crate::error::{Error, Result};
use crate::gate::task::Check;
use crate::journal::build::{FirstVerify, Objection, Task, TaskAttempt, TaskOrigin};
use crate::process::{End, which};
use crate::repo::{Changes, Id};
use crate::scope::scripts_behind;
use crate::slot::{FIRST_TIME_BOX, Order, Ran, Seeding};
use crate::text::{self, lazy_regex};

/// A suite grows with the build, so its first length says little.
const SHORTEST_TIME_BOX: Duration = Duration::from_secs(600);
/// How a shell exits when it finds no such command.
const NOT_FOUND: i32 = 127;
const MOST_TOOL_RUNS: u32 = 20;
const LONGEST_OUTPUT: usize = 4000;

// Tells a check from the program that it checks, which `verify` also runs.
lazy_regex!(CHECK = r"(?i)(^|[/_.-])(test|check|verif|valid|lint|ci\b|spec\b|smoke|eval|bench)");

impl Build {
    pub(super) async fn verify_the_start(&self) -> Result<FirstVerify> {
        let activity = self.session.board.begin("running `verify` before any task");
        let time_box = self.own_timeout().unwrap_or(FIRST_TIME_BOX);
        let ran = self.run_on(&self.head(), &self.keys.verify, time_box, &activity).await?;
        self.refuse_missing_program(&ran)?;
        if !ran.end.success() {
            self.session.tell(format!(
                "`verify` fails before any task ({}: {}). It must pass after each task, the first too.",
                ran.end,
                ran.last_words()
            ));
        }
        Ok(FirstVerify { passed: ran.end.success(), seconds: ran.seconds })
    }

    /// A task can write a script, but it puts no program on the PATH, unless through `setup` or
    /// a command that sets the environment.
    fn refuse_missing_program(&self, ran: &Ran) -> Result<()> {
        if ran.end != End::Exited(NOT_FOUND) || self.session.plan.work.setup.is_some() {
            return Ok(());
        }
        let commands = self.keys.verify.split(['&', '|', ';', '\n', '(']);
        let missing = commands
            .filter_map(|command| command.split_whitespace().next())
            .take_while(|word| ![".", "source", "export"].contains(word) && !word.contains("PATH="))
            .filter(|word| !word.contains('/') && ran.output.contains(&format!(" {word}: ")))
            .find(|word| which(word).is_none());
        let Some(program) = missing else { return Ok(()) };
        Err(Error::usage(format!("`verify` runs `{program}`, which is not on the PATH"))
            .fix("correct the `verify` command, or install the program; then `upslope build`"))
    }

    /// With a target, `timeout` was chosen for the eval.
    fn own_timeout(&self) -> Option<Duration> {
        self.session.plan.work.timeout.filter(|_| self.session.plan.target.is_none())
    }

    pub(super) async fn run_on(
        &self,
        commit: &Id,
        command: &str,
        time_box: Duration,
        activity: &Activity,
    ) -> Result<Ran> {
        let progress = &|line: &str| activity.say(line);
        let (beside, reads, outputs) = (None, None, None);
        let seeding = &Seeding { seed: fastrand::u32(1..1 << 31), ..Seeding::default() };
        let order = Order {
            commit,
            seeding,
            cycle: 0,
            command,
            time_box,
            beside,
            reads,
            outputs,
            progress,
        };
        self.copies.slot().await.run(&order).await
    }

    /// How `verify` fails on the commit, if it does.
    pub(super) async fn run_verify(&self, commit: &Id, at: &Activity) -> Result<Option<String>> {
        let learnt = Duration::from_secs_f64(self.progress(|at| at.first_verify.seconds) * 3.0);
        let shortest = self.session.plan.work.timeout.unwrap_or(SHORTEST_TIME_BOX);
        let time_box = self.own_timeout().unwrap_or(learnt.max(shortest));
        let ran = self.run_on(commit, &self.keys.verify, time_box, at).await?;
        self.refuse_missing_program(&ran)?;
        let output = text::tail(ran.output.trim_end(), LONGEST_OUTPUT);
        let failure = format!("({}): {}\n\n{output}", ran.end, ran.last_words());
        Ok((!ran.end.success()).then(|| failure.trim_end().to_owned()))
    }

    /// What puts back each of the user's checks that differs in `commit`.
    fn original_checks(&self, task: &Task, commit: &Id) -> Result<Changes> {
        let (repo, start) = (&self.session.repo, &self.session.base.start);
        let mut originals = Changes::new();
        for path in self.scripts_at(start)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let mentions = |text: &str| text.to_lowercase().contains(&name);
            let permits = |task: &Task| {
                let text = format!("{}\n{}", task.title, task.details).to_lowercase();
                let mut permissions = text.split("(may change").skip(1);
                task.origin == TaskOrigin::Listed
                    && permissions.any(|rest| rest.split(')').next().is_some_and(mentions))
            };
            let is_whole_check = mentions(&self.keys.verify)
                && !self.keys.verify.contains(['|', '$', '>'])
                && self.progress(|at| {
                    !at.tasks.iter().any(|t| t.is_of_the_list() && mentions(&t.title))
                });
            if permits(task) || !(is_whole_check || CHECK.is_match(&path.to_string_lossy())) {
                continue;
            }
            let permitted = self.progress(|at| {
                let landed = at.done().chain(&at.held).map(|outcome| &outcome.attempt);
                let last = landed.filter(|done| at.task(done.task).is_some_and(permits)).last();
                last.map(|done| done.commit.clone())
            });
            let original = repo.entry(permitted.as_ref().unwrap_or(start), &path)?;
            if original != repo.entry(commit, &path)? {
                originals.insert(path, original);
            }
        }
        Ok(originals)
    }

    /// The scripts that `verify` runs at `from` and that `to` changes, for reviewer and user.
    pub(super) fn changed_scripts(&self, from: &Id, to: &Id) -> Result<Vec<String>> {
        let changes = self.session.repo.changes(from, to)?;
        let scripts = if changes.is_empty() { Vec::new() } else { self.scripts_at(from)? };
        let changed = scripts.into_iter().filter(|path| changes.contains_key(path));
        Ok(changed.map(|path| path.display().to_string()).collect())
    }

    pub(super) fn scripts_at(&self, commit: &Id) -> Result<Vec<PathBuf>> {
        let (repo, base) = (&self.session.repo, &self.session.base);
        let inside = |path: &Path| path.strip_prefix(&repo.root).ok().map(Path::to_owned);
        let read = |path: &Path| match inside(path).filter(|path| *path != Path::new("")) {
            Some(path) => base.text_of(commit, &path),
            None => Ok(None),
        };
        let scripts = scripts_behind(&self.keys.verify, "verify", repo, &read)?;
        Ok(scripts.iter().filter_map(|path| inside(path)).collect())
    }
}

impl Doing {
    /// Where a task has edited the checks themselves, the user's own versions must pass as well.
    pub(crate) async fn verify(&self) -> Result<JobEnd> {
        self.retitle("running `verify`");
        let run = async |commit: &Id| self.run_verify(commit, &self.activity).await;
        if self.work.is_none() {
            return Ok(JobEnd::Verified(run(&self.head()).await?.map(Objection::Verify)));
        }
        let (mut check, as_given) = self.off_thread(Doing::prepare_check).await?;
        check.objection = run(&check.commit).await?.map(Objection::Verify);
        if let Some((script, commit)) = as_given.filter(|_| check.objection.is_none()) {
            let failure = run(&commit).await?;
            check.objection = failure.map(|failure| Objection::EditedCheck { script, failure });
        }
        Ok(JobEnd::Checked(check))
    }

    /// With the name of a check that the work edits, and a commit in which all are the user's.
    fn prepare_check(&self) -> Result<(Check, Option<(String, Id)>)> {
        let work = self.work();
        let (repo, TaskAttempt { base, commit: reviewed, .. }) =
            (&self.session.repo, &work.attempt);
        let (of, commit) = (work.attempt.latest().clone(), self.final_commit()?);
        let climb = self
            .session
            .with_state(|at| Some((at.baseline()?.commit.clone(), at.best()?.commit.clone())));
        let climbed =
            climb.map(|(start, best)| repo.changes(&start, &best)).transpose()?.unwrap_or_default();
        let touches = |changes: &Changes| changes.keys().any(|path| climbed.contains_key(path));
        let (seen, tidied) = (repo.changes(base, reviewed)?, repo.changes(reviewed, &of)?);
        let originals = self.original_checks(&work.task, &commit)?;
        let as_given = match originals.keys().next().and_then(|path| path.file_name()) {
            Some(name) => {
                let tree = repo.edit(&commit, &originals)?;
                Some((name.display().to_string(), repo.commit(&tree, &[&commit], "Checks\n")?))
            }
            None => None,
        };
        let check = Check {
            scripts: self.changed_scripts(base, &commit)?,
            touches_climb: touches(&repo.changes(base, &commit)?),
            tidies_climb: touches(&tidied),
            reaches_past_review: tidied.keys().any(|path| !seen.contains_key(path))
                || !self.changed_scripts(reviewed, &of)?.is_empty(),
            objection: None,
            of,
            commit,
        };
        Ok((check, as_given))
    }
}

pub(super) struct VerifyTool {
    pub job: Doing,
    pub copy: CopyHandle,
    pub runs: AtomicU32,
}

impl VerifyTool {
    async fn run(&self) -> Result<String> {
        if self.runs.fetch_add(1, Ordering::Relaxed) >= MOST_TOOL_RUNS {
            return Ok("Not run: you have used all your runs. Finish your change.".into());
        }
        let (job, edit) = (&self.job, self.copy.peek().await?);
        let commit = job.off_thread(move |job| job.commit_edit(&edit.changes)).await?;
        let result = job.run_verify(&commit, &job.activity).await?;
        let undo = edit.offence.map(|why| format!("\nUndo this, which is not allowed: {why}"));
        let lost = edit.ignored.iter().chain(&edit.dropped).next().map(|path| {
            format!("\n{} is ignored or hidden, and will not be committed.", path.display())
        });
        let result =
            result.map_or("`verify` passes.".into(), |how| Objection::Verify(how).to_string());
        Ok([Some(result), undo, lost].into_iter().flatten().collect())
    }
}

#[async_trait]
impl ToolHost for VerifyTool {
    fn tools(&self) -> Vec<ToolSpec> {
        let purpose = "Run the project's check on your edit as it stands, and see what fails.";
        vec![ToolSpec::new("verify", purpose, None)]
    }

    async fn call(&self, name: &str, _: &str) -> Result<String, String> {
        if name != "verify" {
            return Err(format!("There is no tool named {name}."));
        }
        self.run().await.map_err(|error| {
            self.job.session.fail(error);
            "upslope cannot go on. Stop here.".to_owned()
        })
    }
}
