//! A full disk halts the climb, wherever the write falls, and costs nothing once there is room.
#![cfg(target_os = "linux")]

use crate::support::{Project, UPSLOPE};

/// Puts one part of the climb on a full disk, and frees a little after each halt: a page at
/// first, then more, since each try uses some. The eval and the agent write files too, and must not
/// be blamed when they cannot.
fn climbs_page_by_page(arrange: &str, afterwards: &str) {
    let values: Vec<String> = (11..15).map(|value| value.to_string()).collect();
    let project = Project::proposing(&values.iter().map(String::as_str).collect::<Vec<_>>(), "");
    project.sh("echo 'head -c 20000 /dev/zero > scratch; rm scratch' >> eval.sh");
    let script = format!(
        "mkdir $OUT/small; mount -t tmpfs -o size=2m small $OUT/small; {arrange}
        cat /dev/zero > $OUT/small/filler 2>/dev/null || true
        until {UPSLOPE} run > $OUT/said 2>&1; do
            test $? = 3 && grep -q 'free some disk space' $OUT/said || {{ cat $OUT/said; exit 1; }}
            echo >> $OUT/halts; test -s $OUT/small/filler
            truncate -s -$((4096 * (1 + $(wc -l < $OUT/halts) / 4))) $OUT/small/filler
        done
        {afterwards}"
    );
    project.outcome("unshare", &["--map-root-user", "--mount", "sh", "-ec", &script]).exits(0);
    assert_ne!(project.noted("halts"), "");
    assert_eq!(project.column("metric"), values);
    assert_eq!(
        project.git(&["log", "-4", "--format=%s", "upslope/score"]),
        "set 14\nset 13\nset 12\nset 11"
    );
    assert_eq!(project.sh("git fsck --strict --no-dangling; ls tmp"), "optimize_results.tsv");
}

#[test]
#[ignore = "needs user namespaces"]
fn under_the_git_folder() {
    climbs_page_by_page(
        "cp -a .git $OUT/small/git; mount --bind $OUT/small/git .git",
        "umount .git; rm -rf .git; cp -a $OUT/small/git .git",
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn under_the_log() {
    climbs_page_by_page(
        "mkdir tmp $OUT/small/tmp; mount --bind $OUT/small/tmp tmp",
        "umount tmp; cp $OUT/small/tmp/* tmp",
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn under_the_copies() {
    climbs_page_by_page("export XDG_CACHE_HOME=$OUT/small", "");
}
