//! An eval that works in the checkout works in a copy, and cannot harm the checkout from there.

use crate::support::Project;

#[test]
fn an_eval_finds_all_that_it_finds_in_the_checkout() {
    let project = Project::proposing(&["12", "11"], "eval: ./tools/run.sh");
    project.write(
        "tools/run.sh",
        "#!/bin/sh\nset -e\ncat data/x ../sibling/y inside outside far 'größe 日本.txt'\n\
         date > results/out\ngit describe --tags\necho score=$(cat absolute)\n",
    );
    project.sh("echo data > .gitignore; git tag v1; mkdir data results ../sibling
        echo > data/x; echo > ../sibling/y; echo > 'größe 日本.txt'
        ln -s data/x inside; ln -s ../sibling/y outside; ln -s \"$PWD/../sibling/y\" far
        ln -s \"$PWD/value.txt\" absolute; ln -s nowhere dangling; mkfifo pipe");
    project.climbs(&["keep", "discard"]);
    assert_eq!(project.column("metric"), ["12", "11"]);
}

#[test]
fn checkpoints_and_environments_are_the_copys_own() {
    for sandbox in [true, false] {
        let project = Project::proposing(&["12"], &format!("sandbox: {sandbox}"));
        project.sh("printf 'checkpoints/\n.venv/\n' > .gitignore; mkdir -p checkpoints .venv/lib
            echo precious > checkpoints/best.pt; touch .venv/pyvenv.cfg; pwd > .venv/lib/own.pth
            echo 'echo x >> checkpoints/best.pt; date > checkpoints/new; pwd > .venv/lib/own.pth' >> eval.sh");
        project.climbs(&["keep"]);
    }
}

#[test]
fn a_large_ignored_folder_is_left_out_and_named_with_the_line_to_add() {
    let project = Project::proposing(&["12"], "eval: test -s data/big && sh eval.sh");
    project.sh("echo data > .gitignore; mkdir data; truncate -s 300M data/big");
    let cloned = reflink_copy::reflink(project.root.join("data/big"), project.out.join("clone"));
    if cloned.is_ok() {
        project.run();
        return assert_eq!(project.column("status"), ["keep"]);
    }
    project.upslope(&["run"]).exits(1).says("`share: data`");
    assert!(project.rows().is_empty());

    project
        .plan("cycles: 1\nshare: data\neval: test -s data/big && touch data/index && sh eval.sh");
    project.run();
    assert_eq!(project.column("status"), ["keep"]);
    assert!(project.root.join("data/index").exists());

    project.sh("echo .venv >> .gitignore; mkdir .venv; touch .venv/pyvenv.cfg; mv data/big .venv");
    project.plan("cycles: 1\neval: ls .venv && sh eval.sh");
    project.upslope(&["run", "--fresh"]).exits(1).says("`setup: uv sync`");
    project.plan("cycles: 1");
    project.run().says(".venv is too large");
    assert!(project.sh("du -sk $HOME/.cache | cut -f1").parse::<u32>().unwrap() < 10_000);
}

#[test]
fn the_log_may_be_in_a_linked_folder() {
    let project = Project::proposing(&["12"], "");
    project.sh("mkdir ../scratch; ln -s ../scratch tmp");
    project.climbs(&["keep"]);
}

#[test]
fn a_linked_checkpoints_folder_is_not_overwritten() {
    let eval = "eval: grep -q . checkpoints/model && echo new > checkpoints/model && sh eval.sh";
    let project = Project::proposing(&["12"], eval);
    project.sh("mkdir ../scratch; echo mine > ../scratch/model; ln -s ../scratch checkpoints");
    project.climbs(&["keep"]);
    assert_eq!(project.read("checkpoints/model"), "mine\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_large_linked_folder_is_read_only_until_it_is_shared() {
    let eval = "eval: test -e data/big && echo new > data/model && sh eval.sh";
    let project = Project::proposing(&["12"], eval);
    project.sh("mkdir ../scratch; truncate -s 300M ../scratch/big; ln -s ../scratch data");
    project.upslope(&["run"]).exits(1).says("`share: data`");
    assert!(!project.root.join("data/model").exists());
    project.upslope(&["run", "--share", "data"]).exits(0);
    assert_eq!(project.read("data/model"), "new\n");
}

#[test]
fn a_large_ignored_file_takes_nothing_beside_it_along() {
    let project = Project::proposing(&["12"], "eval: cat src/small.bin && sh src/run.sh");
    project
        .sh("echo '*.bin' > .gitignore; mkdir src; echo > src/code; git add src; git commit -qm i
        cp eval.sh src/run.sh; echo > src/small.bin; truncate -s 300M src/weights.bin");
    let cloned = reflink_copy::reflink(project.root.join("eval.sh"), project.out.join("clone"));
    let outcome = project.run();
    assert_eq!(outcome.text.contains("`share: src/weights.bin`"), cloned.is_err());
    assert_eq!(project.column("status"), ["keep"]);
}

#[test]
fn setup_runs_once_in_each_copy_even_across_restarts() {
    let setup = "setup: pwd >> $OUT/setups; mkdir made; echo > made/tool";
    let project = Project::proposing(&["12", "13", "14"], "");
    project.plan(&format!("{setup}\neval: cat made/tool && sh eval.sh"));
    for cycles in ["1", "2"] {
        project.upslope(&["run", "--cycles", cycles]).exits(0);
    }
    // The copies in which a climb ends are new each time.
    let in_slot = || project.noted("setups").lines().filter(|copy| copy.contains("/slot-")).count();
    assert_eq!(in_slot(), 1);
    assert!(!project.root.join("made").exists());

    project.upslope(&["clean"]).exits(0);
    project.upslope(&["run", "--cycles", "3"]).exits(0);
    assert_eq!(in_slot(), 2);
    assert_eq!(project.column("status"), ["keep"; 3]);
}

#[test]
fn what_one_candidate_leaves_does_not_reach_the_next() {
    let project = Project::new();
    project.write("model.sh", "echo 10\n").commit();
    project.plan("file: model.sh\ncycles: 2\neval: echo score=$(sh model.sh)").agent(
        "case $UPSLOPE_CYCLE in
        1) echo 'echo 99 > bonus; echo 9' > model.sh;;
        2) echo 'cat bonus 2>/dev/null || echo 8' > model.sh;;
        esac",
    );
    project.climbs(&["discard", "discard"]);
    assert_eq!(project.column("metric"), ["9", "8"]);
}

#[test]
fn files_and_folders_without_write_permission_are_no_obstacle() {
    let project = Project::proposing(&["12", "13"], "");
    project.sh(
        "printf 'locked\nprivate\nmodules\n' > .gitignore; mkdir locked private; echo > locked/x
        echo 'cat locked/x; mkdir -p modules/m; chmod a-w modules/m modules' >> eval.sh
        chmod a-w locked/x locked eval.sh; chmod 0 private",
    );
    project.climbs(&["keep", "keep"]);
    project.upslope(&["clean"]).exits(0);
    assert_eq!(project.sh("chmod 700 locked private; ls -A $HOME/.cache/upslope"), "");
}
