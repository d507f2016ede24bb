//! Keeps the journal's tasks in step with the user's list, and lays a planner's list over them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::list::{self, Item};
use crate::driver::held;
use crate::error::{Error, Result};
use crate::files::normalise;
use crate::journal::build::{Origin, Progress, Task};
use crate::plan::{self, Plan};

const MOST_TASKS: usize = 1000;

/// The user's own list.
#[derive(Default)]
pub struct TaskList {
    pub file: Option<PathBuf>,
    items: Mutex<Arc<Vec<Item>>>,
    /// What was wrong at the last reading, so that it is said once.
    fault: Mutex<Option<String>>,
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
        Ok(TaskList { file: Some(file), items: Mutex::new(items.into()), fault: Mutex::default() })
    }

    /// For a build under way, which a slip in the list must not end. Returns a new warning.
    pub(super) fn read_again(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        let fault = match plan::read(file) {
            // An editor may be halfway through saving it.
            Ok(text) if text.is_empty() && !self.is_empty() => {
                Some(format!("{} is empty; the tasks stay as they were", file.display()))
            }
            Ok(text) => {
                let items = list::items(&text);
                let fault = check(&items, file).err().map(|error| error.cause);
                *held(&self.items) = items.into();
                fault
            }
            Err(error) => Some(format!("{}; the tasks stay as they were", error.cause)),
        };
        let before = std::mem::replace(&mut *held(&self.fault), fault.clone());
        fault.filter(|fault| Some(fault) != before.as_ref())
    }

    pub(super) fn items(&self) -> Arc<Vec<Item>> {
        held(&self.items).clone()
    }

    pub fn is_empty(&self) -> bool {
        self.items().is_empty()
    }
}

fn check(items: &[Item], file: &Path) -> Result<()> {
    let file = file.display();
    let open = (1..).zip(items).filter(|(_, item)| !item.is_ticked);
    let mut waiting: BTreeMap<usize, &Item> = open.collect();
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

pub fn new_task(number: u32, title: &str, details: &str, origin: Origin) -> Task {
    let (title, details, advice, after) = (title.into(), details.into(), String::new(), Vec::new());
    Task { number, title, details, advice, after, origin, author: None }
}

/// A task is known by its title. One that is no longer listed, or is ticked, is given up.
/// Those `in_flight` stay as they are until their jobs have let go of them.
pub fn synced(
    progress: &Progress,
    items: &[Item],
    in_flight: &[u32],
    drops_draft: bool,
) -> Vec<Task> {
    let is_built = |Task { number, .. }: &Task| {
        in_flight.contains(number)
            || (progress.outcome(*number).is_some() && !progress.is_blocked(*number))
    };
    let mut tasks = progress.tasks.clone();
    tasks.retain(|task| !(drops_draft && task.origin == Origin::Planned && !is_built(task)));
    let mut numbers: Vec<Option<u32>> = Vec::new();
    for item in items {
        let is_it = |task: &Task| {
            task.is_of_the_list()
                && task.title == item.title
                && !numbers.contains(&Some(task.number))
                && (is_built(task) || !item.is_ticked)
        };
        let known = tasks.iter().position(is_it);
        if known.is_none() && !item.is_ticked {
            tasks.push(new_task(progress.next_number(&tasks), &item.title, "", Origin::Listed));
        }
        let place = known.or((!item.is_ticked).then(|| tasks.len() - 1));
        numbers.push(place.map(|place| tasks[place].number));
    }
    for task in tasks.iter_mut().filter(|task| !is_built(task)) {
        if let Some(place) = numbers.iter().position(|number| *number == Some(task.number)) {
            (task.details, task.origin) = (items[place].details.clone(), Origin::Listed);
            // A planner's order stands beside the user's.
            if task.advice.is_empty() {
                task.after.clear();
            }
            put_after(task, &items[place], &numbers);
        }
    }
    let is_listed = |task: &Task| numbers.contains(&Some(task.number));
    tasks.retain(|task| task.origin != Origin::Listed || is_built(task) || is_listed(task));
    if tasks.iter().all(|task| task.advice.is_empty() && task.origin != Origin::Planned) {
        tasks.sort_by_key(|task| numbers.iter().position(|n| *n == Some(task.number)).ok_or(()));
    }
    tasks
}

/// The planner may order the user's tasks, advise on them and add its own, but it drops none.
pub fn planned(progress: &Progress, items: &[Item]) -> Vec<Task> {
    let is_open = |task: &Task| progress.outcome(task.number).is_none();
    let mut known = progress.tasks.clone();
    known.retain(|task| task.origin != Origin::Planned || !is_open(task));
    let mut next = progress.next_number(&known);
    let (mut tasks, mut numbers) = (Vec::new(), Vec::new());
    let items = &items[..items.len().min(MOST_TASKS)];
    for (item, same) in items.iter().zip(pair_up(&known, items)) {
        let mut task = match known.iter().position(|task| Some(task.number) == same) {
            Some(same) => known.remove(same),
            None if item.is_ticked => {
                numbers.push(None);
                continue;
            }
            None => {
                next += 1;
                new_task(next - 1, &item.title, &item.details, Origin::Planned)
            }
        };
        if task.origin == Origin::Listed && is_open(&task) {
            task.advice = format!("{}\n{}", item.title, item.details).trim_end().to_owned();
        }
        // Only earlier items count here, so that a planner's list cannot make a circle.
        put_after(&mut task, item, &numbers);
        numbers.push(Some(task.number));
        tasks.push(task);
    }
    [known, tasks].concat()
}

/// `numbers` has the task at each place of the item's list.
fn put_after(task: &mut Task, item: &Item, numbers: &[Option<u32>]) {
    task.after.extend(item.after.iter().filter_map(|place| *numbers.get(place.checked_sub(1)?)?));
    task.after.sort_unstable();
    task.after.dedup();
}

/// For each item, the task that it rewrites: one title holds the other's words in a row. The
/// closest pairs are made first.
fn pair_up(tasks: &[Task], items: &[Item]) -> Vec<Option<u32>> {
    let words = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
    };
    let written: Vec<String> = items.iter().map(|item| words(&item.title)).collect();
    let mut pairs = Vec::new();
    for task in tasks {
        let own = words(&task.title);
        for (place, theirs) in written.iter().enumerate() {
            if theirs.contains(&own) || own.contains(theirs) {
                pairs.push((own.len().abs_diff(theirs.len()), place, task.number));
            }
        }
    }
    pairs.sort_unstable();
    let mut paired = vec![None; items.len()];
    for (_, place, number) in pairs {
        if paired[place].is_none() && !paired.contains(&Some(number)) {
            paired[place] = Some(number);
        }
    }
    paired
}

