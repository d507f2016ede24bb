//! divan's tree of benchmarks. Its time is the median.

use super::{Reader, Row, Said, TIME, Tool};

pub(super) const TOOL: Tool = Tool {
    name: "divan",
    clues: &["│ slowest"],
    repeats: false,
    reader: || Box::<Divan>::default(),
};

const COLUMNS: [&str; 4] = ["fastest", "slowest", "median", "mean"];
/// Of the tree's lines, in characters.
const INDENT: usize = 3;

#[derive(Default)]
struct Divan {
    /// From the program's name down to the latest branch.
    path: Vec<String>,
    /// Its counters and allocations may follow.
    held: Option<Row>,
    /// The heading of the allocations that the next lines count.
    heading: String,
}

impl Reader for Divan {
    fn line(&mut self, line: &str, said: &mut Said) {
        let twig = line.trim_start_matches([' ', '│']);
        let branch = twig.strip_prefix("├─ ").or_else(|| twig.strip_prefix("╰─ "));
        let cells: Vec<&str> = branch.unwrap_or(twig).split('│').map(str::trim).collect();
        let has_columns = cells.len() == COLUMNS.len() + 2;
        let is_timed = has_columns && cells[COLUMNS.len()].parse::<u64>().is_ok();
        if branch.is_some() || is_timed || !has_columns {
            said.rows.extend(self.held.take().map(with_allocations));
        }
        if has_columns && cells[1..COLUMNS.len()] == COLUMNS[1..] {
            self.path = vec![cells[0].trim_end_matches(COLUMNS[0]).trim().to_owned()];
        } else if self.path.is_empty() {
            return;
        }
        said.is_own = has_columns;
        let (lead, first) = cells[0].rsplit_once("  ").unwrap_or(("", cells[0]));
        if branch.is_some() {
            let depth = line[..line.len() - twig.len()].chars().count() / INDENT;
            // A benchmark that prints puts its words after its name, and its times on a later line.
            let name = if is_timed { lead } else { cells[0].split("  ").next().unwrap_or(lead) };
            self.path.truncate(depth + 1);
            self.path.push(name.trim().to_owned());
        }
        if is_timed {
            let mut row = Row::new(&self.path[1..].join("::"), line);
            row.scope = self.path[0].clone();
            row.aliases = vec![self.path.join("::"), self.path[1..].join("/")];
            row.read(&[TIME], cells[2]);
            let times = [first].into_iter().chain(cells[1..].iter().copied());
            COLUMNS.into_iter().zip(times).for_each(|(column, time)| row.read(&[column], time));
            (self.held, self.heading) = (Some(row), String::new());
        } else if let Some(row) = &mut self.held {
            row.add_line(line);
            match (cells[0].strip_suffix(':'), cells[2]) {
                (Some(heading), _) => self.heading = heading.to_owned(),
                (_, rate) if self.heading.is_empty() => add_rate(row, rate),
                (_, size) if size.ends_with('B') => {
                    row.read(&[&format!("{} bytes", self.heading)], size)
                }
                (_, count) => row.read(&[&self.heading], count),
            }
        }
    }
}

/// The first counter is the throughput, and each also goes by its unit.
fn add_rate(row: &mut Row, rate: &str) {
    let Some(unit) = ["B/s", "char/s", "item/s", "Hz"].into_iter().find(|it| rate.ends_with(it))
    else {
        return;
    };
    let names = [unit, "throughput"];
    row.read(&names[..if row.has("throughput") { 1 } else { 2 }], &rate.replace("char", "item"));
}

/// divan leaves out the allocations of a case that has none, which must not look like a lost case.
fn with_allocations(mut row: Row) -> Row {
    for (measure, unit) in [("alloc", None), ("alloc bytes", Some("B"))] {
        if !row.has(measure) {
            row.add(measure, 0.0, unit);
        }
    }
    row
}
