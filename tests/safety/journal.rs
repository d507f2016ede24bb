//! The journal of a real climb, cut short and altered.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use upslope::journal::{self, Event, Journal, Record};

use crate::support::Project;

const JOURNAL: &str = ".git/upslope/score/journal.jsonl";

static WHOLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let project = Project::proposing(&["12", "11", "größe"], "");
    project.run();
    project.read(JOURNAL).into_bytes()
});

fn records(path: &Path) -> upslope::error::Result<Vec<Record>> {
    let mut all = Vec::new();
    journal::records(path, |record| {
        all.push(record);
        Ok(())
    })?;
    Ok(all)
}

fn file_of(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

/// Anywhere, and often at the end of a line.
fn position() -> impl Strategy<Value = usize> {
    let ends: Vec<usize> = (0..WHOLE.len()).filter(|&at| WHOLE[at] == b'\n').collect();
    prop_oneof![3 => 0..WHOLE.len(), 1 => prop::sample::select(ends)]
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_truncation_opens_to_a_prefix_that_takes_more(at in position(), after in 0..2_usize) {
        let kept = &WHOLE[..at + after];
        let mut expected = records(file_of(&WHOLE).path()).unwrap();
        expected.truncate(kept.iter().filter(|&&byte| byte == b'\n').count());
        let file = file_of(kept);
        prop_assert_eq!(&records(file.path()).unwrap(), &expected);

        let opened = Journal::open(file.path()).unwrap();
        prop_assert_eq!(opened.is_some(), !expected.is_empty());
        if let Some(mut journal) = opened {
            let note = Event::Note { text: "more".into() };
            journal.append(note.clone(), 1.0).unwrap();
            let mut now = records(file.path()).unwrap();
            prop_assert_eq!(now.pop().unwrap().event, note);
            prop_assert_eq!(now, expected);
        }
    }

    #[test]
    fn any_altered_byte_is_refused(at in position(), flip in 1..=255_u8) {
        let mut bytes = WHOLE.clone();
        bytes[at] ^= flip;
        let file = file_of(&bytes);
        prop_assert!(Journal::open(file.path()).is_err());
        prop_assert_eq!(fs::read(&file).unwrap(), bytes);
    }

    #[test]
    fn a_dropped_or_doubled_line_is_refused(line: Index, doubled: bool) {
        let mut lines: Vec<&[u8]> = WHOLE.split_inclusive(|&byte| byte == b'\n').collect();
        let at = line.index(lines.len() - 1);
        if doubled { lines.insert(at, lines[at]) } else { lines.remove(at); }
        prop_assert!(Journal::read(file_of(&lines.concat()).path()).is_err());
    }
}

#[test]
fn damage_and_a_newer_format_are_refused_with_fixes_that_work() {
    let project = Project::proposing(&["12", "11"], "");
    project.run();
    let whole = project.read(JOURNAL);
    let format = format!("\"format\":{}", journal::FORMAT);
    project.write(JOURNAL, &whole.replacen(&format, "\"format\":99", 1));
    project.upslope(&["run"]).exits(1).says("format 99").says("upgrade upslope");

    let damaged = whole.replace("set 11", "set 99");
    let line = damaged.lines().position(|line| line.contains("set 99")).unwrap();
    project.write(JOURNAL, &damaged);
    project.upslope(&["run"]).exits(3).says(&format!("line {} of the journal", line + 1));
    project.write(JOURNAL, &damaged.split_inclusive('\n').take(line).collect::<String>());
    project.climbs(&["keep", "discard"]);

    project.write(JOURNAL, &damaged).upslope(&["run", "--fresh"]).exits(0);
    assert_eq!(project.sh("cat .git/upslope/.archive/*/journal.jsonl"), damaged.trim_end());
}

/// Users' journals look like this one. Never write it anew: add a file for each new format.
#[test]
fn a_journal_of_format_1_opens_whole() {
    let file = file_of(include_bytes!("stored/format-1.jsonl"));
    let events = records(file.path()).unwrap().into_iter().map(|record| record.event);
    let is_new = |event: &Event| matches!(event, Event::Proposed(_) | Event::Sampled { .. });
    assert_eq!(events.filter(|event| !is_new(event)).count(), 36);
    let state = Journal::read(file.path()).unwrap().unwrap();
    let log = journal::Tsv::text(&state);
    let without_parent = log.lines().map(|line| line.rsplit_once('\t').unwrap().0);
    assert!(without_parent.eq(include_str!("stored/format-1.tsv").lines()), "{log}");
    assert_eq!(state.steers, ["Try even numbers"]);
    assert!(state.build.is_some() && state.confirmation().is_some());
}

#[test]
fn keeps_that_a_mended_journal_has_lost_are_archived_and_the_climb_goes_on() {
    let project = Project::proposing(&["11", "12", "13"], "");
    project.run();
    let (whole, tip) = (project.read(JOURNAL), project.git(&["rev-parse", "upslope/score"]));
    let line = whole.lines().position(|line| line.contains("set 12")).unwrap();
    project.write(JOURNAL, &whole.split_inclusive('\n').take(line).collect::<String>());
    project.run().says("they are now on upslope-archive/");
    assert_eq!(project.column("status"), ["keep"; 3]);
    assert!(project.git(&["for-each-ref", "refs/heads/upslope-archive"]).contains(&tip));
}
