//! `go test -bench`, plain and with `-json`.

use std::collections::BTreeMap;

use super::{Json, Reader, Row, Said, TIME, Tool};
use crate::text::lazy_regex;

pub(super) const TOOL: Tool = Tool {
    name: "go test",
    clues: &["goos: ", "Benchmark"],
    repeats: true,
    reader: || Box::<Go>::default(),
};

const MOST_PACKAGES: usize = 1000;
const LONGEST_LINE: usize = 16 * 1024;

#[derive(Default)]
struct Go {
    plain: Package,
    /// With `-json`, the lines of several packages come in pieces and in any order.
    by_json: BTreeMap<String, (Package, String)>,
}

#[derive(Default)]
struct Package {
    path: String,
    /// A name is printed before its benchmark runs, so what that prints parts it from its figures.
    running: Option<String>,
}

impl Reader for Go {
    fn line(&mut self, line: &str, said: &mut Said) {
        self.plain.line(line, said);
    }

    fn json(&mut self, event: &Json, said: &mut Said) -> Option<()> {
        let output = event["Output"].as_str().filter(|_| event["Action"] == "output")?;
        let path = event["Package"].as_str().unwrap_or_default();
        if self.by_json.len() == MOST_PACKAGES {
            self.by_json.pop_first();
        }
        let (package, line) = self.by_json.entry(path.to_owned()).or_default();
        for part in output.split_inclusive('\n') {
            if line.len() < LONGEST_LINE {
                line.push_str(part);
            }
            if part.ends_with('\n') {
                package.line(std::mem::take(line).trim_end(), said);
            }
        }
        said.is_own = true;
        Some(())
    }
}

impl Package {
    fn line(&mut self, line: &str, said: &mut Said) {
        // Output that does not end its line may stand before a name.
        lazy_regex!(NAME = r"^(Benchmark(?:[^\s\p{Ll}]\S*)?)(?:\s|$)|(Benchmark\S*) *\t");
        let name = line.contains("Benchmark").then(|| NAME.captures(line)).flatten();
        if let Some(path) = line.strip_prefix("pkg: ") {
            (self.path, self.running) = (path.trim().to_owned(), None);
        } else if line == "PASS" || line.starts_with("ok  \t") {
            said.is_own = self.running.take().is_some();
        } else if let Some(name) = name.and_then(|it| it.get(1).or(it.get(2))) {
            self.running = Some(name.as_str().to_owned());
            self.figures(&line[name.end()..], &line[name.start()..], said);
        } else if let Some(name) = self.running.as_ref().filter(|_| line.contains(" ns/op")) {
            self.figures(line, &format!("{name} \t{line}"), said);
        }
    }

    /// The count of iterations, and then pairs of a value and its unit.
    fn figures(&self, figures: &str, text: &str, said: &mut Said) -> Option<()> {
        lazy_regex!(PROCESSORS = r"-[0-9]+$");
        lazy_regex!(
            FIGURES = r"[0-9]+((?:\s+(?:[-+]?[0-9.]+(?:e[-+][0-9]+)?|NaN|[-+]Inf) +\S+)+)\s*$"
        );
        let pairs = FIGURES.captures(figures)?.get(1)?.as_str();
        if !pairs.contains("/op") && !figures.contains('\t') {
            return None;
        }
        let full = self.running.as_ref()?;
        let (name, suffix) =
            full.split_at(PROCESSORS.find(full).map_or(full.len(), |it| it.start()));
        let mut row = Row::new(name, text);
        (row.scope, row.suffix) = (self.path.clone(), suffix.to_owned());
        row.aliases.push(name["Benchmark".len()..].trim_start_matches('_').to_owned());
        let mut words = pairs.split_whitespace();
        while let (Some(value), Some(unit)) = (words.next(), words.next()) {
            let value = value.parse().ok()?;
            if unit == "ns/op" {
                row.add(TIME, value, Some("ns"));
            } else if unit == "MB/s" {
                row.add("throughput", value, Some(unit));
            }
            row.add(unit, value, Some(unit));
        }
        said.row(row);
        Some(())
    }
}
