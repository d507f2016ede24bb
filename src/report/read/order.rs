//! Puts rows back in the order in which they happened, as after a sort in a spreadsheet.

use crate::report::{Row, Status};

/// Reorders `rows` where they show that they are out of order, and returns a note about it.
pub fn restore<T>(rows: &mut [(Row, T)]) -> Option<String> {
    let times: Vec<_> = rows.iter().map(|(row, _)| row.time).collect();
    let ids: Vec<_> = rows.iter().map(|(row, _)| id(row)).collect();
    // A column named `step` or `n` may hold something else; ids start at 0 or 1.
    let ids = if ids.iter().flatten().any(|&id| id <= 1.0) { ids } else { Vec::new() };
    // upslope's own cycle numbers hold even where the clock was set back.
    let by_time = steps(&times) != (0, 0) && rows.iter().any(|(row, _)| row.cycle.is_none());
    let (keys, source) = if by_time { (times, "timestamps") } else { (ids, "ids") };
    let (forward, back) = steps(&keys);
    let (first, last) = (&rows.first()?.0, &rows.last()?.0);

    if (forward, back) == (0, 0) {
        let opens = rows.iter().filter(|(row, _)| opens_a_log(row)).count();
        return (rows.len() > 2 && opens_a_log(last) && opens == 1).then(|| {
            rows.reverse();
            "Read from the bottom up, since the only baseline is the last row.".to_owned()
        });
    }
    if back == 0 {
        return None;
    }
    if back >= 4 * forward && (opens_a_log(last) || !opens_a_log(first)) {
        rows.reverse();
        return Some(format!("Read from the bottom up, since the {source} run backwards."));
    }
    // Agents that run side by side log a little out of order, and the file's order is the true one.
    let values: Vec<_> = rows.iter().map(|(row, _)| row.value).collect();
    let (up, down) = steps(&values);
    let sorted_by_value =
        up.min(down) == 0 && rows.iter().any(|(r, _)| r.status == Status::Discard);
    if !sorted_by_value && 3 * back < forward {
        return None;
    }
    let mut sorted: Vec<_> = keys.iter().flatten().copied().collect();
    sorted.sort_by(f64::total_cmp);
    let starts_well = keys[0] == sorted.first().copied() || opens_a_log(first);
    let are_distinct = by_time || sorted.windows(2).all(|pair| pair[0] != pair[1]);
    if sorted.len() < rows.len() || !are_distinct || (starts_well && !sorted_by_value) {
        return Some(format!("The {source} are out of order; the rows are read as they stand."));
    }
    let rank = |row: &Row| id(row).unwrap_or_default();
    let key = |row: &Row| row.time.filter(|_| by_time).unwrap_or_else(|| rank(row));
    rows.sort_by(|(a, _), (b, _)| {
        key(a).total_cmp(&key(b)).then_with(|| rank(a).total_cmp(&rank(b)))
    });
    Some(format!("The rows were out of order, and are read by their {source}."))
}

fn id(row: &Row) -> Option<f64> {
    row.label.parse::<u32>().ok().map(f64::from)
}

/// How often the keys rise from one to the next, and how often they fall.
fn steps(keys: &[Option<f64>]) -> (usize, usize) {
    let pairs = || keys.iter().flatten().zip(keys.iter().flatten().skip(1));
    (pairs().filter(|(a, b)| a < b).count(), pairs().filter(|(a, b)| a > b).count())
}

/// Many loops log their baseline as a keep, and say so in its description.
pub fn opens_a_log(row: &Row) -> bool {
    let opening = row.description.get(.."baseline".len());
    row.status == Status::Baseline
        || (row.status == Status::Keep
            && opening.is_some_and(|o| o.eq_ignore_ascii_case("baseline")))
}
