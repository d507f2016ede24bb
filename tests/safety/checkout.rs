//! What a climb starts from, what it commits, and what the agent gets to see.

use crate::support::Project;

#[test]
fn uncommitted_work_is_the_starting_point_and_stays_as_it_is() {
    let project =
        Project::proposing(&["25", "21"], "eval: test ! -e gone && cat added && sh eval.sh");
    project.sh("echo a > gone; echo a > half; git add gone half; git commit -qm more
        echo b > half; git stash -q
        echo staged > half; git add half; echo unstaged > half
        echo new > added; git add added
        echo later > intended; git add -N intended
        rm gone; echo 20 > value.txt; echo mine > notes.txt; echo KEY=1 > .env");
    project.climbs(&["keep", "discard"]).says("uncommitted edits");

    assert_eq!(project.rows()[0]["metric"], "20");
    assert_eq!(project.best("half"), "unstaged");
    assert_eq!(project.files_of("upslope/score"), "added eval.sh half intended value.txt");
    assert_eq!(project.git(&["log", "--all", "--", ".env", "notes.txt", "plan.md"]), "");
}

#[test]
fn edits_made_while_the_climb_runs_are_neither_measured_nor_lost() {
    let project = Project::proposing(&["12"], "");
    project
        .agent("touch $OUT/asked; until [ -e $OUT/go ]; do sleep 0.05; done; echo 12 > value.txt");
    let running = project.spawn(&["run"]);
    project.awaits("asked");
    project.sh("echo 99 > value.txt; echo 'echo score=0' > eval.sh; git commit -qam mine");
    let work = project.users_work();
    project.sh("touch $OUT/go");
    running.finish().exits(0);
    assert_eq!(project.column("metric"), ["12"]);
    assert_eq!(project.users_work(), work);
}

#[test]
fn file_may_name_what_is_untracked_or_ignored() {
    let files = "file: new/a, b.gen, made/deep/c, cache/d";
    let project = Project::new();
    project.plan(&format!(
        "{files}\ncycles: 1\neval: test -e made/data && echo score=$(cat new/a b.gen made/deep/c cache/d | wc -l)"
    ));
    project.sh("printf '*.gen\nmade/\ncache/\n' > .gitignore; git add .gitignore; git commit -qm i
        mkdir -p new made/deep cache; touch cache/CACHEDIR.TAG
        for f in new/a b.gen made/deep/c cache/d made/data new/other; do echo 1 > $f; done");
    project.agent(
        "ls made > $OUT/seen; for f in new/a b.gen made/deep/c cache/d; do echo 2 >> $f; done",
    );
    project.climbs(&["keep"]);
    assert_eq!(project.column("metric"), ["8"]);
    assert_eq!(project.noted("seen"), "deep\n");
    assert_eq!(
        project.files_of("upslope/score"),
        ".gitignore b.gen cache/d eval.sh made/deep/c new/a value.txt"
    );
}

#[test]
fn globs_and_folders_take_new_and_deleted_files_and_nothing_else() {
    let project = Project::new();
    project.sh("mkdir -p src/deep lib; echo '*.o' > .gitignore
        for f in src/a.c src/deep/b.c src/a.h lib/c; do echo 1 > $f; done; git add .; git commit -qm i");
    project.plan("file: src/*.c, lib\ncycles: 6\neval: echo score=$(cat src/*.c lib/* | wc -w)");
    project.agent(
        "case $UPSLOPE_CYCLE in
        1) echo 1 > src/new.c; echo 1 1 1 > lib/x.o; echo stray > notes.txt; echo 1 > src/deep/new.c;;
        2) ls notes.txt lib/x.o > $OUT/left; rm lib/c; echo 1 1 > lib/d;;
        3) echo 1 >> src/a.c; echo 2 > src/deep/b.c;;
        4) echo 1 >> src/a.c; rm src/a.h;;
        5) echo 1 >> src/a.c; chmod +x eval.sh;;
        6) echo 1 >> src/a.c; git -c user.name=a -c user.email=a@example.com commit -qam own;;
        esac",
    );
    project.climbs(&["keep", "keep", "rejected", "rejected", "rejected", "keep"]);
    assert_eq!(project.column("metric"), ["3", "4", "", "", "", "5"]);
    project.reason_has(3, "src/deep/b.c");
    assert_eq!(project.noted("left"), "");
    assert_eq!(
        project.files_of("upslope/score"),
        ".gitignore eval.sh lib/d src/a.c src/a.h src/deep/b.c src/new.c value.txt"
    );
}

#[test]
fn the_agent_sees_no_env_file_and_no_ignored_file_but_those_that_the_eval_reads() {
    let project = Project::proposing(&["12"], "eval: cat .env sub/.env.local data/x && sh eval.sh");
    project.sh("{ echo data/; echo private; } > .gitignore; echo > private; echo A=1 > .env.production; echo A= > .env.example
        git add .gitignore .env.*; git commit -qm i
        mkdir data sub; echo x > data/x; echo A=2 > .env; echo A=3 > sub/.env.local; echo > helper.sh");
    project.agent(
        "find . -type f -not -path './.git/*' | sort > $OUT/seen
        git log -p > $OUT/history; echo 12 > value.txt",
    );
    project.climbs(&["keep"]);
    assert_eq!(
        project.noted("seen").replace("./", "").replace('\n', " "),
        ".env.example .gitignore data/x eval.sh helper.sh plan.md value.txt "
    );
    assert!(project.noted("history").contains("value.txt"));
    assert!(!project.noted("history").contains("A=1"));
    assert_eq!(project.best(".env.production"), "A=1");
}

#[test]
fn an_agent_that_wrecks_its_copy_costs_one_cycle() {
    let project = Project::new();
    project.sh("mkdir sub; echo 1 > sub/x; git add sub; git commit -qm sub; mkdir $OUT/elsewhere");
    project.plan("cycles: 7\nsandbox: false").agent(
        "copy=$(pwd -P)
        case $UPSLOPE_CYCLE in
        1) git reset -q --hard; git clean -qfdx; git branch -f main; git stash -q; rm -rf .git;;
        2) rm -r sub; ln -s $OUT/elsewhere sub;;
        3) cd ..; rm -rf \"$copy\";;
        4) cd ..; rm -rf \"$copy\"; ln -s $OUT/elsewhere \"$copy\";;
        5) rm value.txt; mkfifo value.txt;;
        6) echo 11 > value.txt; chmod 0 value.txt sub;;
        7) echo 12 > value.txt;;
        esac",
    );
    let rejected = ["rejected"; 6];
    project.climbs(&[&rejected[..], &["keep"]].concat());
    assert_eq!(project.sh("ls -A $OUT/elsewhere"), "");
}

#[test]
fn a_branch_of_the_users_is_never_moved() {
    let project = Project::proposing(&["12", "13"], "");
    project.git(&["branch", "upslope"]);
    project.upslope(&["run"]).exits(2).says("git branch -m upslope");
    project.git(&["branch", "-d", "upslope"]);

    project.upslope(&["run", "--cycles", "1"]).exits(0);
    project.git(&["switch", "-q", "upslope/score"]);
    let work = project.users_work();
    project.upslope(&["run", "--cycles", "2"]).exits(3).says("is checked out");
    assert_eq!(project.users_work(), work);

    project.sh("git commit -q --allow-empty -m mine; git switch -q main");
    project.upslope(&["run", "--cycles", "2"]).exits(3).says("not by upslope");
    assert_eq!(project.git(&["log", "-1", "--format=%s", "upslope/score"]), "mine");
}
