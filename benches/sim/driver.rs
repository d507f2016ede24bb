//! Carries out the real engine's effects in a made-up world, on a simulated clock. It holds no rule
//! of a climb: a version is the sum of its changes' gains, and a run is that sum with noise.

use std::collections::BTreeMap;

use upslope::engine::{
    Action, ActionEnd, Capacity, Cause, Climbing, Conditions, Effect, Engine, Input,
};
use upslope::gate::{Judges, WantedRun};
use upslope::journal::*;
use upslope::judge::Costs;
use upslope::plan::{self, Flags, Key, Plan, Stored};
use upslope::repo::Id;

/// A bit for each place in the code whose worth depends on the others.
pub type Sites = u128;

/// What an agent's change really does.
#[derive(Debug, Clone, Copy, Default)]
pub struct Change {
    pub gain: f64,
    /// The sites of a landscape that it sets, and those that it clears.
    pub sets: Sites,
    pub clears: Sites,
    pub crashes: bool,
    pub fails_guard: bool,
    pub fails_review: bool,
}

pub trait World {
    /// The change that an agent makes to these sites, and the seconds that it takes.
    fn propose(&mut self, attempt: u32, sites: Sites, side: Option<&SideStep>) -> (Change, f64);
    /// What the sites add to a version's gain.
    fn height(&self, _: Sites) -> f64 {
        0.0
    }
    /// Whether the agent mends this attempt's crash.
    fn fixes(&mut self, _attempt: u32) -> bool {
        false
    }
    fn merges(&mut self) -> bool;
    /// One run of a version with this gain. Lower is better.
    fn measure(&mut self, gain: f64) -> f64;
    /// How long any action but a proposal takes.
    fn seconds(&mut self, action: &Action) -> f64;
}

/// A commit: the changes by which it differs from its parent, and its gain over the start.
#[derive(Debug, Clone, Default)]
pub struct Version {
    pub changes: Vec<Change>,
    pub sites: Sites,
    pub gain: f64,
}

struct UnderWay {
    action: Action,
    change: Change,
    seconds: f64,
    ends: f64,
}

pub struct Driver<W> {
    pub world: W,
    pub engine: Engine<Climbing>,
    pub state: State,
    pub journal: Vec<Event>,
    pub conditions: Conditions,
    pub now: f64,
    plan: Plan,
    costs: Costs,
    versions: Vec<Version>,
    under_way: BTreeMap<u32, UnderWay>,
    /// The attempt that has each slot.
    slots: Vec<Option<u32>>,
}

/// A plan for a metric that should fall, with these further keys.
pub fn plan(keys: &[(Key, String)]) -> Plan {
    let mut flags = Flags::default();
    let usual = [
        (Key::File, "*"),
        (Key::Eval, "eval"),
        (Key::Metric, "ms"),
        (Key::Direction, "lower"),
        (Key::Agent, "cmd:agent"),
    ];
    usual.into_iter().for_each(|(key, value)| flags.set(key, value));
    keys.iter().for_each(|(key, value)| flags.set(*key, value));
    plan::load(".".as_ref(), None, &flags).expect("a sound plan")
}

pub fn id(version: usize) -> Id {
    serde_json::from_value(version.to_string().into()).expect("an id is text")
}

/// With only the journal's first line.
pub fn started(plan: &Plan) -> State {
    let stored = Stored { plan: plan.clone(), written: Flags::default(), flags: Flags::default() };
    let start = serde_json::json!({
        "format": FORMAT, "id": "", "place": "", "commit": id(0),
        "settings": stored.settings().expect("a plan that can be stored"),
    });
    State::new(serde_json::from_value(start).expect("a start"))
}

fn engine_for(plan: &Plan, costs: Costs) -> Engine<Climbing> {
    let (agents, slots) =
        (plan.work.in_flight.map(|agents| agents as usize), plan.work.slots.len());
    let capacity = Capacity { agents, slots, agent_disturbs: false, is_remote: false, costs };
    let target = plan.target.clone().expect("the plan is a climb's");
    Engine::new(Climbing::new(target, plan.work.clone(), capacity))
}

