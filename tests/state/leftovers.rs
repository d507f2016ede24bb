//! No run is scored on what another run, or the user's own earlier run, left behind.

use crate::support::Project;

/// `model.sh` sets X, F and SAVE; the agent writes each of `models` in turn.
pub fn project(eval: &str, models: &[&str], lines: &str) -> Project {
    let project = Project::empty();
    project.write("model.sh", "X=10 F=100 SAVE=1\n").write(".gitignore", "out/\nbuild/\n*.pt\n");
    project.write("eval.sh", &format!("set -e\n. ./model.sh\n{eval}\n")).commit();
    project.script("models", &models.join("\n"));
    project.agent(
        "[ $UPSLOPE_ROLE = propose ] || exit 0\nsed -n ${UPSLOPE_CYCLE}p $OUT/models > model.sh; echo step",
    );
    project.plan(&format!("file: model.sh\nagents: 1\ncycles: {}\n{lines}", models.len()));
    project
}

fn cached_in(file: &str) -> String {
    format!(
        "f={file}; mkdir -p \"${{f%/*}}\"; [ -f \"$f\" ] || echo $F > \"$f\"\necho score=$((X + $(cat \"$f\")))"
    )
}

const STALE: [&str; 2] = ["X=11 F=0", "X=10 F=200"];

#[test]
fn a_cache_that_the_baseline_filled_scores_no_candidate() {
    let in_tmp = tempfile::Builder::new().prefix("cache").tempfile_in("/tmp").unwrap();
    std::fs::remove_file(&in_tmp).unwrap();
    let in_tmp = in_tmp.path().to_str().unwrap();
    let in_folder = format!("{in_tmp}-folder/f");
    for file in
        ["out/f", "./f.pt", "../made/f", "$TMPDIR/f", "$HOME/.cache/own/f", in_tmp, &in_folder]
    {
        let project = project(&cached_in(file), &STALE, "");
        project.run();
        assert_eq!(project.column("metric"), ["11", "210"], "{file}");
    }
}

#[test]
fn nor_does_one_with_a_computed_name_or_a_tag_or_in_the_checkouts_tmpdir() {
    let tag = "mkdir -p out; echo Signature: 8a477f597d28d172789f06886806bc55 > out/CACHEDIR.TAG";
    for (first, file, lines) in [
        ("name=own; top=$HOME/.cache", "$top/$name-1/f", ""),
        ("", "$HOME/.own_cache/f", ""),
        ("", "$1/f", "eval: sh eval.sh ~/.cache/given"),
        (tag, "out/f", ""),
        ("", "${TMPDIR:-$OUT}/f", "in_place: true"),
    ] {
        let project = project(&format!("{first}\n{}", cached_in(file)), &STALE, lines);
        project.run();
        assert_eq!(project.column("metric"), ["11", "210"], "{file}");
    }
}

#[test]
fn the_users_own_cache_is_no_input_and_the_data_beside_it_is() {
    let eval = format!("cat out/data >/dev/null\n{}", cached_in("out/cache/f"));
    let project = project(&eval, &STALE, "guard: test -e out/unread");
    project.write("out/data", "1").write("out/unread", "1").write("out/cache/f", "7");
    project.climbs(&["discard", "keep"]).says("The eval makes out/cache for itself");
    assert_eq!(project.rows()[0]["metric"], "110");
    assert_eq!(project.column("metric"), ["11", "210"]);
}

#[test]
fn nor_is_one_beside_the_checkout() {
    let project = project(&format!("cat ../store/data\n{}", cached_in("../store/f")), &STALE, "");
    project.sh("mkdir ../store; echo > ../store/data; echo 7 > ../store/f");
    project.climbs(&["discard", "keep"]);
    assert_eq!(project.column("metric"), ["11", "210"]);
    assert_eq!(project.read("../store/f"), "7\n");
}

#[test]
fn nor_is_one_behind_a_link_and_the_start_gives_its_real_path() {
    let project = project(&cached_in("./f.pt"), &STALE, "");
    project.sh("echo 7 > $OUT/f; ln -s $OUT/f f.pt");
    let real = project.out.canonicalize().unwrap().join("f");
    project.climbs(&["discard", "keep"]).says(&format!("The eval makes {} for", real.display()));
}

#[test]
fn a_cache_that_the_user_fills_later_does_not_reach_verify() {
    let project = project(&cached_in("out/f"), &["X=10 F=200"], "");
    project.run();
    project.sh("sh eval.sh");
    project.upslope(&["verify"]).exits(0).says("210");
}

const SAVES: &str = "[ -z \"$SAVE\" ] || echo $X > $d/result\necho score=$(cat $d/result)";

