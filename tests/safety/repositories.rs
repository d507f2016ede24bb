//! Repositories of every make: each gets a climb, and then `apply`.

use crate::support::Project;

/// `script` turns the plain project into the kind to try.
fn project_after(script: &str, lines: &str) -> Project {
    let project = Project::proposing(&["12", "11", "15"], lines);
    project.sh(script);
    project
}

#[track_caller]
fn climb_and_apply(project: &Project) {
    project.climbs(&["keep", "discard", "keep"]);
    project.sh("git config user.name test; git config user.email test@example.com");
    let status = project.git(&["status", "--porcelain"]);
    project.upslope(&["apply"]).exits(0);
    assert_eq!(project.read("value.txt").trim(), "15");
    assert_eq!(project.git(&["log", "-2", "--format=%s"]), "set 15\nset 12");
    assert_eq!(project.git(&["status", "--porcelain"]), status);
    project.git(&["fsck", "--strict"]);
}

const AGAIN: &str = "git add eval.sh value.txt; git commit -qm start";

#[test]
fn sha256() {
    climb_and_apply(&project_after(
        &format!("rm -rf .git; git init -q --object-format=sha256; {AGAIN}"),
        "",
    ));
}

#[test]
#[ignore = "needs git 2.45 or later"]
fn reftable() {
    climb_and_apply(&project_after(
        &format!("rm -rf .git; git init -q --ref-format=reftable; {AGAIN}"),
        "",
    ));
}

#[test]
fn shallow_and_partial() {
    climb_and_apply(&project_after(
        "git commit -q --allow-empty -m second; git config uploadpack.allowFilter true
        git clone -q --depth 1 --filter=blob:none \"file://$PWD\" $OUT/clone
        mv .git $OUT/origin; mv $OUT/clone/.git .; git remote set-url origin file://$OUT/origin",
        "eval: git log && sh eval.sh",
    ));
}

#[test]
fn sparse_with_a_sparse_index() {
    let project = project_after(
        "mkdir far; echo > far/x; git add far; git commit -qm far; git sparse-checkout set --sparse-index near",
        "eval: test ! -e far && sh eval.sh",
    );
    climb_and_apply(&project);
    assert_eq!(project.files_of("upslope/score"), "eval.sh far/x value.txt");
    assert_eq!(project.files_of("HEAD"), "eval.sh far/x value.txt");
    assert!(!project.root.join("far").exists());
}

#[test]
fn a_detached_head_and_a_split_index() {
    climb_and_apply(&project_after("git switch -q --detach; git update-index --split-index", ""));
}

#[test]
fn the_local_content_of_a_marked_file_is_measured_but_never_committed() {
    for (flag, mark) in [("--assume-unchanged", "h"), ("--skip-worktree", "S")] {
        let project = project_after(
            &format!(
                "echo none > site.txt; git add site.txt; git commit -qm site
                git update-index {flag} site.txt value.txt; echo private > site.txt"
            ),
            "file: *.txt\neval: grep private site.txt && sh eval.sh",
        );
        climb_and_apply(&project);
        assert_eq!(project.git(&["ls-files", "-v", "value.txt"]), format!("{mark} value.txt"));

        project.agent("echo 20 > value.txt; echo more >> site.txt");
        project.upslope(&["run", "--cycles", "4"]).exits(0);
        project.reason_has(4, "site.txt");
        project.upslope(&["run", "--fresh", "--file", "site.txt"]).exits(2).says("update-index");
        assert!(!project.git(&["log", "--all", "--patch"]).contains("+private"));
    }
}

#[test]
fn a_sparse_partial_clone_merges_without_the_files_that_it_lacks() {
    let project = project_after(
        "mkdir far; echo away > far/x; git add far; git commit -qm far
        git config uploadpack.allowFilter true
        git clone -q --sparse --filter=blob:none \"file://$PWD\" $OUT/clone
        rm -rf .git far; mv $OUT/clone/.git .; git remote set-url origin file://$OUT/nowhere
        git rev-list --objects --missing=print HEAD | grep '^?'",
        "",
    );
    climb_and_apply(&project);
    assert_eq!(project.files_of("HEAD"), "eval.sh far/x value.txt");
}