impl<W: World> Driver<W> {
    /// Measures the baseline. `costs` is what the climb assumes at first.
    pub fn start(plan: &Plan, costs: Costs, mut world: W) -> Driver<W> {
        let mut judge = Judges::new(plan.target.as_ref().expect("the plan is a climb's")).eval;
        let mut samples = Vec::new();
        while judge.wants_baseline(&costs) {
            let value = world.measure(0.0);
            judge.add_baseline("0", value);
            samples.push(Sample {
                value: Some(value),
                ..Sample::new(Command::Eval, Whose::Start, "0".into(), costs.run)
            });
        }
        let row = serde_json::json!({
            "number": 0, "attempt": 0, "status": "baseline", "parent": { "cycle": 0, "commit": id(0) },
            "commit": id(0), "tree": id(0), "agent": "", "description": "", "reason": "baseline",
            "seconds": 0, "metric": judge.level(0), "runs": samples.len(), "printed": "",
        });
        let mut driver = Driver {
            world,
            engine: engine_for(plan, costs),
            state: started(plan),
            journal: Vec::new(),
            conditions: Conditions::default(),
            now: costs.run * samples.len() as f64,
            plan: plan.clone(),
            costs,
            versions: vec![Version::default()],
            under_way: BTreeMap::new(),
            slots: vec![None; plan.work.slots.len()],
        };
        let cycle = serde_json::from_value(row).expect("a row");
        driver.record(Event::Baseline { facts: Box::default(), samples, cycle });
        driver
    }

    pub fn version(&self, commit: &Id) -> &Version {
        &self.versions[commit.to_string().parse::<usize>().expect("an id is a number")]
    }

    /// A new engine that has heard the journal, and nothing else.
    pub fn replayed(&self) -> Engine<Climbing> {
        let mut engine = engine_for(&self.plan, self.costs);
        self.journal.iter().for_each(|event| engine.hear(Input::Recorded(event)));
        engine
    }

    /// A kill and a new start.
    pub fn restart(&mut self) {
        self.under_way.clear();
        self.slots.fill(None);
        self.engine = self.replayed();
        self.record(Event::Resumed(Box::new(self.state.settings.clone())));
    }

    /// Carries out one effect or, if there is none, lets the next action end.
    pub fn step(&mut self) -> Option<Cause> {
        match self.engine.next(&self.state, &self.conditions) {
            None => self.end_action(),
            Some(Effect::Start { attempt, action }) => {
                let (change, seconds) = match &action {
                    Action::Propose { parent, .. } | Action::Redo { parent, .. } => {
                        self.world.propose(attempt, self.version(&parent.commit).sites, None)
                    }
                    Action::Explore { step, .. } => {
                        let sites = self.version(&step.base.commit).sites;
                        self.world.propose(attempt, sites, Some(step))
                    }
                    _ => (Change::default(), self.world.seconds(&action)),
                };
                let earlier = self.under_way.insert(
                    attempt,
                    UnderWay { action, change, seconds, ends: self.now + seconds },
                );
                assert!(earlier.is_none(), "attempt {attempt} has two actions");
            }
            Some(Effect::Record(event)) => self.record(event),
            Some(Effect::Settle(cycle)) => self.record(Event::Cycle(cycle)),
            Some(Effect::TakeSlot(attempt)) => {
                *self.slots.iter_mut().find(|slot| slot.is_none()).expect("a slot is free") =
                    Some(attempt);
            }
            Some(Effect::FreeSlot(attempt)) => {
                let slot = self.slot_of(attempt);
                self.slots[slot] = None;
            }
            Some(Effect::Drop(dropped)) => {
                self.conditions.drop = None;
                dropped
                    .into_iter()
                    .for_each(|dropped| self.record(Event::Dropped(Box::new(dropped))));
            }
            Some(Effect::Tell(_) | Effect::Warn(_) | Effect::CutShort(_)) => {}
            Some(Effect::Step(_) | Effect::Climb { .. }) => {
                panic!("a climb takes no step of a build")
            }
            Some(Effect::Finish(outcome)) => return Some(outcome.expect("nothing here halts")),
        }
        None
    }

    fn slot_of(&self, attempt: u32) -> usize {
        self.slots.iter().position(|slot| *slot == Some(attempt)).expect("the attempt has a slot")
    }

    fn record(&mut self, event: Event) {
        self.engine.hear(Input::Recorded(&event));
        self.journal.push(event.clone());
        self.state.fold(Record {
            at: jiff::Timestamp::UNIX_EPOCH,
            elapsed: self.now,
            runs: 0,
            event,
        });
    }

