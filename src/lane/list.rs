//! The `- [ ]` items of a Markdown text: read, left out, or ticked.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::text::{self, lazy_regex};

lazy_regex!(ITEM = r"^(\s*)(?:[-*+]|\d+[.)])\s*\[\s*([xX]?)\s*\](?:\s+|\b)(\S.*)");
lazy_regex!(AFTER = r"(?i)\s*\(after:? (?:tasks? )?(#?\d+(?:(?:,|,? and) *#?\d+)*)\)");

#[derive(Debug, Clone, PartialEq)]
pub struct TaskItem {
    pub title: String,
    /// The indented lines under it. Boxes among them are part of it.
    pub details: String,
    pub is_ticked: bool,
    /// Places in the list, from 1, as `(after 2, 3)` gives them.
    pub after: Vec<usize>,
    lines: Range<usize>,
}

pub fn items(text: &str) -> Vec<TaskItem> {
    let text = text.trim_start_matches('\u{feff}');
    let (lines, quoted) = (text.split('\n').collect::<Vec<_>>(), quoted_lines(text));
    let depth = |line: &str| {
        let blank = line.chars().take_while(|c| c.is_whitespace());
        blank.map(|c| if c == '\t' { 4 } else { 1 }).sum::<usize>()
    };
    let mut items = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let Some(parts) = ITEM.captures(lines[at]).filter(|_| !quoted[at]) else {
            at += 1;
            continue;
        };
        let is_ticked = !parts[2].is_empty();
        // A list that is merely ragged by one space is still one list.
        let is_inside = |line: &str| match ITEM.is_match(line) {
            true => !is_ticked && depth(line) > depth(lines[at]) + 1,
            false => line.trim().is_empty() || depth(line) > depth(lines[at]),
        };
        let below = lines[at + 1..].iter().take_while(|line| is_inside(line)).count();
        let below = &lines[at + 1..at + 1 + below];
        let below = &below[..below.iter().rposition(|l| !l.trim().is_empty()).map_or(0, |l| l + 1)];
        let after = AFTER.captures(&parts[3]).map(|found| found[1].to_owned()).unwrap_or_default();
        items.push(TaskItem {
            title: text::one_line(&AFTER.replace(&parts[3], ""), usize::MAX),
            details: text::inert(
                &below.iter().map(|l| l.trim_end()).collect::<Vec<_>>().join("\n"),
            ),
            is_ticked,
            after: after.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect(),
            lines: at..at + 1 + below.len(),
        });
        at += 1 + below.len();
    }
    items
}

/// Without the open items, so that an agent does not take them for its own task.
pub fn without_open_items(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    let mut lines: Vec<Option<&str>> = text.split('\n').map(Some).collect();
    items(text)
        .into_iter()
        .filter(|item| !item.is_ticked)
        .for_each(|item| lines[item.lines].fill(None));
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// An agent may have put its whole list in a code fence.
pub fn unfenced(reply: &str) -> String {
    if !items(reply).is_empty() {
        return reply.to_owned();
    }
    let lines = reply.lines().filter(|line| !line.trim_start().starts_with("```"));
    let bare = lines.collect::<Vec<_>>().join("\n");
    if items(&bare).is_empty() { reply.to_owned() } else { bare }
}

/// The file with the first open item that `is_it` ticked, and every other byte as it was.
pub fn ticked(file: &[u8], is_it: impl Fn(&TaskItem) -> bool) -> Option<Vec<u8>> {
    let text = text::decode(file);
    if let Some(to_bytes) = match file {
        [0xff, 0xfe, ..] => Some(u16::to_le_bytes as fn(u16) -> [u8; 2]),
        [0xfe, 0xff, ..] => Some(u16::to_be_bytes as fn(u16) -> [u8; 2]),
        _ => None,
    } {
        let text = format!("\u{feff}{}", text::decode(&ticked(text.as_bytes(), is_it)?));
        return Some(text.encode_utf16().flat_map(to_bytes).collect());
    }
    let item = items(&text).into_iter().find(|item| !item.is_ticked && is_it(item))?;
    let quoted = quoted_lines(&text);
    let mut lines: Vec<Vec<u8>> = file.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
    for at in item.lines.filter(|at| !quoted[*at]) {
        let line = &mut lines[at];
        if ITEM.captures(&text::decode(line)).is_some_and(|parts| parts[2].is_empty()) {
            let place = |mark: u8| line.iter().position(|&byte| byte == mark);
            let inside = place(b'[')? + 1..place(b']')?;
            line.splice(inside, *b"x");
        }
    }
    Some(lines.join(&b'\n'))
}

/// For each line, whether it is in a code fence or a comment.
fn quoted_lines(text: &str) -> Vec<bool> {
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: usize| breaks.partition_point(|&at| at < offset);
    let mut quoted = vec![false; breaks.len() + 1];
    for (event, span) in Parser::new(text).into_offset_iter() {
        if match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => true,
            Event::Start(Tag::HtmlBlock) => text[span.clone()].trim_start().starts_with("<!--"),
            _ => false,
        } {
            quoted[line_at(span.start)..=line_at(span.end - 1)].fill(true);
        }
    }
    quoted
}
