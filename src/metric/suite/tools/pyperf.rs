//! pyperf's result lines and its JSON. Its time is the mean.

use super::{Json, Reader, Row, Said, TIME, Tool};
use crate::text::lazy_regex;

pub(super) const TOOL: Tool = Tool {
    name: "pyperf",
    clues: &[" +- std dev: ", r#""warmups""#, r#""perf_version""#],
    repeats: false,
    reader: || Box::<Pyperf>::default(),
};

/// What pyperf calls a benchmark whose name it does not print.
const UNNAMED: &str = "timeit";

#[derive(Default)]
struct Pyperf {
    /// The line before was part of `--stats` or of pyperformance's summary, which repeat a result.
    is_repeat: bool,
}

impl Reader for Pyperf {
    fn line(&mut self, line: &str, said: &mut Said) {
        lazy_regex!(
            RESULT = r"^(?:(.+): )?(?:Mean|Median) \+- std dev: (\S+ (\S+)) \+- \S+ \S+\s*$"
        );
        let opens_repeat = line.starts_with("Median +- MAD:") || line.starts_with("### ");
        let is_repeat = std::mem::replace(&mut self.is_repeat, opens_repeat);
        let result = line.contains(" +- std dev: ").then(|| RESULT.captures(line)).flatten();
        let Some(result) = result.filter(|it| it.get(1).is_some() || !is_repeat) else { return };
        let mut row = Row::new(result.get(1).map_or(UNNAMED, |name| name.as_str()), line);
        // With `--track-memory` the same line gives bytes.
        let is_time = ["sec", "ms", "us", "ns"].contains(&&result[3]);
        row.read(&[if is_time { TIME } else { "memory" }, "mean"], &result[2].replace("sec", "s"));
        said.row(row);
    }

    fn json(&mut self, suite: &Json, said: &mut Said) -> Option<()> {
        for bench in suite["benchmarks"].as_array()? {
            // What all benchmarks share is given once.
            let about = |key| bench["metadata"][key].as_str().or(suite["metadata"][key].as_str());
            let runs = bench["runs"].as_array()?.iter().filter_map(|run| run["values"].as_array());
            let values: Vec<f64> = runs.flatten().filter_map(Json::as_f64).collect();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let (measure, unit) = match about("unit") {
                None | Some("second") => (TIME, Some("s")),
                Some("byte") => ("memory", Some("B")),
                Some(other) => (other, None),
            };
            let mut row = Row::new(about("name").unwrap_or(UNNAMED), &mean.to_string());
            [measure, "mean"].into_iter().for_each(|measure| row.add(measure, mean, unit));
            said.row(row);
        }
        Some(())
    }
}
