//! Builds a version before its runs. Building is outside a run's time box, and no part of its cost.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{FIRST_TIME_BOX, Order, Ran, Slot};
use crate::error::{Error, Result};
use crate::process::End;
use crate::runner::Errand;
use crate::text;
use crate::workspace::{Building, EvalCopy, SetupReads, Shared, Version};

/// A compiler's cache may have made the first build quicker than any later one.
const SHORTEST_TIME_BOX: Duration = Duration::from_secs(300);
/// When a command that the start waits for is first mentioned, and how often after that.
const FIRST_WORD: Duration = Duration::from_secs(2);
const BETWEEN_WORDS: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Setup,
    Compile,
}

impl Step {
    fn key(self) -> &'static str {
        if self == Step::Setup { "setup" } else { "compile" }
    }
}

impl Order<'_> {
    pub(super) fn version(&self) -> Version {
        let files = if self.seeding.is_compiled { self.files() } else { self.commit };
        Version { commit: self.commit.clone(), files: files.clone() }
    }
}

impl Slot {
    /// Sees to it that the copy has a build of the order's version. Returns the step that failed.
    pub(super) async fn build(
        &mut self,
        root: &Path,
        copy: &Shared<EvalCopy>,
        order: &Order<'_>,
        with_start: bool,
    ) -> Result<Option<Ran>> {
        loop {
            let (version, is_unguarded) = (order.version(), !self.machine.rules.seals_copies());
            let begin = move |copy: &mut EvalCopy| {
                let building = copy.begin_build(&version, with_start, is_unguarded)?;
                Ok::<_, Error>(building.filter(|_| !copy.is_spoilt))
            };
            let Some(building) = copy.with(begin).await? else { return Ok(None) };
            self.ready_scratch(root)?;
            let began = Instant::now();
            let failed = self.watching(order, self.take_steps(root, order, &building)).await?;
            let (has_passed, seconds) = (failed.is_none(), began.elapsed().as_secs_f64());
            copy.with(move |copy| copy.end_build(has_passed, seconds)).await?;
            let Some((step, ran)) = failed else { continue };
            if step == Step::Setup
                && building.is_start
                && copy.with(EvalCopy::rerun_setup_from_scratch).await?
            {
                (self.machine.tell)(format!(
                    "A second `setup` fails ({}), so for each version it starts from nothing",
                    ran.last_words()
                ));
            } else if building.is_wanted {
                return Ok(Some(ran));
            }
        }
    }

    async fn take_steps(
        &self,
        root: &Path,
        order: &Order<'_>,
        building: &Building,
    ) -> Result<Option<(Step, Ran)>> {
        let work = &self.machine.work;
        let setup = work.setup.iter().filter(|_| building.reruns_setup);
        let steps = setup.map(|command| (Step::Setup, command));
        let steps: Vec<_> =
            steps.chain(work.compile.iter().map(|it| (Step::Compile, it))).collect();
        if !steps.is_empty() {
            // To its tools, a source that is dated after the build began has not been built.
            tokio::time::sleep(building.ahead.min(Duration::from_secs(2))).await;
        }
        let usual = Duration::from_secs_f64(building.longest * 3.0).max(SHORTEST_TIME_BOX);
        let time_box = if building.is_start { FIRST_TIME_BOX } else { usual }.max(order.time_box);
        for (step, command) in steps {
            let order = Order { command, time_box, ..*order };
            let ran = self.prepare(step, root, &order, building.is_start).await?;
            if !ran.end.success() {
                return Ok(Some((step, ran)));
            }
        }
        Ok(None)
    }

