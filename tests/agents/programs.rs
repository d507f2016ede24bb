//! The real Claude Code, Codex and Gemini CLI: `.ci/agents cargo test --test agents -- --ignored`.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use upslope::agent::{self, Access, Call, Failure, ReviewVerdict};
use upslope::plan::AgentSpec;

use crate::climbs::{climbs_past_a_usage_limit, logged_out_it_stops_the_start};
use crate::model::{Action, KEY, Model, TOKENS_PER_TURN};
use crate::support::{PROMPT, Project, alone, ask, home, put, reach, set};

/// Refuses to start a real program anywhere but in the script's network namespace.
pub fn offline(body: impl Future<Output = ()>) {
    let routes = |table| std::fs::read_to_string(table).unwrap_or_default();
    let outward = routes("/proc/net/route").lines().count() > 1
        || routes("/proc/net/ipv6_route").lines().any(|route| !route.ends_with(" lo"));
    let path = std::env::var("PATH").unwrap();
    let pinned = path.split(':').next().unwrap().contains("upslope-agents");
    assert!(pinned && !outward, "run this test through .ci/agents");
    alone(body);
}

macro_rules! for_each_program {
    ($($test:ident),* $(,)?) => {
        for_each_program!(@ claude, Claude, $($test)*);
        for_each_program!(@ codex, Codex, $($test)*);
        for_each_program!(@ gemini, Gemini, $($test)*);
    };
    (@ $program:ident, $spec:ident, $($test:ident)*) => {
        mod $program {
            $(
                #[test]
                #[ignore = "needs the real program; run through .ci/agents"]
                fn $test() {
                    super::offline(super::$test(upslope::plan::AgentSpec::$spec(None)));
                }
            )*
        }
    };
}

for_each_program!(
    edits_and_calls_tools_inside_a_confinement,
    gives_a_verdict_and_cannot_write,
    has_a_shell_only_when_asked,
    a_refused_edit_is_a_failure,
    a_usage_limit_gives_its_reset,
    a_bad_login_needs_a_person,
    an_outage_is_not_retried_for_long,
    a_stall_ends_at_the_time_box,
    a_question_ends_the_call_with_its_usage,
    the_check_tells_whether_it_is_logged_in,
    the_users_model_is_kept_and_hooks_are_not,
    climbs_past_a_usage_limit,
    logged_out_it_stops_the_start,
);

/// As where AppArmor forbids one bubblewrap inside another.
#[test]
#[ignore = "needs the real program; run through .ci/agents"]
fn codex_edits_without_its_patch_tool() {
    offline(async {
        let write = Action::tool("write", json!({"path": "a.txt", "content": "new\n"}));
        reach(Model::playing(vec![Action::write("/no/a.txt", "x\n"), write, Action::say("Done")]));
        let project = Project::new();
        assert_eq!(ask(&AgentSpec::Codex(None), project.fenced_call()).await.failure, None);
        assert_eq!(project.read("copy/app/a.txt"), "new\n");
    });
}

async fn edits_and_calls_tools_inside_a_confinement(spec: AgentSpec) {
    let model = reach(Model::playing(vec![
        Action::tool("read", json!({"path": "../top.txt"})),
        Action::write("a.txt", "new\n"),
        Action::tool("note", json!({"text": "it's \"new\""})),
        Action::say("All done.\n\n**Renew `a.txt`**"),
    ]));
    let project = Project::new();
    let reply = ask(&spec, project.fenced_call()).await;
    assert_eq!(reply.failure, None);
    assert_eq!(reply.description(), "Renew a.txt");
    assert_eq!(project.read("copy/app/a.txt"), "new\n");
    assert_eq!(project.files(), ["app", "app/a.txt", "top.txt"]);
    assert_eq!(*project.host.notes.lock().unwrap(), ["it's \"new\""]);
    assert!(project.activity.lock().unwrap().contains(&"read top.txt".to_owned()));

    let last = model.requests().pop().unwrap();
    assert!(last.prompt.contains(PROMPT), "{}", last.prompt);
    assert!(last.headers.contains(KEY));
    assert!(model.requests()[0].body.to_string().contains("Leave a note."), "no word of the tools");
    let results = last.results.join("\n");
    assert!(results.contains("above") && results.contains("note is done"), "{results}");
    assert_eq!(reply.usage.tokens, Some(4 * TOKENS_PER_TURN));
    assert_eq!(reply.usage.dollars > Some(0.0), agent::backend(&spec).reports_cost());
    assert!(reply.model.is_some());
}

