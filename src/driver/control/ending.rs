//! When a session ends, and what is written and said when it does.

use crate::driver::{Purpose, Session, held};
use crate::engine::Cause;
use crate::error::{Error, Kind, Result};
use crate::journal::{Ending, Event};
use crate::text;

#[derive(Default)]
pub(crate) struct Control {
    /// Why all work was cancelled, though nothing failed.
    given_up: Option<Cause>,
    /// Why the work is complete, although some of it may still be under way.
    done: Option<Cause>,
    /// The error of a background task, which cancelled the rest.
    failure: Option<Error>,
}

impl Session {
    pub fn must_end(&self) -> Option<Cause> {
        let budget = &self.plan.work.budget;
        let spend = self.with_state(|state| state.spend);
        let done = held(&self.control).done.clone();
        if done.is_some() {
            done
        } else if self.is_out_of_time() {
            Some(Cause::TimeSpent)
        } else if self.board.change(|live| live.stop_asked) {
            Some(Cause::Asked)
        } else if budget.dollars.is_some_and(|cap| spend.known_dollars >= cap) {
            Some(Cause::MoneySpent)
        } else if budget.tokens.is_some_and(|cap| spend.known_tokens >= cap) {
            Some(Cause::TokensSpent)
        } else {
            None
        }
    }

    /// Ends the waits and the calls that are under way: whatever came of them would be dropped.
    pub(crate) fn wind_up(&self, cause: Cause) {
        held(&self.control).done = Some(cause);
    }

    /// Ends all work at once, with no fault. Returns the error for the caller to unwind with.
    pub fn give_up(&self, cause: Cause) -> Error {
        held(&self.control).given_up = Some(cause);
        self.cancel.cancel();
        Error::interrupted()
    }

    /// Undoes `wind_up`: a keep has been dropped, or phases follow a build's climb.
    pub(crate) fn carry_on(&self) {
        held(&self.control).done = None;
    }

    pub(in crate::driver) fn has_no_use_for_work(&self) -> bool {
        self.is_out_of_time() || held(&self.control).done.is_some()
    }

    fn is_out_of_time(&self) -> bool {
        self.plan.work.budget.time.is_some_and(|cap| self.board.elapsed() >= cap.as_secs_f64())
    }

    pub fn is_pausing(&self) -> bool {
        self.board.change(|live| live.pause_asked)
    }

    /// Ends all work because of `error`. The first error is the one reported.
    pub fn fail(&self, error: Error) {
        if !self.cancel.is_cancelled() {
            held(&self.control).failure = Some(error);
            self.cancel.cancel();
        }
    }

    /// Journals how the work ended, tells the user's `notify` command, and pushes what is left.
    pub async fn close(&self, outcome: Result<Cause>) -> Result<Cause> {
        let (given_up, failure) = {
            let mut control = held(&self.control);
            (control.given_up.take(), control.failure.take())
        };
        let outcome = match (outcome, failure) {
            (_, Some(failure)) => Err(failure),
            (Err(_), None) if self.cancel.is_cancelled() => given_up.ok_or_else(Error::interrupted),
            (outcome, None) => outcome,
        };
        let outcome = outcome.map_err(|error| Error {
            cause: self.secrets.mask(&error.cause),
            fix: error.fix.map(|fix| self.secrets.mask(&fix)),
            ..error
        });
        if self.purpose != Purpose::Work {
            self.finish_pushing().await;
            return outcome;
        }
        let (ending, reason) = match &outcome {
            Ok(Cause::Asked) => (Ending::Stopped, Cause::Asked.reason()),
            Ok(cause @ (Cause::TimeSpent | Cause::MoneySpent | Cause::TokensSpent)) => {
                (Ending::OutOfBudget, cause.reason())
            }
            Ok(cause) => (Ending::Finished, cause.reason()),
            Err(error) if error.kind == Kind::Interrupted => (Ending::Stopped, &*error.cause),
            Err(error) => (Ending::Halted, &*error.cause),
        };
        let reason = text::head(reason, 2000);
        if ending != Ending::Stopped || !self.cancel.is_cancelled() {
            self.finish_pushing().await;
        }
        match (self.record(Event::Ended { ending, reason: reason.clone() }), &outcome) {
            (Err(error), Ok(_)) => return Err(error),
            // The first error is the one to mend; on a full disk this is the same again.
            (Err(error), Err(_)) => tracing::warn!("{error}"),
            (Ok(()), _) => {}
        }
        match ending {
            Ending::Halted => self.notify("halt", &format!("halted: {reason}")),
            Ending::Finished | Ending::OutOfBudget => {
                self.notify("end", &format!("finished: {reason}"))
            }
            Ending::Stopped => self.notify("end", &reason),
        }
        self.notifier.drain().await;
        outcome
    }
}
