//! The text of one value into its type. Errors gain their place from the caller.

use std::str::FromStr;
use std::time::Duration;

use super::settings::{AgentSpec, Budget, MinGain, Reviewer, RunnerSpec, SlotSpec};
use crate::error::{Error, Result};
use crate::journal::{Direction, Reading};
use crate::metric::parse_reading;
use crate::text::{self, lazy_regex};

/// For slots and proposals in flight, each of which costs a copy of the repository.
pub(super) const MOST_AT_ONCE: u32 = 256;
const LONGEST_SECONDS: f64 = 366.0 * 86_400.0;

pub(super) fn is_not(value: &str, wanted: &str, fix: &str) -> Error {
    Error::usage(format!("`{}` is not {wanted}", text::one_line(value, 80))).fix(fix)
}

pub(super) fn is_none(value: &str) -> bool {
    matches!(&*value.to_lowercase(), "" | "none" | "none." | "n/a" | "-" | "—")
}

pub(super) fn fixes_seeds(value: &str) -> Result<bool> {
    match &*value.to_lowercase() {
        "vary" => Ok(false),
        "fixed" => Ok(true),
        _ => Err(is_not(
            value,
            "`vary` or `fixed`",
            "write `fixed` to leave a seed in the code alone",
        )),
    }
}

pub(super) fn switch(value: &str) -> Result<bool> {
    match &*value.to_lowercase() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        name if name.ends_with(".md") || name.ends_with(".toml") => Err(is_not(
            value,
            "true or false",
            "name the plan before this flag, or end the flag in `=true`",
        )),
        _ => Err(is_not(value, "true or false", "write `true` or `false`")),
    }
}

pub(super) fn direction(value: &str) -> Result<Direction> {
    let lower = value.to_lowercase().replace(['_', '-'], " ");
    let filler = ["is", "the", "better", "best", "=", "it"];
    let words = lower.split_whitespace().map(|word| word.trim_end_matches(['.', '!']));
    let words: Vec<&str> = words.filter(|word| !filler.contains(word)).collect();
    // `faster` is left out: it is lower for a time and higher for a rate.
    let higher = "higher high highest max maximize maximise maximum up increase larger bigger greater more ↑";
    let lower =
        "lower low lowest min minimize minimise minimum down decrease reduce smaller less fewer ↓";
    let all_in = |list: &str| {
        !words.is_empty() && words.iter().all(|word| list.split(' ').any(|known| known == *word))
    };
    match (all_in(higher), all_in(lower)) {
        (true, _) => Ok(Direction::Higher),
        (_, true) => Ok(Direction::Lower),
        _ => Err(is_not(value, "a direction", "write `higher` or `lower`")),
    }
}

pub(super) fn count(value: &str, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
    let bare = parse_reading(value)
        .filter(|reading| matches!(reading.unit.as_deref(), None | Some("cycles")));
    // `1.000` is one in some countries and a thousand in others.
    let whole = |number: &f64| number.fract() == 0.0 && !value.ends_with(".000");
    let allowed = f64::from(*range.start())..=f64::from(*range.end());
    let number = bare.map(|reading| reading.value).filter(whole).filter(|n| allowed.contains(n));
    number.map(|number| number as u32).ok_or_else(|| {
        let fix = format!("write a whole number from {} to {}", range.start(), range.end());
        is_not(value, "a usable count", &fix)
    })
}

/// A bare number is seconds.
pub(super) fn duration(value: &str) -> Result<Duration> {
    let lower = value.to_lowercase();
    let seconds = match lower.strip_suffix('d').and_then(|days| days.trim().parse::<f64>().ok()) {
        Some(days) => Some(days * 86_400.0),
        // `1:30` is minutes to some and hours to others.
        None if lower.matches(':').count() == 1 => None,
        None => parse_reading(&lower).and_then(|reading| match reading.unit {
            None => Some(reading.value),
            Some(_) => reading.in_unit(Some("s")).ok(),
        }),
    };
    match seconds.filter(|seconds| (0.0..=LONGEST_SECONDS).contains(seconds)) {
        Some(seconds) => Ok(Duration::from_secs_f64(seconds)),
        None => Err(is_not(
            value,
            "a length of time",
            "write it as in `90s`, `10m` or `1h30m`, up to a year",
        )),
    }
}

pub(super) fn time_box(value: &str) -> Result<Duration> {
    Some(duration(value)?).filter(|span| !span.is_zero()).ok_or_else(|| {
        is_not(
            value,
            "long enough for anything",
            "write a time above zero, or remove it for the default",
        )
    })
}

pub(super) fn goal(value: &str) -> Result<f64> {
    let bare = value.trim_start_matches(['<', '>', '=', '≤', '≥']);
    match parse_reading(bare) {
        Some(Reading { value, unit }) if matches!(unit.as_deref(), None | Some("%" | "x")) => {
            Ok(value)
        }
        _ => Err(is_not(
            value,
            "a plain number",
            "give the value at which to stop, in the unit that the eval prints; aims in words go in the prose",
        )),
    }
}

