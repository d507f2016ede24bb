//! Runs a candidate, and the incumbent beside it, until the judge decides.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::review::NO_VERDICT;
use super::runs::{Sample, other_values};
use crate::climb::Climb;
use crate::climb::candidate::{Candidate, Finding, Proof, Step};
use crate::error::{Error, Result};
use crate::eval::Bench;
use crate::journal::{Cycle, Status, TrialRuns};
use crate::judge::{self, Outcome, Run, Side, Trial, Verdict};
use crate::plan::AgentSpec;
use crate::session::{Activity, check_unchanged, held, measure_of};
use crate::text::figure;

/// Above this many seconds a run, one crash alone is not worth a run of the incumbent.
const CHEAP_RUN: f64 = 30.0;
const REMEMBERS: &str =
    "remembers: its first run was far worse than its later ones, so it reuses what that one stored";

impl Climb {
    /// Moves a candidate onto today's best, and spares it a trial if that diff has been judged.
    pub(in crate::climb) fn bring_up_to_date(&self, mut candidate: Candidate) -> Result<Step> {
        let (repo, best) = (&self.session.repo, self.incumbent());
        if candidate.against != best {
            let merged = match candidate.agent {
                AgentSpec::Tune => self.retune(&mut candidate, &best)?,
                _ => {
                    let merged =
                        repo.merge(&candidate.against.commit, &candidate.commit, &best.commit)?;
                    held(&self.schedule).merged(merged.is_some());
                    merged
                }
            };
            let Some(tree) = merged else {
                tracing::info!(candidate.ticket, "conflicts with the new best; asking again");
                return Ok(Step::Void(candidate.ticket));
            };
            candidate.commit = self.commit(&tree, &best, &candidate.description)?;
            if candidate.agent != AgentSpec::Tune {
                candidate.knobs = self.knobs_of(&candidate.commit)?;
            }
            (candidate.tree, candidate.against) = (tree, best);
            if candidate.tree == repo.tree_of(&candidate.against.commit)? {
                let finding = Finding::new(Status::NoChange, "no change: the best has it already");
                return Ok(Step::Settled(candidate, finding));
            }
        }
        let repeat = self.session.with_state(|state| {
            // Before a restart the user may have mended a time box, a gate or what the eval needs.
            let still_holds = |cycle: &&Cycle| {
                cycle.number > self.cycles_before
                    || (cycle.status == Status::Discard && !cycle.reason.starts_with("below"))
            };
            let judged = state.since_best().iter().map(|row| &row.cycle).filter(still_holds);
            let judged = judged.filter(|cycle| cycle.runs > 0 && cycle.reason != NO_VERDICT);
            let mut same = judged.filter(|cycle| cycle.against == candidate.against.commit);
            same.find(|cycle| cycle.tree == candidate.tree).map(|cycle| {
                Finding::new(
                    cycle.status,
                    format!("repeat: the same diff as cycle {} ({})", cycle.number, cycle.reason),
                )
            })
        });
        Ok(Step::Queue(candidate, repeat))
    }

    pub(in crate::climb) async fn try_out(
        &self,
        mut candidate: Candidate,
        activity: &Activity,
    ) -> Result<Step> {
        activity.retitle(format!("cycle {}: measuring", candidate.ticket));
        let mut bench = self.workshop.bench().await;
        self.check_scripts()?;
        let began = Instant::now();
        let mut trial = self.open_trial(&candidate);
        if !self.clear_of_shift(&mut bench, &mut candidate, &mut trial, activity).await? {
            return Ok(Step::Queue(candidate, None));
        }
        let finding = self.judge_runs(&mut bench, &mut candidate, &mut trial, activity).await?;
        held(&self.schedule).timed_trial(began.elapsed().as_secs_f64());
        self.check_scripts()?;

        if finding.status == Status::Keep {
            let proof = Proof { finding, trial, holdout: None };
            return match candidate.against == self.incumbent() {
                true => self.pass_gates(&mut bench, candidate, proof, activity).await,
                false => Ok(Step::Passed(candidate, proof)),
            };
        }
        self.close_trial(&mut candidate, trial, false);
        if !matches!(finding.status, Status::Crash | Status::Timeout) {
            return Ok(Step::Settled(candidate, finding));
        }
        if !candidate.has_had_fix && (self.costs().run < CHEAP_RUN || self.last_cycle_failed()) {
            activity.retitle(format!("cycle {}: checking the best version", candidate.ticket));
            self.run_proven(&mut bench, &candidate.against.commit, None, activity).await?;
        }
        Ok(Step::Crashed(candidate, finding))
    }

