//! Taking a keep out of a climb. Its row stays, as rejected; the keeps after it must win again.

use super::state::remember;
use super::{Cycle, Dropped, Proposal, Reason, Source, State, Status};
use crate::error::{Error, Result};
use crate::text;

impl State {
    /// What dropping this cycle's keep would come to.
    pub fn without(&self, cycle: u32, why: String) -> Result<Dropped> {
        let mut keeps = self.keeps().skip_while(|keep| keep.number != cycle);
        let Some(keep) = keeps.next() else {
            let keeps: Vec<String> = self.keeps().map(|keep| keep.number.to_string()).collect();
            let error = Error::usage(format!("cycle {cycle} is not a keep"));
            return Err(match keeps.is_empty() {
                true => error.fix("nothing is kept, so there is nothing to drop"),
                false => error.fix(format!("the keeps are cycles {}", keeps.join(", "))),
            });
        };
        let later: Vec<&Cycle> = keeps.collect();
        let ends = [keep].into_iter().chain(later.iter().copied()).map(|keep| &keep.commit);
        if ends.ne(later.iter().map(|keep| &keep.parent.commit).chain([&self.tip])) {
            return Err(Error::usage(format!("a task was built on top of cycle {cycle}"))
                .fix("`upslope apply`, then take that commit out with `git revert`"));
        }
        let carried = later.into_iter().map(carried).collect();
        Ok(Dropped { cycle, why, parent: keep.parent.clone(), carried })
    }

    /// Whether a keep still waits to be measured without a dropped one.
    pub fn is_carrying(&self) -> bool {
        let waits = |row: &super::Row| matches!(row.cycle.reason, Reason::ToBeCarried(_));
        !self.superseded.is_empty() && self.since_best().iter().any(waits)
    }

    pub(super) fn take_out(&mut self, Dropped { cycle, why, parent, carried }: Dropped) {
        let description = text::head(&self.rows[cycle as usize].cycle.description, 200);
        let because = if why.is_empty() { String::new() } else { format!(", because: {why}") };
        let direction = format!(
            "Do not bring back the change of cycle {cycle} (\"{description}\"). I dropped it{because}"
        );
        remember(&mut self.steers, direction);
        let later: Vec<u32> = self.keeps().map(|keep| keep.number).filter(|n| *n > cycle).collect();
        let reasons = later.into_iter().map(|later| (later, Reason::ToBeCarried(cycle)));
        for (number, reason) in reasons.chain([(cycle, Reason::Dropped(why))]) {
            let (status, before): (Status, _) =
                (reason.status(), self.rows[number as usize].cycle.clone());
            self.revise(Cycle { status, reason, ..before });
        }
        self.open.extend(carried.into_iter().map(|proposal| (proposal.attempt, proposal)));
        (self.best, self.tip) = (parent.cycle as usize, parent.commit);
    }
}

fn carried(keep: &Cycle) -> Proposal {
    let Cycle { number, attempt, parent, commit, tree, agent, description, knobs, .. } =
        keep.clone();
    Proposal {
        attempt,
        source: Source::Carried(number),
        parent,
        side: None,
        commit,
        tree,
        author: agent.clone(),
        agent,
        description,
        knobs,
        offence: None,
        seconds: keep.seconds,
    }
}
