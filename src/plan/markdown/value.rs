//! Takes the Markdown off a value: backticks, quotes, emphasis and trailing comments.

use crate::plan::keys::Key;
use crate::plan::paths::closing_quote;
use crate::text::lazy_regex;

pub(super) fn clean(key: Key, raw: &str) -> String {
    let raw = raw.trim();
    let raw = ["<br>", "<br/>", "<br />"]
        .iter()
        .find_map(|tag| raw.strip_suffix(tag))
        .unwrap_or(raw)
        .trim_end();
    if key.is_verbatim(raw) {
        verbatim(raw)
    } else if key == Key::Constraints {
        code_span(raw)
            .filter(|(_, rest)| rest.is_empty())
            .map_or_else(|| unquote(raw), |(code, _)| code.into())
    } else {
        plain(key, raw)
    }
}

fn verbatim(raw: &str) -> String {
    lazy_regex!(HTML_COMMENT = r"\s+<!--.*-->$");
    let raw = HTML_COMMENT.replace(raw, "");
    if let Some((kind, line)) =
        raw.split_once(':').filter(|_| crate::plan::AgentSpec::opens_command(&raw))
    {
        return format!("{kind}:{}", code_or_quoted(line.trim()));
    }
    code_or_quoted(&raw)
}

fn code_or_quoted(raw: &str) -> String {
    let is_remark = |rest: &str| {
        let marks = ["#", "(", "—", "–", "- ", "-- ", "//"];
        matches!(rest, "" | "." | "," | ";")
            || rest.starts_with(' ') && marks.iter().any(|m| rest.trim_start().starts_with(m))
    };
    match code_span(raw) {
        Some((code, rest)) if is_remark(rest) => code.to_owned(),
        _ => unquote(raw),
    }
}

/// The content of the code span that `text` starts with, and what follows it.
fn code_span(text: &str) -> Option<(&str, &str)> {
    let inside = text.trim_start_matches('`');
    let ticks = &text[..text.len() - inside.len()];
    let (code, rest) = inside.split_once(ticks).filter(|_| !ticks.is_empty())?;
    Some((code.trim(), rest))
}

/// Takes off one pair of quotes around the whole text: `"a" && "b"` has none.
fn unquote(text: &str) -> String {
    let unquoted = || {
        let opening = text.chars().next().filter(|c| "\"'“‘".contains(*c))?;
        let closing = closing_quote(opening);
        let inside = text.strip_prefix(opening)?.strip_suffix(closing)?;
        let escaped = format!("\\{closing}");
        let whole = !inside.replace(&escaped, "").contains(closing);
        whole.then(|| inside.replace(&escaped, &closing.to_string()))
    };
    unquoted().unwrap_or_else(|| text.to_owned())
}

fn plain(key: Key, raw: &str) -> String {
    lazy_regex!(COMMENT = r"(?:^#\s|\s(?:#|//\s|<!--|[—–←]\s|<-\s)).*$");
    lazy_regex!(REMARK = r"\s+\([^()]*\)$");
    lazy_regex!(LINK = r"\[([^\[\]]+)\]\([^()]*\)");
    lazy_regex!(SPAN = r"`([^`]*)`");
    lazy_regex!(ESCAPE = r"\\([_*$#<>~\[\]])");
    lazy_regex!(AND = r"`,?\s+(?:and\s+)?`");
    let raw = raw.replace('\u{a0}', " ").replace(['\u{200b}', '\u{feff}'], "");
    // Marks inside backticks or quotes are part of the value.
    let quoted = raw.chars().next().filter(|c| "`\"'“‘".contains(*c));
    let closed =
        quoted.and_then(|c| raw[c.len_utf8()..].find(closing_quote(c)).map(|at| at + c.len_utf8()));
    let (safe, rest) = raw.split_at(closed.unwrap_or(0));
    let rest = COMMENT.replace(rest, "");
    let rest = rest.trim_end();
    // `time (ms)` may be a metric's whole name, and `(lower is better)` is read later.
    let keeps_brackets = key == Key::Metric && (closed.is_none() || rest.contains("better)"));
    let rest = if keeps_brackets { rest.into() } else { REMARK.replace(rest, "") };
    let text = format!("{safe}{rest}");

    let is_path = matches!(
        key,
        Key::File | Key::Share | Key::Warm | Key::Hide | Key::Log | Key::Prompt | Key::Tasks
    ) || key == Key::Cases;
    let ends_sentence = text.len() > 1 && !text.ends_with("..") && !text.ends_with("/.");
    let text = text.strip_suffix(['.', ',', ';']).filter(|_| ends_sentence).unwrap_or(&text);
    let text = LINK.replace_all(without_emphasis(text, is_path), "$1");
    let text = if key.repeats() { AND.replace_all(&text, "`, `") } else { text };
    let text = if text.contains('`') {
        SPAN.replace_all(&text, "$1")
    } else {
        ESCAPE.replace_all(&text, "$1")
    };
    let text = text.trim();
    let listed = text.strip_prefix('[').and_then(|open| open.strip_suffix(']'));
    match (listed.filter(|inside| key.repeats() && !inside.contains(']')), key) {
        (Some(list), _) if is_path => list.to_owned(),
        (Some(list), _) => {
            list.split(',').map(|item| unquote(item.trim())).collect::<Vec<_>>().join(", ")
        }
        (None, _) => unquote(text),
    }
}

/// `**higher**` is emphasis; `**/gen/**` and `*test*` are globs.
fn without_emphasis(text: &str, is_path: bool) -> &str {
    let marks: &[&str] = if is_path { &["**"] } else { &["**", "*"] };
    let inside = marks.iter().find_map(|mark| text.strip_prefix(mark)?.strip_suffix(mark));
    inside
        .filter(|inside| !inside.is_empty() && !inside.starts_with('/') && !inside.ends_with('/'))
        .unwrap_or(text)
}
