//! `upslope watch`: a live view of a climb. It only reads the climb's files and writes to its
//! inbox, so nothing that happens to it reaches the climb.

mod controls;
mod feed;
mod header;
mod panels;
mod screen;
mod view;

use std::time::Duration;

use ratatui::crossterm::event::Event;
use tokio::signal::unix::{SignalKind, signal};

pub use self::controls::AfterKey;
use self::controls::Controls;
use self::feed::Feed;
use self::screen::Screen;
use super::console::print;
use super::drive;
use super::which::Which;
use crate::error::{Doing, Error, Result};
use crate::journal::Home;

const TICK: Duration = Duration::from_millis(250);

/// The view apart from any terminal.
pub struct Watch {
    feed: Feed,
    controls: Controls,
}

impl Watch {
    pub fn attach(home: Home) -> Result<Watch> {
        Ok(Watch { feed: Feed::open(home)?, controls: Controls::default() })
    }

    /// Whether there is anything new to draw.
    pub fn refresh(&mut self) -> Result<bool> {
        Ok(self.feed.refresh()? | self.controls.expire_notice())
    }

    pub fn handle(&mut self, event: &Event) -> AfterKey {
        self.controls.handle(event, &self.feed)
    }

    pub fn draw(&self, frame: &mut ratatui::Frame) {
        view::draw(frame, &self.feed, &self.controls);
    }
}

pub(super) fn run(which: &Which) -> Result<()> {
    let home = which.find()?.home;
    if !screen::is_there() {
        return Err(Error::usage("`watch` needs a terminal that it can draw on")
            .fix("use `upslope status`, or `upslope status --json` in a script"));
    }
    let mut watch = Watch::attach(home)?;
    let followed = drive::runtime()?.block_on(follow(&mut watch));
    if !screen::is_there() {
        // The terminal was closed: that is a way to leave, and nobody is there to be told.
        return Ok(());
    }
    followed?;
    match watch.feed.is_running {
        true => print("The climb goes on; `upslope watch` comes back to it.\n"),
        false => Ok(()),
    }
}

async fn follow(watch: &mut Watch) -> Result<()> {
    let listen = |kind| signal(kind).doing("listen for signals");
    let mut hangup = listen(SignalKind::hangup())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let mut screen = Screen::enter()?;
    let mut events = screen::events();
    let mut is_stale = true;
    while screen::is_there() {
        if (watch.refresh()? || is_stale) && events.is_empty() {
            screen.draw(|frame| watch.draw(frame))?;
        }
        is_stale = tokio::select! {
            Some(event) = events.recv() => match watch.handle(&event?) {
                AfterKey::Stay => true,
                AfterKey::Leave => break,
            },
            () = tokio::time::sleep(TICK) => false,
            _ = hangup.recv() => break,
            _ = interrupt.recv() => break,
            _ = terminate.recv() => break,
        };
    }
    Ok(())
}
