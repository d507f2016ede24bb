//! What each line of a Markdown file is: a heading, code, a comment, a block's title, or text.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::plan::keys::Section;
use crate::text::lazy_regex;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum LineRole {
    Text,
    Heading(usize),
    /// Inside `<!-- -->`.
    Comment,
    /// A fence's first line, with the index of the line after its last.
    Opening {
        end: usize,
    },
    Code,
}

#[derive(Debug, Clone)]
pub(crate) struct Line<'a> {
    pub text: &'a str,
    pub role: LineRole,
    pub title: Option<Section>,
    /// The lines of the fence around this one, when that fence holds a block and its title.
    pub fence: Option<Range<usize>>,
}

impl Line<'_> {
    pub(super) fn is_blank(&self) -> bool {
        self.text.trim_matches(|c: char| c.is_whitespace() || c == '>').is_empty()
    }

    pub(super) fn is_fence_mark(&self) -> bool {
        let text = self.text.trim_start_matches([' ', '\t', '>']);
        text.starts_with("```") || text.starts_with("~~~")
    }

    /// Whether this opens a fence in a language where `# Build` and `verify:` mean other things.
    pub(super) fn opens_program(&self) -> bool {
        let language = self.text.trim_matches([' ', '`', '~', '>']).to_lowercase();
        ["make", "makefile", "just", "sh", "bash", "python"].contains(&&*language)
    }

    /// A row of `-` or `=`, or the rule under a table's header.
    pub(super) fn is_rule(&self) -> bool {
        let text = self.text.trim();
        text.len() > 1 && text.contains(['-', '=']) && text.chars().all(|c| "-=|: ".contains(c))
    }
}

pub(crate) fn lines(text: &str) -> Vec<Line<'_>> {
    let mut lines = outline(text, 0);
    for at in 0..lines.len() {
        let (LineRole::Opening { end }, None) = (lines[at].role.clone(), &lines[at].fence) else {
            continue;
        };
        let closed = end > at + 1 && lines[end - 1].is_fence_mark();
        let inside = at + 1..end - usize::from(closed);
        if lines[at].opens_program()
            || !lines[inside.clone()].iter().any(|line| title(line.text, true).is_some())
        {
            continue;
        }
        // The fence holds a plan, so its content is Markdown in turn.
        let content: Vec<&str> = lines[inside.clone()].iter().map(|line| line.text).collect();
        let content = content.join("\n");
        for (line, inner) in lines[inside.clone()].iter_mut().zip(outline(&content, inside.start)) {
            (line.role, line.title, line.fence) = (inner.role, inner.title, Some(at..end));
        }
    }
    lines
}

/// `first` is the index that the text's first line has in the file.
fn outline(text: &str, first: usize) -> Vec<Line<'_>> {
    let plain = |text| Line { text, role: LineRole::Text, title: None, fence: None };
    let mut lines: Vec<Line> = text.split('\n').map(plain).collect();
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: usize| breaks.partition_point(|&at| at < offset);
    for (event, span) in Parser::new(text).into_offset_iter() {
        let (from, to) = (line_at(span.start), line_at(span.end.saturating_sub(1).max(span.start)));
        match event {
            // A `---` after several lines is meant as a rule, whatever Markdown makes of it.
            Event::Start(Tag::Heading { level, .. }) if to - from < 2 => {
                lines[from].role = LineRole::Heading(level as usize);
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                lines[from..=to].iter_mut().for_each(|line| line.role = LineRole::Code);
                lines[from].role = LineRole::Opening { end: first + to + 1 };
            }
            Event::Start(Tag::HtmlBlock) if text[span].trim_start().starts_with("<!--") => {
                lines[from..=to].iter_mut().for_each(|line| line.role = LineRole::Comment);
            }
            _ => {}
        }
    }
    for line in &mut lines {
        line.title = match line.role {
            LineRole::Heading(_) => title(line.text, true),
            LineRole::Text => title(line.text, false),
            _ => None,
        };
    }
    lines
}

fn title(text: &str, is_heading: bool) -> Option<Section> {
    lazy_regex!(
        TITLE = {
            let words = r"(?:(?i:optimi[sz]ation[\s_-]*targets?)|(Build|BUILD|build))";
            format!(r"^[^A-Za-z]*{words}(?:[^A-Za-z0-9]*$|[*_`]*(\s*[:(]|\s[—–-]))")
        }
    );
    let parts = TITLE.captures(&text[..text.floor_char_boundary(200)])?;
    let marked = is_heading || text.trim_start().starts_with(['#', '*', '_']);
    let listed = ["- ", "* ", "+ "].iter().any(|bullet| text.trim_start().starts_with(bullet));
    match (parts.get(1), parts.get(2).is_some()) {
        (None, subtitled) if is_heading || !subtitled => Some(Section::Target),
        (Some(word), false) if !listed && (marked || word.as_str() != "build") => {
            Some(Section::Build)
        }
        _ => None,
    }
}
