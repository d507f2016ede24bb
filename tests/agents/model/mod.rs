//! A scripted model server on loopback that speaks the four protocols of the back ends.
//!
//! It depends on nothing else in this folder, so another test binary can take it with
//! `#[path = "../agents/model/mod.rs"] mod model;`.

#![allow(dead_code, reason = "each test binary uses its own part")]

mod anthropic;
mod chat;
mod gemini;
mod responses;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

pub const KEY: &str = "made-up-key";
const INPUT_TOKENS: u64 = 1000;
const OUTPUT_TOKENS: u64 = 50;
pub const TOKENS_PER_TURN: u64 = INPUT_TOKENS + OUTPUT_TOKENS;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub protocol: Protocol,
    /// Everything the user's side has said, tool results apart.
    pub prompt: String,
    /// How many times the model has answered in this conversation.
    pub turn: usize,
    /// The results of its tool calls so far.
    pub results: Vec<String>,
    /// The header lines, in lower case.
    pub headers: String,
    pub body: Value,
}

#[derive(Debug, Clone)]
pub enum Action {
    /// Creates or overwrites a file, named relative to the working folder.
    Write {
        path: String,
        content: String,
    },
    /// Calls one of upslope's tools.
    Tool {
        name: String,
        arguments: Value,
    },
    Shell(String),
    Say(String),
    Verdict {
        approve: bool,
        reason: String,
    },
    /// A usage limit that ends at this second of the Unix epoch.
    Limit {
        until: i64,
    },
    Http {
        status: u16,
        message: String,
        kind: &'static str,
        retry_after: Option<u32>,
    },
    /// Keeps the connection open and says nothing.
    Hang,
}

impl Action {
    pub fn write(path: &str, content: &str) -> Self {
        Action::Write { path: path.into(), content: content.into() }
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Action::Tool { name: name.into(), arguments }
    }

    pub fn say(text: &str) -> Self {
        Action::Say(text.into())
    }

    pub fn verdict(approve: bool, reason: &str) -> Self {
        Action::Verdict { approve, reason: reason.into() }
    }

    pub fn http(status: u16, message: &str) -> Self {
        Action::Http { status, message: message.into(), kind: "api_error", retry_after: None }
    }
}

type Script = dyn Fn(&Request) -> Action + Send + Sync;

/// Serves until the test process ends.
pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    pub fn start(script: impl Fn(&Request) -> Action + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let script: Arc<Script> = Arc::new(move |request: &Request| {
            seen.lock().unwrap().push(request.clone());
            script(request)
        });
        thread::spawn(move || {
            for stream in listener.incoming() {
                let script = script.clone();
                // A client that hangs up is the client's business.
                thread::spawn(move || serve(stream?, &*script));
            }
        });
        Model { url, requests }
    }

    /// Answers turn `n` of every conversation with the `n`th action, and later turns with the last.
    pub fn playing(actions: Vec<Action>) -> Self {
        Model::start(move |request| actions[request.turn.min(actions.len() - 1)].clone())
    }

    /// The variables that point every back end here.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let keys = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"];
        let mut variables = keys.map(|name| (name, KEY.to_owned())).to_vec();
        variables.push(("ANTHROPIC_BASE_URL", self.url.clone()));
        variables.push(("OPENAI_BASE_URL", format!("{}/v1", self.url)));
        variables.push(("GOOGLE_GEMINI_BASE_URL", self.url.clone()));
        variables
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Response {
    fn json(status: u16, body: Value) -> Self {
        let headers = vec![("content-type", "application/json".into())];
        Response { status, headers, body: body.to_string() }
    }

    fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let frame = |event: Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let headers = vec![("content-type", "text/event-stream".into())];
        Response { status: 200, headers, body: events.into_iter().map(frame).collect() }
    }

    fn error(status: u16, message: &str) -> Self {
        Response::error_of_kind(status, "api_error", message)
    }

    fn error_of_kind(status: u16, kind: &str, message: &str) -> Self {
        let error = json!({"type": kind, "code": status, "message": message});
        Response::json(status, json!({"type": "error", "error": error}))
    }

    fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

fn serve(mut stream: TcpStream, script: &Script) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let mut headers = String::new();
    while reader.read_line(&mut headers)? > "\r\n".len() {}
    let headers = headers.to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length:"));
    let mut body = vec![0; length.map_or(0, |length| length.trim().parse().unwrap())];
    reader.read_exact(&mut body)?;

    let target = headers.split([' ', '?']).nth(1).unwrap_or_default();
    let protocol = [
        ("/messages", Protocol::Anthropic),
        ("/responses", Protocol::Responses),
        ("/chat/completions", Protocol::Chat),
        (":streamgeneratecontent", Protocol::Gemini),
    ];
    let response = match protocol.into_iter().find(|(end, _)| target.ends_with(end)) {
        _ if headers.contains("upgrade: websocket") => Response::error(426, "use HTTP"),
        None if target == "/unlisted/models" => Response::error(401, "Invalid bearer token"),
        None => Response::error(404, "no such route"),
        Some((_, protocol)) => {
            let body = serde_json::from_slice(&body)?;
            let (prompt, results) = (String::new(), Vec::new());
            let mut request = Request { protocol, prompt, turn: 0, results, headers, body };
            type Dialect = (fn(&mut Request), fn(&Request, Action) -> Response);
            let (read, answer): Dialect = match protocol {
                Protocol::Anthropic => (anthropic::read, anthropic::answer),
                Protocol::Responses => (responses::read, responses::answer),
                Protocol::Chat => (chat::read, chat::answer),
                Protocol::Gemini => (gemini::read, gemini::answer),
            };
            read(&mut request);
            match script(&request) {
                Action::Hang => return io::copy(&mut reader, &mut io::sink()).map(drop),
                Action::Http { status, message, kind, retry_after } => {
                    let refusal = Response::error_of_kind(status, kind, &message);
                    retry_after.into_iter().fold(refusal, |it, wait| it.header("retry-after", wait))
                }
                action => answer(&request, action),
            }
        }
    };
    let Response { status, headers, body } = response;
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let framing = format!("content-length: {}\r\nconnection: close\r\n", body.len());
    stream.write_all(format!("HTTP/1.1 {status} \r\n{headers}{framing}\r\n{body}").as_bytes())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text of a list of parts.
fn text(content: &Value) -> String {
    let parts = items(content).iter().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

fn verdict(approve: bool, reason: &str) -> Value {
    json!({"verdict": if approve { "approve" } else { "reject" }, "reason": reason})
}

fn seconds_until(epoch_second: i64) -> i64 {
    epoch_second - jiff::Timestamp::now().as_second()
}
