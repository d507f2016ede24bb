//! A build's policy, with agents, checks and merges that end in any order and in any way.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use upslope::engine::{
    BuildJob, Building, Cause, Conditions, Edited, Effect, Engine, Input, JobEnd, Orders, Setup,
};
use upslope::gate::task::{Check, TaskWork};
use upslope::journal::build::{FirstVerify, Objection, Progress, Step, TaskAttempt, TaskStatus};
use upslope::journal::{Event, Record, Review, State};
use upslope::lane::{self, Gate, Lane};
use upslope::plan::{Key, Plan};
use upslope::repo::Id;

use crate::sim::driver::{self, id};

const LIST: &str =
    "- [ ] one\n- [ ] two\n- [ ] three (after 1)\n- [ ] four\n- [ ] five (after 3, 4)\n";

/// A commit's tree is the set of the edits that it holds.
#[derive(Clone, Default)]
struct Commit {
    parent: Option<Id>,
    edits: BTreeSet<usize>,
    is_verified: bool,
}

struct World {
    luck: Rng,
    /// How often a job ends badly.
    trouble: f64,
    commits: Vec<Commit>,
    /// Those that were approved, or that only simplify what was.
    reviewed: BTreeSet<usize>,
    state: State,
}

impl World {
    fn at(&self, commit: &Id) -> &Commit {
        &self.commits[commit.to_string().parse::<usize>().unwrap()]
    }

    fn progress(&self) -> &Progress {
        self.state.build.as_ref().unwrap()
    }

    fn commit(&mut self, parent: &Id, edits: BTreeSet<usize>, is_verified: bool) -> Id {
        self.commits.push(Commit { parent: Some(parent.clone()), edits, is_verified });
        id(self.commits.len() - 1)
    }

    fn own_edits(&self, attempt: &TaskAttempt) -> BTreeSet<usize> {
        &self.at(attempt.latest()).edits - &self.at(&attempt.base).edits
    }

    fn goes_wrong(&mut self) -> bool {
        self.luck.f64() < self.trouble
    }

    fn carry_out(&mut self, job: BuildJob, work: Option<TaskWork>) -> JobEnd {
        let (is_bad, is_worse) = (self.goes_wrong(), self.goes_wrong());
        let failure = is_bad.then(|| Objection::Verify("(exit 1)".into()));
        match (job, work.map(|work| work.attempt)) {
            (BuildJob::Edit { .. } | BuildJob::Review(_), Some(_))
                if is_bad && is_worse && self.goes_wrong() =>
            {
                JobEnd::Crashed("it crashed".into())
            }
            (BuildJob::Edit { phase, .. }, Some(attempt)) => {
                let (edit, mut commit) = (self.commits.len(), attempt.commit.clone());
                if !is_bad {
                    let edits = &self.at(&commit).edits | &[edit].into();
                    commit = self.commit(&attempt.base, edits, false);
                }
                let simplifies = phase.gate == Gate::Tidy && attempt.objection.is_none();
                if !is_bad && simplifies && !attempt.is_empty() && self.luck.bool() {
                    self.reviewed.insert(edit);
                }
                let offence = (is_bad && is_worse).then(|| "too large".into());
                JobEnd::Edited(Edited {
                    agent: "agent".into(),
                    commit,
                    summary: "did".into(),
                    offence,
                })
            }
            (BuildJob::Verify, Some(attempt)) => {
                let (of, edits) =
                    (attempt.latest().clone(), self.at(attempt.latest()).edits.clone());
                let tidied = &edits - &self.at(&attempt.commit).edits;
                JobEnd::Checked(Check {
                    commit: self.commit(&attempt.base, edits, !is_bad),
                    objection: failure,
                    reaches_past_review: !tidied.is_subset(&self.reviewed),
                    scripts: Vec::new(),
                    touches_climb: false,
                    tidies_climb: false,
                    of,
                })
            }
            (BuildJob::Verify, None) => JobEnd::Verified(failure),
            (BuildJob::Review(_), _) if is_bad && is_worse => {
                JobEnd::Reviewed(Review::Silent, "".into())
            }
            (BuildJob::Review(_), _) if is_bad => {
                JobEnd::Reviewed(Review::Rejected("no".into()), "".into())
            }
            (BuildJob::Review(_), attempt) => {
                let all = || self.at(self.progress().head(&self.state.tip)).edits.clone();
                let read = attempt.map_or_else(all, |attempt| self.own_edits(&attempt));
                self.reviewed.extend(read);
                JobEnd::Reviewed(Review::Approved, "".into())
            }
            (BuildJob::Merge { .. }, _) if is_bad => JobEnd::Conflict("a diff".into()),
            (BuildJob::Merge { onto }, Some(attempt)) => {
                let edits = &self.at(&onto).edits | &self.own_edits(&attempt);
                let commit = if attempt.is_empty() {
                    onto.clone()
                } else {
                    self.commit(&onto, edits, false)
                };
                JobEnd::Merged { onto, commit }
            }
            (BuildJob::Untick(mut attempts), _) => {
                for TaskAttempt { base, commit, .. } in &mut attempts {
                    *commit = self.commit(base, self.at(commit).edits.clone(), false);
                }
                JobEnd::Unticked(attempts)
            }
            (BuildJob::Read { .. }, _) => JobEnd::Reply("notes".into()),
            (BuildJob::ReadTests, _) => {
                JobEnd::Cited((u8::from(is_bad) + 1..=5).map(|n| format!("R{n}")).collect())
            }
            (BuildJob::Rest, _) => JobEnd::Done,
            (job, _) => panic!("nothing here calls for {job:?}"),
        }
    }

