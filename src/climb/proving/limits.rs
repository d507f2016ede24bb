//! The plan's `require` lines. One run settles a limit on a value without noise; the judge is asked
//! about the others, once the candidate has won.

use std::collections::BTreeMap;

use crate::climb::Climb;
use crate::climb::candidate::{Candidate, Finding};
use crate::error::{Error, Result};
use crate::eval::Bench;
use crate::judge::{Limit, Limits, LimitsStep, Side};
use crate::metric::Value;
use crate::metric::require::{self, Requirement};
use crate::session::Activity;
use crate::text::figure;

impl Climb {
    fn noisy_limit(&self, requirement: &Requirement) -> Option<Limit> {
        require::noisy_limit(requirement, &self.facts.values, &self.facts.varying)
    }

    fn noisy_requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.target.require.iter().filter(|requirement| self.noisy_limit(requirement).is_some())
    }

    /// Why this one run is enough to reject its version.
    pub(super) fn broken_limit(&self, values: &BTreeMap<String, Value>) -> Option<String> {
        let check = |requirement| match self.noisy_limit(requirement) {
            Some(_) => require::amount(requirement, values, &self.facts.values).err(),
            None => require::check(requirement, values, &self.facts.values).err(),
        };
        self.target.require.iter().find_map(check).map(|why| format!("require failed: {why}"))
    }

    pub(super) fn open_limits(&self) -> Limits {
        let limits = self.target.require.iter().filter_map(|line| self.noisy_limit(line));
        Limits::new(limits.collect(), self.target.runs)
    }

    /// A candidate's run has passed `broken_limit`, so only the start's can lack a value.
    pub(super) fn limited_values(&self, values: &BTreeMap<String, Value>) -> Result<Vec<f64>> {
        let amount = |requirement| require::amount(requirement, values, &self.facts.values);
        self.noisy_requirements().map(amount).collect::<Result<_, _>>().map_err(|why| {
            Error::halted(format!("for the starting version, {why}"))
                .fix("mend what the eval needs, then `upslope run` goes on from here")
        })
    }

    /// Hands a winner's `finding` back unless it breaks a limit.
    pub(super) async fn pass_limits(
        &self,
        bench: &mut Bench,
        candidate: &mut Candidate,
        mut limits: Limits,
        finding: Finding,
        place: Option<&str>,
        activity: &Activity,
    ) -> Result<Finding> {
        loop {
            let side = match limits.next(&self.costs()) {
                LimitsStep::Run(side) => side,
                LimitsStep::Hold => return Ok(finding),
                LimitsStep::Breach { index, value, bound } => {
                    let Requirement { text, name, .. } =
                        self.noisy_requirements().nth(index).expect("a line for each limit");
                    let (value, bound) = (figure(value, 6), figure(bound, 6));
                    return Ok(finding.rejected(format!(
                        "require failed: `{text}` fails: {name} averages {value}, against {bound}"
                    )));
                }
            };
            candidate.runs += 1;
            let sample = match side {
                Side::Incumbent => self.run_proven(bench, &self.start(), place, activity).await?,
                Side::Candidate => {
                    match self.run_eval(bench, &candidate.commit, place, activity).await? {
                        Err(failure) => return Ok(*failure),
                        Ok(sample) => match self.offence_in(&sample) {
                            Some(offence) => return Ok(finding.rejected(offence)),
                            None => sample,
                        },
                    }
                }
            };
            limits.observe(side, self.limited_values(&sample.printed.values)?);
        }
    }
}
