//! A faulty plan gets its line, the cause and the fix.

use crate::support::{BLOCK, Folder, assert_refused};

#[test]
fn a_faulty_line_is_named_with_its_fix() {
    let folder = Folder::new();
    for (line, fix) in [
        ("cylces: 3", "did you mean `cycles`?"),
        ("- **Timout:** 90s", "did you mean `timeout`?"),
        ("files: src/util.c", "did you mean `file`?"),
        ("iterations: 3", "did you mean `cycles`?"),
        ("colour: blue", "the keys are file, eval"),
        ("file: *.py, !ev.py", "no negation"),
        ("file: src, !src/*.h", "list only the paths"),
        ("cycles 3", "write `cycles: 3`"),
        ("metric: time", "already set on line 4"),
        ("verify: make test", "`guard`"),
        ("guard:", "has no value"),
        ("guard: TODO", "placeholder"),
        ("guard: <your tests>", "placeholder"),
        ("guard: python -c “print(1)”", "plain quotes"),
        ("cycles: -1", "whole number"),
        ("cycles: 2.5", "whole number"),
        ("cycles: 99999999999", "whole number"),
        ("runs: 0", "from 1"),
        ("timeout: soon", "`90s`"),
        ("timeout: 0", "above zero"),
        ("timeout: 1:30", "`1h30m`"),
        ("timeout: 1e30", "up to a year"),
        ("timeout: 5 GB", "`90s`"),
        ("probe: maybe", "`true` or `false`"),
        ("pattern: took ([0-9]+", "unclosed group"),
        ("pattern: took [0-9]+", "parentheses"),
        ("agent: cluade", "did you mean `claude`?"),
        ("agent: claude opus", "claude[:MODEL]"),
        ("agent: api", "api:MODEL"),
        ("agents: claude", "name each with `agent`"),
        ("reviewer: tune", "only proposes"),
        ("require: be fast", "`constraints`"),
        ("require: memory <= lots", "`lots` is not a number"),
        ("require: 1 < memory < 5", "memory <= 48000"),
        ("budget: 20", "`$20`"),
        ("budget: 1h, 2h", "second budget"),
        ("goal: nan", "plain number"),
        ("min_gain: -1%", "no sign"),
        ("slots: gpu:0,0", "each GPU once"),
        ("slots: 0", "gpu:0,1"),
        ("runner: pbs", "`slurm`"),
        ("push: true", "`origin`"),
        ("name: ///", "letters"),
        ("log: src", "the TSV file itself"),
        ("file: kernal.c", "did you mean `kernel.c`?"),
        ("file: util.c", "did you mean `src/util.c`?"),
        (r"file: src\util.c", "did you mean `src/util.c`?"),
        ("file: src/[a.c", "not a valid glob"),
        ("hide: answers", "`answers` does not exist"),
        ("prompt: prompt.txt", "`prompt.txt` does not exist"),
    ] {
        let shown = format!("6 | {line}");
        assert_refused(folder.load(format!("{BLOCK}{line}\n")), &["plan.md:6: ", &shown, fix]);
    }
}

#[test]
fn faults_that_span_lines_name_the_line_to_change() {
    let folder = Folder::new();
    for (lines, place, fix) in [
        ("\nSome prose.\n\ngaurd: make test", "plan.md:9", "`guard`"),
        ("constraints: no threads\ncylces: 3", "plan.md:7", "`cycles`"),
        ("constraints: no threads\nmemory: low", "plan.md:7", "indent the line"),
        ("guard: make\n  test", "plan.md:7", "backslash"),
        ("\n## optimization target\nfile: kernel.c", "plan.md:7", "the first is on line 1"),
        ("in_place: true\nslots: 2", "plan.md:7", "one slot"),
        ("in_place: true\nrunner: slurm", "plan.md:7", "Slurm"),
        ("## Build\nlane: mixed", "plan.md:6", "has no `verify`"),
        ("## Build\nverfy: make", "plan.md:7", "`verify`"),
        ("## Build\nverify: make\ntasks: TASK.md", "plan.md:8", "`TASKS.md`"),
        ("timeout: 5\n## Build\nverify: make\ntimeout: 6", "plan.md:9", "line 6"),
        ("\n### Gates\nThese hold.\nhide: src", "plan.md:9", "outside the block"),
        ("\n## Gates\nguard: make test", "plan.md:8", "outside the block"),
    ] {
        assert_refused(folder.load(format!("{BLOCK}{lines}\n")), &[place, fix]);
    }
}

#[test]
fn missing_keys_are_named_together() {
    let folder = Folder::new();
    let partial = folder.load("Intro\n\n## Optimization Target\nfile: kernel.c\nmetric: m\n");
    assert_refused(
        partial,
        &["plan.md:3", "no `eval`, `direction`", "`direction: higher`", "--eval"],
    );
    assert_refused(folder.load("# Notes\n"), &["plan.md has no `## Optimization Target` block"]);
    assert_refused(folder.load(BLOCK.replace("higher", "faster")), &["plan.md:5", "`lower`"]);
    let torn = BLOCK.replace("gflops", "gflops (lower is better)");
    assert_refused(folder.load(torn), &["plan.md:5", "agree"]);
}

#[test]
fn a_file_that_is_no_plan_is_refused() {
    let folder = Folder::new();
    assert_refused(folder.load(format!("{BLOCK}{}", "x".repeat(1 << 20))), &["1 MiB"]);
    assert_refused(folder.load(b"PK\x03\x04\0\0"), &["not text"]);
    assert_refused(
        folder.load([BLOCK.as_bytes(), b"guard: caf\xe9"].concat()),
        &["plan.md:6", "UTF-8"],
    );
    assert_refused(folder.open("plna.md", &[]), &["does not exist", "`plan.md`"]);
    assert_refused(folder.open("src", &[]), &["is not a file"]);
}
