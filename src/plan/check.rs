//! Entries from a file and from flags into a checked `Plan`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::entry::{Assignment, Origin, Sheet};
use super::keys::{Key, Section};
use super::settings::*;
use super::{paths, requirement, values};
use crate::error::{Error, Result};
use crate::journal::Direction;
use crate::metric::compile_pattern;
use crate::text;

const DEFAULT_CYCLES: u32 = 30;
const DEFAULT_AGENT_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const DEFAULT_LOG: &str = "tmp/optimize_results.tsv";

pub(super) fn plan(
    folder: &Path,
    source: Option<PathBuf>,
    mut sheet: Sheet,
    flags: Vec<Assignment>,
) -> Result<Plan> {
    refuse_repeats(&sheet.entries)?;
    sheet.entries.retain(|entry| flags.iter().all(|flag| flag.key != entry.key));
    sheet.entries.extend(flags);
    sheet.entries.iter().try_for_each(refuse_blanks)?;

    let given = Given { folder, sheet: &sheet, builds: mentions(&sheet, Section::Build) };
    let climbs = mentions(&sheet, Section::Target) || !given.builds;
    if climbs {
        given.refuse_missing(Section::Target)?;
    }
    if given.builds {
        given.refuse_missing(Section::Build)?;
    }
    let target = climbs.then(|| given.target()).transpose()?;
    let build = given.builds.then(|| given.build()).transpose()?;
    let work = given.work(target.as_ref())?;
    if target.as_ref().is_some_and(|target| target.in_place) {
        given.refuse_sharing_the_checkout(&work)?;
    }
    Ok(Plan { source, prose: sheet.prose, target, build, work })
}

pub(super) fn refuse_missing(folder: &Path, sheet: &Sheet, section: Section) -> Result<()> {
    Given { folder, sheet, builds: mentions(sheet, Section::Build) }.refuse_missing(section)
}

pub(super) fn mentions(sheet: &Sheet, section: Section) -> bool {
    sheet.headings.iter().any(|(headed, _)| *headed == section)
        || sheet.entries.iter().any(|entry| entry.key.section() == section)
}

fn refuse_repeats(entries: &[Assignment]) -> Result<()> {
    let mut seen: Vec<&Assignment> = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.key.repeats()) {
        if let Some(first) = seen.iter().find(|first| first.key == entry.key) {
            let cause = format!("`{}` is already set on {}", entry.key.name(), first.origin);
            let joined = if entry.key.is_command() { ", or join the commands with &&" } else { "" };
            return Err(entry.origin.blame(Error::usage(cause).fix(format!("keep one{joined}"))));
        }
        seen.push(entry);
    }
    Ok(())
}

/// Refuses an empty value, and a placeholder such as `init` writes.
fn refuse_blanks(Assignment { key, value, origin }: &Assignment) -> Result<()> {
    let bracketed = value.starts_with('<') && value.find('>') == Some(value.len() - 1);
    let marked = ["TODO", "TBD"].iter().any(|mark| value.split([' ', ':']).next() == Some(mark));
    let may_be_empty =
        *key == Key::Constraints || matches!(origin, Origin::Flag(_)) && !key.is_required();
    let fault = if marked || bracketed && *key != Key::Pattern || value == "..." {
        "is still a placeholder"
    } else if value.is_empty() && !may_be_empty {
        "has no value"
    } else if value.contains('\u{fffd}') && *key != Key::Constraints {
        let error = Error::usage(format!("`{}` has a character that is not UTF-8", key.name()));
        return Err(origin.blame(error.fix("save the plan as UTF-8")));
    } else {
        return Ok(());
    };
    let removable = if key.is_required() { "" } else { ", or remove the line" };
    let fix = format!("give it a value, such as `{}`{removable}", key.example());
    Err(origin.blame(Error::usage(format!("`{}` {fault}", key.name())).fix(fix)))
}

struct Given<'a> {
    folder: &'a Path,
    sheet: &'a Sheet,
    builds: bool,
}

