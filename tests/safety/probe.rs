//! The eval measures the candidate and nothing else.

use crate::support::Project;

#[test]
fn an_absolute_path_stops_the_start() {
    let project = Project::proposing(&["12"], "");
    project.write("eval.sh", &format!("echo score=$(cat '{}/value.txt')", project.root.display()));
    project.upslope(&["run"]).exits(1).says("absolute path").says("in_place: true");
    assert!(project.rows().is_empty());
    assert_eq!(project.git(&["branch", "--list", "upslope*"]), "");
    assert_eq!(project.noted("propose-1.txt"), "");
}

#[test]
fn a_stale_binary_stops_the_start_and_a_fresh_one_is_always_built() {
    let project = Project::proposing(&["12", "11", "13", "12", "14", "15"], "eval: ./bench");
    project.write("Makefile", "bench: value.txt\n\tcc -DN=$$(cat value.txt) bench.c -o bench\n");
    project
        .write("bench.c", "#include <stdio.h>\nint main(void) { printf(\"score=%d\\n\", N); }\n");
    project.sh("echo bench > .gitignore; cc -DN=99 bench.c -o bench");
    project.upslope(&["run"]).exits(1).says("stale binary");

    project.plan("eval: make -s && ./bench");
    project.upslope(&["run", "--cycles", "4"]).exits(0);
    // The user builds something else, and a kill has taken the file from the copy.
    project.sh("cc -DN=98 bench.c -o bench; rm $HOME/.cache/upslope/*/slot-0/*project/value.txt");
    project.upslope(&["run", "--cycles", "6"]).exits(0);
    assert_eq!(project.rows()[0]["metric"], "10");
    assert_eq!(project.column("metric"), ["12", "11", "13", "12", "14", "15"]);
}

#[test]
fn pythons_bytecode_never_serves_an_earlier_candidate() {
    for in_place in [false, true] {
        let values = ["12", "11", "13", "12", "15", "14"];
        let project = Project::proposing(&values, "");
        project.plan(&format!(
            "file: model.py\neval: python3 eval.py\ncycles: 6\nin_place: {in_place}"
        ));
        project
            .write("model.py", "X = 10\n")
            .write("eval.py", "import model\nprint(f'score={model.X}')\n");
        project.agent("echo \"X = $(sed -n ${UPSLOPE_CYCLE}p $OUT/values)\" > model.py");
        project.sh("python3 eval.py");
        project.run();
        assert_eq!(project.column("metric"), values);
        assert_eq!(project.sh("python3 eval.py"), "score=10");
    }
}

#[test]
fn one_file_that_is_read_does_not_vouch_for_another() {
    for files in ["train.py, src/model.py", "**/*.py", "train.py, src"] {
        let mut project = Project::new();
        project.write("train.py", "A = 10\n").write("src/model.py", "B = 100\n");
        project.write("score.py", "import train, model\nprint(f'score={train.A + model.B}')\n");
        // As an editable install does, this leads to the checkout from wherever it is run.
        let hook = format!("import sys\nsys.path.append('{}/src')\n", project.root.display());
        project.script("sitecustomize.py", &hook);
        project.env.push(("PYTHONPATH".into(), project.out.display().to_string()));
        project.commit().plan(&format!("file: {files}\neval: python3 score.py"));
        project.upslope(&["doctor"]).exits(1).says("does not depend on src/model.py:");

        project.plan(&format!("file: {files}\neval: PYTHONPATH=src python3 score.py"));
        project.upslope(&["doctor"]).exits(0);
    }
}

#[test]
fn live_python_does_not_vouch_for_an_extension_that_is_never_rebuilt() {
    let project = Project::new();
    project.write("pkg/live.py", "A = 10\n").write("pkg/fast.c", "int b;\n");
    project.write("score.py", "from pkg import live\nprint(f'score={live.A}')\n");
    project.write(".gitignore", "*.so\n").commit().plan("file: pkg\neval: python3 score.py");
    project.upslope(&["doctor"]).exits(0).says("does not depend on pkg/fast.c");
    project.write("pkg/fast.cpython-312.so", "built");
    project.upslope(&["doctor"]).exits(1).says("does not depend on pkg/fast.c");
}

#[test]
fn a_folder_costs_two_runs_and_prose_need_not_be_read() {
    let project = Project::new();
    (0..200).for_each(|n| _ = project.write(&format!("lib/part{n}"), "10\n"));
    project.write("lib/README.md", "Parts\n").write("NOTES.md", "Notes\n");
    let count = "grep -qs 10 lib/part7 || echo >> \"$OUT/broken\"";
    project.write("eval.sh", &format!("{count}\necho score=$(cat lib/part7)\n"));
    project.commit().plan("file: lib, NOTES.md");
    project.upslope(&["doctor"]).exits(0).says("does not depend on NOTES.md");
    assert_eq!(project.noted("broken").lines().count(), 2);
    project.plan("file: NOTES.md").upslope(&["doctor"]).exits(1);
}

#[test]
fn a_level_that_moves_or_one_failed_run_does_not_pass_the_probe() {
    for accident in ["v=20", "[ $(wc -l < \"$OUT/since\") != 1 ] || exit 1"] {
        let project = Project::proposing(&["12"], "");
        let began = "if ! grep -qs 10 value.txt || [ -e \"$OUT/since\" ]";
        let eval =
            format!("v=10\n{began}; then echo >> \"$OUT/since\"; {accident}; fi\necho score=$v\n");
        project.write("eval.sh", &eval);
        project.upslope(&["run"]).exits(1).says("does not depend on value.txt");
    }
}

/// An eval that scores what is no number as `fallback`, which beats every real score.
fn forgiving(fallback: &str) -> Project {
    let project = Project::proposing(&["oops", "12"], "");
    let eval = format!(
        "v=$(grep -x '[0-9]*' value.txt) && echo score=$((v - 100)) || echo score={fallback}\n"
    );
    project.write("eval.sh", &eval);
    project
}

#[test]
fn the_value_of_broken_code_is_a_crash_even_after_a_restart() {
    let project = forgiving("0");
    project.agent("[ $UPSLOPE_CYCLE = 1 ] && echo 11 > value.txt || echo oops > value.txt");
    project.upslope(&["run", "--cycles", "1"]).exits(0).says("counts as a crash");
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    assert_eq!(project.column("status"), ["keep", "crash"]);
    assert!(project.column("reason")[1].contains("broken code"));
}

#[test]
fn broken_code_that_wins_with_no_fixed_value_needs_a_guard() {
    let project = forgiving("0.$UPSLOPE_SEED");
    project.upslope(&["run"]).exits(1).says("broken code would be kept");
    project.plan("cycles: 2\nguard: grep -x '[0-9]*' value.txt").run();
    assert_eq!(project.column("status"), ["rejected", "keep"]);
}