/// As Markdown that `tasks` can name.
pub fn as_list<'a>(tasks: impl Iterator<Item = &'a Task>) -> String {
    let tasks: Vec<&Task> = tasks.collect();
    let item = |task: &&Task| {
        let place = |number: &u32| tasks.iter().position(|other| other.number == *number);
        let after: Vec<String> =
            task.after.iter().filter_map(place).map(|place| (place + 1).to_string()).collect();
        let after = Some(after.join(", ")).filter(|after| !after.is_empty());
        let after = after.map(|after| format!(" (after {after})")).unwrap_or_default();
        let advice = task.advice.lines().filter(|line| *line != task.title);
        let below = task.details.lines().chain(advice).map(|line| {
            format!("{}{line}\n", if line.starts_with([' ', '\t']) { "" } else { "  " })
        });
        format!("- [ ] {}{after}\n{}", task.title, below.collect::<String>())
    };
    tasks.iter().map(item).collect::<String>().trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_planner_refines_the_users_tasks_and_drops_none() {
        let mut progress = Progress::default();
        let own =
            list::items("- [x] old\n- [ ] Add `add`\n- [ ] Add docs (after 1, 2)\n- [ ] Ship");
        progress.tasks = synced(&progress, &own, &[], false);
        let reply =
            "- [ ] Set up to add docs\n- [ ] add add (R1) (after 1)\n  in calc.py\n- [ ] Add docs";
        progress.tasks = planned(&progress, &list::items(reply));
        let expected = "- [ ] Ship\n- [ ] Set up to add docs\n- [ ] Add `add` (after 2)\n  add add (R1)\n  \
                        in calc.py\n- [ ] Add docs (after 3)";
        assert_eq!(as_list(progress.tasks.iter()), expected);
        assert_eq!(planned(&progress, &list::items(reply)), progress.tasks);
        assert_eq!(synced(&progress, &own, &[], false), progress.tasks);
    }
}
