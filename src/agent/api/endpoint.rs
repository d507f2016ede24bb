//! Requests to an OpenAI-compatible server.

use std::error::Error as _;
use std::net::IpAddr;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde_json::{Value, json};

use super::responses;
use crate::agent::Failure;
use crate::agent::events::word;
use crate::agent::program::variable;
use crate::agent::refusal::Refusal;
use crate::error::{Doing, Error, Result};
use crate::text;

pub(super) const LOGIN: &str = "set OPENAI_API_KEY to a key for the server at OPENAI_BASE_URL";
const DEFAULT_URL: &str = "https://api.openai.com/v1";
const CHAT: &str = "chat/completions";
const LONGEST_RESPONSE: usize = 16 << 20;

/// How to ask, since some of OpenAI's models take no tools in a plain chat completion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    Chat,
    Responses,
    ChatWithoutReasoning,
}

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    key: Option<String>,
}

impl Endpoint {
    pub(super) fn from_environment() -> Result<Self> {
        let given = variable("OPENAI_BASE_URL").unwrap_or_else(|| DEFAULT_URL.into());
        let url = Url::parse(given.trim()).ok().filter(|u| matches!(u.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::usage(format!("OPENAI_BASE_URL is not an http or https address: {given}"))
                .fix("write it like http://localhost:8080/v1")
        })?;
        // An error means that an earlier call has installed it.
        #[allow(deprecated, reason = "the alternative needs a long C build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let mut client = Client::builder().connect_timeout(Duration::from_secs(20));
        if url.scheme() == "http" {
            // A local server must work on a machine that has no certificates.
            client = client.tls_certs_only([]);
        }
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
            // A proxy would get the key, and could not reach this machine's server.
            client = client.no_proxy();
        }
        let key = variable("OPENAI_API_KEY").map(|key| key.trim().to_owned());
        Ok(Endpoint { client: client.build().doing("set up HTTP")?, url, key })
    }

    /// Without any password that the address holds.
    pub(crate) fn name(&self) -> String {
        self.url.origin().ascii_serialization() + self.url.path()
    }

    /// Calls no model. A server need not list its models, nor take the same key for the list, so a
    /// refusal there is put to the test with a conversation that is empty.
    pub(super) async fn takes_key(&self, model: &str) -> Result<bool, String> {
        let refuses = async |request: RequestBuilder| {
            let response = request.timeout(Duration::from_secs(30)).send().await?;
            Ok(response.status() == StatusCode::UNAUTHORIZED)
        };
        let listing = refuses(self.request(Method::GET, "models")).await;
        if !listing.map_err(|error: reqwest::Error| self.cause(&error))? {
            return Ok(true);
        }
        let empty = json!({"model": model, "messages": []});
        // Any other trouble is left for the first call to explain.
        Ok(!matches!(refuses(self.request(Method::POST, CHAT).json(&empty)).await, Ok(true)))
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{route}", self.url.path().trim_end_matches('/')));
        let request = self.client.request(method, url);
        match &self.key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    /// The request and the answer are those of chat completions, in every manner.
    pub(super) async fn complete(
        &self,
        manner: Manner,
        body: &Value,
        timeout: Duration,
    ) -> Result<Value, Failure> {
        match manner {
            Manner::Chat => self.post(CHAT, body, timeout).await,
            Manner::Responses => {
                let request = responses::request(body);
                self.post("responses", &request, timeout).await.map(responses::completion)
            }
            Manner::ChatWithoutReasoning => {
                let mut body = body.clone();
                body["reasoning_effort"] = "none".into();
                self.post(CHAT, &body, timeout).await
            }
        }
    }

    async fn post(&self, route: &str, body: &Value, timeout: Duration) -> Result<Value, Failure> {
        let request = self.request(Method::POST, route).json(body).timeout(timeout);
        let mut response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(&error))? {
            bytes.extend(chunk);
            if bytes.len() > LONGEST_RESPONSE {
                let most = LONGEST_RESPONSE >> 20;
                return Err(Failure::Failed(format!("{} sent over {most} MiB", self.name())));
            }
        }
        let raw = String::from_utf8_lossy(&bytes);
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let error = &body["error"];
        let status = match response.status() {
            status if !status.is_success() => Some(status.as_u16()),
            _ if body.is_null() => {
                let start = text::one_line(&raw, 200);
                return Err(Failure::Failed(format!("{} did not send JSON: {start}", self.name())));
            }
            _ if error.is_null() => return Ok(body),
            // Gateways report a failure upstream inside a success.
            _ => error["code"].as_u64().and_then(|code| code.try_into().ok()),
        };
        let wait = response.headers().get("retry-after").and_then(|wait| wait.to_str().ok());
        let refusal = Refusal {
            agent: &format!("{} (HTTP {})", self.name(), response.status().as_u16()),
            login: LOGIN,
            status,
            code: &format!("{} {}", word(error, "type"), word(error, "code")),
            message: error["message"].as_str().or(error.as_str()).unwrap_or(&raw),
            reset: wait.and_then(retry_after),
        };
        Err(match (refusal.failure(), refusal.reset) {
            (Failure::Outage(cause), until @ Some(_)) => Failure::Limit { until, cause },
            (failure, _) => failure,
        })
    }

    fn cause(&self, error: &reqwest::Error) -> String {
        let deepest = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let why = deepest.map_or_else(|| error.to_string(), ToString::to_string);
        format!("cannot reach {}: {why}", self.name())
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        let cause = self.cause(error);
        match error {
            _ if error.is_builder() => Failure::NeedsPerson(format!("{cause}; {LOGIN}")),
            _ if error.is_timeout() && !error.is_connect() => Failure::Stalled,
            _ => Failure::Outage(cause),
        }
    }
}

/// The header holds seconds or a date.
fn retry_after(header: &str) -> Option<Timestamp> {
    match header.parse() {
        Ok(seconds) => {
            Timestamp::now().checked_add(Duration::try_from_secs_f64(seconds).ok()?).ok()
        }
        Err(_) => Some(jiff::fmt::rfc2822::parse(header).ok()?.timestamp()),
    }
}
