//! Runs a job in a room on a host.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Instant;

use tokio_util::sync::CancellationToken;

use super::Visit;
use super::link::Outcome;
use super::script::Script;
use super::{listing, outside};
use crate::error::Error;
use crate::process::{End, Finished, Job, Sink, Stream};
use crate::runner::Stage;

impl Visit<'_> {
    pub(super) async fn run(
        &mut self,
        job: &Job,
        cancel: &CancellationToken,
        sink: &mut Sink<'_>,
    ) -> Outcome<Finished> {
        let (script, began) = (self.script_for(job), Instant::now());
        let mut stopped = None;
        let is_due = async {
            stopped =
                Some(match cancel.run_until_cancelled(tokio::time::sleep(job.time_box)).await {
                    Some(()) => End::TimedOut,
                    None => End::Cancelled,
                });
        };
        let last_words =
            self.link.run(&script, is_due, &mut |bytes| sink(Stream::Out, bytes)).await?;

        let words: Vec<&str> = last_words.split(' ').collect();
        let Ok(status) = words[0].parse::<i32>() else {
            let cause = format!("cannot end the processes of a run on {}", self.host.name());
            return Err(Error::halted(cause)
                .fix("end them yourself, then run the same command again")
                .into());
        };
        // By the host's clock if it has fractions, since the link may have stalled.
        let time = |word: usize| listing::time(words.get(word)?).filter(|_| words[word].len() > 12);
        let took = time(2).zip(time(1)).and_then(|(end, start)| u64::try_from(end - start).ok());
        let elapsed = took.map_or(began.elapsed(), std::time::Duration::from_nanos);
        let end = match stopped {
            // It may have ended by itself while the link stalled.
            Some(End::TimedOut) if status <= 128 => End::Exited(status),
            stopped => stopped.unwrap_or(End::Exited(status)),
        };
        Ok(Finished { end, elapsed })
    }

    fn script_for(&mut self, job: &Job) -> Script {
        let (mut script, room) = (Script::default(), &self.twin.name);
        script.plain(&format!(r#"room=$top/{room}; export TMPDIR="$room.tmp""#));
        if self.copy.stage != Stage::Gate {
            script.plain(r#"remove "$TMPDIR""#);
        }
        script.plain(r#"mkdir -p "$TMPDIR" || exit"#);
        outside::tidy(self.copy.stage, &self.twin.watched, &mut script);
        // The listing before a job dates its start, for `outside::search`.
        let builds = self.copy.stage.builds();
        let marks = match (std::mem::replace(&mut self.twin.is_building, builds), builds) {
            (false, true) => r#""$room.began""#,
            (true, false) => r#""$room.ended" "$room.ran""#,
            _ => r#""$room.ran""#,
        };
        script.plain(&format!(r#"touch -r "$room.seen" {marks} 2> /dev/null"#));
        let in_room =
            |path: &OsStr| Some(Path::new(path).strip_prefix(&self.twin.room).ok()?.to_owned());
        let all = self.variables.iter().chain(&job.env);
        for (name, value) in all.filter(|(name, _)| is_name(name.as_bytes())) {
            match value.as_deref().map(|value| (value, in_room(value))) {
                Some((_, Some(path))) => script.line("export_in_room", [name, path.as_os_str()]),
                Some((value, None)) => script.line("export", [[name, value].join(OsStr::new("="))]),
                None => script.line("unset", [name]),
            };
        }
        let folder = in_room(job.cwd.as_os_str()).expect("a job runs in its copy");
        script.line("enter_in_room", [folder]);
        let mut words = Vec::from_iter([&job.program].into_iter().chain(&job.args).map(OsStr::new));
        // The job's shell was chosen by what this machine has. The last word is the user's.
        let shell = words[..words.len() - 1].iter().position(|word| *word == "bash");
        if let Some(at) = shell.filter(|_| !self.host.facts().has_bash) {
            let options = if words[at + 1] == "-o" { 2 } else { 0 };
            words.splice(at..=at + options, [OsStr::new("sh")]);
        }
        script.line("launch", words);
        script
    }
}

/// The patterns of the plan's own `-o SendEnv=…`. Those of a config file are left to ssh: they are
/// mostly the system's, for the locale.
pub(super) fn to_send(options: &[String]) -> globset::GlobSet {
    let mut patterns = globset::GlobSetBuilder::new();
    for option in options {
        let option = option.strip_prefix("-o").unwrap_or(option);
        let mut words = option.split(['=', ' ', '\t']).filter(|word| !word.is_empty());
        if words.next().is_some_and(|name| name.eq_ignore_ascii_case("SendEnv")) {
            for word in words {
                // ssh knows no other wild cards.
                let glob = globset::escape(word).replace("[*]", "*").replace("[?]", "?");
                globset::Glob::new(&glob).into_iter().for_each(|glob| _ = patterns.add(glob));
            }
        }
    }
    patterns.build().expect("each is a sound glob")
}

/// Whether a shell can hold a variable of this name.
fn is_name(name: &[u8]) -> bool {
    name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        && name.first().is_some_and(|first| !first.is_ascii_digit())
}

/// Those of upslope's own variables that `patterns` name.
pub(super) fn variables(patterns: &globset::GlobSet) -> Vec<(OsString, Option<OsString>)> {
    let named = std::env::vars_os().filter(|(name, _)| patterns.is_match(name));
    named.map(|(name, value)| (name, Some(value))).collect()
}
