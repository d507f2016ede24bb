//! The session's pulse: reads the inbox, advances the clock, and publishes the live view.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::inbox::{self, Message};
use crate::driver::{Cause, Notice, Session};
use crate::error::Result;
use crate::files;
use crate::journal::Event;
use crate::process::AwakeClock;

pub(crate) const TICK: Duration = Duration::from_millis(100);

impl Session {
    pub(in crate::driver) fn start_ticker(self: &Arc<Self>) {
        let session = Arc::downgrade(self);
        tokio::spawn(async move {
            let (clock, mut last) = (AwakeClock::start(), Duration::ZERO);
            while let Some(session) = session.upgrade() {
                let before = std::mem::replace(&mut last, clock.elapsed());
                if let Err(error) = session.tick(last - before) {
                    return session.fail(error);
                }
                drop(session);
                tokio::time::sleep(TICK).await;
            }
        });
    }

    fn tick(&self, passed: Duration) -> Result<()> {
        self.read_inbox()?;
        self.advance(passed)
    }

    /// Adds `passed` to the clock, and publishes the live view if it has changed.
    fn advance(&self, passed: Duration) -> Result<()> {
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
        if self.board.is_news(&live) {
            files::write_json(&self.home.live(), &live)?;
            let now = match live.jobs.first() {
                _ if live.is_paused() => "paused".to_owned(),
                Some(job) => {
                    let detail = job.wait.as_ref().map_or(&job.line, |wait| &wait.cause);
                    format!("{}  {detail}", job.heading(30))
                }
                None => String::new(),
            };
            self.notice(Notice::Progress(cycles, now));
        }
        Ok(())
    }

    /// Acts on each message, and returns the first that asks for a keep to be dropped, with its
    /// file. That one is for the engine.
    pub(crate) fn read_inbox(&self) -> Result<Option<(PathBuf, (u32, String))>> {
        let mut drop = None;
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
                Message::Kill => _ = self.give_up(Cause::Asked),
                Message::Drop { cycle, why } => {
                    drop.get_or_insert((file, (cycle, why)));
                    continue;
                }
            }
            // The sender waits for the file to go, and may ask for the status at once.
            self.advance(Duration::ZERO)?;
            files::remove(&file)?;
        }
        Ok(drop)
    }

    /// Waits one tick, unless the session is cancelled.
    pub(crate) async fn nap(&self) -> Result<()> {
        match self.cancel.run_until_cancelled(tokio::time::sleep(TICK)).await {
            Some(()) => Ok(()),
            None => Err(crate::error::Error::interrupted()),
        }
    }
}
