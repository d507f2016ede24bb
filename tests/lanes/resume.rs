//! Kills, stops, pauses and budgets.

use std::fs;

use rustix::process::Signal;
use upslope::journal::Journal;
use upslope::journal::build::{Objection, TaskOrigin};

use crate::crew::{Building, TARGET, TWO_TASKS, project};
use crate::lanes::{PROJECT_CREW, SPEC};
use crate::support::{Project, Running, wait_until};

/// Hangs the first time that it meets a prompt, and notes each call that gets past that.
const HANG_ONCE: &str = r#"
step="$role $UPSLOPE_CYCLE $(cksum < "$prompt")"
grep -qxF "$step" "$OUT/met" || { echo "$step" >> "$OUT/met"; touch "$OUT/hanging"; sleep 600; }
echo "$step" >> "$OUT/finished"
"#;
const CHECK_HANGS_ONCE: &str = r#"
step="verify $(cat *.txt plan.md | cksum)"
grep -qxF "$step" "$OUT/met" || { echo "$step" >> "$OUT/met"; touch "$OUT/hanging"; sleep 600; }
"#;

fn start(project: &Project, flags: &str) -> Running {
    project.spawn(&project.arguments(flags).iter().map(String::as_str).collect::<Vec<_>>())
}

/// Kills the build in every call and every run of `verify`, and compares with one left alone.
fn kill_everywhere(plan: &str, own: &str, flags: &str) {
    let calm = project(plan, own);
    calm.build(flags).exits(0);

    let killed = project(plan, &format!("{HANG_ONCE}{own}"));
    killed.write("check.sh", CHECK_HANGS_ONCE).commit().script("met", "");
    let mut kills = 0;
    loop {
        let (mut running, hanging) = (start(&killed, flags), killed.out.join("hanging"));
        wait_until("it hangs or ends", || {
            hanging.exists() || running.child.try_wait().unwrap().is_some()
        });
        if !hanging.exists() {
            running.finish().exits(0);
            break;
        }
        running.signal(Signal::KILL);
        running.finish();
        fs::remove_file(hanging).unwrap();
        kills += 1;
    }
    let finished = killed.noted("finished");
    let role = |call: &str, from| call.split(' ').skip(from).take(2).collect::<Vec<_>>().join(" ");
    let expected: Vec<String> = calm.calls().iter().map(|call| role(call, 1)).collect();
    let mut finished: Vec<String> = finished.lines().map(|call| role(call, 0)).collect();
    // A climb begins a cycle again that has no row yet.
    finished.dedup_by(|one, other| one == other && one == "propose 1");
    assert_eq!(finished, expected);
    assert!(kills > expected.len(), "{kills} kills");
    assert_eq!((killed.subjects(), killed.statuses()), (calm.subjects(), calm.statuses()));
}

#[test]
fn a_kill_in_each_phase_of_review_redoes_no_finished_one() {
    let own = r#"
[ $role = build ] && { echo draft > "$name.txt"; exit; }
[ $role = review ] && grep -q draft "$name.txt" && reject "a draft"
[ $role = simplify ] && echo simpler > "$name.txt""#;
    kill_everywhere("- [ ] Write alpha\n", own, "");
}

#[test]
fn a_kill_in_each_phase_of_mixed_redoes_no_finished_one() {
    kill_everywhere("- [ ] Write alpha\n", "", "--lane mixed");
}

#[test]
fn a_kill_in_each_phase_of_codex_redoes_no_finished_one() {
    kill_everywhere(TWO_TASKS, "", "--lane codex");
}

#[test]
fn a_kill_in_each_phase_of_project_redoes_no_finished_one() {
    kill_everywhere(&format!("{SPEC}{TARGET}"), PROJECT_CREW, "--lane project --yes --agents 1");
}

#[test]
fn it_can_be_paused_steered_stopped_and_killed_from_another_terminal() {
    let own = r#"[ $role = build ] && { touch "$OUT/at-$name"; await "go-$name"; }"#;
    let project = project(&format!("{TWO_TASKS}- [ ] Write gamma\n"), own);
    let reach = |name: &str| wait_until(name, || project.out.join(format!("at-{name}")).exists());
    let running = start(&project, "");
    reach("alpha");
    project.upslope(&["pause"]).exits(0);
    project.script("go-alpha", "");
    wait_until("it pauses", || project.status()["state"] == "paused");
    assert_eq!(project.subjects(), ["Write alpha"]);
    project.upslope(&["status"]).says("1 of 3 done");
    project.upslope(&["steer", "use capitals"]).exits(0);
    project.upslope(&["resume"]).exits(0);
    reach("beta");
    assert!(project.noted("build-2-1.txt").contains("use capitals"));
    project.upslope(&["stop"]).exits(0);
    project.script("go-beta", "");
    running.finish().exits(0).says("`upslope build` goes on");
    assert_eq!(project.subjects(), ["Write alpha", "Write beta"]);
    project.upslope(&["run"]).exits(2).says("upslope build");

    let running = project.spawn(&["build"]);
    reach("gamma");
    project.upslope(&["kill"]).exits(0).says("upslope build");
    running.finish().exits(0);
    project.script("go-gamma", "");
    project.upslope(&["build", "--detach"]).exits(0);
    wait_until("it finishes", || project.status()["state"] == "finished");
    assert_eq!(project.subjects().len(), 3);
}

#[test]
fn the_interval_is_waited_out_and_a_budget_ends_the_wait() {
    let project = project(TWO_TASKS, "");
    let running = start(&project, "--interval 1h");
    wait_until("it waits", || project.status()["waiting_for"] == "the interval between rounds");
    project.upslope(&["stop"]).exits(0);
    running.finish().exits(0);
    let spent = format!("--budget {}s", project.status()["elapsed"].as_f64().unwrap() / 2.0);
    project.build(&spent).exits(0).says("the time budget is spent").says("1 of 2 done");
    assert_eq!(project.subjects(), ["Write alpha"]);
}

/// Version 0.1.0 wrote it, and was killed while it mended a fix for the review of the whole diff.
#[test]
fn a_half_built_journal_of_format_1_keeps_its_held_work_and_its_objection() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, include_bytes!("stored/format-1-held.jsonl")).unwrap();
    let at = Journal::read(file.path()).unwrap().unwrap().build.unwrap();
    assert_eq!((&*at.held[0].title, at.tasks[1].origin), ("Write alpha", TaskOrigin::Objection));
    let failure = "(exit status 1): b.txt:broken\n\nb.txt:broken";
    assert_eq!(at.attempts[&2].objection, Some(Objection::Verify(failure.into())));
}
