//! The client's side of one conversation: open a session, send the prompt, answer the program.

use std::sync::{Arc, Mutex};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ClientCapabilities, ContentBlock, FileSystemCapabilities, Implementation, InitializeRequest,
    McpServer, McpServerStdio, NewSessionRequest, PromptRequest, PromptResponse,
    ReadTextFileRequest, RequestPermissionRequest, SessionNotification, TextContent,
    WriteTextFileRequest,
};
use agent_client_protocol::{
    Agent, Client, ConnectTo, on_receive_notification, on_receive_request,
};
use tokio_util::sync::CancellationToken;

use super::turn::Turn;
use crate::agent::session::CallSession;
use crate::agent::tools::SERVER;
use crate::error::Result;

const GO_ON: &str = "That tool call is not allowed here. Go on with the task without it.";

/// The answer to the prompt; none where there was no prompt to send.
pub(super) type Outcome = Result<Option<PromptResponse>, agent_client_protocol::Error>;

/// Fires `over` if the program oversteps its rights.
pub(super) async fn hold(
    session: &CallSession<'_>,
    turn: &Arc<Mutex<Turn>>,
    over: &CancellationToken,
    program: impl ConnectTo<Client> + 'static,
) -> Result<Outcome> {
    let (server, args) = session.server(session.call.access)?;
    let tools = McpServer::Stdio(McpServerStdio::new(SERVER, server).args(args));
    let opening = NewSessionRequest::new(&session.call.folder).mcp_servers(vec![tools]);
    let (prompt, over) = (session.prompt(), over.clone());
    let [hearing, asked, reading, writing] = [(); 4].map(|()| turn.clone());

    let client = Client
        .v1()
        .on_receive_notification(
            async move |news: SessionNotification, _| {
                if with(&hearing, |turn| turn.hear(news.update)).is_break() {
                    over.cancel();
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                responder.respond(with(&asked, |turn| turn.permit(request)))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: ReadTextFileRequest, responder, _| {
                responder.respond_with_result(with(&reading, |turn| turn.rights.read(&request)))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: WriteTextFileRequest, responder, _| {
                responder.respond_with_result(with(&writing, |turn| turn.write(&request)))
            },
            on_receive_request!(),
        );
    let outcome = client.connect_with(program, async |program: ConnectionTo<Agent>| {
        let files = FileSystemCapabilities::new().read_text_file(true).write_text_file(true);
        let hello = InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(ClientCapabilities::new().fs(files))
            .client_info(Implementation::new("upslope", env!("CARGO_PKG_VERSION")));
        let greeting = program.send_request(hello).block_task().await?;
        let opened = program.send_request(opening).block_task().await?;
        with(turn, |turn| turn.open(&greeting, &opened));
        if prompt.is_empty() {
            return Ok(None);
        }
        let mut answer = None;
        for text in [&*prompt].into_iter().chain([GO_ON; 3]) {
            let text = vec![ContentBlock::Text(TextContent::new(text))];
            let request = PromptRequest::new(opened.session_id.clone(), text);
            let answer = answer.insert(program.send_request(request).block_task().await?);
            if !with(turn, |turn| turn.has_given_up(answer)) {
                break;
            }
        }
        Ok(answer)
    });
    Ok(outcome.await)
}

fn with<T>(turn: &Mutex<Turn>, change: impl FnOnce(&mut Turn) -> T) -> T {
    change(&mut turn.lock().expect("no panic while the turn is held"))
}
