//! The examples, really built and run by the `eval` line of their plans.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use upslope::scope::seeds::{Seeded, Source};
use upslope::tuner::{Setting, SourceFile};

use super::climb::{Method, climb, median};

const CLOSING_RUNS: u64 = 3;

pub struct Example {
    copy: TempDir,
    plan: String,
    /// One run for each setting, shared by all climbs.
    cache: HashMap<Setting, Option<f64>>,
}

impl Example {
    pub fn new(name: &str) -> Example {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name);
        let copy = TempDir::new().expect("a temporary folder");
        for entry in fs::read_dir(&folder).expect("the example's folder") {
            let entry = entry.expect("the example's files");
            if entry.path().is_file() {
                fs::copy(entry.path(), copy.path().join(entry.file_name())).expect("a copy");
            }
        }
        let plan = fs::read_to_string(folder.join("plan.md")).expect("the example's plan");
        Example { copy, plan, cache: HashMap::new() }
    }

    pub fn key(&self, key: &str) -> &str {
        value_of(key, &self.plan)
    }

    /// Call before any run, which overwrites the file.
    pub fn source(&self) -> SourceFile {
        let path = self.key("file").to_owned();
        let text = fs::read_to_string(self.copy.path().join(&path)).expect("the tuned file");
        SourceFile { path, text }
    }

    /// The metric, or what a failed eval said.
    pub fn run(&self, source: &SourceFile, seed: u64) -> Result<f64, String> {
        let files = [Source { path: source.path.clone().into(), text: source.text.clone() }];
        let seeds = Seeded::of(&files, &[]).varied_in(&files);
        let text = files[0]
            .reseeded(&seeds, (seed % 1_000_000) as u32)
            .unwrap_or_else(|| source.text.clone());
        fs::write(self.copy.path().join(&source.path), text).expect("a writable copy");
        let output = Command::new("sh")
            .args(["-c", self.key("eval")])
            .current_dir(&self.copy)
            .output()
            .expect("a shell");
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        let printed = String::from_utf8_lossy(&output.stdout);
        Ok(value_of(self.key("metric"), &printed).parse().expect("a number"))
    }

    /// Makes higher better, and back again.
    pub fn sign(&self) -> f64 {
        if self.key("direction") == "higher" { 1.0 } else { -1.0 }
    }

    /// The metric on seeds that no climb uses, since the run that won was partly lucky.
    pub fn measure_afresh(&self, source: &SourceFile) -> f64 {
        let worst = self.sign() * f64::NEG_INFINITY;
        let runs = (0..CLOSING_RUNS).map(|run| self.run(source, u64::MAX - run).unwrap_or(worst));
        median(&runs.collect::<Vec<_>>())
    }

    pub fn metric_after(
        &mut self,
        method: Method,
        start: &SourceFile,
        cycles: usize,
        seed: u64,
    ) -> f64 {
        let (best, _) = climb(method, start.clone(), cycles, seed, |source, setting| {
            if !self.cache.contains_key(setting) {
                let metric = self.run(source, self.cache.len() as u64).ok();
                self.cache.insert(setting.clone(), metric);
            }
            Some(self.sign() * self.cache[setting]?)
        });
        self.measure_afresh(&best)
    }
}

fn value_of<'a>(key: &str, text: &'a str) -> &'a str {
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "));
    value.unwrap_or_else(|| panic!("no `{key}` in {text}"))
}
