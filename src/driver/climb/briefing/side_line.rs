//! What an agent is told on a side line, in place of the climb's history, and what it answers.

use minijinja::{Value, context};

use super::memory;
use crate::agent::{Reply, prompts};
use crate::driver::Session;
use crate::error::Result;
use crate::journal::{Cycle, SideStep, State, Status};
use crate::{files, text};

/// Each new line is pointed to the next of these.
const APPROACHES: [&str; 4] = [
    "Replace the algorithm or method at the heart of the work with a different one.",
    "Change how the data is represented or laid out, and let the code follow.",
    "Take out the most elaborate part, earlier gains included, and rebuild it on simpler ground.",
    "Change the shape of the work: fuse, split, reorder or batch its stages.",
];
const EARLIER_LINES: usize = 6;
const LONGEST_DIRECTION: usize = 600;

/// The usual values of a prompt, with the line in place of all that came before it.
pub(super) fn values(session: &Session, step: &SideStep, usual: Value) -> Result<Value> {
    let (latest, line) = session.with_state(|state| {
        let steps: Vec<&Cycle> = state.attempts().filter(|row| row.is_on_line(step.line)).collect();
        let under = state.steps_under(step);
        let describe = |(line, row): (String, &&Cycle)| match under.contains(row) {
            true => format!("{line} (in your files)"),
            false => format!("{line} (not in your files)"),
        };
        let earlier = last_steps_before(state, step.line);
        let failed = earlier.iter().filter(|last| last.status != Status::Keep).take(EARLIER_LINES);
        let aims = failed.filter_map(|last| Some(text::head(&last.side.as_ref()?.direction, 200)));
        let line = context! {
            aim => &step.direction,
            approach => APPROACHES[earlier.len() % APPROACHES.len()],
            base => under.last().map_or(0, |row| row.number),
            steps => memory::lines(steps.clone(), None).into_iter().zip(&steps).map(describe).collect::<Value>(),
            earlier => aims.filter(|aim| !aim.is_empty()).collect::<Value>(),
        };
        (steps.last().map(|row| row.number), line)
    });
    let output = latest.map(|cycle| files::read_text(&session.home.output(cycle))).transpose()?;
    let output = text::tail(output.flatten().unwrap_or_default().trim_end(), 2000);
    let side_line = prompts::render("side line", prompts::SIDE_LINE, context! { output, ..line })?;
    let none = Value::from(Vec::<Value>::new());
    Ok(context! {
        side_line => side_line.trim_end(),
        keeps => &none, near_misses => &none, dead_ends => &none, failed_settings => &none,
        notes => &none, others => &none,
        tally => "", course => "", ideas => "", last_failure => "", last_output => "",
        tuner => false,
        ..usual
    })
}

/// The last step of each earlier line, the latest first.
fn last_steps_before(state: &State, line: u32) -> Vec<&Cycle> {
    let line_of = |row: &&Cycle| row.side.as_ref().map(|step| step.line);
    let is_earlier = |row: &&Cycle| line_of(row).is_some_and(|other| other != line);
    let mut steps: Vec<&Cycle> = state.attempts().rev().filter(is_earlier).collect();
    steps.dedup_by_key(|row| line_of(row));
    steps
}

/// Takes the `DIRECTION:` line out of a reply.
pub(crate) fn take_direction(session: &Session, reply: &mut Reply) -> Option<String> {
    let stated = |line: &str| {
        let direction = line.trim_start_matches(['-', '*', ' ']).strip_prefix("DIRECTION:")?;
        let direction = session.secrets.mask(direction.trim_start_matches('*'));
        Some(text::one_line(&direction, LONGEST_DIRECTION))
    };
    let direction = reply.text.lines().filter_map(stated).rfind(|stated| !stated.is_empty());
    let rest: Vec<&str> = reply.text.lines().filter(|line| stated(line).is_none()).collect();
    reply.text = rest.join("\n");
    direction
}
