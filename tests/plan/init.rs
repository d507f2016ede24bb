//! `upslope init`, through the real program.

use std::os::unix::fs::PermissionsExt;

use upslope::journal::Direction;
use upslope::plan::{self, Key};

use crate::support::{BLOCK, Folder, assert_refused, flags};

const COMPLETE: [&str; 8] =
    ["--file", "kernel.c", "--eval", "./bench", "--metric", "gflops", "--direction", "higher"];

/// The exit status and all that was printed. Only the folder's `bin` is on the PATH.
fn init(folder: &Folder, arguments: &[&str]) -> (i32, String) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_upslope"));
    command.current_dir(folder.path()).env_clear().env("PATH", folder.path().join("bin"));
    let output = command.arg("init").args(arguments).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn the_written_plan_means_what_the_flags_meant() {
    let awkward = [
        "--guard",
        "\"./my test\"",
        "--setup",
        "a\n  b # `c`",
        "--constraints",
        "one\ncycles: 2",
        "--agent",
        "tune",
        "--agent",
        "cmd:a, b",
        "--name",
        "run #1",
        "--holdout",
        "serve &",
        "--verify",
        "make test",
        "--pattern",
        r"t=(\d+)\\",
        "--cycles",
        "7",
    ];
    let arguments = [&COMPLETE[..], &awkward].concat();
    for name in ["new/my plan.md", "upslope.toml"] {
        let folder = Folder::new();
        let (status, said) = init(&folder, &[&[name], &arguments[..]].concat());
        assert_eq!(status, 0, "{said}");
        assert!(said.lines().last().unwrap().starts_with("Next: upslope build "), "{said}");
        let meant = plan::load(folder.path(), None, &flags(&arguments)).unwrap();
        let written = folder.open(name, &[]).unwrap();
        assert_eq!(plan::Plan { source: None, ..written }, meant, "{}", folder.read(name));
    }
}

#[test]
fn what_is_unknown_becomes_a_placeholder_that_is_refused_by_line() {
    let folder = Folder::empty();
    let (status, said) = init(&folder, &[]);
    assert_eq!(status, 0);
    assert!(said.ends_with("`direction`, then: upslope run plan.md\n"), "{said}");
    assert_refused(folder.open("plan.md", &[]), &["plan.md:2", "`file` is still a placeholder"]);
    assert_refused(folder.open("plan.md", &["--file", "*"]), &["plan.md:3", Key::Eval.example()]);
}

#[test]
fn guesses_come_from_the_folder_and_are_announced() {
    let folder = Folder::empty();
    ["train.py", "prepare.py", "uv.lock"].iter().for_each(|name| folder.write(name, ""));
    let (_, said) = init(&folder, &["--metric", "val_loss"]);
    assert!(said.contains("Guessed `eval: uv run train.py`"), "{said}");
    let target = folder.open("plan.md", &[]).unwrap().target.unwrap();
    assert_eq!((target.files, target.direction), (vec!["train.py".to_owned()], Direction::Lower));
}

#[test]
fn nothing_is_overwritten_and_a_block_is_added_only_when_asked() {
    let folder = Folder::new();
    folder.write("plan.md", "# Mine\r\nNo last newline");
    folder.write("upslope.toml", "");
    for named in [&[][..], &["upslope.toml"], &["kernel.c"], &["src"], &["new.md", "--cycles", "x"]]
    {
        assert_eq!(init(&folder, &[named, &COMPLETE].concat()).0, 2, "{named:?}");
    }
    assert!(!folder.path().join("new.md").exists());
    let named = [&["plan.md"][..], &COMPLETE].concat();
    assert_eq!((init(&folder, &named).0, init(&folder, &named).0), (0, 2));
    let expected = format!("# Mine\nNo last newline\n\n{BLOCK}cycles: 30\n").replace('\n', "\r\n");
    assert_eq!(folder.read("plan.md"), expected);
}

#[test]
fn another_vendor_s_reviewer_is_suggested_but_not_set() {
    for (installed, agent, suggested) in [
        (&["claude"][..], &[][..], None),
        (&["claude", "codex"], &[], Some("codex")),
        (&["claude", "gemini"], &["--agent", "gemini:pro"], Some("claude")),
        (&["claude", "codex"], &["--agent", "tune"], None),
    ] {
        let folder = Folder::new();
        for name in installed.iter().map(|name| format!("bin/{name}")) {
            folder.write(&name, "#!/bin/sh\n");
            std::fs::set_permissions(folder.path().join(name), PermissionsExt::from_mode(0o755))
                .unwrap();
        }
        let (_, said) = init(&folder, &[&COMPLETE, agent].concat());
        let named = said.split_once("`reviewer: ").and_then(|(_, rest)| rest.split('`').next());
        assert_eq!(named, suggested, "{said}");
        assert_eq!(folder.open("plan.md", &[]).unwrap().work.reviewer, plan::Reviewer::Proposer);
    }
}
