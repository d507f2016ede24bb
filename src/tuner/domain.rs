//! The values that a knob may take, numbered from 0 as levels.

use super::literal::{self, LARGEST_WHOLE, Number};
use super::spec::Spec;

const MOST_FLOAT_STEPS: f64 = 10_000.0;
/// A range of floats is tried at about this many values.
const GRID: usize = 1000;
/// With more values than this, neighbours are taken to score alike.
const MOST_DISTINCT: u64 = 64;

#[derive(Debug, Clone)]
pub(super) struct Domain {
    values: Values,
    log: bool,
    /// The letter of a float's exponent, if it may have one.
    exponent: Option<char>,
    /// The quotes and suffix of the current value, which every new value gets.
    before: String,
    after: String,
}

#[derive(Debug, Clone)]
enum Values {
    /// In no order.
    Words(Vec<String>),
    /// Ascending, with their spellings.
    Listed(Vec<f64>, Vec<String>),
    Floats(Vec<f64>),
    Wholes {
        low: i64,
        step: i64,
        count: u64,
    },
}

impl Domain {
    /// The values of `spec`, spelt in the manner of `current`.
    pub(super) fn new(spec: &Spec, current: &str) -> Result<Domain, String> {
        let now = literal::number(current).filter(|_| spec.is_numeric());
        let mut suffix = now.map_or("", |now| now.suffix);
        let mut quote = literal::quote(current);
        let float = now.is_some_and(|now| now.is_float());
        let mut exponent = None;
        let values = match spec {
            Spec::List(choices) => {
                if choices.iter().any(|choice| !literal::quote(choice).is_empty()) {
                    (quote, suffix) = ("", "");
                }
                if literal::number(choices[0]).is_some_and(|first| !first.suffix.is_empty()) {
                    suffix = "";
                }
                if spec.is_numeric() { listed(choices, now) } else { words(choices, current) }
            }
            &Spec::Range { low, high, log, step } => {
                suffix = [low.suffix, high.suffix, suffix]
                    .into_iter()
                    .find(|s| !s.is_empty())
                    .unwrap_or("");
                exponent = literal::exponent_among(now.into_iter().chain([low, high]));
                let whole = |number: Number| !number.point && number.value.fract() == 0.0;
                if !float && [low, high].into_iter().chain(step).all(whole) {
                    wholes(low.value, high.value, step.map_or(1.0, |step| step.value))?
                } else if let Some(step) = step {
                    stepped(low.value, high.value, step.value)?
                } else {
                    grid(low.value, high.value, log, now.map(|now| now.value))
                }
            }
        };
        let log = matches!(spec, Spec::Range { log: true, .. });
        Ok(Domain {
            values,
            log,
            exponent,
            before: quote.into(),
            after: format!("{suffix}{quote}"),
        })
    }

    pub(super) fn levels(&self) -> u64 {
        match &self.values {
            Values::Words(words) => words.len() as u64,
            Values::Listed(numbers, _) | Values::Floats(numbers) => numbers.len() as u64,
            Values::Wholes { count, .. } => *count,
        }
    }

    pub(super) fn is_ordered(&self) -> bool {
        !matches!(self.values, Values::Words(_))
    }

    pub(super) fn is_continuous(&self) -> bool {
        self.levels() > MOST_DISTINCT
    }

    pub(super) fn text(&self, level: u64) -> String {
        let bare = match &self.values {
            Values::Words(texts) | Values::Listed(_, texts) => texts[level as usize].clone(),
            Values::Floats(numbers) => literal::float(numbers[level as usize], self.exponent),
            Values::Wholes { low, step, .. } => (low + step * level as i64).to_string(),
        };
        format!("{}{bare}{}", self.before, self.after)
    }

    pub(super) fn level_of(&self, text: &str) -> Option<u64> {
        self.nearest(text).and_then(|(level, exact)| exact.then_some(level))
    }

    /// The level that stands in for a value, and whether it is that very value.
    pub(super) fn nearest(&self, text: &str) -> Option<(u64, bool)> {
        match &self.values {
            Values::Words(words) => {
                Some((words.iter().position(|word| literal::same(word, text))? as u64, true))
            }
            Values::Listed(numbers, _) | Values::Floats(numbers) => {
                let value = literal::number(text)?.value;
                let level = numbers.partition_point(|&n| n < value).min(numbers.len() - 1);
                Some((level as u64, numbers[level] == value))
            }
            &Values::Wholes { low, step, count } => {
                let steps = (literal::number(text)?.value - low as f64) / step as f64;
                let level = (steps.round() as u64).min(count - 1);
                Some((level, level as f64 == steps))
            }
        }
    }

