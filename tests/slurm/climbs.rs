//! Whole climbs whose evals are Slurm jobs.

use rustix::process::Signal;

use crate::cluster::Cluster;
use crate::support::{Project, is_alive, wait_until};

/// The first run of the value 20 hangs, and notes its process id in `$OUT/up`.
const EVAL: &str = r#"set -e
value=$(cat value.txt)
echo "$SLURM_JOB_ID" >> "$OUT/jobs"
if [ $value = 20 ] && [ ! -e "$OUT/up" ]; then echo $$ > "$OUT/up"; exec sleep 300; fi
echo "score=$value.000001"
"#;

fn on_slurm(values: &[&str], lines: &str) -> Project {
    let mut project = Project::proposing(values, &format!("runner: slurm\nprobe: false\n{lines}"));
    project.write("eval.sh", EVAL).commit();
    project.env.push(("SLURM_CONF".into(), std::env::var("SLURM_CONF").unwrap()));
    project
}

fn until_hung(project: &Project) {
    wait_until("the eval hangs", || project.noted("up").ends_with('\n'));
}

#[track_caller]
fn assert_nothing_is_left(cluster: &Cluster, project: &Project) {
    assert_eq!(cluster.queue(), "");
    assert!(!is_alive(&project.noted("up")));
}

#[test]
#[ignore = "needs the cluster that .ci/slurm starts"]
fn time_in_the_queue_is_free_and_a_time_out_leaves_no_job() {
    let cluster = Cluster::take();
    let project = on_slurm(&["11", "20"], "timeout: 3s");
    project.agent(
        "[ $UPSLOPE_CYCLE = 2 ] || scontrol update partition=main state=down\n\
         sed -n \"${UPSLOPE_CYCLE}p\" \"$OUT/values\" > value.txt",
    );
    let climb = project.spawn(&["run"]);
    let is_held = || cluster.sh("squeue -h -o %r").contains("PartitionDown");
    wait_until("the candidate is held in the queue", is_held);
    // For longer than its time box.
    cluster.sh("sleep 5; scontrol update partition=main state=up");
    climb.finish().exits(0);
    assert_eq!(project.column("status"), ["keep", "timeout"]);
    assert!(project.noted("jobs").lines().all(|job| job.parse::<u32>().is_ok()));
    assert_nothing_is_left(&cluster, &project);
}

#[test]
#[ignore = "needs the cluster that .ci/slurm starts"]
fn a_pre_empted_candidate_runs_again_and_is_not_blamed() {
    let cluster = Cluster::take();
    let project = on_slurm(&["20", "5", "7"], "slots: 2");
    let climb = project.spawn(&["run"]);
    until_hung(&project);
    cluster.sh("sbatch -p urgent --exclusive -o /dev/null --wrap true");
    climb.finish().exits(0);
    let mut statuses = project.column("status");
    statuses.sort();
    assert_eq!(statuses, ["discard", "discard", "keep"]);
    assert_eq!(project.best("value.txt"), "20");
    assert_nothing_is_left(&cluster, &project);
}

#[test]
#[ignore = "needs the cluster that .ci/slurm starts"]
fn kill_leaves_no_job() {
    let cluster = Cluster::take();
    let project = on_slurm(&["20"], "timeout: 10m");
    let climb = project.spawn(&["run"]);
    until_hung(&project);
    project.upslope(&["kill"]).exits(0);
    climb.finish();
    assert_eq!(project.rows().len(), 1);
    assert_nothing_is_left(&cluster, &project);
}

#[test]
#[ignore = "needs the cluster that .ci/slurm starts"]
fn a_restart_after_sigkill_ends_the_old_job_and_finishes() {
    let cluster = Cluster::take();
    let project = on_slurm(&["20"], "timeout: 10m");
    let climb = project.spawn(&["run"]);
    until_hung(&project);
    climb.signal(Signal::KILL);
    climb.finish();
    assert!(cluster.queue().starts_with("upslope-"));
    project.run();
    assert_eq!(project.column("status"), ["keep"]);
    assert_nothing_is_left(&cluster, &project);
}
