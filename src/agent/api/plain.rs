//! For models and servers that cannot call tools: calls written as text, and whole files in fences.

use std::collections::HashSet;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::{Value, json};

use crate::agent::Call;
use crate::agent::tools::{FileTools, Tool};

/// Bytes of files in a prompt.
const MOST_SHOWN: usize = 48_000;
/// How like a file an unnamed block must be to replace it.
const LEAST_LIKENESS: f64 = 0.6;

/// A path and its content.
type File = (String, String);

/// Whether an error says that the server or the model takes no tools.
pub(super) fn refuses_tools(cause: &str) -> bool {
    let cause = cause.to_lowercase();
    let refusals = ["support", "require", "not allowed", "unknown", "unrecognized", "parse"];
    cause.contains("tool") && refusals.iter().any(|word| cause.contains(word))
}

/// A call of one of `tools` that was written out as JSON, whatever is wrapped around it.
pub(super) fn call_in(text: &str, tools: &[Tool]) -> Option<Value> {
    text.match_indices('{').take(20).find_map(|(start, _)| {
        let call: Value =
            serde_json::Deserializer::from_str(&text[start..]).into_iter().next()?.ok()?;
        let tool = tools.iter().find(|tool| call["name"] == *tool.name)?;
        let arguments = call.get("arguments").or(call.get("parameters"))?;
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), Into::into);
        Some(json!({"name": tool.name, "arguments": arguments}))
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "`'\"*,;:()=".contains(c))
        .map(|word| word.trim_end_matches('.').trim_start_matches("./"))
}

/// The text files that the prompt names, in that order, as far as they fit; then those that do not.
pub(super) fn files_named(prompt: &str, files: &FileTools) -> (Vec<File>, Vec<String>) {
    let (mut shown, mut left_out, mut room) = (Vec::new(), Vec::new(), MOST_SHOWN);
    let mut seen = HashSet::new();
    for word in words(prompt).filter(|word| word.contains(['.', '/']) && seen.insert(*word)) {
        match files.content(word) {
            Ok(content) if content.len() <= room => {
                room -= content.len();
                shown.push((word.to_owned(), content));
            }
            Ok(_) => left_out.push(word.to_owned()),
            Err(_no_file) => {}
        }
    }
    (shown, left_out)
}

pub(crate) fn prompt(call: &Call, files: &[File]) -> String {
    let shown = |(path, content): &File| format!("{path}\n```\n{}\n```\n\n", content.trim_end());
    let files: String = files.iter().map(shown).collect();
    let manner = match call.edits() {
        true => {
            "You have no tools. To change a file, write its name on a line, and then the whole \
             new file between ``` lines. End with one line that says what you changed."
        }
        false => "You have no tools, so answer from what is above.",
    };
    format!("{files}{}\n\n{manner}", call.prompt)
}

/// The files that a reply rewrites. A block belongs to the file that is named just before it, or
/// else to the one it is most like.
pub(super) fn files_in(reply: &str, known: &[File]) -> Vec<File> {
    let mut events = Parser::new(reply).into_offset_iter();
    let mut rewritten = Vec::new();
    while let Some((event, span)) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event else { continue };
        // An open block was cut off by the limit on the reply's length.
        if !reply[span.clone()].trim_end().ends_with("\n```") {
            continue;
        }
        let text =
            |(event, _)| if let Event::Text(text) = event { Some(text.to_string()) } else { None };
        let block: String = events.by_ref().map_while(text).collect();
        let label = reply[..span.start].trim_end().lines().next_back().unwrap_or_default();
        let named =
            known.iter().find(|(path, _)| words(label).chain(words(&info)).any(|w| w == path));
        let alike = || {
            let likeness = known.iter().map(|file| (strsim::sorensen_dice(&file.1, &block), file));
            let best = likeness.max_by(|a, b| a.0.total_cmp(&b.0));
            best.filter(|(likeness, _)| *likeness >= LEAST_LIKENESS).map(|(_, file)| file)
        };
        if let Some((path, old)) = named.or_else(alike) {
            let ending = if old.contains("\r\n") { "\r\n" } else { "\n" };
            rewritten.push((path.clone(), block.replace('\n', ending)));
        }
    }
    rewritten
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_written_as_text_is_found_only_if_it_names_a_tool() {
        let tools = [Tool::new("read", "", &[])];
        let text = r#"So {x}: <tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>"#;
        let expected = json!({"name": "read", "arguments": r#"{"path":"a"}"#});
        assert_eq!(call_in(text, &tools), Some(expected));
        assert_eq!(call_in(&text.replace("read", "rm"), &tools), None);
        assert_eq!(call_in(r#"{"verdict": "approve"}"#, &tools), None);
    }

    #[test]
    fn a_block_replaces_the_file_that_it_names_or_resembles() {
        let file = |path: &str, content: &str| (path.to_owned(), content.to_owned());
        let known = [file("a.py", "WIDTH = 1\nDEPTH = 2\n"), file("run.sh", "python a.py\n")];
        let rewritten = |reply| files_in(reply, &known);
        assert_eq!(rewritten("**run.sh**:\n```sh\ntrue\n```\nDone"), [file("run.sh", "true\n")]);
        let unnamed = rewritten("```python\nWIDTH = 8\nDEPTH = 2\n```");
        assert_eq!(unnamed, [file("a.py", "WIDTH = 8\nDEPTH = 2\n")]);
        assert_eq!(rewritten("For example:\n```\nmake -j8\n```"), []);
        assert_eq!(rewritten("a.py\n```\nWIDTH = 8\nDEP"), []);
    }
}
