//! Finds the places where code fixes a seed.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Source;
use super::code::{names_around, parts, until, without_comments};
use crate::text::lazy_regex;

/// Functions and types that take a seed first.
pub(super) const SEEDERS: &str = concat!(
    r"(?i:(?:manual|set|fix|setup|init|re)?_?(?:random|global|all|rng)?_?seeds?",
    r"(?:_?(?:everything|all|from_u64|torch|rng|random|sequence))?!?)",
    r"|srand(?:48|om)?|check_random_state|default_rng|PRNGKey|random\.key|Rngs|RandomState",
    r"|(?:Splittable)?Random|NewSource|PCG64|MT19937|Philox|SFC64|MersenneTwister|Xoshiro",
    r"|curand_init|(?:mt19937(?:_64)?|default_random_engine|minstd_rand0?)(?: +\w+)?",
);
/// Variables, keys and flags that hold one.
pub(super) const NAME: &str =
    r"(?:(?i:(?:\w*_)?(?:seed(?:s|_?(?:value|val|base|list|\d))?|random_?state))|\w+Seeds?)";
const NUMBER: &str = r"(?:0[xX][0-9a-fA-F_]+|0[bo][0-7_]+|[0-9][0-9_]*)";

/// What a seed is for, as far as the names around it tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Training,
    MaybeData,
    Split,
}

#[derive(Debug, Clone)]
pub(super) struct Site {
    pub source: usize,
    /// What another number can take the place of.
    pub span: Range<usize>,
    /// As written there, or where the name that is there is defined.
    pub number: String,
    pub purpose: Purpose,
    /// It is given to a seeding call, or to a name that one is given.
    pub is_argument: bool,
    pub is_count: bool,
}

#[derive(Default)]
pub(super) struct Found {
    /// In order, and none within another.
    pub sites: Vec<Site>,
    /// Each source without its comments.
    pub code: Vec<String>,
    /// Every expression that is nothing but a seed, fixed or not, by source.
    pub values: Vec<(usize, Range<usize>)>,
    /// The sources that have a part in any of this.
    pub sources: BTreeSet<usize>,
    pub reads_upslope_seed: bool,
    /// The data is split by a seed that is set elsewhere.
    pub splits_by_name: bool,
}

/// An expression that is taken as a seed.
#[derive(Clone)]
struct Value {
    source: usize,
    range: Range<usize>,
    /// The variable, key or flag that gets it; none for a call.
    name: Option<String>,
}

/// Most code has no seed, and is spared the patterns.
pub(super) fn may_seed(text: &str) -> bool {
    let signs = [
        "seed", "rand", "rng", "mt19937", "minstd", "pcg64", "philox", "sfc64", "mersenne",
        "xoshiro",
    ];
    let text = text.to_ascii_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}

pub(super) fn find(sources: &[Source]) -> Found {
    let code: Vec<String> =
        sources.iter().map(|source| without_comments(&source.path, &source.text)).collect();
    let mut values = Vec::new();
    for (source, Source { path, .. }) in
        sources.iter().enumerate().filter(|(at, _)| may_seed(&code[*at]))
    {
        let is_shell = path.extension().is_none_or(|kind| kind == "sh" || kind == "bash");
        values.extend(values_in(&code[source], source, is_shell));
    }
    let arguments = values.iter().filter(|value| value.name.is_none());
    let arguments: Vec<&str> =
        arguments.map(|value| &code[value.source][value.range.clone()]).collect();
    let mut found = Found::default();
    for value in &values {
        let is_given = |name: &String| arguments.iter().any(|given| given.contains(&**name));
        found.take(&code, value, value.name.as_ref().is_none_or(is_given));
    }
    found.sites.sort_by_key(|site| (site.source, site.span.start, !site.is_argument));
    found
        .sites
        .dedup_by(|next, last| next.source == last.source && next.span.start < last.span.end);
    Found { code, ..found }
}

