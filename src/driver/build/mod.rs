//! Carries out a build: its start, the engine's jobs and steps, and the climb within it.

mod calls;
mod commits;
mod describe;
mod jobs;
mod log;
mod prompt;
mod start;
mod ticks;
mod verify;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

pub use describe::{describe_task, overview};
pub use log::LogFiles;
pub use ticks::Ticks;

use super::dispatch::{self, Worker};
use super::{Activity, Cause, Copies, Session, climb};
use crate::engine::{BuildJob, Building, Effect, Engine, JobEnd, Orders};
use crate::error::{Error, Result};
use crate::journal::build::{FirstVerify, Progress};
use crate::lane::{Gate, Lane, TaskItem, TaskList};
use crate::repo::Id;
use crate::scope::Scope;
use crate::{plan, text, workspace};
use jobs::Doing;

/// With a person at hand: has their next line sent as the answer.
type Listen = Option<Arc<dyn Fn() + Send + Sync>>;

/// What the jobs of a build have in common. They change none of it.
#[derive(Clone)]
struct Build {
    session: Arc<Session>,
    keys: plan::Build,
    lane: Arc<Lane>,
    list_file: Option<PathBuf>,
    copies: Arc<Copies>,
    listen: Listen,
}

struct Builder {
    build: Build,
    list: TaskList,
    /// How the climb ended, if there was one.
    climbed: Option<Cause>,
}

/// Works through `lane` from where the journal stands.
pub async fn run(
    session: Arc<Session>,
    lane: Lane,
    list: TaskList,
    orders: Orders,
    listen: Listen,
) -> Result<Cause> {
    let build = Build::new(session.clone(), lane, &list, listen)?;
    if orders.from_plan && list.items.is_empty() && build.progress(|at| at.tasks.is_empty()) {
        return Err(Error::usage("`--from-plan` needs tasks, and there are none")
            .fix("list them in the plan as `- [ ]` items, or name a file with `--tasks`"));
    }
    let only_plans = orders.plan_only || build.lane.with(Gate::Change).is_none();
    let setup = build.begin(orders).await?;
    let mut builder = Builder { build, list, climbed: None };
    let mut engine = Engine::new(Building::new(setup, builder.items()));
    let cause = dispatch::run(&session, &mut builder, &mut engine).await?;
    if only_plans && matches!(cause, Cause::Done(_)) {
        builder.build.write_plan(None)?;
    }
    Ok(builder.climbed.filter(|_| builder.build.progress(|at| at.is_finished)).unwrap_or(cause))
}

/// For `doctor`: runs `verify` as the start of a build does.
pub async fn rehearse(session: Arc<Session>, lane: Lane, list: &TaskList) -> Result<FirstVerify> {
    Build::new(session, lane, list, None)?.verify_the_start().await
}

impl Build {
    fn new(session: Arc<Session>, lane: Lane, list: &TaskList, listen: Listen) -> Result<Build> {
        let keys = session.plan.build.clone().expect("only a plan with a build is built");
        let (copies, list_file) = (copies_for(&session, &lane)?, list.file.clone());
        Ok(Build { session, keys, lane: lane.into(), list_file, copies, listen })
    }
}

/// Each is opened when it is first used.
fn copies_for(session: &Arc<Session>, lane: &Lane) -> Result<Arc<Copies>> {
    let scope = Scope::of_build(&session.plan, &session.repo)?;
    Ok(Arc::new(Copies::new(session.clone(), scope, false, lane.parallel)))
}

impl Builder {
    /// In the words that the journal may hold.
    fn items(&self) -> Vec<TaskItem> {
        let (mut items, secrets) = (self.list.items.clone(), &self.build.session.secrets);
        for item in &mut items {
            (item.title, item.details) = (secrets.mask(&item.title), secrets.mask(&item.details));
        }
        items
    }
}

impl Worker<Building> for Builder {
    type Done = Result<(JobEnd, f64)>;

    fn amendment(&mut self) -> Result<Option<Vec<TaskItem>>> {
        let Some(read) = self.list.read_again() else { return Ok(None) };
        read.unwrap_or_else(|fault| self.build.session.warn(fault));
        Ok(Some(self.items()))
    }

    fn start(
        &mut self,
        policy: &Building,
        attempt: u32,
        job: BuildJob,
        activity: Activity,
    ) -> impl Future<Output = Self::Done> + Send + use<> {
        let work = policy.work(attempt).cloned();
        let (doing, began) = (Doing { build: self.build.clone(), work, activity }, Instant::now());
        async move { Ok((doing.carry_out(job).await?, began.elapsed().as_secs_f64())) }
    }

    fn end(&mut self, done: Self::Done) -> Self::Done {
        done
    }

    async fn carry_out(&mut self, effect: Effect<BuildJob>) -> Result<()> {
        let step = match effect {
            Effect::Step(step) => step,
            Effect::Climb { then } => {
                let Build { session, lane, copies, .. } = &mut self.build;
                // The climb uses the same folders, so the build lets go of them.
                *copies = copies_for(session, lane)?;
                if *self.climbed.insert(climb::run(session.clone()).await?) == Cause::Asked {
                    return Ok(());
                }
                session.carry_on();
                then
            }
            effect => unreachable!("{effect:?} is not left to a build"),
        };
        let build = self.build.clone();
        workspace::off_thread(move || build.take_step(*step)).await
    }
}

impl Build {
    fn progress<T>(&self, read: impl FnOnce(&Progress) -> T) -> T {
        self.session.with_state(|state| read(state.build.as_ref().unwrap_or(&Progress::default())))
    }

    fn head(&self) -> Id {
        let tip = self.session.with_state(|state| state.tip.clone());
        self.progress(|at| at.head(&tip).clone())
    }

    /// Text from an agent or a command, fit for the journal and the terminal.
    fn clean(&self, text: &str, most: usize) -> String {
        text::head(text::inert(&self.session.secrets.mask(text)).trim(), most)
    }
}
