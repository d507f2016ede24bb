//! However a run ends, its whole process tree ends.

use rustix::process::Signal;

use crate::support::{Project, is_alive, wait_until};

/// With a value of 66 the eval starts three children that will not leave by themselves.
fn hanging_project(groups_only: bool, lines: &str) -> Project {
    let mut project = Project::proposing(&["66", "12"], lines);
    let groups_only = groups_only || !cfg!(target_os = "linux");
    project.env.extend(groups_only.then(|| ("UPSLOPE_PROCESS_GROUPS".into(), "1".into())));
    let setsid = if groups_only { "" } else { "setsid" };
    let child = r#"sh -c 'trap "" TERM INT HUP; echo $$ >> $OUT/pids; exec sleep 300'"#;
    let hang = format!("{child} &\n({child} &)\n({setsid} {child} &)\nwait");
    project.write(
        "eval.sh",
        &format!("if grep -q 66 value.txt; then\n{hang}\nfi\necho score=$(cat value.txt)"),
    );
    project
}

fn alive(project: &Project) -> usize {
    project.noted("pids").lines().filter(|pid| is_alive(pid)).count()
}

#[test]
fn a_time_out_ends_the_tree_and_the_climb_goes_on() {
    for groups_only in [false, true] {
        let project = hanging_project(groups_only, "timeout: 4");
        project.climbs(&["timeout", "keep"]);
        assert!(project.noted("pids").lines().count() >= 3);
        assert_eq!(alive(&project), 0);
    }
}

#[test]
fn ctrl_c_and_sigkill_end_the_tree() {
    for (groups_only, sandbox) in [(false, true), (false, false), (true, true), (true, false)] {
        let project = hanging_project(groups_only, &format!("sandbox: {sandbox}"));
        let running = project.spawn(&["run"]);
        wait_until("the tree is up", || alive(&project) == 3);
        running.signal(Signal::INT);
        running.finish().exits(130);
        assert_eq!(alive(&project), 0);

        let running = project.spawn(&["run"]);
        wait_until("the tree is up again", || alive(&project) == 3);
        drop(running);
        wait_until("the tree is gone", || alive(&project) == 0);
        assert_eq!(project.rows().len(), 1);
    }
}

#[test]
fn a_gigabyte_on_one_line_costs_little_memory_and_disk() {
    let project = Project::proposing(&["11"], "timeout: 30m");
    project.write(
        "eval.sh",
        "grep -q 10 value.txt && echo score=10 && exit\n\
         grep -q 11 value.txt || exit\n\
         head -c 1000000000 /dev/zero | tr '\\0' x; echo; echo score=9\n",
    );
    let peak = "import resource, subprocess, sys\n\
                subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n\
                print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";
    let peak = project.outcome("python3", &["-c", peak, crate::support::UPSLOPE, "run"]).exits(0);
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let bytes = peak.stdout.trim().parse::<u64>().unwrap() * unit;
    assert!(bytes < 100_000_000, "{bytes} bytes");
    assert_eq!(project.column("metric"), ["9"]);
    assert!(project.sh("du -sk .. | cut -f1").parse::<u32>().unwrap() < 5_000);
}
