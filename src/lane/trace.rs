//! Traceability, checked in code: each requirement has a task and a test.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Gate, Lane, Phase, TaskItem};
use crate::error::Result;
use crate::journal::build::{Progress, Task, TaskOrigin};
use crate::text::{self, lazy_regex};

const ID: &str = r"(?:REQ|NFR|FR|R)[-_]?\d+(?:\.\d+)*";

lazy_regex!(
    DEFINITION = format!(r"^(?:[\s#>*+|\[(`-]|\d+[.)])*({ID})\b[\s*:.|\])`—–-]+(\w.*|[`'(].*)")
);
// In lower case only as part of a name, as in `test_r1_sums`: a bare `r1` is a variable.
lazy_regex!(CITATION = format!(r"(?:\b|[a-z])({ID})|_((?i:{ID}))"));
lazy_regex!(TEST_PATH = r"(?i:(?:^|[/_.-])(?:test|spec|check|verify))|Test|Spec");

#[derive(Debug, Clone, PartialEq)]
pub struct SpecItem {
    /// Without its dash and leading zeros.
    pub id: String,
    line: String,
}

fn plain(id: &str) -> String {
    let (kind, number) = id.split_at(id.find(|c: char| c.is_ascii_digit()).expect("an id has one"));
    format!(
        "{}{}",
        kind.trim_end_matches(['-', '_']).to_uppercase(),
        number.trim_start_matches('0')
    )
}

pub fn defined_in(text: &str) -> Vec<SpecItem> {
    let mut seen = BTreeSet::new();
    let found = text.lines().filter_map(|line| DEFINITION.captures(line)).map(|parts| SpecItem {
        id: plain(&parts[1]),
        line: format!("{}: {}", &parts[1], text::one_line(&parts[2], 1000)),
    });
    found.filter(|requirement| seen.insert(requirement.id.clone())).collect()
}

pub fn cited_in(text: &str) -> BTreeSet<String> {
    let ids = CITATION.captures_iter(text).filter_map(|parts| parts.get(1).or(parts.get(2)));
    ids.map(|id| plain(id.as_str())).collect()
}

pub fn listed(requirements: &[SpecItem]) -> String {
    requirements.iter().map(|requirement| &*requirement.line).collect::<Vec<_>>().join("\n")
}

fn is_test(path: &Path, text: &str) -> bool {
    let prose = ["md", "markdown", "txt", "rst", "log", "tsv", "csv"];
    let is_prose = path.extension().is_some_and(|own| prose.iter().any(|ending| own == *ending));
    !is_prose && (TEST_PATH.is_match(&path.to_string_lossy()) || text.contains("#[test]"))
}

/// The ids that a committed file names in its tests. `read` is called only if it may have any.
pub fn cited_by_tests(
    path: &Path,
    read: impl FnOnce() -> Result<String>,
) -> Result<BTreeSet<String>> {
    let may_be = is_test(path, "") || path.extension().is_some_and(|ending| ending == "rs");
    let text = if may_be { read()? } else { String::new() };
    // In a source file, the tests are what follows the first of them.
    let first = text.find("#[cfg(test)]").or(text.find("#[test]"));
    let from = first.filter(|_| !is_test(path, "")).unwrap_or(0);
    Ok(cited_in(if is_test(path, &text) && !text.contains('\0') { &text[from..] } else { "" }))
}

/// A task that names another's id serves that one, and is no requirement of its own.
pub fn from_tasks(at: &Progress) -> Vec<SpecItem> {
    let tasks = at.tasks.iter().filter(|task| task.origin == TaskOrigin::Listed);
    let id = |task: &Task| format!("R{}", task.number);
    let all: BTreeSet<String> = tasks.clone().map(id).collect();
    let is_own =
        |task: &&Task| cited_in(&task.title).intersection(&all).all(|cited| *cited == id(task));
    let line = |task: &Task| format!("{}: {}", id(task), text::head(&task.title, 1000));
    tasks.filter(is_own).map(|task| SpecItem { id: id(task), line: line(task) }).collect()
}

impl Lane {
    /// Where none is numbered and none is to come, a lane that traces takes the user's tasks.
    pub fn requirements(&self, prose: &str, at: &Progress) -> Vec<SpecItem> {
        let traces = self.with(Gate::TasksTraced).or(self.with(Gate::TestsTraced)).is_some();
        let is_to_come =
            |phase: &Phase| phase.gate == Gate::Requirements && !at.has_passed(&phase.name);
        match self.numbered(prose, at) {
            none if none.is_empty() && traces && !self.phases.iter().any(is_to_come) => {
                from_tasks(at)
            }
            numbered => numbered,
        }
    }

    /// Those that the plan numbers itself, then those that a phase added.
    fn numbered(&self, prose: &str, at: &Progress) -> Vec<SpecItem> {
        defined_in(&format!("{prose}\n{}", self.notes(Gate::Requirements, at)))
    }

    pub fn without_task(&self, prose: &str, at: &Progress, items: &[TaskItem]) -> Option<String> {
        let ticked = items.iter().map(|item| format!("{}\n{}", item.title, item.details));
        let texts: Vec<String> = at.tasks.iter().map(Task::text).chain(ticked).collect();
        let lead = "No task names these requirements by their ids:";
        uncited(self.numbered(prose, at), &cited_in(&texts.join("\n")), lead)
    }

    pub fn without_test(
        &self,
        prose: &str,
        at: &Progress,
        cited: &BTreeSet<String>,
    ) -> Option<String> {
        let lead = "No test names these requirements by their ids, in its name or in a comment:";
        uncited(self.requirements(prose, at), cited, lead)
    }
}

fn uncited(mut all: Vec<SpecItem>, cited: &BTreeSet<String>, lead: &str) -> Option<String> {
    all.retain(|requirement| !cited.contains(&requirement.id));
    (!all.is_empty()).then(|| format!("{lead}\n{}", listed(&all)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_match_whole_however_they_are_written() {
        let spec = "R1: adds\n- **REQ-002** — `sub` works\n3. R10. big\nSee R4 too\n- [ ] R5 task\nR1: again";
        let ids: Vec<String> = defined_in(spec).into_iter().map(|found| found.id).collect();
        assert_eq!(ids, ["R1", "REQ2", "R10"]);
        let cited = cited_in("def test_req_2_sub(): r1 = ERR3 # R10, (R7). testR8");
        assert_eq!(Vec::from_iter(cited), ["R10", "R7", "R8", "REQ2"]);
        assert!(is_test(Path::new("src/a.test.ts"), "") && !is_test(Path::new("spec.md"), ""));
        assert!(!is_test(Path::new("src/latest.py"), ""));
    }
}
