//! Repeats, the crash fix, and the change of course.

use crate::scripts::{Scripted, has, lacks, project, with_library};
use crate::support::{EVAL, Project};

#[test]
fn a_diff_is_measured_once_for_each_parent_also_across_a_restart() {
    let project = Project::proposing(&["7", "7", "7", "12", "7"], "agents: 1");
    project.write(
        "eval.sh",
        &with_library(&format!("tick \"of-$(cat value.txt)\" > /dev/null\n{EVAL}")),
    );
    project.plan("agents: 1\nprobe: false\ncycles: 2").run();
    project.upslope(&["run", "--cycles", "5"]).exits(0);
    assert_eq!(project.column("status"), ["discard", "discard", "discard", "keep", "discard"]);
    assert_eq!(project.ticks("of-7"), 2);
    has(&project.column("reason")[2], &["the same diff as cycle 1"]);
}

#[test]
fn a_crash_gets_one_fix_within_its_cycle() {
    let agent = r#"tick $UPSLOPE_ROLE > /dev/null
    case $UPSLOPE_ROLE-$UPSLOPE_CYCLE in
        propose-*) echo "typo$UPSLOPE_CYCLE" > value.txt; echo "Idea $UPSLOPE_CYCLE" ;;
        fix-1) [ $(tick limit) = 1 ] && exit 75; sed -i.old 's/typo/1/' value.txt; echo 'Mend the typo' ;;
        fix-2) echo worse > value.txt ;;
        fix-3) echo 'NOTE: that cannot work' ;;
    esac"#;
    let project = project(agent, "cycles: 4\nagents: 1");
    let eval = "v=$(cat value.txt)\n[ \"$v\" -ge 0 ] 2> /dev/null || { echo \"error: what is $v\"; exit 1; }\n";
    project.write("eval.sh", &format!("{eval}echo score=$v\n")).run();
    assert_eq!(project.column("status"), ["keep", "crash", "crash", "crash"]);
    assert_eq!(project.column("description")[0], "Idea 1 (fixed: Mend the typo)");
    assert_eq!((project.best("value.txt"), project.ticks("fix")), ("11".into(), 5));
    has(&project.noted("fix-1.txt"), &["Idea 1", "+typo1", "error: what is typo1"]);
    has(&project.noted("propose-4.txt"), &["what is worse", "that cannot work"]);
}

#[test]
fn a_plateau_changes_the_course_and_does_not_end_the_climb() {
    let mut values: Vec<String> = (1..=26).map(|step| format!("10.{step:02}")).collect();
    values.extend(["20".into(), "19".into()]);
    let values: Vec<&str> = values.iter().map(String::as_str).collect();
    let project = Project::proposing(&values, "min_gain: 1\nagents: 1\nexplore: false");
    project.run();
    assert_eq!(project.column("status")[26], "keep");
    let prompt = |cycle: u32| project.noted(&format!("propose-{cycle}.txt"));
    has(&prompt(6), &["The last 5 attempts", "Combine"]);
    has(&prompt(8), &["different kind"]);
    has(&prompt(10), &["Simplify"]);
    lacks(&(prompt(5) + &prompt(28)), &["Change course"]);
}
