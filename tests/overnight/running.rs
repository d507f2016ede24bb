//! The `run` tool, and the copy of an agent that has its own shell.

use std::fs;

use crate::scripts::{Scripted, has, lacks, project, with_claude};
use crate::support::{EVAL, Project};

/// Each command's answer goes to `$OUT/NAME`.
const RUN: &str = r#"run() { "$UPSLOPE_TOOL" run "$2" > "$OUT/$1" 2>&1; }"#;

fn running(agent: &str, lines: &str) -> Project {
    project(&format!("{RUN}\n{agent}"), &format!("agents: 1\n{lines}"))
}

fn is_sandboxed(project: &Project) -> bool {
    project.events("started")[0]["settings"]["sandboxed"] == true
}

#[test]
fn a_command_has_the_edit_and_the_products_of_setup_and_only_the_scratch_folder_lasts() {
    let agent = r#"case $UPSLOPE_CYCLE in
        1) echo 12 > value.txt; echo 'echo helped' > helper.sh
           run first 'made/tool; sh helper.sh; echo a > built; echo 99 > value.txt; echo x > made/tool
                      echo found > "$UPSLOPE_SCRATCH/search.txt"; false
                      exit 3'
           run second 'cat built; sh eval.sh'; run slow 'sleep 60' ;;
        2) run later 'cat "$UPSLOPE_SCRATCH/search.txt"; ls built helper.sh; made/tool' ;;
    esac"#;
    let setup = r#"echo >> "$OUT/setups"; mkdir made; echo "cat '$PWD/value.txt'" > made/tool; chmod +x made/tool"#;
    let project = running(agent, &format!("cycles: 2\ntimeout: 3s\nshell: false\nsetup: {setup}"));
    project.run();
    if !is_sandboxed(&project) {
        return has(&project.noted("first"), &["there is no tool `run`"]);
    }
    has(&project.noted("first"), &["12\nhelped", "exit status 3", "Time box: 3.0s", "Time left"]);
    has(&project.noted("second"), &["a\nscore=12"]);
    has(&project.noted("slow"), &["timed out"]);
    has(&project.noted("later"), &["found", "built': No such", "helper.sh': No such", "\n12\n"]);
    has(&project.noted("propose-2.txt"), &["`run` runs", "It holds: search.txt"]);
    assert_eq!(project.column("metric"), ["12", ""]);
    assert_eq!(project.noted("setups"), "\n", "it is paid for once");
}

