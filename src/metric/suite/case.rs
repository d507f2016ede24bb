//! One benchmark of a run, with all that its tool measured.

use crate::journal::Reading;

#[derive(Debug, Clone, PartialEq)]
pub(in crate::metric) struct Case {
    /// As users know it, with ` JSON` after it for that form of its output.
    pub(super) tool: String,
    /// No other case of the run has it.
    pub name: String,
    /// What else a plan may call it.
    pub(super) aliases: Vec<String>,
    /// How often it was printed. Each measure is the median of those prints.
    pub(super) times: u64,
    pub(super) measures: Vec<(String, Reading)>,
    /// The measures that `pattern` may have been written for, the likeliest first.
    pub(super) matched: Vec<String>,
}

impl Case {
    pub(super) fn measure(&self, name: &str) -> Option<&Reading> {
        let found = self.measures.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, reading)| reading)
    }

    /// Its names, and those of the groups that it is in: `a/b[1]` is in `a/b` and in `a`.
    pub(super) fn labels(&self) -> impl Iterator<Item = &str> {
        self.names().flat_map(|name| {
            let groups = name.match_indices(['/', '[', '<']).map(|(at, _)| &name[..at]);
            let modules = ["::", " > "].into_iter().flat_map(|mark| name.match_indices(mark));
            groups.chain(modules.map(|(at, _)| &name[..at])).chain([name])
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(&self.aliases).map(String::as_str)
    }
}
