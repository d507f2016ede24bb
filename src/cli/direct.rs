//! `steer`, `answer`, `pause`, `resume`, `stop` and `kill`: a word to a climb from another terminal.

use std::time::{Duration, Instant};

use super::console::print;
use super::which::{Found, Which, here};
use crate::driver::inbox::{self, Message};
use crate::error::{Error, Result};
use crate::journal::State;
use crate::plan::Stored;
use crate::repo::Repo;
use crate::secrets::Secrets;

const LONGEST_TEXT: usize = 2000;
const TIME_TO_HEAR: Duration = Duration::from_secs(5);
const TIME_TO_DIE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(super) struct Words {
    /// What to say
    #[arg(required = true, allow_hyphen_values = true)]
    text: String,
    #[command(flatten)]
    which: Which,
}

pub(super) fn steer(words: Words) -> Result<()> {
    let found = words.which.find()?;
    let when = when(&found)?;
    send(&found, &Message::Steer(checked(&words.text, &found.state)?))?;
    print(&format!("The next proposal will have that{when}.\n"))
}

pub(super) fn answer(words: Words) -> Result<()> {
    let found = words.which.find()?;
    if found.state.question.is_none() {
        return Err(
            Error::failed("no question is open").fix("to give a direction, use `upslope steer`")
        );
    }
    let when = when(&found)?;
    send(&found, &Message::Answer(checked(&words.text, &found.state)?))?;
    print(&format!("The agent will get your answer{when}.\n"))
}

pub(super) fn order(which: &Which, message: Message) -> Result<()> {
    let found = which.find()?;
    if !found.home.is_running()? {
        return match message {
            Message::Stop | Message::Kill => print("The climb is not running.\n"),
            _ => Err(Error::failed("the climb is not running")
                .fix(format!("`{}` goes on with it", found.state.command()))),
        };
    }
    send(&found, &message)?;
    if message == Message::Kill && !within(TIME_TO_DIE, || Ok(!found.home.is_running()?))? {
        return Err(Error::failed("the climb has not ended within a minute")
            .fix("if its process is suspended, wake it with `fg`; a SIGKILL is safe too"));
    }
    print(match message {
        Message::Pause => "The climb pauses after the current cycle; `upslope resume` goes on.\n",
        Message::Stop => "The climb stops after the current cycle; `upslope kill` does not wait.\n",
        Message::Kill => {
            return print(&format!(
                "The climb has ended; `{}` goes on from here.\n",
                found.state.command()
            ));
        }
        _ => "The climb goes on.\n",
    })
}

fn when(found: &Found) -> Result<String> {
    let later = format!(", once you `{}` again", found.state.command());
    Ok(if found.home.is_running()? { String::new() } else { later })
}

pub(super) fn checked(text: &str, state: &State) -> Result<String> {
    match text.trim().chars().count() {
        0 => Err(Error::usage("the text is empty")),
        1..=LONGEST_TEXT => {
            Ok(Secrets::of(&Repo::open(&here()?)?, &Stored::of(&state.settings)?.plan)?
                .mask(text.trim()))
        }
        _ => Err(Error::usage(format!("the text is over {LONGEST_TEXT} characters"))
            .fix("put it in the plan's prose, which reaches the next proposal too")),
    }
}

/// Waits a moment for a running climb to take it, so that `status` right afterwards agrees.
/// Returns whether it has.
pub(super) fn send(found: &Found, message: &Message) -> Result<bool> {
    let file = inbox::send(&found.home, message)?;
    within(TIME_TO_HEAR, || Ok(!file.exists() || !found.home.is_running()?))
}

fn within(limit: Duration, is_done: impl Fn() -> Result<bool>) -> Result<bool> {
    let began = Instant::now();
    while !is_done()? {
        if began.elapsed() > limit {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(true)
}
