//! Reads the lines under a block's title, and tells keys from the prose around them.

use super::label::{self, Labelled, ListItem};
use super::outline::{Line, LineRole};
use super::value;
use crate::error::Error;
use crate::plan::entry::{Assignment, Origin, unknown_key};
use crate::plan::keys::{Key, Section};

mod continued;

pub(crate) struct Block {
    pub section: Section,
    /// The index of the title's line.
    pub title: usize,
    /// Whether the title too is inside a code fence.
    pub shown: bool,
    pub entries: Vec<Assignment>,
    /// The first thing wrong. Reading goes on past it, so that the prose is still known.
    pub fault: Option<Error>,
    pub sets_up_a_build: bool,
    /// The indexes of the lines that are not prose.
    pub taken: Vec<usize>,
}

impl Block {
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.fault.is_none()
    }
}

pub(crate) fn read(name: &str, lines: &[Line], title: usize, section: Section) -> Block {
    let fence = &lines[title].fence;
    let after = &lines[title + 1..];
    let ends = |line: &Line| line.title.is_some() || fence.is_some() && line.fence != *fence;
    let end = title + 1 + after.iter().position(ends).unwrap_or(after.len());
    let block = Block {
        section,
        title,
        shown: fence.is_some(),
        entries: Vec::new(),
        fault: None,
        sets_up_a_build: false,
        taken: vec![title],
    };
    let lines = &lines[..end];
    let mut reader = Reader {
        name,
        lines,
        at: title + 1,
        block,
        attached: false,
        capitalised: false,
        columns: 0,
        seen: Vec::new(),
    };
    while reader.at < end && reader.step() {}
    reader.refuse_stray_gates();
    reader.block
}

struct Reader<'a> {
    name: &'a str,
    lines: &'a [Line<'a>],
    at: usize,
    block: Block,
    /// Whether the line above belongs to a key.
    attached: bool,
    /// Whether the last key began with a capital.
    capitalised: bool,
    /// The width of the table being read, or 0.
    columns: usize,
    seen: Vec<Key>,
}

enum Meaning {
    Key(Key),
    Unknown(Option<Key>),
    Prose,
}

impl<'a> Reader<'a> {
    /// Reads at least one line. False at the end of the section.
    fn step(&mut self) -> bool {
        let line = &self.lines[self.at];
        match line.role {
            _ if line.is_blank() => self.pass(1),
            LineRole::Comment => self.take(1),
            LineRole::Opening { end } if !self.fence_holds_keys(end) => self.pass(end - self.at),
            LineRole::Opening { .. } => self.take(1),
            LineRole::Code if line.is_fence_mark() || line.text.trim_start().starts_with('#') => {
                self.take(1)
            }
            _ if line.is_rule() && (self.attached || self.at == self.block.title + 1) => {
                self.take(1)
            }
            LineRole::Heading(level) if self.key_at(self.at).is_none() => {
                return self.heading(level);
            }
            _ => self.text(),
        }
        true
    }

    fn take(&mut self, count: usize) {
        self.block.taken.extend(self.at..self.at + count);
        self.at += count;
    }

    /// Leaves lines to the prose.
    fn pass(&mut self, count: usize) {
        (self.at, self.attached, self.columns) = (self.at + count, false, 0);
    }

    fn labelled(&self, at: usize) -> Option<Labelled> {
        label::item(self.lines.get(at)?.text).labelled(self.columns)
    }

    fn key_at(&self, at: usize) -> Option<Key> {
        Key::named(&self.labelled(at)?.label)
    }

    fn next_filled(&self, from: usize) -> Option<usize> {
        (from..self.lines.len()).find(|&at| !self.lines[at].is_blank())
    }

    /// Other fences hold sample output or code.
    fn fence_holds_keys(&self, end: usize) -> bool {
        let mut inside = self.at + 1..end.min(self.lines.len());
        if self.block.section == Section::Build && self.lines[self.at].opens_program() {
            return false;
        }
        if self.block.entries.is_empty() {
            return inside.any(|at| self.key_at(at).is_some());
        }
        let first = inside.find_map(|at| self.labelled(at));
        first
            .and_then(|first| Key::named(&first.label))
            .is_some_and(|key| !self.has(key) || key.repeats())
    }

