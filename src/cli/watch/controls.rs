//! What the keys do.

use std::time::{Duration, Instant};

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::feed::Feed;
use crate::cli::direct::checked;
use crate::driver::inbox::{self, Message};
use crate::error::{Error, Result};
use crate::text;

const NOTICE_STAYS: Duration = Duration::from_secs(5);
const PAGE: usize = 10;

#[derive(Debug, PartialEq)]
pub enum AfterKey {
    Stay,
    Leave,
}

#[derive(Default)]
pub(super) enum InputMode {
    #[default]
    Looking,
    /// An answer to `question`, or else a direction.
    Typing {
        question: Option<String>,
        text: String,
    },
    ConfirmingStop,
}

pub(super) struct Flash {
    pub text: String,
    pub is_error: bool,
    since: Instant,
}

#[derive(Default)]
pub(super) struct Controls {
    pub mode: InputMode,
    pub notice: Option<Flash>,
    /// The row at the top of the list; none to follow the latest.
    pub top_row: Option<usize>,
}

impl Controls {
    pub(super) fn handle(&mut self, event: &Event, feed: &Feed) -> AfterKey {
        match (event, &mut self.mode) {
            (Event::Paste(pasted), InputMode::Typing { text, .. }) => {
                *text += &text::inert(pasted).replace(['\n', '\t'], " ");
            }
            (Event::Key(key), _) if key.kind != KeyEventKind::Release => {
                let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
                let is_looking = matches!(self.mode, InputMode::Looking);
                if key.code == KeyCode::Char(if is_control { 'c' } else { 'q' })
                    && (is_control || is_looking)
                {
                    return AfterKey::Leave;
                }
                let (text, is_error) = match self.press(key, feed) {
                    Ok(said) => (said.to_owned(), false),
                    Err(error) => (error.cause, true),
                };
                self.notice =
                    (!text.is_empty()).then(|| Flash { text, is_error, since: Instant::now() });
            }
            _ => {}
        }
        AfterKey::Stay
    }

    /// Whether one went.
    pub(super) fn expire_notice(&mut self) -> bool {
        self.notice.take_if(|notice| notice.since.elapsed() > NOTICE_STAYS).is_some()
    }

    /// Returns what to tell the user. After an error, what they typed is still there.
    fn press(&mut self, key: &KeyEvent, feed: &Feed) -> Result<&'static str> {
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match &mut self.mode {
            InputMode::Looking if is_control => {}
            InputMode::Looking => return self.command(key.code, feed),
            InputMode::ConfirmingStop => {
                self.mode = InputMode::Looking;
                if matches!(key.code, KeyCode::Char('y' | 'Y')) && !is_control {
                    order(feed, &Message::Stop)?;
                    return Ok("The climb stops after the current cycle.");
                }
            }
            InputMode::Typing { question, text } => match key.code {
                KeyCode::Esc => self.mode = InputMode::Looking,
                KeyCode::Enter => {
                    let said = say(feed, question.as_deref(), text)?;
                    self.mode = InputMode::Looking;
                    return Ok(said);
                }
                KeyCode::Backspace => drop(text.pop()),
                KeyCode::Char('h') if is_control => drop(text.pop()),
                KeyCode::Char('u') if is_control => text.clear(),
                KeyCode::Char('w') if is_control => {
                    text.truncate(text.trim_end().rfind(' ').map_or(0, |space| space + 1));
                }
                KeyCode::Char(typed) if !is_control => *text += &text::inert(&typed.to_string()),
                _ => {}
            },
        }
        Ok("")
    }

    fn command(&mut self, key: KeyCode, feed: &Feed) -> Result<&'static str> {
        let latest = feed.state.rows.len().saturating_sub(1);
        let top = self.top_row.map_or(latest, |top| top.min(latest));
        let mut scroll_to = |row: usize| self.top_row = (row < latest).then_some(row);
        match key {
            KeyCode::Down => scroll_to(top.saturating_sub(1)),
            KeyCode::Up => scroll_to(top + 1),
            KeyCode::PageDown => scroll_to(top.saturating_sub(PAGE)),
            KeyCode::PageUp => scroll_to(top + PAGE),
            KeyCode::Home | KeyCode::Esc => scroll_to(latest),
            KeyCode::Char('s') => {
                self.mode = InputMode::Typing { question: None, text: String::new() }
            }
            KeyCode::Char('a') => {
                let question = feed.state.question.clone();
                let question = question.ok_or_else(|| Error::failed("no question is open"))?;
                self.mode = InputMode::Typing { question: Some(question), text: String::new() };
            }
            KeyCode::Char('p') if !feed.live.pause_asked => {
                order(feed, &Message::Pause)?;
                return Ok("The climb pauses after the current cycle.");
            }
            KeyCode::Char('p' | 'r') => {
                order(feed, &Message::Resume)?;
                return Ok("The climb goes on.");
            }
            KeyCode::Char('x') => {
                must_run(feed)?;
                self.mode = InputMode::ConfirmingStop;
            }
            _ => {}
        }
        Ok("")
    }
}

fn must_run(feed: &Feed) -> Result<()> {
    feed.is_running.then_some(()).ok_or_else(|| Error::failed("the climb is not running"))
}

fn order(feed: &Feed, message: &Message) -> Result<()> {
    must_run(feed)?;
    inbox::send(&feed.home, message).map(drop)
}

fn say(feed: &Feed, question: Option<&str>, text: &str) -> Result<&'static str> {
    let text = checked(text, &feed.state)?;
    let (message, said) = match question {
        None => (Message::Steer(text), "The next proposal will have that."),
        Some(_) if question != feed.state.question.as_deref() => {
            return Err(Error::failed("that question has been answered meanwhile"));
        }
        Some(_) => (Message::Answer(text), "The agent will get your answer."),
    };
    inbox::send(&feed.home, &message)?;
    Ok(if feed.is_running { said } else { "The agent will get that when the climb goes on." })
}