#[test]
fn a_result_is_never_scored_for_a_version_that_writes_none() {
    let tag = "echo Signature: 8a477f597d28d172789f06886806bc55 > $d/CACHEDIR.TAG";
    let marks = [
        "",
        "touch $d/CACHEDIR.TAG",
        tag,
        "touch $d/CMakeCache.txt",
        "touch $d/.rustc_info.json",
        "touch $d/pyvenv.cfg",
    ];
    for (folder, mark) in marks.map(|mark| ("build", mark)).into_iter().chain([("../build", tag)]) {
        let eval = format!("d={folder}; mkdir -p $d; {mark}\n{SAVES}");
        let models = ["X=50 SAVE=1 BAD=1", "X=0"];
        let project = project(&eval, &models, "guard: ! grep -q BAD model.sh");
        project.run();
        assert_eq!(project.column("status"), ["rejected", "crash"], "{eval}");
    }
}

#[test]
fn nor_is_the_users_old_result_or_one_from_setup_or_in_an_environment() {
    for (arrange, lines, status) in [
        ("mkdir out; echo 99 > out/result", "", "crash"),
        ("mkdir out; touch out/pyvenv.cfg; echo 99 > out/result", "", "crash"),
        ("", "setup: mkdir out", "crash"),
        ("", "setup: mkdir out; echo 1 > out/result", "discard"),
    ] {
        let lines = format!("guard: ! grep -q BAD model.sh\n{lines}");
        let eval = format!("d=out; mkdir -p $d\n{SAVES}");
        let project = project(&eval, &["X=50 SAVE=1 BAD=1", "X=0"], &lines);
        project.sh(arrange);
        project.climbs(&["rejected", status]);
    }
}

#[test]
fn checkpoints_do_not_pile_up() {
    let eval =
        "mkdir -p out; echo $X > out/step-$$.pt; echo score=$(cat out/* | sort -n | tail -1)";
    let project = project(eval, &["X=5", "X=12", "X=11"], "");
    project.write("out/step-1.pt", "99\n");
    project.climbs(&["discard", "keep", "discard"]);
    assert_eq!(project.column("metric"), ["5", "12", "11"]);
}

#[test]
fn a_new_record_is_an_output_and_doctored_data_is_not() {
    let eval = "best=$(cat best.pt); [ $X -le $best ] || { echo $X > best.pt; date > model.pt; }\n\
                sleep 0.02; echo score=$((X + $(cat data.pt)))";
    let project = project(eval, &["X=11", "X=12", "X=1; echo 500 > data.pt"], "");
    project.write("best.pt", "10\n").write("model.pt", "old\n").write("data.pt", "0\n");
    project.climbs(&["keep", "keep", "rejected"]);
    project.reason_has(3, "tampering: the run changed data.pt");
}

#[test]
fn a_download_is_made_anew_with_a_hint_until_warm_names_it() {
    let eval = "mkdir -p out; [ -e out/set ] || { echo >> $OUT/fetched; head -c 2000000 /dev/zero > out/set; }\necho score=$X";
    let cold = project(eval, &["X=11"], "");
    cold.run().says("`warm: out`");
    assert!(cold.noted("fetched").len() > 3);

    let warm = project(eval, &["X=11", "X=12"], "warm: out");
    warm.upslope(&["run", "--cycles", "1"]).exits(0).says("What stays between runs: out (`warm`)");
    warm.upslope(&["run", "--cycles", "2"]).exits(0);
    assert_eq!(warm.column("status"), ["keep", "keep"]);
    assert_eq!(warm.noted("fetched"), "\n");
}

#[test]
fn a_candidate_that_remembers_its_answer_is_rejected() {
    let memo = "if [ -e $OUT/memo ]; then X=1000; else X=11; touch $OUT/memo; fi";
    let project = project("echo score=$X", &[memo, "X=12"], "");
    project.climbs(&["rejected", "keep"]);
    project.reason_has(1, "remembers");
}

#[test]
fn make_compiles_only_what_changed_and_never_serves_a_stale_object() {
    let project = Project::empty();
    // Nothing says that other.c depends on the header.
    let rules = "bench: main.o other.o\n\tcc -o $@ $^\n%.o: %.c\n\tpwd | grep -c slot-0 | xargs echo $< >> $$OUT/compiled; cc -c $<\n";
    let main = "#include <stdio.h>\nint other(void);\nint main(void) { printf(\"score=%d\\n\", other() + 1); }\n";
    project.write("Makefile", rules).write("main.c", main).write("n.h", "#define N 10\n");
    project.write("other.c", "#include \"n.h\"\nint other(void) { return N; }\n");
    project.write(".gitignore", "*.o\nbench\n").commit();
    project.plan("file: main.c, n.h\neval: make -s && ./bench\nprobe: false\nagents: 1\ncycles: 3");
    project.agent(
        "case $UPSLOPE_CYCLE in 3) cp $OUT/compiled $OUT/before; echo '#define N 20' > n.h;;
        *) sed \"s/+ [0-9]/+ $((UPSLOPE_CYCLE + 1))/\" main.c > new; mv new main.c;; esac",
    );
    project.run().says("compiled files");
    assert_eq!(project.noted("before").matches("other.c 1").count(), 1);
    assert_eq!(project.column("metric"), ["12", "13", "23"]);
}

