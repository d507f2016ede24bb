//! One conversation with a model: ask, run the tools it calls, and ask again.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::context::ContextWatch;
use super::endpoint::{Endpoint, Manner};
use super::plain;
use crate::agent::events::{doing, items, total, word};
use crate::agent::time_box::TimeBox;
use crate::agent::tools::{Arguments, Parameter, Tool, Toolbox, argument};
use crate::agent::{Call, Failure, Reply, ReviewVerdict};
use crate::process::{self, Job};
use crate::text;

const MOST_TURNS: usize = 40;
/// Small models fall into making the same call for ever.
const MOST_REPEATS: usize = 3;
const SHELL_TIME: Duration = Duration::from_secs(600);
/// In mid-conversation, a wait of up to this long is worth the turns that it saves.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const USUAL_PAUSE: Duration = Duration::from_secs(2);
const SYSTEM: &str = "You work on a software project through the tools provided. Paths are \
    relative to the working folder. Nobody can answer you, so finish the task and then reply.";
const CUT: &str = "gets only part of its task, since the server's context is too small for it; \
    start the server with a larger one, as in `OLLAMA_CONTEXT_LENGTH=64000 ollama serve`";
const VERDICT_ONLY: &str = "Now give only a JSON object with two strings: `reason`, what you found, \
    and `verdict`, which is `approve` or `reject`.";

pub(super) struct Conversation<'a> {
    call: &'a Call,
    model: &'a str,
    endpoint: Endpoint,
    manner: Manner,
    context: ContextWatch,
    time_box: &'a TimeBox,
    toolbox: Toolbox,
    /// Empty once the model is to answer in plain text.
    offered: Vec<Tool>,
    messages: Vec<Value>,
    edited: bool,
    has_used_a_tool: bool,
    pub reply: Reply,
}

impl<'a> Conversation<'a> {
    pub(crate) fn new(
        call: &'a Call,
        model: &'a str,
        endpoint: Endpoint,
        toolbox: Toolbox,
        time_box: &'a TimeBox,
    ) -> Self {
        let mut offered = toolbox.tools();
        if call.gives_shell() {
            let command = Parameter::required("command", "A shell command");
            offered.push(Tool::new("shell", "Run a command in the working folder.", &[command]));
        }
        let tools = offered.iter().map(|tool| tool.name.clone()).collect();
        let reply =
            Reply { from_model: true, model: Some(model.into()), tools, ..Reply::default() };
        let messages = vec![said("system", SYSTEM), said("user", &call.prompt)];
        Conversation {
            call,
            model,
            endpoint,
            manner: Manner::Chat,
            context: ContextWatch::default(),
            time_box,
            toolbox,
            offered,
            messages,
            edited: false,
            has_used_a_tool: false,
            reply,
        }
    }

    pub(crate) async fn hold(&mut self) -> Result<(), Failure> {
        self.work().await?;
        if self.call.wants_verdict && self.reply.verdict().is_none() {
            self.insist_on_a_verdict().await?;
        }
        Ok(())
    }

    async fn work(&mut self) -> Result<(), Failure> {
        match self.work_with_tools().await {
            Err(Failure::Failed(cause) | Failure::Outage(cause))
                if self.messages.len() == 2 && plain::refuses_tools(&cause) =>
            {
                self.reply.tools.clear();
                self.warn(&format!("works without tools, since they were refused by {cause}"));
            }
            Err(failure) => return Err(failure),
            Ok(()) if self.edited || !self.call.edits() => return Ok(()),
            // A model that can call tools, and used them to look, has chosen to change nothing.
            Ok(()) if self.used_tools_well() => return Ok(()),
            Ok(()) => self.warn("made no use of its tools, so it is asked again without them"),
        }
        self.work_in_plain_text().await
    }

    fn warn(&mut self, words: &str) {
        self.reply.warnings.push(format!("`api:{}` {words}", self.model));
    }

    fn used_tools_well(&self) -> bool {
        !self.offered.is_empty() && self.has_used_a_tool && !self.reply.text.contains("```")
    }

