//! Plans, lane files and missing agents.

use std::os::unix::fs::symlink;

use crate::crew::{Building, TWO_TASKS, project};

#[test]
fn a_printed_lane_can_be_changed_and_named_in_a_build_block() {
    let mut project = project("", "");
    let crew = format!("cmd:sh {}", project.out.join("crew.sh").display());
    let lane = project.upslope(&["build", "--print-lane", "review"]).exits(0).stdout;
    let lane = lane.replace("\"claude\"", &format!("'{crew} own'"));
    let lane = lane.replace("\"codex\"", &format!("'{crew} other'"));
    let prompt = project.upslope(&["build", "--print-prompt", "build"]).exits(0).stdout;
    project.folder = project.root.join("app");
    project.write("lanes/mine.toml", &lane.replace("prompt = \"build\"", "prompt = \"build.md\""));
    project.write("lanes/build.md", &format!("{prompt}\nSign it {{{{ number }}}}.\n"));
    let plan = "\u{feff}## Build\r\nlane: lanes/mine.toml\r\nverify: true\r\n- [ ] Write alpha\r\n";
    project.write("job.md", plan).commit();
    project.upslope(&["doctor"]).exits(0).says("Next: upslope build");
    project.upslope(&["build"]).exits(0);
    assert_eq!(project.calls(), ["own build 1", "other review 1", "own simplify 1"]);
    assert!(project.noted("build-1-1.txt").contains("Sign it 1."));
    assert_eq!(project.files(), ["app/alpha.txt", "app/job.md"]);
    assert_eq!(project.built("job.md"), plan.replace("[ ]", "[x]").trim_end());
}

#[test]
fn faults_are_named_before_any_work() {
    let project = project(TWO_TASKS, "");
    let lane = project.upslope(&["build", "--print-lane", "mixed"]).stdout;
    for (old, new, words) in [
        ("gate = \"notes\"", "gate = \"maybe\"", "unknown variant `maybe`"),
        ("prompt = \"research\"", "promt = \"research\"", "unknown field `promt`"),
        ("prompt = \"research\"", "prompt = \"reserch\"", "no built-in prompt named `reserch`"),
        ("prompt = \"research\"", "prompt = \"gone.md\"", "gone.md"),
        ("prompt = \"research\"", "prompt = \"Read {{ nothing }}\"", "unknown name `nothing`"),
        ("name = \"confirm\"", "name = \"plan\"", "the same name"),
        ("gate = \"plan\"", "gate = \"notes\"", "nothing to judge"),
        ("each_task = true\n", "", "each_task = true"),
    ] {
        project.write("lane.toml", &lane.replacen(old, new, 1));
        project.build("--lane lane.toml").exits(2).says(words);
    }
    project.build("--lane fast").exits(2).says("review, mixed, claude, codex, project");
    project.upslope(&["build", "plan.md"]).exits(2).says("`verify`");
    project.upslope(&["build", "--verify", "true", "--reviewer", "none"]).exits(2).says("reviews");
    assert!(project.calls().is_empty());
    assert_eq!(project.git(&["branch", "--list", "upslope/*"]), "");
}

#[test]
fn a_missing_agent_stops_a_start_or_a_resume_and_a_working_lane_is_named() {
    let mut project = project(TWO_TASKS, "");
    let programs = project.out.join("bin");
    std::fs::create_dir(&programs).unwrap();
    for name in ["git", "sh"] {
        symlink(upslope::process::which(name).unwrap(), programs.join(name)).unwrap();
    }
    project.write("../out/bin/claude", "#!/bin/sh\necho '2.1.358 (Claude Code)'\n");
    project.env.push(("PATH".into(), programs.display().to_string()));
    let refuses = || {
        let outcome = project.upslope(&["build", "plan.md", "--verify", "true"]).exits(3);
        outcome.says("needs `codex`").says("@openai/codex").says("`--lane claude` would work");
    };
    refuses();
    assert_eq!(project.git(&["branch", "--list", "upslope/*"]), "");

    std::fs::rename(programs.join("claude"), programs.join("codex")).unwrap();
    let outcome = project.upslope(&["build", "plan.md", "--verify", "true"]).exits(3);
    outcome.says("needs `claude`").says("--agent codex --reviewer codex` would work");
    std::fs::rename(programs.join("codex"), programs.join("away")).unwrap();
    let outcome = project.upslope(&["build", "plan.md", "--verify", "true"]).exits(3);
    let outcome = outcome.says("--agent AGENT --reviewer AGENT").says("no built-in lane works");
    assert!(!outcome.text.contains("--lane"), "{}", outcome.text);
    std::fs::rename(programs.join("away"), programs.join("claude")).unwrap();

    let idle = ["--agent", "cmd:true", "--reviewer", "cmd:true"];
    project.upslope(&[&["build", "--verify", "true"], &idle[..]].concat()).exits(3).says("blocked");
    refuses();
}