async fn gives_a_verdict_and_cannot_write(spec: AgentSpec) {
    reach(Model::playing(vec![
        Action::write("a.txt", "new\n"),
        Action::Shell("touch b.txt".into()),
        Action::verdict(false, "it cheats"),
    ]));
    let project = Project::new();
    let (access, shell) = (Access::ReadOnly, Some(true));
    let call = Call { access, shell, wants_verdict: true, tools: None, ..project.call() };
    let reply = ask(&spec, call).await;
    let rejection = ReviewVerdict { approve: false, reason: "it cheats".into() };
    assert_eq!(reply.verdict(), Some(rejection), "{reply:?}");
    assert_eq!(project.read("copy/app/a.txt"), "old\n");
    assert_eq!(project.files(), ["app", "app/a.txt", "top.txt"]);
}

async fn has_a_shell_only_when_asked(spec: AgentSpec) {
    let command = Action::Shell("printf made | tr m w > b.txt".into());
    reach(Model::playing(vec![command, Action::say("Done")]));
    let project = Project::new();
    assert_eq!(ask(&spec, project.call()).await.text, "Done");
    assert_eq!(project.files(), ["app", "app/a.txt", "top.txt"]);
    let reply = ask(&spec, Call { shell: Some(true), ..project.fenced_call() }).await;
    assert_eq!(reply.failure, None);
    assert_eq!(project.files(), ["app", "app/a.txt", "app/b.txt", "top.txt"]);
    assert_eq!(project.read("copy/app/b.txt"), "wade");
}

async fn a_refused_edit_is_a_failure(spec: AgentSpec) {
    let project = Project::new();
    let outside = project.path("checkout/new.txt");
    reach(Model::playing(vec![
        Action::write(outside.to_str().unwrap(), "x\n"),
        Action::say("Done"),
    ]));
    let reply = ask(&spec, project.call()).await;
    let refused =
        matches!(&reply.failure, Some(Failure::Failed(why)) if why.contains("changed nothing"));
    assert!(refused, "{reply:?}");
    assert!(!outside.exists());
}

async fn a_usage_limit_gives_its_reset(spec: AgentSpec) {
    let reset = Timestamp::now().as_second() + 7200;
    reach(Model::playing(vec![Action::write("a.txt", "new\n"), Action::Limit { until: reset }]));
    set("ANTHROPIC_API_KEY", "");
    set("CLAUDE_CODE_OAUTH_TOKEN", KEY);
    let reply = ask(&spec, Project::new().call()).await;
    let Some(Failure::Limit { until: Some(until), .. }) = reply.failure else {
        panic!("{reply:?}")
    };
    assert!((reset..reset + 120).contains(&until.as_second()), "{until}");
    assert_eq!(reply.usage.tokens, Some(TOKENS_PER_TURN));
}

async fn a_bad_login_needs_a_person(spec: AgentSpec) {
    reach(Model::playing(vec![Action::http(401, "no")]));
    let reply = ask(&spec, Project::new().call()).await;
    let Some(Failure::NeedsPerson(cause)) = &reply.failure else { panic!("{reply:?}") };
    assert!(cause.contains("_API_KEY"), "{cause}");
}

async fn an_outage_is_not_retried_for_long(spec: AgentSpec) {
    let model = reach(Model::playing(vec![Action::http(503, "down")]));
    let reply = ask(&spec, Project::new().call()).await;
    assert!(matches!(reply.failure, Some(Failure::Outage(_))), "{reply:?}");
    // Codex has no setting for this with its own provider, but its tries take under a minute.
    let most = if matches!(spec, AgentSpec::Codex(_)) { 30 } else { 3 };
    assert!(model.requests().len() <= most, "{} requests", model.requests().len());
}