    fn end_action(&mut self) {
        let first = self.under_way.iter().min_by(|a, b| a.1.ends.total_cmp(&b.1.ends));
        let attempt = *first.expect("the engine waits only while something is under way").0;
        let UnderWay { action, change, seconds, ends } =
            self.under_way.remove(&attempt).expect("it is");
        self.now = ends;
        let own =
            |driver: &Self| driver.version(&driver.state.open[&attempt].commit).changes.clone();
        let side = self.state.open.get(&attempt).and_then(|open| open.side.clone());
        let event = match action {
            Action::Propose { parent, .. } | Action::Redo { parent, .. } => {
                self.proposed(attempt, Source::Agent, (parent, None), vec![change], seconds)
            }
            Action::Explore { parent, step } => {
                let changes = [self.held_by(&step.base, &parent), &[change]].concat();
                self.proposed(attempt, Source::Agent, (parent, Some(step)), changes, seconds)
            }
            Action::Fix { .. } if self.world.fixes(attempt) => {
                let mended =
                    own(self).into_iter().map(|change| Change { crashes: false, ..change });
                self.proposed(
                    attempt,
                    Source::Fix,
                    (self.state.open[&attempt].parent.clone(), side),
                    mended.collect(),
                    seconds,
                )
            }
            Action::Fix { .. } => Event::Unmended { attempt },
            Action::Merge { onto, .. }
                if onto == self.state.open[&attempt].parent || self.world.merges() =>
            {
                self.proposed(attempt, Source::Merge, (onto, side), own(self), 0.0)
            }
            Action::Merge { win, .. } => Event::Returned { attempt, reason: Reason::Conflict(win) },
            Action::Combine { parent, cycles } => self.combined(attempt, parent, cycles),
            Action::Run(run) => {
                Event::Sampled { attempt, sample: self.sample(attempt, &run, seconds) }
            }
            Action::Review { .. } => {
                let is_refused = own(self).iter().any(|change| change.fails_review);
                let review =
                    if is_refused { Review::Rejected(String::new()) } else { Review::Approved };
                Event::Reviewed { attempt, review }
            }
        };
        self.record(event);
        self.engine.hear(Input::Ended { attempt, end: ActionEnd::Done });
    }

    /// The changes of a side line up to `base`.
    fn held_by(&self, base: &Parent, parent: &Parent) -> &[Change] {
        if base == parent { &[] } else { &self.version(&base.commit).changes }
    }

    fn proposed(
        &mut self,
        attempt: u32,
        source: Source,
        (parent, side): (Parent, Option<SideStep>),
        changes: Vec<Change>,
        seconds: f64,
    ) -> Event {
        let before = self.version(&parent.commit);
        let sites = changes.iter().fold(before.sites, |sites, one| sites & !one.clears | one.sets);
        let gain = before.gain
            + changes.iter().map(|change| change.gain).sum::<f64>()
            + (self.world.height(sites) - self.world.height(before.sites));
        self.versions.push(Version { changes, sites, gain });
        let (commit, agent) = (id(self.versions.len() - 1), "cmd:agent".to_owned());
        let (tree, author, description) = (commit.clone(), agent.clone(), String::new());
        let (knobs, offence) = (None, None);
        Event::Proposed(Box::new(Proposal {
            attempt,
            source,
            parent,
            side,
            commit,
            tree,
            agent,
            author,
            description,
            knobs,
            offence,
            seconds,
        }))
    }

    fn combined(&mut self, attempt: u32, parent: Parent, cycles: Vec<u32>) -> Event {
        let mut changes = Vec::new();
        for cycle in &cycles {
            let part = self.state.rows[*cycle as usize].cycle.clone();
            if (changes.is_empty() && *part.built_on() == parent) || self.world.merges() {
                // A step's own change is its last.
                let all = &self.version(&part.commit).changes;
                changes.extend(&all[if part.side.is_some() { all.len() - 1 } else { 0 }..]);
            }
        }
        match changes.len() >= cycles.len().min(2) {
            true => self.proposed(attempt, Source::Earlier(cycles), (parent, None), changes, 0.0),
            false => Event::Uncombined { cycles },
        }
    }

    fn sample(&mut self, attempt: u32, run: &WantedRun, seconds: f64) -> Sample {
        let Version { changes, gain, .. } = self.version(&run.commit).clone();
        let failure = CommandFailure { end: "exit status 1".into(), last_words: String::new() };
        let mut sample =
            Sample::new(run.command, run.of, self.slot_of(attempt).to_string(), seconds);
        match run.command {
            Command::Guard if changes.iter().any(|change| change.fails_guard) => {
                sample.fault = Some(Reason::GuardFailed(failure))
            }
            Command::Guard => {}
            _ if changes.iter().any(|change| change.crashes) => {
                sample.fault = Some(Reason::Crashed(failure))
            }
            _ => sample.value = Some(self.world.measure(gain)),
        }
        sample
    }
}
