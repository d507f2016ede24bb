//! A climb as another process sees it: its journal, and the live view if it is running.

use jiff::Timestamp;
use serde::Serialize;

use super::live::{Live, LiveJob};
use crate::error::Result;
use crate::journal::build::Tally;
use crate::journal::{Ending, Home, Spend, State};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Running,
    Waiting,
    Paused,
    Stopped,
    Finished,
}

impl RunState {
    pub fn as_str(self) -> &'static str {
        match self {
            RunState::Running => "running",
            RunState::Waiting => "waiting",
            RunState::Paused => "paused",
            RunState::Stopped => "stopped",
            RunState::Finished => "finished",
        }
    }
}

/// Its fields are the keys of `status --json`.
#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    pub name: String,
    pub state: RunState,
    /// Why it is not running.
    pub reason: Option<String>,
    pub waiting_for: Option<String>,
    pub until: Option<Timestamp>,
    pub question: Option<String>,
    /// Cycles done.
    pub cycle: u32,
    pub cycles: Option<u32>,
    pub keeps: usize,
    /// None for a plain climb.
    pub tasks: Option<Tally>,
    pub branch: String,
    pub metric: Option<String>,
    pub direction: Option<&'static str>,
    pub baseline: Option<f64>,
    pub best: Option<f64>,
    pub elapsed: f64,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    pub jobs: Vec<LiveJob>,
    #[serde(skip)]
    pub spend: Spend,
}

impl Standing {
    /// `earlier` stands in if the journal has gone, as it does for a moment under `--fresh`.
    pub fn of(home: &Home, earlier: State) -> Result<Standing> {
        // In this order, so that a climb that ends meanwhile is not taken for a killed one.
        let is_running = home.is_running()?;
        let state = if is_running { earlier } else { home.state()?.unwrap_or(earlier) };
        Ok(Standing::from_parts(&state, Live::read(home)?, is_running))
    }

    pub fn from_parts(state: &State, mut live: Live, is_running: bool) -> Standing {
        if !is_running {
            live = Live { elapsed: live.elapsed, ..Live::default() };
        }
        let (phase, reason) = match &state.ended {
            _ if live.is_paused() => (RunState::Paused, None),
            _ if live.wait().is_some() => (RunState::Waiting, None),
            _ if is_running => (RunState::Running, None),
            Some((Ending::Finished | Ending::OutOfBudget, reason)) => {
                (RunState::Finished, Some(reason.clone()))
            }
            Some((Ending::Halted, reason)) => {
                (RunState::Stopped, Some(format!("halted: {reason}")))
            }
            Some((Ending::Stopped, reason)) => (RunState::Stopped, Some(reason.clone())),
            None => (RunState::Stopped, Some("its process was killed".to_owned())),
        };
        // A kill may have cut a call short, which only the next start can journal.
        let has_gap = !is_running && state.ended.is_none() && !state.settings.agents.is_empty();
        let spend = if has_gap { state.spend.and_unknown() } else { state.spend };
        let aim = state.settings.aim.as_ref();
        Standing {
            name: state.name().to_owned(),
            state: phase,
            reason,
            waiting_for: live.wait().map(|wait| wait.cause.clone()),
            until: live.wait().and_then(|wait| wait.until),
            question: state.question.clone(),
            cycle: state.cycles(),
            cycles: aim.and_then(|aim| aim.cycles),
            keeps: state.keeps().count(),
            tasks: state.build.as_ref().map(Tally::of),
            branch: state.branch(),
            metric: aim.map(|aim| aim.metric.clone()),
            direction: aim.map(|aim| aim.direction.as_str()),
            baseline: state.baseline().and_then(|row| row.metric),
            best: state.best().and_then(|row| row.metric),
            elapsed: live.elapsed.max(state.elapsed),
            tokens: spend.tokens(),
            cost: spend.dollars(),
            spend,
            jobs: live.jobs,
        }
    }
}