    /// Where a level lies, from 0 to 1, on the scale along which scores should vary smoothly.
    pub(super) fn position(&self, level: u64) -> f64 {
        let last = (self.levels() - 1).max(1) as f64;
        match self.values {
            Values::Wholes { low, .. } if self.log => {
                (level as f64 / low as f64).ln_1p() / (last / low as f64).ln_1p()
            }
            _ => level as f64 / last,
        }
    }

    pub(super) fn level_at(&self, position: f64) -> u64 {
        let last = self.levels() - 1;
        let level = match self.values {
            Values::Wholes { low, .. } if self.log => {
                low as f64 * (position * (last as f64 / low as f64).ln_1p()).exp_m1()
            }
            _ => position * last as f64,
        };
        (level.round() as u64).min(last)
    }

    pub(super) fn draw(&self, rng: &mut fastrand::Rng) -> u64 {
        if self.log { self.level_at(rng.f64()) } else { rng.u64(..self.levels()) }
    }
}

fn words(choices: &[&str], current: &str) -> Values {
    let mut words: Vec<String> = Vec::new();
    for &choice in choices {
        let spellings = match current {
            "True" | "False" => ["True", "False"],
            "TRUE" | "FALSE" => ["TRUE", "FALSE"],
            "true" | "false" => ["true", "false"],
            _ => [choice; 2],
        };
        let word = spellings.into_iter().find(|s| s.eq_ignore_ascii_case(choice)).unwrap_or(choice);
        if !words.iter().any(|earlier| literal::same(earlier, word)) {
            let is_text = !literal::quote(current).is_empty();
            words.push(if is_text { word.to_owned() } else { literal::respelt(word).into_owned() });
        }
    }
    Values::Words(words)
}

fn listed(choices: &[&str], now: Option<Number>) -> Values {
    let spell = |choice: &&str| {
        let number = literal::number(choice)?;
        let is_text = !literal::quote(choice).is_empty();
        let text = if is_text { choice.to_string() } else { number.in_place_of(now) };
        Some((number.value, text))
    };
    let mut pairs: Vec<_> = choices.iter().filter_map(spell).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.dedup_by_key(|pair| pair.0);
    let (numbers, texts) = pairs.into_iter().unzip();
    Values::Listed(numbers, texts)
}

fn wholes(low: f64, high: f64, step: f64) -> Result<Values, String> {
    if low.abs() + high.abs() >= LARGEST_WHOLE {
        return Err("a range of whole numbers must stay under 2^53".into());
    }
    let (low, high, step) = (low as i64, high as i64, step as i64);
    Ok(Values::Wholes { low, step, count: ((high - low) / step + 1) as u64 })
}

fn stepped(low: f64, high: f64, step: f64) -> Result<Values, String> {
    let steps = ((high - low) / step + 1e-9).floor();
    if steps > MOST_FLOAT_STEPS {
        return Err(format!("the range has more than {MOST_FLOAT_STEPS} steps"));
    }
    let values = (0..=steps as usize).map(|index| tidy(low + step * index as f64, step * 1e-6));
    Ok(floats(values, low, high))
}

/// Evenly spread values with few digits, the two ends, and the current value.
fn grid(low: f64, high: f64, log: bool, current: Option<f64>) -> Values {
    let gap = if log { high.ln() - low.ln() } else { high - low } / GRID as f64;
    let inner = (1..GRID).map(|index| match gap * index as f64 {
        along if log => {
            let value = (low.ln() + along).exp();
            tidy(value, value * gap * 2.0)
        }
        along => tidy(low + along, gap * 2.0),
    });
    floats(inner.chain([low, high]).chain(current), low, high)
}

fn floats(values: impl Iterator<Item = f64>, low: f64, high: f64) -> Values {
    let mut values: Vec<_> = values.filter(|value| (low..=high).contains(value)).collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    Values::Floats(values)
}

/// Rounds to the largest power of ten within `gap`.
fn tidy(value: f64, gap: f64) -> f64 {
    let power = gap.log10().floor() as i32;
    let units = (value / 10f64.powi(power)).round() as i64;
    format!("{units}e{power}").parse().expect("two integers make a float")
}
