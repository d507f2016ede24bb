//! Builds and artifacts on a host.

use std::fs;

use crate::on_a_host;

/// Too large to come back whole. Its last line is the value.
const BUILD: &str = "{ head -c 2000000 /dev/zero; echo; cat value.txt; }";

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_version_is_built_once_and_its_artifacts_come_back_whole() {
    let eval = "v=$(tail -n 1 built); mkdir out; cp built out/model; ln -s out/model latest";
    let lines = format!("compile: {BUILD} > built; cat value.txt >> ~/builds\nartifacts: latest");
    let (project, host) = on_a_host(&["12", "11", "13"], eval, &format!("probe: false\n{lines}"));
    project.run();
    assert_eq!(project.column("metric"), ["12", "11", "13"]);
    // The closing comparison may build its two versions once more.
    let builds = host.noted("builds");
    assert!(builds.starts_with("10\n12\n11\n13\n") && builds.lines().count() <= 6, "{builds}");

    let summary: serde_json::Value =
        serde_json::from_str(&project.upslope(&["summary", "--json"]).stdout).unwrap();
    let saved = project.folder.join(summary["artifacts"].as_str().unwrap()).join("latest");
    let saved = fs::read(saved).unwrap();
    assert!(saved.len() > 2_000_000 && saved.ends_with(b"\n13\n"));
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_build_outside_the_copy_never_serves_another_version() {
    let lines = "compile: cp value.txt ~/built && touch stamp";
    let (project, _host) = on_a_host(&["12", "11"], "v=$(cat ~/built)", lines);
    project.run().says("built, which is not the copy's own");
    assert_eq!(project.column("status"), ["keep", "discard"]);
    assert_eq!(
        [&project.rows()[1]["confirmed_start"], &project.rows()[1]["confirmed_best"]],
        ["10", "12"]
    );
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn what_setup_makes_from_the_file_is_made_for_each_version() {
    let lines = format!("setup: test -e built || {BUILD} > built");
    let (project, _host) = on_a_host(&["12", "11"], "v=$(tail -n 1 built)", &lines);
    project.run();
    assert_eq!(project.column("metric"), ["12", "11"]);
    assert_eq!(project.rows()[1]["confirmed_start"], "10");
}
