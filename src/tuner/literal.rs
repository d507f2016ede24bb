//! Numbers and strings as programs write them.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Number<'a> {
    pub value: f64,
    /// Written with a point, so that a typed language takes it for a float.
    pub point: bool,
    pub exponent: bool,
    /// A type or a unit: `f`, `_u32`, `px`.
    pub suffix: &'a str,
}

impl Number<'_> {
    pub(super) fn is_float(&self) -> bool {
        self.point || self.exponent
    }
}

/// Reads `-0.5f`, `1e-4`, `1_000`, `0x40` or `"8"`.
pub(super) fn number(text: &str) -> Option<Number<'_>> {
    let text = unquoted(text);
    if let Some(Ok(value)) = text.strip_prefix("0x").map(|hex| u64::from_str_radix(hex, 16)) {
        return Some(Number { value: value as f64, point: false, exponent: false, suffix: "" });
    }
    let bytes = text.as_bytes();
    let (mut end, mut point, mut exponent) = (0, false, false);
    loop {
        match bytes[end..] {
            [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9' | b'.', ..] => {}
            [b'_', b'0'..=b'9', ..] if end > 0 => {}
            [b'.', ..] => point = true,
            [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'-' | b'+', b'0'..=b'9', ..] => {
                exponent = true;
            }
            _ => break,
        }
        end += 1;
    }
    let (digits, suffix) = text.split_at(end);
    let value: f64 = digits.parse().or_else(|_| digits.replace('_', "").parse()).ok()?;
    let plain = suffix.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'%');
    (plain && value.is_finite()).then_some(Number { value: value + 0.0, point, exponent, suffix })
}

/// The quotation mark around `text`, or nothing.
pub(super) fn quote(text: &str) -> &str {
    match text.as_bytes() {
        [first @ (b'"' | b'\'' | b'`'), .., last] if first == last => &text[..1],
        _ => "",
    }
}

pub(super) fn unquoted(text: &str) -> &str {
    let mark = quote(text).len();
    &text[mark..text.len() - mark]
}

fn is_boolean(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

/// Whether two spellings mean one value: `32` and `32.0`, `"a"` and `a`, `True` and `true`.
pub(super) fn same(a: &str, b: &str) -> bool {
    let (a, b) = (unquoted(a), unquoted(b));
    a == b
        || (is_boolean(a) && a.eq_ignore_ascii_case(b))
        || number(a)
            .is_some_and(|a| number(b).is_some_and(|b| (a.value, a.suffix) == (b.value, b.suffix)))
}

/// A spelling that C, Rust, Python, TOML and YAML 1.1 all read as a float.
pub(super) fn float(value: f64) -> String {
    let text = format!("{value:?}");
    let Some((mantissa, exponent)) = text.split_once('e') else { return text };
    let point = if mantissa.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with('-') { "" } else { "+" };
    format!("{mantissa}{point}e{sign}{exponent}")
}
