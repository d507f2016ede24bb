//! Google Benchmark's table and its JSON. Its time is the real time.

use super::{Json, Reader, Row, Said, TIME, Tool, number};
use crate::text::lazy_regex;

pub(super) const TOOL: Tool = Tool {
    name: "Google Benchmark",
    clues: &[" Iterations", "BM_", r#""cpu_time""#],
    repeats: true,
    reader: || Box::<Google>::default(),
};

const REAL: [&str; 2] = [TIME, "real_time"];
const CPU: [&str; 2] = ["cpu", "cpu_time"];

#[derive(Default)]
struct Google {
    program: String,
    /// With `--benchmark_counters_tabular`, the counters that the header names.
    counters: Vec<String>,
    /// The latest case whose repetitions were printed one by one.
    repeated: String,
    /// The rows since one whose name ends in `_mean`, each with its count of iterations.
    held: Vec<(Row, String)>,
}

impl Reader for Google {
    fn line(&mut self, line: &str, said: &mut Said) {
        // Spreads in percent and fitted complexities stand among the cases, and are none.
        if line.contains("_BigO ") || line.matches(" %  ").count() == 2 {
            said.is_own = true;
            return;
        }
        let printed = self.row(line);
        // Only aggregates have one name, and the number of repetitions for their iterations.
        let goes_on = self.held.first().zip(printed.as_ref()).is_some_and(|(mean, next)| {
            next.0.name.starts_with(mean.0.name.trim_end_matches("mean")) && next.1 == mean.1
        });
        if !goes_on || self.held.len() > 20 {
            self.release(said);
        }
        said.is_own = printed.is_some();
        match printed {
            Some(it) if goes_on || it.0.name.ends_with("_mean") => self.held.push(it),
            Some((row, _)) => self.repetition(row, said),
            None if line.starts_with("Benchmark ") && line.contains(" Iterations") => {
                let counters =
                    line.split_whitespace().skip(4).filter(|it| *it != "UserCounters...");
                self.counters = counters.map(str::to_owned).collect();
            }
            None => {
                let path = line.strip_prefix("Running ").filter(|path| !path.contains(' '));
                path.into_iter().for_each(|path| self.program = file_name(path));
            }
        }
    }

    fn json(&mut self, report: &Json, said: &mut Said) -> Option<()> {
        const NO_COUNTERS: [&str; 8] = [
            "family_index",
            "per_family_instance_index",
            "repetitions",
            "repetition_index",
            "threads",
            "iterations",
            REAL[1],
            CPU[1],
        ];
        let benchmarks = report["benchmarks"].as_array()?;
        self.program = file_name(report.get("context")?["executable"].as_str().unwrap_or_default());
        self.repeated.clear();
        let is_timed = |it: &&Json| {
            let has_failed = it["error_occurred"] == true || it["skipped"] == true;
            it["time_unit"].is_string() && it[REAL[1]].is_number() && !has_failed
        };
        for bench in benchmarks.iter().filter(is_timed) {
            let mut row =
                Row::of_json(bench["run_name"].as_str().or(bench["name"].as_str())?, bench);
            row.scope = self.program.clone();
            for names in [REAL, CPU] {
                names
                    .iter()
                    .for_each(|it| row.take(it, &bench[names[1]], bench["time_unit"].as_str()));
            }
            for (name, value) in
                bench.as_object()?.iter().filter(|it| !NO_COUNTERS.contains(&&**it.0))
            {
                value.as_f64().into_iter().for_each(|value| add_counter(&mut row, name, value));
            }
            match bench["aggregate_name"].as_str() {
                None => self.repetition(row, said),
                Some(_) if bench["aggregate_unit"] == "percentage" => {}
                Some(aggregate) => self.aggregate(row, aggregate, "median", said),
            }
        }
        Some(())
    }
}

impl Google {
    fn row(&self, line: &str) -> Option<(Row, String)> {
        lazy_regex!(
            ROW = r"^(\S.*?) +([0-9.e+-]+ [num]?s) +([0-9.e+-]+ [num]?s) +([0-9]+)((?: .*)?)$"
        );
        let found = line.contains("s  ").then(|| ROW.captures(line))??;
        let [name, real, cpu, iterations, rest] = found.extract().1;
        let mut row = Row::new(name, line);
        row.scope = self.program.clone();
        row.read(&REAL, real);
        row.read(&CPU, cpu);
        let words = rest.split_whitespace();
        let in_columns = self.counters.iter().map(String::as_str).zip(words.clone());
        for (name, text) in in_columns.chain(words.filter_map(|word| word.split_once('='))) {
            counter(name, text).into_iter().for_each(|value| add_counter(&mut row, name, value));
        }
        Some((row, iterations.to_owned()))
    }

    fn release(&mut self, said: &mut Said) {
        let mut rows: Vec<Row> = self.held.drain(..).map(|(row, _)| row).collect();
        if rows.len() < 2 {
            return rows.into_iter().for_each(|row| self.repetition(row, said));
        }
        let name_length = rows[0].name.len() - "_mean".len();
        let middle = if rows[1].name.ends_with("_median") { "median" } else { "mean" };
        for mut row in rows.drain(..) {
            let aggregate = row.name.split_off(name_length);
            self.aggregate(row, &aggregate[1..], middle, said);
        }
    }

    fn repetition(&mut self, row: Row, said: &mut Said) {
        self.repeated.clone_from(&row.name);
        said.row(row);
    }

    /// It is a measure of its case. Where no repetition was printed, the `middle` one is the case.
    fn aggregate(&self, mut row: Row, aggregate: &str, middle: &str, said: &mut Said) {
        let own = [(REAL[0], aggregate.to_owned()), (CPU[0], format!("cpu_{aggregate}"))];
        let own = own.map(|(of, name)| {
            row.measures.iter().find(|it| it.0 == of).map(|it| (name, it.1.clone()))
        });
        if aggregate != middle || row.name == self.repeated {
            row.measures.clear();
        }
        row.measures.extend(own.into_iter().flatten());
        said.row(row);
    }
}

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_owned()
}

/// From `1.5k`, `38.4Gi/s` or `12ms`. Older versions write powers of 1024 without the `i`.
fn counter(name: &str, text: &str) -> Option<f64> {
    let amount = text.strip_suffix("/s").or(text.strip_suffix('s')).unwrap_or(text);
    let digits = amount.trim_end_matches(char::is_alphabetic);
    let prefix = amount[digits.len()..].replace('K', "k");
    let base: f64 = if prefix.ends_with('i') || name == "bytes_per_second" { 1024.0 } else { 1e3 };
    let powers = ["f", "p", "n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let power = powers.iter().position(|it| *it == prefix.trim_end_matches('i'))? as i32 - 5;
    Some(number(digits)? * base.powi(power))
}

fn add_counter(row: &mut Row, name: &str, value: f64) {
    let unit = match name {
        "bytes_per_second" => Some("B/s"),
        "items_per_second" => Some("items/s"),
        _ => None,
    };
    if !row.has(name) {
        row.add(name, value, unit);
    }
    if unit.is_some() && !row.has("throughput") {
        row.add("throughput", value, unit);
    }
}
