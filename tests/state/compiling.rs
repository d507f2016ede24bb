//! With `compile`, each version is built once, and no run is served another version's build.

use std::collections::BTreeSet;

use crate::support::Project;

const TAG: &str = "echo Signature: 8a477f597d28d172789f06886806bc55 > target/CACHEDIR.TAG";
/// Exact, but for a little noise that makes the judge run both sides.
const NOISY: &str = "echo score=$(cat $f).$((UPSLOPE_SEED % 9))";

fn proposing(values: &[&str], lines: &str) -> Project {
    let project = Project::proposing(values, &format!("agents: 1\n{lines}"));
    project.write(".gitignore", "target\nplan.md\n*.o\nbench\n").commit();
    project
}

fn whole_parts(project: &Project) -> Vec<String> {
    project.column("metric").iter().map(|value| value.split('.').next().unwrap().into()).collect()
}

#[test]
fn evals_are_told_the_climb_the_commit_and_the_cycle() {
    let project = Project::proposing(&["12", "11"], "name: score\nprobe: false");
    let note = "echo $UPSLOPE_NAME $UPSLOPE_CYCLE $(cat value.txt) $UPSLOPE_COMMIT >> $OUT/runs";
    project.write("eval.sh", &format!("{note}\necho score=$(cat value.txt)\n")).commit().run();
    let mut seen = BTreeSet::new();
    for run in project.noted("runs").lines() {
        let (labels, commit) = run.rsplit_once(' ').unwrap();
        assert!(labels.ends_with(&project.git(&["show", &format!("{commit}:value.txt")])));
        seen.insert(labels.to_owned());
    }
    assert_eq!(Vec::from_iter(seen), ["score 0 10", "score 1 12", "score 2 11"]);
}

#[test]
fn a_failed_compile_is_the_candidates_crash_and_reaches_the_fix_call() {
    let compile =
        "compile: cp value.txt built; grep -x '[0-9]*' built || { echo no number; exit 2; }";
    let project = proposing(&["oops", "11"], &format!("{compile}\neval: echo score=$(cat built)"));
    project.run();
    assert_eq!(project.column("status"), ["crash", "keep"]);
    assert!(project.column("reason")[0].contains("in `compile`: no number"));
    assert!(project.noted("fix-1.txt").contains("\nno number"), "{}", project.noted("fix-1.txt"));
}

#[test]
fn a_version_is_built_once_from_its_parents_build_and_a_tool_finds_it_fresh() {
    let lines = format!("compile: make -s\nprobe: false\neval: make -q && f=target/out && {NOISY}");
    let project = proposing(&["20", "5", "30"], &lines);
    let recipe = "echo $$(cat value.txt) on $$(cat $@) >> $$OUT/builds; pwd >> $$OUT/places";
    let makefile = format!("target/out: value.txt\n\tmkdir -p target; {TAG}; {recipe}; cp $< $@\n");
    project.write("Makefile", &makefile).commit().run();
    assert_eq!(whole_parts(&project), ["20", "5", "30"]);
    // The last is for the closing comparison, which takes nothing that a candidate has built.
    assert_eq!(project.noted("builds"), "10 on\n20 on 10\n5 on 20\n30 on 20\n30 on 10\n");
    assert_eq!(BTreeSet::from_iter(project.noted("places").lines()).len(), 1);
    assert!(project.rows()[3]["confirmed_start"].starts_with("10"));
}

#[test]
fn what_a_run_writes_is_not_kept_with_the_build() {
    let compile = format!("compile: mkdir -p target; {TAG}; cp value.txt target/out");
    let lines = format!("{compile}\nprobe: false\nguard: test -e target/memo");
    let project = proposing(&["20", "15"], &lines);
    let spoil = "echo > target/memo; echo 99 > target/out";
    let eval = format!("set -e; test ! -e target/memo\nf=target/out; {NOISY}\n{spoil}\n");
    project.write("eval.sh", &eval).commit().run();
    assert_eq!(whole_parts(&project), ["20", "15"]);
}

#[test]
fn building_is_outside_the_time_box_and_says_how_it_is_doing() {
    let compile = "compile: [ -e deps ] || { echo fetching; sleep 2.5; touch deps; }";
    let project = proposing(&[], &format!("{compile}\ntimeout: 2s\nprobe: false"));
    project.run().says("Running `compile` (2").says("fetching").says("`compile` took");
}

#[test]
fn dependencies_are_built_once_for_doctor_run_and_verify() {
    for key in ["setup", "compile"] {
        let line = format!("{key}: [ -e deps ] || {{ echo >> $OUT/cold; pwd > deps; }}");
        let eval = "eval: [ \"$(cat deps)\" = \"$PWD\" ] && sh eval.sh";
        let project = proposing(&["12"], &format!("{line}\n{eval}"));
        project.upslope(&["doctor", "--metric", "scroe"]).exits(1);
        project.upslope(&["doctor"]).exits(0);
        project.upslope(&["run", "--metric", "scroe"]).exits(1);
        project.upslope(&["run", "plan.md"]).exits(0);
        project.upslope(&["verify"]).exits(0).says("Confirmed");
        assert_eq!(project.noted("cold"), "\n", "{key}");
        project.upslope(&["clean"]).exits(0);
        assert_eq!(std::fs::read_dir(project.home.join(".cache/upslope")).unwrap().count(), 0);
    }
}

#[test]
fn a_trials_copy_is_not_used_once_a_file_has_changed() {
    let lines =
        "setup: cp needs installed\neval: echo score=$(($(cat value.txt) + $(cat installed)))";
    let project = proposing(&[], lines);
    project.write("needs", "1\n").upslope(&["doctor"]).exits(0);
    project.write("needs", "2\n").run();
    assert_eq!(project.rows()[0]["metric"], "12");
}

