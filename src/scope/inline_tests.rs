//! The tests and benchmarks that a Rust source holds beside its code.

use std::ops::Range;

use crate::text::lazy_regex;

lazy_regex!(
    NOT_CODE = {
        let raw = (0..4).rev().map(|n| format!(r#"\b[bc]?r{0}".*?"{0}"#, "#".repeat(n)));
        let raw = raw.collect::<Vec<_>>().join("|");
        format!(r#"(?s)//[^\n]*|/\*.*?\*/|{raw}|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']*)'"#)
    }
);
lazy_regex!(ATTRIBUTES = r"(?:#\[(?:[^\[\]]|\[[^\[\]]*\])*\]\s*)+");
lazy_regex!(TEST = r"#\[\s*(?:\w+::)*(?:test|bench)\b");
lazy_regex!(FOR_TESTS = r"#\[cfg\((?:all\((?:[^()]*,\s*)?)?test\b");
lazy_regex!(MODULE = r"^(?:pub(?:\([^)]*\))?\s+)?mod\s+\w+\s*[{;]");

/// The text of each test, and of each test module's head and items, without its white space.
/// They are listed one by one so that more can be added. Imports are left out.
pub(super) fn items(source: &str) -> Vec<String> {
    let code = NOT_CODE.replace_all(source, |found: &regex::Captures| " ".repeat(found[0].len()));
    let (mut spans, mut from) = (Vec::new(), 0);
    while let Some(attributes) = ATTRIBUTES.find_at(&code, from) {
        from = attributes.end();
        let module = MODULE.find(&code[from..]).filter(|_| FOR_TESTS.is_match(attributes.as_str()));
        if let Some(head) = module {
            from += head.end();
            spans.push(attributes.start()..from);
            while let Some(item) = next_item(&code, from).filter(|_| head.as_str().ends_with('{')) {
                from = item.end;
                spans.push(item);
            }
        } else if TEST.is_match(attributes.as_str()) {
            spans.extend(next_item(&code, attributes.start()));
        }
    }
    let is_import = |span: &Range<usize>| code[span.clone()].starts_with("use ");
    let spans = spans.into_iter().filter(|span| !is_import(span));
    spans.map(|span| source[span].split_whitespace().collect()).collect()
}

/// None at the end of the enclosing module.
fn next_item(code: &str, from: usize) -> Option<Range<usize>> {
    let start = from + code[from..].find(|c: char| !c.is_whitespace() && c != ';')?;
    let mut depth = 0_usize;
    for (offset, byte) in code[start..].bytes().enumerate() {
        match byte {
            b'{' | b'(' | b'[' => depth += 1,
            b'}' | b')' | b']' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 && matches!(byte, b'}' | b';') {
            return Some(start..start + offset + 1);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_end_where_their_braces_do() {
        let source = r##"
            // #[test] é
            #[inline] fn code<'a>(s: &'a str) -> char { '}' }
            #[cfg(test)] use std::fmt;
            #[cfg(all(test, unix))] mod tests {
                use super::{code, more};
                const N: [u8; 1] = [b'\''];
                #[test] #[should_panic] fn a() { assert!(r#"}" {"# == "\"}"); }
            }
            fn more() {}
            #[cfg(test)] mod elsewhere;
            #[bench] fn b(_: &mut Bencher) {}
            #[cfg(not(test))] mod real {}
        "##;
        let expected = [
            "#[cfg(all(test,unix))]modtests{",
            r"constN:[u8;1]=[b'\''];",
            r##"#[test]#[should_panic]fna(){assert!(r#"}"{"#=="\"}");}"##,
            "#[cfg(test)]modelsewhere;",
            "#[bench]fnb(_:&mutBencher){}",
        ];
        assert_eq!(items(source), expected);
    }
}
