//! Single runs of the eval, and what it means when one goes wrong.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::climb::Climb;
use crate::climb::candidate::Finding;
use crate::error::{Error, Result};
use crate::eval::{Bench, Order, Ran};
use crate::journal::Status;
use crate::metric::{Layout, Printed, Value};
use crate::process::End;
use crate::repo::Id;
use crate::session::{Activity, held};
use crate::text;

const INCUMBENT_TRIES: u32 = 3;

/// A run that gave a value.
pub struct Sample {
    /// In the baseline's unit.
    pub value: f64,
    pub place: String,
    pub printed: Printed,
    pub ran: Ran,
}

/// The value of a run, read as the baseline's was; or else why it has none.
pub fn read(mut ran: Ran, layout: &Layout) -> Result<Sample, Box<Finding>> {
    let printed = ran.printed.take().expect("the order reads the metric");
    let value = match ran.end {
        End::Exited(0) => layout.read(&printed).map_err(|fault| fault.to_string()),
        End::TimedOut => Err(format!("timed out: ended after {}", text::span(ran.seconds))),
        end => Err(format!("{end}: {}", ran.last_words())),
    };
    match value {
        Ok(value) => Ok(Sample { value, place: ran.place.clone(), printed, ran }),
        Err(reason) => {
            let status = if ran.end == End::TimedOut { Status::Timeout } else { Status::Crash };
            Err(Box::new(Finding { output: ran.output, ..Finding::new(status, reason) }))
        }
    }
}

/// The values other than the metric, in a line.
pub fn other_values(values: &BTreeMap<String, Value>, metric: &str) -> String {
    let others = values.iter().filter(|(name, _)| !name.eq_ignore_ascii_case(metric));
    others.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
}

impl Climb {
    pub(in crate::climb) async fn run_eval(
        &self,
        bench: &mut Bench,
        commit: &Id,
        beside: Option<&str>,
        activity: &Activity,
    ) -> Result<Result<Sample, Box<Finding>>> {
        let ran = self.order_eval(bench, commit, beside, activity).await?;
        Ok(read(ran, &self.facts.layout))
    }

    pub(in crate::climb) async fn order_eval(
        &self,
        bench: &mut Bench,
        commit: &Id,
        beside: Option<&str>,
        activity: &Activity,
    ) -> Result<Ran> {
        let began = Instant::now();
        let order = Order {
            commit,
            command: &self.target.eval,
            time_box: self.time_box(),
            beside,
            reads: Some(&self.target),
            outputs: Some(&self.facts.outputs),
            progress: &|line| activity.say(line),
        };
        let ran = bench.run_eval(&order).await?;
        if ran.end.success() {
            // Making the copy and waiting in a queue are not what the next run will cost.
            held(&self.schedule).timed_run(began.elapsed().as_secs_f64().min(ran.seconds + 0.1));
        }
        tracing::debug!(%commit, end = %ran.end, ran.seconds, ran.place, "ran the eval");
        Ok(ran)
    }

    /// A run of a version that is known to work. If it no longer does, the fault is not an agent's.
    pub(in crate::climb) async fn run_proven(
        &self,
        bench: &mut Bench,
        commit: &Id,
        beside: Option<&str>,
        activity: &Activity,
    ) -> Result<Sample> {
        let mut tries = 1;
        loop {
            match self.run_eval(bench, commit, beside, activity).await? {
                Ok(sample) => return Ok(sample),
                Err(failure) if tries == INCUMBENT_TRIES => {
                    return Err(Error::halted(format!(
                        "the eval now fails for the best version too ({}):\n{}",
                        failure.reason,
                        text::tail(failure.output.trim_end(), 1500)
                    ))
                    .fix("mend what the eval needs, then `upslope run` goes on from here"));
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(500) * tries).await,
            }
            tries += 1;
        }
    }

    /// The rule that a candidate's run broke, as a row's reason.
    pub(in crate::climb) fn offence_in(&self, sample: &Sample) -> Option<String> {
        if let Some(path) = sample.ran.rewrote.first() {
            return Some(tampered(path));
        }
        if let Some(offence) = self.facts.layout.offence(&sample.printed) {
            return Some(offence.to_string());
        }
        self.broken_limit(&sample.printed.values)
    }
}

pub fn tampered(path: &std::path::Path) -> String {
    format!("tampering: the run changed {}, which the baseline leaves alone", path.display())
}
