//! Evals side by side.

use std::collections::BTreeSet;

use crate::parts::*;
use crate::support::Project;

/// The first run of each candidate waits until all four slots have begun one.
const MEET: &str = "echo \"$UPSLOPE_SLOT ${CUDA_VISIBLE_DEVICES-none} $PWD\" >> \"$OUT/places\"\n\
    [ $(newest) = 0 ] || { touch \"$OUT/met-$UPSLOPE_SLOT\"; await '[ $(ls \"$OUT\" | grep -c met-) = 4 ]'; }";

#[test]
fn slots_run_side_by_side_each_with_its_own_copy_and_gpu() {
    for (slots, gpus) in [("4", ["none"; 4]), ("gpu:4,5,7,6", ["4", "5", "7", "6"])] {
        let eval = format!("{MEET}\n{NOTE_PARTS}; echo score=$(sum)");
        let lines = format!("cycles: 4\nslots: {slots}\nguard: sh guard.sh");
        let project = project(&format!("gain=1; {ADD_PART}"), &eval, &lines);
        project.run();
        assert_eq!(project.column("status"), ["keep"; 4]);
        assert_commits_were_measured(&project);
        assert_eq!(most_at_once(&project, |kind, _| kind == "eval"), 4);
        // An overtaken winner runs again once, not after every keep. A new slot adds the parent.
        let runs = project.column("runs");
        assert!(runs.iter().all(|runs| runs.parse::<u32>().unwrap() <= 11), "{runs:?}");

        let places = project.noted("places");
        let places: BTreeSet<Vec<&str>> = places
            .lines()
            .filter(|line| !line.contains("/fresh-"))
            .map(|line| line.splitn(3, ' ').collect())
            .collect();
        assert_eq!(places.iter().map(|place| place[1]).collect::<Vec<_>>(), gpus);
        assert_eq!(places.iter().map(|place| place[2]).collect::<BTreeSet<_>>().len(), 4);
        for slot in ["0", "1", "2", "3"] {
            // The agent has a shell, so it runs beside no slot either.
            assert_eq!(most_at_once(&project, |kind, which| kind == "agent" || which == slot), 1);
        }
    }
}

#[test]
fn gpus_count_within_those_that_are_visible_and_slots_share_no_torch_extensions() {
    let note = "echo \"$CUDA_VISIBLE_DEVICES $TORCH_EXTENSIONS_DIR\" >> \"$OUT/given\"";
    let eval = format!("{note}\n{MEET}\n{NOTE_PARTS}; echo score=$(sum)");
    let mut project =
        project(&format!("gain=1; {ADD_PART}"), &eval, "cycles: 4\nslots: gpu:0,1,2,4");
    project.env.push(("TORCH_EXTENSIONS_DIR".into(), project.out.display().to_string()));
    project.env.push(("CUDA_VISIBLE_DEVICES".into(), "4,5".into()));
    project.upslope(&["run"]).exits(2).says("CUDA_VISIBLE_DEVICES=4,5 leaves 2 GPUs");

    project.env.push(("CUDA_VISIBLE_DEVICES".into(), "4,5,GPU-ab,6,7".into()));
    project.run();
    let given = project.noted("given");
    let given: BTreeSet<_> = given
        .lines()
        .filter(|line| !line.contains("fresh-"))
        .map(|line| line.split_once(' ').unwrap())
        .collect();
    assert_eq!(given.iter().map(|(gpu, _)| *gpu).collect::<Vec<_>>(), ["4", "5", "7", "GPU-ab"]);
    assert_eq!(given.iter().map(|(_, folder)| folder).collect::<BTreeSet<_>>().len(), 4);
}

/// Slot 2 gives 10% more. Only cycle 9 makes a change that helps, and by less than that.
fn with_a_fast_slot(noise: &str, lines: &str) -> Project {
    let eval = format!(
        "{NOISE}\n{MEET}\necho score=$(echo $(sum) $UPSLOPE_SLOT {noise} | \
         awk '{{ print $1 * ($2 == 2 ? 1.1 : 1) + $3 / 2 }}')"
    );
    let agent = format!("gain=$((UPSLOPE_CYCLE == 9 ? 5 : 0)); {ADD_PART}");
    let project = project(&agent, &eval, &format!("cycles: 24\nslots: 4\n{lines}"));
    add_noise(&project);
    project
}

#[test]
fn a_faster_slot_wins_no_keep_and_hides_no_gain() {
    for (noise, lines) in [("0", ""), ("0", "agents: 4"), ("$(noise)", "")] {
        let project = with_a_fast_slot(noise, lines);
        project.run();
        let rows = project.rows();
        let kept = rows.iter().filter(|row| row["status"] == "keep");
        assert_eq!(kept.map(|row| &row["description"]).collect::<Vec<_>>(), ["add part 9"]);
        assert_eq!(rows.len(), 25);
    }
}

#[test]
fn the_tuner_never_repeats_a_setting_across_slots() {
    for lines in ["slots: 4", "slots: 3\nagents: 4"] {
        let project = Project::empty();
        project.write("knobs.sh", "a=1  # tune: 1, 2, 3, 4\nb=1  # tune: 1, 2, 3\n");
        project.write("eval.sh", ". ./knobs.sh\necho \"score=$((a * 10 - (b - 2) * (b - 2)))\"\n");
        project.commit().plan(&format!("file: knobs.sh\nagent: tune\ncycles: 30\n{lines}"));
        project.run().says("the tuner has tried every setting");
        let setting = |row: &crate::support::Row| {
            project.git(&["show", &format!("{}:knobs.sh", row["commit"])])
        };
        let rows = project.rows();
        assert_eq!((rows.len(), rows.iter().map(setting).collect::<BTreeSet<_>>().len()), (12, 12));
        assert!(
            project.best("knobs.sh").starts_with("a=4") && project.best("knobs.sh").contains("b=2")
        );
    }
}
