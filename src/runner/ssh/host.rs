//! One host: what it is like, and whether it can be reached.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::client::Client;
use super::link::{Link, Outcome, Setback};
use super::listing::{self, SECOND};
use super::script::Script;
use super::shares::Share;
use super::store::Store;
use crate::error::{Error, Result};
use crate::text;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Host {
    pub client: Client,
    /// Names the climb's folder there, and starts the mark of each of its processes.
    pub id: String,
    pub store: tokio::sync::Mutex<Store>,
    facts: OnceLock<Facts>,
    /// The most seconds by which its clock has been seen to be ahead of this machine's.
    lead: AtomicI64,
    reach: Mutex<Reach>,
}

pub(super) struct Facts {
    patience: Duration,
    /// As `uname -sm` has it.
    pub system: String,
    pub has_bash: bool,
    pub visible_gpus: Option<String>,
    pub folder: String,
    /// Its disk notes when a file was read.
    pub notes_reads: bool,
    /// Its times are whole seconds.
    pub is_coarse: bool,
    /// What each `share` link leads to here, and there.
    pub shared: Vec<(PathBuf, PathBuf)>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Reach {
    Up,
    /// A link has broken, and no new one has been tried yet.
    InDoubt,
    Down(String),
}

impl Host {
    pub(super) fn new(client: Client, id: String, index: PathBuf) -> Result<Host> {
        Ok(Host {
            store: Store::open(index)?.into(),
            facts: OnceLock::new(),
            lead: AtomicI64::new(i64::MIN),
            reach: Mutex::new(Reach::Up),
            client,
            id,
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.client.host
    }

    pub(super) fn facts(&self) -> &Facts {
        self.facts.get().expect("a host is met before it is used")
    }

    /// The first link, which is for `slot`. Whatever an earlier start has left running is ended.
    pub(super) async fn meet(&self, slot: usize, shares: &[Share]) -> Result<Link> {
        let patience = self.client.patience().await?;
        let meet = async {
            let marks = (&*self.new_mark(slot), &*format!("{}.", self.id));
            let (mut link, greeting) = Link::open(&self.client, &self.id, marks, patience).await?;
            if let Some(why) = greeting.complaint() {
                let cause = format!("cannot use the host {}: {why}", self.name());
                let fix =
                    "it needs a POSIX shell, the usual utilities, and a home folder to write in";
                return Err(Error::usage(cause).fix(fix).into());
            }
            let mut facts = self
                .read_greeting(&greeting.output, patience)
                .ok_or_else(|| self.makes_no_sense("greeting"))?;
            for share in shares {
                facts.shared.extend(share.find_on(self.name(), &mut link).await?);
            }
            self.facts.get_or_init(|| facts);
            Ok(link)
        };
        meet.await.map_err(|setback| self.at_start(setback))
    }

    /// Ends all that the climb has running there, and removes its folder.
    pub(super) async fn clear(&self) -> Result<String> {
        let patience = self.client.patience().await?;
        let clear = async {
            let marks = (&*self.new_mark("clean"), &*format!("{}.", self.id));
            let (mut link, _) = Link::open(&self.client, &self.id, marks, patience).await?;
            let mut script = Script::default();
            let removed =
                link.ask(script.plain(r#"cd .. && remove "$top" && echo "$top""#)).await?;
            let folder = removed.ok(format!("remove the copies on {}", self.name()))?;
            Ok(format!("{}:{}", self.name(), text::one_line(&text::decode(&folder), 300)))
        };
        clear.await.map_err(|setback| self.at_start(setback))
    }

    fn at_start(&self, setback: Setback) -> Error {
        match setback {
            Setback::Lost(said) | Setback::Spoilt(said) => self.client.refusal(&said),
            Setback::Failed(error) => error,
        }
    }

    /// A later link. Whatever an earlier one of the slot has left running is ended.
    pub(super) async fn connect(&self, slot: impl std::fmt::Display) -> Outcome<Link> {
        let marks = (&*self.new_mark(&slot), &*format!("{}.{slot}.", self.id));
        Ok(Link::open(&self.client, &self.id, marks, self.facts().patience).await?.0)
    }

    fn new_mark(&self, slot: impl std::fmt::Display) -> String {
        format!("{}.{slot}.{:08x}.", self.id, fastrand::u32(..))
    }

    fn read_greeting(&self, greeting: &[u8], patience: Duration) -> Option<Facts> {
        let greeting = String::from_utf8_lossy(greeting);
        let lines: Vec<&str> = greeting.lines().collect();
        let [time, system, bash, gpus, folder, trial] = lines[..] else { return None };
        self.hear_time(time.parse().ok()?);
        let (_, trial) = listing::entry(trial.as_bytes())?;
        Some(Facts {
            patience,
            system: text::one_line(system, 60),
            has_bash: !bash.is_empty(),
            visible_gpus: gpus.strip_prefix('=').map(str::to_owned),
            folder: text::one_line(folder, 300),
            notes_reads: trial.read >= trial.modified,
            is_coarse: trial.modified % SECOND == 0 && trial.changed % SECOND == 0,
            shared: Vec::new(),
        })
    }

    /// Takes the time that the host has just told. It is told after each job, so a file that is
    /// dated in a later second than that job here is so there too, and make is never misled.
    pub(super) fn hear_time(&self, seconds: i64) {
        let lead = seconds - jiff::Timestamp::now().as_second();
        // The second may just have turned.
        self.lead.fetch_max(if lead == -1 { 0 } else { lead }, Relaxed);
    }

    /// In nanoseconds.
    pub(super) fn lead(&self) -> i64 {
        self.lead.load(Relaxed).saturating_mul(SECOND)
    }

    pub(super) fn its_time(&self, ours: i64) -> i64 {
        ours.saturating_add(self.lead()).max(0)
    }

    pub(super) fn reach(&self) -> Reach {
        self.reach.lock().expect("no panic while it is held").clone()
    }

    fn set_reach(&self, reach: Reach) {
        *self.reach.lock().expect("no panic while it is held") = reach;
    }

    /// Has the host tried again and again until it answers, whether or not a slot waits for it.
    pub(super) fn doubt(self: &Arc<Self>) {
        if self.reach() != Reach::Up {
            return;
        }
        self.set_reach(Reach::InDoubt);
        let (host, mut pause) = (Arc::downgrade(self), FIRST_PAUSE);
        tokio::spawn(async move {
            while let Some(host) = host.upgrade() {
                host.set_reach(match host.connect("trial").await {
                    Ok(_) => return host.set_reach(Reach::Up),
                    Err(Setback::Lost(why) | Setback::Spoilt(why)) => Reach::Down(why),
                    Err(Setback::Failed(error)) => Reach::Down(error.cause),
                });
                drop(host);
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 3 / 2);
            }
        });
    }

    pub(super) fn makes_no_sense(&self, what: &str) -> Error {
        Error::halted(format!("cannot understand the {what} from {}", self.name()))
            .fix("check that its `find`, `stat`, `awk` and `head` are GNU's, BusyBox's or BSD's")
    }
}

/// Where this machine keeps what it knows of a host's store.
pub(super) fn index_in(copies: &Path, id: &str) -> PathBuf {
    copies.join(format!("host-{id}.json"))
}
