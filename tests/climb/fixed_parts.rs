//! Files of which only parts may change: `EVOLVE-BLOCK` markers, and Rust's inline tests.

use crate::support::Project;

const MARKED: &str = "# EVOLVE-BLOCK-START\nA=10\n# EVOLVE-BLOCK-END\nB=1\n\
                      # EVOLVE-BLOCK-START\nC=0\n# EVOLVE-BLOCK-END\nX=$((A * B + C))\n";

fn climbing(project: &Project, steps: &[&str], lines: &str) -> Vec<String> {
    let steps = (1..).zip(steps).map(|(cycle, step)| format!("{cycle}) {step};;\n"));
    let steps: Vec<String> = steps.collect();
    project.commit().agent(&format!("case $UPSLOPE_CYCLE in\n{}esac", steps.concat()));
    project.plan(&format!("cycles: {}\nagents: 1\n{lines}", steps.len())).run();
    project.column("status")
}

#[test]
fn only_what_is_between_the_markers_may_change() {
    let project = Project::empty();
    project.write("x.sh", MARKED).write("eval.sh", "set -e\n. ./x.sh\necho score=$X\n");
    let steps = [
        "sed -i.old s/B=1/B=2/ x.sh",
        "sed -i.old -e 3d -e 5d -e s/A=10/A=20/ x.sh",
        "echo X=99 >> x.sh",
        "rm x.sh",
        r#"printf %s "$(sed -e s/A=10/A=11/ -e s/C=0/C=5/ x.sh)" > x.sh"#,
    ];
    let statuses = climbing(&project, &steps, "file: x.sh");
    assert_eq!(statuses, ["rejected", "rejected", "rejected", "rejected", "keep"]);
    assert!(project.column("reason")[0].contains("only between its EVOLVE-BLOCK markers"));
    assert_eq!(project.column("metric")[4], "16");
    assert!(
        project.noted("propose-1.txt").contains("In x.sh, only the lines between EVOLVE-BLOCK")
    );
}

#[test]
fn the_tuner_leaves_knobs_outside_the_markers_alone() {
    let project = Project::empty();
    let knobs = MARKED.replace("A=10", "A=10 # tune: 10, 20").replace("B=1", "B=1 # tune: 1, 2");
    project.write("x.sh", &knobs).write("eval.sh", "set -e\n. ./x.sh\necho score=$X\n").commit();
    project.plan("file: x.sh\nagent: tune\ncycles: 4").run();
    assert_eq!(project.column("metric"), ["20"]);
}

#[test]
fn inline_tests_may_be_added_to_but_not_changed() {
    let source = "const N: u8 = 10;\n#[cfg(test)]\nmod tests {\n#[test]\nfn small() { assert!(N < 20) }\n}\n";
    let steps = [
        "sed -i.old -e 's/= 10/= 30/' -e 's/< 20/< 40/' src/lib.rs",
        "sed -i.old -e 's/= 10/= 11/' -e 's/^fn small/#[ignore] &/' src/lib.rs",
        "sed -i.old -e 's/= 10/= 12/' -e 's/^}/#[test] fn more() {} }/' src/lib.rs",
    ];
    for (file, expected) in [
        ("src/*.rs", ["rejected", "rejected", "keep"]),
        ("src/lib.rs", ["keep", "discard", "discard"]),
    ] {
        let project = Project::empty();
        let eval = "set -e\nn=$(grep -o '= [0-9]*' src/lib.rs)\necho score$n\n";
        project.write("src/lib.rs", source).write("eval.sh", eval);
        assert_eq!(climbing(&project, &steps, &format!("file: {file}")), expected, "{file}");
    }
}