fn values_in(code: &str, source: usize, is_shell: bool) -> Vec<Value> {
    lazy_regex!(CALL = format!(r"(?-u)\b(?:{SEEDERS}) ?[({{]\s*(?:(?:seed|a|x|key|entropy) ?=)?"));
    lazy_regex!(
        ASSIGNED = format!(
            r#"(?-u)(?:#define +({NAME}) |(?:\b|-D)({NAME})["']?\]?(?: ?: ?[A-Za-z][\w\[\]| .]*?| u?int\d*)? *(?:[:?+^]?=|:-?|<-))"#
        )
    );
    lazy_regex!(FLAG = r#"(?:^|[\s"'])--?((?:[\w.-]*[-_.])?seed|random[-_]state)(?:=|\s+|["'],)"#);
    lazy_regex!(OPTION = format!(r#"(?-u)[(,]\s*["'](?:--?)?((?:[\w-]*-)?{NAME})["'] *,"#));
    lazy_regex!(LOOP = format!(r"(?-u)\bfor ({NAME}) in "));
    lazy_regex!(DEFAULT = r"^default\s*=");
    let mut values = Vec::new();
    let mut add = |range: Range<usize>, name: Option<&str>| {
        values.push(Value { source, range, name: name.map(str::to_owned) })
    };
    let named = |pattern: &'static regex::Regex| {
        pattern.captures_iter(code).map(|found| {
            let (name, whole) = (found.iter().skip(1).flatten().next(), found.get_match());
            (name.map(|name| name.as_str()), whole.end())
        })
    };
    CALL.find_iter(code).for_each(|call| add(until(code, call.end(), b","), None));
    for (name, end) in named(&ASSIGNED).filter(|(_, end)| !code[*end..].starts_with(['=', ':'])) {
        // In `N=1 SEED=2 ./run`, and in a Makefile's `SEED = 2`.
        let is_word = is_shell && !code[end..].starts_with(' ');
        add(until(code, end, if is_word { b",;\n &|" } else { b",;\n" }), name);
    }
    for (name, end) in named(&FLAG) {
        let start = code.len() - code[end..].trim_start().len();
        add(until(code, start, b",;\n &|"), name);
    }
    for (name, end) in named(&OPTION) {
        let arguments = parts(code, until(code, end, b";"), b",");
        let default = arguments.iter().find_map(|argument| {
            Some(until(code, argument.start + DEFAULT.find(&code[argument.clone()])?.end(), b","))
        });
        default.or(arguments.into_iter().next()).into_iter().for_each(|value| add(value, name));
    }
    named(&LOOP).for_each(|(name, end)| add(until(code, end, b":;\n"), name));
    values
}

impl Found {
    fn take(&mut self, codes: &[String], value: &Value, is_argument: bool) {
        lazy_regex!(
            NO_SEED = r"(?i)^(?:n|nb|num|number|max|min|use|fix|has|is|no)[-_]|hash|upslope|crc"
        );
        lazy_regex!(NAMES_SEED = format!(r"(?-u)\b{NAME}\b"));
        lazy_regex!(ARITHMETIC = r"^[\d\s+^()-]*$");
        lazy_regex!(DOTTED = format!(r"(?-u)(?:\w+\.)*\b{NAME}\b"));
        let Value { source, range, name } = value.clone();
        let (code, name) = (&*codes[source], name.as_deref());
        let text = &code[range.clone()];
        if name.is_some_and(|name| NO_SEED.is_match(name)) {
            return;
        }
        if text.contains("UPSLOPE_SEED") {
            self.reads_upslope_seed = true;
            self.sources.insert(source);
            return self.values.push((source, range));
        }
        if ["+=", "^="].iter().any(|sign| code[..range.start].trim_end().ends_with(sign)) {
            // It moves a seed that is varied where it is set.
            return self.values.extend(is_constant(text).then_some((source, range)));
        }
        let purpose = purpose_of(name.into_iter().chain(names_around(code, range.start)));
        let names_seed = NAMES_SEED.is_match(text);
        self.splits_by_name |= names_seed && purpose != Purpose::Training;

        let site = |(span, number): (Range<usize>, &str)| {
            let is_count = code[..span.start].ends_with("range(");
            let number = number.split_whitespace().collect();
            Site { source, span, number, purpose, is_argument, is_count }
        };
        let mut sites: Vec<Site> = literals(code, range.clone(), name, names_seed)
            .into_iter()
            .map(|span| site((span.clone(), &code[span])))
            .collect();
        // The name may stand for more than the seed, as `N` does, so its use is what is varied.
        if sites.is_empty() && !names_seed {
            for term in parts(code, range.clone(), b"+") {
                let Some((at, constant)) = definition(codes, &code[term.clone()]) else { continue };
                sites.push(site((term, &codes[at][constant.clone()])));
                self.sources.insert(at);
                self.values.extend(is_only_seed(codes, text).then_some((at, constant)));
                break;
            }
        }
        let is_derived = names_seed && ARITHMETIC.is_match(&DOTTED.replace_all(text, ""));
        if name.is_none() || is_derived || !sites.is_empty() {
            self.sources.insert(source);
            self.values.push((source, range));
        }
        self.sites.extend(sites);
    }
}

/// The numbers in an expression that fix it.
fn literals(
    code: &str,
    range: Range<usize>,
    name: Option<&str>,
    names_seed: bool,
) -> Vec<Range<usize>> {
    lazy_regex!(
        PLAIN = format!(r#"^(?:\([\w ]+\) ?)?["']?({NUMBER})(?:[uUlL]*|[ui]\d+|usize)["']?$"#)
    );
    lazy_regex!(LIST = r"^(?:\[[^\[\]]*\]|\([^()]*,[^()]*\)|\{[^{}]*\})$");
    lazy_regex!(WORDS = r"^\d+(?: \d+)+$");
    lazy_regex!(RANGE = r"^range\((\d+)\)$");
    lazy_regex!(
        FALLBACK = format!(
            r#"(?:\belse |\bor |\|\| ?|\?\? ?|\?.*: ?|:-|unwrap_or\(|default ?= ?|^(?:\w+\.)?Option\()({NUMBER})[uUlL]*(?:[,)}}"].*)?$"#
        )
    );
    let text = &code[range.clone()];
    let within = |inner: regex::Match| range.start + inner.start()..range.start + inner.end();
    let group = |pattern: &regex::Regex| Some(within(pattern.captures(text)?.get(1)?));
    let each = |whole, separator| -> Vec<_> {
        let items = parts(code, whole, separator).into_iter();
        items.flat_map(|item| literals(code, item, None, false)).collect()
    };
    if LIST.is_match(text) {
        return each(range.start + 1..range.end - 1, b",");
    } else if WORDS.is_match(text) {
        return each(range, b" ");
    } else if let Some(count) = group(&RANGE) {
        return vec![count];
    } else if name.is_some_and(|name| name.ends_with(['s', 'S'])) {
        // `seeds = 5` is how many.
        return Vec::new();
    } else if let Some(number) = group(&PLAIN).or_else(|| group(&FALLBACK)) {
        return vec![number];
    }
    let is_word = text.starts_with(['"', '\'', 'b']) && text.ends_with(['"', '\'']);
    if is_constant(text) && !text.contains('\n') {
        // As a setting, -1 and "random" ask for no fixed seed.
        let is_switch = name.is_some() && (is_word || text.starts_with('-'));
        return Vec::from_iter((!is_switch).then_some(range));
    }
    // In `1337 + rank`, but not in `seed + 1`, which is varied where `seed` is set.
    let terms = parts(code, range, b"+^");
    let is_plain = |term: &Range<usize>| !code[term.clone()].contains(['*', '%', '"', '\'']);
    let is_sum = !names_seed && terms.len() > 1;
    let may_fix = terms.iter().take(if terms.iter().all(is_plain) { terms.len() } else { 1 });
    let mut fixed = may_fix.filter(|term| is_sum && is_constant(&code[(*term).clone()]));
    let is_number = |term: &&Range<usize>| !code[(*term).clone()].contains(['"', '\'', '\n']);
    Vec::from_iter(fixed.find(is_number).cloned())
}

/// Whether an expression has the same value in every run.
fn is_constant(text: &str) -> bool {
    lazy_regex!(
        CONSTANT = format!(
            r#"^(?:[\s()+*/%^<>|&~,-]|(?:int|round|abs|ord|len|sum|hash|pow|atoi|float|str)\(|{NUMBER}(?:\.\d*)?(?:e\d+)?[uUlL]*|b?"[^"$]*"|b?'[^'$]*')+$"#
        )
    );
    CONSTANT.is_match(text) && text.contains(|c: char| c.is_ascii_alphanumeric())
}

/// Where the name that ends `dotted` gets a constant, if that is the only value it ever gets.
fn definition(codes: &[String], dotted: &str) -> Option<(usize, Range<usize>)> {
    lazy_regex!(DOTTED = r"^(?:\w+\.)*([A-Za-z_]\w*)$");
    lazy_regex!(ASSIGNS = r"^(?: ?: ?\w+)? *([-+*:]?=)[^=]");
    let name = DOTTED.captures(dotted)?.get(1)?.as_str();
    let mut values = Vec::new();
    for (source, code) in codes.iter().enumerate() {
        for at in mentions(code, name) {
            let (before, end) = (code[..at].trim_end_matches(' '), at + name.len());
            let assigns = ASSIGNS.captures(&code[end..]).and_then(|found| found.get(1));
            let start = assigns.map(|sign| end + sign.end());
            let start = start.or(before.ends_with("#define").then_some(end));
            values.extend(start.map(|start| (source, until(code, start, b",;\n"))));
            if before.ends_with("for") || code[end..].starts_with("++") {
                return None;
            }
        }
    }
    let [(source, range)] = &values[..] else { return None };
    is_constant(&codes[*source][range.clone()]).then(|| (*source, range.clone()))
}

/// Whether every mention of a name but its definition is in a seeding call or an import.
fn is_only_seed(codes: &[String], dotted: &str) -> bool {
    lazy_regex!(
        SEEDING = format!(r"(?-u)(?:(?:{SEEDERS}) ?\(|{NAME} ?= ?)[\w.]*$|\bimport [\w, ]*$")
    );
    let name = dotted.rsplit('.').next().unwrap_or(dotted);
    let others = codes.iter().flat_map(|code| {
        let line_before = |at| code[..at].rsplit('\n').next().unwrap_or_default();
        mentions(code, name).filter(move |at| !SEEDING.is_match(line_before(*at)))
    });
    others.count() == 1
}

fn mentions<'a>(code: &'a str, name: &'a str) -> impl Iterator<Item = usize> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices(name).map(|(at, _)| at).filter(move |at| {
        !code[..*at].ends_with(is_letter) && !code[at + name.len()..].starts_with(is_letter)
    })
}

fn purpose_of<'a>(names: impl Iterator<Item = &'a str>) -> Purpose {
    lazy_regex!(WORD = r"[A-Z]?[a-z]+|[A-Z]+");
    let last_parts = names.map(|name| name.rsplit('.').next().unwrap_or(name));
    let words = last_parts.flat_map(|name| WORD.find_iter(name));
    let words: Vec<String> = words.map(|word| word.as_str().to_lowercase()).collect();
    let has = |any: &[&str]| words.iter().any(|word| any.contains(&&**word));
    let of_data =
        ["data", "dataset", "val", "valid", "validation", "test", "eval", "input", "inputs"];
    match () {
        // JAX splits keys, not data.
        () if has(&["key", "keys", "prngkey", "loader"]) => Purpose::Training,
        () if has(&["split", "splits", "fold", "folds", "kfold"]) => Purpose::Split,
        () if has(&of_data) => Purpose::MaybeData,
        () => Purpose::Training,
    }
}
