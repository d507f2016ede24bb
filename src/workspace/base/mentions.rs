//! Which of the checkout's neighbours a project speaks of. This only decides which are worth a
//! private version; the others are safe all the same.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Result};
use crate::plan::Plan;
use crate::scope::{is_environment_file, read_script};
use crate::workspace::inventory::{Class, Inventory};

const MOST_FILES: usize = 1000;
const MOST_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mention {
    /// `../data`
    Relative,
    /// `/home/me/data`, and not the above.
    Absolute,
    /// `data`, as in `root.parent / "data"`.
    Word,
    Nowhere,
}

pub(super) struct Mentions {
    /// The plan, the environment, the eval's scripts and the files nearest to the top.
    pub text: String,
    words: HashSet<String>,
    /// Where in `text` a neighbour's name may begin.
    relative: Vec<usize>,
    absolute: Vec<usize>,
}

impl Mentions {
    pub(super) fn gather(
        root: &Path,
        inventory: &Inventory,
        scripts: &[PathBuf],
        plan: &Plan,
    ) -> Result<Mentions> {
        let commands = Plan { prose: String::new(), source: None, ..plan.clone() };
        let mut text = serde_json::to_string(&commands).doing("read the plan")?;
        for (_, value) in std::env::vars_os().filter(|(name, _)| name != "PWD" && name != "OLDPWD")
        {
            text.extend(["\n", &value.to_string_lossy()]);
        }
        let home = std::env::home_dir().unwrap_or_default();
        // Go's packages are there without any variable saying so.
        text.extend(["\n", &home.join("go").to_string_lossy()]);
        let files = inventory.items.iter().filter(|(path, item)| {
            !item.is_folder && (item.class != Class::Ignored || is_environment_file(path))
        });
        let mut files: Vec<&PathBuf> = files.map(|(path, _)| path).collect();
        files.sort_by_cached_key(|path| path.components().count());
        for file in scripts.iter().chain(files.into_iter().take(MOST_FILES)) {
            let file = root.join(file);
            let is_readable = rustix::fs::access(&file, rustix::fs::Access::READ_OK).is_ok();
            if text.len() < MOST_BYTES && is_readable {
                text.extend(["\n", &read_script(&file)?.unwrap_or_default()]);
            }
        }
        let after = |start: &str| -> Vec<usize> {
            text.match_indices(start).map(|(at, _)| at + start.len()).collect()
        };
        let parent = root.parent().unwrap_or(root);
        let mut absolute = after(&parent.join("").to_string_lossy());
        // In `/`, every slash would count.
        absolute.retain(|at| parent != "/" || !text[..at - 1].ends_with(is_in_name));
        if parent == home {
            absolute.extend(["~/", "$HOME/", "${HOME}/"].into_iter().flat_map(after));
        }
        let words: HashSet<&str> = text.split(|c| !is_in_name(c)).collect();
        let words = words.into_iter().map(str::to_owned).collect();
        Ok(Mentions { words, relative: after("../"), absolute, text })
    }

    pub(crate) fn of(&self, name: &str) -> Mention {
        let is_at = |at: &usize| {
            self.text[*at..].strip_prefix(name).is_some_and(|rest| !rest.starts_with(is_in_name))
        };
        match () {
            () if self.relative.iter().any(is_at) => Mention::Relative,
            () if self.absolute.iter().any(is_at) => Mention::Absolute,
            () if self.words.contains(name) => Mention::Word,
            () => Mention::Nowhere,
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-".contains(c)
}
