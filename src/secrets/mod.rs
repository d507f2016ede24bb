//! Masks the values of secret-looking variables in what is stored or sent to a model.

mod gather;
mod spot;

use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::spot::{SHORTEST, SecretKind};
use crate::error::{Doing, Result};
use crate::repo::Repo;
use crate::text::{self, lazy_regex};

/// The least part of a secret that is masked where a cut has taken the rest.
const SHORTEST_STUB: usize = 4;

#[derive(Clone, Default)]
pub struct Secrets {
    known: Vec<Secret>,
}

#[derive(Clone)]
struct Secret {
    value: String,
    kind: SecretKind,
    /// Its variable's name, and its place among the values of that name.
    name: String,
    rank: usize,
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.known.iter().map(|secret| &secret.name)).finish()
    }
}

impl Secrets {
    /// Adds what looks secret in one variable.
    #[must_use]
    pub fn also(mut self, name: &str, value: &str) -> Self {
        for (value, kind) in spot::in_variable(name, value) {
            let json = Value::from(&*value).to_string();
            for form in [&value, &json[1..json.len() - 1]] {
                if form.len() >= SHORTEST && self.known.iter().all(|known| known.value != form) {
                    let rank = self.known.iter().filter(|known| known.name == name).count();
                    self.known.push(Secret { value: form.into(), kind, name: name.into(), rank });
                }
            }
        }
        self
    }

    /// Replaces each secret with `[masked NAME]`, also one that colours break up or that was cut.
    pub fn mask(&self, text: &str) -> String {
        self.replace(text, |secret| secret.name.clone())
    }

    /// How many secrets `text` holds that cannot be there by chance.
    pub fn count_in(&self, text: &str) -> usize {
        let tokens = || self.known.iter().filter(|secret| secret.kind == SecretKind::Token);
        let count = |text: &str| tokens().map(|secret| text.matches(&secret.value).count()).sum();
        usize::max(count(text), if text.contains('\x1b') { count(&text::inert(text)) } else { 0 })
    }

    /// Whether a number that a command printed under `name` is a secret.
    pub fn is_among(&self, name: &str, number: &str) -> bool {
        let is_it = |secret: &Secret| secret.kind == SecretKind::Token && secret.name == name;
        self.known.iter().any(is_it) || self.count_in(name) + self.count_in(number) > 0
    }

    /// Masks every text in a value.
    pub fn mask_all<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<T> {
        rewrite_texts(value, &|text| self.mask(text))
    }

    /// The same, with masks that tell `unmask_all` which of a name's values they stand for.
    pub fn mask_for_later<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<T> {
        rewrite_texts(value, &|text| self.replace(text, Secret::label))
    }

    /// Puts back the secrets as they are now, so that a remembered command runs as typed.
    pub fn unmask_all<T: Serialize + DeserializeOwned>(value: &T, repo: &Repo) -> Result<T> {
        lazy_regex!(MASK = r"\[masked ([\w.#-]+)\]");
        let has_masks = MASK.is_match(&serde_json::to_string(value).doing("unmask secrets")?);
        let secrets = if has_masks { Secrets::around(repo)? } else { Secrets::default() };
        let now = |mask: &regex::Captures| {
            let known = secrets.known.iter().find(|secret| secret.label() == mask[1]);
            let value = known.map(|secret| secret.value.clone());
            value.or_else(|| std::env::var(&mask[1]).ok()).unwrap_or_else(|| mask[0].to_owned())
        };
        rewrite_texts(value, &|text| MASK.replace_all(text, now).into_owned())
    }

    fn replace(&self, text: &str, label: impl Fn(&Secret) -> String) -> String {
        let masked = |text: &str| {
            let (mut masked, mut done) = (String::new(), 0);
            for (place, secret) in self.find(text) {
                if place.end > done {
                    masked += &text[done..place.start.max(done)];
                    masked += &format!("[masked {}]", label(secret));
                    done = place.end;
                }
            }
            (done > 0).then(|| masked + &text[done..])
        };
        if self.known.is_empty() {
            return text.to_owned();
        }
        // Whoever drops the colours later would join the pieces, so they go first. A text that
        // holds no secret stays exactly as it is.
        let shown = text::inert(text);
        let as_written = || (shown != text).then(|| masked(text)).flatten();
        masked(&shown).or_else(as_written).unwrap_or_else(|| text.to_owned())
    }

    /// In order of their start, the longer first.
    fn find(&self, text: &str) -> Vec<(Range<usize>, &Secret)> {
        // Every cut that upslope makes leaves one of these marks, whoever makes it and when.
        lazy_regex!(CUT = r"\s?\[… \d+ bytes left out …\]\s?|…");
        let cuts: Vec<_> = CUT.find_iter(text).map(|cut| cut.range()).collect();
        let mut found = Vec::new();
        for secret in &self.known {
            let whole = text.match_indices(&secret.value).map(|(at, value)| at..at + value.len());
            let places: Vec<_> = match secret.kind {
                SecretKind::Token => {
                    whole.chain(cuts.iter().flat_map(|cut| secret.stubs(text, cut))).collect()
                }
                SecretKind::Word => whole.filter(|place| stands_alone(text, place)).collect(),
                SecretKind::Public => continue,
            };
            found.extend(places.into_iter().map(|place| (place, secret)));
        }
        found.sort_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
        found
    }
}

impl Secret {
    fn label(&self) -> String {
        match self.rank {
            0 => self.name.clone(),
            rank => format!("{}#{}", self.name, rank + 1),
        }
    }

    /// Its start just before a cut, and its end just after.
    fn stubs(&self, text: &str, cut: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let (before, after, value) = (&text[..cut.start], &text[cut.end..], &self.value);
        let lengths = || (SHORTEST_STUB..value.len()).rev();
        let start = lengths().find(|&n| value.get(..n).is_some_and(|part| before.ends_with(part)));
        let end = lengths()
            .find(|&n| value.get(value.len() - n..).is_some_and(|part| after.starts_with(part)));
        let start = start.map(|length| cut.start - length..cut.start);
        start.into_iter().chain(end.map(|length| cut.end..cut.end + length))
    }
}

/// Whether `place` is no part of a longer word.
fn stands_alone(text: &str, place: &Range<usize>) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let joins = |at: usize| text[..at].ends_with(in_word) && text[at..].starts_with(in_word);
    !joins(place.start) && !joins(place.end)
}

fn rewrite_texts<T: Serialize + DeserializeOwned>(
    value: &T,
    new: &dyn Fn(&str) -> String,
) -> Result<T> {
    fn visit(value: &mut Value, new: &dyn Fn(&str) -> String) {
        match value {
            Value::String(text) => *text = new(text),
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, new)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| visit(field, new));
            }
            _ => {}
        }
    }
    let mut json = serde_json::to_value(value).doing("mask secrets")?;
    visit(&mut json, new);
    serde_json::from_value(json).doing("mask secrets")
}
