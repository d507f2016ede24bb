//! Why an attempt ended as it did. Logic reads the kinds; the words are only for people and agents.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Change, Outcome, Status, Verdict};
use crate::text::{figure, span};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Baseline,
    Judged(Verdict),

    /// With a file that the agent did change, but may not.
    NoChange(Option<String>),
    InBestAlready,
    OutsideFile(String),
    Protected {
        path: String,
        why: String,
    },
    NotAFile(String),
    FileTooLarge {
        path: String,
        megabytes: u64,
    },
    Secret(String),
    SeedOnly,
    PinsSeed,
    Repeat {
        cycle: u32,
        status: Status,
        reason: Box<Reason>,
    },

    Crashed(CommandFailure),
    /// It kept asking to be run again.
    Busy(CommandFailure),
    TimedOut {
        seconds: f64,
    },
    /// The run ended well, and the reader of its output says why it has no value.
    Unread(String),
    Tampered(String),
    Doctored {
        name: String,
        times: u64,
    },
    /// Each lists its cases in words.
    CasesChanged {
        gone: Option<String>,
        new: Option<String>,
    },
    CaseRepeated {
        name: String,
        times: u64,
        usual: u64,
    },
    /// A line by which the baseline passed a check, and what stands in its place.
    CheckFailed {
        before: String,
        now: Option<String>,
    },
    /// Its first run was far worse than its later ones.
    Remembers {
        first: f64,
        later: f64,
    },

    /// The worst of the cases that are past `max_regression`, which is the share `limit`.
    CaseWorse {
        change: Change,
        than_start: bool,
        limit: f64,
    },
    Limit(String),
    GuardFailed(CommandFailure),
    HoldoutFailed {
        has_value: bool,
    },
    HoldoutWorse {
        than_start: bool,
    },
    Reviewer(String),
    NoVerdict,
    DiffTooLarge {
        kilobytes: usize,
    },

    /// With the verdict by which it beat an earlier best, if it was measured.
    Conflict(Option<Verdict>),
    /// The climb ended first, for this cause.
    Unfinished(String),
    /// The user took the keep out, with these words.
    Dropped(String),
    /// A keep that was built on this dropped one.
    ToBeCarried(u32),
    /// Format 1 stored only the words.
    Worded {
        status: Status,
        words: String,
    },
}

/// A command that did not succeed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CommandFailure {
    /// Its exit status or its signal.
    pub end: String,
    /// The line of its output that most likely says why.
    pub last_words: String,
}

impl Reason {
    /// The words, where the gain has a place of its own.
    pub fn without_gain(&self) -> String {
        match self {
            Reason::Judged(verdict) => phrase(verdict).to_owned(),
            reason => reason.to_string(),
        }
    }

    pub fn status(&self) -> Status {
        use Reason::*;
        match self {
            Baseline => Status::Baseline,
            Judged(verdict) if verdict.outcome == Outcome::Better => Status::Keep,
            Judged(_) | Conflict(_) | Unfinished(_) | ToBeCarried(_) => Status::Discard,
            NoChange(_) | InBestAlready => Status::NoChange,
            Crashed(_) | Busy(_) | Unread(_) => Status::Crash,
            TimedOut { .. } => Status::Timeout,
            Repeat { status, .. } | Worded { status, .. } => *status,
            _ => Status::Rejected,
        }
    }
}

