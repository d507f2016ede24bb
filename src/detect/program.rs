//! What a task's description, such as autoresearch's `program.md`, states in prose.

use std::cmp::Reverse;

use super::{Project, flags_of};
use crate::plan::{Flags, Key};
use crate::scope::{scripts_named, sounds_like_scorer};
use crate::text::lazy_regex;

lazy_regex!(TITLE = r"^\s*(?:#+\s+\S|(?:\*\*)?[^-*\d\s].*:(?:\*\*)?\s*$|\*\*[^*]+\*\*:?\s*$)");
lazy_regex!(
    NEGATION = r"(?i)\b(?:not|cannot|never|no|without|read-only|fixed|frozen|forbidden|off-limits)\b|n['’]t\b"
);

struct Line<'a> {
    text: &'a str,
    /// The heading, or the line that ends in a colon, under which it stands.
    title: &'a str,
    is_code: bool,
}

/// The file, the command, the metric and the direction, each if `text` states it.
pub fn stated_in(text: &str, project: &Project) -> Flags {
    let (mut lines, mut title, mut is_code) = (Vec::new(), "", false);
    for text in text.lines().map(str::trim).filter(|text| !text.is_empty()) {
        if text.starts_with("```") || text.starts_with("~~~") {
            is_code = !is_code;
            continue;
        }
        title = if !is_code && TITLE.is_match(text) { text } else { title };
        lines.push(Line { text, title, is_code });
    }
    let (eval, metric) = (command(&lines), metric(&lines));
    let direction = direction(&lines, metric.as_deref());
    let file = files(&lines, project, eval.as_deref());
    flags_of([
        (Key::File, file),
        (Key::Eval, eval),
        (Key::Metric, metric),
        (Key::Direction, direction),
    ])
}

fn files(lines: &[Line], project: &Project, eval: Option<&str>) -> Option<String> {
    lazy_regex!(
        EDIT = r"(?i)\b(?:modif(?:y|ies|ied|iable)|edit(?:s|ed|able)?|change|tune|mutable|(?:target|to optimi[sz]e) files?|files? to optimi[sz]e)\b|^\W*(?:files?|target)\W*:"
    );
    lazy_regex!(CLAUSE = r"[.;!]\**\s|\bbut\b|,\s*(?:not|never)\b.*|\band (?:do not|never)\b.*");
    lazy_regex!(PATH = r"[\w*][\w./*-]*[\w/*]");
    lazy_regex!(LINK = r"^[\s`*,]*(?:and|or)?[\s`*]*$");
    let scripts = eval.map(|eval| scripts_named(eval, &project.folder)).unwrap_or_default();
    let is_path = |word: &str| {
        let is_record = ["README.md", "program.md"].contains(&word)
            || word.ends_with(".tsv")
            || word.ends_with(".log");
        let full = project.folder.join(word);
        let is_scorer = scripts.contains(&full) && sounds_like_scorer(&full);
        let is_glob = word.split_once("/*").is_some_and(|(folder, _)| project.has(folder));
        word.contains(['.', '/']) && (project.has(word) || is_glob) && !is_record && !is_scorer
    };
    // The paths at the first that `text` has, as far as they are one list.
    let listed = |text: &str| {
        let (mut paths, mut end) = (Vec::new(), 0);
        for found in PATH.find_iter(text) {
            let word = found.as_str().trim_start_matches("**").trim_end_matches("**");
            if is_path(word) && (paths.is_empty() || LINK.is_match(&text[end..found.start()])) {
                paths.push(word.to_owned());
                end = found.end();
            }
        }
        paths
    };
    let mut files: Vec<String> = Vec::new();
    for line in
        lines.iter().filter(|line| !NEGATION.is_match(line.title) || line.title == line.text)
    {
        for (place, clause) in
            CLAUSE.split(line.text).filter(|it| it.contains(char::is_alphabetic)).enumerate()
        {
            let paths = match EDIT.find(clause) {
                _ if NEGATION.is_match(clause) => continue,
                Some(verb) if listed(&clause[..verb.start()]).is_empty() => {
                    listed(&clause[verb.end()..])
                }
                Some(_) => listed(clause),
                None if place == 0
                    && EDIT.is_match(line.title)
                    && !NEGATION.is_match(line.text) =>
                {
                    let paths = listed(clause);
                    let opens = |path: &String| {
                        clause.trim_start_matches(['-', '*', '`', ' ']).starts_with(path)
                    };
                    if paths.first().is_some_and(opens) { paths } else { continue }
                }
                None => continue,
            };
            files.extend(paths.into_iter().filter(|it| !files.contains(it)).collect::<Vec<_>>());
        }
    }
    (!files.is_empty()).then(|| files.join(", "))
}

