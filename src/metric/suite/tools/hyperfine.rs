//! hyperfine's report and its JSON, in the forms of versions 1 and 2. Its time is the mean.

use super::{Json, Reader, Row, Said, TIME, Tool};
use crate::metric::parse_reading;
use crate::text::lazy_regex;

pub(super) const TOOL: Tool = Tool {
    name: "hyperfine",
    clues: &["Benchmark", r#""command""#],
    repeats: false,
    reader: || Box::<Hyperfine>::default(),
};

/// The rows of version 2's table, each with its name in JSON and any that version 1 has for it.
const ROWS: [(&str, &[&str]); 10] = [
    ("Wall Time", &[TIME, "mean", "time_wall_clock"]),
    ("CPU time", &["cpu", "time_cpu"]),
    ("User time", &["user", "time_user"]),
    ("System time", &["system", "time_system"]),
    ("Memory", &["memory", "memory_peak_resident"]),
    ("CPU cycles", &["cpu_cycles"]),
    ("Instructions", &["instructions"]),
    ("Cache references", &["cache_references"]),
    ("Cache misses", &["cache_misses"]),
    ("Branch misses", &["branch_misses"]),
];

#[derive(Default)]
struct Hyperfine {
    /// The latest `Benchmark 1: …`. What its command prints may come before its figures.
    heading: Option<Row>,
}

impl Reader for Hyperfine {
    fn line(&mut self, line: &str, said: &mut Said) {
        lazy_regex!(HEADING = r"^Benchmark #?[0-9]+: (.+?)(?: \([0-9]+ runs?\))?\s*$");
        let heading = line.starts_with("Benchmark ").then(|| HEADING.captures(line)).flatten();
        if let Some(row) = &mut self.heading {
            said.is_own = line.starts_with("  ") && read_figures(row, line.trim()).is_some();
            if said.is_own {
                row.add_line(line);
            } else if !row.measures.is_empty() {
                said.rows.extend(self.heading.take());
            }
        }
        if let Some(heading) = heading {
            self.heading = Some(Row::new(&heading[1], line));
        }
    }

    fn json(&mut self, export: &Json, said: &mut Said) -> Option<()> {
        for result in export["results"].as_array()? {
            let command = result["command"].as_str()?;
            let mut row = Row::of_json(result["name"].as_str().unwrap_or(command), result);
            let summary = result.get("summary").or(result.get("times"))?;
            for (_, names) in ROWS {
                let figures = &summary[names[names.len() - 1]];
                let unit = figures["unit"].as_str().map(|it| if it == "byte" { "B" } else { "s" });
                names.iter().for_each(|name| row.take(name, &figures["mean"], unit));
            }
            row.take(TIME, &result["mean"], Some("s"));
            for name in ["mean", "median", "min", "max", "stddev", "user", "system"] {
                let of_version_2 = &summary["time_wall_clock"][name];
                row.take(name, result.get(name).unwrap_or(of_version_2), Some("s"));
            }
            said.row(row);
        }
        Some(())
    }
}

fn read_figures(row: &mut Row, line: &str) -> Option<()> {
    lazy_regex!(FIGURE = r"[0-9][0-9.]*(?: (?:[nµum]?s|min|h|[kKMGT]?i?B|[kMGT])\b)?");
    let (names, rest): (Vec<&[&str]>, _) = match line.split_once("):") {
        Some(("Time (mean ± σ", rest)) => {
            (vec![&[TIME, "mean"], &["stddev"], &["user"], &["system"]], rest)
        }
        Some(("Time (abs ≡", rest)) => (vec![&[TIME, "mean"], &["user"], &["system"]], rest),
        Some(("Range (min … max", rest)) => (vec![&["min"], &["max"]], rest),
        _ => {
            let (names, rest) =
                ROWS.iter().find_map(|it| Some((it.1, line.strip_prefix(it.0)?)))?;
            let has_spread = names[0] == TIME && rest.contains('±');
            let spread: &[&[&str]] =
                if has_spread { &[&["stddev"], &["min"], &["max"]] } else { &[] };
            ([&[names], spread].concat(), rest)
        }
    };
    for (names, figure) in names.into_iter().zip(FIGURE.find_iter(rest)) {
        // A count has a `k` or an `M` where the others have their unit.
        let reading = parse_reading(figure.as_str())?;
        names.iter().for_each(|name| row.add(name, reading.value, reading.unit.as_deref()));
    }
    Some(())
}
