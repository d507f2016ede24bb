//! Which words are units, and how one converts to another.

use super::Reading;
use crate::text::lazy_regex;

/// Two readings whose units cannot be compared.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the unit changed from {} to {}", shown(.wanted), shown(.printed))]
pub struct UnitClash {
    pub wanted: Option<String>,
    pub printed: Option<String>,
}

fn shown(unit: &Option<String>) -> String {
    unit.as_ref().map_or("none".into(), |unit| format!("`{unit}`"))
}

impl Reading {
    /// The value in `unit`. A unit that appears or vanishes is a clash too.
    pub fn in_unit(&self, unit: Option<&str>) -> Result<f64, UnitClash> {
        if self.unit.as_deref() == unit {
            return Ok(self.value);
        }
        let converted = match (self.unit.as_deref().and_then(scale), unit.and_then(scale)) {
            (Some(from), Some(to)) if from.measures == to.measures => {
                Some(without_float_dust(self.value * (from.size / to.size)))
            }
            _ => None,
        };
        converted.filter(|value| value.is_finite()).ok_or_else(|| UnitClash {
            wanted: unit.map(str::to_owned),
            printed: self.unit.clone(),
        })
    }
}

/// Rounds to 15 digits, so that 1.1 s in ms ties with 1100 ms.
pub(super) fn without_float_dust(value: f64) -> f64 {
    format!("{value:.14e}").parse().expect("a float as Rust writes it")
}

pub(super) fn is_unit(word: &str) -> bool {
    scale(word).is_some()
}

/// The factor of a bare `k`, `M`, `G` or `T` after a number.
pub(super) fn multiplier(word: &str) -> Option<f64> {
    match word {
        "k" | "K" => Some(1e3),
        "M" => Some(1e6),
        "G" => Some(1e9),
        "T" => Some(1e12),
        _ => None,
    }
}

/// The seconds in a leading `1m23.4s`, `1h 02m` or `1:02:03`, and what follows.
pub(super) fn clock(text: &str) -> Option<(f64, &str)> {
    lazy_regex!(COLONS = r"^[0-9]+(?::[0-5][0-9]){1,2}(?:\.[0-9]+)?");
    lazy_regex!(PART = r"^ ?([0-9]+(?:[.,][0-9]+)?) ?([a-zµμ]+)");
    if let Some(found) = COLONS.find(text) {
        let mut parts = found.as_str().split(':');
        let seconds = parts.try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?));
        return Some((without_float_dust(seconds?), &text[found.end()..]));
    }
    let (mut seconds, mut rest, mut sizes) = (0.0, text, Vec::new());
    while let Some(part) = PART.captures(rest) {
        let smaller = |size: &f64| sizes.last().is_none_or(|last| size < last);
        let Some(size) = seconds_in(&part[2]).filter(smaller) else { break };
        seconds += part[1].replace(',', ".").parse::<f64>().ok()? * size;
        rest = &rest[part[0].len()..];
        sizes.push(size);
    }
    // `12 ms 5 us` is more likely two columns than one time.
    (sizes.len() > 1 && sizes[0] >= 1.0).then(|| (without_float_dust(seconds), rest))
}

struct Scale {
    measures: String,
    size: f64,
}

impl Scale {
    fn new(measures: &str, size: f64) -> Self {
        Scale { measures: measures.to_owned(), size }
    }
}

fn scale(unit: &str) -> Option<Scale> {
    let Some((above, below)) = unit.split_once('/') else {
        return simple(unit).or_else(|| {
            // `Gbps`, `fps`, `qps`
            let amount = unit.strip_suffix("ps").or_else(|| unit.strip_suffix("PS"))?;
            let counted = matches!(&*amount.to_lowercase(), "f" | "q" | "r" | "t" | "i" | "io");
            (counted || data(amount).is_some()).then(|| scale(&format!("{amount}/s")))?
        });
    };
    // One side must be a known unit: `rows/s` and `ns/op` are rates, `val/loss` is not.
    let timed = |side: &str| seconds_in(side).is_some() || data(side).is_some();
    let side = |side: &str| {
        let word = side.chars().all(char::is_alphabetic);
        simple(side).or_else(|| word.then(|| Scale::new(&singular(side), 1.0)))
    };
    if !timed(above) && !timed(below) && (simple(above).is_none() || simple(below).is_none()) {
        return None;
    }
    let (above, below) = (side(above)?, side(below)?);
    // FLOPS is already a rate, so `GFLOPS`, `GFLOP/s` and `GFLOPS/s` are one unit.
    let measures = match (above.measures.as_str(), below.measures.as_str()) {
        ("flop", "time") => "flop".to_owned(),
        (above, below) => format!("{above}/{below}"),
    };
    Some(Scale { measures, size: above.size / below.size })
}

