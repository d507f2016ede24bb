//! `runner: ssh` against real servers. `.ci/ssh` gives these tests a network of their own.

mod builds;
mod hosts;
mod mishaps;
mod starts;
mod state;
#[path = "../support/mod.rs"]
mod support;
mod tools;

use hosts::Host;
use support::Project;

/// A project whose agent writes these values in turn, and whose eval does `first` on the host `box`.
fn on_a_host(values: &[&str], first: &str, lines: &str) -> (Project, Host) {
    let project = Project::proposing(values, "");
    let host = Host::start(&project, "box");
    plan(&project, &[&host], values.len(), first, lines);
    (project, host)
}

fn plan(project: &Project, hosts: &[&Host], cycles: usize, first: &str, lines: &str) {
    let eval =
        format!("set -e\nv=$(cat value.txt)\n[ \"$v\" -gt 0 ]\n{first}\necho \"score=$v\"\n");
    let runner = hosts::runner(project, hosts);
    project.write("eval.sh", &eval).commit().plan(&format!("cycles: {cycles}\n{runner}\n{lines}"));
}

/// Puts these options on the plan's `runner` line.
fn add_options(project: &Project, options: &str) {
    project
        .write("plan.md", &project.read("plan.md").replace("ssh -F", &format!("ssh {options} -F")));
}
