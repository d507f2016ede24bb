//! `--quick` cuts a benchmark down until it only shows that it still runs. Its figures mean nothing.

#![allow(dead_code, reason = "each benchmark uses its own part")]

use std::process::ExitCode;

pub fn is_on() -> bool {
    std::env::args().any(|word| word == "--quick")
}

pub fn or<T>(in_full: T, quick: T) -> T {
    if is_on() { quick } else { in_full }
}

/// The arguments that are no options.
pub fn words() -> Vec<String> {
    std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect()
}

pub fn status(meets_targets: bool) -> ExitCode {
    if meets_targets || is_on() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
