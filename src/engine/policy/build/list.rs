//! Keeps the journal's tasks in step with the user's list, and lays a planner's list over them.

use crate::journal::build::{Progress, Task, TaskOrigin};
use crate::lane::{MOST_TASKS, TaskItem};

/// A task is known by its title. One that is no longer listed, or is ticked, is given up.
/// Those `in_flight` stay as they are until they have left.
pub(super) fn synced(
    progress: &Progress,
    items: &[TaskItem],
    in_flight: &[u32],
    drops_draft: bool,
) -> Vec<Task> {
    let is_built = |Task { number, .. }: &Task| {
        in_flight.contains(number)
            || (progress.outcome(*number).is_some() && !progress.is_blocked(*number))
    };
    let mut tasks = progress.tasks.clone();
    tasks.retain(|task| !(drops_draft && task.origin == TaskOrigin::Planned && !is_built(task)));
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
            tasks.push(Task::new(
                progress.next_number(&tasks),
                &item.title,
                "",
                TaskOrigin::Listed,
            ));
        }
        let place = known.or((!item.is_ticked).then(|| tasks.len() - 1));
        numbers.push(place.map(|place| tasks[place].number));
    }
    for task in tasks.iter_mut().filter(|task| !is_built(task)) {
        if let Some(place) = numbers.iter().position(|number| *number == Some(task.number)) {
            (task.details, task.origin) = (items[place].details.clone(), TaskOrigin::Listed);
            // A planner's order stands beside the user's.
            if task.advice.is_empty() {
                task.after.clear();
            }
            put_after(task, &items[place], &numbers);
        }
    }
    let is_listed = |task: &Task| numbers.contains(&Some(task.number));
    tasks.retain(|task| task.origin != TaskOrigin::Listed || is_built(task) || is_listed(task));
    if tasks.iter().all(|task| task.advice.is_empty() && task.origin != TaskOrigin::Planned) {
        tasks.sort_by_key(|task| numbers.iter().position(|n| *n == Some(task.number)).ok_or(()));
    }
    tasks
}

/// The planner may order the user's tasks, advise on them and add its own, but it drops none.
pub(super) fn planned(progress: &Progress, items: &[TaskItem]) -> Vec<Task> {
    let is_open = |task: &Task| progress.outcome(task.number).is_none();
    let mut known = progress.tasks.clone();
    known.retain(|task| task.origin != TaskOrigin::Planned || !is_open(task));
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
                Task::new(next - 1, &item.title, &item.details, TaskOrigin::Planned)
            }
        };
        if task.origin == TaskOrigin::Listed && is_open(&task) {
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
fn put_after(task: &mut Task, item: &TaskItem, numbers: &[Option<u32>]) {
    task.after.extend(item.after.iter().filter_map(|place| *numbers.get(place.checked_sub(1)?)?));
    task.after.sort_unstable();
    task.after.dedup();
}

/// For each item, the task that it rewrites: one title holds the other's words in a row. The
/// closest pairs are made first.
fn pair_up(tasks: &[Task], items: &[TaskItem]) -> Vec<Option<u32>> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lane::items;

    #[test]
    fn a_planner_refines_the_users_tasks_and_drops_none() {
        let mut progress = Progress::default();
        let own = items("- [x] old\n- [ ] Add `add`\n- [ ] Add docs (after 1, 2)\n- [ ] Ship");
        progress.tasks = synced(&progress, &own, &[], false);
        let reply =
            "- [ ] Set up to add docs\n- [ ] add add (R1) (after 1)\n  in calc.py\n- [ ] Add docs";
        progress.tasks = planned(&progress, &items(reply));
        let expected = "- [ ] Ship\n- [ ] Set up to add docs\n- [ ] Add `add` (after 2)\n  add add (R1)\n  \
                        in calc.py\n- [ ] Add docs (after 3)";
        assert_eq!(progress.open_list(), expected);
        assert_eq!(planned(&progress, &items(reply)), progress.tasks);
        assert_eq!(synced(&progress, &own, &[], false), progress.tasks);
    }
}