    fn has(&self, key: Key) -> bool {
        self.seen.contains(&key)
    }

    /// Steps over a `# comment` or a subheading among the keys. False for any other heading.
    fn heading(&mut self, level: usize) -> bool {
        let text = self.lines[self.at].text.trim_start();
        let hashed = |at: &usize| self.lines[*at].text.starts_with("# ");
        let unhashed = label::item(text.trim_start_matches('#')).labelled(0);
        let commented_out = unhashed
            .is_some_and(|line| !line.is_capitalised() && Key::named(&line.label).is_some());
        let next = (self.at + 1..self.lines.len()).take(50).find(|at| !hashed(at));
        let among_keys = level == 1 && next.is_some_and(|next| self.key_at(next).is_some());
        let own_level = match self.lines[self.block.title].role {
            LineRole::Heading(own) => own,
            _ => usize::MAX,
        };
        let leads_keys = level > own_level
            && self.next_filled(self.at + 1).is_some_and(|next| match self.lines[next].role {
                LineRole::Opening { .. } => self.key_at(next + 1).is_some(),
                _ => self
                    .labelled(next)
                    .is_some_and(|line| matches!(self.meaning(&line, false), Meaning::Key(key) if !self.has(key))),
            });
        let goes_on = commented_out || among_keys || leads_keys;
        if goes_on {
            self.take(1);
        }
        goes_on
    }

    fn text(&mut self) {
        let item = label::item(self.lines[self.at].text);
        if let Some(rule) =
            self.lines.get(self.at + 1).filter(|next| next.is_rule() && next.text.contains('|'))
        {
            self.columns = rule.text.trim().trim_matches('|').split('|').count();
            let rows =
                (self.at + 2..self.lines.len()).take_while(|&at| self.lines[at].text.contains('|'));
            let (count, holds_keys) =
                (rows.clone().count(), rows.take(2).any(|at| self.key_at(at).is_some()));
            let plain_header = self.labelled(self.at).is_none_or(|header| {
                let mut labels =
                    [header.label, header.value].into_iter().map(|cell| Key::named(&cell));
                labels.next().flatten().is_none_or(|key| key == Key::Name)
                    || labels.all(|key| key.is_some())
            });
            // A table of results may well start with `| Metric |`.
            if !holds_keys {
                return self.pass(2 + count);
            } else if plain_header {
                self.attached = true;
                return self.take(2);
            }
        }
        let attached = self.attached || self.lines[self.at].role == LineRole::Code;
        let Some(line) = item.labelled(self.columns) else {
            return self.unlabelled(&item, attached);
        };
        match self.meaning(&line, attached) {
            Meaning::Key(key) => self.key(key, &item, line),
            Meaning::Unknown(meant) => {
                let otherwise = "indent the line if it continues `constraints`, or put a blank line above it if it is prose";
                self.block.sets_up_a_build |= meant == Some(Key::Verify);
                self.refuse(self.at, unknown_key(&line.label, meant, otherwise));
                self.take(1);
            }
            Meaning::Prose => self.pass(1),
        }
    }

    /// Catches `cycles 30`, which would otherwise pass for prose.
    fn unlabelled(&mut self, item: &ListItem, attached: bool) {
        let (word, rest) = item.body.split_once([' ', '\t']).unwrap_or((item.body, ""));
        let key = Key::named(word).filter(|key| key.name() == word);
        let few_words = rest.split_whitespace().count() <= 3 || key.is_some_and(Key::is_command);
        let among_keys = attached || self.key_at(self.at + 1).is_some();
        match key.filter(|_| among_keys && few_words && !rest.is_empty()) {
            Some(_) => {
                let error = Error::usage(format!("`{word}` has no colon after it"));
                self.refuse(self.at, error.fix(format!("write `{word}: {}`", rest.trim())));
                self.take(1);
            }
            None => self.pass(1),
        }
    }

