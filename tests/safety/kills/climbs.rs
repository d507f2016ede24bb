//! Seeded kills of `run` and `build`. Each panics if anything is lost, repeated or out of step.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use crate::support::{Project, Row};

/// Proposal N adds the Nth of these to the score, in a file of its own, so the right result does
/// not depend on the order in which they are judged.
const PARTS: [&str; 6] = ["1", "-1", "2", "oops", "0", "4"];
const STATUSES: [&str; 6] = ["keep", "discard", "keep", "crash", "discard", "keep"];

pub fn project(lines: &str) -> Project {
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

pub fn check_result(project: &Project) {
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

struct Killer {
    random: fastrand::Rng,
    /// How long the journal's last new line took to come, so that a slow machine sees the same spread.
    pace: Duration,
}

impl Killer {
    fn new(seed: u64) -> Killer {
        Killer { random: fastrand::Rng::with_seed(seed), pace: Duration::from_millis(50) }
    }

    /// Starts the command and kills it. False if it finished first.
    ///
    /// The moment is some lines of the journal on, and then some time more. No delay aims at the
    /// gap between the journal, the branch and the log; a long one at copies, agents and evals.
    fn kill(&mut self, project: &Project, name: &str, args: &[&str]) -> bool {
        let Killer { random, pace } = self;
        let journal = project.root.join(format!(".git/upslope/{name}/journal.jsonl"));
        let length = || fs::metadata(&journal).map_or(0, |found| found.len());
        // A restart measures an attempt anew, so a keep takes a dozen lines with no kill.
        // A start happens once, so it always gets a kill.
        let choices = if length() == 0 { 5 } else { 12 };
        let mut lines = [0, 0, 0, 1, 1, 2, 2, 3, 4, 6, 10, 18][random.usize(..choices)];
        let share = random.f64() * [0.0, 0.1, 1.0, 2.0][random.usize(usize::from(lines == 0)..4)];
        let (mut seen, mut since) = (length(), Instant::now());
        let mut running = project.spawn(args);
        while running.child.try_wait().unwrap().is_none() {
            if lines == 0 && since.elapsed() >= pace.mul_f64(share) {
                running.child.kill().unwrap();
                break;
            }
            if lines > 0 && length() != seen {
                (lines, seen, *pace, since) =
                    (lines - 1, length(), since.elapsed(), Instant::now());
                continue;
            }
            assert!(since.elapsed() < Duration::from_secs(240), "upslope hangs");
            std::thread::sleep(Duration::from_micros(500));
        }
        let was_killed = running.child.wait().unwrap().signal().is_some();
        if !was_killed {
            running.finish().exits(0);
        }
        was_killed
    }
}

/// Without the columns that the closing measurement fills in on an earlier row.
fn settled_rows(project: &Project) -> Vec<Row> {
    let mut rows = project.rows();
    rows.iter_mut().for_each(|row| row.retain(|column, _| !column.starts_with("confirmed_")));
    rows
}

/// `lines` go into the plan. Returns the number of kills, which is `kills` or a few more.
pub fn of_run(kills: u32, seed: u64, lines: &str) -> u32 {
    let (mut killer, mut rows_at_kills, mut done) = (Killer::new(seed), BTreeSet::new(), 0);
    while done < kills {
        let project = project(lines);
        let work = project.users_work();
        let mut known = Vec::new();
        while killer.kill(&project, "score", &["run"]) {
            let rows = settled_rows(&project);
            assert!(rows.starts_with(&known), "{known:?}\nbecame\n{rows:?}");
            rows_at_kills.insert(rows.len());
            (known, done) = (rows, done + 1);
        }
        assert!(settled_rows(&project).starts_with(&known));
        check_result(&project);
        assert_eq!(project.users_work(), work);
    }
    let is_spread = rows_at_kills.contains(&0) && rows_at_kills.len() > 4;
    assert!(is_spread || kills < 60, "{rows_at_kills:?}");
    done
}

/// The task "Write x" is done by writing `x.txt`.
const BUILDER: &str = r#"name=$(sed -n '/^<task>$/{n;s/^Write //p;}')
case $UPSLOPE_ROLE in
build) echo $name > $name.txt; echo "wrote the file" ;;
review) echo '{"verdict": "approve", "reason": "fine"}' ;;
*) echo "nothing to do" ;;
esac"#;

pub fn of_build(kills: u32, seed: u64) -> u32 {
    let (mut killer, mut done) = (Killer::new(seed), 0);
    while done < kills {
        let project = Project::new();
        project.write("plan.md", "- [ ] Write a\n- [ ] Write b\n\n## Build\nverify: sh eval.sh\n");
        let agent = format!("cmd:{}", project.commit().script("builder.sh", BUILDER));
        let args = ["build", "plan.md", "--name", "build", "--agent", &agent, "--reviewer", &agent];
        let log =
            || fs::read_to_string(project.root.join("tmp/build_results.tsv")).unwrap_or_default();
        let (work, mut known) = (project.users_work(), String::new());
        while killer.kill(&project, "build", &args) {
            let mut rows = log();
            rows.truncate(rows.rfind('\n').unwrap_or(0));
            assert!(rows.starts_with(&known), "{known}\nbecame\n{rows}");
            (known, done) = (rows, done + 1);
        }
        assert!(log().starts_with(&known));
        assert_eq!((log().lines().count(), log().matches("\tdone\t").count()), (3, 2), "{}", log());
        assert_eq!(
            project.git(&["log", "--reverse", "--name-only", "--format=%s", "main..upslope/build"]),
            "Write a\n\na.txt\nplan.md\nWrite b\n\nb.txt\nplan.md"
        );
        assert_eq!(project.users_work(), work);
        project.git(&["fsck", "--strict"]);
    }
    done
}
