//! The MCP server on standard input and output that an agent starts inside its fence.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::socket::Remote;
use super::{Files, SERVER, ToolHost, Toolbox};
use crate::agent::Access;
use crate::error::{Doing, Result};

/// Serves the file tools for `copy`, and the host's if there is a socket, until input ends.
pub async fn serve(
    copy: &Path,
    folder: &Path,
    access: Access,
    socket: Option<PathBuf>,
) -> Result<()> {
    let host: Option<Arc<dyn ToolHost>> = match socket {
        Some(socket) => Some(Arc::new(Remote::connect(&socket).await?)),
        None => None,
    };
    let toolbox = Toolbox { files: Files::new(copy, folder, access)?, host };
    let running = toolbox.serve(rmcp::transport::stdio()).await.doing("start the MCP server")?;
    running.waiting().await.doing("serve MCP")?;
    Ok(())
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
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        }
        .into())
    }
}
