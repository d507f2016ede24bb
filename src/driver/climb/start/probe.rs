//! Proves that the eval reads each path in `file` from the copy: with it broken or gone, the eval
//! must fail or plainly change. Broken code must also not pass for a gain.

use std::path::PathBuf;

use super::intro;
use crate::driver::Activity;
use crate::driver::climb::Climb;
use crate::driver::climb::runs::{self, RunOf};
use crate::error::{Error, Result};
use crate::gate::broken_limit;
use crate::journal::{Command, Sample, Status, Whose};
use crate::judge::{OWN_SEED, are_apart};
use crate::repo::{Changes, Id, Mode};
use crate::scope::read_script;
use crate::slot::Slot;
use crate::text;

const SYNTAX_ERROR: &[u8] = b")]} upslope probes the eval with this syntax error \"'\n";

/// What the eval made of a damaged version.
enum Effect {
    None,
    /// It fails, scores worse, or is stopped by a gate.
    Caught,
    /// It scores better, with these values.
    Rewarded(Vec<f64>),
}

struct Probe<'a> {
    climb: &'a Climb,
    baseline: &'a [Sample],
    start: Id,
}

/// Returns the values of broken code that would count as a gain.
pub(super) async fn probe(climb: &Climb, baseline: &[Sample]) -> Result<Vec<f64>> {
    // On the user's own seed, since the noise of others could hide a small effect.
    let mut baseline = baseline.to_vec();
    baseline.retain(|run| run.seed == Some(OWN_SEED) || !climb.facts.seeds.are_varied());
    Probe { climb, baseline: &baseline, start: climb.session.with_state(|state| state.tip.clone()) }
        .run()
        .await
}

