//! Starts jobs as the schedule allows, and acts on what they hand back, one at a time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use tokio::task::JoinSet;

use super::Climb;
use super::candidate::{Candidate, Finding, Proof, Step};
use super::near_misses::NearMisses;
use super::schedule::{Load, Start};
use super::together::Part;
use crate::error::{Error, Result};
use crate::journal::Status;
use crate::judge::Version;
use crate::plan::AgentSpec;
use crate::session::{Activity, Cause, held};
use crate::text;

/// More than the judge lets lose without a run of the best.
const LOSERS_REMEMBERED: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Job {
    Proposal,
    Fix,
    Review,
    Trial,
}

enum FollowUp {
    Fix(Candidate, Finding),
    Review(Candidate, Box<Proof>),
}

struct Coordinator {
    climb: Arc<Climb>,
    jobs: JoinSet<(Job, Activity, Result<Step>)>,
    running: Vec<Job>,
    queue: VecDeque<(Candidate, Option<Finding>)>,
    follow_ups: VecDeque<FollowUp>,
    /// Winners over a best that has since been replaced. They are measured again one at a time,
    /// since each keep would void the runs of all the others.
    overtaken: VecDeque<Candidate>,
    /// The ticket of the one whose turn it is.
    retrying: Option<u32>,
    /// Tickets that are neither logged nor in flight are these, and all from `next_ticket` on.
    free_tickets: BTreeSet<u32>,
    next_ticket: u32,
    /// The number of cycles done when the tuner last had nothing left.
    exhausted_at: Option<u32>,
    overlaps: bool,
    near_misses: NearMisses<Part>,
    /// The tickets in flight that are made of earlier changes.
    together: BTreeSet<u32>,
    /// The latest losers, by the judge's names for them.
    losers: VecDeque<(Version, Part)>,
    /// Those that lost only to a level that no longer held.
    misjudged: VecDeque<Part>,
}

pub async fn run(climb: &Arc<Climb>) -> Result<Cause> {
    let used: BTreeSet<u32> =
        climb.session.with_state(|state| state.attempts().map(|cycle| cycle.ticket).collect());
    let next_ticket = used.last().map_or(1, |last| last + 1);
    let mut coordinator = Coordinator {
        climb: climb.clone(),
        jobs: JoinSet::new(),
        running: Vec::new(),
        queue: VecDeque::new(),
        follow_ups: VecDeque::new(),
        overtaken: VecDeque::new(),
        retrying: None,
        free_tickets: (1..next_ticket).filter(|ticket| !used.contains(ticket)).collect(),
        next_ticket,
        exhausted_at: None,
        overlaps: held(&climb.schedule).overlaps(),
        near_misses: NearMisses::default(),
        together: BTreeSet::new(),
        losers: VecDeque::new(),
        misjudged: VecDeque::new(),
    };
    if coordinator.cause_to_end().is_none() {
        climb.check_resumed().await?;
    }
    let outcome = coordinator.work().await;
    if let Err(error) = &outcome {
        // Each job ends its own processes, and puts back what it swapped.
        climb.session.fail(error.clone());
        while coordinator.jobs.join_next().await.is_some() {}
    }
    outcome
}