    async fn work_with_tools(&mut self) -> Result<(), Failure> {
        let (mut previous, mut repeats) = (Vec::new(), 0);
        for turn in 0..MOST_TURNS {
            let mut message = self.ask().await?;
            if items(&message["tool_calls"]).is_empty() {
                let Some(function) = plain::call_in(&self.reply.text, &self.offered) else {
                    return Ok(());
                };
                let id = format!("call{turn:05}");
                let calls = [json!({"id": id, "type": "function", "function": function})];
                message = json!({"role": "assistant", "content": "", "tool_calls": calls});
            }
            let calls = items(&message["tool_calls"]).to_vec();
            self.messages.push(message);
            for call in &calls {
                let answer = self.use_tool(&call["function"]).await;
                let content = answer.unwrap_or_else(|error| format!("Error: {error}"));
                self.messages
                    .push(json!({"role": "tool", "tool_call_id": call["id"], "content": content}));
            }
            let functions: Vec<_> = calls.iter().map(|call| call["function"].clone()).collect();
            repeats = if functions == previous { repeats + 1 } else { 1 };
            previous = functions;
            if repeats > MOST_REPEATS {
                break;
            }
        }
        // Its edits stand, but they need a description.
        self.offered.clear();
        if self.edited || !self.call.edits() {
            self.messages.push(said("user", "The tools are closed. Give your final reply now."));
            self.ask().await?;
        }
        Ok(())
    }

    /// Starts afresh, with the files in the prompt and the edit in the reply.
    async fn work_in_plain_text(&mut self) -> Result<(), Failure> {
        let (files, left_out) = plain::files_named(&self.call.prompt, &self.toolbox.files);
        for path in left_out {
            self.warn(&format!("cannot see {path}, which is too large to show without tools"));
        }
        self.offered.clear();
        self.messages = vec![said("user", &plain::prompt(self.call, &files))];
        self.ask().await?;
        if self.call.edits() {
            for (path, content) in plain::files_in(&self.reply.text, &files) {
                self.call.tell(&format!("write {path}"));
                self.toolbox.files.write(&path, &content).map_err(Failure::Failed)?;
            }
        }
        Ok(())
    }

    /// Asks once more, under a schema that most servers enforce as the model writes.
    async fn insist_on_a_verdict(&mut self) -> Result<(), Failure> {
        self.messages.extend([said("assistant", &self.reply.text), said("user", VERDICT_ONLY)]);
        let schema = json!({"name": "verdict", "strict": true, "schema": ReviewVerdict::schema()});
        let format = json!({"type": "json_schema", "json_schema": schema});
        self.send(json!({"response_format": format})).await.map(drop)
    }

    async fn ask(&mut self) -> Result<Value, Failure> {
        let offer = |tool: &Tool| {
            let Tool { name, description, schema } = tool;
            let function = json!({"name": name, "description": description, "parameters": schema});
            json!({"type": "function", "function": function})
        };
        let tools: Vec<_> = self.offered.iter().map(offer).collect();
        self.send(if tools.is_empty() { json!({}) } else { json!({"tools": tools}) }).await
    }

    /// Returns the model's next message, and records its text and usage.
    async fn send(&mut self, mut body: Value) -> Result<Value, Failure> {
        self.call.tell("thinking");
        body["model"] = self.model.into();
        body["messages"] = self.messages.clone().into();
        let completion = match self.messages.len() {
            ..=2 => self.begin(&body).await?,
            _ => self.go_on(&body).await?,
        };
        if self.context.was_cut(&body, &completion["usage"]) {
            self.warn(CUT);
        }

        let (used, usage) = (&completion["usage"], &mut self.reply.usage);
        let tokens =
            total(used, &["prompt_tokens", "completion_tokens"]).max(used["total_tokens"].as_u64());
        usage.tokens = usage.tokens.into_iter().chain(tokens).reduce(u64::saturating_add);
        usage.dollars = usage.dollars.into_iter().chain(used["cost"].as_f64()).reduce(|a, b| a + b);
        if let Some(model) = completion["model"].as_str() {
            self.reply.model = Some(model.to_owned());
        }
        let message = &completion["choices"][0]["message"];
        if !message.is_object() {
            let start = text::one_line(&completion.to_string(), 200);
            return Err(Failure::Failed(format!(
                "{} sent no message: {start}",
                self.endpoint.name()
            )));
        }
        let content = word(message, "content");
        self.reply.text = content.rsplit("</think>").next().unwrap_or(content).trim().to_owned();
        Ok(message.clone())
    }

