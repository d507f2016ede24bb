//! The terminal: taken over, read, and given back as it was.

use std::io::{IsTerminal, stdin, stdout};
use std::mem::ManuallyDrop;

use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::{cursor, execute};
use ratatui::{DefaultTerminal, Frame};
use tokio::sync::mpsc;

use crate::error::{Doing, Result};

/// Never dropped, since ratatui panics there when the terminal has been closed.
pub(super) struct Screen(ManuallyDrop<DefaultTerminal>);

/// False too once the terminal has been closed.
pub(crate) fn is_there() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    stdin().is_terminal() && stdout().is_terminal() && !is_dumb
}

/// Read on a thread of their own: on a closed terminal, crossterm's read never returns.
pub(super) fn events() -> mpsc::UnboundedReceiver<Result<Event>> {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || while sender.send(event::read().doing("read a key")).is_ok() {});
    receiver
}

impl Screen {
    pub(crate) fn enter() -> Result<Screen> {
        let screen = Screen(ManuallyDrop::new(ratatui::try_init().doing("set up the terminal")?));
        // Otherwise the second line of a paste would be taken for keys.
        execute!(stdout(), EnableBracketedPaste).doing("set up the terminal")?;
        Ok(screen)
    }

    pub(super) fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        self.0.draw(draw).map(drop).doing("draw on the terminal")
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let modes = execute!(stdout(), DisableBracketedPaste, cursor::Show);
        if let Err(error) = ratatui::try_restore().and(modes) {
            tracing::debug!("cannot restore the terminal: {error}");
        }
    }
}
