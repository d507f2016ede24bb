//! `upslope apply`: all of the keeps, as the user's own commits, or nothing.

use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::Project;

const BOTH_WAYS: [&[&str]; 2] = [&["apply"], &["apply", "--squash"]];

/// The score is on the first of nine lines, and cycle N makes it 10 + N.
fn project() -> Project {
    let project = Project::new();
    project.write("value.txt", "10\nb\nc\nd\ne\nf\ng\nh\ni\n").write("other", "a\n");
    project.write("eval.sh", "echo score=$(head -1 value.txt)\n").commit().plan("cycles: 2");
    project.agent(
        "sed \"1s/.*/1$UPSLOPE_CYCLE/\" value.txt > $OUT/new; cp $OUT/new value.txt; echo step $UPSLOPE_CYCLE",
    );
    project.sh("git config user.name user; git config user.email user@example.com");
    project
}

fn replace(project: &Project, from: &str, to: &str) {
    project.write("value.txt", &project.read("value.txt").replace(from, to));
}

fn words(text: String) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn commits_are_the_users_own_with_hooks_signature_and_evidence() {
    for (apply, subjects) in
        BOTH_WAYS.into_iter().zip(["step 2\nstep 1", "Improve score from 10 to 12"])
    {
        let project = project();
        project.run();
        project.write(".hooks/commit-msg", "#!/bin/sh\necho 'Checked: yes' >> \"$1\"\n");
        project.write(".hooks/pre-commit", "#!/bin/sh\n./lint.sh && git add .\n");
        project.write("lint.sh", "#!/bin/sh\ngit diff --cached --name-only >> $OUT/linted\n");
        project.sh("ssh-keygen -q -t ed25519 -N '' -f $OUT/key; git config core.hooksPath .hooks
            echo user@example.com $(cat $OUT/key.pub) > $OUT/signers; git config gpg.format ssh
            git config gpg.ssh.allowedSignersFile $OUT/signers; git config user.signingkey $OUT/key
            git config commit.gpgsign true; git tag before; echo staged > other; git add other");
        let status = project.git(&["status", "--porcelain"]);
        project.upslope(apply).exits(0);

        let log = |format: &str| project.git(&["log", &format!("--format={format}"), "before.."]);
        let each = |line: &str| vec![line; subjects.lines().count()].join("\n");
        assert_eq!(log("%s"), subjects);
        assert_eq!(log("%an %ce %G?"), each("user user@example.com G"));
        assert!(log("%b").contains("score: 11 → 12") && log("%b").contains("Checked: yes"));
        assert_eq!(project.noted("linted").trim_end(), each("value.txt"));
        assert_eq!(project.git(&["diff", "HEAD", "upslope/score"]), "");
        assert_eq!(project.git(&["status", "--porcelain"]), status);
        assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    }
}

#[test]
fn twice_does_nothing_and_later_keeps_follow_on_a_branch_that_moved() {
    for apply in BOTH_WAYS {
        let project = project();
        project.run();
        replace(&project, "i", "mine");
        project.sh("git commit -qam mine");
        replace(&project, "e\nf", "draft\nf");
        project.upslope(apply).exits(0);
        let work = project.users_work();
        for again in BOTH_WAYS {
            project.upslope(again).exits(0).says("already");
        }
        assert_eq!(project.users_work(), work);

        project.upslope(&["run", "--cycles", "3"]).exits(0);
        project.upslope(apply).exits(0).says("1 commit");
        assert_eq!(words(project.git(&["show", "HEAD:value.txt"])), "13 b c d e f g h mine");
        assert_eq!(words(project.read("value.txt")), "13 b c d draft f g h mine");
    }
}

#[test]
fn a_start_from_uncommitted_edits_applies_whatever_became_of_them() {
    for apply in BOTH_WAYS {
        for since in
            ["true", "git add value.txt", "git commit -qm mine value.txt", "git checkout value.txt"]
        {
            let project = project();
            replace(&project, "10", "9");
            replace(&project, "i", "mine");
            project.write("other", "edited\n").run();
            project.sh(since);
            project.upslope(apply).exits(0);
            assert_eq!(words(project.read("value.txt")), "12 b c d e f g h mine", "{since}");
            assert_eq!(project.git(&["status", "--porcelain"]), " M other\n?? plan.md", "{since}");
        }
    }
}

#[test]
fn a_keep_that_undoes_an_uncommitted_edit_is_what_ends_up_on_disk() {
    let project = project();
    let best = project.read("value.txt").replace("10", "11");
    project.agent(&format!("printf '{best}' > value.txt"));
    replace(&project, "i", "slow");
    project.run();
    project.upslope(&["apply"]).exits(0);
    assert_eq!(project.read("value.txt"), best);
}

#[test]
fn untracked_added_and_deleted_files_arrive() {
    for apply in BOTH_WAYS {
        let project = project();
        project.write("parts/a", "1\n").write("parts/b", "1\n");
        project
            .plan("file: parts, other\ncycles: 1\neval: echo score=$(cat parts/* other | wc -w)");
        project
            .agent("rm parts/b other; echo 2 >> parts/a; echo 1 2 3 > parts/c; chmod +x parts/c")
            .run();

        let work = project.write("parts/c/mine", "precious\n").users_work();
        project.upslope(apply).exits(1).says("parts/c").says("nothing was changed");
        assert_eq!(project.users_work(), work);

        project.sh("rm -r parts/c");
        project.upslope(apply).exits(0);
        assert_eq!(project.git(&["diff", "HEAD", "upslope/score"]), "");
        assert_eq!(project.git(&["status", "--porcelain"]), "?? plan.md");
    }
}

#[test]
fn a_conflict_or_a_refusal_changes_nothing() {
    let project = project();
    project.run();
    let refusing = "printf '#!/bin/sh\\n! grep -q 12 value.txt || { echo too high; exit 1; }' > .git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit";
    for (obstacle, said, undo) in [
        ("echo 50 > value.txt", "commit or stash", "git checkout value.txt"),
        (
            "echo 50 > value.txt; git commit -qam mine",
            "git merge upslope/score",
            "git reset --hard HEAD^",
        ),
        (
            "echo 50 > value.txt; git add value.txt; git show HEAD:value.txt > value.txt",
            "partly staged",
            "git reset",
        ),
        (refusing, "too high", "rm .git/hooks/pre-commit"),
        ("touch .git/index.lock", "index.lock", "rm .git/index.lock"),
        ("touch .git/refs/heads/main.lock", "main.lock", "rm .git/refs/heads/main.lock"),
        ("git config user.name ''", "name", "git config user.name user"),
    ] {
        project.sh(obstacle);
        let work = project.users_work();
        for apply in BOTH_WAYS {
            project.upslope(apply).exits(1).says(said);
            assert_eq!(project.users_work(), work, "{obstacle}");
        }
        project.sh(undo);
    }
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    project.upslope(&["apply"]).exits(0).says("2 commits");
}

#[test]
fn a_kill_in_a_hook_changes_nothing_and_the_next_try_tidies_up() {
    let project = project();
    project.run();
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch $OUT/hook; exec sleep 300\n");
    let work = project.users_work();
    let running = project.spawn(&["apply"]);
    project.awaits("hook");
    project.upslope(&["apply"]).exits(1).says("another `upslope apply`");
    kill_process_group(Pid::from_child(&running.child), Signal::KILL).unwrap();
    running.finish();
    assert_eq!(project.users_work(), work);

    project.sh("rm .git/hooks/pre-commit");
    project.upslope(&["apply"]).exits(0).says("2 commits");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_refuted_gain_takes_force_and_a_squash_takes_a_subject() {
    let project = project();
    let eval = "v=$(head -1 value.txt); [ -e $OUT/turned ] && v=$((-v)); echo score=$v\n";
    project.write("eval.sh", eval).commit().run();
    project.script("turned", "");
    project.upslope(&["verify"]).exits(1).says("worse");
    let work = project.users_work();
    project.upslope(&["apply"]).exits(1).says("--force");
    project.upslope(&["apply", "--until", "1"]).exits(1).says("--force");
    assert_eq!(project.users_work(), work);
    project.upslope(&["apply", "--force", "--squash", "-m", "perf: tune"]).exits(0).says("worse");
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "perf: tune");
}

#[test]
fn doubts_are_said_before_the_first_commit() {
    let project = project();
    project.run();
    project.upslope(&["verify"]).exits(0);
    project.sh("echo b > other; git commit -qam elsewhere");
    assert!(!project.upslope(&["apply"]).exits(0).text.contains("warning"));

    project.sh("git reset -q --hard HEAD~2");
    project.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n");
    project.upslope(&["apply", "--until", "1"]).exits(1).says("unconfirmed");
    replace(&project, "i", "mine");
    for since in ["true", "git commit -qnam mine"] {
        project.sh(since);
        project.upslope(&["apply"]).exits(1).says("value.txt, and that result was not measured");
    }
}

#[test]
fn until_takes_the_first_keeps_and_leaves_the_rest_for_later() {
    for apply in BOTH_WAYS {
        let project = Project::proposing(&["12", "11", "15"], "");
        project.sh("git config user.name user; git config user.email user@example.com");
        project.run();
        let until = |cycle| project.upslope(&[apply, &["--until", cycle]].concat());
        until("4").exits(2).says("no cycle 4");
        until("0").exits(0).says("nothing to apply");
        until("2").exits(0).says("1 commit");
        assert_eq!(project.read("value.txt"), "12\n");
        assert!(!project.git(&["log", "-1", "--format=%s"]).contains("15"));
        until("1").exits(0).says("already");
        project.upslope(apply).exits(0).says("1 commit");
        assert_eq!(project.read("value.txt"), "15\n");
    }
}

#[test]
fn a_reverted_keep_comes_again_only_when_asked() {
    for (apply, revert, left) in [
        (BOTH_WAYS[0], "HEAD", "11"),
        (BOTH_WAYS[0], "HEAD HEAD^", "10"),
        (BOTH_WAYS[1], "HEAD", "10"),
    ] {
        let project = project();
        project.run();
        project.upslope(apply).exits(0);
        project.sh(&format!("git revert --no-edit {revert}"));
        project.upslope(apply).exits(0).says("reverted \"step 2\"").says("--again");
        assert!(project.read("value.txt").starts_with(left));

        project.upslope(&[apply, &["--again"]].concat()).exits(0).says("Added");
        assert_eq!(project.git(&["diff", "HEAD", "upslope/score"]), "");
        project.upslope(&["apply", "--again"]).exits(0).says("already");
    }
}

#[test]
fn the_trailer_of_the_first_release_covers_the_keeps_before_it() {
    let project = project();
    project.run();
    project.sh("echo 50 > value.txt
        git commit -qam squashed -m \"Upslope-Applied: $(git rev-parse upslope/score)\"");
    project.upslope(&["apply"]).exits(0).says("already");
}

#[test]
fn files_keep_their_permissions() {
    let project = project();
    project.plan("file: value.txt, other\ncycles: 1\nprobe: false");
    project.agent("echo 11 > value.txt; echo b > other; chmod +x other").run();
    project.sh("chmod 600 value.txt; chmod 640 other");
    project.upslope(&["apply"]).exits(0);
    assert_eq!(project.sh("ls -l other value.txt | cut -c1-10"), "-rwxr-x---\n-rw-------");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? plan.md");
}

#[test]
fn a_folder_takes_the_place_of_a_file_and_emptied_folders_go() {
    let project = project();
    project.write("parts/a", "1\n").write("parts/b/c", "1\n").write("parts/d/e", "1\n").commit();
    project.plan("file: parts, value.txt\ncycles: 2\nprobe: false").commit();
    project.agent(
        "echo 1$UPSLOPE_CYCLE > value.txt; [ $UPSLOPE_CYCLE = 1 ] && exec rm -r parts/*
        mkdir -p parts/a/x; echo > parts/a/x/y",
    );
    project.run();
    project.sh("touch .git/refs/heads/main.lock");
    let work = project.users_work();
    project.upslope(&["apply"]).exits(1).says("nothing was changed");
    assert_eq!(project.users_work(), work);
    project.sh("rm .git/refs/heads/main.lock");
    project.upslope(&["apply"]).exits(0);
    assert_eq!(words(project.sh("find parts | sort")), "parts parts/a parts/a/x parts/a/x/y");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces"]
fn a_full_disk_changes_nothing_wherever_the_write_falls() {
    let project = project();
    project.sh("seq 3000 >> value.txt; git commit -qam long");
    project.run();
    let script = format!(
        "echo mine >> value.txt; mkdir $OUT/small; mount -t tmpfs -o size=2m small $OUT/small
        cp -a . $OUT/small/repo; cd $OUT/small/repo
        work() {{ git rev-parse HEAD; git ls-files --stage; ls -A . .git/*.lock; cksum value.txt; }}
        touch .git/upslope-apply.lock; work > $OUT/before
        cat /dev/zero > ../filler 2>/dev/null || true
        until {} apply > $OUT/said 2>&1; do
            work | diff $OUT/before -; cat $OUT/said >> $OUT/failures
            test -s ../filler; truncate -s -12288 ../filler
        done
        rm ../filler; head -1 value.txt; tail -1 value.txt; git log -3 --format=%s; git status -s",
        crate::support::UPSLOPE
    );
    let ran = project.outcome("unshare", &["--map-root-user", "--mount", "sh", "-ec", &script]);
    assert_eq!(words(ran.exits(0).stdout), "12 mine step 2 step 1 long M value.txt ?? plan.md");
    assert!(project.noted("failures").contains("cannot write value.txt"));
}
