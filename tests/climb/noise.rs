//! The judge in a real climb. The noise is a fixed sequence, handed out in order.

use crate::support::{Project, Row};

/// The score is `value.txt` plus normal noise with an sd of 1.
fn noisy(values: &[&str], lines: &str) -> Project {
    let project = Project::proposing(values, lines);
    let mut random = fastrand::Rng::with_seed(7);
    let normal = |_| format!("{:.4}\n", (0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
    project.script("noise", &(0..5000).map(normal).collect::<String>());
    let eval = "set -e\nvalue=$(cut -d' ' -f1 value.txt)\n[ \"$value\" -ge 0 ]\necho \"$PWD\" >> \"$OUT/runs\"\n\
                awk -v n=$(wc -l < \"$OUT/runs\") -v v=$value 'NR == n { print \"score=\" v + $1 }' \"$OUT/noise\"\n";
    project.write("eval.sh", eval).write("value.txt", "100\n").commit();
    project
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn changes_that_do_nothing_are_too_close_to_call() {
    let values: Vec<String> = (0..30).map(|cycle| format!("100 attempt {cycle}")).collect();
    let project = noisy(&values.iter().map(String::as_str).collect::<Vec<_>>(), "");
    project.run();
    // The machine's speed decides how many runs are taken, and so which values a change gets. The
    // judge may err once in a few hundred; keeping the record would take about four of these.
    let kept = project.column("status").iter().filter(|status| *status != "discard").count();
    assert!(kept <= 1, "{kept} were kept");
    assert!(project.noted("propose-30.txt").contains("too close to call"));
}

#[test]
fn real_gains_are_kept_with_their_interval_and_confirmed_in_fresh_copies() {
    let project = noisy(&["80", "110", "90", "120"], "");
    project.run().says("Confirmed afresh");
    assert_eq!(project.column("status"), ["discard", "keep", "discard", "keep"]);
    let rows = project.rows();
    assert_eq!(rows[1]["runs"], "1", "a clear loser costs one run");
    assert!(rows[1]["reason"].starts_with("worse"));
    assert!(
        0.0 < number(&rows[2], "gain_low")
            && number(&rows[2], "gain_low") < number(&rows[2], "gain")
    );
    let [low, gain, high] =
        ["low", "gain", "high"].map(|end| number(&rows[4], &format!("confirmed_{end}")));
    assert!(0.0 < low && low < gain && gain < high && (gain - 20.0).abs() < 4.0, "{:?}", rows[4]);

    let runs = project.noted("runs");
    let fresh = runs.lines().filter(|folder| Some(*folder) != runs.lines().next()).count();
    assert!(fresh as f64 >= 2.0 * number(&rows[4], "confirmed_pairs"));
    project.run();
    assert_eq!(project.noted("runs"), runs, "a finished climb measures nothing again");

    let verified = project.upslope(&["verify", "--each"]).exits(0);
    verified.says("cycle 2: set 110").says("cycle 4: set 120").says("Confirmed: gain");
    assert_eq!(project.rows().len(), 5);
}

#[test]
fn verify_each_shows_a_keep_that_a_later_one_made_useless() {
    let project = Project::empty();
    let eval = "set -e\na=$(cat a.txt)\nb=$(cat b.txt)\necho score=$((a > b ? a : b))\n";
    project.write("a.txt", "1\n").write("b.txt", "1\n").write("eval.sh", eval).commit();
    project.agent(
        "if [ $UPSLOPE_CYCLE = 1 ]; then echo 2 > a.txt; else echo 5 > b.txt; fi; echo raise",
    );
    project.plan("file: a.txt, b.txt\ncycles: 2").run();
    let verified = project.upslope(&["verify", "--each"]).exits(0);
    verified.says("cycle 1: raise\n    is not shown to add").says("cycle 2: raise\n    adds 3 ");
}

#[test]
fn an_eval_that_seemed_exact_is_noisy_once_a_repeat_differs() {
    let project = Project::proposing(&["lucky"], "");
    let eval = "set -e\nv=$(cat value.txt)\n\
                if [ \"$v\" = lucky ]; then mkdir \"$OUT/once\" 2>/dev/null && v=12 || v=9; fi\necho score=$v\n";
    project.write("eval.sh", eval).commit().run();
    assert_eq!(project.column("status"), ["discard"]);
    assert!(number(&project.rows()[1], "noise") > 0.0);
    project.upslope(&["verify"]).exits(0).says("Nothing was kept");
}

#[test]
fn doctor_gives_the_noise_and_what_can_be_detected() {
    let checked = noisy(&["101"], "").upslope(&["doctor"]).exits(0);
    checked
        .says("one run varies by about")
        .says("smallest gain that it can detect")
        .says("for 1 cycle");
}

#[test]
fn doctor_takes_many_short_runs_and_gives_a_range_that_holds_the_true_noise() {
    let text = noisy(&["101"], "").upslope(&["doctor"]).exits(0).text;
    let line = text.lines().find(|line| line.starts_with("Noise")).unwrap();
    let numbers: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
    let [low, high, runs] = numbers[..] else { panic!("{line}") };
    assert!(low < 1.0 && 1.0 < high && high < 2.5 * low && runs == 20.0, "{line}");
}

/// The eval adds `$OUT/level`, which the agent sets to `level` in its first cycle.
fn shifted(values: &[&str], level: i32) -> Project {
    let project = Project::proposing(values, "");
    let eval =
        "set -e\nv=$(cat value.txt)\n[ \"$v\" -ge 0 ]\necho score=$((v + $(cat \"$OUT/level\")))\n";
    project.script("level", "0");
    project.agent(&format!(
        "echo {level} > \"$OUT/level\"; sed -n \"${{UPSLOPE_CYCLE}}p\" \"$OUT/values\" > value.txt; echo next"
    ));
    project.write("eval.sh", eval).commit();
    project
}

#[test]
fn a_loss_is_not_kept_because_the_level_rose() {
    let project = shifted(&["8", "11"], 5);
    project.run().says("Exact");
    assert_eq!(project.column("status"), ["discard", "keep"]);
    assert_eq!(project.column("gain"), ["-2", "1"]);
}

#[test]
fn a_gain_is_not_lost_because_the_level_fell() {
    let project = shifted(&["12", "9", "8", "7", "6"], -5);
    project.run();
    assert_eq!(project.best("value.txt"), "12");
}

#[test]
fn a_change_that_was_good_only_during_its_trial_is_no_success_now_or_later() {
    let project = Project::proposing(&["11"], "");
    let eval = "set -e\nv=$(cat value.txt)\n[ \"$v\" -ge 0 ]\n\
                [ -e \"$OUT/home\" ] || pwd > \"$OUT/home\"\n\
                [ \"$(pwd)\" = \"$(cat \"$OUT/home\")\" ] || v=$((20 - v))\necho score=$v\n";
    project.write("eval.sh", eval).commit();
    for _ in 0..2 {
        project.upslope(&["run"]).exits(1).says("Not confirmed").says("worse when measured afresh");
    }
    assert_eq!(project.column("confirmed_gain"), ["-1"]);
}