/// Of the commands that are shown, the one most often shown as the experiment.
fn command(lines: &[Line]) -> Option<String> {
    lazy_regex!(
        COMMAND = r"^(?:\w+=\S+ +)*(?:(?:cd \S+ && )?(?:uv run|poetry run|python[\d.]*|torchrun|bash|sh|make|cargo|go|npm|npx|node|bun|mvn|java|julia|Rscript|pytest) |\./\w)"
    );
    lazy_regex!(PREPARES = r"\b(?:install|prepare|download|setup|sync)\b|<[\w -]+>|\.\.\.");
    lazy_regex!(LOGGED = r"\s*(?:(?:2>&1\s*)?\|\s*tee\b|&>|\s>>?\s*[\w./]).*|\s+#.*");
    lazy_regex!(
        MEASURES = r"(?i)\b(?:eval\w*|scor\w+|measur\w+|bench\w*|experiment|launch|run|command)\b"
    );
    let mut found: Vec<(String, u32)> = Vec::new();
    for line in lines.iter().filter(|line| !NEGATION.is_match(line.title)) {
        let (spans, prose): (Vec<&str>, String) = match line.is_code {
            true => (vec![line.text.trim_start_matches("$ ")], String::new()),
            false => (
                line.text.split('`').skip(1).step_by(2).collect(),
                line.text.split('`').step_by(2).collect(),
            ),
        };
        for span in
            spans.into_iter().filter(|span| COMMAND.is_match(span) && !PREPARES.is_match(span))
        {
            let command = LOGGED.replace(span, "").into_owned();
            let is_check = command.contains("test")
                && !command.contains("bench")
                && !command.contains("backtest");
            let signs = [
                span.contains(".log"),
                MEASURES.is_match(&prose),
                MEASURES.is_match(line.title),
                !is_check,
            ];
            let weight = signs.into_iter().map(u32::from).sum::<u32>().pow(2);
            match found.iter_mut().find(|(known, _)| *known == command) {
                Some((_, sum)) => *sum += weight,
                None => found.push((command, weight)),
            }
        }
    }
    found.into_iter().min_by_key(|(_, weight)| Reverse(*weight)).map(|(command, _)| command)
}

const NAME: &str = r"[A-Za-z](?:[\w/@.-]*\w)?";
const LOWER: &str = r"lowest|lower|smallest|minimi[sz]es?|reduce";
const HIGHER: &str = r"highest|higher|largest|maximi[sz]es?|increase";

fn metric(lines: &[Line]) -> Option<String> {
    lazy_regex!(
        GOAL = format!(r"(?i)\b(?:{LOWER}|{HIGHER})\W*\s(?:(?:the|possible)\s+)*[*`]*({NAME})")
    );
    lazy_regex!(
        LABEL = format!(
            r"(?i)\bmetric\b[*\s]*(?::|is\b)[*\s]*(?:`({NAME})`|({NAME})[*\s]*(?:$|[(,.—]))"
        )
    );
    lazy_regex!(FIELD = format!(r"(?i)^\W*(?:name\W*:\W*({NAME})|`({NAME})`)"));
    lazy_regex!(GREP = format!(r#"\bgrep\s+(?:-\w+\s+)*["']\^?\(?({NAME})"#));
    let all = |sign: &regex::Regex, counts: &dyn Fn(&Line) -> bool| -> Vec<&str> {
        let found =
            lines.iter().filter(|line| counts(line)).flat_map(|it| sign.captures_iter(it.text));
        found.map(|found| found.extract::<1>().1[0]).collect()
    };
    let (goals, grepped) = (all(&GOAL, &|line| !line.is_code), all(&GREP, &|_| true));
    let is_printed = |name: &&str| {
        let prints =
            |line: &Line| line.text.strip_prefix(name).is_some_and(|it| it.starts_with([':', '=']));
        grepped.contains(name) || lines.iter().any(|line| line.is_code && prints(line))
    };
    let is_name = |name: &&str| {
        name.contains('_') || lines.iter().any(|it| it.text.contains(&format!("`{name}`")))
    };
    let labelled = all(&LABEL, &|_| true).into_iter();
    let fields = all(&FIELD, &|line| line.title.to_lowercase().contains("metric"));
    let printed = goals.iter().copied().filter(is_printed);
    let named = goals.iter().copied().filter(is_name);
    let mut names =
        labelled.chain(printed).chain(grepped.iter().copied()).chain(named).chain(fields);
    names.next().map(str::to_owned)
}

/// By the goal's own words; or else by the one "… is better" that is said of the metric, or at all.
fn direction(lines: &[Line], metric: Option<&str>) -> Option<String> {
    let name = metric.map_or(r"\b\B".into(), regex::escape);
    let way = format!("(?:({LOWER})|{HIGHER})");
    let statements = [
        format!(r"\b{way}\W*\s(?:(?:the|possible)\s+)*[*`]*{name}\b"),
        format!(r"\bdirection\W*{way}"),
        format!(r"{name}\b.*?\b{way}\W*(?:is\s|=\s*)\W*better"),
        format!(r"\b{way}\W*(?:is\s|=\s*)\W*better"),
        format!(r"\bgoal\b.*?\b{way}\b"),
    ];
    statements.iter().find_map(|statement| {
        let statement =
            regex::Regex::new(&format!("(?i){statement}")).expect("the name is escaped");
        let found = lines.iter().flat_map(|line| statement.captures_iter(line.text));
        let mut ways: Vec<bool> = found.map(|found| found.get(1).is_some()).collect();
        ways.dedup();
        let [is_lower] = ways[..] else { return None };
        Some(if is_lower { "lower" } else { "higher" }.to_owned())
    })
}
