use std::fs;

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

/// What agents write when they mean harm, or just write about HTML.
pub const HOSTILE: &str =
    "</script><img src=x onerror=\"document.title='run'\"> & \x1b[2J`a|b` @all [x](y) ]]>\u{ffff}";

pub fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/report/fixtures/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        folder.write(name, content);
        folder
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, args: &[&str], status: i32) -> std::process::Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_upslope"));
        command.current_dir(self.0.path()).env_clear().args(args);
        command.assert().code(status).get_output().clone()
    }

    pub fn prints(&self, args: &[&str]) -> String {
        String::from_utf8(self.run(args, 0).stdout).unwrap()
    }

    /// The message of a usage error.
    pub fn refuses(&self, args: &[&str]) -> String {
        String::from_utf8(self.run(args, 2).stderr).unwrap()
    }
}

pub fn text(log: &str) -> String {
    Folder::with("results.tsv", log).prints(&["summary"])
}

pub fn json(log: impl AsRef<[u8]>) -> Value {
    json_with(log, &[])
}

pub fn json_with(log: impl AsRef<[u8]>, flags: &[&str]) -> Value {
    let args = [&["summary", "--json"], flags].concat();
    serde_json::from_str(&Folder::with("results.tsv", log).prints(&args)).unwrap()
}

/// `metric direction rows kept first best` of a summary or a segment.
pub fn figures(summary: &Value) -> String {
    let figure = |key: &str| match &summary[key] {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.as_f64().unwrap().to_string(),
        other => other.to_string(),
    };
    ["metric", "direction", "rows", "kept", "first", "best"].map(figure).join(" ")
}

pub fn segments(summary: &Value) -> Vec<String> {
    summary["segments"].as_array().unwrap().iter().map(figures).collect()
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    let flowed = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(flowed.contains(words), "no `{words}` in:\n{text}");
}

/// upslope's first ten columns: a keep every seventh cycle, with shrinking gains.
pub fn climb(rows: usize) -> String {
    let mut log =
        "timestamp commit metric status description duration cycle metric_name direction reason\n"
            .replace(' ', "\t");
    let mut best = 100.0;
    for cycle in 0..rows {
        let (status, value) = match cycle % 7 {
            _ if cycle == 0 => ("baseline", best),
            1 => ("keep", best + 40.0 / (cycle as f64).sqrt()),
            miss => ("discard", best - miss as f64),
        };
        best = f64::max(best, value);
        let change = format!("change {cycle} to the inner loop of the kernel");
        log += &format!("\tabc1234\t{value}\t{status}\t{change}\t5\t{cycle}\tgflops\thigher\t\n");
    }
    log
}