    /// The finding's status is `Keep` when the judge says better, before any gate.
    async fn judge_runs(
        &self,
        bench: &mut Bench,
        candidate: &mut Candidate,
        trial: &mut Trial,
        activity: &Activity,
    ) -> Result<Finding> {
        let mut finding = Finding::new(Status::Discard, "");
        let mut limits = self.open_limits();
        loop {
            let costs = held(&self.schedule).trial_costs();
            let next = held(&self.judge).next(trial, &costs);
            let side = match next {
                judge::Step::Run(side) => side,
                judge::Step::Decided(verdict) => {
                    let is_better = verdict.outcome == Outcome::Better;
                    finding.status = if is_better { Status::Keep } else { Status::Discard };
                    (finding.reason, finding.verdict) = (self.reason_for(&verdict), Some(verdict));
                    if !is_better {
                        return Ok(finding);
                    }
                    if judge::remembers(self.target.direction, &self.facts.runs, trial.runs()) {
                        return Ok(Finding { verdict: None, ..finding }.rejected(REMEMBERS));
                    }
                    let place = trial.place();
                    return self
                        .pass_limits(bench, candidate, limits, finding, place, activity)
                        .await;
                }
            };
            candidate.runs += 1;
            let beside = trial.place().map(str::to_owned);
            let Sample { value, place, printed, .. } = match side {
                Side::Incumbent => {
                    self.run_proven(bench, &candidate.against.commit, beside.as_deref(), activity)
                        .await?
                }
                Side::Candidate => match self
                    .run_eval(bench, &candidate.commit, beside.as_deref(), activity)
                    .await?
                {
                    Err(failure) => return Ok(*failure),
                    Ok(mut sample) => {
                        finding.printed = other_values(&sample.printed.values, &self.target.metric);
                        finding.output = std::mem::take(&mut sample.ran.output);
                        if let Some(offence) = self.offence_in(&sample) {
                            // A doctored figure must not stand in the log as a result.
                            finding.value = offence.starts_with("require").then_some(sample.value);
                            return Ok(finding.rejected(offence));
                        }
                        sample
                    }
                },
            };
            if beside.is_some_and(|beside| beside != place) {
                // Its node was lost, and runs on another do not compare with the first.
                let lost = std::mem::replace(trial, self.open_trial(candidate));
                self.close_trial(candidate, lost, false);
                limits = self.open_limits();
                if side == Side::Incumbent {
                    continue;
                }
            }
            if side == Side::Candidate || trial.incumbent() == 0 {
                limits.observe(side, self.limited_values(&printed.values)?);
            }
            held(&self.judge).observe(trial, Run { side, place, value });
        }
    }

    fn open_trial(&self, candidate: &Candidate) -> Trial {
        let version = self.last_version.fetch_add(1, Ordering::Relaxed) + 1;
        let trial = held(&self.judge).open(candidate.against.version, version);
        if candidate.has_won { trial.as_rematch() } else { trial }
    }

    pub(in crate::climb) fn close_trial(
        &self,
        candidate: &mut Candidate,
        trial: Trial,
        kept: bool,
    ) {
        let (incumbent, runs) = (trial.incumbent(), trial.runs().to_vec());
        if !runs.is_empty() {
            candidate.trials.push(TrialRuns {
                incumbent,
                candidate: trial.candidate(),
                runs,
                kept,
            });
            held(&self.judge).close(trial, kept);
        }
    }

    fn reason_for(&self, verdict: &Verdict) -> String {
        let Verdict { gain, incumbent, .. } = verdict;
        let signed =
            |value: f64| format!("{}{}", if value > 0.0 { "+" } else { "" }, figure(value, 3));
        let share = (*incumbent != 0.0)
            .then(|| format!("{}%", signed(gain.estimate / incumbent.abs() * 100.0)));
        let range = (gain.low != gain.high)
            .then(|| format!("95% interval {} to {}", signed(gain.low), signed(gain.high)));
        let details: Vec<String> = share.into_iter().chain(range).collect();
        let gain = match details.is_empty() {
            true => format!("gain {}", signed(gain.estimate)),
            false => format!("gain {} ({})", signed(gain.estimate), details.join("; ")),
        };
        match verdict.outcome {
            Outcome::Better => format!("better: {gain}"),
            Outcome::TooSmall => format!("below min_gain: {gain}"),
            Outcome::TooClose => format!("too close to call: {gain}"),
            Outcome::Tie => "tie".to_owned(),
            Outcome::Worse => format!("worse: {gain}"),
        }
    }

    /// Now and then a trial opens with the incumbent. False when that run casts doubt on overlap.
    async fn clear_of_shift(
        &self,
        bench: &mut Bench,
        candidate: &mut Candidate,
        trial: &mut Trial,
        activity: &Activity,
    ) -> Result<bool> {
        if !self.session.rig.runner.is_local() || !held(&self.schedule).wants_shift_check() {
            return Ok(true);
        }
        // The agent has most likely only just been called.
        tokio::time::sleep(Duration::from_secs_f64((self.costs().proposal / 4.0).min(2.0))).await;
        candidate.runs += 1;
        let best = &candidate.against;
        let Sample { place, value, .. } =
            self.run_proven(bench, &best.commit, None, activity).await?;
        let differs = held(&self.judge).differs(best.version, &place, value);
        let is_clear = held(&self.schedule).shift.clears(differs);
        if is_clear {
            held(&self.judge).observe(trial, Run { side: Side::Incumbent, place, value });
        }
        Ok(is_clear)
    }

    fn last_cycle_failed(&self) -> bool {
        let last =
            self.session.with_state(|state| state.attempts().next_back().map(|cycle| cycle.status));
        matches!(last, Some(Status::Crash | Status::Timeout))
    }

    /// The copies hold frozen scripts, but one outside the repository, or run in place, is live.
    fn check_scripts(&self) -> Result<()> {
        let (scope, repo) = (&self.workshop.scope, &self.session.repo);
        if !self.target.in_place
            && scope.scripts().iter().all(|script| script.starts_with(&repo.root))
        {
            return Ok(());
        }
        let mut now = measure_of(&self.target, scope, repo)?;
        now.retain(|name, _| self.target.in_place || name.starts_with('/'));
        check_unchanged(&self.facts.measure, &now)
            .map_err(|error| Error { kind: crate::error::Kind::Halted, ..error })
    }
}
