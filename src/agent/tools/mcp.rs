//! The MCP server on standard input and output that an agent starts inside its sandbox.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientJsonRpcMessage,
    ClientNotification, ContentBlock, Implementation, JsonRpcMessage, JsonRpcNotification,
    ListToolsResult, PaginatedRequestParams, RequestId, ServerCapabilities, ServerConfig,
    ServerJsonRpcMessage, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::socket::RemoteHost;
use super::{FileTools, SERVER, ToolHost, Toolbox};
use crate::agent::Access;
use crate::error::{Doing, Result};

impl Toolbox {
    /// The file tools for `copy`, and the host's if there is a socket.
    pub async fn reach(
        copy: &Path,
        folder: &Path,
        access: Access,
        socket: Option<PathBuf>,
    ) -> Result<Toolbox> {
        let host: Option<Arc<dyn ToolHost>> = match socket {
            Some(socket) => Some(Arc::new(RemoteHost::connect(&socket).await?)),
            None => None,
        };
        Ok(Toolbox { files: FileTools::new(copy, folder, access)?, host })
    }

    /// Until input ends.
    pub async fn serve_mcp(self) -> Result<()> {
        let stdio = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout());
        let transport = Patient { inner: stdio, unanswered: HashSet::new(), input_ended: false };
        let running = self.serve(transport).await.doing("start the MCP server")?;
        running.waiting().await.doing("serve MCP")?;
        Ok(())
    }
}

/// Keeps the end of input to itself until every request has its answer. A script that pipes its
/// requests in would otherwise lose the answer of any tool that takes more than a few seconds.
struct Patient<T> {
    inner: T,
    unanswered: HashSet<RequestId>,
    input_ended: bool,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Patient<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        self.unanswered.retain(|id| Some(id) != answered);
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = if self.input_ended { None } else { self.inner.receive().await };
        self.input_ended = message.is_none();
        match &message {
            Some(JsonRpcMessage::Request(request)) => {
                self.unanswered.insert(request.id.clone());
            }
            Some(JsonRpcMessage::Notification(JsonRpcNotification {
                notification: ClientNotification::CancelledNotification(cancelled),
                ..
            })) => self.unanswered.retain(|id| Some(id) != cancelled.params.request_id.as_ref()),
            // The server drops this future to send an answer, and then asks again.
            None if !self.unanswered.is_empty() => std::future::pending().await,
            _ => {}
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}

/// Gemini CLI parses an answer that is JSON, and then fails the call unless that is an object.
fn not_bare_json(text: String) -> String {
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
    match is_json && !text.trim_start().starts_with('{') {
        true => format!("{text}\n[End of the text]"),
        false => text,
    }
}

impl ServerHandler for Toolbox {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools().into_iter().map(|t| Tool::new(t.name, t.description, t.schema));
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(match self.call(&request.name, request.arguments.unwrap_or_default()).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(not_bare_json(text))]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        }
        .into())
    }
}
