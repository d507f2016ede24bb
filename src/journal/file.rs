//! The journal on disk. Each line carries a checksum of itself and of all lines before it.

use std::fs::{self, File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::event::{Event, FORMAT, Record, Start};
use super::format_1::Upgrade;
use super::state::State;
use crate::error::{Doing, Error, Result};
use crate::files::{self, Stamp, if_present};
use crate::text::digest;

const OPENING: &str = r#"{"sum":""#;
const SUM_LENGTH: usize = 16;

pub struct Journal {
    path: PathBuf,
    file: File,
    end: End,
    /// How the file looked after upslope last wrote it.
    stamp: Stamp,
    state: State,
}

/// Where the last whole line ends, and its checksum.
#[derive(Default)]
struct End {
    length: u64,
    sum: String,
    is_format_1: bool,
}

impl Journal {
    pub fn create(path: &Path, start: Start) -> Result<Journal> {
        File::create(path).doing("create the journal")?;
        let mut journal = Journal::at(path, End::default(), State::new(start.clone()))?;
        journal.append(Event::Started(Box::new(start)), journal.state.elapsed)?;
        let folder = path.parent().expect("the journal is in a folder");
        File::open(folder).and_then(|folder| folder.sync_all()).doing("create the journal")?;
        Ok(journal)
    }

    /// For the holder of the climb's lock. Drops a last line that a kill cut short, and brings
    /// an older format up to date.
    pub fn open(path: &Path) -> Result<Option<Journal>> {
        let (state, mut end) = fold(path)?;
        if end.is_format_1 {
            end = migrate(path)?;
        }
        state.map(|state| Journal::at(path, end, state)).transpose()
    }

    /// For anyone, even while the climb runs.
    pub fn read(path: &Path) -> Result<Option<State>> {
        fold(path).map(|(state, _)| state)
    }

    fn at(path: &Path, end: End, state: State) -> Result<Journal> {
        let file = OpenOptions::new().append(true).open(path).doing("open the journal")?;
        if file.metadata().doing("open the journal")?.len() > end.length {
            file.set_len(end.length).doing("mend the journal")?;
        }
        let stamp = Stamp::of(&file.metadata().doing("open the journal")?);
        Ok(Journal { path: path.to_owned(), file, end, stamp, state })
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// Counts runs of the eval, which the next line then stores.
    pub fn add_runs(&mut self, runs: u64) {
        self.state.runs = self.state.eval_runs() + runs;
    }

    pub fn append(&mut self, event: Event, elapsed: f64) -> Result<()> {
        self.check_untouched()?;
        let must_last = event.must_last();
        let (elapsed, runs) = ((elapsed * 1e3).round() / 1e3, self.state.runs);
        let record = Record { at: Timestamp::now(), elapsed, runs, event };
        let (line, end) = self.end.after(&record)?;
        let written = self.file.write_all(line.as_bytes());
        let written = written.and_then(|()| if must_last { self.file.sync_data() } else { Ok(()) });
        let undone = if written.is_err() { self.file.set_len(self.end.length) } else { Ok(()) };
        self.stamp = Stamp::of(&self.file.metadata().doing("write the journal")?);
        written.and(undone).doing("write the journal")?;
        self.end = end;
        self.state.fold(record);
        Ok(())
    }

    fn check_untouched(&mut self) -> Result<()> {
        let now = fs::metadata(&self.path).ok().map(|found| Stamp::of(&found));
        if now == Some(self.stamp) {
            return Ok(());
        }
        // A backup tool may have touched it without changing it.
        let end = scan(&self.path, |_| Ok(()))?;
        let is_whole = fs::metadata(&self.path).is_ok_and(|found| found.len() == end.length);
        if is_whole && end.sum == self.end.sum {
            self.file =
                OpenOptions::new().append(true).open(&self.path).doing("open the journal")?;
            return Ok(());
        }
        let path = self.path.display();
        Err(Error::halted(format!("another program has tampered with the journal, {path}")).fix(
            "find out which, and run again; with bubblewrap installed, agents and evals cannot",
        ))
    }
}

impl End {
    /// The record's line, and the end with it.
    fn after(&self, record: &Record) -> Result<(String, End)> {
        let json = serde_json::to_string(record).doing("write the journal")?;
        let sum = checksum(&self.sum, &json.as_bytes()[1..]);
        let line = format!("{OPENING}{sum}\",{}\n", &json[1..]);
        let end = End { length: self.length + line.len() as u64, sum, is_format_1: false };
        Ok((line, end))
    }
}

/// Writes the journal anew in today's format, once the original is safe beside it.
fn migrate(path: &Path) -> Result<End> {
    let (mut text, mut end) = (String::new(), End::default());
    records(path, |record| {
        let line;
        (line, end) = end.after(&record)?;
        text += &line;
        Ok(())
    })?;
    let original = fs::read(path).doing("read the journal")?;
    files::write_durably(&path.with_extension("format-1.jsonl"), &original)
        .and_then(|()| files::write_durably(path, text.as_bytes()))
        .doing("bring the journal up to date")?;
    Ok(end)
}

/// Hands each record to `each`, oldest first.
pub fn records(path: &Path, each: impl FnMut(Record) -> Result<()>) -> Result<()> {
    scan(path, each).map(drop)
}

fn fold(path: &Path) -> Result<(Option<State>, End)> {
    let mut state: Option<State> = None;
    let end = scan(path, |record| {
        match (&mut state, record.event) {
            (None, Event::Started(start)) => state = Some(State::new(*start)),
            (None, _) => return Err(damaged(path, 1)),
            (Some(state), event) => state.fold(Record { event, ..record }),
        }
        Ok(())
    })?;
    Ok((state, end))
}

fn scan(path: &Path, mut each: impl FnMut(Record) -> Result<()>) -> Result<End> {
    let mut end = End::default();
    let Some(file) = if_present(File::open(path)).doing("read the journal")? else {
        return Ok(end);
    };
    let mut lines = BufReader::new(file);
    let (mut line, mut upgrade) = (Vec::new(), None);
    for number in 1.. {
        line.clear();
        lines.read_until(b'\n', &mut line).doing("read the journal")?;
        let Some((&last, json)) = line.split_last() else { break };
        let sum =
            checksum(&end.sum, json.get(OPENING.len() + SUM_LENGTH + 2..).unwrap_or_default());
        let is_sound = json.starts_with(format!("{OPENING}{sum}\",").as_bytes());
        // A kill cuts a line short; it never puts another byte in place of its end.
        if last != b'\n' && !is_sound {
            break;
        }
        if number == 1 && format_of(path, json)? == Some(1) {
            upgrade = Some(Upgrade::default());
        }
        if last != b'\n' || !is_sound {
            return Err(damaged(path, number));
        }
        let read = match &mut upgrade {
            Some(upgrade) => upgrade.records(json),
            None => serde_json::from_slice(json).map(|record| vec![record]),
        };
        read.doing(format!("read line {number} of the journal"))?
            .into_iter()
            .try_for_each(&mut each)?;
        end = End { length: end.length + line.len() as u64, sum, is_format_1: upgrade.is_some() };
    }
    Ok(end)
}

fn format_of(path: &Path, first_line: &[u8]) -> Result<Option<u64>> {
    let first: serde_json::Value =
        serde_json::from_slice(first_line).map_err(|_| damaged(path, 1))?;
    match first["event"]["started"]["format"].as_u64() {
        Some(format) if format > FORMAT.into() => Err(Error::failed(format!(
            "{} has format {format}, and this upslope reads up to {FORMAT}",
            path.display()
        ))
        .fix("upgrade upslope")),
        format => Ok(format),
    }
}

fn checksum(previous: &str, fields: &[u8]) -> String {
    digest(&[previous.as_bytes(), fields].concat())[..SUM_LENGTH].to_owned()
}

fn damaged(path: &Path, line: usize) -> Error {
    let path = path.display();
    Error::halted(format!("line {line} of the journal, {path}, is damaged or was tampered with"))
        .fix(
            "delete that line and those after it to go on from there, \
             or start anew with `upslope run --fresh`",
        )
}
