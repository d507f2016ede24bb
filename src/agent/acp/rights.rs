//! What a program may do when it asks: the same as any other back end's model.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    ReadTextFileRequest, ReadTextFileResponse, ToolCall, ToolCallContent, ToolKind,
    WriteTextFileRequest,
};
use agent_client_protocol::{Error, ErrorCode};

use serde_json::json;

use crate::agent::Call;
use crate::agent::tools::FileTools;
use crate::error::Result;
use crate::text::lazy_regex;

pub(super) struct Rights {
    files: FileTools,
    edits: bool,
    has_shell: bool,
}

/// The name of the tool, if it is one of upslope's. Each program has its own way to show that.
pub(super) fn own_tool(tool: &ToolCall) -> Option<&str> {
    lazy_regex!(OWN = r"^(?:mcp_+)?upslope(?:_+|[:/] ?)([a-z]+(?:_[a-z]+)*)");
    let mut names = tool.name.as_deref().into_iter().chain([&*tool.title, &*tool.tool_call_id.0]);
    // A command's title is the command, which the model can make look like anything.
    let found = names.find_map(|name| OWN.captures(name)).filter(|_| !is_command(tool))?;
    Some(found.get(1)?.as_str())
}

fn is_command(tool: &ToolCall) -> bool {
    tool.kind == ToolKind::Execute
}

pub(super) fn is_edit(tool: &ToolCall) -> bool {
    matches!(tool.kind, ToolKind::Edit | ToolKind::Delete | ToolKind::Move)
}

/// The protocol lets a client answer a program's questions, but not make it ask. These settings do.
pub(super) fn settings_that_ask(call: &Call) -> [(&'static str, String); 2] {
    let ask_if = |is_allowed| if is_allowed { "ask" } else { "deny" };
    let opencode = json!({
        "*": "deny", "read": "ask", "glob": "ask", "grep": "ask", "upslope_*": "ask",
        "edit": ask_if(call.edits()), "bash": ask_if(call.gives_shell()),
    });
    [("OPENCODE_PERMISSION", opencode.to_string()), ("GOOSE_MODE", "approve".to_owned())]
}

impl Rights {
    pub(super) fn of(call: &Call) -> Result<Rights> {
        let files = FileTools::new(&call.copy, &call.folder, call.access)?;
        Ok(Rights { files, edits: call.edits(), has_shell: call.gives_shell() })
    }

    pub(super) fn allow(&self, tool: &ToolCall) -> bool {
        let changed = tool.content.iter().filter_map(|content| match content {
            ToolCallContent::Diff(diff) => Some(&diff.path),
            _ => None,
        });
        let mut paths = tool.locations.iter().map(|location| &location.path).chain(changed);
        let is_inside = paths.all(|path| self.files.resolve(&path.to_string_lossy()).is_ok());
        match tool.kind {
            _ if own_tool(tool).is_some() => true,
            ToolKind::Think => true,
            ToolKind::Read | ToolKind::Search => is_inside,
            _ if is_edit(tool) => self.edits && is_inside,
            _ => is_command(tool) && self.has_shell,
        }
    }

    /// Whether the program has run a command that it had no right to.
    pub(super) fn overstepped_by(&self, done: &ToolCall) -> bool {
        is_command(done) && !self.has_shell
    }

    pub(super) fn read(
        &self,
        request: &ReadTextFileRequest,
    ) -> Result<ReadTextFileResponse, Error> {
        let path = request.path.to_string_lossy();
        // Programs tell a new file from an unreadable one by this code.
        if !Path::exists(&self.files.resolve(&path).map_err(refusal)?) {
            return Err(Error::new(
                ErrorCode::RESOURCE_NOT_FOUND,
                format!("Resource not found: {path}"),
            ));
        }
        let content = self.files.content(&path).map_err(refusal)?;
        let lines = content
            .split_inclusive('\n')
            .skip(request.line.unwrap_or(1).saturating_sub(1) as usize);
        let most = request.limit.map_or(usize::MAX, |limit| limit as usize);
        Ok(ReadTextFileResponse::new(lines.take(most).collect::<String>()))
    }

    pub(super) fn write(&self, request: &WriteTextFileRequest) -> Result<(), Error> {
        self.files
            .write(&request.path.to_string_lossy(), &request.content)
            .map(drop)
            .map_err(refusal)
    }
}

fn refusal(why: String) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, why)
}