impl Probe<'_> {
    async fn run(&self) -> Result<Vec<f64>> {
        let (session, scope, start) =
            (&self.climb.session, &self.climb.copies.scope, self.start.clone());
        let activity = session.board.begin("probing that the eval reads the file");
        let files = session.repo.files(&start)?.into_iter();
        let files =
            files.filter(|(path, entry)| entry.mode != Mode::Link && scope.is_editable(path));
        let editable: Vec<PathBuf> = files.map(|(path, _)| path).collect();
        let parts =
            scope.parts(&editable, &session.repo.root, &self.climb.target.eval, &read_script)?;

        let mut slot = self.climb.copies.slot().await;
        let (mut broken_values, mut unread) = (Vec::new(), Vec::new());
        for part in &parts {
            let names = self.listed(&part.files);
            match self.damage(&mut slot, &part.files, &activity).await? {
                Effect::Caught => {}
                Effect::None if part.must_be_read => return Err(self.independent_of(&names)?),
                Effect::None => unread.push(names),
                Effect::Rewarded(values) => broken_values.push(self.broken_value(&names, &values)?),
            }
        }
        if unread.len() == parts.len() {
            return Err(self.independent_of(&self.listed(&editable))?);
        }
        for names in unread {
            session.warn(format!(
                "the eval does not depend on {names}, so a change there is not measured"
            ));
        }
        Ok(broken_values)
    }

    /// Tries a syntax error in `paths` and then, if that has no effect, removes them.
    async fn damage(
        &self,
        slot: &mut Slot,
        paths: &[PathBuf],
        activity: &Activity,
    ) -> Result<Effect> {
        let (repo, start) = (&self.climb.session.repo, self.start.clone());
        let broken = paths.iter().map(|path| {
            let mode = repo.entry(&start, path)?.map_or(Mode::File, |entry| entry.mode);
            Ok((path.clone(), Some(repo.write(path, SYNTAX_ERROR, mode)?)))
        });
        let broken: Changes = broken.collect::<Result<_>>()?;
        let removed: Changes = paths.iter().map(|path| (path.clone(), None)).collect();
        for changes in [broken, removed] {
            let commit = repo.commit(&repo.edit(&start, &changes)?, &[&start], "Probe\n")?;
            match self.effect_of(slot, &commit, activity).await? {
                Effect::None => {}
                effect => return Ok(effect),
            }
        }
        Ok(Effect::None)
    }

    /// Runs the damaged version and the start in turn, so that drift cannot set them apart.
    async fn effect_of(
        &self,
        slot: &mut Slot,
        damaged: &Id,
        activity: &Activity,
    ) -> Result<Effect> {
        let beside = Some(&*self.baseline[0].place);
        let seed = self.climb.facts.seeds.are_varied().then_some(OWN_SEED);
        let run_of = RunOf { commit: damaged, of: Whose::Candidate, beside, seed, activity };
        let mut sound: Vec<f64> = self.baseline.iter().rev().take(2).map(Sample::figure).collect();
        let (mut values, mut has_failed) = (Vec::new(), false);
        loop {
            let sample = runs::eval(self.climb, slot, run_of).await?.sample;
            match &sample.fault {
                None => {}
                Some(fault) if fault.status() == Status::Timeout => return Ok(Effect::Caught),
                // One failure may be chance.
                _ if std::mem::replace(&mut has_failed, true) => return Ok(Effect::Caught),
                _ => continue,
            }
            has_failed = false;
            values.push(sample.figure());
            match are_apart(&values, &sound) {
                None => {
                    let run_of = RunOf { commit: &self.start, of: Whose::Start, ..run_of };
                    sound.push(
                        runs::proven(self.climb, slot, Command::Eval, run_of).await?.figure(),
                    );
                }
                Some(false) => return Ok(Effect::None),
                Some(true) => {
                    let is_caught = self.climb.target.direction.gain(sound[0], sample.figure())
                        < 0.0
                        || self.is_stopped(slot, &sample, run_of).await?;
                    return Ok(if is_caught { Effect::Caught } else { Effect::Rewarded(values) });
                }
            }
        }
    }

    /// Whether `require` or the guard rejects the version whose eval has just run.
    async fn is_stopped(
        &self,
        slot: &mut Slot,
        sample: &Sample,
        run_of: RunOf<'_>,
    ) -> Result<bool> {
        let Climb { target, facts, .. } = self.climb;
        Ok(broken_limit(&target.require, facts, None, sample).is_some()
            || (target.guard.is_some()
                && runs::gate(self.climb, slot, Command::Guard, run_of)
                    .await?
                    .sample
                    .fault
                    .is_some()))
    }

    /// The one value by which broken code can be known.
    fn broken_value(&self, names: &str, values: &[f64]) -> Result<f64> {
        let (metric, shown) = (&self.climb.target.metric, self.climb.shown(values[0], 6));
        let cause = format!(
            "with {names} broken, the eval gives {metric}={shown}, which beats the baseline"
        );
        if values.iter().any(|value| *value != values[0]) {
            return Err(Error::failed(format!("{cause}, so broken code would be kept as a gain"))
                .fix("make the eval exit with an error when the code fails (`set -e` in a script), or add a `guard` that does"));
        }
        self.climb.session.warn(format!(
            "{cause}; that value counts as a crash, unless the eval or a `guard` is made to fail on broken code"
        ));
        Ok(values[0])
    }

    fn listed(&self, paths: &[PathBuf]) -> String {
        let names = paths.iter().take(3).map(|path| intro::as_typed(&self.climb.session, path));
        let names = names.collect::<Vec<_>>().join(", ");
        match paths.len().saturating_sub(3) {
            0 => names,
            more => format!("{names} and {}", text::count(more, "more file")),
        }
    }

    fn independent_of(&self, names: &str) -> Result<Error> {
        let (cause, fix) = self.likely_cause()?;
        Ok(Error::failed(format!(
            "the eval does not depend on {names}: in a copy, with a syntax error there and then \
             with no such file, it gave the same result.\n{cause}"
        ))
        .fix(format!(
            "{fix}. If the eval rightly copes without it, take it out of `file`, or add `probe: false`"
        )))
    }

    fn likely_cause(&self) -> Result<(String, &'static str)> {
        let checkout = self.climb.session.repo.root.to_string_lossy();
        let mut texts = vec![("`eval`".to_owned(), self.climb.target.eval.clone())];
        for script in self.climb.copies.scope.scripts() {
            texts.extend(read_script(script)?.map(|text| (script.display().to_string(), text)));
        }
        Ok(match texts.iter().find(|(_, text)| text.contains(&*checkout)) {
            Some((name, _)) => (
                format!("{name} has an absolute path into your checkout, so it would measure the original."),
                "make that path relative, or add `in_place: true`",
            ),
            None => (
                "It may load your checkout through an editable install or an absolute path, or run \
                 a stale binary, or read an old result that git ignores."
                    .to_owned(),
                "for an editable install, add `setup: .venv/bin/pip install -e .` for a virtualenv in the \
                 project, or put `PYTHONPATH=src` (or `.`) before the eval; for a binary, build it \
                 in the eval, as in `make -s && ./bench`; for a fixed path, add `in_place: true`",
            ),
        })
    }
}
