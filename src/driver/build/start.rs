//! What each start does before the engine takes over.

use super::{Build, LogFiles};
use crate::engine::{Orders, Setup};
use crate::error::Result;
use crate::journal::build::Step;
use crate::lane::{self, Lane, Phase};
use crate::plan::AgentSpec;
use crate::scope::read_script;
use crate::text;

impl Build {
    pub(super) async fn begin(&self, orders: Orders) -> Result<Setup> {
        let session = &self.session;
        // An answer that came in the meantime is to the question as it was asked.
        session.read_inbox()?;
        if session.plan.work.proposers.contains(&AgentSpec::Tune)
            && let Some(builder) = self.lane.builder()
        {
            session.tell(format!(
                "`tune` only climbs, so `{}` builds the tasks; an `agent` line names a builder",
                text::one_line(&builder.to_string(), 60)
            ));
        }
        let known = session.with_state(|state| state.build.as_ref().map(|at| at.first_verify));
        let first_verify = match known {
            Some(known) => known,
            None => {
                self.introduce();
                self.verify_the_start().await?
            }
        };
        self.take_step(Step::Begun { lane: self.lane.name.clone(), first_verify })?;
        self.warn_of_edited_checks()?;
        let plan_file = LogFiles::of(&session.plan).plan.display().to_string();
        let (plan, lane) = (session.plan.clone(), Lane::clone(&self.lane));
        Ok(Setup { plan, lane, orders, circumstances: self.circumstances()?, plan_file })
    }

    fn introduce(&self) {
        let describe = |phase: &Phase| match phase.agents.first() {
            Some(AgentSpec::Cmd(_)) | None => lane::shown(&phase.name).to_owned(),
            Some(agent) => format!("{} ({agent})", lane::shown(&phase.name)),
        };
        let phases: Vec<String> = self.lane.phases.iter().map(describe).collect();
        self.session.tell(format!("Lane {}: {}", self.lane.name, phases.join(" → ")));
        if self.session.with_state(|state| state.start.head.as_ref() != Some(&state.start.commit)) {
            self.session.tell("Your uncommitted edits are part of the starting point");
        }
    }

    /// Mending the check is what people do first when a task is blocked.
    fn warn_of_edited_checks(&self) -> Result<()> {
        let (repo, base) = (&self.session.repo, &self.session.base);
        for script in self.scripts_at(&base.start)? {
            let now = read_script(&repo.root.join(&script))?;
            if now != base.text_of(&base.start, &script)?
                && now != base.text_of(&self.head(), &script)?
            {
                self.session.warn(format!(
                    "{} has changed in your checkout, but the build goes on from the commit that it \
                     began with; to use the change, `upslope apply`, then `upslope build --fresh`",
                    script.display()
                ));
            }
        }
        Ok(())
    }

    fn circumstances(&self) -> Result<String> {
        let (plan, folder) = (&self.session.plan, self.session.repo.folder());
        let work = &plan.work;
        let mut parts = vec![
            format!("{:?} {:?}", self.lane.phases, self.keys.verify),
            format!(
                "{:?}",
                (&work.constraints, &work.setup, &work.share, work.shell, work.timeout)
            ),
            lane::without_open_items(&plan.prose),
        ];
        // Those that git does not track are copied anew at each start.
        for script in self.scripts_at(&self.session.base.start)? {
            parts.extend(self.session.base.text_of(&self.session.base.start, &script)?);
        }
        for agent in self.lane.agents() {
            let AgentSpec::Cmd(command) = agent else { continue };
            for word in shlex::Shlex::new(&command).take(2) {
                parts.extend(read_script(&folder.join(word))?);
            }
        }
        Ok(text::digest(parts.join("\n").as_bytes()))
    }
}
