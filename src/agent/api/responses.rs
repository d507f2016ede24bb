//! OpenAI's Responses API, for the models that take tools only there. The conversation stays in the
//! form of chat completions, and is translated on the way out and in.

use serde_json::{Value, json};

use crate::agent::events::{items, word};

/// Where a message keeps the items that it came as. The model needs its reasoning back.
const ITEMS: &str = "output";

pub(crate) fn request(chat: &Value) -> Value {
    let input: Vec<Value> = items(&chat["messages"]).iter().flat_map(input_items).collect();
    let mut body = json!({
        "model": chat["model"],
        "input": input,
        "store": false,
        "include": ["reasoning.encrypted_content"],
    });
    if chat["tools"].is_array() {
        // Strict, the default here, would make every parameter required.
        let tool =
            |tool: &Value| with(&tool["function"], json!({"type": "function", "strict": false}));
        body["tools"] = items(&chat["tools"]).iter().map(tool).collect();
    }
    if let schema @ Value::Object(_) = &chat["response_format"]["json_schema"] {
        body["text"] = json!({"format": with(schema, json!({"type": "json_schema"}))});
    }
    body
}

fn input_items(message: &Value) -> Vec<Value> {
    let (id, content) = (&message["tool_call_id"], &message["content"]);
    let call = |call: &Value| {
        with(&call["function"], json!({"type": "function_call", "call_id": call["id"]}))
    };
    match message {
        _ if message[ITEMS].is_array() => items(&message[ITEMS]).to_vec(),
        _ if message["tool_calls"].is_array() => {
            items(&message["tool_calls"]).iter().map(call).collect()
        }
        _ if message["role"] == "tool" => {
            vec![json!({"type": "function_call_output", "call_id": id, "output": content})]
        }
        _ => vec![message.clone()],
    }
}

/// Anything that is no response comes back as it is, to be quoted.
pub(super) fn completion(response: Value) -> Value {
    let Some(output) = response["output"].as_array() else { return response };
    let of_kind = |kind: &'static str| output.iter().filter(move |item| item["type"] == kind);
    let parts = of_kind("message").next_back().map_or(&[][..], |last| items(&last["content"]));
    let content: String = parts.iter().map(|part| word(part, "text")).collect();
    let call = |call: &Value| {
        let function = json!({"name": call["name"], "arguments": call["arguments"]});
        json!({"id": call["call_id"], "type": "function", "function": function})
    };
    let calls: Value = of_kind("function_call").map(call).collect();
    let used = &response["usage"];
    json!({
        "model": response["model"],
        "choices": [{"message": {"content": content, "tool_calls": calls, ITEMS: output}}],
        "usage": {
            "prompt_tokens": used["input_tokens"],
            "completion_tokens": used["output_tokens"],
            "cost": used["cost"],
        },
    })
}

fn with(object: &Value, more: Value) -> Value {
    let fields = [object, &more].into_iter().filter_map(Value::as_object).flatten();
    Value::Object(fields.map(|(key, value)| (key.clone(), value.clone())).collect())
}
