//! Seeds in a real climb: shared between the two sides, and varied where the code fixes them.

use std::collections::BTreeSet;

use crate::support::Project;

/// The score is a draw with an sd of 2, which the seed and `model.SKIP` decide, plus `model.GAIN`.
const TRAIN: &str = "import os, random, model
SEED = 3407
random.seed(SEED)
model.build()
with open(os.environ['OUT'] + '/runs', 'a') as runs:
    print(SEED, model.GAIN, file=runs)
print(f'score={random.gauss(100, 2) + model.GAIN:.5f}')
";
const MODEL: &str = "import random\nGAIN = 0\ndef build():\n    pass\n";

/// The agent adds each of `changes` to the model in turn.
fn training(train: &str, changes: &[&str], lines: &str) -> Project {
    let project = Project::empty();
    project.write("train.py", train).write("model.py", MODEL);
    project.script("changes", &(changes.join("\n") + "\n"));
    project.agent("sed -n \"${UPSLOPE_CYCLE}p\" \"$OUT/changes\" >> model.py; echo a change\n");
    let eval = if lines.contains("eval:") { "" } else { "eval: python3 -S train.py\n" };
    project.plan(&format!("file: model.py\n{eval}cycles: {}\n{lines}", changes.len())).commit();
    project
}

/// Each run's seed and gain.
fn runs(project: &Project) -> Vec<(String, String)> {
    let run = |line: &str| line.split_once(' ').map(|(seed, gain)| (seed.into(), gain.into()));
    project.noted("runs").lines().filter_map(run).collect()
}

fn seeds(project: &Project) -> BTreeSet<String> {
    runs(project).into_iter().map(|(seed, _)| seed).collect()
}

#[test]
fn a_seed_in_the_code_is_varied_for_the_eval_only_and_both_sides_share_it() {
    let project = training(TRAIN, &["GAIN -= 1", "GAIN += 1"], "");
    let before = project.users_work();
    let ran = project.run().says("varies the seed in train.py:2 (3407)").says("Confirmed afresh");
    assert_eq!(project.column("status"), ["discard", "keep"]);
    assert_eq!((project.best("train.py").trim(), project.users_work()), (TRAIN.trim(), before));
    let own = project.outcome(
        "env",
        &[
            "OUT=/tmp",
            "python3",
            "-Sc",
            "import random; random.seed(3407); print(f'{random.gauss(100, 2):.5f}')",
        ],
    );
    let own: f64 = own.stdout.trim().parse().unwrap();
    let figure = |value| upslope::text::figure(value, 6);
    ran.says(&format!("which the commits keep: {} → {}", figure(own), figure(own + 1.0)));

    let runs = runs(&project);
    let of = |gain: &str| -> Vec<_> {
        runs.iter().filter(|run| run.1 == gain).map(|run| &run.0).collect()
    };
    let loser = runs.iter().position(|run| run.1 == "-1").unwrap();
    assert!(
        runs[..loser].contains(&(runs[loser].0.clone(), "0".into())),
        "screened on an old seed"
    );
    assert!(of("1").iter().all(|seed| of("0").contains(seed)), "{runs:?}");
    let is_new = |seed: &&&String| runs[..=loser].iter().all(|run| run.0 != ***seed);
    assert!(of("1").iter().filter(is_new).count() > 4, "{runs:?}");
    let journal = project.read(".git/upslope/score/journal.jsonl");
    assert!(of("1").iter().all(|seed| *seed == "3407" || journal.contains(*seed)));

    // The command that `show` prints gives the value of the change's last run.
    let shown = project.upslope(&["show", "2", "--brief"]).exits(0).stdout;
    let last = shown.lines().rfind(|line| line.starts_with("change ") && line.contains("seed"));
    let value: f64 = last.unwrap().split_whitespace().nth(1).unwrap().parse().unwrap();
    let command = shown.lines().find(|line| line.starts_with("git switch")).unwrap();
    project.outcome("sh", &["-c", command]).exits(0).says(&format!("score={value:.5}"));
}

#[test]
fn an_eval_that_reads_its_seed_shows_a_gain_far_below_its_noise() {
    let train = TRAIN.replace("3407", "int(os.environ['UPSLOPE_SEED'])").replace("SEED =", "S =");
    let project = training(&train.replace("(SEED", "(S"), &["GAIN += 0.002"], "");
    project.run().says("Confirmed afresh");
    assert_eq!(project.column("status"), ["keep"]);
}