fn simple(unit: &str) -> Option<Scale> {
    if let Some(seconds) = seconds_in(unit) {
        return Some(Scale::new("time", seconds));
    }
    match unit {
        "%" | "percent" => Some(Scale::new("%", 1.0)),
        "x" | "X" | "×" => Some(Scale::new("x", 1.0)),
        "dB" | "°" | "°C" | "$" | "€" | "£" | "pp" | "px" => Some(Scale::new(unit, 1.0)),
        _ => {
            let bare = multiplier(unit).map(|size| Scale::new("", size));
            bare.or_else(|| data(unit)).or_else(|| physical(unit)).or_else(|| counted(unit))
        }
    }
}

fn seconds_in(unit: &str) -> Option<f64> {
    Some(match &*unit.to_lowercase() {
        _ if unit == "M" => return None,
        "ps" | "picosecond" | "picoseconds" => 1e-12,
        "ns" | "nsec" | "nsecs" | "nanos" | "nanosecond" | "nanoseconds" => 1e-9,
        "us" | "µs" | "μs" | "usec" | "usecs" | "micros" | "microsecond" | "microseconds" => 1e-6,
        "ms" | "msec" | "msecs" | "millis" | "millisecond" | "milliseconds" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
        "day" | "days" => 86_400.0,
        _ => return None,
    })
}

fn data(unit: &str) -> Option<Scale> {
    lazy_regex!(DATA = r"(?i-u)^(?:([kmgtp])(i?))?(b|bytes?|bits?)$");
    let parts = DATA.captures(unit)?;
    let prefix = parts.get(1).map_or("", |prefix| prefix.as_str());
    let base: f64 = if parts.get(2).is_some_and(|i| !i.is_empty()) { 1024.0 } else { 1000.0 };
    let power =
        ["", "k", "m", "g", "t", "p"].iter().position(|p| prefix.eq_ignore_ascii_case(p))?;
    // `Mb` is megabits; `mb` is a lazy `MB`.
    let small_b = &parts[3] == "b" && prefix.starts_with(char::is_uppercase);
    let bits = small_b || parts[3].to_lowercase().starts_with("bit");
    Some(Scale::new("data", base.powi(power as i32) / if bits { 8.0 } else { 1.0 }))
}

fn physical(unit: &str) -> Option<Scale> {
    let base = ["Hz", "Wh", "W", "J"].into_iter().find(|base| unit.ends_with(base))?;
    let size = match &unit[..unit.len() - base.len()] {
        "" => 1.0,
        "m" => 1e-3,
        "u" | "µ" | "μ" => 1e-6,
        prefix => multiplier(prefix)?,
    };
    Some(Scale::new(base, size))
}

/// Things that evals count, with an optional prefix: `cycles`, `Mops`, `TFLOPS`.
fn counted(unit: &str) -> Option<Scale> {
    const NOUNS: [&str; 12] = [
        "flop", "op", "token", "tok", "elem", "req", "cycle", "iter", "sample", "row", "msg",
        "item",
    ];
    let word = singular(unit);
    let noun = NOUNS.into_iter().find(|noun| word.ends_with(noun))?;
    let prefix = &word[..word.len() - noun.len()];
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|known| *known == prefix)?;
    // `top` and `pop` are words; `TOPS` is a unit.
    let is_word = power > 0 && noun == "op" && unit == word;
    (!is_word).then(|| Scale::new(noun.trim_end_matches("en"), 1000f64.powi(power as i32)))
}

fn singular(word: &str) -> String {
    let word = word.to_lowercase();
    word.strip_suffix('s').unwrap_or(&word).to_owned()
}
