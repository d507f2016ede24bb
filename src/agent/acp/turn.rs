//! What a program has said and done in one conversation, and the reply that comes of it.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use agent_client_protocol::v1::schema::{
    self, ContentBlock, InitializeResponse, NewSessionResponse, PermissionOptionKind,
    PromptResponse, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionConfigKind, SessionConfigOptionCategory, SessionUpdate,
    StopReason, ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate, WriteTextFileRequest,
    WriteTextFileResponse,
};
use agent_client_protocol::{Error, ErrorCode};

use super::conversation::Outcome;
use super::rights::{Rights, is_edit, own_tool};
use crate::agent::events::doing;
use crate::agent::refusal::Refusal;
use crate::agent::{Call, Failure, Reply};
use crate::error::Result;
use crate::journal::Usage;
use crate::text;

const NAME: &str = "the agent's program";
const LOGIN: &str = "log in with the program itself, or set the key that it reads";

pub(super) struct Turn {
    call: Call,
    pub rights: Rights,
    pub version: String,
    model: Option<String>,
    /// What the model has said since its last tool call.
    text: String,
    /// Later news of a tool call, and a question about it, may leave out what is known.
    tools: HashMap<ToolCallId, ToolCall>,
    refused: HashSet<ToolCallId>,
    /// Nothing has come since a tool was refused.
    is_balked: bool,
    /// The tokens of the latest request.
    context: u64,
    tokens: Option<u64>,
    dollars: Option<f64>,
    edited: bool,
    edit_refused: Option<String>,
    unasked_command: Option<String>,
}

impl Turn {
    pub(super) fn new(call: &Call) -> Result<Turn> {
        Ok(Turn {
            call: call.clone(),
            rights: Rights::of(call)?,
            version: "unknown".to_owned(),
            model: None,
            text: String::new(),
            tools: HashMap::new(),
            refused: HashSet::new(),
            is_balked: false,
            context: 0,
            tokens: None,
            dollars: None,
            edited: false,
            edit_refused: None,
            unasked_command: None,
        })
    }

    /// Takes the answer to a prompt. Some programs end their turn when a tool is refused.
    pub(super) fn has_given_up(&mut self, answer: &PromptResponse) -> bool {
        // opencode counts only its last request, though each tool call takes another.
        let is_whole = |usage: &&schema::Usage| {
            let written = usage.output_tokens + usage.thought_tokens.unwrap_or(0);
            self.tools.is_empty() || usage.total_tokens.saturating_sub(written) > self.context
        };
        let tokens = answer.usage.as_ref().filter(is_whole).map(|usage| usage.total_tokens);
        self.tokens = self.tokens.into_iter().chain(tokens).reduce(u64::saturating_add);
        std::mem::take(&mut self.is_balked) && self.text.trim().is_empty()
    }

    pub(super) fn open(&mut self, greeting: &InitializeResponse, session: &NewSessionResponse) {
        if let Some(program) = &greeting.agent_info {
            self.version = text::one_line(&format!("{} {}", program.name, program.version), 80);
        }
        self.model = session.config_options.iter().flatten().find_map(|option| {
            match (&option.category, &option.kind) {
                (Some(SessionConfigOptionCategory::Model), SessionConfigKind::Select(select)) => {
                    Some(select.current_value.to_string())
                }
                _ => None,
            }
        });
        self.call.tell("thinking");
    }