#[test]
fn a_keep_follows_a_file_that_was_renamed() {
    let project =
        project_after("git config user.name test; git config user.email t@example.com", "");
    project.run();
    project.sh("git mv value.txt score.txt; git commit -qm renamed");
    project.upslope(&["apply"]).exits(0).says("not measured");
    assert_eq!(project.read("score.txt"), "15\n");
}

#[test]
fn too_old_a_git_is_named() {
    let mut project = project_after("", "");
    let old = "#!/bin/sh\ncase $* in *version) echo git version 2.30.2;; *) printf '%s\\n' --path-format=absolute $PWD .git .git '';; esac\n";
    project.write("bin/git", old);
    project.env.push(("PATH".into(), format!("{}/bin:/bin:/usr/bin", project.root.display())));
    project.upslope(&["run"]).exits(1).says("2.30.2 is too old").says("2.31");
}

#[test]
fn gc_at_any_moment_costs_nothing() {
    let project = project_after("echo 9 > value.txt", "");
    project.plan("eval: git cat-file -p HEAD >/dev/null && sh eval.sh\ncycles: 12");
    project.agent("echo $((UPSLOPE_CYCLE % 2 * (10 + UPSLOPE_CYCLE))) > value.txt");
    let mut running = project.spawn(&["run"]);
    while running.child.try_wait().unwrap().is_none() {
        project.outcome("git", &["gc", "--quiet", "--prune=now"]);
    }
    running.finish().exits(0);
    assert_eq!(project.column("status"), ["keep", "discard"].repeat(6));
    project.sh("git gc -q --prune=now; git fsck --strict");
    for commit in project.column("commit") {
        project.git(&["show", &commit]);
    }
}

#[test]
fn a_moved_repository_halts_and_goes_on_in_its_new_place() {
    let mut project = project_after("echo TOKEN=x > .env", "");
    project.agent(
        "[ $UPSLOPE_CYCLE = 1 ] || { touch $OUT/at; until [ -e $OUT/go ]; do sleep 0.05; done; }
        echo 1$UPSLOPE_CYCLE > value.txt",
    );
    let running = project.spawn(&["run"]);
    project.awaits("at");
    let (old, new) = (project.root.clone(), project.root.with_file_name("moved"));
    std::fs::rename(&old, &new).unwrap();
    (project.root, project.folder) = (new.clone(), new);
    project.script("go", "");
    running.finish().exits(3).says("was moved");
    assert!(!old.exists());

    project.run();
    assert_eq!(project.column("status"), ["keep"; 3]);
    project.upslope(&["clean"]).exits(0).says("whose repository is gone");
    assert_eq!(project.sh("find $HOME/.cache -name .env"), "");
}

#[test]
fn clean_drops_the_attempts_only_when_asked_and_the_climb_goes_on() {
    let project = Project::proposing(&["12", "11", "15"], "");
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    let is_there = || {
        project.sh("git gc -q --prune=now");
        project.outcome("git", &["show", &project.column("commit")[1]]).code == Some(0)
    };
    project.upslope(&["clean"]).exits(0);
    assert!(is_there());
    project.upslope(&["clean", "--attempts"]).exits(0).says("1 attempt");
    assert!(!is_there());
    project.upslope(&["show", "2"]).exits(0).says("set 11");
    project.upslope(&["run", "--cycles", "3"]).exits(0);
    assert_eq!(project.best("value.txt"), "15");
}

#[test]
fn a_linked_worktree() {
    let mut project = project_after("git worktree add -q ../linked; mv plan.md ../linked", "");
    project.folder = project.root.with_file_name("linked");
    climb_and_apply(&project);
    assert_eq!(project.git(&["show", "main:value.txt"]), "10");
}

#[test]
fn an_unborn_head() {
    let project = project_after("rm -rf .git; git init -q", "");
    project.climbs(&["keep", "discard", "keep"]);
    assert_eq!(project.files_of("upslope/score"), "value.txt");
    project.upslope(&["apply"]).exits(1).says("commit your files");
    project
        .sh(&format!("{AGAIN}; git config user.name test; git config user.email test@example.com"));
    project.upslope(&["apply"]).exits(0);
    assert_eq!(project.read("value.txt"), "15\n");
}