    fn meaning(&self, line: &Labelled, attached: bool) -> Meaning {
        const NOTES: [&str; 9] =
            ["note", "notes", "nb", "todo", "tip", "hint", "warning", "important", "example"];
        let same_style = line.is_capitalised() == self.capitalised || self.block.entries.is_empty();
        let in_list = attached && same_style;
        // As in "Goal: make it fast", or "Goals:" above a list.
        let remark = line.is_capitalised()
            && !in_list
            && (line.reads_as_sentence() || line.value.is_empty());
        if let Some(key) = Key::named(&line.label) {
            use Key::*;
            let everyday = matches!(
                key,
                Cases | Goal | Name | Log | Ask | Prompt | Tasks | Share | Warm | Push
            );
            let again = self.has(key) && !matches!(key, Constraints | Agent | Require | Budget);
            let full_stop = !same_style && line.value.ends_with('.') && key != Constraints;
            return if remark && (everyday || again || full_stop) {
                Meaning::Prose
            } else {
                Meaning::Key(key)
            };
        }
        if remark || NOTES.contains(&&*line.label.to_lowercase()) {
            return Meaning::Prose;
        }
        let leads_list = !line.is_capitalised() && self.key_at(self.at + 1).is_some();
        let listed = in_list || leads_list;
        let elsewhere = Key::known_elsewhere_as(&line.label).filter(|_| listed);
        match elsewhere.or_else(|| Key::misspelt_as(&line.label)) {
            Some(key) => Meaning::Unknown(Some(key)),
            None if listed && line.label.split(' ').count() <= 2 => Meaning::Unknown(None),
            None => Meaning::Prose,
        }
    }

    fn key(&mut self, key: Key, item: &ListItem, line: Labelled) {
        let first = self.at;
        // A README's `## Build` section may well show a `deploy:` or a `name:` further down.
        let leads =
            self.block.entries.is_empty() && self.next_filled(self.block.title + 1) == Some(first);
        self.block.sets_up_a_build |= matches!(key, Key::Verify | Key::Lane)
            || leads && !line.is_capitalised() && key.section() != Section::Target;
        if ![Section::Work, self.block.section].contains(&key.section()) {
            let (name, home) = (key.name(), key.section().heading());
            let guard = if key == Key::Verify { "; a climb's own check is `guard`" } else { "" };
            let error = Error::usage(format!("`{name}` belongs in the `{home}` block"));
            self.refuse(first, error.fix(format!("move it there{guard}")));
        }
        if !self.has(key) {
            self.seen.push(key);
        }
        self.capitalised = line.is_capitalised();
        self.take(1);
        self.attached = true;
        for (at, value) in self.values(key, item, &line.value) {
            let origin = Origin::line(self.name, at, self.lines[at].text);
            self.block.entries.push(Assignment { key, value, origin });
        }
    }

    /// A gate under a later heading would be taken for prose, and the climb would run without it.
    fn refuse_stray_gates(&mut self) {
        let is_gate = |line: Labelled| {
            let gates = [Key::Guard, Key::Require, Key::Holdout, Key::Hide];
            gates.iter().any(|gate| gate.name() == line.label && !self.has(*gate))
        };
        let mut later =
            (self.at..self.lines.len()).filter(|&at| self.lines[at].role == LineRole::Text);
        let stray = later.find(|&at| self.labelled(at).is_some_and(is_gate));
        if let Some(at) = stray.filter(|_| !self.block.is_empty()) {
            let error = Error::usage("this gate is outside the block, so it would not be enforced");
            self.refuse(at, error.fix("move it up among the keys, or reword it if it is prose"));
        }
    }

    fn refuse(&mut self, at: usize, error: Error) {
        if self.block.fault.is_none() {
            self.block.fault = Some(Origin::line(self.name, at, self.lines[at].text).blame(error));
        }
    }
}