#[test]
fn a_command_sees_nothing_hidden_no_secret_and_not_the_holdout() {
    let agent = r#"run seen 'cat data/train; cat data/test answers .env held.sh ~/.netrc; git log -p
        echo $SERVICE_TOKEN | rev; cd "$CHECKOUT"; cat answers .env held.sh .git/upslope/*/journal.jsonl'"#;
    let lines =
        "cycles: 1\nhide: answers\nholdout: sh held.sh\neval: cat data/train answers; sh eval.sh";
    let mut project = running(agent, lines);
    project.write("answers", "hidden-answer\n").write(".gitignore", "data\n.env\n");
    project.write("held.sh", &format!("# hidden-script\ncat data/test\n{EVAL}")).commit();
    project.write("data/train", "training\n").write("data/test", "hidden-test\n");
    project.write(".env", "COLOUR=hidden-colour\n");
    fs::write(project.home.join(".netrc"), "hidden-login").unwrap();
    project.env.push(("SERVICE_TOKEN".into(), "9-4-7-neddih-x".into()));
    project.env.push(("CHECKOUT".into(), project.root.display().to_string()));
    project.run();
    has(&project.noted("seen"), &["training"]);
    if is_sandboxed(&project) {
        lacks(&project.noted("seen"), &["hidden-", "\"sum\""]);
    }
}

#[test]
fn nothing_that_a_command_writes_or_starts_reaches_the_eval() {
    let places = r#"~/top ~/.cache/new ~/.cache/old/file ~/python/lib/module $TMPDIR/file ../beside big/file $(cat far) here "$CHECKOUT/new""#;
    let agent = format!(
        r#"run wrote 'for place in {places} "$UPSLOPE_SCRATCH/file"; do echo poison > "$place"; done
            cat ~/.cache/new ~/.cache/old/weights; echo $UPSLOPE_SCRATCH > "$OUT/scratch"
            sleep 60 & echo $! > "$OUT/left"'; gain"#
    );
    let mut project = running(&agent, "cycles: 1\nshare: big\neval: bash eval.sh");
    let eval = format!(r#"cat {places} "$(cat "$OUT/scratch")/file" >> "$OUT/read" 2> /dev/null"#);
    project.write("eval.sh", &format!("{eval}\n{EVAL}")).write(".gitignore", "big\n").commit();
    fs::create_dir(project.out.with_file_name(".far")).unwrap();
    project.write("far", &project.out.with_file_name(".far/file").display().to_string());
    project.write("big/data", "");
    for folder in [".cache/old", "python/lib", "python/bin"] {
        fs::create_dir_all(project.home.join(folder)).unwrap();
    }
    fs::write(project.home.join(".cache/old/weights"), "weights").unwrap();
    project.env.push(("CHECKOUT".into(), project.root.display().to_string()));
    let before = project.users_work();
    project.run();
    has(&project.noted("wrote"), &["poison\nweights"]);
    assert!(!crate::support::is_alive(&project.noted("left")));
    assert_eq!(project.column("status"), ["keep"]);
    if is_sandboxed(&project) {
        assert_eq!(project.noted("read"), "");
        assert_eq!(project.users_work(), before);
    }
}

#[test]
fn a_command_never_runs_beside_a_measurement() {
    let agent = r#"echo 9.$UPSLOPE_CYCLE > value.txt; run ran-$UPSLOPE_CYCLE 'cd "$OUT"; cd -; sh eval.sh'"#;
    let project = project(&format!("{RUN}\n{agent}"), "cycles: 4\nagents: 3");
    let alone = r#"mkdir "$OUT/busy" || touch "$OUT/overlap"; sleep 0.2; rmdir "$OUT/busy""#;
    project.write("eval.sh", &format!("{alone}\n{EVAL}")).run();
    has(&project.noted("ran-4"), &["score=9.4"]);
    lacks(&project.noted("ran-4"), &["mkdir"]);
    assert!(!project.out.join("overlap").exists());
}

#[test]
fn without_a_sandbox_only_an_agent_that_has_a_shell_gets_the_tool() {
    for (shell, is_offered) in [("false", false), ("true", true)] {
        let project =
            with_claude("better 0", &format!("cycles: 1\nsandbox: false\nshell: {shell}"));
        project.run();
        assert_eq!(project.noted("claude-1.txt").contains("`run` runs"), is_offered);
    }
}

#[test]
fn the_eval_works_in_an_agents_own_shell_and_what_it_needs_and_writes_is_no_part_of_the_edit() {
    let agent = r#"gain; .venv/bin/python eval.sh > "$OUT/own-$UPSLOPE_CYCLE" 2>&1; ls >> "$OUT/listed"
        echo broken | tee .venv/lib/conftest.py made/tool > data/x"#;
    let lines = "cycles: 2\nfile: **\neval: .venv/bin/python eval.sh\nsetup: mkdir made; echo tool > made/tool";
    let project = running(agent, &format!("{lines}\nprobe: false"));
    let eval = format!(
        "set -u; cat made/tool data/x .venv/lib/*.py; echo $UPSLOPE_SEED > seed.out\n{EVAL}"
    );
    project.write("eval.sh", &eval).write(".gitignore", ".venv\ndata\ndiary\n").commit();
    project.write(".venv/pyvenv.cfg", "").write(".venv/bin/python", "#!/bin/sh\nexec sh \"$@\"\n");
    project.write(".venv/lib/conftest.py", "package\n").write("data/x", "data\n");
    project.write("diary", "private").run();
    assert_eq!(project.noted("own-1"), "tool\ndata\npackage\nscore=11\n");
    assert_eq!(project.noted("own-2"), "tool\ndata\npackage\nscore=12\n");
    lacks(&project.noted("listed"), &["diary"]);
    assert_eq!(project.git(&["diff", "--name-only", "main", "upslope/score"]), "value.txt");
}