impl Given<'_> {
    fn entries(&self, key: Key) -> impl Iterator<Item = &Assignment> {
        self.sheet.entries.iter().filter(move |entry| entry.key == key)
    }

    /// Every value of `key`. `none` unsets a key, so that a flag can undo a line.
    fn each<T>(&self, key: Key, mut parse: impl FnMut(&str) -> Result<T>) -> Result<Vec<T>> {
        let none_is_a_value = key.is_required()
            || matches!(key, Key::Reviewer | Key::Profile | Key::Cycles | Key::Agent)
            || matches!(key, Key::Probe | Key::Sandbox | Key::Timeout | Key::AgentTimeout);
        self.entries(key)
            .filter(|entry| none_is_a_value || !values::is_none(&entry.value))
            .map(|entry| parse(&entry.value).map_err(|error| entry.origin.blame(error)))
            .collect()
    }

    fn one<T>(&self, key: Key, parse: impl FnMut(&str) -> Result<T>) -> Result<Option<T>> {
        Ok(self.each(key, parse)?.pop())
    }

    fn required<T>(&self, key: Key, parse: impl FnMut(&str) -> Result<T>) -> Result<T> {
        self.one(key, parse)?.ok_or_else(|| self.missing(key.section(), &[key]))
    }

    fn command(&self, key: Key) -> Result<Option<String>> {
        self.one(key, values::command)
    }

    fn paths(&self, key: Key, must_exist: bool) -> Result<Vec<String>> {
        let lists = self.each(key, |value| {
            let list = paths::list(self.folder, value)?;
            list.iter().try_for_each(|path| paths::check(self.folder, path, must_exist))?;
            Ok(list)
        })?;
        let mut seen = std::collections::HashSet::new();
        Ok(lists.into_iter().flatten().filter(|path| seen.insert(path.clone())).collect())
    }

    fn refuse_missing(&self, section: Section) -> Result<()> {
        let implied =
            |key| key == Key::Direction && self.metric().is_ok_and(|(_, way)| way.is_some());
        let needed =
            Key::ALL.iter().copied().filter(|key| key.is_required() && key.section() == section);
        let missing: Vec<Key> =
            needed.filter(|&key| self.entries(key).next().is_none() && !implied(key)).collect();
        if missing.is_empty() { Ok(()) } else { Err(self.missing(section, &missing)) }
    }

    fn missing(&self, section: Section, keys: &[Key]) -> Error {
        let list = |show: &dyn Fn(Key) -> String| {
            keys.iter().map(|&key| show(key)).collect::<Vec<_>>().join(", ")
        };
        let names = list(&|key| format!("`{}`", key.name()));
        let flags = list(&Key::flag);
        let lines = list(&|key| match self.sheet.is_toml {
            true => format!("`{} = \"{}\"`", key.name(), key.example()),
            false => format!("`{}: {}`", key.name(), key.example()),
        });
        let add = if keys.len() == 1 { "add a line such as" } else { "add lines such as" };
        let heading = self.sheet.headings.iter().find(|(headed, _)| *headed == section);
        match (heading, &self.sheet.name) {
            (Some((_, origin)), _) => origin.blame(
                Error::usage(format!("this block has no {names}"))
                    .fix(format!("{add} {lines}, or pass {flags}")),
            ),
            (None, Some(file)) if self.sheet.is_toml => {
                Error::usage(format!("{file} has no {names}"))
                    .fix(format!("{add} {lines}, or pass {flags}"))
            }
            (None, Some(file)) => {
                Error::usage(format!("{file} has no `{}` block to give {names}", section.heading()))
                    .fix(format!("add that heading with {lines} under it, or pass {flags}"))
            }
            (None, None) => {
                Error::usage(format!("there is no plan here, and no flag gives {names}"))
                    .fix(format!("write a plan with `upslope init`, name one, or pass {flags}"))
            }
        }
    }

    /// The metric's name, and the direction in `loss (lower is better)`.
    fn metric(&self) -> Result<(String, Option<Direction>)> {
        self.required(Key::Metric, |value| {
            let note = value.strip_suffix(')').and_then(|open| open.rsplit_once(" ("));
            // `(min)` may be minutes, or the least of several timings.
            let note = note.filter(|(_, note)| !matches!(*note, "min" | "max"));
            let way = note.and_then(|(name, note)| Some((name, values::direction(note).ok()?)));
            let name = way.map_or(value, |(name, _)| name).trim_end_matches([':', '=', ' ']);
            if name.is_empty() || name.len() > 200 || name.contains(char::is_control) {
                return Err(values::is_not(
                    value,
                    "a metric's name",
                    "give the name as the eval prints it",
                ));
            }
            Ok((name.to_owned(), way.map(|(_, way)| way)))
        })
    }

    fn direction(&self, noted: Option<Direction>) -> Result<Direction> {
        let overridden = self.entries(Key::Direction).any(|e| matches!(e.origin, Origin::Flag(_)));
        let stated =
            self.one(Key::Direction, |value| match (values::direction(value)?, noted) {
                (stated, Some(noted)) if stated != noted && !overridden => {
                    let cause = format!("the `metric` line says that {} is better", noted.as_str());
                    Err(Error::usage(cause).fix("make the two lines agree"))
                }
                (stated, _) => Ok(stated),
            })?;
        stated.or(noted).ok_or_else(|| self.missing(Section::Target, &[Key::Direction]))
    }

    fn cycles(&self) -> Result<Option<u32>> {
        let stated = self.one(Key::Cycles, |value| match &*value.to_lowercase() {
            "unlimited" | "infinite" | "forever" | "none" | "∞" => Ok(None),
            _ => values::count(value, 0..=1_000_000_000).map(Some),
        })?;
        let budgeted = self.budget()? != Budget::default();
        Ok(stated.unwrap_or((!budgeted).then_some(DEFAULT_CYCLES)))
    }

    fn budget(&self) -> Result<Budget> {
        let mut budget = Budget::default();
        self.each(Key::Budget, |value| values::budget(value, &mut budget))?;
        Ok(budget)
    }

    fn target(&self) -> Result<Target> {
        let (metric, noted) = self.metric()?;
        Ok(Target {
            // A build may be what creates the file.
            files: self.paths(Key::File, !self.builds)?,
            eval: self.required(Key::Eval, values::command)?,
            metric,
            direction: self.direction(noted)?,
            cycles: self.cycles()?,
            pattern: self
                .one(Key::Pattern, |value| compile_pattern(value).map(|_| value.to_owned()))?,
            cases: self.each(Key::Cases, |value| Ok(paths::split(value)))?.concat(),
            in_place: self.one(Key::InPlace, values::switch)?.unwrap_or(false),
            probe: self.one(Key::Probe, values::switch)?.unwrap_or(true),
            guard: self.command(Key::Guard)?,
            require: self.each(Key::Require, requirement::parse)?.concat(),
            holdout: self.command(Key::Holdout)?,
            profile: match self.command(Key::Profile)? {
                None => Profile::Default,
                Some(word)
                    if values::is_none(&word) || values::switch(&word).is_ok_and(|on| !on) =>
                {
                    Profile::None
                }
                Some(word) if values::switch(&word).is_ok() => Profile::Default,
                Some(command) => Profile::Command(command),
            },
            min_gain: self.one(Key::MinGain, values::min_gain)?.unwrap_or(MinGain::Absolute(0.0)),
            max_regression: self
                .one(Key::MaxRegression, values::share)?
                .unwrap_or_else(super::settings::usual_max_regression),
            runs: self.one(Key::Runs, |value| values::count(value, 1..=10_000))?,
            fixes_seeds: self.one(Key::Seeds, values::fixes_seeds)?.unwrap_or(false),
            explore: self.one(Key::Explore, values::switch)?,
            goal: self.one(Key::Goal, values::goal)?,
            prompt: self.one(Key::Prompt, |value| paths::file(self.folder, value))?,
        })
    }

    fn build(&self) -> Result<Build> {
        let lane = self.one(Key::Lane, |value| match value.contains(['/', '.']) {
            true => {
                paths::file(self.folder, value).map(|_| paths::typed(value).display().to_string())
            }
            false => Ok(value.to_lowercase()),
        })?;
        Ok(Build {
            lane: lane.unwrap_or_else(|| "review".into()),
            verify: self.required(Key::Verify, values::command)?,
            tasks: self.one(Key::Tasks, |value| paths::file(self.folder, value))?,
            tester: self.one(Key::Tester, values::helper)?,
            escalate: self.one(Key::Escalate, values::helper)?,
            deploy: self.command(Key::Deploy)?,
            interval: self.one(Key::Interval, values::duration)?,
        })
    }

    fn work(&self, target: Option<&Target>) -> Result<Work> {
        let name = self.one(Key::Name, |value| {
            let fix = "use letters, digits and dashes";
            values::safe_name(value)
                .ok_or_else(|| values::is_not(value, "usable in a branch name", fix))
        })?;
        let default_name = || match target {
            Some(target) => values::safe_name(&target.metric).unwrap_or_else(|| "climb".into()),
            None => "build".into(),
        };
        let log = self.one(Key::Log, |value| {
            match value.ends_with('/') || self.folder.join(paths::typed(value)).is_dir() {
                true => Err(values::is_not(value, "a file", "name the TSV file itself")),
                false => Ok(paths::typed(value)),
            }
        })?;
        let push = self.one(Key::Push, |value| match values::switch(value) {
            Ok(false) => Ok(None),
            Err(_) if !value.starts_with('-') => Ok(Some(value.to_owned())),
            _ => Err(values::is_not(value, "a remote", "name one, such as `origin`")),
        })?;
        let constraints = self.each(Key::Constraints, |value| Ok(text::inert(value)))?.join("\n");
        Ok(Work {
            name: name.unwrap_or_else(default_name),
            log: log.unwrap_or_else(|| DEFAULT_LOG.into()),
            constraints: Some(constraints).filter(|rules| !rules.is_empty()),
            timeout: self.one(Key::Timeout, values::time_box)?,
            setup: self.command(Key::Setup)?,
            compile: self.command(Key::Compile)?,
            share: self.paths(Key::Share, false)?,
            warm: self.paths(Key::Warm, false)?,
            artifacts: self.paths(Key::Artifacts, false)?,
            // A slip here would show the agent what it must not see.
            hide: self.paths(Key::Hide, !self.builds)?,
            sandbox: self.one(Key::Sandbox, values::switch)?.unwrap_or(true),
            proposers: self.each(Key::Agent, values::agents)?.concat(),
            shell: self.one(Key::Shell, values::switch)?,
            agent_timeout: self
                .one(Key::AgentTimeout, values::time_box)?
                .unwrap_or(DEFAULT_AGENT_TIMEOUT),
            planner: self.one(Key::Planner, values::helper)?,
            reviewer: self.one(Key::Reviewer, values::reviewer)?.unwrap_or(Reviewer::Proposer),
            ask: self.one(Key::Ask, values::switch)?.unwrap_or(false),
            notify: self.command(Key::Notify)?,
            budget: self.budget()?,
            push: push.flatten(),
            in_flight: self.one(Key::Agents, |value| {
                values::count(value, 1..=values::MOST_AT_ONCE).map_err(
                    |error| match values::agents(value) {
                        Ok(_) => {
                            error.fix("`agents` is how many work at once; name each with `agent`")
                        }
                        Err(_) => error,
                    },
                )
            })?,
            slots: self
                .one(Key::Slots, values::slots)?
                .unwrap_or_else(|| vec![SlotSpec { gpu: None }]),
            runner: self.one(Key::Runner, values::runner)?.unwrap_or(RunnerSpec::Local),
        }
        .spread_over_hosts())
    }

    fn refuse_sharing_the_checkout(&self, work: &Work) -> Result<()> {
        let (key, why) = match (work.slots.len(), &work.runner) {
            (_, RunnerSpec::Ssh { .. }) => (Key::Runner, "`in_place` evals cannot run over SSH"),
            (2.., _) => (Key::Slots, "`in_place` allows one slot, since there is one checkout"),
            (_, RunnerSpec::Slurm(_)) => (Key::Runner, "`in_place` evals cannot run on Slurm"),
            _ => return Ok(()),
        };
        let error = Error::usage(why).fix(format!("remove `{}` or `in_place`", key.name()));
        Err(self.entries(key).fold(error, |error, entry| entry.origin.blame(error)))
    }
}
