//! What one cycle passes on to later ones. A note is shown whole or not at all.

use std::collections::VecDeque;

use super::condense;
use crate::agent::Reply;
use crate::driver::Session;
use crate::error::Result;
use crate::journal::Event;
use crate::text;

pub(super) const LONGEST: usize = 2500;
pub(super) const PER_CALL: usize = 3;
const MOST_SHOWN: usize = 7500;

pub(crate) fn leave(session: &Session, note: &str) -> Result<()> {
    let text = text::one_line(&session.secrets.mask(note), usize::MAX);
    match text.is_empty() {
        true => Ok(()),
        false => session.record(Event::Note { text: condense::sentences(&text, LONGEST) }),
    }
}

/// Journals the reply's notes, and returns the description that the rest ends with.
pub(crate) fn take(session: &Session, reply: &Reply) -> Result<String> {
    let (notes, rest) = split(reply);
    notes.iter().take(PER_CALL).try_for_each(|note| leave(session, note))?;
    let description = Reply { text: rest.join("\n"), ..reply.clone() }.description();
    Ok(if description.is_empty() { "(no description)".into() } else { description })
}

/// A model's note goes on to the end of its paragraph, and a command's over indented lines. Neither
/// takes the last line, which is the description.
fn split(reply: &Reply) -> (Vec<String>, Vec<&str>) {
    let (mut notes, mut rest, mut is_open) = (Vec::<String>::new(), Vec::new(), false);
    let mut lines = reply.text.trim_end().lines().peekable();
    while let Some(line) = lines.next() {
        let goes_on = !line.trim().is_empty()
            && (reply.from_model || line.starts_with([' ', '\t']))
            && lines.peek().is_some();
        if let Some(note) = line.trim_start_matches(['-', '*', ' ']).strip_prefix("NOTE:") {
            notes.push(note.trim_start_matches('*').to_owned());
            is_open = true;
        } else if let Some(note) = notes.last_mut().filter(|_| is_open && goes_on) {
            note.extend([" ", line]);
        } else {
            rest.push(line);
            is_open = false;
        }
    }
    (notes, rest)
}

/// The latest that fit in a prompt, oldest first.
pub(super) fn shown(notes: &VecDeque<String>) -> impl Iterator<Item = &String> {
    let mut room = MOST_SHOWN;
    let fits = |note: &String| room.checked_sub(note.chars().count()).map(|left| room = left);
    notes.iter().skip(notes.len() - notes.iter().rev().map_while(fits).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapped_note_is_one_note_and_never_takes_the_description() {
        let text = "**NOTE:** tiles of 32\nhelp.\n\nDone.\nNOTE: next,\n  threads\nTile it\n";
        let reply = Reply { text: text.into(), from_model: true, ..Reply::default() };
        let (notes, rest) = split(&reply);
        assert_eq!(notes, [" tiles of 32 help.", " next,   threads"]);
        assert_eq!(rest, ["", "Done.", "Tile it"]);
        assert_eq!(split(&Reply { from_model: false, ..reply }).0[0], " tiles of 32");
    }
}
