//! Finds out whether it is the sandbox that makes a baseline fail.

use std::path::Path;
use std::time::Duration;

use super::{Order, Slot};
use crate::error::{Kind, Result};
use crate::process::Sandbox;

/// A longer run is not repeated just to word the advice.
const LONGEST_TRIAL: Duration = Duration::from_secs(120);
const MOST_NAMED: usize = 5;

impl Slot {
    /// What to try after `order`, which ran here last, has failed with `output`. `typed` words a path.
    pub async fn sandbox_advice(
        &mut self,
        order: &Order<'_>,
        output: &str,
        typed: &dyn Fn(&Path) -> String,
    ) -> Result<Vec<String>> {
        let machine = self.machine.clone();
        let says = |words: &[&str]| words.iter().any(|words| output.contains(words));
        let limited = machine.base.outside.limited.iter();
        let suspects = limited.filter(|(path, in_use)| **in_use || says(&[&typed(path)]));
        let sandbox = machine.rules.sandbox.filter(|_| self.host().is_none());
        let state = match sandbox {
            Some(_) => "has no private version, so evals can only read it",
            None => "is not in the copy, since no sandbox would keep evals from writing there",
        };
        let share = |(path, _): (&_, _)| {
            let path = typed(Path::new(path));
            format!("{path} {state}; add the line `share: {path}` if the eval needs more")
        };
        let mut advice: Vec<String> = suspects.take(MOST_NAMED).map(share).collect();
        advice.extend(self.host().map(|host| {
            format!(
                "it ran on {host}, which is sent no virtualenv, git history, environment file or \
                 variable: make what it needs in a `setup:` line, or name a variable or an \
                 environment file with `-o SendEnv=NAME` in `runner`"
            )
        }));
        let Some(sandbox) = sandbox else { return Ok(advice) };

        if self.fails_only_in(sandbox, order).await? {
            return Ok(vec![format!(
                "it fails only inside the sandbox ({sandbox}), as `sudo` does: it passed when tried \
                 in a looser one; add the line `sandbox: false`"
            )]);
        }
        if says(&["Read-only file system", "Permission denied", "Operation not permitted"]) {
            advice.push(format!(
                "the sandbox ({sandbox}) lets no eval write your checkout, or what is beside it or \
                 linked from it; use a relative path, or name the place in a `share:` line"
            ));
            advice.extend((sandbox == Sandbox::Landlock).then(|| {
                "Landlock also bars new files in the folders above those; make the eval's folder \
                 first, or install bubblewrap"
                    .to_owned()
            }));
        }
        // Only root can try that without giving the eval a way to the user's files.
        if says(&["sudo", "privilege"]) {
            advice.push(
                "no program can gain privileges in the sandbox; `sandbox: false` lifts that".into(),
            );
        }
        Ok(advice)
    }

    /// Whether it passes in the loosest sandbox that still protects the user's files, and then fails
    /// again in the usual one.
    async fn fails_only_in(&mut self, sandbox: Sandbox, order: &Order<'_>) -> Result<bool> {
        let can_loosen = match sandbox {
            Sandbox::Bubblewrap => true,
            Sandbox::Landlock => rustix::process::geteuid().is_root(),
            Sandbox::Seatbelt => false,
        };
        if !can_loosen || !self.machine.runner.is_local() || self.last_took > LONGEST_TRIAL {
            return Ok(false);
        }
        (order.progress)("trying whether the sandbox is the cause");
        let order = Order { time_box: order.time_box.min(LONGEST_TRIAL), ..*order };
        self.is_loosened = true;
        let tried = self.run_eval(&order).await;
        self.is_loosened = false;
        match tried {
            Ok(ran) => Ok(ran.has_value() && !self.run_eval(&order).await?.has_value()),
            Err(error) if error.kind == Kind::Interrupted => Err(error),
            // The baseline's own failure is the one to report.
            Err(error) => {
                tracing::warn!("cannot try the baseline in a looser sandbox: {error}");
                Ok(false)
            }
        }
    }
}
