//! Rust's `#[bench]`, plain and with `--format json`; also the bencher format of other harnesses.

use super::{Json, Reader, Row, Said, TIME, Tool, cargo, number};
use crate::text::lazy_regex;

pub(super) const TOOL: Tool = Tool {
    name: "libtest",
    clues: &["/iter (+/- ", r#""type": "bench""#],
    repeats: false,
    reader: || Box::<Libtest>::default(),
};

#[derive(Default)]
struct Libtest {
    program: String,
    /// A name is printed before its benchmark runs, so what that prints parts it from its figures.
    running: String,
}

impl Reader for Libtest {
    fn line(&mut self, line: &str, said: &mut Said) {
        self.program = cargo::program(line).unwrap_or(std::mem::take(&mut self.program));
        // The terse format puts an `i` for each ignored test before it.
        let test = line.trim_start_matches(['i', '.']).strip_prefix("test ");
        let name = test.and_then(|test| test.split_once(" ... ")).map(|(name, _)| name.trim());
        name.into_iter().for_each(|name| name.clone_into(&mut self.running));
        if !line.contains("/iter (+/- ") {
            return;
        }
        lazy_regex!(FIGURES = r"bench: +([0-9.,]+) (\S+)/iter \(\+/- [^)]*\)(?: = ([0-9]+ MB/s))?");
        let Some(figures) = FIGURES.captures(line) else { return };
        let Some(value) = number(&figures[1]) else { return };
        let text =
            if name.is_some() { line.into() } else { format!("test {} ... {line}", self.running) };
        let mut row = self.row(Row::new(&self.running, &text), value, &figures[2]);
        figures.get(3).iter().for_each(|rate| row.read(&["MB/s", "throughput"], rate.as_str()));
        said.row(row);
    }

    fn json(&mut self, event: &Json, said: &mut Said) -> Option<()> {
        let name = event["name"].as_str().filter(|_| event["type"] == "bench")?;
        let mut row = self.row(Row::of_json(name, event), event["median"].as_f64()?, "ns");
        // Its name says mebibytes, but it is the figure that the table gives in megabytes.
        for measure in ["MB/s", "throughput", "mib_per_second"] {
            row.take(measure, &event["mib_per_second"], Some("MB/s"));
        }
        said.row(row);
        Some(())
    }
}

impl Libtest {
    fn row(&self, mut row: Row, value: f64, unit: &str) -> Row {
        let per_iteration = format!("{unit}/iter");
        row.scope = self.program.clone();
        row.add(TIME, value, Some(unit));
        row.add("median", value, Some(unit));
        row.add(&per_iteration, value, Some(&per_iteration));
        row
    }
}
