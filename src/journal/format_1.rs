//! Reads the lines of format 1 as those of today. It knows that format's shape only as JSON, so no
//! later change to a type can alter what it reads.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{FORMAT, Record};

#[derive(Default)]
pub(super) struct Upgrade {
    /// Format 1 named the versions for its judge, and gave a parent only by its commit.
    cycles_by_version: HashMap<u64, u64>,
    cycles_by_commit: HashMap<Value, u64>,
    best: u64,
}

impl Upgrade {
    /// The records that stand for one line of format 1.
    pub(super) fn records(&mut self, line: &[u8]) -> serde_json::Result<Vec<Record>> {
        let mut line: Value = serde_json::from_slice(line)?;
        let events = self.events(line["event"].take());
        let record =
            |event| json!({ "at": line["at"], "elapsed": line["elapsed"], "event": event });
        events.into_iter().map(record).map(serde_json::from_value).collect()
    }

    fn events(&mut self, mut event: Value) -> Vec<Value> {
        if let Some(started) = event.get_mut("started") {
            started["format"] = FORMAT.into();
            upgrade_settings(&mut started["settings"]);
        } else if let Some(settings) = event.get_mut("resumed") {
            upgrade_settings(settings);
        } else if let Some(baseline) = event.get_mut("baseline") {
            *self = Upgrade::default();
            let runs = baseline["facts"]["runs"].take();
            let seconds = baseline["facts"]["fastest_seconds"].clone();
            baseline["samples"] = items(&runs).map(|run| sample(run, "start", &seconds)).collect();
            baseline["cycle"] = self.row(baseline["cycle"].take());
        } else if let Some(cycle) = event.get_mut("cycle") {
            let mut events = self.trials(cycle);
            events.push(json!({ "cycle": self.row(cycle.take()) }));
            return events;
        } else if let Some(gates) = event.get_mut("gates_checked") {
            // It has no runs of the holdout, so the gates are checked again.
            (gates["digest"], gates["holdout"]) = ("".into(), json!([]));
        } else if let Some(ended) = event.get_mut("ended")
            && ended["ending"] == "finished"
            && ended["reason"].as_str().is_some_and(|words| words.ends_with("budget is spent"))
        {
            ended["ending"] = "out_of_budget".into();
        } else if let Some(step) = event.get_mut("build") {
            upgrade_step(step);
        }
        vec![event]
    }

    /// Each trial as a version of the attempt with its runs, which is what the judge learns from.
    fn trials(&self, cycle: &Value) -> Vec<Value> {
        let mut events = Vec::new();
        for trial in items(&cycle["trials"]) {
            let version = trial["incumbent"].as_u64();
            let best = version.and_then(|version| self.cycles_by_version.get(&version));
            events.push(json!({ "proposed": {
                "attempt": cycle["ticket"], "source": "agent",
                "parent": { "cycle": best.unwrap_or(&self.best), "commit": cycle["against"] },
                "commit": cycle["commit"], "tree": cycle["tree"], "knobs": cycle["knobs"],
                "agent": cycle["agent"], "author": cycle["agent"],
                "description": cycle["description"], "offence": null, "seconds": 0.0,
            }}));
            for run in items(&trial["runs"]) {
                let of = if run["side"] == "candidate" { "candidate" } else { "best" };
                let sample = sample(run, of, &json!(0.0));
                events.push(json!({ "sampled": { "attempt": cycle["ticket"], "sample": sample } }));
            }
        }
        events
    }

    fn row(&mut self, mut cycle: Value) -> Value {
        // A commit that no row has is a task's, on top of the best.
        let parent = self.cycles_by_commit.get(&cycle["against"]).unwrap_or(&self.best);
        cycle["parent"] = json!({ "cycle": parent, "commit": cycle["against"] });
        cycle["attempt"] = cycle["ticket"].clone();
        cycle["reason"] =
            json!({ "worded": { "status": cycle["status"], "words": cycle["reason"] } });
        if let Some(number) = cycle["number"].as_u64()
            && (cycle["status"] == "keep" || cycle["status"] == "baseline")
        {
            self.best = number;
            self.cycles_by_commit.insert(cycle["commit"].clone(), number);
            self.cycles_by_version
                .extend(cycle["version"].as_u64().map(|version| (version, number)));
        }
        cycle
    }
}

fn upgrade_settings(settings: &mut Value) {
    let [plan, written, flags] = ["plan", "written", "flags"].map(|key| settings[key].take());
    for key in ["name", "log", "budget"] {
        settings[key] = plan["work"][key].clone();
    }
    settings["aim"] = plan["target"].clone();
    settings["plan"] = json!({ "plan": plan, "written": written, "flags": flags });
}

/// Tasks and attempts lie at several depths of a build's steps.
fn upgrade_step(part: &mut Value) {
    if let Some(origin) = part.get_mut("origin").filter(|origin| *origin == "finding") {
        *origin = "objection".into();
    }
    if let Some(words) = part["objection"].as_str() {
        part["objection"] = match words.strip_prefix("`verify` fails ") {
            Some(failure) => json!({ "verify": failure }),
            None if words == "the builder changed nothing" => json!("unchanged"),
            None => json!({ "worded": words }),
        };
    }
    match part {
        Value::Array(parts) => parts.iter_mut().for_each(upgrade_step),
        Value::Object(parts) => parts.values_mut().for_each(upgrade_step),
        _ => {}
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn sample(run: &Value, of: &str, seconds: &Value) -> Value {
    json!({
        "command": "eval", "of": of, "seed": null,
        "place": run["place"], "seconds": seconds, "value": run["value"],
    })
}
