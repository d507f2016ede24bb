//! Gives an agent's copy what `setup` has made in a slot's, so that it is paid for once.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use regex::bytes::{NoExpand, Regex};

use super::agent::AgentCopy;
use super::mirror::{bring, is_readable_file};
use super::prepared::{Commands, Prepared};
use crate::error::{Doing, Result};
use crate::files;

/// Anything larger is no script or build file.
const MOST_BYTES_READ: u64 = 4 << 20;

impl AgentCopy {
    /// False if the copy called `name`, in which nothing may be running, is not set up.
    pub fn take_over_setup(&mut self, name: &str, commands: Commands) -> Result<bool> {
        let (base, root) = (&self.mirror.base, &self.mirror.root);
        let theirs = Prepared::read(base, name, commands)?;
        let rooms = [name, &self.name].map(|name| base.folder.join(name).join(""));
        let their_root = rooms[0].join(root.file_name().expect("a copy has a name"));
        let their_room = Regex::new(&regex::escape(&rooms[0].to_string_lossy()));
        let their_room = their_room.expect("it is escaped");
        for path in theirs.paths.iter().filter(|path| !self.is_withheld(path)) {
            let (from, to) = (their_root.join(path), root.join(path));
            // A run may have changed the one in the copy.
            let was_saved = theirs.put_back(root, path)?;
            let take = || {
                match files::look(&from)?.filter(|_| !was_saved) {
                    Some(found) if found.is_dir() => files::make_folders(root, path)?,
                    Some(found) if is_readable_file(&found) || found.is_symlink() => {
                        files::make_folders_for(root, path)?;
                        files::clear(&to).and_then(|()| bring(&from, &to, found.modified()?))?
                    }
                    _ => {}
                }
                move_paths(&to, &their_room, &rooms[1])
            };
            take().doing(format!("copy {}", path.display()))?;
        }
        Ok(theirs.ready_at.is_some())
    }
}

/// Launchers, editable installs and build files name their copy by its absolute path.
fn move_paths(file: &Path, from: &Regex, to: &Path) -> io::Result<()> {
    let moved = |bytes: &[u8]| {
        let is_named = from.is_match(bytes) && !bytes.contains(&0);
        is_named.then(|| from.replace_all(bytes, NoExpand(to.as_os_str().as_bytes())).into_owned())
    };
    let Some(found) = files::look(file)? else { return Ok(()) };
    if found.is_symlink() {
        if let Some(target) = moved(fs::read_link(file)?.as_os_str().as_bytes()) {
            fs::remove_file(file).and_then(|()| symlink(OsStr::from_bytes(&target), file))?;
        }
    } else if found.is_file()
        && found.len() <= MOST_BYTES_READ
        && let Some(text) = moved(&fs::read(file)?)
    {
        fs::remove_file(file)?;
        files::create(file, &text, found.mode(), found.modified()?)?;
    }
    Ok(())
}
