//! `cmd:`, and through it the MCP server and the time box that every program shares.

use std::time::Duration;

use serde_json::{Value, json};
use upslope::agent::{Call, Failure, Reply};
use upslope::journal::Usage;
use upslope::plan::AgentSpec;

use crate::support::{PROMPT, Project, ask};

/// Pipes the prompt into the MCP server, and prints the last answer.
const CLIENT: &str = r#"sh -c "$UPSLOPE_MCP" | tail -n 1"#;

async fn run(command: &str, call: Call) -> Reply {
    ask(&AgentSpec::Cmd(command.into()), call).await
}

fn session(method: &str, params: Value) -> String {
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": method, "params": params}),
    ]
    .map(|message| format!("{message}\n"))
    .concat()
}

async fn mcp(call: Call, method: &str, params: Value) -> Value {
    let reply = run(CLIENT, Call { prompt: session(method, params), ..call }).await;
    assert_eq!(reply.failure, None);
    serde_json::from_str::<Value>(&reply.text).unwrap()["result"].take()
}

async fn tool(call: Call, name: &str, arguments: Value) -> Result<String, String> {
    let result = mcp(call, "tools/call", json!({"name": name, "arguments": arguments})).await;
    let text = result["content"][0]["text"].as_str().unwrap().to_owned();
    if result["isError"] == true { Err(text) } else { Ok(text) }
}

#[tokio::test]
async fn a_command_gets_the_prompt_its_role_and_its_cycle() {
    let project = Project::new();
    let command =
        r#"cat > a.txt; echo early; echo "$UPSLOPE_ROLE $UPSLOPE_CYCLE"; echo; echo no >&2"#;
    let reply = run(command, project.call()).await;
    assert_eq!(project.read("copy/app/a.txt"), PROMPT);
    assert_eq!(reply.description(), "propose 7");
    assert_eq!((reply.failure, reply.usage), (None, Usage::default()));
}

#[tokio::test]
async fn its_exit_status_says_whether_to_wait() {
    let project = Project::new();
    let waiting = run("exit 75", project.call()).await;
    assert!(matches!(waiting.failure, Some(Failure::Limit { until: None, .. })));
    let failed =
        run(r#"echo '{"verdict":"approve"}'; echo broke >&2; exit 4"#, project.call()).await;
    assert_eq!(failed.verdict(), None);
    let cause = "the agent's command failed: exit status 4\nbroke";
    assert_eq!(failed.failure, Some(Failure::Failed(cause.into())));
}

#[tokio::test]
async fn a_flood_of_output_keeps_its_last_line_and_the_prompt_may_go_unread() {
    let project = Project::new();
    let call = Call { prompt: "x".repeat(1 << 20), ..project.call() };
    let reply = run("seq 1000000; echo the end", call).await;
    assert_eq!((reply.description(), reply.failure), ("the end".into(), None));
    assert!(reply.text.len() < 300_000);
}

#[tokio::test]
async fn a_command_that_hangs_is_stalled() {
    let project = Project::new();
    let call = Call { time_box: Duration::from_millis(200), ..project.call() };
    assert_eq!(run("sleep 600", call).await.failure, Some(Failure::Stalled));
}

#[tokio::test]
async fn the_server_offers_the_hosts_tools_and_the_copys_files() {
    let project = Project::new();
    let listed = mcp(project.call(), "tools/list", json!({})).await;
    let names: Vec<_> = listed["tools"].as_array().unwrap().iter().map(|t| &t["name"]).collect();
    assert_eq!(names, ["list", "read", "search", "note", "dawdle", "ask"]);
    assert_eq!(listed["tools"][3]["inputSchema"]["required"], json!(["text"]));

    let call = || project.call();
    assert_eq!(tool(call(), "note", json!({"text": "a\nb"})).await.unwrap(), "note is done");
    assert_eq!(*project.host.notes.lock().unwrap(), ["a\nb"]);
    assert_eq!(tool(call(), "dawdle", json!({"seconds": "x"})).await.unwrap_err(), "not a number");
    assert!(tool(call(), "note", json!({})).await.unwrap_err().contains("`text` is missing"));
    assert!(tool(call(), "write", json!({})).await.unwrap_err().contains("no tool `write`"));

    let hostless = || Call { tools: None, ..call() };
    assert_eq!(tool(hostless(), "read", json!({"path": "a.txt"})).await.unwrap(), "old\n");
    let outside = tool(hostless(), "read", json!({"path": "../../checkout/mine.txt"})).await;
    assert!(outside.unwrap_err().contains("outside"));
}

#[tokio::test]
async fn time_in_a_hosts_tool_is_not_the_agents() {
    let project = Project::new();
    let call = Call { time_box: Duration::from_secs(5), ..project.call() };
    assert_eq!(tool(call, "dawdle", json!({"seconds": 7})).await.unwrap(), "dawdle is done");
}

#[tokio::test]
async fn a_tool_can_end_the_call_and_the_socket_goes_with_it() {
    let project = Project::new();
    let call = Call { prompt: session("tools/call", json!({"name": "ask"})), ..project.call() };
    let reply = run(&format!(r#"echo "$UPSLOPE_MCP"; {CLIENT}"#), call).await;
    assert_eq!(reply.failure, Some(Failure::Cancelled));
    let server = shlex::split(reply.text.lines().next().unwrap()).unwrap();
    let [.., option, socket] = &server[..] else { panic!("{server:?}") };
    assert_eq!(option, "--socket");
    assert!(!std::path::Path::new(socket).parent().unwrap().exists());
}
