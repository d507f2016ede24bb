//! The tables of `vitest bench`, and its JSON.

use super::{Json, Reader, Row, Said, TIME, Tool, number};
use crate::text::lazy_regex;

pub(super) const TOOL: Tool =
    Tool { name: "vitest", clues: &["p995"], repeats: false, reader: || Box::<Vitest>::default() };

const IN: &str = " > ";

#[derive(Default)]
struct Vitest {
    /// The file and the groups above the next table, each with its indent.
    titles: Vec<(usize, String)>,
    /// Those of the table that is being printed.
    columns: Vec<String>,
}

impl Reader for Vitest {
    fn line(&mut self, line: &str, said: &mut Said) {
        lazy_regex!(
            TITLE =
                r"^(?:\|[^|]+\| | \S+  )?(.*?)(?: \([0-9]+(?: tests?[^)]*)?\))?(?: [0-9]+ms)*\s*$"
        );
        let words = line.trim_start();
        if let Some(title) = ["✓ ", "✔ ", "❯ ", "× "].iter().find_map(|it| words.strip_prefix(it))
        {
            let indent = line.len() - words.len();
            self.titles.retain(|(above, _)| *above < indent);
            self.titles.push((indent, TITLE.replace(title, "$1").into_owned()));
            self.columns.clear();
        } else if words.starts_with("name ") && words.contains(" hz ") && words.contains(" rme ") {
            self.columns = words.split_whitespace().skip(1).map(str::to_owned).collect();
        } else if let Some(row) = self.row(line) {
            said.row(row);
        }
    }

    fn json(&mut self, report: &Json, said: &mut Said) -> Option<()> {
        fn list(json: &Json) -> impl Iterator<Item = &Json> {
            json.as_array().into_iter().flatten()
        }
        let before_5 = list(&report["files"]).flat_map(|file| list(&file["groups"]));
        let before_5 = before_5
            .filter_map(|it| Some((it["fullName"].as_str()?.to_owned(), &it["benchmarks"])));
        let tests = list(&report["testResults"]).flat_map(|file| list(&file["assertionResults"]));
        let groups = tests.flat_map(|test| list(&test["benchmarks"]));
        let since_5 =
            groups.filter_map(|it| Some((format!("{IN}{}", it["name"].as_str()?), &it["tasks"])));
        for (titles, benches) in before_5.chain(since_5) {
            for bench in list(benches) {
                let hz = bench["hz"].as_f64().or(bench["throughput"]["mean"].as_f64());
                let (Some(hz), Some(name)) = (hz, bench["name"].as_str()) else { continue };
                let mut row = timed(Row::of_json(name, bench), &titles, hz);
                for name in ["min", "max", "mean", "median", "p75", "p99", "p995", "p999"] {
                    row.take(name, &bench.get("latency").unwrap_or(bench)[name], Some("ms"));
                }
                said.row(row);
            }
        }
        Some(())
    }
}

impl Vitest {
    fn row(&self, line: &str) -> Option<Row> {
        let times = self.columns.iter().position(|column| column == "rme")?;
        // With `--compare`, each row is followed by that of the earlier run.
        let (mut rest, _) = line.rsplit_once('±').filter(|(_, end)| !end.contains("(baseline)"))?;
        let mut cells = Vec::new();
        for column in self.columns[..times].iter().rev() {
            let (before, cell) = rest.trim_end().rsplit_once(' ')?;
            cells.push((column, number(cell)?));
            rest = before;
        }
        let titles: Vec<&str> = self.titles.iter().map(|(_, title)| &**title).collect();
        let row = Row::new(rest.trim_start().trim_start_matches("· "), line);
        let mut row = timed(row, &titles.join(IN), cells.pop()?.1);
        cells.iter().rev().for_each(|(column, time)| row.add(column, *time, Some("ms")));
        Some(row)
    }
}

/// The time comes from the rate, because the table has a fast case's times to one digit at most.
fn timed(mut row: Row, titles: &str, hz: f64) -> Row {
    let (file, groups) = titles.split_once(IN).unwrap_or((titles, ""));
    row.scope = file.to_owned();
    if !groups.is_empty() {
        row.name = [groups, &row.name].join(IN);
    }
    row.add(TIME, 1000.0 / hz, Some("ms"));
    ["hz", "throughput"].into_iter().for_each(|measure| row.add(measure, hz, Some("Hz")));
    row
}