    /// Breaks once the program has overstepped its rights.
    pub(super) fn hear(&mut self, update: SessionUpdate) -> ControlFlow<()> {
        let tool = match update {
            SessionUpdate::ToolCall(tool) => {
                self.tools.insert(tool.tool_call_id.clone(), tool.clone());
                tool
            }
            SessionUpdate::ToolCallUpdate(news) => self.update(news),
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(said) = chunk.content {
                    self.text += &said.text;
                }
                return ControlFlow::Continue(());
            }
            SessionUpdate::UsageUpdate(usage) => {
                self.context = usage.used;
                self.dollars =
                    usage.cost.filter(|cost| cost.currency == "USD").map(|cost| cost.amount);
                return ControlFlow::Continue(());
            }
            _ => return ControlFlow::Continue(()),
        };
        self.begin(&tool);
        if tool.status == ToolCallStatus::Completed && !self.refused.contains(&tool.tool_call_id) {
            self.edited |= is_edit(&tool) || matches!(own_tool(&tool), Some("edit" | "write"));
            if self.rights.overstepped_by(&tool) {
                self.unasked_command = Some(tool.title);
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    fn update(&mut self, news: ToolCallUpdate) -> ToolCall {
        let id = news.tool_call_id;
        let tool = self.tools.entry(id.clone()).or_insert_with(|| ToolCall::new(id, ""));
        tool.update(news.fields);
        tool.clone()
    }

    fn begin(&mut self, tool: &ToolCall) {
        if matches!(tool.status, ToolCallStatus::Pending | ToolCallStatus::InProgress) {
            self.text.clear();
            let name = own_tool(tool).unwrap_or(&tool.title);
            self.call.tell(&doing(name, tool.raw_input.as_ref().unwrap_or_default()));
        }
    }

    /// Never "always": that would be stored in the user's settings for the program.
    pub(super) fn permit(
        &mut self,
        request: RequestPermissionRequest,
    ) -> RequestPermissionResponse {
        let tool = self.update(request.tool_call);
        self.begin(&tool);
        let is_allowed = self.rights.allow(&tool);
        self.is_balked = !is_allowed;
        if !is_allowed {
            self.edit_refused = is_edit(&tool).then_some(tool.title).or(self.edit_refused.take());
            self.refused.insert(tool.tool_call_id);
        }
        let wanted = match is_allowed {
            true => PermissionOptionKind::AllowOnce,
            false => PermissionOptionKind::RejectOnce,
        };
        let option = request.options.into_iter().find(|option| option.kind == wanted);
        RequestPermissionResponse::new(option.map_or(
            RequestPermissionOutcome::Cancelled,
            |option| {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id))
            },
        ))
    }

    pub(super) fn write(
        &mut self,
        request: &WriteTextFileRequest,
    ) -> Result<WriteTextFileResponse, Error> {
        let written = self.rights.write(request);
        match &written {
            Ok(()) => self.edited = true,
            Err(error) => self.edit_refused = Some(error.message.clone()),
        }
        written.map(|()| WriteTextFileResponse::new())
    }

    /// There is no outcome if the conversation was cut short.
    pub(super) fn reply(&self, outcome: Option<&Outcome>) -> Reply {
        let answer = outcome.and_then(|outcome| outcome.as_ref().ok()?.as_ref());
        let failure = match (&self.unasked_command, outcome) {
            (Some(command), _) => Some(Failure::NeedsPerson(format!(
                "{NAME} ran a command without asking ({}); set it to ask before it runs one",
                text::one_line(command, 100)
            ))),
            (None, Some(Err(error))) => Some(refused(error)),
            (None, _) => answer.and_then(|answer| self.fault_in(answer.stop_reason)),
        };
        Reply {
            text: self.text.clone(),
            from_model: true,
            usage: Usage { tokens: self.tokens, dollars: self.dollars },
            model: self.model.clone(),
            failure,
            ..Reply::default()
        }
    }

    fn fault_in(&self, stop: StopReason) -> Option<Failure> {
        let why = match (stop, &self.edit_refused) {
            (StopReason::Refusal, _) => "the model refused to go on".to_owned(),
            _ if self.edited => return None,
            (_, Some(edit)) if self.call.edits() => {
                format!("it changed nothing, because its edit was refused: {edit}")
            }
            (StopReason::EndTurn, _) => return None,
            (StopReason::MaxTokens, _) => "it ran out of tokens".to_owned(),
            _ => "it stopped before it was done".to_owned(),
        };
        Some(Failure::Failed(format!("{NAME} failed: {why}")))
    }
}

/// The protocol has a code for a missing login only. Programs put the rest in words, or pass the
/// service's HTTP status on as the code.
fn refused(error: &Error) -> Failure {
    let detail = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
    let message = &format!("{}{detail}", error.message);
    let status = u16::try_from(i32::from(error.code)).ok().filter(|code| (400..600).contains(code));
    let refusal = Refusal { agent: NAME, login: LOGIN, status, code: "", message, reset: None };
    match refusal.failure() {
        Failure::Failed(_) if error.code == ErrorCode::AUTH_REQUIRED => {
            Refusal { status: Some(401), ..refusal }.failure()
        }
        failure => failure,
    }
}