pub(super) fn min_gain(value: &str) -> Result<MinGain> {
    match parse_reading(value).filter(|reading| reading.value >= 0.0) {
        Some(Reading { value, unit: None }) => Ok(MinGain::Absolute(value)),
        Some(Reading { value, unit: Some(unit) }) if unit == "%" => {
            Ok(MinGain::Fraction(value / 100.0))
        }
        _ => Err(is_not(
            value,
            "a size of gain",
            "write a percentage (`0.5%`) or a number in the metric's own unit (`0.002`), with no sign",
        )),
    }
}

/// A bare number is refused, since 0.5 could be a half or half a percent.
pub(super) fn share(value: &str) -> Result<f64> {
    match parse_reading(value).filter(|reading| reading.value >= 0.0) {
        Some(Reading { value, unit }) if value == 0.0 || unit.as_deref() == Some("%") => {
            Ok(value / 100.0)
        }
        _ => Err(is_not(value, "a percentage", "write it as in `5%`, with no sign")),
    }
}

/// Adds each limit in `8h, $20, 2M tokens` to `budget`.
pub(super) fn budget(value: &str, budget: &mut Budget) -> Result<()> {
    lazy_regex!(BETWEEN = r"[,;] +(?:or |and )?| +(?:or|and) +|;");
    let parts = BETWEEN.split(value).flat_map(|part| {
        // A comma between digits belongs to a number.
        let ends = |&(at, _): &(usize, &str)| {
            !(part[..at].ends_with(char::is_numeric)
                && part[at + 1..].starts_with(char::is_numeric))
        };
        let mut from = 0;
        let cuts = part.match_indices(',').filter(ends).map(|(at, _)| at).chain([part.len()]);
        cuts.map(|to| &part[std::mem::replace(&mut from, to + 1)..to]).collect::<Vec<_>>()
    });
    for part in parts.map(str::trim) {
        let lower = part.to_lowercase();
        let amount = |text: &str| parse_reading(text).filter(|r| r.unit.is_none() && r.value > 0.0);
        let marks = ["$", "usd", "dollars", "dollar"];
        let dollars = marks.iter().find_map(|m| lower.strip_prefix(m).or(lower.strip_suffix(m)));
        let tokens = lower.strip_suffix("tokens").map(|text| {
            text.replace("million", "M").replace('m', "M").replace("billion", "G").replace('b', "G")
        });
        let repeated = if let Some(dollars) = dollars.and_then(amount) {
            budget.dollars.replace(dollars.value).is_some()
        } else if let Some(tokens) = tokens.as_deref().and_then(amount) {
            budget.tokens.replace(tokens.value.ceil() as u64).is_some()
        } else if let (Ok(time), None) =
            (time_box(part), parse_reading(part).filter(|r| r.unit.is_none()))
        {
            budget.time.replace(time).is_some()
        } else {
            let fix = "write a time (`8h`), dollars (`$20`, in single quotes in a shell) or tokens (`2M tokens`)";
            return Err(is_not(part, "a budget", fix));
        };
        if repeated {
            return Err(
                Error::usage(format!("`{part}` is a second budget of its kind")).fix("keep one")
            );
        }
    }
    Ok(())
}

pub(super) fn slots(value: &str) -> Result<Vec<SlotSpec>> {
    let lower = value.to_lowercase();
    if !lower.starts_with("gpu") {
        let fix = format!("write a count up to {MOST_AT_ONCE}, or GPUs as in `gpu:0,1`");
        let count = count(value, 1..=MOST_AT_ONCE).map_err(|error| error.fix(fix))?;
        return Ok(vec![SlotSpec { gpu: None }; count as usize]);
    }
    let bad =
        || is_not(value, "a list of GPUs", "name each GPU once, as in `gpu:0,1` or `gpu:0-3`");
    let mut gpus: Vec<String> = Vec::new();
    for item in value.split_once(':').ok_or_else(bad)?.1.split(',').map(str::trim) {
        let item = item.strip_prefix("gpu:").unwrap_or(item);
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let named: Vec<String> = match (first.parse::<u8>(), last.parse::<u8>()) {
            (Ok(first), Ok(last)) => (first..=last).map(|index| index.to_string()).collect(),
            _ if matches!(first, "GPU" | "MIG") && item != first => vec![item.to_owned()],
            _ => Vec::new(),
        };
        if named.is_empty()
            || named.iter().any(|gpu| gpus.contains(gpu))
            || gpus.len() >= MOST_AT_ONCE as usize
        {
            return Err(bad());
        }
        gpus.extend(named);
    }
    Ok(gpus.into_iter().map(|gpu| SlotSpec { gpu: Some(gpu) }).collect())
}

