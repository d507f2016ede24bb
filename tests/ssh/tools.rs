//! The agent's tools, the profile, a crash's log and a seed in the code, on a host.

use crate::hosts::Host;
use crate::support::Project;
use crate::{on_a_host, plan};

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn commands_and_profiles_run_on_the_hosts_with_what_setup_made_there() {
    let project = Project::new();
    let hosts = ["a", "b"].map(|name| Host::start(&project, name));
    hosts.iter().for_each(|host| host.write("name", "a host\n"));
    let agent = r#"echo $((10 - UPSLOPE_CYCLE)) > value.txt
"$UPSLOPE_TOOL" run 'cat ~/name value.txt; wc -c < made; touch left; sleep 1' > "$OUT/run-$UPSLOPE_CYCLE" 2>&1"#;
    let lines = "setup: head -c 2000000 /dev/zero > made\nprobe: false\nagents: 2\n\
                 profile: echo hot spot on $(cat ~/name)";
    plan(&project, &[&hosts[0], &hosts[1]], 2, "[ ! -e left ]", lines);
    project.agent(agent).run();
    for cycle in 1..=2 {
        let answer = project.noted(&format!("run-{cycle}"));
        assert!(answer.contains(&format!("a host\n{}\n2000000", 10 - cycle)), "{answer}");
    }
    assert!(project.noted("propose-1.txt").contains("hot spot on a host"));
    assert_eq!(project.column("status"), ["discard", "discard"]);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn no_command_of_an_agent_s_runs_on_a_host_that_holds_hidden_paths() {
    let project = Project::new();
    let host = Host::start(&project, "a");
    project.write("answers.txt", "THE-ANSWERS\n").commit();
    let agent = r#"echo 11 > value.txt
"$UPSLOPE_TOOL" run 'find ~/.cache -name answers.txt -exec cat {} +' > "$OUT/answer" 2>&1; echo done"#;
    plan(&project, &[&host], 1, "true", "hide: answers.txt\nprobe: false");
    project.agent(agent).run();
    let answer = project.noted("answer");
    assert!(answer.contains("there is no tool `run`") && !answer.contains("THE-"), "{answer}");
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_crash_that_went_to_a_large_file_is_told() {
    let eval = "[ $v != 12 ] || { seq 300000; echo error: it broke; exit 1; } > run.log";
    let (project, _host) = on_a_host(&["12"], eval, "probe: false");
    project.run();
    assert!(project.column("reason")[0].contains("it broke"), "{:?}", project.column("reason"));
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_seed_in_the_code_is_varied_on_the_host() {
    let (project, host) = on_a_host(&["500"], "v=$(python3 train.py)", "probe: false");
    let train = "import random, os\nrandom.seed(7)\nnoise = random.random()\n\
                 print(noise, file=open(os.path.expanduser('~/noises'), 'a'))\n\
                 print(int(open('value.txt').read()) + noise)\n";
    project.write("train.py", train).commit().run();
    let noises = host.noted("noises");
    assert!(std::collections::BTreeSet::from_iter(noises.lines()).len() > 2, "{noises}");
    assert_eq!(project.column("status"), ["keep"]);
    assert!(project.best("train.py").contains("seed(7)"));
}
