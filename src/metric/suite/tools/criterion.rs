//! criterion, and the JSON of cargo-criterion. Its bencher format is libtest's.

use super::{Json, Reader, Row, Said, TIME, Tool, cargo};
use crate::text::lazy_regex;

pub(super) const TOOL: Tool = Tool {
    name: "criterion",
    clues: &["time:   [", "time: [", "benchmark-complete"],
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
            ESTIMATES = r"^(.*?)\s*(time|thrpt): +\[ *(\S+ +[^\s%]+) +(\S+ +[^\s%]+) +(\S+ +[^\s%]+) *\]\s*$"
        );
        // The change since the last run has the same words, with percentages.
        said.is_own = line.contains(" [")
            && ["time:", "thrpt:", "change:"].iter().any(|it| line.contains(it));
        let estimates = said.is_own.then(|| ESTIMATES.captures(line)).flatten();
        match (estimates.as_ref().map(|it| it.extract().1), &mut self.held) {
            (Some([_, "thrpt", low, middle, high]), Some(row)) => {
                row.add_line(line);
                row.read(&["thrpt", "throughput"], middle);
                row.read(&["lowest thrpt"], low);
                row.read(&["highest thrpt"], high);
            }
            (Some([name, "time", low, middle, high]), _) => {
                let mut row = match name.trim() {
                    "" => Row::new(&self.line_before, &format!("{}\n{line}", self.line_before)),
                    name => Row::new(name, line),
                };
                row.scope = self.program.clone();
                row.read(&[TIME], middle);
                row.read(&["lowest time"], low);
                row.read(&["highest time"], high);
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
