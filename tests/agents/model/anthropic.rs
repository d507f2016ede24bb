//! Anthropic's Messages API, as Claude Code and opencode use it.

use serde_json::{Value, json};

use super::{Action, INPUT_TOKENS, OUTPUT_TOKENS, Request, Response, items, text, verdict};

pub fn read(request: &mut Request) {
    for message in items(&request.body["messages"]) {
        if message["role"] == "assistant" {
            request.turn += 1;
            continue;
        }
        request.prompt += &text(&message["content"]);
        let results = items(&message["content"]).iter().filter(|b| b["type"] == "tool_result");
        request.results.extend(results.map(|block| text(&block["content"])));
    }
}

pub fn answer(request: &Request, action: Action) -> Response {
    let call = |name: &str, input: Value| {
        let id = format!("toolu_{}_{name}", request.turn);
        let start = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        (start, json!({"type": "input_json_delta", "partial_json": input.to_string()}))
    };
    let say = |text: String| {
        (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}))
    };
    let structured = items(&request.body["tools"]).iter().any(|t| t["name"] == "StructuredOutput");
    let is_opencode = request.headers.contains("opencode");
    let blocks = match action {
        Action::Write { path, content } if is_opencode => {
            vec![call("write", json!({"filePath": path, "content": content}))]
        }
        Action::Tool { name, arguments } if is_opencode => {
            vec![call(&format!("upslope_{name}"), arguments)]
        }
        Action::Shell(command) if is_opencode => {
            vec![call("bash", json!({"command": command, "description": "A command"}))]
        }
        // Claude Code overwrites only what it has read.
        Action::Write { path, content } => vec![
            call("Read", json!({"file_path": path})),
            call("Write", json!({"file_path": path, "content": content})),
        ],
        Action::Tool { name, arguments } => vec![call(&format!("mcp__upslope__{name}"), arguments)],
        Action::Shell(command) => vec![call("Bash", json!({"command": command}))],
        Action::Say(text) => vec![say(text)],
        Action::Verdict { approve, reason } if structured => {
            vec![call("StructuredOutput", verdict(approve, &reason))]
        }
        Action::Verdict { approve, reason } => vec![say(verdict(approve, &reason).to_string())],
        Action::Limit { until } => return limit(until),
        Action::Http { .. } | Action::Hang => unreachable!("the same in every protocol"),
    };
    let stop = if blocks[0].0["type"] == "text" { "end_turn" } else { "tool_use" };
    let mut events = vec![json!({"type": "message_start", "message": {
        "id": format!("msg_{}", request.turn), "type": "message", "role": "assistant",
        "model": request.body["model"], "content": [], "stop_reason": null,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
    }})];
    for (index, (start, delta)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({"output_tokens": OUTPUT_TOKENS});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    Response::events(events)
}

/// Claude Code reports the reset only under a subscription login (`CLAUDE_CODE_OAUTH_TOKEN`).
fn limit(until: i64) -> Response {
    let error = json!({"type": "rate_limit_error", "message": "Rate limited"});
    Response::json(429, json!({"type": "error", "error": error}))
        .header("anthropic-ratelimit-unified-status", "rejected")
        .header("anthropic-ratelimit-unified-reset", until)
        .header("anthropic-ratelimit-unified-representative-claim", "five_hour")
        .header("anthropic-ratelimit-unified-5h-utilization", 1)
        .header("anthropic-ratelimit-unified-5h-reset", until)
}
