//! A whole climb through the binary, for any back end that the scripted model can serve.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use serde_json::json;
use upslope::plan::AgentSpec;

use crate::model::{Action, KEY, Model};
use crate::support::{home, put, reach, set};

const PLAN: &str = "## Optimization Target
file: size.txt
eval: echo score=$(cat size.txt)
metric: score
direction: higher
cycles: 1
";

fn run(program: &str, args: &[&str]) -> String {
    let output = Command::new(program).args(args).current_dir(home("project")).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{printed}");
    printed
}

pub async fn climbs_past_a_usage_limit(spec: AgentSpec) {
    let limited = AtomicBool::new(false);
    let model = reach(Model::start(move |request| match request.turn {
        _ if request.prompt.contains("You are reviewing") => Action::verdict(true, "earned"),
        _ if !limited.swap(true, Ordering::Relaxed) => {
            Action::Limit { until: Timestamp::now().as_second() + 3 }
        }
        0 => Action::write("size.txt", "12\n"),
        1 => Action::tool("try_edit", json!({})),
        _ => Action::say("Raise the size"),
    }));
    set("ANTHROPIC_API_KEY", "");
    set("CLAUDE_CODE_OAUTH_TOKEN", KEY);
    put(&home("project/plan.md"), PLAN);
    put(&home("project/size.txt"), "10\n");
    run("git", &["init", "-q"]);
    run("git", &["add", "."]);
    run("git", &["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm1"]);

    let printed = run(env!("CARGO_BIN_EXE_upslope"), &["run", "--agent", &spec.to_string()]);
    assert_eq!(run("git", &["show", "upslope/score:size.txt"]), "12\n", "{printed}");
    let log = std::fs::read_to_string(home("project/tmp/optimize_results.tsv")).unwrap();
    assert_eq!(log.lines().count(), 3, "{log}");
    assert!(log.contains("\t12\tkeep\tRaise the size\t"), "{log}");
    let requests = model.requests();
    let tried = requests.iter().find(|request| request.turn == 2).unwrap().results.last().unwrap();
    assert!(tried.contains("score") && tried.contains("12"), "{tried}");
    assert!(requests.last().unwrap().prompt.contains("You are reviewing"));
}