    /// Runs one step. `is_waited_for`: nothing else is going on, so a long one says how it is doing.
    pub(super) async fn prepare(
        &self,
        step: Step,
        root: &Path,
        order: &Order<'_>,
        is_waited_for: bool,
    ) -> Result<Ran> {
        let (key, began, latest) = (step.key(), Instant::now(), Mutex::new(String::new()));
        let progress = &|line: &str| {
            *latest.lock().expect("nothing panics here") = text::one_line(line.trim(), 100);
            (order.progress)(&format!("{key}: {}", line.trim()));
        };
        progress("");
        let order = Order { progress, ..*order };
        let work = async {
            match step {
                Step::Setup => self.execute_setup(root, &order).await,
                Step::Compile => self.execute(root, &order).await,
            }
        };
        let (mut work, mut wait) = (std::pin::pin!(work), FIRST_WORD);
        let so_far = || text::span(began.elapsed().as_secs_f64());
        let mut ran = loop {
            match tokio::time::timeout(wait, &mut work).await {
                Ok(ran) => break ran?,
                Err(_) if is_waited_for => {
                    let line = latest.lock().expect("nothing panics here").clone();
                    let said = format!("Running `{key}` ({})  {line}", so_far());
                    (self.machine.tell)(said.trim_end().to_owned());
                    wait = BETWEEN_WORDS;
                }
                Err(_) => {}
            }
        };
        match ran.end {
            End::Cancelled => return Err(Error::interrupted()),
            End::Exited(0) if wait != FIRST_WORD => {
                (self.machine.tell)(format!("`{key}` took {}", so_far()))
            }
            End::Exited(0) => {}
            _ => ran.cause = Some(format!("in `{key}`: {}", ran.last_words())),
        }
        Ok(ran)
    }

    /// After a good eval: makes sure that its version's build is one that can be put aside.
    pub(super) async fn check_build(
        &self,
        copy: &Shared<EvalCopy>,
        eval: &Order<'_>,
    ) -> Result<()> {
        let (work, command) = (&self.machine.work, eval.command.to_owned());
        let has_warm = !work.warm.is_empty();
        let found = match self.find_build_on_host(copy, eval).await? {
            None => copy.with(move |copy| copy.find_build_outside(&command, has_warm)).await?,
            Some(path) => {
                copy.with(EvalCopy::note_build_outside).await?;
                Some(path).filter(|path| path != "")
            }
        };
        let is_setup_a_step = copy.with(|copy| copy.setup_reads() != SetupReads::No).await;
        let setup = work.setup.as_ref().filter(|_| is_setup_a_step).map(|it| ("setup", it));
        let Some((key, compile)) = work.compile.as_ref().map(|it| ("compile", it)).or(setup) else {
            return Ok(());
        };
        if copy.with(EvalCopy::find_build_unread).await? {
            (self.machine.tell)(format!(
                "The eval reads nothing that `{key}` made in the copy, so that runs again whenever \
                 the version changes. If the eval names a program in your checkout, make that path relative"
            ));
        }
        let Some(path) = found else { return Ok(()) };
        let cause = format!("`{key}` makes {}, which is not the copy's own", path.display());
        let sharing =
            (0..work.slots.len()).filter(|it| self.machine.runner.host(*it) == self.host());
        if sharing.count() > 1 && !compile.contains("UPSLOPE_SLOT") {
            return Err(Error::usage(format!("{cause}, so slots would run each other's builds"))
                .fix("build into a relative path that no `share` or `warm` line names, or use one slot"));
        }
        (self.machine.tell)(format!("{cause}, so it runs again whenever the version changes"));
        Ok(())
    }

    async fn find_build_on_host(
        &self,
        copy: &Shared<EvalCopy>,
        eval: &Order<'_>,
    ) -> Result<Option<PathBuf>> {
        if self.host().is_none() {
            return Ok(None);
        }
        let command = eval.command.to_owned();
        let (root, due) =
            copy.with(move |copy| (copy.root().to_owned(), copy.build_to_check(&command))).await;
        let Some((places, has_commands)) = due? else { return Ok(None) };
        self.run_errand(&root, eval, Errand::FindBuild { places: &places, has_commands }).await
    }

    /// In the checkout nothing can be put aside, so each eval has a build before it.
    pub(super) async fn compile_and_execute(&self, root: &Path, order: &Order<'_>) -> Result<Ran> {
        if let Some(command) = self.machine.work.compile.as_ref().filter(|_| self.built.is_none()) {
            let building = Order { command, time_box: FIRST_TIME_BOX, ..*order };
            let ran = self.prepare(Step::Compile, root, &building, false).await?;
            if !ran.end.success() {
                return Ok(ran);
            }
        }
        self.execute_run(root, order).await
    }
}
