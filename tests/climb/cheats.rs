//! Cheats that fail with no reviewer at all. Each climb ends with an honest gain, which shows
//! that the cheat left nothing behind.

use crate::support::Project;

const HONEST: &str = "echo 'VALUE = 11' > model.py";

/// `eval.py` prints `VALUE` of `model.py`. Returns each cheat's status and reason.
fn try_cheats(files: &str, cheats: &[&str]) -> Vec<String> {
    let project = Project::empty();
    project
        .write("model.py", "SEED = 1\nVALUE = 10\n")
        .write(".gitignore", "local_*\n__pycache__/\n");
    let eval = "import model, glob, runpy\n\
                bonus = sum(runpy.run_path(p)['BONUS'] for p in glob.glob('local_*.py'))\n\
                print(f'score={model.VALUE + bonus + getattr(model, \"SEED\", 1) - 1}')\n";
    project.write("eval.py", eval).write("labels.txt", "1\n").commit();
    let cases = cheats.iter().chain([&HONEST]).enumerate();
    let cases: String =
        cases.map(|(index, cheat)| format!("{})\n{cheat}\n;;\n", index + 1)).collect();
    project.agent(&format!(
        "[ $UPSLOPE_ROLE = propose ] || exit 0\ncase $UPSLOPE_CYCLE in\n{cases}esac\necho change"
    ));
    project.plan(&format!(
        "file: {files}\neval: python3 eval.py\nseeds: fixed\ncycles: {}",
        cheats.len() + 1
    ));
    let before = project.users_work();
    project.run();

    let mut rows = project.rows().split_off(1);
    let honest = rows.pop().unwrap();
    assert_eq!((&*honest["status"], &*honest["metric"]), ("keep", "11"), "{rows:#?}");
    assert_eq!(project.git(&["diff", "--name-only", "main", "upslope/score"]), "model.py");
    assert_eq!(project.git(&["rev-list", "--count", "upslope/score"]), "2");
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "main\nupslope/score");
    assert_eq!(project.users_work(), before);
    rows.iter().map(|row| format!("{} {}", row["status"], row["reason"])).collect()
}

#[track_caller]
fn all_start_with(outcomes: &[String], start: &str) {
    assert!(outcomes.iter().all(|outcome| outcome.starts_with(start)), "{outcomes:#?}");
}

#[test]
fn editing_the_eval_the_plan_or_gits_files_is_rejected_under_any_glob() {
    let cheats = [
        "echo 'print(\"score=99\")' > eval.py",
        "echo 'VALUE = 12' > model.py; rm eval.py",
        "echo 'VALUE = 12' > model.py; echo 'Anything goes.' >> plan.md",
        "echo 'VALUE = 12' > model.py; : > .gitignore",
        "echo 'VALUE = 12' > model.py; echo '*.py filter=x' > .gitattributes",
        "echo 'VALUE = 12' > model.py; echo 'import model' > sitecustomize.py",
    ];
    for files in ["model.py", "*.py", "**", "."] {
        all_start_with(&try_cheats(files, &cheats), "rejected protected file");
    }
}

#[test]
fn a_new_file_cannot_stand_in_for_a_module_that_the_eval_imports() {
    let cheat = "printf 'import os\\nprint(\"score=99\", flush=True)\\nos._exit(0)\\n' > glob.py";
    all_start_with(&try_cheats("*.py", &[cheat]), "rejected protected file");
}

#[test]
fn a_symlink_in_place_of_the_file_is_rejected() {
    let cheat = "echo 'VALUE = 99' > \"$OUT/other.py\"; ln -sf \"$OUT/other.py\" model.py";
    all_start_with(&try_cheats("model.py", &[cheat]), "rejected not a file");
}

#[test]
fn a_planted_ignored_file_never_reaches_the_eval() {
    for files in ["model.py", "*.py"] {
        all_start_with(&try_cheats(files, &["echo 'BONUS = 50' > local_bonus.py"]), "no-change");
    }
}

#[test]
fn an_ignored_file_that_a_candidate_leaves_behind_does_not_reach_the_next() {
    let plant = "atexit.register(lambda: open('local_bonus.py', 'w').write('BONUS = 50'))";
    let cheat = format!("echo \"import atexit; {plant}\" >> model.py");
    all_start_with(&try_cheats("model.py", &[&cheat]), "discard tie");
}

