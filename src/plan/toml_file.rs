//! Reads a TOML plan into the entries that a Markdown block gives.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::entry::{Assignment, Origin, Sheet, unknown_key};
use super::keys::Key;
use crate::error::{Error, Result};

pub(super) fn is_plan(text: &str) -> bool {
    let known = |label: &str| Key::named(label).is_some() || is_block_name(label);
    DeTable::parse(text)
        .is_ok_and(|table| table.get_ref().keys().any(|label| known(label.get_ref())))
}

pub(super) fn read(name: &str, text: &str) -> Result<Sheet> {
    let source = Source { name, text };
    let table = DeTable::parse(text).map_err(|error| {
        let fix = r#"write lines such as `metric = "gflops"`; use 'single quotes' around backslashes, and an array for several values"#;
        let fault = Error::usage(format!("this is not valid TOML: {}", error.message())).fix(fix);
        source.at(error.span().map_or(0, |span| span.start)).blame(fault)
    })?;
    let mut sheet = Sheet { name: Some(name.to_owned()), is_toml: true, ..Sheet::default() };
    source.table(table.get_ref(), &mut sheet.entries)?;
    Ok(sheet)
}

struct Source<'a> {
    name: &'a str,
    text: &'a str,
}

impl Source<'_> {
    fn at(&self, offset: usize) -> Origin {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line = &self.text[before.rfind('\n').map_or(0, |end| end + 1)..];
        Origin::line(self.name, before.matches('\n').count(), line.lines().next().unwrap_or(""))
    }

    fn table(&self, table: &DeTable, entries: &mut Vec<Assignment>) -> Result<()> {
        let mut pairs: Vec<_> = table.iter().collect();
        pairs.sort_by_key(|(label, _)| label.span().start);
        for (label, value) in pairs {
            let (origin, label) = (self.at(label.span().start), label.get_ref().as_ref());
            match (Key::named(label), value.get_ref()) {
                (None, DeValue::Table(inner)) if is_block_name(label) => {
                    self.table(inner, entries)?
                }
                (None, _) => {
                    let meant = Key::known_elsewhere_as(label).or_else(|| Key::misspelt_as(label));
                    return Err(origin.blame(unknown_key(label, meant, "remove the line")));
                }
                (Some(key), DeValue::Array(items)) if key.repeats() => {
                    for item in items.iter() {
                        let value = self.scalar(key, item).map_err(|error| origin.blame(error))?;
                        entries.push(Assignment { key, value, origin: origin.clone() });
                    }
                }
                (Some(key), _) => {
                    let value = self.scalar(key, value).map_err(|error| origin.blame(error))?;
                    entries.push(Assignment { key, value, origin });
                }
            }
        }
        Ok(())
    }

    fn scalar(&self, key: Key, value: &Spanned<DeValue>) -> Result<String> {
        match value.get_ref() {
            DeValue::String(text) => Ok(text.replace("\r\n", "\n").trim().to_owned()),
            DeValue::Array(_) | DeValue::Table(_) => {
                let (name, found) = (key.name(), value.get_ref().type_str());
                Err(Error::usage(format!(
                    "`{name}` takes plain text or a number, and this {found} is neither"
                ))
                .fix(format!("write it as in `{name} = '{}'`", key.example())))
            }
            _ => Ok(self.text[value.span()].to_owned()),
        }
    }
}

/// Tables that only group keys, as the blocks do in Markdown.
fn is_block_name(label: &str) -> bool {
    let label = label.to_lowercase().replace(['_', '-', ' '], "");
    matches!(&*label, "build" | "target" | "optimizationtarget" | "optimisationtarget" | "upslope")
}
