//! Puts rows back in the order in which they happened, as after a sort in a spreadsheet.

use std::ops::Range;

use crate::report::{LogRow, RowStatus, Rows};

/// Reorders the rows in `range` where they show that they are out of order, and returns a note.
pub(super) fn restore(rows: &mut Rows, range: Range<usize>, own: bool) -> Option<String> {
    let all = || rows.iter(range.clone());
    let (first, last) = (&all().next()?, &all().next_back()?);
    // upslope's own cycle numbers hold even where the clock was set back.
    let by_time = (!own || all().any(|row| id(&row).is_none()))
        && steps(all().filter_map(|row| row.time)) != (0, 0);
    // A column named `step` or `n` may hold something else; ids start at 0 or 1.
    let has_keys = by_time || all().any(|row| id(&row).is_some_and(|id| id <= 1.0));
    let key = |row: &LogRow| if by_time { row.time } else { id(row).filter(|_| has_keys) };
    let keys = || all().filter_map(|row| key(&row));
    let source = if by_time { "timestamps" } else { "ids" };
    let (forward, back) = steps(keys());

    if (forward, back) == (0, 0) {
        let is_upside_down = opens_a_log(last) && all().filter(opens_a_log).count() == 1;
        return (range.len() > 2 && is_upside_down).then(|| {
            rows.heads[range].reverse();
            "Read from the bottom up, since the only baseline is the last row.".to_owned()
        });
    }
    if back == 0 {
        return None;
    }
    if back >= 4 * forward && (opens_a_log(last) || !opens_a_log(first)) {
        rows.heads[range].reverse();
        return Some(format!("Read from the bottom up, since the {source} run backwards."));
    }
    // Agents that run side by side log a little out of order, and the file's order is the true one.
    let (up, down) = steps(all().filter_map(|row| row.value));
    let sorted_by_value = up.min(down) == 0 && all().any(|row| row.status == RowStatus::Discard);
    if !sorted_by_value && 3 * back < forward {
        return None;
    }
    let starts_well = key(first) == keys().reduce(f64::min) || opens_a_log(first);
    let mut ids: Vec<_> = keys().filter(|_| !by_time).map(|id| id as u32).collect();
    ids.sort_unstable();
    let are_distinct = ids.windows(2).all(|pair| pair[0] != pair[1]);
    if keys().count() < range.len() || !are_distinct || (starts_well && !sorted_by_value) {
        return Some(format!("The {source} are out of order; the rows are read as they stand."));
    }
    rows.sort(range, |row| (key(&row).unwrap_or_default(), id(&row).unwrap_or_default()));
    Some(format!("The rows were out of order, and are read by their {source}."))
}

fn id(row: &LogRow) -> Option<f64> {
    row.id.parse::<u32>().ok().map(f64::from)
}

/// How often the keys rise from one to the next, and how often they fall.
fn steps(mut keys: impl Iterator<Item = f64>) -> (usize, usize) {
    let Some(first) = keys.next() else { return (0, 0) };
    let count =
        |(up, down, from), to| (up + usize::from(from < to), down + usize::from(from > to), to);
    let (up, down, _) = keys.fold((0, 0, first), count);
    (up, down)
}

/// Many loops log their baseline as a keep, and say so in its description.
pub(super) fn opens_a_log(row: &LogRow) -> bool {
    let opening = row.description.get(.."baseline".len());
    row.status == RowStatus::Baseline
        || (row.status == RowStatus::Keep
            && opening.is_some_and(|o| o.eq_ignore_ascii_case("baseline")))
}
