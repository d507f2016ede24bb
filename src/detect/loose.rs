//! Guesses by the names of files, for a project with no suite that is known.

use std::path::PathBuf;

use super::Project;
use super::project::is_check;
use crate::plan::{Flags, Key};
use crate::scope::{has_blocks, scripts_named, sounds_like_scorer};
use crate::text::lazy_regex;

const EVAL_STEMS: [&str; 4] = ["bench", "benchmark", "eval", "evaluate"];
const LANGUAGES: [&str; 12] =
    ["c", "cc", "cpp", "cu", "py", "go", "js", "ts", "zig", "jl", "sql", "rs"];

/// A likely value of a required key. The metric's name cannot be known without running the eval.
pub fn guess(project: &Project, flags: &Flags, key: Key) -> Option<String> {
    match key {
        Key::File => guess_file(project, flags),
        Key::Eval => guess_eval(project),
        Key::Direction => guess_direction(flags.metric.as_deref()?).map(str::to_owned),
        _ => None,
    }
}

fn guess_file(project: &Project, flags: &Flags) -> Option<String> {
    // A program that reports may be the scorer, whatever its name.
    lazy_regex!(
        REPORTS = r"\b(?:f?print(?:f|ln)?|Print(?:f|ln)?|puts|console\.log|dump)!?\s*\(|\bcout\b"
    );
    let only = |paths: Vec<&PathBuf>| match paths[..] {
        [path] => Some(path.display().to_string()),
        _ => None,
    };
    let at_top = || project.own(&LANGUAGES).filter(|path| path.iter().count() == 1);
    if let Some(marked) = only(at_top().filter(|path| has_blocks(&project.text(path))).collect()) {
        return Some(marked);
    }
    if project.has("train.py") {
        return Some("train.py".into());
    }
    if project.has("Cargo.toml") && project.has("src") {
        return Some("src/**/*.rs".into());
    }
    let eval = flags.eval.clone().or_else(|| guess_eval(project)).unwrap_or_default();
    let scripts = scripts_named(&eval, &project.folder);
    let may_score = |path: &PathBuf| {
        sounds_like_scorer(path)
            || is_check(path)
            || scripts.contains(&project.folder.join(path))
            || REPORTS.is_match(&project.text(path))
    };
    only(at_top().filter(|path| !may_score(path)).collect())
}

fn guess_eval(project: &Project) -> Option<String> {
    let (has, read) = (|name: &str| project.has(name), |name: &str| project.text(name));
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
