//! Just enough of the usual languages' syntax to find where an expression ends.

use std::ops::Range;
use std::path::Path;

use crate::files::has_extension;
use crate::text::lazy_regex;

const STRING: &str = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
/// No seed is written at greater length.
const LONGEST: usize = 2000;

pub(super) fn is_compiled(path: &Path) -> bool {
    let kinds = [
        "c", "cc", "cpp", "cxx", "cu", "cuh", "h", "hh", "hpp", "rs", "go", "java", "kt", "scala",
        "cs", "swift", "zig", "pyx",
    ];
    has_extension(path, &kinds)
}

/// The text with spaces for its comments and docstrings, so that positions stay as they are.
pub(super) fn without_comments(path: &Path, text: &str) -> String {
    const LONG: &str = r#"(?s:""".*?"""|'''.*?''')"#;
    lazy_regex!(PYTHON = format!(r"(?m)(^[ \t]*r?{LONG}|#.*)|{LONG}|{STRING}"));
    lazy_regex!(SLASHES = format!(r"(//.*|(?s:/\*.*?\*/))|{STRING}"));
    lazy_regex!(HASH = format!(r"(?m)((?:^|[ \t])#.*)|{STRING}"));
    let comments = match () {
        () if has_extension(path, &["py", "pyx"]) => &PYTHON,
        () if is_compiled(path) || has_extension(path, &["js", "mjs", "cjs", "ts"]) => &SLASHES,
        () => &HASH,
    };
    let mut code = text.as_bytes().to_vec();
    for comment in comments.captures_iter(text).filter_map(|found| found.get(1)) {
        code[comment.range()].iter_mut().filter(|byte| **byte != b'\n').for_each(|b| *b = b' ');
    }
    String::from_utf8(code).expect("whole characters became spaces")
}

/// From `start` to the first of `ends` outside brackets and quotes, or to a bracket that closes
/// without having opened, or to a quote that does not close. Without the space around it.
pub(super) fn until(code: &str, start: usize, ends: &[u8]) -> Range<usize> {
    let bytes = &code.as_bytes()[..code.floor_char_boundary(start + LONGEST)];
    let (mut at, mut depth) = (start, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            _ if depth == 0 && ends.contains(&byte) => break,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth == 0 => break,
            b')' | b']' | b'}' => depth -= 1,
            b'"' | b'\'' => {
                let mut line = bytes[at + 1..].iter().take_while(|next| **next != b'\n');
                let Some(length) = line.position(|next| *next == byte) else { break };
                at += length + 1;
            }
            _ => {}
        }
        at += 1;
    }
    let trimmed = code[start..at].trim_start();
    at - trimmed.len()..at - trimmed.len() + trimmed.trim_end().len()
}

/// The parts of `whole` between those of `separators` that are outside brackets and quotes.
pub(super) fn parts(code: &str, whole: Range<usize>, separators: &[u8]) -> Vec<Range<usize>> {
    let (code, mut at, mut parts) = (&code[..whole.end], whole.start, Vec::new());
    loop {
        let part = until(code, at, separators);
        let is_gap = |c: char| c.is_whitespace() && !separators.contains(&(c as u8));
        let rest = code[part.end..].trim_start_matches(is_gap);
        parts.extend((!part.is_empty()).then_some(part));
        if !rest.bytes().next().is_some_and(|next| separators.contains(&next)) {
            return parts;
        }
        at = code.len() - rest.len() + 1;
    }
}

/// The names that say what the code at `at` is for: what its statement assigns, the calls that it
/// is an argument of, and the function or the key that it stands under.
pub(super) fn names_around(code: &str, at: usize) -> Vec<&str> {
    lazy_regex!(LAST_NAME = r"(?-u:[\w.]+)$");
    lazy_regex!(ASSIGNED = r"^\s*(?:(?:let|const|var|auto) )?([\w., ]+?)\s*=[^=]");
    lazy_regex!(HEADING = r#"^\s*(?:(?:def|fn|func|function) (\w+)|"?(\w+)"?:\s*\{?\s*$)"#);
    lazy_regex!(TABLE = r"^\[([\w.]+)\]\s*$");
    let before = &code[code.floor_char_boundary(at.saturating_sub(LONGEST))..at];
    let (mut names, mut depth, mut start) = (Vec::new(), 0, before.len());
    for (index, byte) in before.bytes().enumerate().rev() {
        match byte {
            b')' => depth += 1,
            b'(' if depth > 0 => depth -= 1,
            b'(' => {
                names.extend(LAST_NAME.find(&before[..index]).map(|name| name.as_str()));
                start = index;
            }
            _ => {}
        }
    }
    let mut lines = before[..start].rsplit('\n');
    let line = lines.next().unwrap_or_default();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_above = |above: &&str| !above.trim().is_empty() && indent(above) < indent(line);
    let table = lines.clone().find_map(|above| TABLE.captures(above));
    let heading = lines.find(is_above).and_then(|above| HEADING.captures(above));
    for found in [ASSIGNED.captures(line), heading, table].into_iter().flatten() {
        names.extend(found.iter().skip(1).flatten().map(|name| name.as_str()));
    }
    names
}
