//! A build that cannot go as asked says why, and its advice works.

use std::path::Path;

use crate::crew::{Building, TARGET, TWO_TASKS, count, project};

#[test]
fn tune_is_never_swapped_for_a_builder_in_silence() {
    let project = project(&format!("- [ ] Write alpha\n{TARGET}agent: tune\n"), "");
    project
        .upslope(&["build", "--verify", "true", "--agent", "tune"])
        .exits(2)
        .says("cannot build");
    let lane = project.upslope(&["build", "--print-lane", "review"]).stdout;
    project.write("lane.toml", &lane.replace("\"claude\"", "'cmd:true'"));
    let args = ["build", "--verify", "true", "--lane", "lane.toml", "--reviewer", "cmd:true"];
    project.upslope(&args).exits(3).says("`tune` only climbs, so `cmd:true` builds");
}

#[test]
fn builders_take_turns_and_one_on_a_limit_leaves_its_turns() {
    let tasks = format!("{TWO_TASKS}- [ ] Write gamma\n");
    let project = project(&tasks, r#"[ "$who $name" = "agent gamma" ] && exit 75"#);
    project.build("--agent 'CREW second'").exits(0);
    let mut calls = project.calls();
    calls.retain(|call| call.contains("build"));
    assert_eq!(calls, ["agent build 1", "second build 2", "agent build 3", "second build 3"]);
    assert!(project.task_rows().iter().all(|row| row["status"] == "done"));
}

#[test]
fn a_verify_that_no_task_could_supply_costs_no_call() {
    let project = project("- [ ] Write alpha\n", "");
    let build = |verify: &str| {
        let args = project.arguments("");
        let args = args.iter().map(|arg| if arg == "sh check.sh" { verify } else { arg });
        project.upslope(&args.collect::<Vec<_>>())
    };
    build("true && nosuchprogram -q").exits(2).says("`nosuchprogram`").says("correct the `verify`");
    assert!(project.calls().is_empty());
    build("./chek.sh").exits(3).says("if the command is wrong, correct it");
    let calls = project.calls().len();
    build("nosuchprogram").exits(2).says("`nosuchprogram`");
    assert!(project.calls().len() <= calls + 1);
    build("true").exits(0);
}

#[test]
fn project_takes_unnumbered_tasks_as_its_requirements_and_still_wants_their_tests() {
    let own = r#"
[ $role = test ] && { echo '# R1' > test_a.sh; exit; }
[ "$role $name" = "build R2" ] && echo '# R2' > test_b.sh
[ $role = fix ] && exit 0"#;
    let project = project(TWO_TASKS, own);
    let halted = project.build("--lane project").exits(3).says("each of your tasks is one");
    halted.says("R2: Write beta").says("- [ ] Test R2 in a file");
    project.write("plan.md", &(project.read("plan.md") + "- [ ] Test R2 in a file\n"));
    project.build("--lane project").exits(0);
}

#[test]
fn project_says_what_to_write_and_goes_on_once_it_is_written() {
    let project = project("", "[ $role = test ] && { echo '# R7' > test_a.sh; exit; }");
    project.build("--lane project").exits(3).says("as in `R1: rows are sorted by date`");
    project.write("plan.md", "R7: there is an alpha\n\n- [ ] Write alpha\n");
    project.build("--lane project").exits(3).says("- [ ] Sort the rows (R7)");
    project.write("plan.md", "R7: there is an alpha\n\n- [ ] Write alpha (R7)\n");
    project.build("--lane project").exits(0);
}

#[test]
fn a_no_to_the_draft_leaves_ways_on() {
    let project = project("", "[ $role = plan ] && { echo '- [ ] Write alpha'; exit; }");
    project.build("").exits(3);
    project.upslope(&["answer", "no"]).exits(0);
    project.build("").exits(3).says("you said no").says("write your own").says("answer yes");
    assert_eq!(count(&project.calls(), "agent"), 0);
    project.upslope(&["answer", "yes"]).exits(0);
    project.build("").exits(0);
    assert_eq!(project.subjects(), ["Write alpha"]);
}

#[test]
fn a_spent_budget_names_the_flag_and_a_build_alone_names_its_own_log() {
    let project = project(TWO_TASKS, "");
    project.build("--interval 1h --budget 1s").exits(0).says("upslope build --budget");
    project.upslope(&["status"]).says("upslope build --budget");
    project.build("--budget 1h").exits(0).says("2 of 2 done").says("upslope apply");
    let status = project.status();
    assert!(Path::new(status["log"].as_str().unwrap()).is_file(), "{status}");
    project.upslope(&["verify"]).exits(2).says("no Optimization Target");
}
