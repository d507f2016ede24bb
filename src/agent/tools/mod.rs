//! The tools offered to agents: the host's own, and list, read and search inside the copy.

mod files;
mod mcp;
mod socket;

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(super) use self::files::FileTools;
pub(super) use self::socket::Socket;
use super::Call;
use super::time_box::TimeBox;

/// The MCP server's name, which the programs put before each tool's.
pub(super) const SERVER: &str = "upslope";

/// Tools that run in upslope itself, outside the agent's sandbox and its time box.
#[async_trait]
pub trait ToolHost: Send + Sync {
    fn tools(&self) -> Vec<ToolSpec>;

    /// Either side of the result is text for the agent. The future is dropped if the agent's call
    /// ends first.
    async fn call(&self, name: &str, argument: &str) -> Result<String, String>;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The name and description of its one argument.
    pub argument: Option<(String, String)>,
}

impl ToolSpec {
    pub fn new(name: &str, description: &str, argument: Option<(&str, &str)>) -> Self {
        let argument = argument.map(|(name, about)| (name.to_owned(), about.to_owned()));
        ToolSpec { name: name.to_owned(), description: description.to_owned(), argument }
    }
}

pub(super) type Arguments = Map<String, Value>;

/// A tool as a model sees it.
pub(super) struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Arguments,
}

pub(super) struct Parameter<'a> {
    name: &'a str,
    kind: &'a str,
    description: &'a str,
    required: bool,
}

impl<'a> Parameter<'a> {
    pub(super) fn required(name: &'a str, description: &'a str) -> Self {
        Parameter { name, kind: "string", description, required: true }
    }

    fn optional(name: &'a str, kind: &'a str, description: &'a str) -> Self {
        Parameter { name, kind, description, required: false }
    }
}

impl Tool {
    pub(super) fn new(name: &str, description: &str, parameters: &[Parameter]) -> Self {
        let property =
            |p: &Parameter| (p.name.into(), json!({"type": p.kind, "description": p.description}));
        let schema = Map::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), Value::Object(parameters.iter().map(property).collect())),
            ("required".into(), parameters.iter().filter(|p| p.required).map(|p| p.name).collect()),
        ]);
        Tool { name: name.to_owned(), description: description.to_owned(), schema }
    }
}

/// An argument as text. Models give `3` as readily as `"3"`.
pub(super) fn argument(arguments: &Arguments, name: &str) -> Result<String, String> {
    match arguments.get(name) {
        None | Some(Value::Null) => Err(format!("the argument `{name}` is missing")),
        Some(Value::String(text)) => Ok(text.clone()),
        Some(other) => Ok(other.to_string()),
    }
}

/// Every tool of one call.
pub struct Toolbox {
    pub(super) files: FileTools,
    pub(super) host: Option<Arc<dyn ToolHost>>,
}

impl Toolbox {
    pub(super) fn tools(&self) -> Vec<Tool> {
        let mut tools = self.files.tools();
        for spec in self.host.iter().flat_map(|host| host.tools()) {
            let parameter = spec.argument.as_ref().map(|(n, about)| Parameter::required(n, about));
            tools.push(Tool::new(&spec.name, &spec.description, parameter.as_slice()));
        }
        tools
    }

    /// A call as a shell makes it. A tool takes one argument that way, and all `words` are that.
    pub async fn call_by_words(&self, name: &str, words: &[String]) -> Result<String, String> {
        let schema = self.tools().into_iter().find(|tool| tool.name == name).map(|it| it.schema);
        let first = schema.and_then(|schema| {
            let only = || schema["properties"].as_object()?.keys().next().cloned();
            schema["required"][0].as_str().map(str::to_owned).or_else(only)
        });
        let given = first.filter(|_| !words.is_empty()).map(|name| (name, words.join(" ").into()));
        self.call(name, Arguments::from_iter(given)).await
    }

    pub(super) async fn call(&self, name: &str, arguments: Arguments) -> Result<String, String> {
        if let Some(host) = &self.host
            && let Some(spec) = host.tools().into_iter().find(|spec| spec.name == name)
        {
            let given = spec.argument.map(|(name, _)| argument(&arguments, &name)).transpose()?;
            return host.call(name, &given.unwrap_or_default()).await;
        }
        let names: Vec<_> = self.tools().into_iter().map(|tool| tool.name).collect();
        if !names.iter().any(|known| known == name) {
            return Err(format!("there is no tool `{name}`; the tools are {}", names.join(", ")));
        }
        let (files, name) = (self.files.clone(), name.to_owned());
        tokio::task::spawn_blocking(move || files.call(&name, &arguments))
            .await
            .map_err(|error| error.to_string())?
    }
}

/// The call's host, with the clock stopped while it works.
pub(super) fn off_the_clock(call: &Call, time_box: &TimeBox) -> Option<Arc<dyn ToolHost>> {
    struct OffTheClock(Arc<dyn ToolHost>, TimeBox);

    #[async_trait]
    impl ToolHost for OffTheClock {
        fn tools(&self) -> Vec<ToolSpec> {
            self.0.tools()
        }

        async fn call(&self, name: &str, argument: &str) -> Result<String, String> {
            let _hold = self.1.hold();
            self.0.call(name, argument).await
        }
    }

    Some(Arc::new(OffTheClock(call.tools.clone()?, time_box.clone())))
}
