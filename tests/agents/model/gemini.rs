//! Google's generateContent API, as Gemini CLI uses it.

use serde_json::{Value, json};

use super::{
    Action, INPUT_TOKENS, OUTPUT_TOKENS, Request, Response, items, seconds_until, text, verdict,
};

pub fn read(request: &mut Request) {
    for content in items(&request.body["contents"]) {
        if content["role"] == "model" {
            request.turn += 1;
            continue;
        }
        request.prompt += &text(&content["parts"]);
        let results = items(&content["parts"]).iter().filter_map(|p| p.get("functionResponse"));
        request.results.extend(results.map(|result| result["response"].to_string()));
    }
}

pub fn answer(_: &Request, action: Action) -> Response {
    let call = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match action {
        Action::Write { path, content } => {
            call("write_file", json!({"file_path": path, "content": content}))
        }
        Action::Tool { name, arguments } => call(&format!("mcp_upslope_{name}"), arguments),
        Action::Shell(command) => call("run_shell_command", json!({"command": command})),
        Action::Say(text) => json!({"text": text}),
        Action::Verdict { approve, reason } => {
            json!({"text": verdict(approve, &reason).to_string()})
        }
        Action::Limit { until } => return limit(seconds_until(until)),
        Action::Http { .. } | Action::Hang => unreachable!("the same in every protocol"),
    };
    Response::events([json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    })])
}

fn limit(seconds: i64) -> Response {
    let error = json!({
        "code": 429,
        "status": "RESOURCE_EXHAUSTED",
        "message": format!("Your quota will reset after {seconds}s."),
        "details": [{
            "@type": "type.googleapis.com/google.rpc.RetryInfo",
            "retryDelay": format!("{seconds}s"),
        }],
    });
    Response::json(429, json!({"error": error}))
}