#[test]
fn a_subfolder_of_a_monorepo_with_any_letters() {
    let mut project = project_after(
        "mkdir -p 'äpps/模型 [1]' common; echo > common/x; mv eval.sh value.txt plan.md 'äpps/模型 [1]'
        git add -A . ':!*plan.md'; git commit -qm moved",
        "file: *.txt\neval: cat ../../common/x && sh eval.sh",
    );
    project.folder = project.root.join("äpps/模型 [1]");
    climb_and_apply(&project);
}

#[test]
fn a_submodule_with_uncommitted_edits() {
    let project = project_after(
        "git init -q $OUT/lib; (cd $OUT/lib; echo old > x; git add x; git commit -qm lib)
        git -c protocol.file.allow=always submodule -q add $OUT/lib lib; git commit -qm lib
        echo edited > lib/x",
        "eval: grep edited lib/x && sh eval.sh",
    );
    climb_and_apply(&project);

    project.sh("cd lib; git commit -qam moved; rm -r $HOME/.cache");
    project.agent("echo 20 > value.txt; echo more >> lib/x");
    project.upslope(&["run", "--cycles", "4"]).exits(0);
    project.reason_has(4, "outside file: changed lib/x");
}

#[test]
fn clean_and_smudge_filters() {
    let project = project_after(
        "git config filter.code.clean 'tr 0-9 a-j'; git config filter.code.smudge 'tr a-j 0-9'
        git config filter.code.required true; echo 'value.txt filter=code' > .gitattributes
        git add .gitattributes; git add --renormalize value.txt; git commit -qm coded",
        "",
    );
    climb_and_apply(&project);
    assert_eq!(project.best("value.txt"), "bf");
}

#[test]
fn autocrlf_gives_a_candidate_the_line_ends_of_the_checkout() {
    for (ending, checkout) in [("\r\n", "rm value.txt; git checkout -q value.txt"), ("\n", "")] {
        let bytes = 2 + ending.len();
        let project = project_after(
            &format!("git config core.autocrlf true; {checkout}"),
            &format!("eval: test $(wc -c < value.txt) -eq {bytes} && sh eval.sh"),
        );
        project.agent(&format!("printf '1%s{ending}' $UPSLOPE_CYCLE > value.txt"));
        project.climbs(&["keep"; 3]);
        assert_eq!(project.git(&["cat-file", "-s", "upslope/score:value.txt"]), "3");
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs() {
    let project = project_after(
        "git lfs install >/dev/null; git lfs track value.txt '*.bin'; echo weights > w.bin
        git add .gitattributes w.bin; git add --renormalize value.txt; git commit -qm lfs",
        "eval: grep weights w.bin && sh eval.sh",
    );
    climb_and_apply(&project);
    assert!(project.best("value.txt").contains("oid sha256:"));
}

#[test]
fn no_hook_runs_and_nothing_is_signed_and_no_identity_is_needed() {
    let project = project_after(
        "printf '#!/bin/sh\necho $0 >> %s/ran; exit 1\n' $OUT > $OUT/trap; chmod +x $OUT/trap
        echo 9 > value.txt; echo > secret; git add secret
        for hook in pre-commit commit-msg post-commit post-checkout post-index-change \
            reference-transaction; do cp $OUT/trap .git/hooks/$hook; done
        git config --global user.useConfigOnly true; git config --global commit.gpgsign true
        git config --global gpg.program $OUT/trap; git config core.fsmonitor $OUT/trap",
        "hide: secret",
    );
    project.run();
    project.upslope(&["run", "--fresh"]).exits(0);
    assert_eq!(project.column("status"), ["keep", "discard", "keep"]);
    assert_eq!(project.noted("ran"), "");
}

#[test]
fn an_inherited_git_dir_leads_neither_upslope_nor_an_agent_astray() {
    let mut project = project_after("git init -q $OUT/other", "sandbox: false");
    project.agent("echo 1$UPSLOPE_CYCLE > value.txt; git add value.txt");
    let other = || format!("{}/other/.git", project.out.display());
    let inherited = [("GIT_DIR", other()), ("GIT_INDEX_FILE", other() + "/index")];
    let before = project.sh("find $OUT/other -type f | sort");
    project.env.extend(inherited.map(|(name, value)| (name.to_owned(), value)));
    project.run();
    project.env.clear();
    assert_eq!(project.best("value.txt"), "13");
    assert_eq!(project.sh("find $OUT/other -type f | sort"), before);
}
