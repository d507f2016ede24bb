//! JSON lines into tables: one for each config line, with a column for each key.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::columns::ColumnRole;
use super::{Declared, Lines, MOST_COLUMNS, Table, add_within_limit, direction, too_wide};
use crate::error::{Error, Result};
use crate::text::lazy_regex;

type Object = Map<String, Value>;

// Python writes these, though JSON has no such numbers.
lazy_regex!(NOT_FINITE = r#"":\s*(NaN|-?Infinity)"#);

pub(super) fn recognises(text: &str) -> bool {
    let opens = |line: &str| line.trim_start_matches(['[', ' ', '\t']).starts_with('{');
    text.lines().take(20).find(|line| opens(line) || line.contains('\t')).is_some_and(opens)
}

pub(super) fn tables(text: &str, skipped: &mut Lines) -> Result<Vec<Table>> {
    let room = text.len() / 2 + (1 << 20);
    let mut builder = Builder { tables: vec![Table::default()], places: HashMap::new(), room };
    if let Some(mut rest) = text.trim_start().strip_prefix('[') {
        // One object at a time, since the whole array would take twenty times its text.
        for number in 1.. {
            let mut objects = serde_json::Deserializer::from_str(rest).into_iter();
            match objects.next() {
                Some(Ok(object)) => builder.add(number, object)?,
                _ if rest.trim() == "]" => return Ok(builder.tables),
                other => {
                    let why =
                        other.and_then(Result::err).map_or("no `]`".into(), |e| e.to_string());
                    return Err(Error::usage(format!(
                        "not a JSON array of runs: item {number}: {why}"
                    ))
                    .fix("correct that place, or write one JSON object a line"));
                }
            }
            rest = rest[objects.byte_offset()..].trim_start().trim_start_matches(',');
        }
    }
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim().trim_end_matches(',');
        if line.is_empty() || line.starts_with("//") || line.starts_with('#') {
            continue;
        }
        let mended = |_| serde_json::from_str(&NOT_FINITE.replace_all(line, r#"":null"#));
        match serde_json::from_str(line).or_else(mended) {
            Ok(object) => builder.add(number, object)?,
            Err(_) => skipped.add(number),
        }
    }
    if builder.tables.len() == 1 && builder.places.is_empty() {
        return Err(Error::usage("no line is a whole JSON object").fix("write one run a line"));
    }
    Ok(builder.tables)
}

struct Builder {
    tables: Vec<Table>,
    /// Each key's column in the last table.
    places: HashMap<String, usize>,
    /// How many more cells there may be. Short runs among hundreds of keys would be mostly empty ones.
    room: usize,
}

impl Builder {
    fn add(&mut self, line: u64, mut object: Object) -> Result<()> {
        let kind = object.get("type").and_then(Value::as_str);
        if kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("config")) {
            self.places.clear();
            let table = Table { declared: declared(&object), ..Table::default() };
            return add_within_limit(&mut self.tables, table);
        }
        // Secondary metrics become columns, so that `--metric` can name them.
        let secondary = match object.remove("metrics") {
            Some(Value::Object(metrics)) => metrics,
            _ => Object::new(),
        };
        let table = self.tables.last_mut().expect("there is a table from the start");
        let mut cells = vec![String::new(); table.header.len()];
        for (key, value) in secondary.into_iter().chain(object) {
            let text = match value {
                Value::String(text) => text,
                Value::Number(_) | Value::Bool(_) => value.to_string(),
                Value::Null => String::new(),
                Value::Array(_) | Value::Object(_) => continue,
            };
            match self.places.get(&key) {
                Some(&place) => cells[place] = text,
                None if cells.len() == MOST_COLUMNS => return Err(too_wide()),
                None => {
                    self.places.insert(key.clone(), cells.len());
                    table.header.push(key);
                    cells.push(text);
                }
            }
        }
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(2, |last| last + 1));
        self.room = self.room.checked_sub(cells.len()).ok_or_else(|| {
            Error::usage("the runs have too few keys in common")
                .fix("drop the keys that few runs have")
        })?;
        table.push(line, cells.iter().map(String::as_str));
        Ok(())
    }
}

fn declared(config: &Object) -> Declared {
    let field = |role| {
        let named = config.iter().filter(|(key, _)| ColumnRole::of(key) == Some(role));
        named.filter_map(|(_, value)| value.as_str()).map(str::trim).find(|text| !text.is_empty())
    };
    Declared {
        metric: field(ColumnRole::MetricName).or(field(ColumnRole::Metric)).map(str::to_owned),
        unit: field(ColumnRole::Unit).map(str::to_owned),
        direction: field(ColumnRole::Direction).and_then(direction::stated),
    }
}
