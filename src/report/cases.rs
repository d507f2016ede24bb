//! The table of a suite's cases, for every view: the prompt, commits, `show`, `summary`, the page.

use super::beside::SIDES;
use super::digest::{change_in_words, signed};
use super::log::{Log, Metric, with_unit};
use super::terminal::aligned;
use crate::journal::Change;
use crate::text::{self, figure};

const LONGEST_NAME: usize = 120;

pub(super) struct CaseTable {
    /// The headings first. Names are the user's text: escape them for the medium.
    pub rows: Vec<Vec<String>>,
    /// Says how many cases there was no room for.
    pub rest: Option<String>,
}

impl CaseTable {
    /// The largest gain first and the largest loss last. Past `most`, the middle is left out.
    /// `sides` names the two versions.
    pub(super) fn of(
        cases: &[Change],
        metric: &Metric,
        sides: [&str; 2],
        most: usize,
    ) -> Option<CaseTable> {
        let gain = |case: &Change| metric.direction.gain(case.before, case.after);
        let share = |case: &Change| gain(case) / case.before.abs().max(f64::MIN_POSITIVE) + 0.0;
        let mut shown: Vec<&Change> = cases.iter().collect();
        shown.sort_by(|a, b| share(b).total_cmp(&share(a)));
        let left_out = shown.len().saturating_sub(most);
        shown.drain(most.min(shown.len()) / 2..most.min(shown.len()) / 2 + left_out);
        let value = |value| with_unit(figure(value, 4), &metric.unit);
        let cells = |case: &&Change| {
            let change = change_in_words(case.before, case.after, gain(case));
            let name = text::one_line(&case.name, LONGEST_NAME);
            vec![name, value(case.before), value(case.after), change, interval(case)]
        };
        let headings = ["Case", sides[0], sides[1], "Change", "Gain, 95% interval"];
        let mut rows = vec![headings.map(str::to_owned).to_vec()];
        rows.extend(shown.iter().map(cells));
        let columns = match () {
            _ if rows[1..].iter().any(|row| !row[4].is_empty()) => 5,
            _ if cases.iter().all(|case| case.gain.is_none() && gain(case) == 0.0) => 2,
            _ => 4,
        };
        rows.iter_mut().for_each(|row| row.truncate(columns));
        let rest =
            (left_out > 0).then(|| format!("and {} in between", text::count(left_out, "case")));
        (!cases.is_empty()).then_some(CaseTable { rows, rest })
    }

    /// From the start to the best.
    pub(super) fn of_log(log: &Log, most: usize) -> Option<CaseTable> {
        CaseTable::of(&log.beside.cases, &log.focus().metric, SIDES, most)
    }

    /// Names give way first, and lose their start, since cases often differ only at the end.
    pub(super) fn lines(mut self, width: usize) -> Vec<String> {
        let widest = |at: usize| self.rows.iter().map(|row| row[at].chars().count()).max();
        let figures: usize = (1..self.rows[0].len()).filter_map(widest).map(|one| one + 2).sum();
        let room = width.saturating_sub(figures).max(16);
        self.rows.iter_mut().for_each(|row| row[0] = text::tail(&row[0], room));
        aligned(&self.rows, width).into_iter().chain(self.rest).collect()
    }
}

/// Of the gain, as a share of the earlier value. Empty for an exact case.
fn interval(case: &Change) -> String {
    let Some(gain) = case.gain.filter(|gain| gain.low < gain.high) else { return String::new() };
    let end = |end: f64| match case.before {
        0.0 => signed(end, 3),
        before => format!("{:+.1}%", 100.0 * end / before.abs()),
    };
    format!("{} to {}", end(gain.low), end(gain.high))
}
