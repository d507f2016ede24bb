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
