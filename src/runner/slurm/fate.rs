//! Whose doing a job's end was: the candidate's, the cluster's or ours.

use crate::process::{End, Finished};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Finished(Finished),
    OutOfMemory,
    OutOfTime,
    /// Completes "the job …".
    Lost(&'static str),
    Broken,
}

/// Our name for the state of a job that the controller no longer remembers.
pub(super) const FORGOTTEN: &str = "FORGOTTEN";

/// Slurm's state comes first: a pre-empted eval may catch the signal, print a metric and exit 0.
pub(super) fn decide(state: &str, result: Option<Finished>, log: &str) -> Fate {
    match (state, result) {
        ("OUT_OF_MEMORY", _) => Fate::OutOfMemory,
        // Without cgroups Slurm enforces memory limits by cancelling, and says so only in the log.
        ("CANCELLED" | "FAILED", _) if log.contains("memory limit") => Fate::OutOfMemory,
        ("TIMEOUT", _) => Fate::OutOfTime,
        ("PREEMPTED", _) => Fate::Lost("was pre-empted"),
        ("NODE_FAIL" | "BOOT_FAIL", _) => Fate::Lost("lost its node"),
        ("CANCELLED" | "DEADLINE" | "REVOKED", _) => Fate::Lost("was cancelled from outside"),
        (_, Some(Finished { end: End::Cancelled, .. })) => Fate::Lost("was told to stop"),
        ("COMPLETED" | FORGOTTEN, Some(finished)) => Fate::Finished(finished),
        (FORGOTTEN, None) => Fate::Lost("vanished from Slurm"),
        _ => Fate::Broken,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_counts_only_if_the_cluster_left_the_job_alone() {
        let ended = |end| Finished { end, elapsed: Default::default() };
        let decide = |state, result| decide(state, result, "");
        let (good, crash) = (ended(End::Exited(0)), ended(End::Signalled(11)));
        assert_eq!(decide("COMPLETED", Some(crash)), Fate::Finished(crash));
        assert_eq!(decide(FORGOTTEN, Some(good)), Fate::Finished(good));
        assert_eq!(decide("OUT_OF_MEMORY", Some(good)), Fate::OutOfMemory);
        assert_eq!(decide("TIMEOUT", Some(ended(End::Cancelled))), Fate::OutOfTime);
        assert_eq!(decide("COMPLETED", None), Fate::Broken);
        assert_eq!(decide("FAILED", Some(good)), Fate::Broken);
        for (state, result) in [
            ("PREEMPTED", Some(good)),
            ("NODE_FAIL", Some(good)),
            ("CANCELLED", Some(crash)),
            ("COMPLETED", Some(ended(End::Cancelled))),
            (FORGOTTEN, None),
        ] {
            assert!(matches!(decide(state, result), Fate::Lost(_)), "{state}");
        }
    }
}
