//! A project whose changes merge: each is a new file in `parts`, and the score is their sum.

use crate::support::Project;

/// For agents, evals and guards. `await` gives up after a minute, which fails the cycle.
const TOOLS: &str = r#"set -e
note() { echo "$*" >> "$OUT/events"; }
await() { for _ in $(seq 1200); do eval "$*" && return; sleep 0.05; done; exit 1; }
sum() { cat parts/* | awk '{ sum += $1 } END { print sum }'; }
newest() { ls parts | sort -n | tail -1; }
"#;

/// Adds `parts/CYCLE`, which is worth `$gain`.
pub const ADD_PART: &str = "echo $gain > parts/$UPSLOPE_CYCLE; echo \"add part $UPSLOPE_CYCLE\"";

/// The score starts at 100. `eval` prints it.
pub fn project(agent: &str, eval: &str, lines: &str) -> Project {
    let project = Project::empty();
    let eval = format!("{TOOLS}note eval+ $UPSLOPE_SLOT\n{eval}\nnote eval- $UPSLOPE_SLOT\n");
    let guard =
        format!("{TOOLS}note guard+ $UPSLOPE_SLOT; sleep 0.05; note guard- $UPSLOPE_SLOT\n");
    project.write("parts/0", "100\n").write("eval.sh", &eval).write("guard.sh", &guard).commit();
    project
        .agent(&format!("{TOOLS}note agent+ $UPSLOPE_CYCLE\n{agent}\nnote agent- $UPSLOPE_CYCLE"));
    project.plan(&format!("file: parts/*\nprobe: false\ntimeout: 2m\n{lines}"));
    project
}

/// Makes `$(noise)` in an eval give normal noise with an sd of 1: a fixed sequence for each slot.
pub fn add_noise(project: &Project) {
    let mut random = fastrand::Rng::with_seed(11);
    for slot in 0..4 {
        let normal = |_| format!("{:.4}\n", (0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
        project.script(&format!("noise-{slot}"), &(0..3000).map(normal).collect::<String>());
    }
}

pub const NOISE: &str = r#"noise() {
    sed -n "$(grep -c "eval+ $UPSLOPE_SLOT" "$OUT/events")p" "$OUT/noise-$UPSLOPE_SLOT"
}"#;

/// The most that ran at once, of the jobs whose kind and slot or cycle are `counted`.
pub fn most_at_once(project: &Project, counted: impl Fn(&str, &str) -> bool) -> i32 {
    let (mut running, mut most) = (0, 0);
    for event in project.noted("events").lines() {
        let (job, which) = event.split_once(' ').unwrap();
        let (kind, sign) = job.split_at(job.len() - 1);
        if counted(kind, which) {
            running += if sign == "+" { 1 } else { -1 };
            most = most.max(running);
        }
    }
    most
}

pub fn count(project: &Project, event: &str) -> usize {
    project.noted("events").matches(event).count()
}

/// In an eval: notes which parts it measured.
pub const NOTE_PARTS: &str = "echo $(ls parts | sort) >> \"$OUT/measured\"";

/// Each keep adds one part to the keep before it, and just those files were measured.
#[track_caller]
pub fn assert_commits_were_measured(project: &Project) {
    let measured = project.noted("measured");
    let commits = project.git(&["rev-list", "--reverse", "main..upslope/score"]);
    let keeps = project.rows().into_iter().filter(|row| row["status"] == "keep");
    let keeps: Vec<_> = keeps.collect();
    assert_eq!(commits.lines().count(), keeps.len());
    for (index, (commit, row)) in commits.lines().zip(keeps).enumerate() {
        let parts = project.git(&["ls-tree", "--name-only", &format!("{commit}:parts")]);
        let parts: Vec<&str> = parts.lines().collect();
        assert!(commit.starts_with(&row["commit"]));
        assert_eq!(parts.len(), index + 2);
        assert_eq!(row["metric"], (101 + index).to_string());
        let runs = measured.lines().filter(|line| *line == parts.join(" ")).count();
        assert!(runs >= 2, "{parts:?} in\n{measured}");
    }
}
