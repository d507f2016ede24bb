//! What waits for the user's word.

use crate::crew::{Building, TWO_TASKS, count, project};
use crate::support::wait_until;

const DRAFTER: &str = r#"
if [ $role = plan ]; then
    echo '- [ ] Write alpha'; grep -q 'add beta' "$prompt" && echo '- [ ] Write beta'; exit 0
fi"#;

#[test]
fn a_drafted_list_is_shown_and_built_only_once_approved() {
    let project = project("", DRAFTER);
    project.write("README.md", "A promise.\n").write("TODO.txt", "An old wish.\n").commit();
    project.build("").exits(3).says("- [ ] Write alpha").says("--yes");
    let prompt = project.noted("plan-1-1.txt");
    for words in ["A promise.", "An old wish.", "<git-log>\nstart"] {
        assert!(prompt.contains(words), "{prompt}");
    }
    project.build("--yes").exits(0);
    assert_eq!(project.calls()[..2], ["planner plan 1", "agent build 1"]);
    assert_eq!(project.files(), ["alpha.txt"]);

    project.build("--fresh").exits(3).says("--tasks tmp/build_plan.md");
    project.write("tmp/build_plan.md", "- [ ] Write omega\n");
    project.build("--tasks tmp/build_plan.md").exits(0);
    assert_eq!(project.files(), ["omega.txt"]);
}

#[test]
fn with_ask_it_waits_and_the_answer_may_change_the_draft() {
    let project = project("", DRAFTER);
    let args = project.arguments("--ask true");
    let running = project.spawn(&args.iter().map(String::as_str).collect::<Vec<_>>());
    for (drafts, answer) in [(1, "add beta"), (2, "Yes")] {
        wait_until("it asks", || {
            project.calls().len() == drafts && project.status()["question"].is_string()
        });
        project.upslope(&["answer", answer]).exits(0);
    }
    running.finish().exits(0);
    assert_eq!(project.subjects(), ["Write alpha", "Write beta"]);
}

#[test]
fn a_lane_ends_after_the_plan_and_begins_from_an_edited_one() {
    let project = project("", DRAFTER);
    project.build("--lane mixed --plan-only").exits(0).says("tmp/build_plan.md");
    assert_eq!(count(&project.calls(), "agent"), 0);
    project.write("tasks.md", &project.read("tmp/build_plan.md").replace("alpha", "omega"));
    project.script("calls", "");
    project.build("--lane mixed --fresh --from-plan --tasks tasks.md").exits(0);
    assert_eq!(project.calls()[1..], ["agent build 1", "reviewer review 1"]);
    assert_eq!(project.files(), ["omega.txt"], "an untracked list is not committed");
}

#[test]
fn a_stuck_task_moves_to_the_costlier_agent_only_when_approved() {
    let project = project(TWO_TASKS, r#"[ "$who $name" = "agent alpha" ] && exit"#);
    project.build("--escalate 'CREW costly' --yes").exits(3).says("--approve escalate");
    assert_eq!(count(&project.calls(), "costly"), 0);
    project.build("--escalate 'CREW costly' --approve escalate").exits(0);
    assert_eq!(count(&project.calls(), "costly build 1"), 1);
    assert_eq!(project.statuses(), ["1 blocked", "2 done", "1 done"]);
}
