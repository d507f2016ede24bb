//! A landscape that was recorded on real hardware, replayed as an eval.
//!
//! The file is tab-separated, and may be gzipped. It has a column for each knob, then `mean_ms` and
//! `runs_ms`, a list with commas. A setting with no row fails.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;

use upslope::tuner::{Setting, SourceFile};

use super::climb::{Method, climb};

pub struct Recorded {
    knobs: Vec<String>,
    rows: Vec<Row>,
    by_setting: HashMap<Setting, usize>,
}

struct Row {
    values: Vec<String>,
    mean: f64,
    runs: Vec<f64>,
}

impl Recorded {
    pub fn read(path: &str) -> Recorded {
        let unpacked = Command::new("gzip").args(["-dcf", path]).output().expect("gzip runs");
        assert!(unpacked.status.success(), "{}", String::from_utf8_lossy(&unpacked.stderr));
        let text = String::from_utf8(unpacked.stdout).expect("a landscape is text");
        let mut lines = text.lines().map(|line| line.split('\t').map(String::from).collect());
        let header: Vec<String> = lines.next().expect("a header");
        let count = header.iter().position(|name| name == "mean_ms").expect("a column `mean_ms`");
        let time = |cell: &str| cell.parse().unwrap_or_else(|_| panic!("`{cell}` is no time"));
        let row = |cells: Vec<String>| Row {
            values: cells[..count].to_vec(),
            mean: time(&cells[count]),
            runs: cells.get(count + 1).unwrap_or(&cells[count]).split(',').map(time).collect(),
        };
        let (knobs, rows): (_, Vec<Row>) = (header[..count].to_vec(), lines.map(row).collect());
        let setting = |row: &Row| {
            knobs.iter().map(|knob| format!("kernel:{knob}")).zip(row.values.clone()).collect()
        };
        let by_setting = rows.iter().map(setting).zip(0..).collect();
        Recorded { knobs, rows, by_setting }
    }

    /// Each knob lists the values of its column. No condition is given.
    fn source(&self, start: &Row) -> SourceFile {
        let line = |(at, knob): (usize, &String)| {
            let values: BTreeSet<&str> = self.rows.iter().map(|row| &*row.values[at]).collect();
            // A list needs two values, though they may be the same.
            let values = values.into_iter().chain([&*start.values[at]]).collect::<Vec<_>>();
            format!("{knob} = {}  # tune: {}\n", start.values[at], values.join(", "))
        };
        SourceFile {
            path: "kernel".into(),
            text: self.knobs.iter().enumerate().map(line).collect(),
        }
    }

    /// From a random valid start, with one recorded run for each try: the true speed of the setting
    /// that looked best as a share of the best speed, and the number of tries that failed.
    pub fn share_after(&self, method: Method, cycles: usize, seed: u64) -> (f64, usize) {
        let (mut rng, mut failures) = (fastrand::Rng::with_seed(seed), 0);
        let start = self.source(&self.rows[rng.usize(..self.rows.len())]);
        let (_, best) = climb(method, start, cycles, seed, |_, setting| {
            let row = self.by_setting.get(setting);
            failures += usize::from(row.is_none());
            rng.choice(&self.rows[*row?].runs).map(|time| -time)
        });
        let least = self.rows.iter().map(|row| row.mean).fold(f64::INFINITY, f64::min);
        (least / self.rows[self.by_setting[&best]].mean, failures)
    }
}
