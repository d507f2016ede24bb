//! What the view shows, read as seldom as will do: it may share its cores with a benchmark.

use std::fs;
use std::time::Instant;

use crate::driver::Standing;
use crate::driver::live::Live;
use crate::error::{Doing, Error, Result};
use crate::files::{Stamp, if_present};
use crate::journal::{Home, State};
use crate::report::{self, Plot, Segment};

/// After reading the journal, leave it for this many times as long as that took.
const REST: u32 = 50;

pub(super) struct Feed {
    pub home: Home,
    pub state: State,
    pub live: Live,
    pub is_running: bool,
    /// None before the baseline, and where there is no metric.
    pub chart: Option<(Segment, Plot)>,
    /// The journal as it was just before it was read.
    stamp: Option<Stamp>,
    rest_until: Instant,
    /// The clocks on the screen move once a second.
    second: i64,
}

impl Feed {
    pub(crate) fn open(home: Home) -> Result<Feed> {
        let is_running = home.is_running()?;
        let stamp = stamp(&home)?;
        let state = home.state()?.ok_or_else(|| {
            Error::failed(format!("the climb `{}` has no journal", home.name))
                .fix("start it with `upslope run`")
        })?;
        let (live, chart) = (Live::read(&home)?, chart(&state));
        let (rest_until, second) = (Instant::now(), 0);
        Ok(Feed { home, state, live, is_running, chart, stamp, rest_until, second })
    }

    /// Whether anything changed.
    pub(super) fn refresh(&mut self) -> Result<bool> {
        // Before the journal, so that a climb that ends meanwhile is not taken for a killed one.
        let is_running = self.home.is_running()?;
        let live = Live::read(&self.home)?;
        let second = if is_running { jiff::Timestamp::now().as_second() } else { 0 };
        let cannot_wait = !is_running || live.has_question != self.live.has_question;
        let mut changed = (is_running, second, &live) != (self.is_running, self.second, &self.live);
        (self.is_running, self.second, self.live) = (is_running, second, live);

        let (began, stamp) = (Instant::now(), stamp(&self.home)?);
        if stamp != self.stamp && (cannot_wait || began >= self.rest_until) {
            // Under `--fresh` the journal is gone for a moment; the last state stands in.
            if let Some(state) = self.home.state()? {
                (self.chart, self.state, changed) = (chart(&state), state, true);
            }
            (self.stamp, self.rest_until) = (stamp, began + began.elapsed() * REST);
        }
        Ok(changed)
    }

    pub(crate) fn standing(&self) -> Standing {
        Standing::from_parts(&self.state, self.live.clone(), self.is_running)
    }
}

fn stamp(home: &Home) -> Result<Option<Stamp>> {
    Ok(if_present(fs::metadata(home.journal())).doing("read the journal")?.as_ref().map(Stamp::of))
}

fn chart(state: &State) -> Option<(Segment, Plot)> {
    let log = report::of_climb(state, state.name())?;
    Some((log.focus().clone(), Plot::of(&log, log.focus())?))
}
