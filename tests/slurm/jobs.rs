//! Jobs on a healthy cluster.

use std::time::Duration;

use upslope::error::Kind;
use upslope::process::{self, Confinement, End, Job, PathAccess};
use upslope::runner::{JobOutcome as Ran, Runner};

use crate::cluster::{Cluster, OBLIGING, until};

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn options_are_checked_without_submitting() {
    let cluster = Cluster::take();
    cluster.slurm(&["--partition", "short", "--mem=1G"]).check().await.unwrap();
    for (option, named) in [
        ("--partition=gpu", "partition"),
        ("--gres=gpu:1", "gres"),
        ("--no-such-option", "no-such-option"),
        ("--array=1-4", "--array"),
    ] {
        let error = cluster.slurm(&[option]).check().await.unwrap_err();
        assert!(error.kind == Kind::Usage && error.cause.contains(named), "{error}");
    }
    assert_eq!(cluster.queue(), "");
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn a_job_gets_its_input_and_environment_and_the_spool_no_secret() {
    let cluster = Cluster::take();
    let script = r#"cat; grep -rl "$TOKEN" spool; echo $SLURMD_NODENAME $TOKEN >&2; exit 3"#;
    let job = Job { stdin: b"input".into(), ..cluster.job(script).env("TOKEN", "made-up-4711") };
    let outcome = cluster.try_run(&cluster.slurm(&[]), job, Some("n1")).await.unwrap();
    assert!(matches!(&outcome.ran, Ran::Finished { place, .. } if place == "n1"));
    assert_eq!((outcome.end(), outcome.err.as_str()), (End::Exited(3), "n1 made-up-4711\n"));
    assert_eq!(outcome.out, "input");
    assert_eq!(cluster.sh("ls spool/*"), "upslope");
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn queue_time_is_not_eval_time() {
    let cluster = Cluster::take();
    let blocker = cluster.sh("sbatch --parsable --exclusive -o /dev/null --wrap 'sleep 300'");
    let time_box = Duration::from_secs(3);
    let slurm = cluster.slurm(&[]);
    let unblock = async {
        cluster.until_told("queued (Resources)").await;
        tokio::time::sleep(time_box).await;
        cluster.sh(&format!("scancel {blocker}"));
    };
    let (outcome, ()) =
        tokio::join!(cluster.run(&slurm, Job { time_box, ..cluster.job("true") }), unblock);
    assert_eq!(outcome.end(), End::Exited(0));
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn a_time_box_beyond_the_partitions_limit_still_runs() {
    let cluster = Cluster::take();
    let limit = || cluster.job("squeue -h -j $SLURM_JOB_ID -o %l");
    assert_eq!(cluster.run(&cluster.slurm(&[]), limit()).await.out, "12:00\n");
    assert_eq!(cluster.run(&cluster.slurm(&["--time=3"]), limit()).await.out, "3:00\n");
    assert_eq!(cluster.run(&cluster.slurm(&["-p", "short"]), limit()).await.out, "5:00\n");
    assert_eq!(cluster.queue(), "");
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn the_fence_stands_on_the_node() {
    let cluster = Cluster::take();
    let sandbox = process::sandbox_works().await.unwrap();
    cluster.sh("mkdir mine");
    let confinement =
        Confinement::new(sandbox, vec![(cluster.dir.path().join("mine"), PathAccess::ReadOnly)]);
    let job = cluster.job("for dir in . mine spool/*; do test -w $dir; echo $?; done");
    let outcome =
        cluster.run(&cluster.slurm(&[]), Job { confinement: Some(confinement), ..job }).await;
    assert_eq!(outcome.out, "0\n1\n1\n");
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn a_flood_is_bounded_and_keeps_its_start_and_end() {
    let cluster = Cluster::take();
    let flood = |bytes| format!("head -c {bytes} /dev/zero; echo;");
    let script =
        format!("{} echo early: 1; {} echo late: 2", flood(20_000_000), flood(300_000_000));
    let outcome = cluster.run(&cluster.slurm(&[]), cluster.job(&script)).await;
    assert!(outcome.out.len() < 65 << 20);
    assert!(outcome.out.contains("\nearly: 1\n") && outcome.out.ends_with("\nlate: 2\n"));
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn running_out_of_memory_is_the_candidates_crash() {
    let cluster = Cluster::take();
    let job = cluster.job("(head -c 300000000 /dev/zero; sleep 30) | tail -n 1 > /dev/null");
    let outcome = cluster.run(&cluster.slurm(&["--mem=100M"]), job).await;
    assert_eq!(outcome.end(), End::Signalled(9));
    assert!(outcome.err.contains("out of memory"), "{}", outcome.err);
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn a_time_out_leaves_no_job() {
    let cluster = Cluster::take();
    let job = Job { time_box: Duration::from_secs(2), ..cluster.job(OBLIGING) };
    assert_eq!(cluster.run(&cluster.slurm(&[]), job).await.end(), End::TimedOut);
    assert!(cluster.queue().is_empty() && cluster.eval_is_gone());
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn cancelling_leaves_no_job_running_or_queued() {
    let cluster = Cluster::take();
    let slurm = cluster.slurm(&["--exclusive"]);
    let cancel = async {
        cluster.until_up().await;
        cluster.until_told("queued").await;
        cluster.cancel.cancel();
    };
    let run = || cluster.run(&slurm, cluster.job(OBLIGING));
    let (first, second, ()) = tokio::join!(run(), run(), cancel);
    assert_eq!((first.end(), second.end()), (End::Cancelled, End::Cancelled));
    assert!(cluster.queue().is_empty() && cluster.eval_is_gone());
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn dropping_a_queued_run_leaves_no_job() {
    let cluster = Cluster::take();
    let slurm = cluster.slurm(&["--begin=now+1hour"]);
    tokio::select! {
        outcome = cluster.run(&slurm, cluster.job("true")) => panic!("{outcome:?}"),
        () = cluster.until_told("queued (BeginTime)") => {}
    }
    until(|| cluster.queue().is_empty()).await;
}

#[tokio::test]
#[ignore = "needs the cluster that .ci/slurm starts"]
async fn a_restart_cancels_its_own_leftovers_and_no_others() {
    let cluster = Cluster::take();
    let (ours, held) = (cluster.slurm(&[]), cluster.slurm(&["--hold"]));
    let other = cluster.tagged(&["--hold"], "climb 2");
    for (slurm, jobs) in [(&other, 1), (&held, 2), (&ours, 3)] {
        let mut run = Box::pin(cluster.run(slurm, cluster.job(OBLIGING)));
        tokio::select! {
            outcome = &mut run => panic!("{outcome:?}"),
            () = until(|| cluster.queue().lines().count() == jobs) => {}
        }
        // As after SIGKILL, nothing cleans up.
        std::mem::forget(run);
    }
    cluster.until_up().await;

    cluster.slurm(&[]).cancel_leftovers().await.unwrap();
    let queue = cluster.queue();
    assert!(queue.starts_with("upslope-climb2-") && queue.lines().count() == 1, "{queue}");
    assert!(cluster.eval_is_gone());
}
