//! What a plan should say, as far as the project's own files tell: by its benchmark suite, by a
//! `program.md`, or by the names of its files.

mod cargo;
mod cmake;
mod cover;
mod go;
mod loose;
mod program;
mod project;
mod python;
mod vitest;

use std::path::PathBuf;

pub use loose::guess;
pub use program::stated_in;
pub use project::Project;

use crate::error::Result;
use crate::plan::{Flags, Key};

/// How long one run measures a case: as a rule, and in a large suite. Many short runs, taken in
/// turn, tell a gain from drift better than a few long ones.
const CASE_SECONDS: [f64; 2] = [0.2, 0.04];

/// A project's benchmarks, and how to run them.
#[derive(Default)]
pub struct Suite {
    pub tool: &'static str,
    pub benchmarks: Vec<PathBuf>,
    /// Ways to run the benchmarks, the longest first.
    pub evals: Vec<String>,
    /// Ways to run the tests, the most thorough first.
    pub guards: Vec<String>,
    /// From a guard and its output, one that leaves out the few tests that failed.
    pub narrow: Option<fn(&str, &str) -> Option<String>>,
    /// What the benchmarks exercise.
    sources: Vec<PathBuf>,
    share: Option<String>,
    setup: Option<String>,
    compile: Option<String>,
}

/// The first suite found. Compiled languages go first, since a binding often lies beside them.
pub async fn suite(project: &Project) -> Result<Option<Suite>> {
    if let Some(suite) = cargo::find(project).await?.or_else(|| go::find(project)) {
        return Ok(Some(suite));
    }
    if let Some(suite) = cmake::find(project).await? {
        return Ok(Some(suite));
    }
    python::find(project).await?.map_or_else(|| vitest::find(project), |suite| Ok(Some(suite)))
}

impl Suite {
    pub fn keys(&self, project: &Project) -> Flags {
        let keys = [
            (Key::File, cover::glob(project, &self.sources, &self.benchmarks)),
            (Key::Share, self.share.clone()),
            (Key::Setup, self.setup.clone()),
            (Key::Compile, self.compile.clone()),
            (Key::Eval, self.evals.first().cloned()),
            (Key::Metric, Some("time".into())),
            (Key::Guard, self.guards.first().cloned()),
        ];
        flags_of(keys)
    }
}

/// `eval` gives the command that measures each case for so many seconds.
fn evals(eval: impl Fn(f64) -> String) -> Vec<String> {
    let mut evals = Vec::from(CASE_SECONDS.map(eval));
    evals.dedup();
    evals
}

fn flags_of(keys: impl IntoIterator<Item = (Key, Option<String>)>) -> Flags {
    let mut flags = Flags::default();
    for (key, value) in keys {
        value.into_iter().for_each(|value| flags.set(key, value));
    }
    flags
}

/// As one word of a command.
fn quoted(word: impl AsRef<std::ffi::OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    shlex::try_quote(&word).expect("a name has no NUL").into_owned()
}

/// As words of a command.
fn words<T: AsRef<std::ffi::OsStr>>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
}
