//! TOML, flags, and finding the folder's plan.

use upslope::plan::{self, Flags, Key};

use crate::support::{BLOCK, Folder, assert_refused, flags, with};

const TOML: &str = "file = 'kernel.c'\neval = './bench'\nmetric = 'gflops'\ndirection = 'higher'\n";

#[test]
fn toml_and_flags_give_the_plan_that_markdown_gives() {
    let folder = Folder::new();
    let expected = with("file: src/util.c\ncycles: 1000\nprobe: false\nin_place: yes\ngoal: -0.5");
    let toml = TOML.replace("'kernel.c'", "['kernel.c', 'src/util.c']")
        + "cycles = 1_000 # many\r\n[target]\nprobe = false\nin-place = true\ngoal = -0.5\n";
    folder.write("other.toml", format!("\u{feff}{toml}"));
    let line = "--file kernel.c --file src/util.c --eval ./bench --metric gflops --direction max \
                --cycles 1000 --probe false --in-place --goal -0.5";
    let flagged =
        plan::load(folder.path(), None, &flags(&line.split(' ').collect::<Vec<_>>())).unwrap();
    let from_toml = folder.open("other.toml", &[]).unwrap();
    assert_eq!(
        (&flagged.source, &from_toml.source),
        (&None, &Some(folder.path().join("other.toml")))
    );
    for plan in [flagged, from_toml] {
        assert_eq!((&plan.target, &plan.work), (&expected.target, &expected.work));
    }
}

#[test]
fn toml_faults_name_their_line() {
    let folder = Folder::new();
    for (line, fix) in [
        ("cylces = 3", "`cycles`"),
        ("cycles = 'many'", "whole number"),
        ("timeout = 90s", "not valid TOML"),
        ("guard = ['a', 'b']", "guard = 'make test'"),
        ("metric = 'again'", "duplicate key"),
    ] {
        folder.write("upslope.toml", format!("{TOML}{line}\n"));
        assert_refused(folder.open("upslope.toml", &[]), &["upslope.toml:5", line, fix]);
    }
}

#[test]
fn a_flag_replaces_every_line_of_its_key() {
    let folder = Folder::new();
    folder.write(
        "plan.md",
        format!("{BLOCK}agent: claude\nagent: codex\nguard: make\ncycles: TODO\n"),
    );
    let plan =
        folder.open("plan.md", &["--agent", "tune", "--guard", "none", "--cycles", "2"]).unwrap();
    assert_eq!(plan.work.proposers, [plan::AgentSpec::Tune]);
    let target = plan.target.unwrap();
    assert_eq!((target.guard, target.cycles), (None, Some(2)));
    assert_refused(folder.open("plan.md", &["--cycles", "-2"]), &["--cycles: ", "whole number"]);
    assert_refused(plan::load(folder.path(), None, &flags(&["--metric", "m"])), &["upslope init"]);
}

#[test]
fn every_key_has_a_flag_that_is_remembered() {
    for &key in Key::ALL {
        let older = flags(&[&key.flag(), "old"]);
        let stored: Flags = serde_json::from_str(&serde_json::to_string(&older).unwrap()).unwrap();
        assert_eq!(Flags::default().over(stored.clone()).get(key), ["old"]);
        assert_eq!(flags(&[&key.flag(), "new"]).over(stored).get(key), ["new"]);
    }
}

#[test]
fn the_manual_lists_every_key() {
    let manual = include_str!("../../docs/plan.md");
    let first_cells =
        manual.lines().filter_map(|line| line.strip_prefix("| ")?.split(" | ").next());
    let listed = first_cells.collect::<String>();
    for key in Key::ALL {
        assert!(listed.contains(&format!("`{}`", key.name())), "{}", key.name());
    }
}

#[test]
fn the_manual_s_examples_are_plans() {
    let folder = Folder::new();
    ["kernel.h", "include/simd.h"].iter().for_each(|name| folder.write(name, ""));
    let fences = include_str!("../../docs/plan.md").split("```").skip(1).step_by(2);
    for (language, text) in fences.filter_map(|fence| fence.split_once('\n')) {
        let (name, text) = match language {
            "toml" => ("upslope.toml", text.to_owned()),
            "markdown" => ("plan.md", text.to_owned()),
            _ if text.starts_with("error") => continue,
            _ => ("plan.md", format!("{BLOCK}{text}")),
        };
        folder.write(name, &text);
        assert_eq!(folder.open(name, &[]).unwrap().prose, "", "{text}");
    }
}

#[test]
fn the_folder_s_plan_is_found() {
    let folder = Folder::new();
    let found = || plan::discover(folder.path()).unwrap();
    folder.write(
        "BUILDING.md",
        "## Build\nRun make.\n\n## Optimization Target\nIs explained here.\n",
    );
    assert_eq!(found(), None);
    folder.write("README.md", format!("Write this:\n\n```markdown\n{BLOCK}```\n"));
    assert_eq!(found(), Some(folder.path().join("README.md")));
    folder.write("Speed.MD", BLOCK);
    std::os::unix::fs::symlink("Speed.MD", folder.path().join("AGENTS.md")).unwrap();
    assert_eq!(found(), Some(folder.path().join("Speed.MD")));
    folder.write("other.md", "## Build\nverify: make test\n");
    assert_refused(plan::discover(folder.path()), &["Speed.MD, other.md", "upslope run"]);
    folder.write("upslope.toml", TOML);
    assert_eq!(found(), Some(folder.path().join("upslope.toml")));
}