    fn take(&mut self, step: Step) {
        if let Step::Settled(outcome) | Step::Held(outcome) = &step {
            let (at, task) = (self.progress(), outcome.attempt.task);
            let is_held = at.held.iter().any(|held| held.attempt.task == task);
            let may_end =
                at.outcome(task).is_none() || (is_held && outcome.status == TaskStatus::Blocked);
            assert!(may_end, "task {task} is settled twice");
        }
        let (before, event) = (self.state.tip.clone(), Event::Build(Box::new(step)));
        self.state.fold(Record { at: jiff::Timestamp::UNIX_EPOCH, elapsed: 0.0, runs: 0, event });
        let mut new = &self.state.tip;
        while *new != before {
            let commit = self.at(new);
            assert!(commit.is_verified, "a commit has not passed `verify`");
            assert!(commit.edits.is_subset(&self.reviewed), "a commit has not been reviewed");
            new = commit.parent.as_ref().expect("the branch only grows");
            assert!(commit.edits.is_superset(&self.at(new).edits), "a commit loses earlier work");
        }
    }

    /// One process. None if it is killed first.
    fn run(&mut self, plan: &Plan, lane: &Lane, kills: f64) -> Option<Result<Cause, String>> {
        self.take(Step::Begun { lane: lane.name.clone(), first_verify: FirstVerify::default() });
        let (orders, circumstances, plan_file) = (Orders::default(), String::new(), String::new());
        let setup =
            Setup { plan: plan.clone(), lane: lane.clone(), orders, circumstances, plan_file };
        let mut engine = Engine::new(Building::new(setup, lane::items(LIST)));
        let mut under_way = BTreeMap::new();
        for _ in 0..100_000 {
            if self.luck.f64() < kills {
                return None;
            }
            match engine.next(&self.state, &Conditions::default()) {
                Some(Effect::Start { attempt, action }) => {
                    under_way.insert(attempt, (action, engine.policy().work(attempt).cloned()));
                    assert!(under_way.len() <= lane.parallel);
                }
                Some(Effect::Step(step)) => self.take(*step),
                Some(Effect::Finish(outcome)) => {
                    assert!(under_way.is_empty(), "it finishes with work under way");
                    return Some(outcome.map_err(|error| error.cause));
                }
                Some(Effect::Tell(_) | Effect::Warn(_)) => {}
                Some(effect) => panic!("nothing here calls for {effect:?}"),
                None => {
                    let attempt = self.luck.choice(under_way.keys().copied().collect::<Vec<_>>());
                    let attempt = attempt.expect("it waits only while something is under way");
                    let (job, work) = under_way.remove(&attempt).unwrap();
                    engine.hear(Input::Ended { attempt, end: (self.carry_out(job, work), 1.0) });
                }
            }
        }
        panic!("the build has no end");
    }
}

#[test]
fn each_task_is_settled_once_and_each_commit_was_verified_and_reviewed() {
    let (mut finished, mut blocked) = (0, 0);
    for name in ["review", "mixed", "codex", "project"] {
        for agents in [1, 3] {
            let keys =
                [(Key::Verify, "check"), (Key::Interval, "1s"), (Key::Agents, &agents.to_string())];
            let plan = Plan {
                target: None,
                ..driver::plan(&keys.map(|(key, value)| (key, value.into())))
            };
            let lane = Lane::load(name, ".".as_ref()).unwrap().fit(&plan, false).unwrap();
            for seed in 0..150 {
                println!("lane {name}, {agents} at once, seed {seed}");
                let mut luck = Rng::with_seed(seed);
                let (trouble, kills) =
                    ([0.0, 0.1, 0.3][luck.usize(..3)], [0.0, 0.05][luck.usize(..2)]);
                let (commits, state) = (vec![Commit::default()], driver::started(&plan));
                let mut world = World { luck, trouble, commits, reviewed: BTreeSet::new(), state };
                let outcome =
                    std::iter::repeat_with(|| world.run(&plan, &lane, kills)).flatten().next();
                let (outcome, at) = (outcome.unwrap(), world.progress());
                let done: Vec<u32> = at.done().map(|outcome| outcome.attempt.task).collect();
                assert_eq!(done.len(), BTreeSet::from_iter(&done).len(), "{done:?}");
                assert!(trouble > 0.0 || outcome.is_ok(), "{outcome:?}");
                if outcome.is_ok() {
                    let place = |task| done.iter().position(|done| *done == task).unwrap();
                    assert!(place(1) < place(3) && place(3).max(place(4)) < place(5), "{done:?}");
                    assert!(done.contains(&2) && at.open().count() + at.held.len() == 0);
                }
                finished += u32::from(outcome.is_ok() && trouble > 0.0);
                blocked += u32::from(at.blocked().next().is_some());
            }
        }
    }
    assert!(finished > 100 && blocked > 100, "{finished} finished, {blocked} blocked");
}