impl Coordinator {
    async fn work(&mut self) -> Result<Cause> {
        let session = self.climb.session.clone();
        loop {
            session.read_inbox()?;
            let cause = self.cause_to_end();
            if cause == Some(Cause::TimeSpent) || self.climb.has_reached_goal() {
                self.queue.clear();
                self.overtaken.clear();
            }
            while self.start_one(cause.is_none() && !session.is_pausing())? {}
            if self.jobs.is_empty()
                && let Some(cause) = self.cause_to_end()
            {
                return Ok(cause);
            }
            tokio::select! {
                Some(done) = self.jobs.join_next() => {
                    let (job, _activity, step) =
                        done.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()));
                    let position = self.running.iter().position(|running| *running == job);
                    self.running.remove(position.expect("every job is listed"));
                    self.take(step?).await?;
                    self.note_misjudged();
                }
                napped = session.nap() => napped?,
            }
            if session.cancel.is_cancelled() {
                return Err(Error::interrupted());
            }
        }
    }

    fn cause_to_end(&self) -> Option<Cause> {
        let done = self.climb.session.with_state(|state| state.cycles());
        if self.climb.has_reached_goal() {
            Some(Cause::Done("the goal is reached".into()))
        } else if self.climb.target.cycles.is_some_and(|cycles| done >= cycles) {
            Some(Cause::Done(format!("{} done", text::count(done as usize, "cycle"))))
        } else if self.exhausted_at == Some(done) {
            Some(Cause::Done("the tuner has tried every setting".into()))
        } else {
            self.climb.session.must_end()
        }
    }

    fn load(&self) -> Load {
        let running = |job: Job| self.running.iter().filter(|running| **running == job).count();
        let reviews = self.follow_ups.iter().filter(|next| matches!(next, FollowUp::Review(..)));
        Load {
            asking: self.running.len() - running(Job::Trial),
            follow_ups: self.follow_ups.len(),
            in_review: reviews.count() + running(Job::Review),
            queued: self.queue.len(),
            overtaken: self.overtaken.len(),
            measuring: running(Job::Trial),
        }
    }

    /// Starts the most urgent job that may start; false when there is none.
    fn start_one(&mut self, wants_proposals: bool) -> Result<bool> {
        let climb = self.climb.clone();
        if let Some(next) = self.overtaken.pop_front_if(|_| self.retrying.is_none()) {
            self.retrying = Some(next.ticket);
            self.queue.push_front((next, None));
        }
        let in_flight =
            self.running.len() + self.queue.len() + self.follow_ups.len() + self.overtaken.len();
        let begun = climb.session.with_state(|state| state.cycles()) + in_flight as u32;
        let has_room = wants_proposals && climb.target.cycles.is_none_or(|cycles| begun < cycles);
        self.announce();
        let start = held(&climb.schedule).next(self.load(), has_room);
        match start {
            Some(Start::FollowUp) => self.follow_up(),
            Some(Start::Cycle) => self.begin_cycle()?,
            Some(Start::Trial) => self.begin_trial()?,
            None => {}
        }
        Ok(start.is_some())
    }

    fn follow_up(&mut self) {
        let climb = self.climb.clone();
        match self.follow_ups.pop_front().expect("the schedule saw one") {
            FollowUp::Fix(candidate, crash) => self.spawn(Job::Fix, |activity| async move {
                climb.fix(candidate, crash, &activity).await
            }),
            FollowUp::Review(candidate, proof) => self.spawn(Job::Review, |activity| async move {
                climb.review(candidate, *proof, &activity).await
            }),
        }
    }

    fn begin_cycle(&mut self) -> Result<()> {
        let climb = self.climb.clone();
        let ticket = self.free_tickets.pop_first().unwrap_or_else(|| {
            self.next_ticket += 1;
            self.next_ticket - 1
        });
        let detectable = held(&climb.judge).detectable(&climb.costs());
        let again = self.misjudged.pop_front().map(|part| vec![part]);
        // A serial climb leaves near misses to the agent.
        if let Some(parts) =
            again.or_else(|| self.overlaps.then(|| self.near_misses.take(detectable))?)
            && let Some(candidate) = climb.put_together(ticket, parts)?
        {
            self.together.insert(ticket);
            self.queue.push_back((candidate, None));
        } else {
            self.spawn(
                Job::Proposal,
                |activity| async move { climb.propose(ticket, &activity).await },
            );
        }
        Ok(())
    }

    fn begin_trial(&mut self) -> Result<()> {
        let climb = self.climb.clone();
        let step = match self.queue.pop_front().expect("the schedule saw one") {
            (candidate, Some(finding)) => Step::Settled(candidate, finding),
            (candidate, None) => match climb.bring_up_to_date(candidate)? {
                // That its diff has lost before is why it is here.
                Step::Queue(candidate, _) if self.together.contains(&candidate.ticket) => {
                    Step::Queue(candidate, None)
                }
                step => step,
            },
        };
        match step {
            Step::Queue(candidate, None) => self.spawn(Job::Trial, |activity| async move {
                climb.try_out(candidate, &activity).await
            }),
            Step::Queue(candidate, Some(finding)) | Step::Settled(candidate, finding) => {
                self.settle(candidate, finding)?;
            }
            Step::Void(ticket) => self.free(ticket),
            _ => unreachable!("nothing has been measured"),
        }
        Ok(())
    }

    fn spawn<F>(&mut self, job: Job, work: impl FnOnce(Activity) -> F)
    where
        F: Future<Output = Result<Step>> + Send + 'static,
    {
        // The job stays on the board until its step is taken, so `paused` is never shown early.
        let activity = self.climb.session.board.begin("starting");
        let work = work(activity.clone());
        self.running.push(job);
        self.jobs.spawn(async move { (job, activity, work.await) });
    }

    async fn take(&mut self, step: Step) -> Result<()> {
        let climb = self.climb.clone();
        match step {
            Step::Queue(candidate, finding) if candidate.runs > 0 => {
                self.queue.push_front((candidate, finding));
            }
            Step::Queue(candidate, finding) => self.queue.push_back((candidate, finding)),
            Step::Crashed(candidate, crash)
                if crash.status == Status::Crash
                    && !candidate.has_had_fix
                    && candidate.agent != AgentSpec::Tune
                    && climb.session.must_end().is_none() =>
            {
                let candidate = Candidate { has_won: false, ..candidate };
                self.follow_ups.push_back(FollowUp::Fix(candidate, crash));
            }
            Step::Crashed(candidate, finding) | Step::Settled(candidate, finding) => {
                self.settle(candidate, finding)?;
            }
            // What is committed is exactly what was measured, so it must win again on the new best.
            Step::Passed(mut candidate, proof) | Step::Approved(mut candidate, proof)
                if candidate.against != climb.incumbent() =>
            {
                climb.close_proof(&mut candidate, proof, false).await;
                self.retrying.take_if(|ticket| *ticket == candidate.ticket);
                self.overtaken.push_back(Candidate { has_won: true, ..candidate });
            }
            Step::Passed(candidate, proof) if climb.reviewer_of(&candidate.author).is_some() => {
                self.follow_ups.push_back(FollowUp::Review(candidate, Box::new(proof)));
            }
            Step::Passed(candidate, proof) | Step::Approved(candidate, proof) => {
                self.hear(&candidate, &proof.finding);
                climb.keep(candidate, proof).await?;
            }
            Step::Void(ticket) => self.free(ticket),
            Step::Exhausted(ticket) => {
                self.exhausted_at = Some(climb.session.with_state(|state| state.cycles()));
                self.free(ticket);
            }
        }
        Ok(())
    }

    fn settle(&mut self, candidate: Candidate, finding: Finding) -> Result<()> {
        self.hear(&candidate, &finding);
        self.climb.settle(candidate, finding, 0)
    }

    /// Called just before the candidate gets its row. The tuner combines settings by itself.
    fn hear(&mut self, candidate: &Candidate, finding: &Finding) {
        self.retrying.take_if(|ticket| *ticket == candidate.ticket);
        let is_single = !self.together.remove(&candidate.ticket);
        if is_single
            && candidate.agent != AgentSpec::Tune
            && matches!(finding.status, Status::Keep | Status::Discard)
            && let Some(verdict) = &finding.verdict
        {
            let cycle = self.climb.session.with_state(|state| state.cycles()) + 1;
            self.near_misses.hear(verdict, || Part::new(candidate, cycle));
            if let Some(trial) = candidate.trials.last() {
                self.losers.push_front((trial.candidate, Part::new(candidate, cycle)));
                self.losers.truncate(LOSERS_REMEMBERED);
            }
        }
    }

    fn note_misjudged(&mut self) {
        for version in held(&self.climb.judge).misjudged() {
            let index = self.losers.iter().position(|(loser, _)| loser == version);
            let loser = index.and_then(|index| self.losers.remove(index));
            self.misjudged.extend(loser.map(|(_, part)| part));
        }
    }

    fn free(&mut self, ticket: u32) {
        held(&self.climb.under_way).remove(&ticket);
        self.together.remove(&ticket);
        self.retrying.take_if(|retrying| *retrying == ticket);
        self.free_tickets.insert(ticket);
    }

    fn announce(&mut self) {
        let schedule = held(&self.climb.schedule);
        let overlaps = schedule.overlaps();
        if overlaps == self.overlaps || schedule.shift.is_suspected() {
            return;
        }
        self.overlaps = overlaps;
        self.climb.session.tell(match (overlaps, schedule.shift.is_proven()) {
            (true, _) => "Overlap is on: the agent now thinks while the eval runs",
            (false, true) => {
                "Overlap is off: the best version's figures shift while the agent works"
            }
            (false, false) if schedule.conflicts_often() => {
                "Overlap is off: changes often conflict"
            }
            (false, false) => "Overlap is off: it no longer saves time",
        });
    }
}