/// A fixed phrase, then a colon and the detail. `{:#}` leaves a gain's interval out.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Reason::*;
        let has_interval = !f.alternate();
        let gain = |verdict| gain_in_words(verdict, has_interval);
        let words = match self {
            Baseline => String::new(),
            Judged(verdict) if verdict.outcome == Outcome::Tie => self.without_gain(),
            Judged(verdict) => format!("{}: {}", phrase(verdict), gain(verdict)),
            NoChange(None) => "no change".into(),
            NoChange(Some(path)) => format!("no change: {path} is not in `file`"),
            InBestAlready => "no change: the best has it already".into(),
            OutsideFile(path) => {
                format!("outside file: changed {path}, which `file` does not name")
            }
            Protected { path, why } => format!("protected file: changed {path}, which {why}"),
            NotAFile(path) => format!("not a file: {path} is a symlink, a folder or unreadable"),
            FileTooLarge { path, megabytes } => format!("too large: {path} is over {megabytes} MB"),
            Secret(path) => format!("secret: {path} would hold a secret variable's value"),
            PinsSeed => "one draw: it gives the same value on every seed, and no better than a lucky seed gives".into(),
            SeedOnly => "seed only: a new random seed picks luck, not a better program".into(),
            Repeat { cycle, reason, .. } => {
                format!("repeat: the same diff as cycle {cycle} ({reason})")
            }
            Crashed(failure) | Busy(failure) => failure.to_string(),
            TimedOut { seconds } => format!("timed out: ended after {}", span(*seconds)),
            Unread(words) | Worded { words, .. } => words.clone(),
            Tampered(path) => {
                format!("tampering: the run changed {path}, which the baseline leaves alone")
            }
            Doctored { name, times } => {
                format!("doctored output: {name} was printed {times} times, not once")
            }
            CasesChanged { gone, new } => {
                let gone = gone.iter().map(|names| format!("no longer prints {names}"));
                let new = new.iter().map(|names| format!("now also prints {names}"));
                format!(
                    "cases changed: the eval {}",
                    Vec::from_iter(gone.chain(new)).join(", and ")
                )
            }
            CaseRepeated { name, times, usual } => {
                format!("doctored output: the case `{name}` was printed {times} times, not {usual}")
            }
            CheckFailed { before, now: Some(now) } => {
                format!("check failed: the eval printed `{now}`, where the baseline has `{before}`")
            }
            CheckFailed { before, now: None } => {
                format!("check failed: the eval no longer prints `{before}`")
            }
            Remembers { first, later } => format!(
                "remembers: its first run gave {} and later ones {}, so they used what it left behind",
                figure(*first, 6),
                figure(*later, 6)
            ),
            CaseWorse { change: Change { name, before, after, .. }, than_start, limit } => {
                let percent = |share: f64| figure(100.0 * share.abs(), 3);
                let by = match before {
                    0.0 => String::new(),
                    _ => format!("{}% ", percent((after - before) / before)),
                };
                format!(
                    "case worse: {} is {by}worse than {} ({} → {}); max_regression is {}%",
                    crate::text::one_line(name, 120),
                    if *than_start { "at the start" } else { "in the best" },
                    figure(*before, 4),
                    figure(*after, 4),
                    percent(*limit)
                )
            }
            Limit(why) => format!("require failed: {why}"),
            GuardFailed(failure) => format!("guard failed: {failure}"),
            HoldoutFailed { has_value: false } => {
                "holdout failed: it gave no result for this change".into()
            }
            HoldoutFailed { has_value: true } => {
                "holdout failed: its checks fail for this change".into()
            }
            HoldoutWorse { than_start: false } => "holdout: the change makes it worse".into(),
            HoldoutWorse { than_start: true } => {
                "holdout: with the change it is worse than at the start".into()
            }
            Reviewer(why) => format!("reviewer: {why}"),
            NoVerdict => "reviewer: gave no valid verdict".into(),
            DiffTooLarge { kilobytes } => {
                format!("too large: the reviewer reads a diff of at most {kilobytes} kB")
            }
            Conflict(None) => "conflict: it no longer applies to the best version".into(),
            Conflict(Some(win)) => {
                format!(
                    "conflict: it no longer applies to the best version; on an earlier one, {}",
                    gain(win)
                )
            }
            Unfinished(cause) => format!("not judged: {cause}"),
            Dropped(why) if why.is_empty() => "dropped: by the user".into(),
            Dropped(why) => format!("dropped: {why}"),
            ToBeCarried(cycle) => format!("waiting: to be measured again without cycle {cycle}"),
        };
        f.write_str(&words)
    }
}

impl fmt::Display for CommandFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.end, self.last_words)
    }
}

fn phrase(verdict: &Verdict) -> &'static str {
    match verdict.outcome {
        Outcome::Better => "better",
        Outcome::TooSmall => "below min_gain",
        Outcome::TooClose if verdict.is_far() => "too noisy to call",
        Outcome::TooClose => "too close to call",
        Outcome::Tie => "tie",
        Outcome::Worse => "worse",
    }
}

/// As in `gain +1.2 (+3%; 95% interval +0.9 to +1.5)`.
pub fn gain_in_words(Verdict { gain, parent, .. }: &Verdict, with_interval: bool) -> String {
    let signed = |value: f64| format!("{}{}", if value > 0.0 { "+" } else { "" }, figure(value, 3));
    let share =
        (*parent != 0.0).then(|| format!("{}%", signed(gain.estimate / parent.abs() * 100.0)));
    let interval = (with_interval && gain.low != gain.high)
        .then(|| format!("95% interval {} to {}", signed(gain.low), signed(gain.high)));
    let details: Vec<String> = share.into_iter().chain(interval).collect();
    match details.is_empty() {
        true => format!("gain {}", signed(gain.estimate)),
        false => format!("gain {} ({})", signed(gain.estimate), details.join("; ")),
    }
}
