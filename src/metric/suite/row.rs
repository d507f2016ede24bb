//! What a reader makes of one print of one case.

use serde_json::Value as Json;

use crate::journal::Reading;

pub(super) const MOST_MEASURES: usize = 40;
const LONGEST_TEXT: usize = 16 * 1024;

#[derive(Default)]
pub(super) struct Row {
    pub name: String,
    /// The package, file or group. It goes before the name only where two cases share that.
    pub scope: String,
    /// What the tool adds to the name and may differ between machines. Likewise left out.
    pub suffix: String,
    pub aliases: Vec<String>,
    pub measures: Vec<(String, Reading)>,
    /// As printed, for a `pattern` to match.
    pub text: String,
}

impl Row {
    pub(super) fn new(name: &str, text: &str) -> Row {
        Row { name: name.trim().to_owned(), text: text.to_owned(), ..Row::default() }
    }

    /// Its text has both of the layouts that JSON is printed in.
    pub(super) fn of_json(name: &str, json: &Json) -> Row {
        Row::new(name, &format!("{json}\n{json:#}"))
    }

    pub(super) fn add(&mut self, measure: &str, value: f64, unit: Option<&str>) {
        if self.measures.len() < MOST_MEASURES {
            self.measures
                .push((measure.to_owned(), Reading { value, unit: unit.map(str::to_owned) }));
        }
    }

    /// Adds a printed figure, with or without a unit after a space, under each of these names.
    pub(super) fn read(&mut self, measures: &[&str], printed: &str) {
        let mut words = printed.split_whitespace();
        let (value, unit) = (words.next().and_then(number).unwrap_or(f64::NAN), words.next());
        measures.iter().for_each(|measure| self.add(measure, value, unit));
    }

    /// Adds a field of JSON, if it is there and the measure is not.
    pub(super) fn take(&mut self, measure: &str, field: &Json, unit: Option<&str>) {
        if let Some(value) = field.as_f64().filter(|_| !self.has(measure)) {
            self.add(measure, value, unit);
        }
    }

    pub(super) fn has(&self, measure: &str) -> bool {
        self.measures.iter().any(|(name, _)| name == measure)
    }

    pub(super) fn add_line(&mut self, line: &str) {
        if self.text.len() < LONGEST_TEXT {
            self.text.extend(["\n", line]);
        }
    }
}

/// As tools print them: with a decimal point, and maybe with commas between the thousands.
pub(super) fn number(text: &str) -> Option<f64> {
    text.replace(',', "").parse().ok()
}
