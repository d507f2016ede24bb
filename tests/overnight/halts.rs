//! What needs a person halts with exit 3, and `run` goes on once it is mended.

use std::fs;
use std::os::unix::fs::symlink;

use crate::scripts::{Scripted, has, project, with_claude};
use crate::support::{EVAL, Project};

#[test]
fn three_failed_calls_in_a_row_halt_and_fewer_do_not() {
    let agent =
        r#"case $(tick call) in 1|3|4|5) echo 'the disk is on fire' >&2; exit 1; esac; gain"#;
    let project = project(agent, "cycles: 2");
    project.upslope(&["run"]).exits(3).says("3 times in a row").says("the disk is on fire");
    assert_eq!((project.ticks("call"), project.column("status")), (5, vec!["keep".to_owned()]));
    let status = project.status();
    assert_eq!(status["state"], "stopped");
    has(status["reason"].as_str().unwrap(), &["halted", "the disk is on fire"]);
    project.upslope(&["show", "2"]).exits(0).says("has not ended").says("the disk is on fire");

    project.run();
    assert_eq!(project.column("description"), ["gain 1", "gain 2"]);
}

#[test]
fn a_bad_login_and_no_credit_halt_at_once() {
    let script = r#"case $call in
        2) refuse 401 'Token expired' ;;
        3) refuse 400 'Credit balance is too low' ;;
        *) better 1 ;;
    esac"#;
    let project = with_claude(script, "cycles: 2");
    project.upslope(&["run"]).exits(3).says("Token expired").says("claude auth login");
    project.upslope(&["run"]).exits(3).says("add credit");
    project.run();
    assert_eq!(project.column("description"), ["change 1", "change 4"]);
}

#[test]
fn an_eval_that_fails_for_the_parent_too_uses_up_no_cycle() {
    let project = project(r#"[ $(tick call) = 2 ] && touch "$OUT/lost"; gain"#, "cycles: 3");
    let check = "[ -e \"$OUT/lost\" ] && { echo 'no CUDA device' >&2; exit 1; }\n";
    project.write("eval.sh", &format!("{check}{EVAL}"));
    project.upslope(&["run"]).exits(3).says("best version too").says("no CUDA device");
    project.upslope(&["run"]).exits(3).says("no CUDA device");
    assert_eq!(project.column("status"), ["keep"]);

    fs::remove_file(project.out.join("lost")).unwrap();
    project.run();
    assert_eq!(project.column("status"), ["keep", "keep", "keep"]);
}

#[test]
fn a_missing_agent_stops_the_start_with_the_fix_and_the_alternatives() {
    let mut project = Project::new();
    project.install("codex", "echo 1.0");
    for tool in ["git", "sh"] {
        let found = upslope::process::which(tool).unwrap();
        symlink(found, project.out.join("bin").join(tool)).unwrap();
    }
    project.env.push(("PATH".into(), project.out.join("bin").display().to_string()));
    let refused = project.plan("agent: claude").upslope(&["run"]).exits(3);
    has(
        &refused.text,
        &["`claude` is not installed", "npm install", "`codex` (installed)", "`tune`"],
    );
    project.plan("agent: cmd:no-such-agent").upslope(&["run"]).exits(3).says("was not found");

    fs::remove_file(project.out.join("bin/codex")).unwrap();
    project.write("plan.md", &project.read("plan.md").replace("agent: cmd:no-such-agent", ""));
    has(&project.upslope(&["run"]).exits(3).text, &["claude, codex and gemini", "agent: tune"]);
    assert!(project.rows().is_empty());
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn the_default_agent_is_announced_and_must_be_logged_in() {
    let project = with_claude("better 1", "cycles: 1");
    project.write("plan.md", &project.read("plan.md").replace("agent: claude\n", ""));
    fs::write(project.out.join("logged-out"), "").unwrap();
    project.upslope(&["run"]).exits(3).says("claude auth login").says("`tune`");
    assert!(project.rows().is_empty());
    fs::remove_file(project.out.join("logged-out")).unwrap();
    project.run().says("with claude");
}
