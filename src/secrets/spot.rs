//! Which parts of a variable look secret.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::lazy_regex;

/// Masking anything shorter would mangle ordinary text.
pub(super) const SHORTEST: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SecretKind {
    /// Nobody writes it by chance, so it is masked wherever it stands, and no edit may add it.
    Token,
    /// It may be meant as a word, so it is masked only as a whole word, and an edit may hold it.
    Word,
    /// Known to all, as in `POSTGRES_PASSWORD=postgres`, and never masked.
    Public,
}

pub(super) type Spotted = Vec<(String, SecretKind)>;

/// The whole value comes first, if it is secret.
pub(super) fn in_variable(name: &str, value: &str) -> Spotted {
    let (value, mut found) = (value.trim(), Vec::new());
    if (is_secret_name(name) && !is_setting(value)) || has_token_prefix(value) {
        if name.to_lowercase().contains(&value.to_lowercase()) {
            found.push((value.to_owned(), SecretKind::Public));
        } else if is_word(value) {
            found.push((value.to_owned(), SecretKind::Word));
            found.push((format!("{name}={value}"), SecretKind::Token));
        } else {
            found.push((value.to_owned(), SecretKind::Token));
            // A key of several lines is often printed a line at a time.
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= 20);
            found.extend(lines.map(|line| (line.to_owned(), SecretKind::Token)));
        }
    }
    in_logins(value, &mut found);
    in_pairs(value, &mut found);
    // As `postgres` is in `postgres://app:postgres@db`.
    found.retain(|(part, _)| !is_word(part) || value.matches(part).count() == 1);
    found
}

/// `scheme://user:password@host`, and the like forms of Go's MySQL driver and of Oracle.
fn in_logins(value: &str, found: &mut Spotted) {
    static LOGINS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            // Digits before a slash are a port.
            r"://(([^/\s:@]*)(?::([^/\s]+|\d*[^\d/\s@][^\s@]*))?@)",
            r"^(([\w.-]+):([^/\s]\S*)@)(?:tcp\(|unix\(|/)",
            r"oracle:\w+:((\w+)/(\S+)@)",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    for login in LOGINS.iter().flat_map(|pattern| pattern.captures_iter(value)) {
        match login.get(3) {
            Some(password) => add_password(password.as_str(), &login[1], &login[2], found),
            None if login[2].len() >= 20 => found.push((login[2].to_owned(), SecretKind::Token)),
            None => {}
        }
    }
}

