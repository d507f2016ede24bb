//! Finds the scripts that do a command's measuring.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::commands::simple_commands;
use crate::error::{Doing, Result};
use crate::plan::Target;
use crate::repo::Repo;
use crate::text::lazy_regex;

const MOST_BYTES: u64 = 2 << 20;

/// Gives the text of the script at an absolute path, if there is one.
pub type ScriptReader<'a> = &'a dyn Fn(&Path) -> Result<Option<String>>;

/// None for what is missing, large or binary.
pub fn read_script(path: &Path) -> Result<Option<String>> {
    if !fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() <= MOST_BYTES) {
        return Ok(None);
    }
    let bytes = fs::read(path).doing(format!("read {}", path.display()))?;
    Ok((!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned()))
}

/// The scripts that `command` runs, itself or through shell scripts, and the sources it names
/// that print the metric.
pub fn behind(
    command: &str,
    metric: &str,
    repo: &Repo,
    read: ScriptReader<'_>,
) -> Result<BTreeSet<PathBuf>> {
    let prints = printing(metric);
    let mut scripts = BTreeSet::new();
    let mut pending = vec![(command.to_owned(), repo.folder())];
    while let Some((command, folder)) = pending.pop() {
        for simple in simple_commands(&command, &folder) {
            let mut runnable = simple.runnable.into_iter().filter(|path| !is_installed(path));
            for path in runnable.by_ref() {
                let Some(text) = read(&path)? else { continue };
                if is_shell(&path, &text) && !scripts.contains(&path) {
                    // Its paths start where upslope did, or in its own folder.
                    let own = path.parent().map(Path::to_owned).filter(|own| *own != repo.folder());
                    pending.extend(
                        own.into_iter().chain([repo.folder()]).map(|from| (text.clone(), from)),
                    );
                }
                scripts.insert(path);
                break;
            }
            for path in runnable.chain(simple.named).filter(|path| is_code(path)) {
                if read(&path)?.is_some_and(|text| prints.is_match(&text)) {
                    scripts.insert(path);
                }
            }
        }
    }
    Ok(scripts)
}

/// For each module that a Python script imports, the file beside it that would be found first.
/// Indented imports count only with `nested`.
pub(super) fn imports(script: &Path, nested: bool, read: ScriptReader<'_>) -> Result<Vec<PathBuf>> {
    lazy_regex!(IMPORT = r"(?m)^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., ]+))");
    let is_python = script.extension().is_some_and(|extension| extension == "py");
    let text = if is_python { read(script)?.unwrap_or_default() } else { String::new() };
    let counts = |import: &regex::Captures| nested || !import[0].starts_with([' ', '\t']);
    let lists = IMPORT.captures_iter(&text).filter(counts).map(|import| import.extract::<1>().1[0]);
    let modules = lists
        .flat_map(|list| list.split(','))
        .filter_map(|name| name.trim().split(['.', ' ']).next());
    Ok(modules.map(|module| script.with_file_name(format!("{module}.py"))).collect())
}

/// Matches a line of source that prints `metric=…`.
pub(super) fn printing(metric: &str) -> Regex {
    printing_before(metric, r"\s*[=:]")
}

/// Which of the `named` files print the metric when the eval runs. `run` are the eval's scripts.
pub(super) fn scorers(
    named: &[PathBuf],
    run: &BTreeSet<PathBuf>,
    target: &Target,
    read: ScriptReader<'_>,
) -> Result<Vec<PathBuf>> {
    lazy_regex!(COMMENT = r"(?m)^[ \t]*(?:# |//).*");
    let prints = printing_before(&target.metric, r"(?:\s*[=:]|,? +[$%{])");
    let mut printers = BTreeSet::new();
    for script in run.iter().chain(named.iter().filter(|path| is_code(path))) {
        if read(script)?.is_some_and(|text| prints.is_match(&COMMENT.replace_all(&text, ""))) {
            printers.insert(script);
        }
    }
    let is_scored =
        prints.is_match(&target.eval) || run.iter().any(|script| printers.contains(script));
    let scores = |file: &&PathBuf| match (printers.contains(file), run.contains(*file)) {
        // What a loaded file prints is the metric only if the eval prints none itself.
        (true, is_run) => is_run || !is_scored,
        // Nothing shows who prints it, but nothing else runs.
        (false, is_run) => is_run && !is_scored && printers.is_empty() && run.len() == 1,
    };
    Ok(named.iter().filter(scores).cloned().collect())
}

fn printing_before(metric: &str, link: &str) -> Regex {
    let print = r"print|echo|puts|write|console\.log|cout|dump|\.info";
    let name = regex::escape(metric);
    Regex::new(&format!(r#"(?i)(?:{print})\w*!?[\s(<]+[^\n]*?(?:\b|\\n){name}\\?["']?{link}"#))
        .expect("the name is escaped")
}

/// By its name: a module that an eval imports may as well be the code under test.
pub fn sounds_like_scorer(module: &Path) -> bool {
    let words = [
        "eval",
        "evaluate",
        "evaluation",
        "evaluator",
        "score",
        "scoring",
        "scorer",
        "metric",
        "metrics",
        "grader",
        "check",
        "checks",
        "checker",
        "verify",
        "reference",
        "harness",
        "bench",
        "benchmark",
    ];
    let stem = module.file_stem().unwrap_or_default().to_string_lossy();
    stem.split('_').any(|part| words.contains(&part))
}

/// A file that test runners find by themselves.
pub fn is_test(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let in_tests = |folder: &Path| {
        ["test", "tests", "__tests__", "testdata"].iter().any(|name| folder.ends_with(name))
    };
    stem.starts_with("test_")
        || ["_test", ".test", ".spec", ".bench", ".benchmark"].iter().any(|end| stem.ends_with(end))
        || path.ends_with("tests.rs")
        || path.ancestors().skip(1).any(in_tests)
}

pub(super) fn is_code(path: &Path) -> bool {
    let prose_or_data = ["md", "txt", "rst", "log", "json", "jsonl", "csv", "tsv", "out", "ipynb"];
    path.extension().is_some_and(|extension| !prose_or_data.iter().any(|other| extension == *other))
}

pub(super) fn is_shell(path: &Path, text: &str) -> bool {
    let first_line = text.lines().next().unwrap_or_default();
    path.extension().is_some_and(|extension| extension == "sh" || extension == "bash")
        || path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("makefile"))
        || (first_line.starts_with("#!") && first_line.ends_with("sh"))
}

/// Launchers such as `.venv/bin/pytest` and pyenv's shims are not the user's eval.
pub(super) fn is_installed(path: &Path) -> bool {
    let marks = ["../pyvenv.cfg", "../conda-meta"];
    let Some(folder) = path.parent() else { return false };
    folder.ends_with("shims")
        || folder.ends_with("node_modules/.bin")
        || (folder.ends_with("bin") && marks.iter().any(|mark| folder.join(mark).exists()))
        || ["/usr/bin", "/bin", "/proc", "/sys"].iter().any(|system| path.starts_with(system))
}