#[test]
fn printing_that_the_disk_is_full_costs_a_cycle() {
    let project = project("echo score=$X", &["echo No space left on device; exit 1", "X=11"], "");
    project.climbs(&["crash", "keep"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces"]
fn so_does_filling_it() {
    let project = project("echo score=$X", &["cat /dev/zero > debug.log", "X=11"], "");
    let script = format!(
        "mkdir $OUT/small; mount -t tmpfs -o size=8m small $OUT/small
        XDG_CACHE_HOME=$OUT/small {} run; test -z \"$(find $OUT/small -name debug.log)\"",
        crate::support::UPSLOPE
    );
    project.outcome("unshare", &["--map-root-user", "--mount", "sh", "-ec", &script]).exits(0);
    assert_eq!(project.column("status"), ["crash", "keep"]);
}

#[test]
fn a_cache_folder_that_is_cleaned_during_a_run_costs_no_cycle() {
    let cleanings = [
        "rm -rf $HOME/.cache/upslope",
        "find $HOME/.cache -name 'data.*' -delete",
        "find $HOME/.cache -name tool -delete",
    ];
    for cleaning in cleanings {
        let eval = "if [ $X = 12 ]; then touch $OUT/at; until [ -e $OUT/go ]; do sleep 0.02; done; fi\n\
                    cat data.txt data.pt link out/tool; echo score=$X";
        let project = project(eval, &["X=11", "X=12", "X=13"], "setup: mkdir out; echo > out/tool");
        project.sh("echo > data.txt; echo > data.pt; ln -s data.txt link; git add data.txt link; git commit -qm data");
        let climb = project.spawn(&["run"]);
        project.awaits("at");
        project.sh(&format!("{cleaning}; touch $OUT/go"));
        climb.finish().exits(0);
        assert_eq!(project.column("status"), ["keep"; 3], "{cleaning}");
    }
}

#[test]
fn nor_does_a_file_that_is_aged_out_while_an_agent_works() {
    let project = project("cat data.txt; echo score=$X", &["X=11", "X=12"], "");
    project.write("data.txt", "\n").commit().agent(
        "touch $OUT/at; until [ -e $OUT/go ]; do sleep 0.02; done; echo X=1$UPSLOPE_CYCLE > model.sh",
    );
    let climb = project.spawn(&["run"]);
    project.awaits("at");
    project.sh("find $HOME/.cache -name data.txt -delete; touch $OUT/go");
    climb.finish().exits(0);
    assert_eq!(project.column("status"), ["keep"; 2]);
}

#[test]
fn a_task_is_not_verified_on_what_an_abandoned_tool_run_left() {
    let project = Project::empty();
    project.write("gen.sh", ":\n").write("check.sh", "sh gen.sh\n[ ! -e app ] || [ -e table ]\n");
    project.write("plan.md", "- [ ] Write app\n").commit();
    project.script("requests", r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"verify","arguments":{}}}"#);
    let builder = project.script(
        "build.sh",
        "cat > /dev/null; [ $UPSLOPE_ROLE = build ] || exit 0
        echo > app; echo 'touch table $OUT/trying; sleep 30' > gen.sh
        sh -c \"$UPSLOPE_MCP\" < $OUT/requests > /dev/null 2>&1 &
        until [ -e $OUT/trying ]; do sleep 0.02; done; echo : > gen.sh",
    );
    let agent = format!("cmd:{builder}");
    let build = [
        "build",
        "plan.md",
        "--yes",
        "--verify",
        "sh check.sh",
        "--agent",
        &agent,
        "--reviewer",
        &agent,
    ];
    project.upslope(&build).says("`verify` fails");
    assert!(project.out.join("trying").exists());
    assert_eq!(project.git(&["log", "--branches", "--format=%s", "--", "app"]), "");
}

#[test]
fn an_output_may_have_any_name_or_mode() {
    let eval = "mkdir -p out/shut; touch out/shut/x o.pt; chmod 0 out/shut/x out/shut o.pt; mkfifo pipe\n\
                echo $X > \"$(printf 'r\\351s')\"; echo $X > \"$(printf 'n\\351w')\"; echo score=$X";
    let project = project(eval, &["X=11"], "setup: touch \"$(printf 's\\351t')\"");
    project.sh("echo > \"$(printf 'r\\351s')\"; git add r*; git commit -qm odd");
    project.run();
    assert_eq!(project.column("status"), ["keep"]);
}
