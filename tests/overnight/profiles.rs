//! Profiles in the prompt, and the logs of a crash.

use crate::scripts::{has, lacks, project};
use crate::support::{EVAL, Project};

#[test]
fn the_plans_profile_runs_once_on_each_best_and_leaves_nothing_for_a_measurement() {
    let agent = r#"case $UPSLOPE_CYCLE in
        1) echo 20 > value.txt; "$UPSLOPE_TOOL" profile > "$OUT/own" ;;
        2) echo 5 > value.txt ;;
    esac"#;
    let project = project(agent, "cycles: 3\nagents: 1\nprofile: sh profile.sh");
    let profile = r#"set -e; cat built >> "$OUT/profiled"; echo "hot spot of $(cat built)"
        seq 9000 | tr 0-9 a-j; printf '\177ELF' > instrumented.o"#;
    let eval = format!("[ ! -e instrumented.o ] || exit 1\ncp value.txt built\n{EVAL}");
    project.write("profile.sh", profile).write("eval.sh", &eval).commit().run();
    has(&project.noted("propose-1.txt"), &["hot spot of 10", "`profile` shows"]);
    has(&project.noted("own"), &["hot spot of 20", "Time left"]);
    has(&project.noted("propose-3.txt"), &["hot spot of 20", "lines left out"]);
    assert!(project.noted("propose-3.txt").len() < 10_000);
    assert_eq!(project.column("status"), ["keep", "discard", "no-change"]);
    project.upslope(&["run", "--cycles", "4"]).exits(0);
    has(&project.noted("propose-4.txt"), &["hot spot of 20"]);
    assert_eq!(project.noted("profiled"), "10\n20\n20\n");
}

#[test]
fn a_profile_that_fails_costs_one_warning_and_no_cycle() {
    let project = project("gain", "cycles: 3\nagents: 1\nprofile: echo no such tool; exit 9");
    assert_eq!(project.run().text.matches("no such tool").count(), 1);
    assert_eq!(project.column("status"), ["keep"; 3]);
    lacks(&project.noted("propose-3.txt"), &["Where the time goes"]);
}

/// The first prompt of a climb of `file`, whose agent profiles its edit.
fn first_prompt(files: &[(&str, &str)], lines: &str) -> (String, Project) {
    let agent = r#""$UPSLOPE_TOOL" profile > "$OUT/own" 2>&1; true"#;
    let project =
        project(agent, &format!("cycles: 1\nprobe: false\nfile: {}\n{lines}", files[0].0));
    for (path, text) in files {
        project.write(path, text);
    }
    project.commit().run();
    (project.noted("propose-1.txt"), project)
}

const PYTHON: [(&str, &str); 2] = [
    (
        "src/work.py",
        "def crunch(n):\n    total = 0\n    for i in range(n):\n        total += i * i\n",
    ),
    ("bench.py", "import sys, work\nwork.crunch(int(sys.argv[1]))\nprint('score=1')\n"),
];

#[test]
fn python_is_profiled_unasked_unless_the_plan_says_none() {
    let eval = "eval: PYTHONPATH=src python3 bench.py 300000";
    let (prompt, project) = first_prompt(&PYTHON, eval);
    has(&prompt, &["Where the time goes", "crunch (src/work.py"]);
    has(&project.noted("own"), &["Wall time"]);
    let (prompt, project) = first_prompt(&PYTHON, &format!("{eval}\nprofile: none"));
    lacks(&prompt, &["Where the time goes", "`profile`"]);
    has(&project.noted("own"), &["there is no tool `profile`"]);
}

#[test]
#[ignore = "needs py-spy"]
fn py_spy_names_the_hot_line() {
    // py-spy does not follow a shim, such as pyenv's.
    let python = "$(python3 -c 'import sys; print(sys.executable)')";
    let eval = &format!("eval: PYTHONPATH=src {python} bench.py 15000000");
    // It also loses a process that it first sees between fork and exec, and cProfile then serves.
    let mut prompts = (0..4).map(|_| first_prompt(&PYTHON, eval).0);
    let prompt = prompts.find(|prompt| prompt.contains("By py-spy")).expect("py-spy works");
    has(&prompt, &["crunch (src/work.py:4): total += i * i"]);
}

#[test]
#[ignore = "needs Go"]
fn pprof_names_the_hot_function() {
    let code =
        "package fib\nfunc Fib(n int) int { if n < 2 { return n }; return Fib(n-1) + Fib(n-2) }\n";
    let bench = "package fib\nimport \"testing\"\nfunc BenchmarkFib(b *testing.B) { Fib(38) }\n";
    let files = [("fib.go", code), ("fib_test.go", bench), ("go.mod", "module fib\n")];
    let eval = "eval: go test -vet off -bench . -benchtime 1x > /dev/null && echo score=1";
    has(&first_prompt(&files, eval).0, &["By pprof", "%  fib.Fib"]);
}

#[test]
#[ignore = "needs perf, and a kernel that allows it"]
fn perf_names_the_hot_function_and_not_the_compiler() {
    let code = "void crunch(void) { for (volatile int i = 0; i < 200000000; i++); }\n\
                int main(void) { crunch(); }\n";
    let prompt = first_prompt(&[("a.c", code)], "eval: cc a.c -o app && ./app && echo score=1").0;
    has(&prompt, &["By perf", "crunch in app"]);
    lacks(&prompt, &["cc1"]);
}

#[test]
fn a_crash_that_went_to_a_file_reaches_the_fix_call_and_the_row() {
    for eval in [
        "sh train.sh > run.log 2>&1; grep score run.log",
        "log=$TMPDIR/train.err; sh train.sh 2> $log || true",
    ] {
        let project = project("echo bad > value.txt", &format!("cycles: 1\neval: {eval}"));
        let train = format!(
            "grep -q bad value.txt && {{ seq 9000; echo 'KeyError: 7'; exit 1; }} >&2\n{EVAL}"
        );
        project.write("train.sh", &train).write("old.log", "an old Error").commit().run();
        has(&project.noted("fix-1.txt"), &["9000\nKeyError: 7"]);
        lacks(&project.noted("fix-1.txt"), &["an old Error"]);
        assert_eq!(project.column("reason")[0].contains("KeyError"), eval.contains("grep"));
    }
}
