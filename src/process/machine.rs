//! This machine in a line, for those who read a result. It has no name or address in it.

use std::collections::BTreeSet;
use std::env::consts::{ARCH, OS};
use std::fs;
use std::process::Command;

use crate::text;

/// A part that the system does not tell is left out.
pub fn describe_machine() -> String {
    let cpus = std::thread::available_parallelism().ok().map(|cpus| text::count(cpus.get(), "CPU"));
    let cards = fs::read_dir("/proc/driver/nvidia/gpus").into_iter().flatten().flatten();
    let cards: BTreeSet<String> =
        cards.filter_map(|card| field(card.path().join("information"), "Model")).collect();
    let parts = processor().into_iter().chain(cpus).chain(cards).chain([format!("{OS} {ARCH}")]);
    text::one_line(&parts.collect::<Vec<_>>().join(", "), 300)
}

fn processor() -> Option<String> {
    if !cfg!(target_os = "macos") {
        return field("/proc/cpuinfo", "model name");
    }
    let said =
        Command::new("/usr/sbin/sysctl").args(["-n", "machdep.cpu.brand_string"]).output().ok()?;
    said.status.success().then(|| String::from_utf8_lossy(&said.stdout).trim().to_owned())
}

fn field(file: impl AsRef<std::path::Path>, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}
