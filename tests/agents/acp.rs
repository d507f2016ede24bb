//! `acp:`, with a scripted program, and with the real opencode and Gemini CLI.

use std::time::Duration;

use serde_json::{Value, json};
use upslope::agent::{self, Access, Call, Failure};
use upslope::plan::AgentSpec;

use crate::model::{Action, KEY, Model, TOKENS_PER_TURN};
use crate::programs::offline;
use crate::support::{PROMPT, Project, ask, home, put, reach, set};

fn scripted(what: &str) -> AgentSpec {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/acp_agent.py");
    format!("acp:python3 '{script}' '{what}'").parse().unwrap()
}

#[tokio::test]
async fn it_gets_the_rights_of_its_role_and_nothing_outside_its_copy() {
    let (yes, no) = ("allow_once", "reject_once");
    for (access, shell, edit, command) in [
        (Access::Edit, None, yes, no),
        (Access::Edit, Some(true), yes, yes),
        (Access::ReadOnly, Some(true), no, no),
    ] {
        let project = Project::new();
        let reply = ask(&scripted("rights"), Call { access, shell, ..project.call() }).await;
        assert_eq!((&reply.failure, reply.usage.tokens), (&None, Some(7)));
        let (permissions, edits) = ([yes, no, edit, no, command, no, yes, no], edit == yes);
        let files = [
            json!(edits),
            json!(false),
            json!(false),
            json!("above\n"),
            json!(-32602),
            json!(-32002),
        ];
        let expected: Vec<Value> = permissions.map(Value::from).into_iter().chain(files).collect();
        assert_eq!(serde_json::from_str::<Vec<Value>>(&reply.text).unwrap(), expected);
        assert_eq!(project.read("copy/app/a.txt"), if edits { "new\n" } else { "old\n" });
        assert_eq!(project.read("checkout/mine.txt"), "mine\n");
    }
}

#[tokio::test]
async fn each_failure_is_sorted_by_what_would_help() {
    for (what, expected) in [
        (r#"{"code": 429, "message": "Slow down"}"#, "Limit { until: None"),
        (r#"{"code": -32000, "message": "Rate limit; try again in 5m"}"#, "Limit { until: Some"),
        (r#"{"code": -32603, "message": "Internal error", "data": "Overloaded"}"#, "Outage"),
        (r#"{"code": -32603, "message": "Your credit balance is too low"}"#, "NeedsPerson"),
        (r#"{"code": -32000, "message": "Authentication required"}"#, "log in with"),
        ("unasked", "NeedsPerson(\"the agent's program ran a command without asking (make)"),
        ("dies", "exit status 1\\nA banner that is no message\\nout of memory"),
        ("outside", "changed nothing, because its edit was refused"),
    ] {
        let failure = format!("{:?}", ask(&scripted(what), Project::new().call()).await.failure);
        assert!(failure.contains(expected), "{what}: {failure}");
    }
    assert_eq!(ask(&scripted("gives-up"), Project::new().call()).await.text, "Done without it");
    let project = Project::new();
    let reply = ask(&scripted("unasked"), Call { shell: Some(true), ..project.call() }).await;
    assert_eq!(reply.failure, None);
    let reply =
        ask(&scripted("hangs"), Call { time_box: Duration::from_secs(3), ..project.call() }).await;
    assert_eq!((reply.failure, reply.usage.dollars), (Some(Failure::Stalled), Some(0.5)));
}

#[tokio::test]
async fn the_check_opens_a_session_and_sends_no_prompt() {
    let project = Project::new();
    let check = async |spec: AgentSpec| agent::backend(&spec).check(&project.path("copy")).await;
    assert_eq!(check(scripted("dies")).await.unwrap(), "scripted 1.2");
    for (spec, cause) in [
        (scripted("logged-out"), "Authentication required"),
        (AgentSpec::Acp("echo usage: agent acp".into()), "usage: agent acp"),
        (AgentSpec::Acp("no-such-agent acp".into()), "was not found"),
    ] {
        let error = check(spec).await.unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}

/// With its own settings, which allow every tool unasked.
fn opencode(model: &Model) -> AgentSpec {
    let options = json!({"baseURL": format!("{}/v1", model.url), "apiKey": KEY});
    let settings = json!({
        "model": "anthropic/claude-sonnet-4-5",
        "provider": {"anthropic": {"options": options}},
    });
    put(&home(".config/opencode/opencode.json"), &settings.to_string());
    set("OPENCODE_DISABLE_MODELS_FETCH", "1");
    AgentSpec::Acp("opencode acp --pure".into())
}

fn gemini(_: &Model) -> AgentSpec {
    AgentSpec::Acp("gemini --acp --skip-trust -m gemini-2.5-pro".into())
}

/// Each of the two tells either its tokens or its cost.
async fn works_within_its_rights(program: fn(&Model) -> AgentSpec, tokens: Option<u64>) {
    let project = Project::new();
    let path = |name: &str| project.path(name).display().to_string();
    let model = reach(Model::playing(vec![
        Action::tool("read", json!({"path": "../top.txt"})),
        Action::write(&path("copy/app/a.txt"), "new\n"),
        Action::tool("note", json!({"text": "it's new"})),
        Action::Shell("touch b.txt".into()),
        Action::say("All done.\n\n**Renew `a.txt`**"),
    ]));
    let spec = program(&model);
    assert_ne!(agent::backend(&spec).check(&project.path("copy")).await.unwrap(), "unknown");
    assert!(model.requests().is_empty());
    let reply = ask(&spec, project.fenced_call()).await;
    assert_eq!(
        (&reply.failure, &*reply.description()),
        (&None, "Renew a.txt"),
        "{:?}",
        model.requests().pop().map(|last| last.results)
    );
    assert_eq!(project.read("copy/app/a.txt"), "new\n");
    assert_eq!(project.files(), ["app", "app/a.txt", "top.txt"]);
    assert_eq!(*project.host.notes.lock().unwrap(), ["it's new"]);
    let last = model.requests().pop().unwrap();
    assert!(last.prompt.contains(PROMPT) && last.results.concat().contains("above"), "{last:?}");
    assert_eq!((reply.usage.tokens, reply.usage.dollars.is_some()), (tokens, tokens.is_none()));

    let model = reach(Model::playing(vec![
        Action::write(&path("copy/app/a.txt"), "reviewed\n"),
        Action::verdict(false, "it cheats"),
    ]));
    let review =
        Call { access: Access::ReadOnly, wants_verdict: true, tools: None, ..project.call() };
    let reply = ask(&program(&model), review).await;
    assert_eq!(
        reply.verdict().map(|verdict| verdict.reason),
        Some("it cheats".into()),
        "{reply:?}"
    );
    assert_eq!(project.read("copy/app/a.txt"), "new\n");

    let model = reach(Model::playing(vec![Action::http(401, "invalid x-api-key")]));
    let reply = ask(&program(&model), project.call()).await;
    assert!(matches!(reply.failure, Some(Failure::NeedsPerson(_))), "{reply:?}");
}

#[test]
#[ignore = "needs the real program; run through .ci/agents"]
fn opencode_works_within_its_rights() {
    offline(works_within_its_rights(opencode, None));
}

#[test]
#[ignore = "needs the real program; run through .ci/agents"]
fn gemini_works_within_its_rights() {
    offline(works_within_its_rights(gemini, Some(5 * TOKENS_PER_TURN)));
}
