//! OpenAI's chat completions, as the `api` back end uses them.

use serde_json::{Value, json};

use super::{
    Action, INPUT_TOKENS, OUTPUT_TOKENS, Request, Response, items, seconds_until, text, verdict,
};

pub fn read(request: &mut Request) {
    for message in items(&request.body["messages"]) {
        match message["role"].as_str() {
            Some("assistant") => request.turn += 1,
            Some("tool") => request.results.push(text(&message["content"])),
            Some("user") => request.prompt += &text(&message["content"]),
            _ => {}
        }
    }
}

pub fn answer(request: &Request, action: Action) -> Response {
    let call = |name: &str, arguments: Value| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let id = format!("call_{}", request.turn);
        let calls = [json!({"id": id, "type": "function", "function": function})];
        (json!({"role": "assistant", "content": null, "tool_calls": calls}), "tool_calls")
    };
    let say = |text: String| (json!({"role": "assistant", "content": text}), "stop");
    let (message, finish) = match action {
        Action::Write { path, content } => call("write", json!({"path": path, "content": content})),
        Action::Tool { name, arguments } => call(&name, arguments),
        Action::Shell(command) => call("shell", json!({"command": command})),
        Action::Say(text) => say(text),
        Action::Verdict { approve, reason } => say(verdict(approve, &reason).to_string()),
        Action::Limit { until } => {
            return Response::error(429, "Rate limited")
                .header("retry-after", seconds_until(until));
        }
        Action::Http { .. } | Action::Hang => unreachable!("the same in every protocol"),
    };
    let completion = json!({
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    });
    Response::json(200, completion)
}
