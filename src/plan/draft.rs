//! Writes the text of a new plan.

use super::keys::{Flags, Key, Section};
use super::markdown;

/// The keys that a new plan must still be given, in the order to ask for them.
pub fn unanswered(flags: &Flags) -> Vec<Key> {
    let sections = sections(flags);
    let open = |key: &Key| sections.contains(&key.section()) && flags.get(*key).is_empty();
    Key::ALL.iter().copied().filter(|key| key.is_required()).filter(open).collect()
}

pub fn sections(flags: &Flags) -> Vec<Section> {
    let given =
        |section| Key::ALL.iter().any(|&k| k.section() == section && !flags.get(k).is_empty());
    match (given(Section::Build), given(Section::Target)) {
        (true, true) => vec![Section::Build, Section::Target],
        (true, false) => vec![Section::Build],
        (false, _) => vec![Section::Target],
    }
}

/// What a key asks for, to follow "TODO" or to stand as a question.
pub fn question(key: Key) -> &'static str {
    match key {
        Key::File => "the files that the agent may change",
        Key::Eval => "the command that prints the metric",
        Key::Metric => "the name that the eval prints, as in NAME=1.23",
        Key::Direction => "higher or lower",
        Key::Verify => "the command that must pass for a task to be done",
        Key::Constraints => "rules that every change must keep to, if any",
        _ => key.name(),
    }
}

type Block = (Section, Vec<(Key, Vec<String>)>);

/// Each block's keys and values, with placeholders for what is missing.
fn blocks(flags: &Flags) -> Vec<Block> {
    let sections = sections(flags);
    let values = |key: Key| match flags.get(key) {
        [] if key.is_required() => vec![format!("TODO {}", question(key))],
        [] if key == Key::Cycles && flags.budget.is_empty() => vec![key.example().to_owned()],
        given => given.iter().map(|v| v.trim().to_owned()).filter(|v| !v.is_empty()).collect(),
    };
    let block = |&section: &Section| {
        let last = Some(&section) == sections.last();
        let here = |key: &Key| key.section() == section || key.section() == Section::Work && last;
        let keys = Key::ALL.iter().copied().filter(here).map(|key| (key, values(key)));
        (section, keys.filter(|(_, values)| !values.is_empty()).collect())
    };
    sections.iter().map(block).collect()
}

pub fn as_markdown(flags: &Flags) -> String {
    let block = |(section, keys): Block| {
        let lines =
            keys.iter().flat_map(|(key, values)| values.iter().map(|v| markdown_line(*key, v)));
        format!("{}\n{}", section.heading(), lines.collect::<String>())
    };
    blocks(flags).into_iter().map(block).collect::<Vec<_>>().join("\n")
}

/// The plainest spelling that reads back as `value`.
fn markdown_line(key: Key, value: &str) -> String {
    let name = key.name();
    let reads_back = |line: &String| {
        let sheet = markdown::read("", &format!("{}\n{line}", key.section().heading()));
        sheet.is_ok_and(|sheet| matches!(&sheet.entries[..], [only] if only.value == value))
    };
    // At the end of a line, these would join the next line to this one.
    let runs_on = value.ends_with(['\\', '&', '|']);
    let bare = Some(format!("{name}: {value}\n")).filter(|_| !runs_on);
    let spellings = bare.into_iter().chain([format!("{name}: `{value}`\n")]);
    spellings.into_iter().find(reads_back).unwrap_or_else(|| {
        format!(
            "{name}: |\n{}",
            value.lines().map(|line| format!("  {line}\n")).collect::<String>()
        )
    })
}

pub fn as_toml(flags: &Flags) -> String {
    let line = |(key, mut values): (Key, Vec<String>)| {
        let value = match (values.len(), values[0].parse::<u32>()) {
            (1, Ok(number)) if number.to_string() == values[0] => toml::Value::from(number),
            (1, _) => values.remove(0).into(),
            _ => values.into(),
        };
        format!("{} = {value}\n", key.name())
    };
    blocks(flags).into_iter().flat_map(|(_, keys)| keys).map(line).collect()
}
