//! What the cluster does to a job is not the candidate's fault.

use upslope::error::Kind;
use upslope::process::{End, Job};

use crate::cluster::Cluster;

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn pre_emption() {
    let cluster = Cluster::take();
    let outcome = cluster.disturb("sbatch -p urgent --exclusive -o /dev/null --wrap true").await;
    assert_eq!(outcome.lost(), "the job on n1 was pre-empted");
    assert!(cluster.eval_is_gone());
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn suspension() {
    let cluster = Cluster::take();
    let outcome = cluster.disturb("scontrol suspend $(squeue -h -o %i)").await;
    assert_eq!(outcome.lost(), "the job on n1 was suspended");
    assert!(cluster.queue().is_empty() && cluster.eval_is_gone());
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn cancellation_from_outside() {
    let cluster = Cluster::take();
    let outcome = cluster.disturb("scancel $(squeue -h -o %i)").await;
    assert_eq!(outcome.lost(), "the job on n1 was cancelled from outside");
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn a_failed_node_and_a_job_pinned_to_it() {
    let cluster = Cluster::take();
    let outcome = cluster.disturb("scontrol update node=n1 state=down reason=test").await;
    assert_eq!(outcome.lost(), "the job on n1 lost its node");
    for node in ["n1", "removed"] {
        let pinned = cluster.try_run(&cluster.slurm(&[]), cluster.job("true"), Some(node)).await;
        assert!(pinned.unwrap().lost().contains(node));
        assert_eq!(cluster.queue(), "");
    }
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn a_silent_controller_is_waited_for_and_the_job_runs_once() {
    let controller = r#"$(cat "$UPSLOPE_TEST_CLUSTER/slurmctld.pid")"#;
    for while_running in [false, true] {
        let cluster = Cluster::take();
        let slurm = cluster.slurm(&[]);
        let job = cluster.job("echo once >> up; until [ -e go ]; do sleep 0.1; done; cat up");
        let outage = async {
            if while_running {
                cluster.until_up().await;
            }
            cluster.sh(&format!("kill -STOP {controller}"));
            cluster.until_told("waiting for the Slurm controller").await;
            cluster.sh(&format!("kill -CONT {controller}; touch go"));
        };
        let ((), outcome) = tokio::join!(outage, cluster.run(&slurm, job));
        assert_eq!((outcome.end(), outcome.out.as_str()), (End::Exited(0), "once\n"));
        assert_eq!(cluster.queue(), "");
    }
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn a_folder_that_no_node_can_reach_halts_with_the_cause() {
    let cluster = Cluster::take();
    let slurm = cluster.slurm(&[]);
    let job = Job { cwd: cluster.dir.path().join("unshared"), ..cluster.job("true") };
    for _ in 0..2 {
        assert!(cluster.run(&slurm, job.clone()).await.lost().contains("unshared"));
    }
    let error = cluster.try_run(&slurm, job, None).await.unwrap_err();
    assert!(error.kind == Kind::Halted && error.cause.contains("unshared"), "{error}");
}
