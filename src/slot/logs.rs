//! Adds to a failed run's output what it sent to files instead, as `train > run.log 2>&1` does.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Order, Ran, Slot};
use crate::error::{Doing, Result};
use crate::files::{self, has_extension};
use crate::scope::read_script;
use crate::text::{self, lazy_regex};

const MOST_LOGS: usize = 2;
const MOST_BYTES: u64 = 2800;
/// A file's time comes from a coarser clock.
const CLOCK_TICK: Duration = Duration::from_millis(20);

lazy_regex!(REDIRECT = r#"(?:>|\btee(?:\s+-a)?\s)\s*(?:"([^"]+)"|'([^']+)'|([^\s;&|()<>"']+))"#);
lazy_regex!(TROUBLE = r"(?i)error|panic|fatal|exception|abort|fault|fail");

impl Slot {
    /// `added` are the files that the run made, from the top of its copy.
    pub(super) fn add_logs(
        &self,
        ran: &mut Ran,
        order: &Order<'_>,
        began: SystemTime,
        added: &[(PathBuf, u64)],
    ) -> Result<()> {
        if ran.end.success() && (order.reads.is_none() || ran.has_value()) {
            return Ok(());
        }
        let root = self.copy.as_ref().map_or(&self.machine.base.repo.root, |(root, _)| root);
        let folder = root.join(&self.machine.base.repo.prefix);
        let mut commands = order.command.to_owned();
        for script in self.scope.scripts().iter().filter(|it| !has_extension(it, &["py"])) {
            commands.extend(["\n".to_owned(), read_script(script)?.unwrap_or_default()]);
        }
        let named: Vec<PathBuf> = REDIRECT
            .captures_iter(&commands)
            .map(|it| folder.join(it.extract::<1>().1[0]))
            .collect();
        let mut others: Vec<PathBuf> = added.iter().map(|(path, _)| root.join(path)).collect();
        let temporary = self.scratch.iter().filter_map(|it| files::paths_in(it.path()).ok());
        others.extend(temporary.flatten());
        others.retain(|path| {
            has_extension(path, &["log", "err", "out", "txt"]) || path.extension().is_none()
        });

        let mut logs = Vec::new();
        for path in named.iter().chain(others.iter().take(500)).map(|it| files::normalise(it)) {
            let is_hidden = path.strip_prefix(root).is_ok_and(|path| self.scope.is_hidden(path));
            let end = files::within_reach(end_of(&path, began)).doing("read a run's log")?;
            let Some(end) = end.flatten().filter(|_| !is_hidden) else { continue };
            let end = self.machine.secrets.mask(text::inert(&end).trim());
            let is_named = named.iter().any(|named| files::normalise(named) == path);
            let is_log = is_named || has_extension(&path, &["log", "err"]);
            let is_new = end.lines().last().is_some_and(|last| !ran.output.contains(last));
            if is_new
                && (is_log || TROUBLE.is_match(&end))
                && logs.iter().all(|(it, _)| *it != path)
            {
                logs.push((path, end));
            }
        }
        // What tells of trouble goes last, where the cause is looked for.
        logs.sort_by_key(|(_, end)| TROUBLE.is_match(end));
        for (path, end) in &logs[logs.len().saturating_sub(MOST_LOGS)..] {
            let name = path.strip_prefix(&folder).unwrap_or(path).to_string_lossy();
            let name = text::one_line(&self.machine.secrets.mask(&name), 200);
            ran.output += &format!("\n[The end of {name}:]\n{end}\n");
        }
        Ok(())
    }
}

/// None unless it is text that was written since `began`. A link could lead to what is hidden.
fn end_of(path: &Path, began: SystemTime) -> io::Result<Option<String>> {
    let found = fs::symlink_metadata(path)?;
    if !found.is_file() || found.modified()? + CLOCK_TICK < began || path.canonicalize()? != path {
        return Ok(None);
    }
    let (mut file, mut end) = (File::open(path)?, Vec::new());
    let start = file.seek(SeekFrom::Start(found.len().saturating_sub(MOST_BYTES)))?;
    file.take(MOST_BYTES).read_to_end(&mut end)?;
    let cut = if start > 0 { "…" } else { "" };
    Ok((!end.contains(&0)).then(|| format!("{cut}{}", String::from_utf8_lossy(&end))))
}
