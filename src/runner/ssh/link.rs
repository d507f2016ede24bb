//! One ssh connection, with `host.sh` at its other end.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::script::Script;
use crate::error::{Doing, Error};
use crate::process::Tail;
use crate::text;

/// The user's login shell reads this, and may be fish or csh. All else goes to standard input.
const FIRST_COMMAND: &str = r#"exec sh -c 'read -r n; program=$(head -c $n); eval "$program"'"#;
const BEATS_IN_PATIENCE: u32 = 4;
const ANSWER_TO_BEAT: u8 = 0x1e;
const LONGEST_LOGIN: Duration = Duration::from_secs(120);

/// Why work on a host has stopped.
#[derive(Debug)]
pub(super) enum Setback {
    /// The link is gone, with these last words.
    Lost(String),
    /// The host no longer has something that only a new copy would bring back.
    Spoilt(String),
    Failed(Error),
}

pub(super) type Outcome<T> = Result<T, Setback>;

impl From<Error> for Setback {
    fn from(error: Error) -> Setback {
        Setback::Failed(error)
    }
}

pub(super) struct Reply {
    pub output: Vec<u8>,
    /// The status, then any complaints.
    last_words: String,
}

impl Reply {
    /// The output, if all went well. `action` completes "cannot …".
    pub(super) fn ok(self, action: impl std::fmt::Display) -> Result<Vec<u8>, Error> {
        let Some(complaint) = self.complaint() else { return Ok(self.output) };
        let error = Err::<(), _>(io::Error::other(complaint)).doing(action).unwrap_err();
        let fix = error.fix.unwrap_or("mend that, then run the same command again".into());
        Err(Error::halted(error.cause).fix(fix))
    }

    pub(super) fn complaint(&self) -> Option<String> {
        match self.last_words.split_once(' ') {
            Some(("0", _)) => None,
            Some((status, "")) => Some(format!("exit status {status}")),
            Some((_, said)) => Some(text::one_line(&text::inert(said), 400)),
            None => Some("the host's reply makes no sense".into()),
        }
    }
}

pub(super) struct Link {
    _ssh: Child,
    /// Held from a request until it has been read, so that no beat gets among its bytes.
    requests: Arc<Mutex<ChildStdin>>,
    replies: Replies,
    /// Fires when beats go unanswered. ssh notices nothing if only the host's end has been killed, or
    /// if it shares a connection of the user's.
    is_deaf: CancellationToken,
    /// The beats, and the reader of ssh's complaints.
    _tasks: JoinSet<()>,
}

struct Replies {
    pipe: ChildStdout,
    fence: Vec<u8>,
    unread: Vec<u8>,
    complaints: Arc<Mutex<Tail>>,
}

impl Link {
    /// `mark` is for this link's processes, and those whose marks start with `stale` are ended
    /// first. Also returns the host's greeting.
    pub(super) async fn open(
        client: &Client,
        id: &str,
        (mark, stale): (&str, &str),
        patience: Duration,
    ) -> Outcome<(Link, Reply)> {
        let mut command = client.command("-T");
        command.arg(FIRST_COMMAND).stdin(Stdio::piped());
        let mut ssh =
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().doing("run ssh")?;
        let pipes = ssh.stdin.take().zip(ssh.stdout.take()).zip(ssh.stderr.take());
        let ((mut requests, pipe), mut errors) = pipes.expect("all three are piped");

        let (complaints, mut tasks) = (Arc::new(Mutex::new(Tail::new(8000))), JoinSet::new());
        let unanswered = Arc::new(AtomicU32::new(0));
        let (heard, answered) = (complaints.clone(), unanswered.clone());
        tasks.spawn(async move {
            let mut bytes = [0; 1024];
            while let Ok(length @ 1..) = errors.read(&mut bytes).await {
                if bytes[..length].contains(&ANSWER_TO_BEAT) {
                    answered.store(0, Relaxed);
                }
                let mut heard = heard.lock().await;
                bytes[..length].split(|&byte| byte == ANSWER_TO_BEAT).for_each(|it| heard.push(it));
            }
        });
        let half = format!("{:032x}", fastrand::u128(..));
        let fence = format!("\x1e{half}").into_bytes();
        let mut replies = Replies { pipe, fence, unread: Vec::new(), complaints };
        let program = format!(
            "{{ id={id} mark={mark} stale={stale} patience={} fence='\x1e''{half}'\n{}}}",
            patience.as_secs(),
            include_str!("host.sh")
        );
        let greeting = async {
            let opening = format!("{}\n{program}", program.len());
            match requests.write_all(opening.as_bytes()).await {
                Ok(()) => replies.reply().await,
                Err(_) => Err(replies.loss().await),
            }
        };
        let Ok(greeting) = timeout(LONGEST_LOGIN, greeting).await else {
            return Err(Setback::Lost("it does not answer after the login".into()));
        };
        let greeting = greeting?;

        let requests = Arc::new(Mutex::new(requests));
        let is_deaf = CancellationToken::new();
        let (beats, deaf) = (requests.clone(), is_deaf.clone());
        tasks.spawn(async move {
            // A little after ssh would give up, since that says why.
            while unanswered.fetch_add(1, Relaxed) < BEATS_IN_PATIENCE + 2
                && beats.lock().await.write_all(b"beat\n").await.is_ok()
            {
                sleep(patience / BEATS_IN_PATIENCE).await;
            }
            deaf.cancel();
        });
        Ok((Link { _ssh: ssh, requests, replies, is_deaf, _tasks: tasks }, greeting))
    }

