//! Carries the host's tools into the sandbox. On each connection the host sends its list of tools,
//! and answers at most one request; all three are lines of JSON.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::{JoinHandle, JoinSet};

use super::{ToolHost, ToolSpec};
use crate::error::{Doing, Result};

const LONGEST_MESSAGE: u64 = 8 << 20;
/// Leaves room for our own part within the 104 bytes that macOS allows a socket's path.
const LONGEST_PARENT: usize = 70;

/// The host's end. Dropping it removes the socket and drops the tools that are still running.
pub(crate) struct Socket {
    folder: TempDir,
    accepting: JoinHandle<()>,
}

impl Socket {
    pub(crate) fn open(host: Arc<dyn ToolHost>) -> Result<Self> {
        let parent = Some(std::env::temp_dir()).filter(|p| p.as_os_str().len() <= LONGEST_PARENT);
        let parent = parent.unwrap_or_else(|| "/tmp".into());
        let folder = tempfile::Builder::new()
            .prefix("upslope-")
            .permissions(std::fs::Permissions::from_mode(0o700))
            .tempdir_in(&parent)
            .doing(format!("make a folder in {}", parent.display()))?;
        let listener =
            UnixListener::bind(folder.path().join("tools")).doing("open the tools' socket")?;
        Ok(Socket { folder, accepting: tokio::spawn(accept(listener, host)) })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder().join("tools")
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn accept(listener: UnixListener, host: Arc<dyn ToolHost>) {
    let mut answering = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(answering.spawn(answer(Line::new(stream), host.clone()))),
                Err(error) => return tracing::warn!(%error, "the tools' socket failed"),
            },
            Some(outcome) = answering.join_next() => if !matches!(outcome, Ok(Ok(()))) {
                tracing::warn!(?outcome, "a tool's answer did not reach the agent");
            },
        }
    }
}

async fn answer(mut line: Line, host: Arc<dyn ToolHost>) -> io::Result<()> {
    line.send(&host.tools()).await?;
    if line.0.fill_buf().await?.is_empty() {
        return Ok(());
    }
    let (name, argument): (String, String) = line.receive().await?;
    line.send(&host.call(&name, &argument).await).await
}

/// The host as `upslope mcp` sees it.
pub(super) struct RemoteHost {
    socket: PathBuf,
    tools: Vec<ToolSpec>,
}

impl RemoteHost {
    pub(crate) async fn connect(socket: &Path) -> Result<Self> {
        let (_, tools) =
            dial(socket).await.doing(format!("reach upslope at {}", socket.display()))?;
        Ok(RemoteHost { socket: socket.to_owned(), tools })
    }
}

async fn dial(socket: &Path) -> io::Result<(Line, Vec<ToolSpec>)> {
    let mut line = Line::new(UnixStream::connect(socket).await?);
    let tools = line.receive().await?;
    Ok((line, tools))
}

#[async_trait]
impl ToolHost for RemoteHost {
    fn tools(&self) -> Vec<ToolSpec> {
        self.tools.clone()
    }

    async fn call(&self, name: &str, argument: &str) -> Result<String, String> {
        let exchange = async {
            let (mut line, _) = dial(&self.socket).await?;
            line.send(&(name, argument)).await?;
            line.receive().await
        };
        exchange.await.unwrap_or_else(|error| Err(format!("upslope did not answer: {error}")))
    }
}

struct Line(BufReader<UnixStream>);

impl Line {
    fn new(stream: UnixStream) -> Self {
        Line(BufReader::new(stream))
    }

    async fn send(&mut self, message: &(impl Serialize + Sync)) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(message)?;
        bytes.push(b'\n');
        self.0.write_all(&bytes).await
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut bytes = Vec::new();
        (&mut self.0).take(LONGEST_MESSAGE).read_until(b'\n', &mut bytes).await?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}
