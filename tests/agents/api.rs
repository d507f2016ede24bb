//! `api:MODEL` against the scripted server.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use upslope::agent::{self, Access, Call, Failure, Reply};
use upslope::journal::Usage;
use upslope::plan::AgentSpec;

use crate::model::{Action, KEY, Model, TOKENS_PER_TURN};
use crate::support::{Project, alone, ask, reach, set};

async fn run(call: Call) -> Reply {
    ask(&AgentSpec::Api("small".into()), call).await
}

#[test]
fn climbs_past_a_usage_limit() {
    alone(crate::climbs::climbs_past_a_usage_limit(AgentSpec::Api("small".into())));
}

#[test]
fn a_model_works_through_tools() {
    alone(async {
        let model = reach(Model::playing(vec![
            Action::tool("search", json!({"pattern": "ol"})),
            Action::tool("edit", json!({"path": "a.txt", "old": "absent", "new": ""})),
            Action::tool("edit", json!({"path": "a.txt", "old": "old", "new": "new"})),
            Action::tool("note", json!({"text": "hello"})),
            Action::say("<think>Well.</think>Renew it"),
        ]));
        let project = Project::new();
        let reply = run(project.call()).await;
        assert_eq!((reply.failure, &*reply.text), (None, "Renew it"));
        assert_eq!(reply.usage, Usage { tokens: Some(5 * TOKENS_PER_TURN), dollars: None });
        assert_eq!(project.read("copy/app/a.txt"), "new\n");
        assert_eq!(*project.host.notes.lock().unwrap(), ["hello"]);
        let last = model.requests().pop().unwrap();
        assert_eq!(last.results[0], "a.txt:1:old\n");
        assert!(last.results[1].starts_with("Error: the old text is not in a.txt"));
        assert!(last.headers.contains(&format!("bearer {KEY}")));
    });
}

#[test]
fn a_reviewer_cannot_write_and_a_shell_must_be_asked_for() {
    alone(async {
        reach(Model::playing(vec![
            Action::Shell("echo key=$OPENAI_API_KEY > b.txt".into()),
            Action::write("a.txt", "new\n"),
            Action::verdict(true, "sound"),
        ]));
        let project = Project::new();
        let reply =
            run(Call { access: Access::ReadOnly, shell: Some(true), ..project.call() }).await;
        assert!(reply.verdict().unwrap().approve);
        assert_eq!(reply.tools, ["list", "read", "search", "note", "dawdle", "ask"]);
        assert_eq!(project.read("copy/app/a.txt"), "old\n");
        run(project.call()).await;
        assert_eq!(project.files(), ["app", "app/a.txt", "top.txt"]);
        run(Call { shell: Some(true), ..project.call() }).await;
        assert_eq!(project.read("copy/app/b.txt"), "key=\n");
    });
}

#[test]
fn a_model_that_cannot_call_tools_still_edits() {
    alone(async {
        let written = r#"{"name": "write", "arguments": {"path": "a.txt", "content": "new\n"}}"#;
        let refusal = Action::http(400, "small does not support tools");
        let looping = Action::tool("list", json!({}));
        for with_tools in [Action::say(written), Action::say("Sure!"), refusal, looping] {
            let model = reach(Model::start(move |request| match request.body.get("tools") {
                Some(_) if request.results == ["saved a.txt"] => Action::say("Renew it"),
                Some(_) => with_tools.clone(),
                None if request.prompt.starts_with("a.txt\n```\nold\n```") => {
                    Action::say("a.txt\n```\nnew\n```\nRenew it")
                }
                None => Action::say("I cannot see the file"),
            }));
            let project = Project::new();
            let reply = run(project.call()).await;
            assert_eq!((reply.description(), reply.failure), ("Renew it".into(), None));
            assert_eq!(project.read("copy/app/a.txt"), "new\n");
            assert!(model.requests().len() <= 5);
        }
    });
}

#[test]
fn a_reviewer_that_answers_in_prose_is_asked_once_more() {
    alone(async {
        for (second, expected) in
            [(Action::verdict(false, "no"), Some(false)), (Action::say("LGTM"), None)]
        {
            let model = reach(Model::playing(vec![Action::say("Looks fine"), second]));
            let project = Project::new();
            let reply =
                run(Call { access: Access::ReadOnly, wants_verdict: true, ..project.call() }).await;
            assert_eq!(reply.verdict().map(|verdict| verdict.approve), expected);
            let [_, again] = &model.requests()[..] else { panic!("not two requests") };
            assert_eq!(again.body["response_format"]["type"], "json_schema");
        }
    });
}

#[test]
fn a_model_that_never_stops_is_stopped() {
    alone(async {
        let model = reach(Model::start(|request| match request.body.get("tools") {
            Some(_) => Action::write("a.txt", &request.turn.to_string()),
            None => Action::say("Count"),
        }));
        let reply = run(Project::new().call()).await;
        assert_eq!((reply.failure, &*reply.text, model.requests().len()), (None, "Count", 41));
    });
}

#[test]
fn refusals_stalls_and_questions_end_the_call_with_its_usage() {
    alone(async {
        let fails = async |action, time_box| {
            reach(Model::playing(vec![Action::tool("list", json!({})), action]));
            let project = Project::new();
            let reply =
                run(Call { time_box: Duration::from_secs(time_box), ..project.call() }).await;
            assert!(reply.usage.tokens >= Some(TOKENS_PER_TURN));
            reply.failure.unwrap()
        };
        let reset = Timestamp::now().as_second() + 3600;
        let limit = fails(Action::Limit { until: reset }, 300).await;
        assert!(matches!(limit, Failure::Limit { until: Some(t), .. } if t.as_second() >= reset));
        assert!(matches!(fails(Action::http(401, "no"), 300).await, Failure::NeedsPerson(_)));
        assert!(matches!(fails(Action::http(503, "down"), 300).await, Failure::Outage(_)));
        assert!(matches!(fails(Action::http(400, "too long"), 300).await, Failure::Failed(_)));
        assert_eq!(fails(Action::Hang, 3).await, Failure::Stalled);
        assert_eq!(fails(Action::tool("ask", json!({})), 300).await, Failure::Cancelled);
    });
}

#[test]
fn the_check_needs_a_server_that_answers() {
    alone(async {
        let project = Project::new();
        let backend = agent::backend(&AgentSpec::Api("small".into()));
        let check = async || backend.check(&project.path("")).await;
        assert!(check().await.unwrap_err().fix.unwrap().starts_with("set OPENAI_BASE_URL"));
        set("OPENAI_BASE_URL", "localhost:8080");
        assert!(check().await.unwrap_err().cause.contains("not an http or https address"));

        // Bound but not listening, so the port is ours and refuses.
        let closed = tokio::net::TcpSocket::new_v4().unwrap();
        closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        set("OPENAI_BASE_URL", &format!("http://me:secret@{}/v1", closed.local_addr().unwrap()));
        let cause = check().await.unwrap_err().cause;
        assert!(cause.starts_with("cannot reach http://127.0.0.1") && !cause.contains("secret"));

        let model = reach(Model::playing(vec![Action::Hang]));
        assert_eq!(check().await.unwrap(), format!("{}/v1", model.url));
        assert!(model.requests().is_empty());
    });
}
