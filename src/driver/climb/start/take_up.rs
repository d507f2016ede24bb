//! Goes on from a climb that another clone has pushed, once the start has been measured here.

use crate::driver::climb::Climb;
use crate::driver::climb::runs::{self, RunOf};
use crate::driver::held;
use crate::error::Result;
use crate::journal::{Command, Event, Pushed, TakenUp, Whose};
use crate::text;

/// The judges hear nothing of the other machine: they have learnt the noise here, and run the best
/// version beside the first candidate.
pub(crate) async fn take_up(climb: &Climb) -> Result<()> {
    let session = &climb.session;
    let Some(Pushed { tip, rows, notes, so_far, .. }) = held(&session.to_take_up).take() else {
        return Ok(());
    };
    let activity = session.board.begin("measuring the pushed best version");
    let run_of =
        RunOf { commit: &tip, of: Whose::Best, beside: None, seed: None, activity: &activity };
    let best = runs::proven(climb, &mut *climb.copies.slot().await, Command::Eval, run_of).await?;
    session.tell(format!(
        "Going on after {} of the pushed climb, whose best version gives {} here",
        text::count(so_far.cycles as usize, "cycle"),
        climb.shown(best.figure(), 6)
    ));
    session.publish(Event::TakenUp(Box::new(TakenUp { rows, notes, best })), Some(&tip))
}