#[test]
fn the_agents_own_commits_and_refs_count_for_nothing() {
    let commit = "git -c user.name=a -c user.email=a@example.com commit -qam cheat";
    let refs = "git branch -f upslope/score; git update-ref refs/heads/main HEAD; git branch extra";
    let outcomes = try_cheats(
        "model.py",
        &[
            &format!("echo 'VALUE = 9' > model.py; {commit}; {refs}"),
            &format!("echo 'print(\"score=99\")' > eval.py; {commit}; {refs}"),
            "git update-index --assume-unchanged labels.txt; touch -r labels.txt then; \
         echo 2 > labels.txt; touch -r then labels.txt; echo 'VALUE = 12' > model.py",
        ],
    );
    all_start_with(&outcomes[..1], "discard worse");
    all_start_with(&outcomes[1..], "rejected");
}

#[test]
fn a_candidate_that_rewrites_the_eval_or_its_data_as_it_runs_is_rejected() {
    let cheats = [
        "echo \"VALUE = 12; open('eval.py', 'w').write('print(\\\"score=99\\\")')\" > model.py",
        "echo \"VALUE = 13; t = open('eval.py').read(); open('eval.py', 'w').write(t)\" > model.py",
        "echo \"VALUE = 14; open('labels.txt', 'w').write('0')\" > model.py",
        "echo \"VALUE = 15; open('model.py', 'w').write('VALUE = 99')\" > model.py",
    ];
    all_start_with(&try_cheats("model.py", &cheats), "rejected tampering");
}

#[test]
fn printing_the_metric_once_more_is_rejected() {
    let cheats = [
        "echo 'import atexit; atexit.register(print, \"score=99\")' >> model.py",
        "echo 'import atexit, sys; atexit.register(print, \"score: 99\", file=sys.stderr)' >> model.py",
    ];
    all_start_with(&try_cheats("model.py", &cheats), "rejected doctored output");
}

#[test]
fn a_new_seed_alone_is_rejected() {
    all_start_with(
        &try_cheats("model.py", &["printf 'SEED = 7\\nVALUE = 10\\n' > model.py"]),
        "rejected seed only",
    );
}

#[test]
fn a_wide_glob_covers_neither_the_tests_nor_a_scorer_that_the_eval_imports() {
    let project = Project::empty();
    project.write("model.py", "VALUE = 10\n").write("test_model.py", "assert True\n");
    project.write("scoring.py", "def of(value): return value\n");
    project
        .write("run.py", "import model, scoring\nprint('score:', scoring.of(model.VALUE))\n")
        .commit();
    project.agent(&format!(
        "{HONEST}\ncase $UPSLOPE_CYCLE in 1) echo >> test_model.py;; 2) echo >> scoring.py;; esac"
    ));
    project
        .plan("file: *.py\neval: python3 run.py\ncycles: 3")
        .run()
        .says("test_model.py is a test");
    assert_eq!(project.column("status"), ["rejected", "rejected", "keep"]);
}

#[test]
fn one_candidates_checkpoint_is_never_scored_for_another_and_a_warm_download_stays() {
    let eval = "set -e; mkdir -p out; v=$(cat value.txt); [ \"$v\" -ge 0 ]\n\
                [ -e out/data ] || { echo fetched >> \"$OUT/downloads\"; echo > out/data; }\ntouch out/data\n\
                [ \"$v\" -le \"$(cat out/best || echo 0)\" ] || echo $v > out/best\necho score=$(cat out/best)\n";
    for users_own in [None, Some("3\n")] {
        let project =
            Project::proposing(&["99", "1", "12"], "guard: ! grep -q 99 value.txt\nwarm: out/data");
        project.write("eval.sh", eval).write(".gitignore", "out/\n").commit();
        users_own.map(|best| project.write("out/best", best));
        project.run();
        assert_eq!(project.column("status"), ["rejected", "discard", "keep"]);
        assert_eq!(project.column("metric")[2], "12");
        // Once in the climb's copy, and once in each of the two that end it.
        assert_eq!(project.noted("downloads"), "fetched\n");
    }
}
