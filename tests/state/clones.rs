//! The first promise, on projects drawn from the hazards: whoever clones a keep sees no loss.

use crate::leftovers::project;
use crate::support::Project;

/// `UPSLOPE_TEST_PROJECTS` asks for more.
const PROJECTS: u64 = 6;
const CYCLES: usize = 5;
const PLACES: [&str; 6] =
    ["out", "build", "../made", "$TMPDIR/own", "$HOME/.cache/own", "out/linked"];
const MARKS: [&str; 4] = ["", "CMakeCache.txt", ".rustc_info.json", "pyvenv.cfg"];

/// An eval whose true value is X + F. Hazards that only mislead are off when `$CLEAN` is set.
fn draw_eval(random: &mut fastrand::Rng) -> String {
    let mut folder = |name: &str| {
        let (place, mark) = (random.choice(PLACES).unwrap(), random.choice(MARKS).unwrap());
        format!("{name}=\"{place}/{name}\"; mkdir -p \"${name}\"; touch \"${name}/{mark}\"\n")
    };
    let mut eval = folder("cache") + &folder("saved");
    eval += "[ -f \"$cache/f\" ] || echo $F > \"$cache/f\"\n";
    eval += random
        .choice([
            "[ -z \"$SAVE\" ] || echo $X > \"$saved/x\"; X=$(cat \"$saved/x\")\n",
            "echo $X > \"$saved/step-$$\"; X=$(cat \"$saved\"/step-* | sort -n | tail -1)\n",
        ])
        .unwrap();
    eval += "value=$((X + $(cat \"$cache/f\")))\necho >> $OUT/runs; run=$(wc -l < $OUT/runs)\n";
    let (moment, shift) = (random.u32(8..25), random.choice([-40, 40]).unwrap());
    eval += &match random.u8(..3) {
        0 => format!("[ -n \"$CLEAN\" ] || value=$((value + (run * run / 7 + {moment}) % 2))\n"),
        1 => format!("[ -n \"$CLEAN\" ] || [ $run -lt {moment} ] || value=$((value + {shift}))\n"),
        _ => String::new(),
    };
    eval + "echo score=$value"
}

/// Each is an edit of the best version: a gain, a loss, a loss with a small gain, or nothing.
fn draw_change(random: &mut fastrand::Rng, cycle: usize) -> String {
    let changes = [
        "X=$((X + 9))",
        "F=$((F + 9))",
        "X=$((X - 5))",
        "X=$((X + 4)) F=$((F - 20))",
        "SAVE=",
        ":",
    ];
    format!("{} # {cycle}", random.choice(changes).unwrap())
}

fn value_in_clone(project: &Project, commit: &str) -> i64 {
    let printed = project.sh(&format!(
        "top=$(mktemp -d $OUT/clone.XXXXXX); git clone -q . $top/clone; cd $top/clone
        git checkout -q {commit}; mkdir $top/home $top/tmp
        CLEAN=1 HOME=$top/home TMPDIR=$top/tmp sh eval.sh"
    ));
    printed.strip_prefix("score=").unwrap().parse().unwrap()
}

#[test]
fn no_keep_is_worse_than_its_parent_in_a_fresh_clone() {
    let projects = std::env::var("UPSLOPE_TEST_PROJECTS").map_or(PROJECTS, |n| n.parse().unwrap());
    let mut keeps = 0;
    for seed in 0..projects {
        let random = &mut fastrand::Rng::with_seed(seed);
        let eval = draw_eval(random);
        let changes: Vec<String> = (0..CYCLES).map(|cycle| draw_change(random, cycle)).collect();
        let project = project(&eval, &changes.iter().map(String::as_str).collect::<Vec<_>>(), "");
        project.agent(
            "[ $UPSLOPE_ROLE = propose ] || exit 0\nsed -n ${UPSLOPE_CYCLE}p $OUT/models >> model.sh; echo step",
        );
        if random.bool() {
            project.sh("mkdir out ../scratch; ln -s \"$PWD/../scratch\" out/linked");
        }
        if random.bool() {
            // The user's own earlier run, of a better version that they did not keep.
            project.sh(
                "sed 's/.*model.sh/X=60 F=150 SAVE=1/' eval.sh | HOME=$OUT TMPDIR=$OUT sh; rm $OUT/runs",
            );
        }
        let outcome = project.upslope(&["run"]);
        let story = format!("seed {seed}\n{eval}\n{changes:?}\n{}", outcome.text);
        assert_eq!((outcome.code, project.rows().len()), (Some(0), CYCLES + 1), "{story}");
        let commits = project.git(&["rev-list", "--reverse", "upslope/score"]);
        let values: Vec<i64> = commits.lines().map(|id| value_in_clone(&project, id)).collect();
        assert!(values.is_sorted(), "{values:?} in clones; {story}");
        keeps += values.len() as u64 - 1;
    }
    assert!(keeps >= projects / 2, "only {keeps} keeps");
}
