//! A scheduled job: each night a new shallow clone goes on from what the last one pushed.

use std::fs;

use crate::scripts::{has, lacks, project};
use crate::support::Project;

/// Scores by a factor of the machine's, and prints more than may be published.
const EVAL: &str = r#"
value=$(cat value.txt)
[ "$value" = broken ] && { echo "error: OUTPUT-OF-A-CRASH"; exit 1; }
echo "host=OUTPUT-OF-A-RUN"
echo "score=$((value * FACTOR + $(od -An -N1 -tu1 /dev/urandom) % NOISE))"
"#;

fn scheduled(agent: &str, lines: &str) -> Project {
    let project = project(agent, &format!("push: origin\nagents: 1\n{lines}"));
    project.write("eval.sh", EVAL).commit();
    project.git(&["clone", "--quiet", "--bare", ".", &remote(&project)]);
    project
}

fn remote(project: &Project) -> String {
    project.out.join("remote.git").display().to_string()
}

fn on_remote(project: &Project, args: &[&str]) -> String {
    project.git(&[&["-C", &remote(project)], args].concat())
}

/// Moves the project to a clone as a CI service makes it, on a machine of this speed and noise.
fn new_job(project: &mut Project, name: &str, factor: u32, noise: u32) {
    let (url, job) = (format!("file://{}", remote(project)), project.out.join(name));
    if !job.exists() {
        project.git(&["clone", "--quiet", "--depth=1", &url, &job.display().to_string()]);
    }
    (project.root, project.folder) = (job.clone(), job);
    project.git(&["checkout", "--quiet", "--detach"]);
    let machine = [("FACTOR", factor), ("NOISE", noise)];
    project.env.extend(machine.map(|(name, value)| (name.to_owned(), value.to_string())));
}

/// Commits to the remote's main branch, as the rest of a team does.
fn move_main(project: &Project, edit: &str) {
    let script = format!(
        "set -e; cd \"$(mktemp -d \"$OUT/clone.XXXXXX\")\"; git clone -q ../remote.git .; {edit}
         git add -A; git -c user.name=test -c user.email=test@example.com commit -qm other; git push -q"
    );
    project.outcome("sh", &["-c", &script]).exits(0);
}

#[test]
fn each_night_goes_on_with_the_rows_and_notes_and_is_judged_on_its_own_machine() {
    let agent = r#"case $UPSLOPE_CYCLE in
            1) echo 20 > value.txt; echo "NOTE: tiles matter"; echo "first gain" ;;
            2) echo 15 > value.txt; echo "a dead end" ;;
            3) echo 19 > value.txt; echo "above the old machine's best, yet worse" ;;
            4) echo 30 > value.txt; echo "second gain" ;;
            5) echo 31 > value.txt; echo "below the old machine's best, yet better" ;;
            6) echo 29 > value.txt; echo "worse" ;;
        esac"#;
    for noise in [1, 9] {
        let mut project = scheduled(agent, "cycles: 2");
        new_job(&mut project, "monday", 100, noise);
        project.run();
        let monday = project.column("commit");

        move_main(&project, "echo other > notes.txt");
        new_job(&mut project, "tuesday", 300, noise);
        project.run().says("Going on after 2 cycles of the pushed climb").says("4/4  keep");
        assert_eq!(project.column("status"), ["keep", "discard", "discard", "keep"]);
        assert_eq!(project.column("commit")[..2], monday);
        has(&project.noted("propose-3.txt"), &["tiles matter", "first gain", "a dead end"]);
        // The same job again has no cycles left.
        project.run();
        assert_eq!(project.column("status").len(), 4);

        new_job(&mut project, "wednesday", 100, noise);
        project.run();
        assert_eq!(project.column("status")[4..], ["keep", "discard"]);
        let subjects = on_remote(&project, &["log", "--format=%s", "main..upslope/score"]);
        assert_eq!(subjects.lines().count(), 3, "{subjects}");
        assert_eq!(on_remote(&project, &["show", "upslope/score:value.txt"]).trim(), "31");
        project.upslope(&["show", "2"]).exits(0).says("a dead end");

        // A clone that others have passed catches up, and loses nothing of its own.
        new_job(&mut project, "monday", 100, noise);
        project.upslope(&["run", "--cycles", "0"]).exits(0).says("upslope-archive/score-");
        assert_eq!(project.column("status").len(), 6);
        project.upslope(&["drop", "5"]).exits(0);
        assert_eq!(on_remote(&project, &["show", "upslope/score:value.txt"]).trim(), "30");
    }
}

#[test]
fn the_remote_gets_no_prompt_output_holdout_figure_or_secret() {
    let agent = r#"case $UPSLOPE_CYCLE in
            1) echo 20 > value.txt; echo "NOTE: the key is $SERVICE_TOKEN"; echo "used $SERVICE_TOKEN" ;;
            2) echo broken > value.txt; echo "a crash" ;;
        esac"#;
    let mut project =
        scheduled(agent, "cycles: 2\nholdout: echo score=$((7654300 + $(cat value.txt)))");
    project.env.push(("SERVICE_TOKEN".into(), "tok-4f9a81c07be2d655".into()));
    new_job(&mut project, "job", 1, 1);
    project.upslope(&["run", "--cycles", "0"]).exits(0);
    project.upslope(&["steer", "A-PRIVATE-DIRECTION"]).exits(0);
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    assert_eq!(project.column("status"), ["keep", "crash"]);

    let history = on_remote(&project, &["show", "refs/upslope-history/score:history.json"]);
    has(&history, &["a crash", "the key is"]);
    let pushed = on_remote(&project, &["log", "--patch", "-m", "--all", "--not", "main"]);
    let added: String = pushed.lines().filter(|line| !line.starts_with('-')).collect();
    has(&added, &["a crash"]);
    lacks(&added, &["OUTPUT-OF-A", "76543", "4f9a81c07", "A-PRIVATE-DIRECTION"]);
}

#[test]
fn another_eval_is_refused_and_a_deleted_branch_starts_anew() {
    let mut project = scheduled("gain", "cycles: 1");
    new_job(&mut project, "monday", 1, 1);
    project.run();
    move_main(&project, "echo '# stricter' >> eval.sh");
    new_job(&mut project, "tuesday", 1, 1);
    project
        .upslope(&["run"])
        .exits(2)
        .says("eval.sh has changed")
        .says("delete the remote's branch");

    on_remote(&project, &["branch", "-D", "upslope/score"]);
    project.run();
    assert_eq!(project.column("status"), ["keep"]);
    new_job(&mut project, "wednesday", 1, 1);
    project.run();
    assert_eq!(project.column("status"), ["keep", "keep"]);
}

#[test]
fn keeps_that_cannot_be_pushed_fail_the_job_and_leave_the_pushed_climb_alone() {
    let mut project = scheduled("gain", "cycles: 1");
    new_job(&mut project, "monday", 1, 1);
    project.run();
    let before = on_remote(&project, &["for-each-ref"]);
    new_job(&mut project, "tuesday", 1, 1);
    project
        .upslope(&["run", "--fresh"])
        .exits(1)
        .says("holds another climb")
        .says("could not be pushed");
    assert_eq!(on_remote(&project, &["for-each-ref"]), before);

    new_job(&mut project, "wednesday", 1, 1);
    fs::rename(remote(&project), project.out.join("away")).unwrap();
    project.upslope(&["run"]).exits(1).says("A pushed climb cannot be looked for");
}
