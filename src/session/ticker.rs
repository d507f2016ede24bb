//! The session's pulse: reads the inbox, advances the clock, and publishes the live view.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::inbox::{self, Message};
use super::live::Live;
use super::{Notice, Session, held};
use crate::copy;
use crate::error::{Doing, Result};
use crate::journal::Event;

pub const TICK: Duration = Duration::from_millis(100);
/// A longer gap between ticks is time spent suspended.
const LONGEST_TICK: Duration = Duration::from_secs(2);

impl Session {
    pub(super) fn start_ticker(self: &Arc<Self>) {
        let session = Arc::downgrade(self);
        tokio::spawn(async move {
            let mut last = Instant::now();
            let mut shown = None;
            while let Some(session) = session.upgrade() {
                let passed = std::mem::replace(&mut last, Instant::now()).elapsed();
                if let Err(error) = session.tick(passed.min(LONGEST_TICK), &mut shown) {
                    return session.fail(error);
                }
                drop(session);
                tokio::time::sleep(TICK).await;
            }
        });
    }

    fn tick(&self, passed: Duration, shown: &mut Option<Live>) -> Result<()> {
        self.read_inbox()?;
        let (has_question, cycles) =
            self.with_state(|state| (state.question.is_some(), state.cycles()));
        let mut live = self.board.change(|live| {
            live.has_question = has_question;
            if !live.is_paused() && !has_question {
                live.elapsed += passed.as_secs_f64();
            }
            live.clone()
        });
        live.elapsed = live.elapsed.floor();
        if shown.as_ref() != Some(&live) {
            let json = serde_json::to_vec(&live).doing("describe the climb")?;
            copy::write_atomically(&self.home.live(), &json)?;
            let now = match live.jobs.first() {
                _ if live.is_paused() => "paused".to_owned(),
                Some(job) => {
                    let detail = job.wait.as_ref().map_or(&job.line, |wait| &wait.cause);
                    format!("{}  {detail}", job.title)
                }
                None => String::new(),
            };
            self.notice(Notice::Progress(cycles, now));
            *shown = Some(live);
        }
        Ok(())
    }

    pub fn read_inbox(&self) -> Result<()> {
        for (file, message) in inbox::waiting(&self.home)? {
            match message {
                Message::Steer(text) => {
                    self.tell(format!("Steered: {text}"));
                    self.record(Event::Steer { text: self.secrets.mask(&text) })?;
                }
                Message::Answer(text) => {
                    self.record(Event::Answer { text: self.secrets.mask(&text) })?;
                }
                Message::Pause | Message::Resume => {
                    let pause = message == Message::Pause;
                    self.board.change(|live| live.pause_asked = pause);
                    self.tell(if pause { "Pausing after the current cycle" } else { "Going on" });
                }
                Message::Stop => {
                    self.board.change(|live| live.stop_asked = true);
                    self.tell("Stopping after the current cycle");
                }
                Message::Kill => {
                    held(&self.control).killed = true;
                    self.cancel.cancel();
                }
            }
            copy::remove(&file)?;
        }
        Ok(())
    }

    /// Waits one tick, unless the session is cancelled.
    pub async fn nap(&self) -> Result<()> {
        match self.cancel.run_until_cancelled(tokio::time::sleep(TICK)).await {
            Some(()) => Ok(()),
            None => Err(crate::error::Error::interrupted()),
        }
    }
}
