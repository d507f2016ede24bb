//! The user's own list, read and checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::list::{self, TaskItem};
use crate::error::{Error, Result};
use crate::files::normalise;
use crate::plan::{self, Plan};

pub const MOST_TASKS: usize = 1000;

#[derive(Default)]
pub struct TaskList {
    pub file: Option<PathBuf>,
    pub items: Vec<TaskItem>,
    /// The last reading, so that a fault is told once.
    seen: Option<Result<String, String>>,
}

impl TaskList {
    pub fn file_of(plan: &Plan, folder: &Path) -> Option<PathBuf> {
        let named = plan.build.as_ref().and_then(|build| build.tasks.as_ref());
        let file = named.or(plan.source.as_ref().filter(|source| !plan::is_toml(source)))?;
        Some(normalise(&folder.join(file)))
    }

    pub fn read(plan: &Plan, folder: &Path) -> Result<TaskList> {
        let Some(file) = TaskList::file_of(plan, folder) else { return Ok(TaskList::default()) };
        let items = list::items(&plan::read(&file)?);
        check(&items, file.strip_prefix(folder).unwrap_or(&file))?;
        Ok(TaskList { file: Some(file), items, seen: None })
    }

    /// For a build under way, which a slip in the list must not end. None if the file is as it
    /// was, and otherwise what is wrong with it, if anything.
    pub fn read_again(&mut self) -> Option<Result<(), String>> {
        let file = self.file.as_ref()?;
        let now = match plan::read(file) {
            // An editor may be halfway through saving it.
            Ok(text) if text.is_empty() && !self.items.is_empty() => {
                Err(format!("{} is empty", file.display()))
            }
            read => read.map_err(|error| error.cause),
        };
        (self.seen.replace(now.clone()).as_ref() != Some(&now)).then(|| {
            let text = now.map_err(|fault| format!("{fault}; the tasks stay as they were"))?;
            self.items = list::items(&text);
            check(&self.items, file).map_err(|error| error.cause)
        })
    }
}

fn check(items: &[TaskItem], file: &Path) -> Result<()> {
    let file = file.display();
    let open = (1..).zip(items).filter(|(_, item)| !item.is_ticked);
    let mut waiting: BTreeMap<usize, &TaskItem> = open.collect();
    if waiting.len() > MOST_TASKS {
        return Err(Error::usage(format!("{file} has over {MOST_TASKS} open tasks, the limit"))
            .fix("split it, and name each part with `tasks`"));
    }
    let fix = "correct the `(after …)`: it counts the list's items from 1, ticked ones too";
    for (place, item) in &waiting {
        if let Some(missing) = item.after.iter().find(|n| !(1..=items.len()).contains(n)) {
            let cause = format!("{file}: task {place} is after task {missing}, which is not there");
            return Err(Error::usage(cause).fix(fix));
        }
    }
    while let Some((&ready, _)) =
        waiting.iter().find(|(_, item)| !item.after.iter().any(|need| waiting.contains_key(need)))
    {
        waiting.remove(&ready);
    }
    // Each that is left waits for another, so following them must come round.
    let mut path = Vec::from_iter(waiting.keys().next().copied());
    while let Some(last) = path.last() {
        let need = waiting[last].after.iter().find(|need| waiting.contains_key(need));
        let need = *need.expect("it would be ready otherwise");
        let seen = path.iter().position(|place| *place == need);
        path.push(need);
        if let Some(first) = seen {
            let circle: Vec<String> = path[first..].iter().map(usize::to_string).collect();
            let cause = format!("{file}: tasks wait in a circle: {}", circle.join(" after "));
            return Err(Error::usage(cause).fix(fix));
        }
    }
    Ok(())
}