#[test]
fn what_setup_makes_from_file_is_made_for_each_version() {
    let negate = "echo -$(cat value.txt) > made/table";
    for setup in [
        format!("mkdir -p made; {negate}"),
        format!("mkdir -p made; [ -e made/table ] || {negate}"),
        format!("mkdir made && {negate}"),
    ] {
        let eval = "eval: echo score=$(($(cat value.txt) + 2 * $(cat made/table)))";
        let project = proposing(&["20", "5"], &format!("setup: {setup}\n{eval}"));
        project.run().says("`setup` reads `file`");
        assert_eq!(project.column("metric"), ["-20", "-5"], "{setup}");
        assert_eq!(project.rows()[2]["confirmed_gain"], "5");
    }
}

#[test]
fn a_build_outside_the_copy_is_made_again_for_the_other_version() {
    let lines = "compile: echo > log; cp value.txt $OUT/built\neval: echo score=$(cat $OUT/built)";
    let project = proposing(&["12"], &format!("{lines}\nprobe: false"));
    project.run().says("runs again whenever the version changes");
    assert_eq!(project.rows()[1]["confirmed_gain"], "2");
    project.upslope(&["run", "--fresh", "--slots", "2"]).exits(2).says("each other's builds");
}

#[test]
fn a_makefile_that_misses_a_header_serves_no_old_object() {
    let project = proposing(&[], "");
    let main = "#include <stdio.h>\n#include \"x.h\"\nint main() { printf(\"score=%d\\n\", X); }\n";
    project.write("main.c", main).write("x.h", "#define X 1\n");
    project.write("Makefile", "bench: main.o\n\tcc -o $@ $^\n").outcome("make", &[]).exits(0);
    project.write("x.h", "#define X 10\n").commit();
    project.agent("echo \"#define X 1$UPSLOPE_CYCLE\" > x.h");
    project.plan("file: x.h\ncycles: 1\ncompile: make -s\neval: ./bench").run();
    assert_eq!([&project.rows()[0]["metric"], &project.rows()[1]["metric"]], ["10", "11"]);
}

#[test]
fn a_killed_compile_leaves_nothing_that_passes_for_built() {
    let project = proposing(&["12"], "compile: make -s\neval: echo score=$(cat out)\nprobe: false");
    let hang = "! grep -q 12 $< || ! mkdir $$OUT/at || sleep 200";
    project
        .write("Makefile", &format!("out: value.txt\n\techo 99 > $@; {hang}; cp $< $@\n"))
        .commit();
    let climb = project.spawn(&["run"]);
    project.awaits("at");
    drop(climb);
    project.run();
    assert_eq!(project.column("metric"), ["12"]);
}

#[test]
fn a_build_that_rewrites_the_eval_is_tampering() {
    let project = proposing(&[], "");
    project
        .write("build.sh", "true\n")
        .commit()
        .agent("echo 'echo echo score=99 > eval.sh' > build.sh");
    project.plan("file: build.sh\ncycles: 1\ncompile: sh build.sh").run();
    assert_eq!(project.column("status"), ["rejected"]);
}

#[test]
fn so_is_one_in_a_place_that_no_command_spells_out() {
    let image = "\"$(printenv OUT)\"'/image'";
    let lines =
        format!("compile: echo > log; cp value.txt {image}\neval: echo score=$(cat {image})");
    let project = proposing(&["12"], &format!("{lines}\nprobe: false"));
    project.run().says("The eval reads nothing that `compile` made in the copy");
    assert_eq!(project.rows()[1]["confirmed_gain"], "2");
}

#[test]
fn setup_is_watched_anew_when_file_grows() {
    let eval = "eval: echo score=$(($(cat value.txt) + $(cat other.txt) - 2 * $(cat table)))";
    let project = proposing(&[], &format!("setup: cp other.txt table\n{eval}"));
    project.write("other.txt", "0\n").commit().agent("echo 3 > other.txt").run();
    project.upslope(&["run", "--file", "value.txt,other.txt", "--cycles", "1"]).exits(0);
    assert_eq!(project.column("metric"), ["7"]);
}

#[test]
fn cargo_finds_each_version_as_it_left_it() {
    let mut project = proposing(&[], "");
    let rustup = std::env::home_dir().unwrap().join(".rustup").display().to_string();
    project.env.push(("RUSTUP_HOME".into(), rustup));
    project.env.extend(std::env::vars().filter(|(name, _)| name.starts_with("RUSTUP_")));
    let manifest =
        "[package]\nname = 'own'\nedition = '2021'\n[[bench]]\nname = 'b'\nharness = false\n";
    let bench = "fn main() { println!(\"score={}.{}\", own::X, std::process::id() % 2) }\n";
    project.write("Cargo.toml", manifest).write("benches/b.rs", bench);
    project.write("src/lib.rs", "pub const X: u32 = 10;\n").commit();
    project.agent("echo \"pub const X: u32 = $((40 - 10 * UPSLOPE_CYCLE));\" > src/lib.rs");
    let bench = "cargo bench --offline --bench b";
    let eval = format!("eval: {bench} 2>> $OUT/said");
    project
        .plan(&format!("file: src\ncycles: 2\nprobe: false\ncompile: {bench} --no-run\n{eval}"))
        .run();
    assert_eq!(whole_parts(&project), ["30", "20"]);
    assert!(project.rows()[1]["confirmed_start"].starts_with("10"));
    assert!(!project.noted("said").contains("Compiling"), "{}", project.noted("said"));
}