pub(super) fn runner(value: &str) -> Result<RunnerSpec> {
    let bad = || {
        is_not(
            value,
            "a runner",
            "write `local`, `ssh HOST`, or `slurm` and its options, as in `slurm --partition=gpu`",
        )
    };
    let (kind, options) = value.split_once([' ', '\t', '\n', ':']).unwrap_or((value, ""));
    match (&*kind.to_lowercase(), shlex::split(options).ok_or_else(bad)?) {
        ("local", options) if options.is_empty() => Ok(RunnerSpec::Local),
        ("slurm", options) if options.first().is_none_or(|first| first.starts_with('-')) => {
            Ok(RunnerSpec::Slurm(options))
        }
        ("ssh", words) => super::hosts::runner(words),
        _ => Err(bad()),
    }
}

/// Refuses a command that a word processor has given curly quotes, which a shell takes as letters.
pub(super) fn command(value: &str) -> Result<String> {
    let mut quote = None;
    for (before, c) in " ".chars().chain(value.chars()).zip(value.chars()) {
        match (quote, c) {
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '“' | '‘' | '„' | '–' | '—') if before == ' ' || before == '=' => {
                return Err(Error::usage(format!(
                    "the command has a typographic `{c}`, which the shell takes as a letter"
                ))
                .fix("retype it with plain quotes and hyphens"));
            }
            (None, '\u{a0}') => {
                return Err(Error::usage(
                    "the command has a no-break space, which the shell takes as a letter",
                )
                .fix("retype its spaces"));
            }
            _ => {}
        }
    }
    Ok(value.to_owned())
}

pub(super) fn reviewer(value: &str) -> Result<Reviewer> {
    match is_none(value) || matches!(switch(value), Ok(false)) {
        true => Ok(Reviewer::None),
        false => helper(value).map(Reviewer::Agent),
    }
}

/// An agent for any role but proposing.
pub(super) fn helper(value: &str) -> Result<AgentSpec> {
    match value.parse()? {
        AgentSpec::Tune => {
            Err(Error::usage("`tune` only proposes settings, and cannot take this role")
                .fix("name claude, codex, gemini, api:MODEL, acp:COMMAND or cmd:COMMAND"))
        }
        agent => Ok(agent),
    }
}

/// The agents on one line. A command takes the rest of the line, commas and all.
pub(super) fn agents(value: &str) -> Result<Vec<AgentSpec>> {
    let (mut agents, mut rest) = (Vec::new(), value);
    while let Some((first, others)) = rest.split_once(',') {
        if AgentSpec::opens_command(first.trim()) {
            break;
        }
        agents.push(first.parse()?);
        rest = others;
    }
    agents.push(rest.parse()?);
    Ok(agents)
}

impl FromStr for AgentSpec {
    type Err = Error;

    fn from_str(value: &str) -> Result<Self> {
        const KINDS: [&str; 7] = ["claude", "codex", "gemini", "api", "acp", "tune", "cmd"];
        let value = value.trim();
        let (kind, detail) = value.split_once(':').unwrap_or((value, ""));
        let (kind, detail) = (kind.trim().to_lowercase().replace(' ', "-"), detail.trim());
        let model = Some(detail.to_owned()).filter(|model| !model.is_empty());
        let one_word = !detail.contains(char::is_whitespace) && !detail.starts_with('-');
        match (&*kind, model) {
            ("cmd", Some(line)) => command(&line).map(AgentSpec::Cmd),
            ("acp", Some(line)) => command(&line).map(AgentSpec::Acp),
            ("claude" | "claude-code", model) if one_word => Ok(AgentSpec::Claude(model)),
            ("codex" | "codex-cli", model) if one_word => Ok(AgentSpec::Codex(model)),
            ("gemini" | "gemini-cli", model) if one_word => Ok(AgentSpec::Gemini(model)),
            ("api", Some(model)) if one_word => Ok(AgentSpec::Api(model)),
            ("tune", None) => Ok(AgentSpec::Tune),
            _ => {
                let near = KINDS.into_iter().find(|known| strsim::osa_distance(known, &kind) == 1);
                let near = near.map_or(String::new(), |near| format!("did you mean `{near}`? "));
                let all = "claude[:MODEL], codex[:MODEL], gemini[:MODEL], api:MODEL, acp:COMMAND, tune and cmd:COMMAND";
                Err(is_not(value, "an agent", &format!("{near}The agents are {all}")))
            }
        }
    }
}

/// A name fit for one part of a branch name and for a folder.
pub(super) fn safe_name(name: &str) -> Option<String> {
    let name = name.replace(['µ', 'μ'], "u");
    let words = name.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let dotted = joined.split('.').filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
    let short = dotted[..dotted.floor_char_boundary(80)].trim_matches(['-', '.']);
    let safe = short.strip_suffix(".lock").map_or(short.to_owned(), |stem| format!("{stem}-lock"));
    (!safe.is_empty()).then_some(safe)
}
