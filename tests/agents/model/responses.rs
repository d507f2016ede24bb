//! OpenAI's Responses API, as Codex and the `api` back end use it.

use serde_json::{Value, json};

use super::{Action, INPUT_TOKENS, OUTPUT_TOKENS, Request, Response, items, text, verdict};

pub fn read(request: &mut Request) {
    for item in items(&request.body["input"]) {
        if item["role"] == "user" {
            request.prompt += &text(&item["content"]);
        } else if item["type"].as_str().is_some_and(|kind| kind.ends_with("_call_output")) {
            request.turn += 1;
            request.results.push(text(&item["output"]));
        }
    }
}

pub fn answer(request: &Request, action: Action) -> Response {
    let call = |name: &str, input: Value| {
        // Without the pragma, a tool that takes over half a minute needs a further `wait` call.
        let script =
            format!("// @exec: {{\"yield_time_ms\": 3600000}}\ntext(await tools.{name}({input}))");
        let id = format!("call_{}", request.turn);
        json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": script})
    };
    let say = |text: String| {
        let content = [json!({"type": "output_text", "text": text})];
        json!({"type": "message", "role": "assistant", "id": "msg_1", "content": content})
    };
    // Its own models call tools from JavaScript. Others get plain functions, and no patch tool.
    let plain = !items(&request.body["tools"]).is_empty();
    let function = |name: &str, arguments: Value| {
        json!({
            "type": "function_call", "call_id": format!("call_{}", request.turn),
            "namespace": "mcp__upslope", "name": name, "arguments": arguments.to_string(),
        })
    };
    let item = match action {
        Action::Write { path, content } if plain => {
            function("write", json!({"path": path, "content": content}))
        }
        Action::Tool { name, arguments } if plain => function(&name, arguments),
        Action::Write { path, content } => {
            let lines: String = content.lines().map(|line| format!("+{line}\n")).collect();
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch");
            call("apply_patch", patch.into())
        }
        Action::Tool { name, arguments } => call(&format!("mcp__upslope__{name}"), arguments),
        Action::Shell(command) => call("exec_command", json!({"cmd": command})),
        Action::Say(text) => say(text),
        Action::Verdict { approve, reason } => say(verdict(approve, &reason).to_string()),
        Action::Limit { until } => {
            let error =
                json!({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": until});
            return Response::json(429, json!({"error": error}))
                .header("x-codex-primary-used-percent", 100)
                .header("x-codex-primary-window-minutes", 300)
                .header("x-codex-primary-reset-at", until);
        }
        Action::Http { .. } | Action::Hang => unreachable!("the same in every protocol"),
    };
    let id = format!("resp_{}", request.turn);
    let usage = json!({
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    if request.body["stream"] != true {
        let reasoning = json!({"type": "reasoning", "encrypted_content": "thought"});
        return Response::json(200, json!({"id": id, "output": [reasoning, item], "usage": usage}));
    }
    Response::events([
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}
