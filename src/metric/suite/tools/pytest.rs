//! pytest-benchmark's tables and its JSON. Its time is the median.

use super::{Json, Reader, Row, Said, TIME, Tool, number};
use crate::text::lazy_regex;

pub(super) const TOOL: Tool = Tool {
    name: "pytest-benchmark",
    clues: &["Name (time in ", r#""machine_info""#],
    repeats: false,
    reader: || Box::<Pytest>::default(),
};

/// The columns in the table's unit of time. The first one shown is the case's time.
const TIMES: [&str; 6] = ["median", "mean", "min", "max", "stddev", "iqr"];

#[derive(Default)]
struct Pytest {
    group: String,
    /// Each with its unit, which only the header gives, and which differs from table to table.
    columns: Vec<(String, Option<String>)>,
    rules: usize,
}

impl Reader for Pytest {
    fn line(&mut self, line: &str, said: &mut Said) {
        if let Some(header) = line.strip_prefix("Name (time in ") {
            (self.columns, self.rules) = (columns(header).unwrap_or_default(), 0);
        } else if line.starts_with('-') && line.contains("- benchmark") {
            self.group = line.split(['\'', '"']).nth(1).unwrap_or_default().to_owned();
        } else if line.starts_with("---") {
            self.rules += 1;
        } else if self.rules == 1 && !self.columns.is_empty() {
            said.is_own = true;
            said.rows.extend(self.row(line));
        }
    }

    fn json(&mut self, report: &Json, said: &mut Said) -> Option<()> {
        for bench in report["benchmarks"].as_array()? {
            let (stats, full_name) = (bench.get("stats")?, bench["fullname"].as_str()?);
            let mut row = Row::of_json(bench["name"].as_str()?, bench);
            row.scope =
                full_name.strip_suffix(&row.name).unwrap_or_default().trim_end_matches(':').into();
            row.aliases.push(full_name.to_owned());
            row.take(TIME, &stats[TIMES[0]], Some("s"));
            TIMES.into_iter().for_each(|column| row.take(column, &stats[column], Some("s")));
            ["ops", "throughput"]
                .into_iter()
                .for_each(|it| row.take(it, &stats["ops"], Some("ops/s")));
            said.row(row);
        }
        Some(())
    }
}

/// From `us)   Min   OPS (Kops/s)   Rounds`.
fn columns(header: &str) -> Option<Vec<(String, Option<String>)>> {
    let (time_unit, labels) = header.split_once(')')?;
    let labels = labels.split("  ").map(str::trim).filter(|label| !label.is_empty());
    let column = |label: &str| {
        let (name, unit) = label.trim_end_matches(')').split_once(" (").unwrap_or((label, "ops/s"));
        let name = name.to_lowercase();
        let unit = TIMES.contains(&&*name).then_some(time_unit).or((name == "ops").then_some(unit));
        (name, unit.map(str::to_owned))
    };
    Some(labels.map(column).collect())
}

impl Pytest {
    /// From the right, since a name may hold anything.
    fn row(&self, line: &str) -> Option<Row> {
        lazy_regex!(CELL = r"\s(\S+)(?: \((?:[>0-9.,]+|inf)\))?\s*$");
        lazy_regex!(SAVED_RUN = r" \([0-9]{4}_\S*\)$");
        let (mut name, mut cells) = (line, Vec::new());
        for (column, unit) in self.columns.iter().rev() {
            let cell = CELL.captures(name)?;
            cells.extend(number(&cell[1]).map(|value| (&**column, value, unit.as_deref())));
            name = name[..cell.get(0)?.start()].trim_end();
        }
        // `--benchmark-compare` mixes the rows of earlier runs in.
        let name = Some(name.trim_end_matches(" (NOW)")).filter(|it| !SAVED_RUN.is_match(it))?;
        let mut row = Row::new(name, line);
        row.scope = self.group.clone();
        let cell = |name: &str| cells.iter().copied().find(|(column, ..)| *column == name);
        let time = TIMES[..4].iter().find_map(|column| cell(column)).map(|it| (TIME, it.1, it.2));
        let throughput = cell("ops").map(|it| ("throughput", it.1, it.2));
        for (measure, value, unit) in
            time.into_iter().chain(cells.iter().rev().copied()).chain(throughput)
        {
            row.add(measure, value, unit);
        }
        Some(row)
    }
}
