//! What a reader needs to measure a climb's result again.

use crate::error::Result;
use crate::journal::State;
use crate::plan::{RunnerSpec, Stored};
use crate::text;

#[derive(Debug, Clone)]
pub struct Repeat {
    /// None for a climb from before machines were recorded.
    pub(super) machine: Option<String>,
    /// Runs the eval on the start and on the best, with nothing but git and a shell.
    pub(super) script: String,
    pub(super) verify: String,
}

impl Repeat {
    /// None unless something was kept. Secrets in the commands stay masked.
    pub fn of(state: &State) -> Result<Option<Repeat>> {
        let plan = Stored::of(&state.settings)?.plan;
        let (Some(target), Some(best)) = (plan.target, state.keeps().next_back()) else {
            return Ok(None);
        };
        let work = plan.work;
        let place = state.start.place.to_string_lossy();
        let folder = place.split_once(":/").map(|(_, folder)| folder).filter(|it| !it.is_empty());
        let folder = folder.and_then(|it| shlex::try_quote(it).ok()).map(|it| format!("cd {it}"));
        let steps: Vec<String> =
            work.setup.into_iter().chain(work.compile).chain([target.eval]).collect();
        // Each command of a plan has a shell of its own, and may end in a comment.
        let apart = |step: &String| match step.contains(['#', '\n']) {
            true => format!("(\n{step}\n)"),
            false => format!("( {step} )"),
        };
        let steps = steps.iter().map(apart).collect::<Vec<_>>().join("\n");
        let versions = [(state.climbed_from(), "start"), (&best.commit, "best")];
        let runs = versions.map(|(commit, name)| {
            format!("git switch --detach {}  # the {name}\n{steps}", commit.short())
        });
        Ok(Some(Repeat {
            machine: match work.runner {
                RunnerSpec::Local => state.settings.machine.clone(),
                _ => Some("the remote machines of the plan's `runner`".to_owned()),
            },
            script: text::inert(&folder.into_iter().chain(runs).collect::<Vec<_>>().join("\n")),
            verify: format!("upslope verify --name {}", state.name()),
        }))
    }
}
