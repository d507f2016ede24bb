//! Recognises a change of nothing but a random seed: it picks a lucky draw, not a better program.

use super::Source;
use super::sites::{self, NAME, SEEDERS};
use crate::text::lazy_regex;

/// Takes the place of each seed.
const MARK: u8 = 1;

/// The same files in two versions. Unchanged ones may show that a changed constant is a seed.
pub fn only_reseeds(before: &[Source], after: &[Source]) -> bool {
    if !before.iter().chain(after).any(|source| sites::may_seed(&source.text)) {
        return false;
    }
    let (before, after) = (taken_apart(before), taken_apart(after));
    before.rest == after.rest && before.seeds != after.seeds
}

#[derive(Default)]
struct Parts {
    /// The statements without their seeds.
    rest: Vec<String>,
    /// The statements that have one, and how many others come before each.
    seeds: Vec<(usize, String)>,
}

fn taken_apart(sources: &[Source]) -> Parts {
    lazy_regex!(KEYWORD = format!(r#"(?-u)(?:(\()|,)["']?{NAME}["']?[=:]\x01(?:,?(\))|(,))"#));
    lazy_regex!(
        SEEDING = format!(
            r#"(?-u)^(?:(?:[\w.:]|__import__\(["'\w]+\))*(?:{SEEDERS})\((?:\w+=)?\x01?\)|(?:#define\w+|[\w.:"'\[\]]+[-+^:?]?[=:])\x01,?)$"#
        )
    );
    lazy_regex!(
        ENABLING = r"^(?:pass|import(?:,?(?:random|numpy(?:asnp)?|torch))+|fromrandomimportseed|#include<(?:stdlib\.h|cstdlib)>|)$"
    );
    let (found, mut parts) = (sites::find(sources), Parts::default());
    for (source, code) in found.code.iter().enumerate() {
        let mut marked = code.clone().into_bytes();
        for (_, value) in found.values.iter().filter(|value| value.0 == source) {
            marked[value.clone()].fill(MARK);
        }
        let (mut start, mut indent) = (0, 0);
        for statement in marked.split_inclusive(|byte| b"\n;".contains(byte)) {
            if start == 0 || marked[start - 1] == b'\n' {
                indent = statement.iter().take_while(|byte| b" \t".contains(byte)).count();
            }
            let squeeze = |text: &str| text.replace(|c: char| c.is_whitespace() || c == ';', "");
            let written = squeeze(&code[start..start + statement.len()]);
            start += statement.len();
            let mut bare = squeeze(&String::from_utf8_lossy(statement)).into_bytes();
            bare.dedup_by(|next, last| *next == MARK && *last == MARK);
            let bare = String::from_utf8_lossy(&bare).replace(":int=\x01", "=\x01");
            let is_seeding = SEEDING.is_match(&bare);
            if is_seeding || bare.contains('\x01') {
                parts.seeds.push((parts.rest.len(), written));
            }
            if !is_seeding && !ENABLING.is_match(&bare) {
                let bare = KEYWORD.replace_all(&bare, "$1$2$3").replace("(,", "(");
                parts.rest.push(format!("{source} {indent} {}", bare.replace('\x01', "")));
            }
        }
    }
    parts
}
