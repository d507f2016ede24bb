//! The prompts, as template files.

use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

use crate::error::{Error, Result};

pub const PROPOSE: &str = include_str!("propose.md");
pub const FIX: &str = include_str!("fix.md");
pub const REVIEW: &str = include_str!("review.md");
pub const IDEAS: &str = include_str!("ideas.md");

/// Parts that any template may `{% include %}`, the user's too.
const PARTS: [(&str, &str); 4] = [
    ("propose", PROPOSE),
    ("task", include_str!("task.md")),
    ("guidance", include_str!("guidance.md")),
    ("history", include_str!("history.md")),
];

/// `name` is for messages. A name that the template uses and `values` lacks is an error.
pub fn render(name: &str, template: &str, values: Value) -> Result<String> {
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_auto_escape_callback(|_| AutoEscape::None);
    let known = values.try_iter().into_iter().flatten().map(|name| name.to_string());
    let known = known.collect::<Vec<_>>().join(", ");
    let mut render = || {
        PARTS.into_iter().try_for_each(|(name, part)| engine.add_template(name, part))?;
        engine.render_named_str(name, template, values.clone())
    };
    render().map(|prompt| prompt.trim().to_owned() + "\n").map_err(|error| {
        let line = error.line().and_then(|line| template.lines().nth(line - 1)).unwrap_or_default();
        Error::usage(format!("the prompt template has a fault: {error}\n  {line}"))
            .fix(format!("the names that it can use are: {known}"))
    })
}
