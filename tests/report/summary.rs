//! The command around the figures: finding the log, fitting the screen, other formats.

use std::process::{Command, Stdio};

use pulldown_cmark::{Event, Options, Parser, Tag};
use unicode_width::UnicodeWidthStr;

use crate::support::*;

#[test]
fn it_finds_this_folders_log_or_says_which_to_name() {
    let folder = Folder::with("notes.txt", "");
    assert_says(&folder.refuses(&["summary"]), "no log here");
    assert_says(&folder.refuses(&["summary", "gone.tsv"]), "cannot read gone.tsv");
    folder.write("autoresearch.jsonl", fixture("two-configs.jsonl"));
    assert_says(&folder.prints(&["summary"]), "100 → 130");
    folder.write("results.tsv", fixture("kept-zero.tsv"));
    assert_says(&folder.refuses(&["summary"]), "results.tsv, autoresearch.jsonl");
    folder.write("tmp/optimize_results.tsv", fixture("own.tsv"));
    assert_says(&folder.prints(&["summary"]), "101 → 77");
}

#[test]
fn it_finds_the_log_in_the_auto_folder() {
    let folder = Folder::with(".auto/log.jsonl", fixture("two-configs.jsonl"));
    assert_says(&folder.prints(&["summary"]), "100 → 130");
}

#[test]
fn it_fits_one_screen() {
    let wide_text = fixture("seed-only.tsv").replace("a large gain", &"更大的缓存".repeat(30));
    for log in [
        climb(2000),
        wide_text,
        fixture("own.tsv"),
        fixture("kernels.tsv"),
        fixture("new-baseline.tsv"),
    ] {
        let summary = text(&log);
        assert!(summary.lines().count() <= 24, "{summary}");
        assert!(summary.lines().all(|line| line.width() <= 80), "{summary}");
        assert!(summary.contains('●'), "{summary}");
    }
}

#[test]
fn the_next_command_can_be_pasted() {
    let folder = Folder::with("my log.tsv", fixture("open-direction.tsv"));
    let summary = folder.prints(&["summary", "my log.tsv", "--direction", "lower"]);
    assert_says(&summary, "Next upslope report 'my log.tsv' --direction lower");
}

#[test]
fn several_logs_stand_side_by_side() {
    let folder = Folder::with("a.tsv", fixture("crash-as-zero.tsv"));
    folder.write("b.tsv", fixture("own.tsv"));
    assert_says(&folder.prints(&["summary", "a.tsv", "b.tsv"]), "start 2.5 101 ms best 2.25 77 ms");
    assert_says(
        &folder.prints(&["summary", "a.tsv", "b.tsv", "--markdown"]),
        "| best | 2.25 | 77 ms |",
    );
    let both: Vec<serde_json::Value> =
        serde_json::from_str(&folder.prints(&["summary", "a.tsv", "b.tsv", "--json"])).unwrap();
    assert_eq!([&both[0]["metric"], &both[1]["metric"]], ["val_loss", "latency"]);
}

#[test]
fn agent_text_stays_text_in_the_terminal_and_in_markdown() {
    let log = fixture("own.tsv").replace("reuse the buffer", HOSTILE).replace("worse", HOSTILE);
    assert!(!text(&log).contains('\x1b'));
    let markdown = Folder::with("results.tsv", &log).prints(&["summary", "--markdown"]);
    let mut shown = String::new();
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) => shown += &text,
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Code(_)
            | Event::Start(Tag::Link { .. }) => {
                panic!("{event:?} in {markdown}")
            }
            _ => {}
        }
    }
    assert_says(&shown, "latency: 101 → 77 ms, 23.8% better");
    assert_says(&shown, "`a|b` @\u{2060}all [x](y)");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::with("results.tsv", climb(50));
    for args in [&["summary"][..], &["report", "-o", "-"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_upslope"));
        command.current_dir(folder.0.path()).args(args).stdout(writer).stderr(Stdio::piped());
        let output = command.output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}
