//! Several agents, a model beside the tuner, and the planner.

use crate::scripts::{Scripted, has, lacks, project, with_library};
use crate::support::Project;

fn agent(project: &Project, name: &str, script: &str) -> String {
    let saves = format!("call=$(tick {name}); cat > \"$OUT/{name}-$call.txt\"");
    format!("cmd:{}", project.script(name, &with_library(&format!("{saves}\n{script}"))))
}

#[test]
fn agents_take_turns_and_one_on_a_limit_leaves_its_turns_to_the_others() {
    let project = Project::new();
    let first = agent(&project, "first", "[ $call -ge 3 ] && exit 75; gain; echo first");
    let second = agent(&project, "second", "gain; echo second");
    project.plan(&format!("cycles: 8\nagents: 1\nagent: {first}\nagent: {second}")).run();
    let expected = [["first", "second"].repeat(2), ["second"].repeat(4)].concat();
    assert_eq!(project.column("description"), expected);
}

#[test]
fn a_model_is_asked_to_mark_knobs_and_the_tuner_sweeps_them() {
    let project = Project::new();
    let marks =
        "[ $call = 1 ] && echo 'SIZE=10  # tune: 10, 20, 30, 40' > value.txt; echo Mark the size";
    let model = agent(&project, "model", marks);
    project.write("value.txt", "SIZE=10\n");
    project.write("eval.sh", "set -eu\n. ./value.txt\necho score=$((SIZE % 40))\n").commit();
    project.plan(&format!("cycles: 10\nagents: 1\nagent: {model}\nagent: tune")).run();

    assert_eq!(project.best("value.txt"), "SIZE=30  # tune: 10, 20, 30, 40");
    let sweeps = project.column("agent").iter().filter(|agent| *agent == "tune").count();
    assert_eq!((sweeps, project.ticks("model")), (3, 7));
    has(&project.noted("model-1.txt"), &["# tune: 16, 32, 64", "No knob is marked yet"]);
    has(&project.noted("model-2.txt"), &["value.txt:SIZE = "]);
    has(&project.noted("model-7.txt"), &["Marked in your files: value.txt:SIZE = 30 (4 settings"]);
    lacks(&project.noted("model-2.txt"), &["No knob is marked"]);
}

#[test]
fn the_planner_writes_ideas_at_the_start_and_ever_less_often_on_a_plateau() {
    let project = project("echo 9.$UPSLOPE_CYCLE > value.txt; echo lower $UPSLOPE_CYCLE", "");
    let script = r#"echo $UPSLOPE_ROLE $UPSLOPE_CYCLE >> "$OUT/lists"
        echo "1. List $call starts from $(cat value.txt)"; echo '2. Unroll'; echo 99 > value.txt"#;
    let planner = agent(&project, "planner", script);
    project.plan(&format!("cycles: 3\nagents: 1\nexplore: false\nplanner: {planner}")).run();
    project.upslope(&["run", "--cycles", "25"]).exits(0);

    assert_eq!(project.noted("lists"), "plan 1\nplan 7\nplan 13\nplan 25\n");
    has(&project.noted("propose-1.txt"), &["1. List 1 starts from 10\n2. Unroll"]);
    has(&project.noted("propose-6.txt"), &["List 1"]);
    has(&project.noted("planner-2.txt"), &["List 1", "lower 6"]);
    has(&project.noted("propose-7.txt"), &["List 2"]);
    assert_eq!(project.best("value.txt"), "10");
}
