//! Whole climbs through the binary, for any back end that the scripted model can serve.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use jiff::Timestamp;
use serde_json::{Value, json};
use upslope::plan::AgentSpec;
use upslope::{agent, process};

use crate::model::{Action, KEY, Model, Request, TOKENS_PER_TURN};
use crate::support::{home, put, reach, set};

const UPSLOPE: &str = env!("CARGO_BIN_EXE_upslope");
const PLAN: &str = "## Optimization Target
file: size.txt
eval: echo score=$(cat size.txt)
metric: score
direction: higher
cycles: 1
";
/// Longer than upslope's first back-off and a program's start, so that only a wait for it passes.
const LIMIT_SECONDS: i64 = 45;

#[track_caller]
fn run(program: &str, args: &[&str], status: i32) -> String {
    let output = Command::new(program).args(args).current_dir(home("project")).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{printed}");
    printed
}

fn make_project() {
    put(&home("project/plan.md"), PLAN);
    put(&home("project/size.txt"), "1010\n");
    put(&home("project/design.txt"), "the size is the limit\n");
    run("git", &["init", "-q"], 0);
    run("git", &["add", "."], 0);
    run("git", &["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm1"], 0);
}

fn role(request: &Request) -> &'static str {
    let roles = [("You are planning", "plan"), ("You are reviewing", "review")];
    let found = roles.into_iter().find(|(words, _)| request.prompt.contains(words));
    found.map_or("propose", |(_, role)| role)
}

fn play(request: &Request) -> Action {
    match (role(request), request.turn) {
        ("plan", 0) => Action::tool("read", json!({"path": "design.txt"})),
        ("plan", _) => Action::say("1. Enlarge the size"),
        ("review", 0) => Action::tool("read", json!({"path": "size.txt"})),
        ("review", _) => Action::verdict(true, "earned"),
        (_, 0) => Action::write("size.txt", "1212\n"),
        (_, 1) => Action::tool("try_edit", json!({})),
        (_, 2) => Action::tool("leave_note", json!({"text": "larger is better"})),
        _ => Action::say("Raise the size"),
    }
}

/// The agent plans, meets a limit, proposes with upslope's tools, and reviews.
pub async fn climbs_past_a_usage_limit(spec: AgentSpec) {
    let lasts = if matches!(spec, AgentSpec::Api(_)) { 5 } else { LIMIT_SECONDS };
    let (reset, answered) = (OnceLock::new(), Arc::new(Mutex::new(0)));
    let turns = answered.clone();
    let model = reach(Model::start(move |request| {
        let now = Timestamp::now().as_second();
        if role(request) == "propose" && now < *reset.get_or_init(|| now + lasts) {
            return Action::Limit { until: *reset.wait() };
        }
        *turns.lock().unwrap() += 1;
        play(request)
    }));
    set("ANTHROPIC_API_KEY", "");
    set("CLAUDE_CODE_OAUTH_TOKEN", KEY);
    make_project();
    let name = spec.to_string();
    let printed = run(UPSLOPE, &["run", "--agent", &name, "--planner", &name], 0);
    assert_eq!(run("git", &["show", "upslope/score:size.txt"], 0), "1212\n", "{printed}");
    assert_eq!(printed.matches("waiting until").count(), 1, "{printed}");

    let log = std::fs::read_to_string(home("project/tmp/optimize_results.tsv")).unwrap();
    let [header, _baseline, row] = log.lines().collect::<Vec<_>>()[..] else { panic!("{log}") };
    let row: HashMap<&str, &str> = header.split('\t').zip(row.split('\t')).collect();
    assert_eq!(
        [row["metric"], row["status"], row["description"]],
        ["1212", "keep", "Raise the size"]
    );
    assert_eq!(row["tokens"], (*answered.lock().unwrap() * TOKENS_PER_TURN).to_string(), "{log}");
    match agent::backend(&spec).reports_cost() {
        true => assert!(row["cost"].parse::<f64>().unwrap() > 0.0, "{log}"),
        false => assert_eq!(row["cost"], ""),
    }

    let requests = model.requests();
    let last = |wanted| requests.iter().rfind(|request| role(request) == wanted).unwrap();
    let learnt = |wanted| last(wanted).results.join("\n");
    assert!(learnt("plan").contains("the size is the limit"), "{}", learnt("plan"));
    assert!(last("propose").prompt.contains("1. Enlarge the size"));
    assert!(learnt("propose").contains("score = 1212 in one run"), "{}", learnt("propose"));
    assert!(learnt("review").contains("1212"), "{}", learnt("review"));
    let review = last("review").body.to_string();
    assert!(!review.contains("larger is better") && !review.contains("in one run"));

    let journal =
        std::fs::read_to_string(home("project/.git/upslope/score/journal.jsonl")).unwrap();
    assert!(journal.contains(r#"{"note":{"text":"larger is better"}}"#), "{journal}");
    let first: Value = serde_json::from_str(journal.lines().next().unwrap()).unwrap();
    process::set_binary(UPSLOPE);
    // `api` is tried on any machine, and the real programs only on one that can confine them.
    let can_confine = !matches!(spec, AgentSpec::Api(_)) || process::sandbox_works().await.is_ok();
    assert_eq!(first["event"]["started"]["settings"]["sandboxed"], can_confine, "{printed}");
}

pub async fn logged_out_it_stops_the_start(spec: AgentSpec) {
    make_project();
    let printed = run(UPSLOPE, &["run", "--agent", &spec.to_string()], 3);
    for words in [&*format!("`{spec}` is not logged in"), "_API_KEY", "`tune`"] {
        assert!(printed.contains(words), "{printed}");
    }
    assert!(!home("project/tmp").exists());
}
