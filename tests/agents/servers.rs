//! `api:MODEL` against servers that have ways of their own.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use upslope::agent::{self, Call, Failure, Reply};
use upslope::plan::AgentSpec;

use crate::model::{Action, KEY, Model, Protocol, Request, TOKENS_PER_TURN};
use crate::support::{Project, alone, ask, reach, set};

const NO_TOOLS_HERE: &str = "Function tools with reasoning_effort are not supported in \
    /v1/chat/completions. Use /v1/responses or set reasoning_effort to 'none'.";

async fn run(call: Call) -> Reply {
    ask(&AgentSpec::Api("small".into()), call).await
}

fn edit(request: &Request) -> Action {
    if request.results.is_empty() { Action::write("a.txt", "new\n") } else { Action::say("Renew") }
}

fn refusal(status: u16, kind: &'static str, retry_after: Option<u32>) -> Action {
    Action::Http { status, message: "No".into(), kind, retry_after }
}

#[test]
fn a_model_that_takes_tools_only_in_responses_keeps_them_and_its_reasoning() {
    alone(async {
        let model = reach(Model::start(|request| match request.protocol {
            Protocol::Responses => edit(request),
            _ => Action::http(400, NO_TOOLS_HERE),
        }));
        let project = Project::new();
        let reply = run(project.call()).await;
        assert_eq!((reply.failure, &*reply.text, reply.warnings), (None, "Renew", vec![]));
        assert_eq!(reply.usage.tokens, Some(2 * TOKENS_PER_TURN));
        assert_eq!(project.read("copy/app/a.txt"), "new\n");
        let last = model.requests().pop().unwrap().body;
        assert_eq!((&last["tools"][0]["name"], &last["store"]), (&json!("list"), &json!(false)));
        let [reasoning, call, answer] = &last["input"].as_array().unwrap()[2..] else { panic!() };
        assert_eq!(
            (&reasoning["type"], &answer["call_id"]),
            (&json!("reasoning"), &call["call_id"])
        );
    });
}

#[test]
fn the_user_is_told_what_a_model_has_to_do_without() {
    alone(async {
        reach(Model::start(|request| match request.protocol {
            Protocol::Responses => Action::http(404, "no such route"),
            _ if request.body["reasoning_effort"] == "none" => edit(request),
            _ => Action::http(400, NO_TOOLS_HERE),
        }));
        let reply = run(Project::new().call()).await;
        assert!(reply.failure.is_none() && reply.warnings[0].contains("without reasoning"));

        reach(Model::start(|request| match request.body.get("tools") {
            Some(_) => Action::http(400, "small does not support tools"),
            None => Action::say("Nothing"),
        }));
        assert!(run(Project::new().call()).await.warnings[0].contains("works without tools"));

        // The scripted server never counts more than a thousand tokens.
        reach(Model::start(edit));
        let project = Project::new();
        let reply = run(Call { prompt: "word ".repeat(2000), ..project.call() }).await;
        assert!(reply.warnings[0].contains("context is too small"));
    });
}

#[test]
fn a_stated_wait_is_kept_and_a_spent_quota_is_no_wait() {
    alone(async {
        let project = Project::new();
        let soonest = Timestamp::now() + SignedDuration::from_secs(600);
        reach(Model::playing(vec![refusal(503, "api_error", Some(600))]));
        let failure = run(project.call()).await.failure;
        assert!(matches!(failure, Some(Failure::Limit { until, .. }) if until >= Some(soonest)));

        let later = vec![Action::tool("list", json!({})), refusal(429, "api_error", Some(600))];
        let model = reach(Model::playing(later));
        assert!(matches!(run(project.call()).await.failure, Some(Failure::Limit { .. })));
        assert_eq!(model.requests().len(), 2);

        reach(Model::playing(vec![refusal(429, "insufficient_quota", None)]));
        assert!(matches!(run(project.call()).await.failure, Some(Failure::NeedsPerson(_))));
    });
}

#[test]
fn only_a_key_that_conversations_refuse_stops_the_start() {
    alone(async {
        let project = Project::new();
        let backend = agent::backend(&AgentSpec::Api("small".into()));
        for (status, starts) in [(400, true), (401, false)] {
            let model = reach(Model::playing(vec![Action::http(status, "No")]));
            set("OPENAI_BASE_URL", &format!("{}/unlisted", model.url));
            assert_eq!(backend.check(&project.path("")).await.is_ok(), starts);
            assert_eq!(model.requests()[0].body["messages"], json!([]));
        }
    });
}

#[test]
fn no_secret_goes_to_a_proxy_or_from_the_shell_to_the_model() {
    alone(async {
        let proxy = Model::playing(vec![Action::say("Proxy")]);
        let model = reach(Model::playing(vec![
            Action::Shell("echo $GEMINI_API_KEY".into()),
            Action::say("Done"),
        ]));
        set("http_proxy", &proxy.url);
        let project = Project::new();
        assert_eq!(run(Call { shell: Some(true), ..project.call() }).await.text, "Done");
        let shown = model.requests().pop().unwrap().results.concat();
        assert!(shown.starts_with("[masked ") && !shown.contains(KEY), "{shown}");
    });
}
