//! Runs that fail for no fault of the change, and edits to the plan while it climbs.

use crate::support::{Project, wait_until};

/// The eval exits with `status` in those of the value 50's runs that the `case` pattern matches.
fn failing(runs: &str, status: u8, values: &[&str], lines: &str) -> Project {
    let project = Project::proposing(values, lines);
    let eval = format!(
        "value=$(cat value.txt) || exit 1\nif [ \"$value\" = 50 ]; then echo >> \"$OUT/runs\"\n\
         case $(($(wc -l < \"$OUT/runs\"))) in {runs}) echo 'link lost'; exit {status};; esac; fi\necho score=$value\n"
    );
    project.write("eval.sh", &eval);
    project
}

#[test]
fn one_failed_run_among_good_ones_is_repeated_and_two_are_a_crash() {
    for (runs, status) in [("1", "keep"), ("2", "keep"), ("2|3", "crash"), ("1|2", "crash")] {
        let project = failing(runs, 1, &["50"], "");
        project.run();
        assert_eq!(project.column("status"), [status], "runs {runs}");
    }
}

#[test]
fn one_failed_run_of_the_baseline_or_of_the_holdout_is_repeated() {
    let fails_in = |run: u32| {
        format!("echo >> \"$OUT/$0\"; [ $(wc -l < \"$OUT/$0\") -ne {run} ] && sh eval.sh\n")
    };
    let project = Project::proposing(&["50"], "eval: sh main.sh\nholdout: sh held.sh");
    project.write("main.sh", &fails_in(2)).write("held.sh", &fails_in(9)).commit();
    project.run().says("one run of the baseline failed");
    assert_eq!(project.column("status"), ["keep"]);
    assert!(project.noted("held.sh").len() > 9);
}

#[test]
fn a_crash_does_not_ban_its_diff() {
    let project = failing("1|2", 1, &["50", "50"], "");
    project.run();
    assert_eq!(project.column("status"), ["crash", "keep"]);
}

#[test]
fn status_75_is_a_wait_for_the_eval_the_guard_and_the_holdout() {
    let once = |name: &str| {
        format!("if grep -q 50 value.txt && mkdir \"$OUT/{name}\"; then exit 75; fi; echo score=1")
    };
    let project = failing(
        "1",
        75,
        &["50"],
        &format!("guard: {}\nholdout: {}", once("guard"), once("holdout")),
    );
    project.run().says("asks to be run again: link lost");
    assert_eq!(project.column("status"), ["keep"]);
    assert!(project.noted("fix-1.txt").is_empty() && project.out.join("holdout").exists());
}

#[test]
fn stop_ends_a_wait_for_the_eval_and_the_change_is_measured_next_time() {
    let project = failing("1", 75, &["50"], "");
    let climb = project.spawn(&["run"]);
    wait_until("it waits", || project.status()["state"] == "waiting" || project.rows().len() > 1);
    project.upslope(&["stop"]).exits(0);
    climb.finish().exits(0);
    std::fs::remove_file(project.out.join("propose-1.txt")).unwrap();
    project.run();
    assert_eq!(project.column("status"), ["keep"]);
    assert_eq!(project.noted("propose-1.txt"), "", "the agent was paid twice");
}

#[test]
fn edits_to_constraints_and_require_take_effect_and_others_are_said_not_to() {
    let project = Project::new();
    project
        .write("eval.sh", "set -e\nvalue=$(cat value.txt)\necho score=$value\necho mb=${value}0\n");
    project.agent(
        "while [ $UPSLOPE_CYCLE = 2 ] && [ ! -e \"$OUT/go\" ]; do sleep 0.05; done\n\
         echo $((10 + 10 * UPSLOPE_CYCLE)) > value.txt",
    );
    let climb = project.plan("cycles: 3\nconstraints: none yet").spawn(&["run"]);
    wait_until("the second agent works", || !project.noted("propose-2.txt").is_empty());
    project.plan("cycles: 9\nconstraints: never widen\nrequire: mb <= 150").script("go", "");
    let broken = "the best version, of cycle 1, breaks a limit: `mb <= 150` fails: mb is 200";
    climb.finish().exits(0).says(broken).says("`cycles` takes effect at the next `upslope run`");
    assert!(project.noted("propose-3.txt").contains("never widen"));
    assert_eq!(project.column("status"), ["keep", "rejected", "rejected"]);
    project.upslope(&["verify"]).exits(0).says(broken);
    project.upslope(&["apply"]).says(broken);
    project.upslope(&["run", "--cycles", "3"]).exits(0).says(broken).says("upslope drop 1");
}
