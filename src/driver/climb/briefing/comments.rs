//! Recognises a change of nothing but comments. Whatever it seemed to gain was noise.

use std::path::Path;

use regex::{Captures, Regex};

use crate::error::Result;
use crate::files::has_extension;
use crate::journal::Cycle;
use crate::repo::Repo;
use crate::text::lazy_regex;

const SLASHED: [&str; 21] = [
    "c", "cc", "cpp", "cxx", "h", "hpp", "cu", "cuh", "hip", "cl", "metal", "rs", "go", "java",
    "kt", "scala", "swift", "cs", "js", "ts", "zig",
];

// Group 1 is a comment. Strings are matched too, so that nothing in them is taken for one.
lazy_regex!(WITH_SLASHES = r#"(//.*|/\*(?s:.*?)\*/)|"(?:[^"\\\n]|\\.)*""#);
lazy_regex!(WITH_DASHES = r#"(--.*)|"[^"\n]*"|'[^'\n]*'"#);
lazy_regex!(WITH_HASH = r#"(?m)((?:^|[ \t])#(?:[^!\n].*|$))|"[^"\n]*"|'[^'\n]*'"#);
lazy_regex!(
    IN_PYTHON = r#"(?m)(#.*|(?:\A|:$)\s*"""(?s:.*?)""")|"""(?s:.*?)"""|"[^"\n]*"|'[^'\n]*'"#
);

pub(super) fn are_all_that_changed(repo: &Repo, cycle: &Cycle) -> Result<bool> {
    if !repo.has(&cycle.commit)? {
        return Ok(false);
    }
    for path in repo.changes(&cycle.parent.commit, &cycle.commit)?.keys() {
        let code = |version| repo.read_text(version, path).map(|it| it.map(|it| code(path, &it)));
        let before = code(&cycle.parent.commit)?;
        if before.is_none() || before != code(&cycle.commit)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn code(path: &Path, text: &str) -> Vec<String> {
    let syntax: &Regex = match () {
        () if has_extension(path, &SLASHED) => &WITH_SLASHES,
        () if has_extension(path, &["py", "pyx"]) => &IN_PYTHON,
        () if has_extension(path, &["sql", "lua", "hs"]) => &WITH_DASHES,
        () => &WITH_HASH,
    };
    let bare = syntax.replace_all(text, |found: &Captures| match found.get(1) {
        // A docstring comes with the colon before it.
        Some(comment) if comment.as_str().starts_with(':') => ":".to_owned(),
        Some(_) => String::new(),
        None => found[0].to_owned(),
    });
    bare.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_docstrings_are_no_code_but_strings_and_directives_are() {
        for (file, before, after, is_same) in [
            ("a.c", "x = 1; // one\n", "/* the\n first */\nx = 1;\n", true),
            ("a.c", "#define N 1\n", "#define N 2\n", false),
            ("a.go", "get(\"a://b\")\n", "get(\"a://c\")\n", false),
            ("a.py", "def f():\n  x = 1\n", "def f():\n  \"\"\"F.\n\"\"\"\n  x = 1 # 1\n", true),
            ("a.py", "x = 8 // 2\n", "x = 8 // 4\n", false),
            ("a.py", "x = \"\"\"a\"\"\"\n", "x = \"\"\"b\"\"\"\n", false),
            ("a.sh", "X=1 # a\n", "# b\nX=1\n", true),
            ("a.sh", "X=${#a}\n", "X=${#b}\n", false),
        ] {
            let path = Path::new(file);
            assert_eq!(code(path, before) == code(path, after), is_same, "{after}");
        }
    }
}
