//! After a SIGKILL at any moment, the same command goes on.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use crate::support::{Project, Row};

/// Proposal N adds the Nth of these to the score, in a file of its own, so the right result does
/// not depend on the order in which they are judged.
const PARTS: [&str; 6] = ["1", "-1", "2", "oops", "0", "4"];
const STATUSES: [&str; 6] = ["keep", "discard", "keep", "crash", "discard", "keep"];

fn project(lines: &str) -> Project {
    let project = Project::new();
    project.write("parts/0", "10\n").write(
        "eval.sh",
        "set -eu\nsum=0\nfor part in parts/*; do read n < $part; test $n != oops; sum=$((sum + n)); done\necho score=$sum\n",
    );
    project.commit().write("parts/0", "20\n").plan(&format!("file: parts\ncycles: 6\n{lines}"));
    project.agent(&format!(
        "set -- {}; shift $((UPSLOPE_CYCLE - 1)); echo $1 > parts/$UPSLOPE_CYCLE; echo part $UPSLOPE_CYCLE",
        PARTS.join(" ")
    ));
    project
}

/// Starts the climb and kills it. False if it finished first.
///
/// The moment is some lines of the journal on, and then some time more. No delay aims at the gap
/// between the journal, the branch and the log; a long one at copies, agents and evals. `pace` is
/// how long the last new line took to come, so that a slow machine sees the same spread.
fn run_and_kill(project: &Project, random: &mut fastrand::Rng, pace: &mut Duration) -> bool {
    let journal = project.root.join(".git/upslope/score/journal.jsonl");
    let length = || fs::metadata(&journal).map_or(0, |found| found.len());
    let mut lines = [0, 0, 1, 1, 1, 2, 2, 3][random.usize(..8)];
    let share = random.f64() * [0.0, 0.1, 1.0, 2.0][random.usize(usize::from(lines == 0)..4)];
    let (mut seen, mut since) = (length(), Instant::now());
    let mut running = project.spawn(&["run"]);
    while running.child.try_wait().unwrap().is_none() {
        if lines == 0 && since.elapsed() >= pace.mul_f64(share) {
            running.child.kill().unwrap();
            break;
        }
        if lines > 0 && length() != seen {
            (lines, seen, *pace, since) = (lines - 1, length(), since.elapsed(), Instant::now());
        }
        assert!(since.elapsed() < Duration::from_secs(240), "the climb hangs");
        std::thread::sleep(Duration::from_micros(500));
    }
    let was_killed = running.child.wait().unwrap().signal().is_some();
    if !was_killed {
        running.finish().exits(0);
    }
    was_killed
}

fn check_result(project: &Project) {
    assert_eq!(project.column("cycle"), ["1", "2", "3", "4", "5", "6"]);
    let mut rows = project.rows();
    let is_kept = |row: &&Row| row["status"] == "keep" || row["status"] == "baseline";
    let kept: Vec<&Row> = rows.iter().filter(is_kept).collect();
    let branch =
        project.git(&["log", "--reverse", "--abbrev=12", "--format=%h", "main..upslope/score"]);
    assert!(branch.lines().eq(kept.iter().map(|row| &row["commit"])), "{branch}\n{rows:?}");
    assert_eq!(kept.last().unwrap()["metric"], "27");
    assert_eq!(
        project.files_of("upslope/score"),
        "eval.sh parts/0 parts/1 parts/3 parts/6 value.txt"
    );

    rows.sort_by_key(|row| row["description"].clone());
    assert!(rows[1..].iter().map(|row| &row["status"]).eq(STATUSES), "{rows:?}");
    assert_eq!(project.sh("ls tmp; git branch --list 'upslope-archive/*'"), "optimize_results.tsv");
    project.git(&["fsck", "--strict"]);
}

fn survives(kills: u32, seed: u64, lines: &str) {
    let (mut random, mut pace) = (fastrand::Rng::with_seed(seed), Duration::from_millis(50));
    let mut rows_at_kills = BTreeSet::new();
    let mut done = 0;
    while done < kills {
        let project = project(lines);
        let work = project.users_work();
        let mut known = Vec::new();
        while run_and_kill(&project, &mut random, &mut pace) {
            let rows = project.rows();
            assert!(rows.starts_with(&known), "{known:?}\nbecame\n{rows:?}");
            rows_at_kills.insert(rows.len());
            (known, done) = (rows, done + 1);
        }
        assert!(project.rows().starts_with(&known));
        check_result(&project);
        assert_eq!(project.users_work(), work);
    }
    assert!(rows_at_kills.contains(&0) && rows_at_kills.len() > 4, "{rows_at_kills:?}");
}

#[test]
fn a_climb_survives_200_kills() {
    survives(200, 1, "agents: 1");
}

#[test]
fn a_parallel_climb_survives_200_kills() {
    survives(200, 2, "agents: 4\nslots: 4");
}

#[test]
fn a_climb_in_place_survives_60_kills() {
    survives(60, 3, "in_place: true");
}

#[test]
fn what_a_kill_leaves_between_the_journal_and_the_rest_is_made_up() {
    let project = project("agents: 1");
    project.run();
    let log = project.read("tmp/optimize_results.tsv");
    project.write("tmp/optimize_results.tsv", &log[..log.len() - 40]);
    project
        .sh("git branch -f upslope/score upslope/score^; touch .git/refs/heads/upslope/score.lock");
    project.run();
    check_result(&project);
    assert_eq!(project.read("tmp/optimize_results.tsv"), log);
}
