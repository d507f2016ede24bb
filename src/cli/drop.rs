//! `upslope drop`: takes a keep out of a climb.

use super::console::print;
use super::direct;
use super::drive;
use super::which::Which;
use crate::driver::Purpose;
use crate::driver::climb;
use crate::driver::inbox::Message;
use crate::error::Result;
use crate::text::{self, figure};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The keep's cycle
    cycle: u32,
    /// Why, for the agent and the log
    #[arg(allow_hyphen_values = true)]
    reason: Option<String>,
    #[command(flatten)]
    which: Which,
}

pub(super) fn run(Args { cycle, reason, which }: Args) -> Result<()> {
    let found = which.find()?;
    let why = reason
        .as_deref()
        .map(|reason| direct::checked(reason, &found.state))
        .transpose()?
        .unwrap_or_default();
    let later = found.state.without(cycle, why.clone())?.carried.len();
    let is_heard = direct::send(&found, &Message::Drop { cycle, why })?;
    if found.home.is_running()? {
        return print(&match (is_heard, later) {
            (false, _) => format!("Cycle {cycle} is dropped as soon as the climb is free to.\n"),
            (true, 0) => format!("Cycle {cycle} is dropped.\n"),
            (true, _) => {
                let later = text::count(later, "later keep");
                format!(
                    "Cycle {cycle} is dropped, and the climb measures {later} again without it.\n"
                )
            }
        });
    }
    let (session, _) = drive::run(drive::again(found, Purpose::Drop)?, async |session, _| {
        climb::run(session).await
    })?;
    let (best, command) = session.with_state(|state| (state.best().cloned(), state.command()));
    let best = best.expect("a climb with a keep has a baseline");
    let value = best.metric.map(|value| figure(value, 6)).unwrap_or_default();
    print(&format!(
        "The best is now cycle {}, at {value}. `{command}` goes on from it.\n",
        best.number
    ))?;
    session.refuse_if_unpushed()?;
    let fresh = session.with_state(|state| state.confirmation().copied());
    fresh.as_ref().map_or(Ok(()), super::verify::refuse_if_worse)
}
