//! criterion, and the JSON of cargo-criterion. Its bencher format is libtest's.

use super::{Json, Reader, Row, Said, TIME, Tool, cargo};
use crate::text::lazy_regex;

pub(super) const TOOL: Tool = Tool {
    name: "criterion",
    clues: &["time:   [", "benchmark-complete"],
    repeats: false,
    reader: || Box::<Criterion>::default(),
};

#[derive(Default)]
struct Criterion {
    program: String,
    /// A long name stands on a line of its own.
    line_before: String,
    /// Its throughput may follow.
    held: Option<Row>,
}

impl Reader for Criterion {
    fn line(&mut self, line: &str, said: &mut Said) {
        lazy_regex!(
            ESTIMATE =
                r"^(.*?)\s*(time|thrpt): +\[\S+ +[^\s%]+ +(\S+ +[^\s%]+) +\S+ +[^\s%]+ *\]\s*$"
        );
        let is_bracketed =
            ["time:   [", "thrpt:  [", "change: ["].iter().any(|it| line.contains(it));
        // The change since the last run has the same words, with percentages.
        said.is_own = is_bracketed;
        let estimate = is_bracketed.then(|| ESTIMATE.captures(line)).flatten();
        match (estimate.as_ref().map(|it| it.extract().1), &mut self.held) {
            (Some([_, "thrpt", middle]), Some(row)) => {
                row.add_line(line);
                if !row.has("thrpt") {
                    row.read(&["thrpt", "throughput"], middle);
                }
            }
            (Some([name, "time", middle]), _) => {
                let mut row = match name.trim() {
                    "" => Row::new(&self.line_before, &format!("{}\n{line}", self.line_before)),
                    name => Row::new(name, line),
                };
                row.scope = self.program.clone();
                row.read(&[TIME], middle);
                said.rows.extend(self.held.replace(row));
            }
            _ => said.rows.extend(self.held.take()),
        }
        self.program = cargo::program(line).unwrap_or(std::mem::take(&mut self.program));
        line.clone_into(&mut self.line_before);
    }

    fn json(&mut self, message: &Json, said: &mut Said) -> Option<()> {
        let name = message["id"].as_str().filter(|_| message["reason"] == "benchmark-complete")?;
        let mut row = Row::of_json(name, message);
        for (measure, key) in [(TIME, "typical"), ("mean", "mean"), ("median", "median")] {
            row.take(measure, &message[key]["estimate"], message[key]["unit"].as_str());
        }
        said.row(row);
        Some(())
    }
}
