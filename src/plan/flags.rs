//! Flags, laid over a plan and over each other. Their values stay text until the plan is checked.

use super::entry::{Assignment, Origin};
use super::keys::{Flags, Key};

/// One flag's values, whether or not it repeats.
pub(super) trait Field {
    fn add(&mut self, value: String);
}

impl Field for Vec<String> {
    fn add(&mut self, value: String) {
        self.push(value);
    }
}

impl Field for Option<String> {
    fn add(&mut self, value: String) {
        *self = Some(value);
    }
}

impl Flags {
    /// These flags, with `older`'s for each key that these leave unset.
    #[must_use]
    pub fn over(mut self, older: Flags) -> Flags {
        for &key in Key::ALL {
            if self.get(key).is_empty() {
                older.get(key).iter().for_each(|value| self.set(key, value));
            }
        }
        self
    }

    /// These flags, but for each key whose line in the plan has changed since they were given.
    #[must_use]
    pub fn unless_edited(&self, then: &Flags, now: &Flags) -> Flags {
        let mut kept = Flags::default();
        for &key in Key::ALL.iter().filter(|&&key| then.get(key) == now.get(key)) {
            self.get(key).iter().for_each(|value| kept.set(key, value));
        }
        kept
    }

    pub(super) fn entries(&self) -> Vec<Assignment> {
        let entries = |&key: &Key| {
            let entry = move |value: &String| Assignment {
                key,
                value: value.trim().into(),
                origin: Origin::Flag(key),
            };
            self.get(key).iter().map(entry)
        };
        Key::ALL.iter().flat_map(entries).collect()
    }
}