/// `password=…` among other pairs: in a connection string, a URL's query, options or JSON.
fn in_pairs(value: &str, found: &mut Spotted) {
    lazy_regex!(KEY = r#"([;,?&]?) *([\w.-]+)(?: *= *|" *: *)"#);
    lazy_regex!(QUOTED = r#"^(?:'((?:[^'\\]|\\.|'')*)'|"((?:[^"\\]|\\.)*)"|\{((?:[^}]|\}\})*)\})"#);
    for pair in KEY.captures_iter(value) {
        let (key, from) = (pair.get(2).expect("not optional"), pair.get_match().end());
        let is_listed = ["PWD", "SIG", "ACCOUNTKEY"].contains(&&*key.as_str().to_uppercase());
        if !is_listed && !is_secret_name(key.as_str()) {
            continue;
        }
        let rest = &value[from..];
        // What stands before a pair tells what ends it.
        let ends = |c: char| match &pair[1] {
            ";" => c == ';',
            "" if key.start() == 0 && rest.contains(';') => c == ';',
            "" => c.is_whitespace(),
            "," => c == ',' || c.is_whitespace(),
            _ => c == '&' || c.is_whitespace(),
        };
        let bare = rest.split(ends).next().unwrap_or_default().trim_end();
        let quoted = QUOTED.captures(rest).map(|quoted| quoted.extract());
        let (written, [password]) = quoted.unwrap_or((bare, [bare]));
        if !password.is_empty() && !is_setting(password) {
            add_password(password, &value[key.start()..from + written.len()], key.as_str(), found);
        }
    }
}

/// One that is short or a plain word is surely secret only as it is `written`, beside its user or key.
fn add_password(password: &str, written: &str, beside: &str, found: &mut Spotted) {
    if is_reference(password) {
        return;
    }
    if password.eq_ignore_ascii_case(beside) || password.len() < SHORTEST {
        found.push((written.to_owned(), SecretKind::Word));
    } else if is_word(password) {
        found.extend([
            (written.to_owned(), SecretKind::Token),
            (password.to_owned(), SecretKind::Word),
        ]);
    } else {
        found.extend(
            [password.to_owned(), unescaped(password)].map(|form| (form, SecretKind::Token)),
        );
    }
}

/// As a driver holds it, and may print it.
fn unescaped(password: &str) -> String {
    static ESCAPE: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        regex::bytes::Regex::new(r#"%([[:xdigit:]]{2})|\\(['"\\])|'(')|\}(\})"#)
            .expect("a valid pattern")
    });
    let plain = ESCAPE.replace_all(password.as_bytes(), |escape: &regex::bytes::Captures| {
        let (_, [meant]) = escape.extract();
        [u8::from_str_radix(&String::from_utf8_lossy(meant), 16).unwrap_or(meant[0])]
    });
    String::from_utf8_lossy(&plain).into_owned()
}

fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 10] = [
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "CREDENTIAL",
        "APIKEY",
        "ACCESSKEY",
        "SECRETKEY",
        "PRIVATEKEY",
    ];
    const WORDS: [&str; 9] =
        ["KEY", "PASS", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "BEARER", "WEBHOOK", "SALT"];
    /// A last word that makes the variable a fact about a secret, as in `TOKEN_FILE`.
    const ABOUT: [&str; 12] = [
        "FILE", "PATH", "DIR", "SOCK", "NAME", "TYPE", "METHOD", "MODE", "HELPER", "STORE", "USER",
        "PROVIDER",
    ];
    let name = name.to_uppercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphabetic()).collect();
    let secret = |word: &&str| {
        let single = word.strip_suffix('S').unwrap_or(word);
        WORDS.contains(word) || single == "KEY" || ENDINGS.iter().any(|end| single.ends_with(end))
    };
    let git_setting = name.starts_with("GIT_CONFIG_KEY_");
    let about = words.last().is_some_and(|last| ABOUT.contains(last));
    (words.iter().any(secret) || name.ends_with("_PWD")) && !about && !git_setting
}

/// Values that are no secret under any name: switches, small numbers, paths and references.
fn is_setting(value: &str) -> bool {
    let switches = ["enabled", "disabled", "default", "required", "optional"];
    let path = value.starts_with("~/")
        || value.starts_with("./")
        // Base64 can start with a slash too, but names no folder.
        || value.starts_with('/') && value.match_indices('/').skip(1).take(1).any(|(at, _)| {
            at > 1 && std::path::Path::new(&value[..at]).is_dir()
        });
    let small_number = value.len() < 8 && value.parse::<f64>().is_ok();
    path || small_number || is_reference(value) || switches.contains(&&*value.to_lowercase())
}

fn has_token_prefix(value: &str) -> bool {
    let prefixes = ["sk-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "hf_", "xoxb-", "AIza"];
    let one_word = value.len() >= 24 && !value.contains([' ', '/']);
    one_word && prefixes.iter().any(|prefix| value.starts_with(prefix))
}

/// `$OTHER`, `${other}` or `$(command)`.
fn is_reference(value: &str) -> bool {
    lazy_regex!(REFERENCE = r"^\$(?:[A-Z_][A-Z\d_]*|\{\w+\}|\(.*\))$");
    REFERENCE.is_match(value)
}

fn is_word(text: &str) -> bool {
    let mut letters = text.bytes();
    (SHORTEST..12).contains(&text.len())
        && letters.next().is_some_and(|first| first.is_ascii_alphabetic())
        && letters.all(|letter| letter.is_ascii_lowercase())
}
