//! The walk-throughs, typed into a shell as they stand, and the manual's links and quotations.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use walkdir::WalkDir;

const TOP: &str = env!("CARGO_MANIFEST_DIR");

/// Makes the three changes of the suite's walk-through, and approves as a reviewer.
const CLAUDE: &str = r#"#!/bin/sh
case $1 in --version) echo '9.9.9 (scripted)'; exit ;; auth) exit ;; esac
case $* in *--upslope-rehearsal) echo "error: unknown option '--upslope-rehearsal'" >&2; exit 1 ;; esac
answer() { echo '{"type":"result","result":"'"$1"'"}'; exit; }
edit() { sed -i.old "$1" src/lib.rs && rm src/lib.rs.old; }
grep -q 'You are reviewing' && answer '{\"verdict\":\"approve\",\"reason\":\"sound\"}'
echo >> "$HOME/calls"
case $(($(wc -l < "$HOME/calls"))) in
    1) edit 's/word = format.*/word.extend(c.to_lowercase());/'
       answer 'Append to the word in place of formatting a new one' ;;
    2) edit 's/\([ab]\).chars().count()/\1.len()/g; s/chars().nth(\(. - 1\))/as_bytes()[\1]/g'
       answer 'Compare bytes in distance' ;;
    *) edit 's/let (rows, columns) = .*/let (a, b): (Vec<char>, Vec<char>) = (a.chars().collect(), b.chars().collect());\n    let (rows, columns) = (a.len(), b.len());/; s/\.chars().nth(\(. - 1\))/[\1]/g'
       answer 'Decode both texts once in distance' ;;
esac
"#;

/// Runs every command of the page's `console` blocks. Each must succeed, and print each line that
/// the page shows, as far as its first figure. Returns the home folder.
fn follow(page: &str) -> tempfile::TempDir {
    let text = fs::read_to_string(format!("{TOP}/docs/guides/{page}")).unwrap();
    let blocks = text.split("```").filter_map(|block| block.strip_prefix("console"));
    let blocks: String = blocks.collect();
    let steps: Vec<_> = blocks.split("\n$ ").skip(1).collect();
    let commands = steps.iter().map(|step| step.lines().next().unwrap());
    let script: String = commands.map(|line| format!("echo @@@\n{line} || exit\n")).collect();

    let home = tempfile::tempdir().unwrap();
    let folder = home.path().canonicalize().unwrap();
    fs::write(folder.join(".gitconfig"), "[user]\nname = test\nemail = test@example.com\n")
        .unwrap();
    fs::create_dir(folder.join("bin")).unwrap();
    fs::write(folder.join("bin/claude"), CLAUDE).unwrap();
    fs::set_permissions(folder.join("bin/claude"), fs::Permissions::from_mode(0o755)).unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_upslope")).parent().unwrap().display();
    let path = format!("{}/bin:{programs}:{}", folder.display(), std::env::var("PATH").unwrap());
    // What cargo needs to find its toolchain and its registry.
    let kept = ["CARGO_HOME", "RUSTUP_", "SSL_", "CARGO_HTTP", "HTTPS_PROXY", "https_proxy"];
    let kept = std::env::vars().filter(|(name, _)| kept.iter().any(|own| name.starts_with(own)));
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("exec 2>&1\n{script}")]).current_dir(TOP).env_clear().envs(kept);
    let output = shell.env("HOME", &folder).env("PATH", path).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap().replace(folder.to_str().unwrap(), "~");
    // With `--nocapture`, this is the output to paste into the page.
    println!("{printed}");
    assert!(output.status.success());

    assert_eq!(printed.matches("@@@\n").count(), steps.len());
    for (step, printed) in steps.iter().zip(printed.split("@@@\n").skip(1)) {
        for shown in step.lines().skip(1) {
            let words = shown.split(|c: char| c.is_ascii_digit() || "+…".contains(c)).next();
            let is_there = unpadded(printed).contains(&unpadded(words.unwrap()));
            assert!(is_there, "no `{shown}` in:\n{printed}");
        }
    }
    home
}

/// The width of a column follows its figures.
fn unpadded(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_model_walk_through_ends_with_a_better_script_and_the_same_seed() {
    let trained = fs::read_to_string(follow("model.md").path().join("mlp/train.py")).unwrap();
    assert_ne!(trained, include_str!("../../examples/mlp/train.py"));
    assert!(trained.contains("\nSEED = 1337\n"));
}

#[test]
#[ignore = "downloads and builds criterion"]
fn the_suite_walk_through_ends_with_the_sound_changes_applied() {
    let source =
        fs::read_to_string(follow("suite.md").path().join("wordstats/src/lib.rs")).unwrap();
    assert!(source.contains("Vec<char>") && !source.contains("as_bytes"), "{source}");
}

fn files(folder: &str, ending: &str) -> Vec<(PathBuf, String)> {
    let entries = WalkDir::new(Path::new(TOP).join(folder)).into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|own| own == ending));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
    };
    for (page, text) in
        ["docs", "README.md", "examples/README.md"].iter().flat_map(|at| files(at, "md"))
    {
        for found in link.captures_iter(&text) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let text =
                fs::read_to_string(&target).unwrap_or_else(|_| panic!("{page:?}: {}", &found[0]));
            let mut headings = text.lines().filter(|line| line.starts_with('#')).map(anchor);
            let is_there =
                found.get(2).is_none_or(|wanted| headings.any(|it| it == wanted.as_str()));
            assert!(is_there, "{page:?}: {}", &found[0]);
        }
    }
}

#[test]
fn the_page_of_messages_quotes_the_program() {
    let source: String = files("src", "rs").into_iter().map(|(_, text)| text).collect();
    let rows = include_str!("../../docs/messages.md").lines();
    let cells = rows.filter_map(|row| row.strip_prefix("| `")?.split_once("` | "));
    let quotes: Vec<_> = cells.flat_map(|(cell, _)| cell.split("`, `")).collect();
    assert!(quotes.len() > 30);
    quotes.iter().for_each(|quote| assert!(source.contains(quote), "{quote}"));
}
