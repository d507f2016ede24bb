//! What `init` takes from a `program.md`.

use crate::detection::init;

/// The file, the command, the metric and the direction, with `-` for a placeholder.
fn taken(program: &str) -> String {
    let names =
        ["model.py", "prepare.py", "evaluate.py", "params.json", "src/scorer.rs", "notes.md"];
    let files = names.map(|name| (name, "print(1)\n"));
    let (keys, said) = init(&[&files[..], &[("program.md", program)]].concat(), &[]);
    let values = [keys.file.first().cloned(), keys.eval, keys.metric, keys.direction];
    let is_taken = |value: &String| said.contains(&format!(": {value}` from program.md"));
    values.map(|value| value.filter(is_taken).unwrap_or("-".into())).join(" | ")
}

#[test]
fn a_loop_in_autoresearch_s_style_gives_all_four() {
    let program = r#"# Research

## Setup

1. Read these:
   - `prepare.py` — constants and the scoring. Do not modify.
   - `model.py` — the file you modify. It holds the network.
2. If there is no data, have the human run `uv run prepare.py`.

## Rules

A run lasts five minutes. Start it with `uv run model.py`.

**What you CANNOT do:**
- Modify `evaluate.py`. It is the judge.

**Your goal: reach the lowest val_bpb.** Memory may be higher, within reason.

```
val_bpb:      0.99
peak_vram_mb: 45060
```

## The loop

1. Tune `model.py`, and update `notes.md`.
2. `uv run model.py > run.log 2>&1`
3. `grep "^peak_vram_mb:\|^val_bpb:" run.log`
"#;
    assert_eq!(taken(program), "model.py | uv run model.py | val_bpb | lower");
}

#[test]
fn headings_labels_and_sentences_all_state_things() {
    for (program, expected) in [
        (
            "## Target file\n`src/scorer.rs` and `params.json`\n## Eval command\n```sh\n\
             cargo run --release 2>/dev/null\n```\n## Metric\n- **Name:** ndcg@10\n\
             - **Direction:** higher is better\n",
            "src/scorer.rs, params.json | cargo run --release 2>/dev/null | ndcg@10 | higher",
        ),
        (
            "- File: model.py\n- Command: `python evaluate.py | tee out.txt`\n- Metric: rmse (lower is better)\n",
            "model.py | python evaluate.py | rmse | lower",
        ),
        (
            "Edit `model.py`, not `prepare.py`, to maximize `auc` as printed by `evaluate.py`.\n\
             Check with `pytest -q`. Score it with `python3 evaluate.py`.\n",
            "model.py | python3 evaluate.py | auc | higher",
        ),
        (
            "Change `model.py` so that `evaluate.py` is happy. Never edit `params.json`.\n",
            "model.py | - | - | -",
        ),
        ("Modify `gone.py`. I want a system with the highest quality.\n", "- | - | - | -"),
    ] {
        assert_eq!(taken(program), expected, "{program}");
    }
}

#[test]
fn a_flag_goes_before_what_is_stated() {
    let files = [("a.py", ""), ("b.py", ""), ("program.md", "Modify `a.py`. Run `python3 a.py`.")];
    let (keys, _) = init(&files, &["--file", "b.py"]);
    assert_eq!((keys.file, keys.eval.unwrap()), (vec!["b.py".into()], "python3 a.py".into()));
}
