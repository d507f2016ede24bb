//! The tuner, through its public interface.

#[path = "../../benches/tune/climb.rs"]
mod climb;
mod conditions;
#[path = "../../benches/tune/example.rs"]
#[expect(dead_code, reason = "the benchmark uses the rest")]
mod example;
mod examples;
mod markers;
mod search;
#[path = "../../benches/tune/synthetic.rs"]
mod synthetic;

use upslope::tuner::{SourceFile, Space, Suggestion, Tried};

fn source(path: &str, text: &str) -> SourceFile {
    SourceFile { path: path.into(), text: text.into() }
}

fn space(text: &str) -> Space {
    Space::read(&[source("f", text)]).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

/// The first `most` proposals, none of them kept.
fn proposals(space: &Space, most: usize) -> Vec<Suggestion> {
    let mut history = Vec::new();
    let next = || {
        let proposal = space.draw(&history, &[], 1)?;
        history.push(Tried { setting: proposal.setting.clone(), score: None, same_code: true });
        Some(proposal)
    };
    std::iter::from_fn(next).take(most).collect()
}