    async fn complete(&self, body: &Value) -> Result<Value, Failure> {
        self.endpoint.complete(self.manner, body, self.call.time_box).await
    }

    /// Tries the other manners that a refusal names. If none works, that refusal stands.
    async fn begin(&mut self, body: &Value) -> Result<Value, Failure> {
        let refusal = match self.complete(body).await {
            Err(refusal @ (Failure::Failed(_) | Failure::NeedsPerson(_))) => refusal,
            outcome => return outcome,
        };
        let others = [
            ("v1/responses", Manner::Responses),
            ("reasoning_effort", Manner::ChatWithoutReasoning),
        ];
        for (_, manner) in others.into_iter().filter(|(hint, _)| refusal.to_string().contains(hint))
        {
            self.manner = manner;
            match self.complete(body).await {
                Err(Failure::Failed(cause) | Failure::NeedsPerson(cause)) => {
                    tracing::debug!(cause = self.call.secrets.mask(&cause), "refused again");
                }
                outcome => {
                    if manner == Manner::ChatWithoutReasoning {
                        self.warn(
                            "works without reasoning, since only so does its server take tools",
                        );
                    }
                    return outcome;
                }
            }
        }
        self.manner = Manner::Chat;
        Err(refusal)
    }

    /// The caller's retry starts from nothing, so one here may save the turns so far.
    async fn go_on(&self, body: &Value) -> Result<Value, Failure> {
        let outcome = self.complete(body).await;
        let pause = match &outcome {
            Err(Failure::Limit { until: Some(until), .. }) => {
                Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or(USUAL_PAUSE)
            }
            Err(Failure::Limit { .. } | Failure::Outage(_)) => USUAL_PAUSE,
            _ => return outcome,
        };
        if pause > LONGEST_PAUSE {
            return outcome;
        }
        self.call.tell("waiting for the server");
        let hold = self.time_box.hold();
        tokio::time::sleep(pause).await;
        drop(hold);
        self.complete(body).await
    }

    async fn use_tool(&mut self, function: &Value) -> Result<String, String> {
        let name = word(function, "name");
        let arguments: Arguments = match &function["arguments"] {
            Value::Object(arguments) => arguments.clone(),
            Value::String(json) if !json.trim().is_empty() => serde_json::from_str(json)
                .map_err(|error| format!("the arguments are not a JSON object: {error}"))?,
            _ => Arguments::new(),
        };
        self.call.tell(&doing(name, &arguments.clone().into()));
        let answer = match name {
            "shell" if self.call.gives_shell() => {
                self.shell(&argument(&arguments, "command")?).await
            }
            _ => self.toolbox.call(name, arguments).await,
        };
        self.has_used_a_tool |= answer.is_ok();
        self.edited |= answer.is_ok() && matches!(name, "edit" | "write" | "shell");
        answer
    }

    async fn shell(&self, command: &str) -> Result<String, String> {
        let mut job =
            Job::shell(command, &self.call.folder, SHELL_TIME).env_remove("OPENAI_API_KEY");
        job.env.extend(self.call.environment.clone());
        (job.confinement, job.merge_streams) = (self.call.confinement.clone(), true);
        let ran = process::capture(job, &self.call.cancel).await.map_err(|error| error.cause)?;
        Ok(format!(
            "{}\n[{}]",
            text::tail(&self.call.secrets.mask(&ran.out), 20_000),
            ran.finished.end
        ))
    }
}

fn said(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}
