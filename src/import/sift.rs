//! Which records are experiments, and what became of each. Prose, totals and a half-written last
//! line are none.

use csv::StringRecord;

use super::cells::{self, CellValue};
use super::columns::{ColumnRole, Columns};
use super::{Table, cell, status};
use crate::report::RowStatus;
use crate::text::lazy_regex;

// How the description of a keep declares that later rows are measured against it alone.
lazy_regex!(
    RESET = r"(?i)(^|[(\[;:,.—]\s*| - )(baseline[ _-]reset|reset (the )?baseline|re-?baselined?)\b"
);

pub(super) struct Sieve<'a> {
    pub table: &'a Table,
    pub columns: &'a Columns,
}

/// What tells an experiment from prose.
pub(super) struct Gist {
    pub reading: CellValue,
    pub status: RowStatus,
    pub word: String,
    pub description: String,
}

/// Drops the apostrophe that keeps a spreadsheet from running a cell as a formula.
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|rest| rest.starts_with(['=', '+', '-', '@', '"']))
        .unwrap_or(cell)
}

impl Sieve<'_> {
    /// The file stops inside this record; the one `above` has that many cells.
    pub(super) fn is_unfinished(&self, record: &StringRecord, above: usize) -> bool {
        let ends_in_status = self.columns.status() == Some(record.len() - 1);
        let word = status::word(cell(record, self.columns.status()));
        let is_cut = |whole: &&str| whole.len() > word.len() && whole.starts_with(&word);
        record.len() < above.min(self.table.header.len())
            || (ends_in_status
                && ["keep", "kept", "discard", "crash", "baseline"].iter().any(is_cut))
    }

    /// None for what is no experiment.
    pub(super) fn gist(&self, record: &StringRecord) -> Option<Gist> {
        let at = self.columns.metric;
        let reading =
            cells::multiplied(cells::read(cell(record, Some(at)), self.columns.decimals[at]));
        let (word, description) = self.word_and_description(record);
        let measured = matches!(reading, CellValue::Number(value, _) if value != 0.0);
        let status = self.status(record, &word, measured, &description);
        self.is_experiment(record, &word, status, &reading).then_some(Gist {
            reading,
            status,
            word,
            description,
        })
    }

    /// These two are found even in a row with more or fewer cells than the header.
    fn word_and_description(&self, record: &StringRecord) -> (String, String) {
        let (mut status_at, mut text_at) =
            (self.columns.status(), self.columns.at(ColumnRole::Description));
        let width = self.table.header.len();
        let ragged = self.table.delimiter.is_some() && record.len() != width;
        if ragged
            && let Some(usual) = status_at
            && status::of(cell(record, status_at)) == RowStatus::Other
            && let Some(at) = (usual + record.len()).checked_sub(width)
            && status::is_word(cell(record, Some(at)))
        {
            status_at = Some(at);
            text_at = text_at.map(|text| if text > usual { text + at - usual } else { text });
        }
        let word = self.columns.word(cell(record, status_at));
        let description = match text_at {
            Some(at) if ragged && at + 1 == width => {
                let rest = record.iter().skip(at).filter(|cell| !cell.trim().is_empty());
                match self.table.delimiter {
                    // The surplus comes from commas in the text, or else from columns added later.
                    Some(b',') if rest.clone().skip(1).all(|cell| cell.starts_with(' ')) => {
                        rest.collect::<Vec<_>>().join(",")
                    }
                    _ => rest.last().unwrap_or("").to_owned(),
                }
            }
            _ => unguarded(cell(record, text_at)).to_owned(),
        };
        (word, description)
    }

    fn status(
        &self,
        record: &StringRecord,
        word: &str,
        measured: bool,
        description: &str,
    ) -> RowStatus {
        let is_check = self.columns.status() == self.columns.at(ColumnRole::Check);
        let resets = || {
            let delta = cell(record, self.columns.named("delta"));
            !self.columns.own
                && (delta.starts_with(char::is_alphabetic) && status::of(delta).is_baseline()
                    || RESET.is_match(description))
        };
        match status::classify(word, measured) {
            RowStatus::Keep if resets() => RowStatus::Baseline,
            _ if self.columns.status().is_none() => RowStatus::Undecided,
            RowStatus::Undecided if !self.columns.undecided => RowStatus::Other,
            RowStatus::Undecided if description.starts_with("REVERT") => RowStatus::Discard,
            // A wrong result failed, however fast it was.
            RowStatus::Discard if is_check && word.starts_with("fail") => RowStatus::Rejected,
            status => status,
        }
    }

    fn is_experiment(
        &self,
        record: &StringRecord,
        word: &str,
        status: RowStatus,
        reading: &CellValue,
    ) -> bool {
        let mut filled = record.iter().map(str::trim).filter(|cell| !cell.is_empty());
        let opening = filled.next().unwrap_or("");
        let others = filled.count();
        let sums_up = || {
            let opening = opening.trim_end_matches(':');
            ["total", "totals", "sum", "average", "mean"]
                .iter()
                .any(|w| opening.eq_ignore_ascii_case(w))
        };
        let has_value = matches!(reading, CellValue::Number(..) | CellValue::Ambiguous);
        match status {
            _ if others == 0 => false,
            RowStatus::Other | RowStatus::Undecided if word.is_empty() => has_value && !sums_up(),
            RowStatus::Other => {
                let is_rule =
                    opening.len() > 2 && opening.chars().all(|c| matches!(c, '-' | ':' | '='));
                let full =
                    self.table.delimiter.is_none() || record.len() + 1 >= self.table.header.len();
                !is_rule && !sums_up() && (has_value || (full && word.matches(' ').count() < 3))
            }
            _ => true,
        }
    }
}
