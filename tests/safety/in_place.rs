//! `in_place: true`: the one case in which upslope writes to the checkout.

use rustix::process::Signal;

use crate::support::{Project, Running};

/// The eval reads the checkout by its path. While `$OUT/hold` has its value, or `gone` for a
/// missing file, it waits.
fn tied_project(lines: &str) -> Project {
    let project = Project::proposing(&["12", "11"], &format!("in_place: true\n{lines}"));
    let eval = format!(
        "value=$(cat '{}/value.txt' || echo gone)
        while [ \"$value\" = \"$(cat $OUT/hold 2>/dev/null)\" ]; do touch $OUT/held; sleep 0.05; done
        echo score=$value\n",
        project.root.display()
    );
    project.write("eval.sh", &eval).commit();
    project
}

fn held_at(project: &Project, value: &str) -> Running {
    project.sh(&format!("rm -f $OUT/held; echo {value} > $OUT/hold"));
    let running = project.spawn(&["run"]);
    project.awaits("held");
    running
}

#[test]
fn only_the_file_paths_are_swapped_and_all_comes_back() {
    let project = tied_project("file: value.txt, extra\nprobe: false");
    project.sh("mkdir extra; echo mine > extra/old; chmod 600 value.txt");
    project.agent(
        "echo 1$UPSLOPE_CYCLE > value.txt; rm -f extra/old; mkdir -p extra/deep; echo > extra/deep/new; echo > stray",
    );
    project.climbs(&["keep", "keep"]);
    assert_eq!(project.sh("ls extra; ls -l value.txt | cut -c1-10"), "old\n-rw-------");
    project.upslope(&["run", "--slots", "2"]).exits(2).says("in_place");
}

#[test]
fn the_originals_come_back_after_ctrl_c_and_after_a_kill() {
    let project = tied_project("");
    project.write("value.txt", "9\n");
    let work = project.users_work();

    let running = held_at(&project, "12");
    assert_eq!(project.read("value.txt"), "12\n");
    project
        .upslope(&["run", "--name", "other", "--log", "tmp/other.tsv"])
        .exits(1)
        .says("in place");
    running.signal(Signal::INT);
    running.finish().exits(130);
    assert_eq!(project.users_work(), work);

    drop(held_at(&project, "12"));
    assert_eq!(project.read("value.txt"), "12\n");
    project.upslope(&["clean"]).exits(0);
    assert_eq!(project.users_work(), work);

    drop(held_at(&project, "11"));
    project.sh("rm $OUT/hold");
    project.run();
    assert_eq!(project.column("metric"), ["12", "11"]);
    assert_eq!(project.users_work(), work);
}

#[test]
fn a_kill_while_the_file_is_away_is_mended_too() {
    let project = tied_project("");
    project.agent("if [ $UPSLOPE_CYCLE = 1 ]; then rm -f value.txt; else echo 12 > value.txt; fi");
    let work = project.users_work();
    drop(held_at(&project, "gone"));
    project.sh("rm $OUT/hold; test ! -e value.txt");
    project.run();
    assert_eq!(project.column("status"), ["crash", "keep"]);
    assert_eq!(project.users_work(), work);
}

#[test]
fn an_edit_during_a_run_halts_and_both_versions_survive() {
    let project = tied_project("");
    let running = held_at(&project, "12");
    project.sh("echo 77 > value.txt; rm $OUT/hold");
    running.finish().exits(3).says("value.txt was edited");
    project.upslope(&["run"]).exits(3).says("upslope-originals/0");
    assert_eq!(project.read("value.txt"), "77\n");
    assert_eq!(project.rows().len(), 1);

    project.sh("cp .git/upslope-originals/0 value.txt");
    project.climbs(&["keep", "discard"]);
    assert_eq!(project.read("value.txt"), "10\n");
}

#[test]
fn an_edit_to_the_file_or_the_eval_between_runs_halts() {
    for (path, edit) in [("value.txt", "77\n"), ("eval.sh", "echo score=77\n")] {
        let project = tied_project("");
        project.agent(
            "touch $OUT/asked; until [ -e $OUT/go ]; do sleep 0.05; done; echo 12 > value.txt",
        );
        let running = project.spawn(&["run"]);
        project.awaits("asked");
        project.write(path, edit).sh("touch $OUT/go");
        running.finish().exits(3).says(path);
        project.upslope(&["run"]).says("--fresh");
        assert_eq!(project.read(path), edit);
        assert_eq!(project.rows().len(), 1);
    }
}
