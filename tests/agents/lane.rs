//! The `mixed` lane and the plugin, with the real Claude Code and Codex.

use std::process::{Command, Output};

use serde_json::json;

use crate::model::{Action, Model, Protocol, Request};
use crate::programs::offline;
use crate::support::{home, put, reach};

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// `WIDTH` is the bytes in a run's length.
const CODEC: &str = r#"from itertools import groupby

WIDTH = 2


def pack(data: bytes) -> bytes:
    most, packed = 256**WIDTH - 1, bytearray()
    for byte, run in groupby(data):
        length = len(list(run))
        for start in range(0, length, most):
            packed += min(most, length - start).to_bytes(WIDTH, "big") + bytes([byte])
    return bytes(packed)


def unpack(packed: bytes) -> bytes:
    if len(packed) % (WIDTH + 1):
        raise ValueError("cut short")
    runs = (packed[at : at + WIDTH + 1] for at in range(0, len(packed), WIDTH + 1))
    return b"".join(run[-1:] * int.from_bytes(run[:-1], "big") for run in runs)
"#;
const CLI: &str = r#"import sys

import codec

convert = {"pack": codec.pack, "unpack": codec.unpack}[sys.argv[1]]
sys.stdout.buffer.write(convert(sys.stdin.buffer.read()))
"#;

fn output(program: &str, args: &[&str]) -> Output {
    Command::new(program).args(args).current_dir(home("project")).output().unwrap()
}

fn run(program: &str, args: &[&str]) -> String {
    let output = output(program, args);
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{printed}");
    printed
}

const PHASES: [(&str, &str); 8] = [
    ("research", "Study this repository"),
    ("plan", "Plan the work below"),
    ("question", "Question the plan"),
    ("confirm", "ready to build"),
    ("build", "Do this one task"),
    ("review", "Review the work"),
    ("review a keep", "You are reviewing"),
    ("propose", ""),
];

fn phase(request: &Request) -> &'static str {
    PHASES.iter().find(|(_, words)| request.prompt.contains(words)).unwrap().0
}

fn play(request: &Request) -> Action {
    match (phase(request), request.turn) {
        ("research", _) => Action::say("The tests are in test_codec.py."),
        ("plan", _) => Action::say("A run is its length, then its byte."),
        ("build", 0) if request.prompt.contains("<task>\nAdd") => Action::write("cli.py", CLI),
        ("build", 0) => Action::write("codec.py", CODEC),
        ("build", 1) => Action::tool("verify", json!({})),
        ("build", _) => Action::say("Wrote it"),
        ("propose", 0) => Action::write("codec.py", &CODEC.replace("WIDTH = 2", "WIDTH = 1")),
        ("propose", _) => Action::say("Use one byte for a length"),
        _ => Action::verdict(true, "sound"),
    }
}

#[test]
#[ignore = "needs the real programs; run through .ci/agents"]
fn mixed_takes_the_example_from_two_tasks_to_a_finished_climb() {
    offline(async {
        let model = reach(Model::start(play));
        put(&home("project/.keep"), "");
        run("cp", &["-R", &format!("{REPOSITORY}/examples/pack/."), "."]);
        run("git", &["init", "-q"]);
        run("git", &["config", "user.name", "Test"]);
        run("git", &["config", "user.email", "test@example.com"]);
        run("git", &["add", "."]);
        run("git", &["commit", "-qm", "Start"]);

        let upslope = env!("CARGO_BIN_EXE_upslope");
        let printed = run(upslope, &["build", "--cycles", "1"]);
        assert!(printed.contains("2 of 2 done") && printed.contains("1 cycle done"), "{printed}");
        run(upslope, &["apply"]);
        assert_eq!(run("git", &["rev-list", "--count", "HEAD"]), "4\n", "{printed}");
        assert_eq!(run("grep", &["-c", r"\[x\]", "plan.md"]), "2\n");
        assert_eq!(run("sh", &["-c", "printf aaa | python3 cli.py pack"]), "\u{3}a");

        let requests = model.requests();
        let calls = requests.iter().filter(|request| request.turn == 0);
        let mut calls: Vec<_> = calls.map(|request| (phase(request), request.protocol)).collect();
        // The two tasks are built side by side.
        calls[4..8].sort_by_key(|(phase, _)| *phase);
        let (claude, codex) = (Protocol::Anthropic, Protocol::Responses);
        let planning =
            [("research", codex), ("plan", codex), ("question", claude), ("confirm", codex)];
        let building = [("build", claude), ("build", claude), ("review", codex), ("review", codex)];
        let climbing = [("propose", claude), ("review a keep", claude)];
        assert_eq!(calls, [&planning[..], &building, &climbing].concat());
        let built = requests.iter().find(|request| request.turn == 2).unwrap();
        assert!(built.results.last().unwrap().contains("`verify` passes"), "{:?}", built.results);
        assert!(built.prompt.contains("A run is its length"));
    });
}

#[test]
#[ignore = "needs the real program; run through .ci/agents"]
fn the_plugin_is_valid_and_a_broken_one_is_not() {
    offline(async {
        put(&home("project/.keep"), "");
        for part in [".claude-plugin", "commands"] {
            run("cp", &["-R", &format!("{REPOSITORY}/{part}"), "."]);
        }
        let plugin = ["plugin", "validate", "--strict", ".claude-plugin/plugin.json"];
        run("claude", &plugin);
        run("claude", &["plugin", "validate", "--strict", ".claude-plugin/marketplace.json"]);
        run("claude", &["plugin", "marketplace", "add", "./"]);
        run("claude", &["plugin", "install", "upslope@upslope"]);
        let details = run("claude", &["plugin", "details", "upslope"]);
        assert!(details.contains("build, climb, plan, report"), "{details}");

        put(&home("project/commands/climb.md"), "---\ndescription: [open\n  - \"\n---\n");
        assert!(!output("claude", &plugin).status.success());
    });
}
