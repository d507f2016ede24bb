//! Values that run past their key's line: lists, long commands and constraints.

use super::{Error, Key, LineRole, ListItem, Meaning, Reader, label, value};

impl<'a> Reader<'a> {
    /// The values of the key on the line just taken, each with the index of its line.
    pub(super) fn values(&mut self, key: Key, item: &ListItem, raw: &str) -> Vec<(usize, String)> {
        let first = self.at - 1;
        if self.columns > 0 {
            let is_blank = raw.is_empty() && !key.is_required();
            return if is_blank { Vec::new() } else { vec![(first, value::clean(key, raw))] };
        }
        if matches!(raw, "|" | "|-" | "|+" | ">" | ">-") {
            let lines = self.indented(item);
            return vec![(first, lines.join(if raw.starts_with('|') { "\n" } else { " " }))];
        }
        // A backslash before another key is Markdown's line break.
        let breaks_line = self.key_at(self.at).is_some() || !key.is_verbatim(raw);
        let raw =
            raw.strip_suffix('\\').filter(|_| breaks_line && key != Key::Pattern).unwrap_or(raw);
        if key == Key::Constraints {
            return vec![(first, self.constraints(item, raw))];
        }
        if let Some(code) = raw.is_empty().then(|| self.fenced()).flatten() {
            return vec![(first, code)];
        }
        if key.is_verbatim(raw) {
            return vec![(first, self.command(key, item, raw))];
        }
        let mut values = vec![(first, value::clean(key, raw))];
        if key.repeats() || raw.is_empty() {
            while let Some(next) =
                self.nested(item, raw.is_empty()).filter(|&next| !self.is_setting(next))
            {
                values.push((next, value::clean(key, label::item(self.lines[next].text).body)));
                self.take(next + 1 - self.at);
            }
        }
        if values.len() > 1 {
            values.retain(|(_, value)| !value.is_empty());
        }
        values
    }

    /// The next line, if it hangs under `parent`. With `open`, a bullet at its level does too.
    fn nested(&self, parent: &ListItem, open: bool) -> Option<usize> {
        let next = self.next_filled(self.at)?;
        let (line, item) = (&self.lines[next], label::item(self.lines[next].text));
        let follows = open || next == self.at;
        let listed = item.bulleted && !parent.bulleted && follows && !item.is_task();
        let text = matches!(line.role, LineRole::Text | LineRole::Code)
            && !line.is_fence_mark()
            && !line.is_rule();
        let comment = item.body.starts_with('#');
        (text && !comment && (item.indent > parent.indent + 1 || listed)).then_some(next)
    }

    /// Whether a nested line is a key all the same, as in a carelessly indented block.
    fn is_setting(&self, at: usize) -> bool {
        self.key_at(at).is_some()
    }

    /// The lines of a YAML-style `|` value, without their common indent.
    fn indented(&mut self, parent: &ListItem) -> Vec<&'a str> {
        let indent = |text: &str| text.len() - text.trim_start_matches([' ', '\t']).len();
        let mut lines = Vec::new();
        while let Some(next) = self
            .next_filled(self.at)
            .filter(|&at| label::item(self.lines[at].text).indent > parent.indent)
        {
            lines.push(self.lines[next].text.trim_end());
            self.take(next + 1 - self.at);
        }
        let common = lines.iter().map(|line| indent(line)).min().unwrap_or(0);
        lines.into_iter().map(|line| &line[common..]).collect()
    }

    /// The content of a fence that comes next.
    fn fenced(&mut self) -> Option<String> {
        let opening = self.next_filled(self.at)?;
        let LineRole::Opening { end } = self.lines[opening].role else { return None };
        let end = end.min(self.lines.len());
        let margin = &self.lines[opening].text[..self.lines[opening].text.find(['`', '~'])?];
        let inside = self.lines[opening + 1..end].iter().take_while(|line| !line.is_fence_mark());
        let code: Vec<&str> =
            inside.map(|line| line.text.strip_prefix(margin).unwrap_or(line.text)).collect();
        self.take(end - self.at);
        Some(code.join("\n").trim().to_owned())
    }

    fn command(&mut self, key: Key, parent: &ListItem, raw: &str) -> String {
        let mut command = raw.to_owned();
        while let Some(line) =
            self.lines.get(self.at).filter(|line| !line.is_blank() && !line.is_fence_mark())
        {
            let hangs =
                self.nested(parent, command.is_empty()).is_some() && !self.is_setting(self.at);
            let item = label::item(line.text);
            if key != Key::Pattern && command.ends_with('\\') {
                // The shell drops the backslash and the newline, and nothing else.
                command.pop();
                let spaced = command.ends_with(' ');
                command.push_str(if spaced { line.text.trim() } else { line.text.trim_end() });
            } else if command.is_empty()
                && !self.is_setting(self.at)
                && (hangs || item.body.starts_with('`'))
            {
                command.push_str(item.body);
            } else if key != Key::Pattern
                && command.ends_with(['&', '|'])
                && !self.is_setting(self.at)
            {
                command = format!("{command} {}", line.text.trim());
            } else {
                if hangs && (!item.bulleted || raw.is_empty()) {
                    let error =
                        Error::usage(format!("this line may or may not continue `{}`", key.name()));
                    let fix =
                        "end the line above with a backslash, or take away this line's indent";
                    self.refuse(self.at, error.fix(fix));
                }
                break;
            }
            self.take(1);
        }
        value::clean(key, &command)
    }

    fn constraints(&mut self, parent: &ListItem, raw: &str) -> String {
        let mut rules = vec![value::clean(Key::Constraints, raw)];
        rules.extend(raw.is_empty().then(|| self.fenced()).flatten());
        loop {
            let nested = self.nested(parent, raw.is_empty());
            let Some(next) = nested.or_else(|| self.wrapped(parent)) else { break };
            let item = label::item(self.lines[next].text);
            // "timeout: must stay as it is" is a rule; "timeout: 90s" is a key.
            let in_sub_list = item.bulleted && (raw.is_empty() || item.indent > parent.indent);
            let is_key = item.labelled(0).is_some_and(|line| {
                Key::named(&line.label)
                    .is_some_and(|key| key.is_command() || !line.reads_as_sentence())
            });
            if is_key && !in_sub_list {
                break;
            }
            rules.push(self.lines[next].text.trim_start_matches('>').trim().to_owned());
            self.take(next + 1 - self.at);
        }
        rules.join("\n").trim().to_owned()
    }

    /// The next line, if it is the paragraph running on.
    fn wrapped(&self, parent: &ListItem) -> Option<usize> {
        let line = self.lines.get(self.at)?;
        let item = label::item(line.text);
        let is_text =
            matches!(line.role, LineRole::Text | LineRole::Code) && !item.body.starts_with('#');
        let apart = line.is_blank() || line.is_fence_mark() || line.is_rule() || item.is_task();
        let is_prose = match item.labelled(0) {
            Some(line) => matches!(self.meaning(&line, true), Meaning::Prose),
            None => !lacks_colon(item.body),
        };
        (is_text && !apart && is_prose && !(item.bulleted && parent.bulleted)).then_some(self.at)
    }
}

fn lacks_colon(body: &str) -> bool {
    let words: Vec<&str> = body.split_whitespace().take(3).collect();
    matches!(words[..], [key, value] if Key::named(key).is_some() && value.starts_with(char::is_numeric))
}
