//! What cargo prints between the benchmark programs of a Rust project.

/// The `fill` of `Running benches/fill.rs (target/release/deps/fill-1cd1160732439b04)`.
pub(super) fn program(line: &str) -> Option<String> {
    let path = line.trim_start().strip_prefix("Running ")?.trim_end_matches(')');
    let (_, file) = path.rsplit_once("/deps/")?;
    Some(file.rsplit_once('-')?.0.to_owned())
}
