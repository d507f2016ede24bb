//! `doctor` names all that is missing in one go, and runs a build's `verify`.

use crate::support::Project;

#[test]
fn every_fault_of_the_plan_is_listed_with_what_else_is_missing() {
    let project = Project::new();
    let plan = "## Optimization Target\nfile: valeu.txt\neval: sh eval.sh\nmetric: TODO\n\
                cycles: many\nagent: cmd:no-such-agent\nguard: no-such-tester -q && sh check.sh\n";
    let said = project.write("plan.md", plan).upslope(&["doctor"]).exits(2);
    said.says("7 things need mending")
        .says("has no `direction`")
        .says("did you mean `value.txt`?")
        .says("`metric` is still a placeholder")
        .says("plan.md:5")
        .says("`no-such-agent` was not found")
        .says("`guard` runs `no-such-tester`")
        .says("`guard` runs `check.sh`");
}

#[test]
fn a_missing_agent_does_not_hide_what_the_eval_does() {
    let project = Project::new();
    project.plan("agent: cmd:no-such-agent\nreviewer: cmd:no-such-reviewer");
    let said = project.upslope(&["doctor"]).exits(3).says("score=10").says("2 things");
    assert!(!said.text.contains("All is ready"), "{}", said.text);
    project.plan("agent: cmd:no-such-agent\nguard: false");
    project.upslope(&["doctor"]).exits(3).says("no-such-agent").says("`guard` fails");
}

#[test]
fn a_program_that_an_earlier_step_provides_is_not_missed() {
    let project = Project::new();
    project.agent("").plan("setup: cp eval.sh made.sh\nguard: f() { sh made.sh; }; f");
    project.upslope(&["doctor"]).exits(0).says("All is ready");
}

#[test]
fn a_build_s_verify_is_run_in_a_copy() {
    let project = Project::new();
    let doctor = |verify: &str| {
        let plan = format!(
            "## Build\nverify: {verify}\nagent: cmd:true\nreviewer: cmd:true\n\n- [ ] Do it\n"
        );
        project.write("plan.md", &plan).upslope(&["doctor"])
    };
    doctor("touch made").exits(0).says("Verify    passes");
    assert!(!project.folder.join("made").exists());
    doctor("echo 2 tests fail; false").exits(0).says("2 tests fail").says("Verify    fails");
    doctor("no-such-tester").exits(2).says("`no-such-tester`, which is not on the PATH");
}
