//! A file per back end behind one trait, and the tools offered to agents.

mod acp;
mod api;
mod claude;
mod cmd;
mod codex;
mod events;
mod gemini;
mod program;
pub mod prompts;
mod refusal;
mod reply;
mod session;
mod time_box;
pub mod tools;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

pub use self::reply::{Failure, Reply, ReviewVerdict};
pub use self::tools::{ToolHost, ToolSpec};
use crate::error::Result;
use crate::plan::AgentSpec;
use crate::process::{Confinement, which};
use crate::secrets::Secrets;

/// In the order of preference.
const PROGRAMS: [AgentSpec; 3] =
    [AgentSpec::Claude(None), AgentSpec::Codex(None), AgentSpec::Gemini(None)];

#[async_trait]
pub trait Backend: Send + Sync {
    /// Finds out whether a call could work, without calling a model. Returns the agent's version.
    async fn check(&self, folder: &Path) -> Result<String>;

    /// Whether the agent can run commands of its own, given the plan's `shell`.
    fn has_shell(&self, asked: Option<bool>) -> bool {
        asked == Some(true)
    }

    fn reports_cost(&self) -> bool {
        false
    }

    fn reports_tokens(&self) -> bool {
        true
    }

    /// One fresh conversation. An error is upslope's own; the agent's are in the reply.
    async fn call(&self, call: Call) -> Result<Reply>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Edit,
    ReadOnly,
}

#[derive(Clone)]
pub struct Call {
    pub role: String,
    pub cycle: u32,
    pub prompt: String,
    /// The root of the agent's copy, a small git repository of its own.
    pub copy: PathBuf,
    /// The working folder, inside `copy`.
    pub folder: PathBuf,
    pub access: Access,
    pub shell: Option<bool>,
    pub wants_verdict: bool,
    /// Time inside `tools` does not count.
    pub time_box: Duration,
    pub dollars_left: Option<f64>,
    /// It must let the agent write `copy` and `scratch`.
    pub confinement: Option<Confinement>,
    /// What its shell needs set, or removed, if the eval is to work there.
    pub environment: Vec<(OsString, Option<OsString>)>,
    /// An empty folder outside the copy.
    pub scratch: PathBuf,
    pub tools: Option<Arc<dyn ToolHost>>,
    /// To be masked in what upslope itself sends to a model.
    pub secrets: Arc<Secrets>,
    pub cancel: CancellationToken,
    /// Told, in one line, what the agent is doing now.
    pub activity: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Call {
    fn edits(&self) -> bool {
        self.access == Access::Edit
    }

    /// A shell can write, so a model that may only read gets none.
    fn gives_shell(&self) -> bool {
        self.edits() && self.shell == Some(true)
    }

    fn tell(&self, activity: &str) {
        (self.activity)(&crate::text::one_line(&self.secrets.mask(activity), 120));
    }
}

/// # Panics
/// For `tune`, which is asked for settings and not with prompts.
pub fn backend(spec: &AgentSpec) -> Arc<dyn Backend> {
    match spec.clone() {
        AgentSpec::Claude(model) => Arc::new(claude::Claude { model }),
        AgentSpec::Codex(model) => Arc::new(codex::Codex { model }),
        AgentSpec::Gemini(model) => Arc::new(gemini::Gemini { model }),
        AgentSpec::Api(model) => Arc::new(api::Api { model }),
        AgentSpec::Acp(command) => Arc::new(acp::Acp { command }),
        AgentSpec::Cmd(command) => Arc::new(cmd::Cmd { command }),
        AgentSpec::Tune => panic!("`tune` takes no prompts, so it has no back end"),
    }
}

pub fn first_installed() -> Option<AgentSpec> {
    PROGRAMS.into_iter().find(|spec| which(spec.to_string()).is_some())
}

/// The other agents by name, to follow words such as "or set `agent` to".
pub fn alternatives(except: &AgentSpec) -> String {
    let state = |spec: &AgentSpec| match spec {
        AgentSpec::Tune => "built in, needs no account",
        AgentSpec::Api(_) => "an OpenAI-compatible server",
        AgentSpec::Acp(_) => "a program that speaks the Agent Client Protocol",
        AgentSpec::Cmd(_) => "any program",
        _ if which(spec.to_string()).is_some() => "installed",
        _ => "not installed",
    };
    let others = [
        AgentSpec::Api("MODEL".into()),
        AgentSpec::Acp("COMMAND".into()),
        AgentSpec::Tune,
        AgentSpec::Cmd("COMMAND".into()),
    ];
    let mut names: Vec<_> = (PROGRAMS.iter().chain(&others))
        .filter(|&spec| std::mem::discriminant(spec) != std::mem::discriminant(except))
        .map(|spec| format!("`{spec}` ({})", state(spec)))
        .collect();
    let last = names.pop().expect("there are several kinds of agent");
    format!("{} or {last}", names.join(", "))
}