    pub(super) fn is_deaf(&self) -> bool {
        self.is_deaf.is_cancelled()
    }

    /// Runs a script in the climb's folder on the host, until a line of it fails.
    pub(super) async fn ask(&mut self, script: &Script) -> Outcome<Reply> {
        let mut output = Vec::new();
        let reply = self.ask_into(script, &mut |bytes| output.extend(bytes)).await?;
        Ok(Reply { output, ..reply })
    }

    /// The same for an output of any length.
    pub(super) async fn ask_into(
        &mut self,
        script: &Script,
        sink: &mut (dyn FnMut(&[u8]) + Send),
    ) -> Outcome<Reply> {
        let (text, mut requests) = (script.sealed(), self.requests.lock().await);
        let line = format!("answer script {}", text.len());
        self.replies.send(&mut requests, &line, &text[..]).await?;
        self.replies.begun().await?;
        Ok(Reply { output: Vec::new(), last_words: self.replies.rest(sink).await? })
    }

    /// Unpacks a tar file in `folder`, whose name is upslope's own.
    pub(super) async fn unpack(&mut self, archive: std::fs::File, folder: &str) -> Outcome<Reply> {
        let length = archive.metadata().doing("read what is to be sent")?.len();
        let (line, mut requests) =
            (format!("answer unpack {length} {folder}"), self.requests.lock().await);
        self.replies.send(&mut requests, &line, tokio::fs::File::from_std(archive)).await?;
        self.replies.reply().await
    }

    /// Runs a script that ends with `launch`, and ends it once `is_due` does. Returns its status
    /// and the times of its start and end, as words.
    pub(super) async fn run(
        &mut self,
        script: &Script,
        is_due: impl Future<Output = ()>,
        sink: &mut (dyn FnMut(&[u8]) + Send),
    ) -> Outcome<String> {
        let (text, mut requests) = (script.sealed(), self.requests.lock().await);
        self.replies.send(&mut requests, &format!("start {}", text.len()), &text[..]).await?;
        self.replies.begun().await?;
        drop(requests);
        let stopping = async {
            is_due.await;
            // The first may come before the job bears its mark. A killed process may take a minute
            // to give back its memory or its GPU.
            for _ in 0..30 {
                if self.requests.lock().await.write_all(b"stop\n").await.is_err() {
                    break;
                }
                sleep(Duration::from_secs(3)).await;
            }
        };
        tokio::select! {
            biased;
            last_words = self.replies.rest(sink) => last_words,
            () = stopping => Err(Setback::Lost("it did not end a run when asked".into())),
            () = self.is_deaf.cancelled() => Err(self.replies.loss().await),
        }
    }
}

impl Replies {
    async fn send(
        &mut self,
        requests: &mut ChildStdin,
        line: &str,
        bytes: impl AsyncRead + Unpin,
    ) -> Outcome<()> {
        let line = format!("{line}\n");
        let mut request =
            tokio::io::BufReader::with_capacity(256 << 10, line.as_bytes().chain(bytes));
        match tokio::io::copy_buf(&mut request, requests).await {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(self.loss().await),
            sent => Ok(sent.map(drop).doing("send to a host")?),
        }
    }

    async fn reply(&mut self) -> Outcome<Reply> {
        self.begun().await?;
        let mut output = Vec::new();
        let last_words = self.rest(&mut |bytes| output.extend(bytes)).await?;
        Ok(Reply { output, last_words })
    }

    /// Passes over whatever else the host prints, as a login script may.
    async fn begun(&mut self) -> Outcome<()> {
        self.up_to_fence(&mut |_| {}).await
    }

    async fn rest(&mut self, sink: &mut (dyn FnMut(&[u8]) + Send)) -> Outcome<String> {
        self.up_to_fence(sink).await?;
        let mut last_words = Tail::new(4000);
        self.up_to_fence(&mut |bytes| last_words.push(bytes)).await?;
        Ok(last_words.text())
    }

    async fn up_to_fence(&mut self, sink: &mut (dyn FnMut(&[u8]) + Send)) -> Outcome<()> {
        loop {
            let (unread, fence) = (&mut self.unread, &self.fence[..]);
            // All up to the fence, or up to an end that may be its start.
            let may_start = |at: &usize| {
                unread[*at] == fence[0] && unread[*at..].iter().zip(fence).all(|(a, b)| a == b)
            };
            let end = (0..unread.len()).find(may_start).unwrap_or(unread.len());
            if end > 0 {
                sink(&unread[..end]);
                unread.drain(..end);
            }
            if unread.starts_with(fence) {
                unread.drain(..fence.len());
                return Ok(());
            }
            unread.reserve(64 << 10);
            if self.pipe.read_buf(unread).await.doing("read from ssh")? == 0 {
                return Err(self.loss().await);
            }
        }
    }

    async fn loss(&mut self) -> Setback {
        // ssh's last words may come after the end of its output.
        sleep(Duration::from_millis(100)).await;
        let said = text::inert(&self.complaints.lock().await.text());
        let lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
        let lines: Vec<&str> = lines.collect();
        Setback::Lost(match &lines[lines.len().saturating_sub(3)..] {
            [] => "it no longer answers".into(),
            last => text::one_line(&last.join(" "), 400),
        })
    }
}
