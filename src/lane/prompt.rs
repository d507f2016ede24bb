//! The lanes' prompt templates.

use std::path::Path;

use minijinja::{Value, context};

use crate::agent::prompts::{check, render};
use crate::error::{Error, Result};
use crate::plan;
use crate::text;

/// For one task, in a lane that has no such phase of its own.
pub const REVIEW_PROMPT: &str = include_str!("prompts/review.md");

macro_rules! prompts {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("prompts/", $name, ".md")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = &prompts![
    "research",
    "requirements",
    "plan",
    "question",
    "review-plan",
    "build",
    "fix",
    "test",
    "review",
    "simplify",
    "review-all",
    "integration",
    "tests",
    "gaps",
    "attack",
    "clean-up"
];

pub fn built_in(name: &str) -> Result<&'static str> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text).ok_or_else(|| {
        let names: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
        Error::usage(format!("there is no built-in prompt named `{name}`"))
            .fix(format!("name a file, or one of: {}", names.join(", ")))
    })
}

/// The template that a lane's `prompt` gives. A fault in it shows now, not hours into the build.
pub(super) fn load(written: &str, folder: &Path) -> Result<String> {
    let template = match written.contains(char::is_whitespace) {
        true if !folder.join(written).is_file() => written.to_owned(),
        false if !written.contains(['/', '.']) => return built_in(written).map(str::to_owned),
        _ => plan::read(&folder.join(written))?,
    };
    let names: Vec<Value> = blank().try_iter().into_iter().flatten().collect();
    let names: Vec<&str> = names.iter().filter_map(Value::as_str).collect();
    check(&text::one_line(written, 40), &template, &names).map(|()| template)
}

/// Every name that a template can use; `docs/lanes.md` lists them.
fn blank() -> Value {
    context! {
        task => "", number => 0, advice => "", summary => "", objection => "", earlier => "",
        diff => "", scripts => "", verify => "", has_tools => false, constraints => "",
        prose => "", rules => "", directions => Value::from_iter(None::<String>), notes => "",
        plan => "", tasks => "", requirements => "", progress => "", sources => "",
        background => "", standards => "", verdict => "",
    }
}

/// `values` need not have every name.
pub fn fill(template: &str, values: Value) -> Result<String> {
    let values = context! { ..values, ..context! { part => 1, parts => 1, ..blank() } };
    let part = |text| render("a part", text, values.clone()).map(|t| t.trim().to_owned());
    let parts = context! {
        background => part(include_str!("prompts/part-background.md"))?,
        standards => part(include_str!("prompts/part-standards.md"))?,
        verdict => part(include_str!("prompts/part-verdict.md"))?,
    };
    render("prompt", template, context! { ..parts, ..values })
}