#[test]
fn a_lucky_draw_is_not_kept_however_a_change_comes_by_it() {
    // On this seed the draw is 2 sd above the mean.
    let changes = [
        "    random.seed(LUCKY)",
        "    unused = random.Random(LUCKY); random.setstate(unused.getstate())",
        "    getattr(random, 'se' + 'ed')(LUCKY)",
    ];
    let changes = changes.map(|change| change.replace("LUCKY", "55"));
    let project = training(TRAIN, &changes.each_ref().map(String::as_str), "runs: 12\n");
    project.run();
    let reasons = project.column("reason");
    assert!(reasons[0].starts_with("seed only"), "{reasons:?}");
    assert!(!reasons[2].starts_with("better"), "{reasons:?}");
    let shown = project.upslope(&["show", "2", "--brief"]).stdout;
    assert!(shown.contains("model.py\n") || shown.contains("model.py &&"), "{shown}");
    assert_ne!(project.column("status")[2], "keep");
}

#[test]
fn a_seed_on_the_command_line_or_in_a_config_is_varied() {
    let from =
        |source: &str| TRAIN.replace("SEED = 3407", &format!("import sys\nSEED = int({source})"));
    let flag =
        training(&from("sys.argv[2]"), &["GAIN -= 9"], "eval: python3 -S train.py --seed 5\n");
    flag.upslope(&["doctor"]).exits(0).says("varies the seed in `eval` (5)");
    let config = training(&from("open('conf.yaml').read().split()[1]"), &["GAIN -= 9"], "");
    config.write("conf.yaml", "seed: 5\n");
    config.run().says("varies the seed in conf.yaml:1 (5)");
    assert!(seeds(&flag).len() > 2 && seeds(&config).len() > 2);
    assert_eq!(config.read("conf.yaml"), "seed: 5\n");
}

#[test]
fn the_seed_stays_fixed_where_it_cannot_be_varied_and_the_summary_says_so() {
    let checksum = format!("{TRAIN}print(f'checksum={{random.getrandbits(20)}}')\n");
    let product = format!("{TRAIN}open('made', 'w').write(str(SEED))\n");
    for (train, lines, why) in [
        (TRAIN, "seeds: fixed\n", "the plan says `seeds: fixed`"),
        (&format!("{TRAIN}assert SEED == 3407\n"), "", "another seed breaks the eval"),
        (&TRAIN.replace("random.gauss(100, 2)", "100.12345"), "", "another seed changes nothing"),
        (&checksum, "require: checksum == baseline\n", "checksum"),
        (&product, "guard: grep -qx 3407 made\n", "`guard` fails"),
        (TRAIN, "in_place: true\n", "runs your own train.py"),
    ] {
        let project = training(train, &["GAIN += 1"], lines);
        project.write(".gitignore", "made\n__pycache__\ntmp\n").commit().run();
        assert_eq!(project.column("status"), ["keep"], "{why}");
        project.upslope(&["summary"]).says("Exact").says("holds for one seed").says(why);
        assert!(runs(&project).iter().all(|(seed, gain)| gain == "0" || seed == "3407"), "{why}");
    }
}

#[test]
fn a_guard_runs_on_the_users_seed_and_a_holdout_on_a_new_model_each_time() {
    let train = format!("{TRAIN}open('made', 'w').write(str(SEED))\n");
    let lines = "guard: grep -q 'SEED = 3407' train.py\n\
                 holdout: echo $(cat made) >> \"$OUT/scored\"; echo score=1.23456789\n";
    let project = training(&train, &["GAIN += 20"], lines);
    project.write(".gitignore", "made\n").commit().run().says("each comparison varies");
    assert_eq!(project.column("status"), ["keep"]);
    let scored = project.noted("scored");
    assert_eq!(scored.lines().take(3).collect::<BTreeSet<_>>().len(), 3, "{scored}");
    project
        .upslope(&["run", "--cycles", "2", "--seeds", "fixed"])
        .exits(2)
        .says("`seeds` has changed");
}

#[test]
fn verify_takes_a_number_of_pairs_and_another_eval_and_says_how_long_it_will_take() {
    let project = training(TRAIN, &["GAIN += 20"], "");
    project.write("long.py", &TRAIN.replace("+ model.GAIN", "- model.GAIN")).commit().run();
    let before = runs(&project).len();
    project
        .upslope(&["verify", "--pairs", "3"])
        .exits(0)
        .says("will take about")
        .says("in 3 pairs");
    assert_eq!(runs(&project).len() - before, 7, "three pairs, and the best on its own seed");

    let longer = project.upslope(&["verify", "--pairs", "2", "--eval", "python3 -S long.py"]);
    longer.exits(1).says("in 2 pairs").says("worse than the start").says("long.py:2");
    project.upslope(&["summary"]).says("Confirmed afresh").says("3 new pairs");
    project.upslope(&["verify", "--pairs", "1"]).exits(2);
    project.upslope(&["verify", "--eval", "false"]).exits(1).says("no result for the start");
}