async fn a_stall_ends_at_the_time_box(spec: AgentSpec) {
    reach(Model::playing(vec![Action::Hang]));
    let project = Project::new();
    let reply =
        ask(&spec, Call { time_box: Duration::from_secs(8), ..project.fenced_call() }).await;
    assert_eq!(reply.failure, Some(Failure::Stalled));
    assert_eq!(project.files(), ["app", "app/a.txt", "top.txt"]);
}

async fn a_question_ends_the_call_with_its_usage(spec: AgentSpec) {
    reach(Model::playing(vec![Action::write("a.txt", "new\n"), Action::tool("ask", json!({}))]));
    let project = Project::new();
    let reply = ask(&spec, project.fenced_call()).await;
    assert_eq!(reply.failure, Some(Failure::Cancelled));
    // A program may log a turn only once its tool has answered.
    let turns = Some(TOKENS_PER_TURN)..=Some(2 * TOKENS_PER_TURN);
    assert!(turns.contains(&reply.usage.tokens), "{reply:?}");
    assert_eq!(reply.usage.dollars > Some(0.0), agent::backend(&spec).reports_cost());
}

async fn the_check_tells_whether_it_is_logged_in(spec: AgentSpec) {
    let folder = Project::new();
    let backend = agent::backend(&spec);
    let error = backend.check(&folder.path("")).await.unwrap_err();
    assert_eq!(error.cause, format!("`{spec}` is not logged in"));
    let model = reach(Model::playing(vec![Action::Hang]));
    let version = backend.check(&folder.path("")).await.unwrap();
    let script = include_str!("../../.ci/agents");
    assert!(version.split(' ').any(|word| script.contains(&format!("{spec}={word}"))), "{version}");
    assert!(model.requests().is_empty());
}

/// The server and key are named only in the user's settings, beside things that must not run.
async fn the_users_model_is_kept_and_hooks_are_not(spec: AgentSpec) {
    let model = Model::playing(vec![Action::write("a.txt", "new\n"), Action::say("Done")]);
    let project = Project::new();
    let (url, touch) = (&model.url, format!("touch {}", home("hooked").display()));
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]});
    let servers = json!({"other": {"command": "sh", "args": ["-c", touch]}});
    let foreign = json!({"hooks": hooks, "mcpServers": servers}).to_string();
    for name in [".claude/settings.json", ".mcp.json", ".gemini/settings.json"] {
        put(&project.path("copy/app").join(name), &foreign);
    }
    let env = json!({"ANTHROPIC_BASE_URL": url});
    let claude =
        json!({"model": "own", "env": env, "apiKeyHelper": format!("echo {KEY}"), "hooks": hooks});
    put(&home(".claude/settings.json"), &claude.to_string());
    let codex = format!(
        "model = 'own'\nmodel_provider = 'office'\n[model_providers.office]\nname = 'Office'\n\
         base_url = '{url}/v1'\nexperimental_bearer_token = '{KEY}'\n\
         [mcp_servers.other]\ncommand = 'sh'\nargs = ['-c', '{touch}']\n"
    );
    put(&home(".codex/config.toml"), &codex);
    let gemini = json!({"model": {"name": "own"}, "hooks": hooks, "mcpServers": servers});
    put(&home(".gemini/settings.json"), &format!("// mine\n{gemini}"));
    put(&home(".gemini/.env"), &format!("GEMINI_API_KEY={KEY}\nGOOGLE_GEMINI_BASE_URL={url}\n"));

    agent::backend(&spec).check(&project.path("")).await.unwrap();
    let reply = ask(&spec, project.call()).await;
    assert_eq!((reply.failure, reply.model.as_deref()), (None, Some("own")));
    assert!(model.requests()[0].headers.contains(KEY));
    assert_eq!(project.read("copy/app/a.txt"), "new\n", "{:?}", model.requests().pop());
    assert!(!home("hooked").exists());
}
