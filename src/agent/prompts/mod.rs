//! The prompts, as template files.

use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

use crate::error::{Error, Result};

pub const PROPOSE: &str = include_str!("propose.md");
pub const REDO: &str = include_str!("redo.md");
pub const SIDE_LINE: &str = include_str!("side_line.md");
pub const FIX: &str = include_str!("fix.md");
pub const REVIEW: &str = include_str!("review.md");
pub const IDEAS: &str = include_str!("ideas.md");
pub const DIRECTIONS: &str = include_str!("directions.md");

/// Parts that any template may `{% include %}`, the user's too.
const PARTS: [(&str, &str); 7] = [
    ("propose", PROPOSE),
    ("task", include_str!("task.md")),
    ("evidence", include_str!("evidence.md")),
    ("tools", include_str!("tools.md")),
    ("guidance", include_str!("guidance.md")),
    ("directions", DIRECTIONS),
    ("history", include_str!("history.md")),
];

fn engine() -> Environment<'static> {
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_auto_escape_callback(|_| AutoEscape::None);
    for (name, part) in PARTS {
        engine.add_template(name, part).expect("the built-in parts are sound");
    }
    engine
}

/// Finds a template's faults of syntax and its unknown names, in whichever branch they stand.
pub fn check(name: &str, template: &str, known: &[&str]) -> Result<()> {
    let engine = engine();
    let parsed = engine.template_from_named_str(name, template);
    let used = parsed.map_err(|error| fault(&error, template, known))?.undeclared_variables(false);
    let is_unknown = |used: &&String| {
        !known.contains(&used.as_str()) && engine.globals().all(|(global, _)| global != *used)
    };
    match used.iter().filter(is_unknown).min() {
        None => Ok(()),
        Some(unknown) => Err(Error::usage(format!(
            "the prompt template {name} uses the unknown name `{unknown}`"
        ))
        .fix(advice(known))),
    }
}

/// `name` is for messages. A name that the template uses and `values` lacks is an error.
pub fn render(name: &str, template: &str, values: Value) -> Result<String> {
    let prompt = engine().render_named_str(name, template, values.clone()).map_err(|error| {
        let known: Vec<Value> = values.try_iter().into_iter().flatten().collect();
        fault(&error, template, &known.iter().filter_map(Value::as_str).collect::<Vec<_>>())
    })?;
    Ok(prompt.trim().to_owned() + "\n")
}

fn fault(error: &minijinja::Error, template: &str, known: &[&str]) -> Error {
    let line = error.line().and_then(|line| template.lines().nth(line - 1)).unwrap_or_default();
    Error::usage(format!("the prompt template has a fault: {error}\n  {line}")).fix(advice(known))
}

fn advice(known: &[&str]) -> String {
    format!(
        "put braces that are meant as text between {{% raw %}} and {{% endraw %}}; the names that \
         it can use are: {}",
        known.join(", ")
    )
}
