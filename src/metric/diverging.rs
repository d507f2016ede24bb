//! Follows the metric while a run goes on, to tell when it has turned to NaN.

use super::lines::MetricLine;
use super::number::Style;
use super::search::NameSearch;
use super::window::Window;
use super::{Form, NoValue};
use crate::error::Result;

const LONGEST_LINE: usize = 4096;

pub struct NanWatch {
    search: NameSearch,
    line: Vec<u8>,
    /// The lines that have given NaN since one last gave a number.
    pub in_a_row: u32,
    /// How often the metric has turned to NaN.
    pub turns: u32,
}

impl NanWatch {
    pub fn new(metric: &str, pattern: Option<&str>) -> Result<NanWatch> {
        let search = match pattern {
            Some(pattern) => NameSearch::by_pattern(metric, pattern)?,
            None => NameSearch::by_name(metric)?,
        };
        Ok(NanWatch { search, line: Vec::new(), in_a_row: 0, turns: 0 })
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        // A progress bar ends its lines with a carriage return.
        let is_end = |byte: &u8| b"\r\n".contains(byte);
        for part in bytes.split_inclusive(is_end) {
            self.line.extend(part.iter().take(LONGEST_LINE - self.line.len()));
            if part.last().is_some_and(is_end) {
                self.read_line();
                self.line.clear();
            }
        }
    }

    fn read_line(&mut self) {
        let has_nan = |text: &[u8]| text.windows(3).any(|three| three.eq_ignore_ascii_case(b"nan"));
        if self.in_a_row == 0 && !has_nan(&self.line) {
            return;
        }
        let mut window = Window::default();
        window.push(&self.line, |_| {});
        self.search.forget();
        self.search.scan(&window.rest());
        let prints = self.search.lines(Style::of(&window.tail()));
        let mut own = prints.iter().filter(|it| matches!(it.form, Form::Assigned | Form::Adjacent));
        let is_nan = |print: &MetricLine| match &print.reading {
            // `aux loss` is another thing than `loss`, and may never have a value.
            _ if print.label.words.iter().any(|word| !word.contains('=')) => false,
            Err(NoValue::NotFinite { text, .. }) => has_nan(text.as_bytes()),
            _ => false,
        };
        if own.clone().any(|print| print.reading.is_ok()) {
            self.in_a_row = 0;
        } else if own.any(is_nan) {
            self.turns += u32::from(self.in_a_row == 0);
            self.in_a_row += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_metrics_own_prints_count_wherever_the_output_is_cut() {
        for (output, in_a_row, turns) in [
            ("loss=1\nloss=nan\nlr=3\nloss: NaN\nstep 3 | loss nan | 2 s\n", 3, 1),
            ("loss=nan\nloss=2.5\nloss=-nan\r", 1, 2),
            ("loss=nan\nloss=nan\nloss=0.3\n", 0, 1),
            ("aux loss=nan\ngrad=nan loss=1\nloss=inf\nbanana loss\n", 0, 0),
        ] {
            for size in [1, 7, 1000] {
                let mut watch = NanWatch::new("loss", None).unwrap();
                output.as_bytes().chunks(size).for_each(|bytes| watch.feed(bytes));
                assert_eq!((watch.in_a_row, watch.turns), (in_a_row, turns), "{output}");
            }
        }
    }
}
