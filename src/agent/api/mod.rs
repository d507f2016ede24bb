//! `api:MODEL`: any OpenAI-compatible server, with upslope itself running the tools.

mod context;
mod conversation;
mod endpoint;
mod plain;
mod responses;

use std::path::Path;
use std::time::Instant;

use async_trait::async_trait;

use self::conversation::Conversation;
use self::endpoint::{Endpoint, LOGIN};
use super::program::variable;
use super::time_box::TimeBox;
use super::tools::{self, FileTools, Toolbox};
use super::{Backend, Call, Failure, Reply};
use crate::error::{Error, Result};

pub(super) struct Api {
    pub model: String,
}

#[async_trait]
impl Backend for Api {
    async fn check(&self, _: &Path) -> Result<String> {
        let stop = |cause: String, fix: &str| Err(Error::halted(cause).fix(fix));
        if variable("OPENAI_BASE_URL").or(variable("OPENAI_API_KEY")).is_none() {
            let fix = "set OPENAI_BASE_URL to your server (such as http://localhost:8080/v1), \
                and OPENAI_API_KEY if it needs a key";
            return stop(format!("`api:{}` has no server and no key", self.model), fix);
        }
        let endpoint = Endpoint::from_environment()?;
        match endpoint.takes_key(&self.model).await {
            Err(cause) => stop(cause, "start the server, or correct OPENAI_BASE_URL"),
            Ok(false) => stop(format!("{} refused the key", endpoint.name()), LOGIN),
            Ok(true) => Ok(endpoint.name()),
        }
    }

    async fn call(&self, call: Call) -> Result<Reply> {
        let began = Instant::now();
        let time_box = TimeBox::new(call.time_box);
        let toolbox = Toolbox {
            files: FileTools::new(&call.copy, &call.folder, call.access)?,
            host: tools::off_the_clock(&call, &time_box),
        };
        let endpoint = Endpoint::from_environment()?;
        let mut conversation = Conversation::new(&call, &self.model, endpoint, toolbox, &time_box);
        let failure = tokio::select! {
            biased;
            () = call.cancel.cancelled() => Some(Failure::Cancelled),
            () = time_box.runs_out() => Some(Failure::Stalled),
            outcome = conversation.hold() => outcome.err(),
        };
        Ok(Reply { failure, seconds: began.elapsed().as_secs_f64(), ..conversation.reply })
    }
}
