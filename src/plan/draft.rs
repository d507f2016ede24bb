//! Writes the text of a new plan, and guesses its values from a folder.

use std::path::Path;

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

/// A likely value of a required key. The metric's name cannot be known without running the eval.
pub fn guess(folder: &Path, flags: &Flags, key: Key) -> Option<String> {
    match key {
        Key::File => guess_file(folder),
        Key::Eval => guess_eval(folder),
        Key::Direction => guess_direction(flags.metric.as_deref()?).map(str::to_owned),
        _ => None,
    }
}

const EVAL_STEMS: [&str; 4] = ["bench", "benchmark", "eval", "evaluate"];

fn guess_file(folder: &Path) -> Option<String> {
    if folder.join("train.py").is_file() {
        return Some("train.py".into());
    }
    if folder.join("Cargo.toml").is_file() && folder.join("src").is_dir() {
        return Some("src/**/*.rs".into());
    }
    let languages = ["c", "cc", "cpp", "cu", "py", "go", "js", "ts", "zig", "jl", "sql"];
    let names =
        folder.read_dir().ok()?.flatten().filter_map(|item| item.file_name().into_string().ok());
    let mut sources = names.filter(|name| {
        name.rsplit_once('.').is_some_and(|(stem, extension)| {
            languages.contains(&extension) && !EVAL_STEMS.contains(&stem) && !stem.contains("test")
        })
    });
    sources.next().filter(|_| sources.next().is_none())
}

fn guess_eval(folder: &Path) -> Option<String> {
    let has = |name: &str| folder.join(name).exists();
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap_or_default();
    let python = match (has("uv.lock"), has(".venv/bin/python")) {
        (true, _) => "uv run",
        (_, true) => ".venv/bin/python",
        _ => "python3",
    };
    let script = |stem: &str, extension: &str, runner: &str| {
        let name = format!("{stem}.{extension}");
        has(&name).then(|| format!("{runner} {name}"))
    };
    let scripted =
        EVAL_STEMS.iter().find_map(|s| script(s, "sh", "bash").or_else(|| script(s, "py", python)));
    scripted.or_else(|| script("train", "py", python)).or_else(|| {
        let command = if read("Makefile").lines().any(|line| line.starts_with("bench:")) {
            // A rule with a source of its name builds a program; any other runs one.
            let builds = ["bench.c", "bench.cc", "bench.cpp", "bench.cu"].into_iter().any(has);
            if builds { "make -s bench && ./bench" } else { "make -s bench" }
        } else if has("Cargo.toml") && has("benches") {
            "cargo bench"
        } else if read("package.json").contains("\"bench\":") {
            "npm run --silent bench"
        } else {
            return None;
        };
        Some(command.to_owned())
    })
}

fn guess_direction(metric: &str) -> Option<&'static str> {
    let metric = metric.to_lowercase();
    let words: Vec<&str> = metric.split(|c: char| !c.is_alphanumeric()).collect();
    let any_of = |list: &str| list.split(' ').any(|word| words.contains(&word));
    let lower =
        any_of("loss error err time latency ms us µs ns seconds bpb perplexity rmse mse mae bytes");
    let higher = any_of("accuracy acc f1 auc throughput speedup gflops tflops fps qps reward");
    // In `bytes_per_second` and `tok/ms`, the words above mean the opposite.
    let is_ratio = metric.contains('/') || words.contains(&"per");
    (lower != higher && !is_ratio).then_some(if lower { "lower" } else { "higher" })
}
