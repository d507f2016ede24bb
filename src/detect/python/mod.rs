//! Python: pytest-benchmark tests, or pyperf scripts.

mod environment;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::project::{Project, is_check};
use super::{Suite, evals, quoted, words};
use crate::error::Result;
use crate::text::lazy_regex;

/// More failures than this mean that the project is broken, or is not set up right.
const MOST_LEFT_OUT: usize = 10;

lazy_regex!(
    FIXTURE = r"(?m)^\s*(?:async\s+)?def\s+\w+\(\s*(?:[^)]*,\s*)?benchmark\s*[,):](?s:.*)\bbenchmark[(.]|(?m)^\s*@benchmark$"
);
lazy_regex!(RUNNER = r"\bpyperf\.Runner\(|from pyperf import .*\bRunner\b");
lazy_regex!(TEST = r"(?m)^\s*(?:async\s+)?def\s+test");
lazy_regex!(IMPORT = r"\bfrom[ \t]+(\w+)[\w.]*[ \t]+import\b|\bimport[ \t]+(\w[\w., ]*)");
// Coverage slows what is measured, xdist turns the benchmarks off, and a marker may leave them out.
lazy_regex!(HINDERING = r#"(?s)\baddopts\b.{0,400}?(?:--cov|--numprocesses|[\s"'=]-[nmk]\b)"#);

pub(super) async fn find(project: &Project) -> Result<Option<Suite>> {
    let tests = project.holding(&["py"], &TEST);
    let mut fixtures = project.holding(&["py"], &FIXTURE);
    fixtures
        .retain(|path| tests.contains(path) || is_check(path) && !path.ends_with("conftest.py"));
    let (tool, benchmarks) = match fixtures.is_empty() {
        false => ("pytest-benchmark", fixtures),
        true => ("pyperf", project.holding(&["py"], &RUNNER)),
    };
    if benchmarks.is_empty() {
        return Ok(None);
    }
    let needs = BTreeSet::from_iter([tool].into_iter().chain(tests.first().map(|_| "pytest")));
    let environment = environment::with(project, &Vec::from_iter(needs)).await?;
    let (roots, sources) = imported(project, &benchmarks);
    // Ahead of whatever is installed, which may be another version or lead into the checkout.
    let path = quoted(Vec::from_iter(roots).join(":"));
    let python = format!("PYTHONPATH={path} {}", environment.python);

    let settings = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"];
    let is_hindered = settings.iter().any(|file| HINDERING.is_match(&project.text(file)));
    let pytest = format!("{python} -m pytest -q");
    let plain = if is_hindered { format!("{pytest} -o addopts=") } else { pytest.clone() };
    let evals = evals(|seconds| match tool {
        "pyperf" => {
            let time = seconds / 4.0;
            let options = format!("-p 2 -n 2 --min-time {time} -q --inherit-environ PYTHONPATH");
            let run = |script| format!("{python} {} {options}", quoted(script));
            benchmarks.iter().map(run).collect::<Vec<_>>().join(" && ")
        }
        _ => format!(
            "{plain} {} --benchmark-enable --benchmark-only --benchmark-max-time={seconds}",
            words(&benchmarks)
        ),
    });
    let once = if tool == "pyperf" { "" } else { " --benchmark-disable" };
    let mut guards = vec![format!("{pytest}{once}"), format!("{plain}{once}")];
    guards.dedup();
    guards.retain(|_| !tests.is_empty());
    let (setup, share) = (environment.setup, environment.share);
    Ok(Some(Suite {
        tool,
        benchmarks,
        sources,
        evals,
        guards,
        setup,
        share,
        narrow: Some(without_failures),
        compile: None,
    }))
}

/// A test that fails at the start, often for want of an optional package, can guard nothing.
fn without_failures(guard: &str, output: &str) -> Option<String> {
    lazy_regex!(FAILURE = r"(?m)^(?:FAILED|ERROR) (\S+\.py(?:::[\w:]+)?)");
    let failures = FAILURE.captures_iter(output).map(|found| found.extract::<1>().1[0]);
    let option = |test: &str| {
        format!(" --{} {}", if test.contains("::") { "deselect" } else { "ignore" }, quoted(test))
    };
    let options: BTreeSet<String> = failures.map(option).filter(|it| !guard.contains(it)).collect();
    let before = guard.matches(" --deselect ").count() + guard.matches(" --ignore ").count();
    let is_few = !options.is_empty() && before + options.len() <= MOST_LEFT_OUT;
    is_few.then(|| format!("{guard}{}", String::from_iter(options)))
}

/// The project's own modules and packages that the benchmarks import, with the folders that they
/// are imported from.
fn imported(project: &Project, benchmarks: &[PathBuf]) -> (BTreeSet<String>, Vec<PathBuf>) {
    let roots = std::cell::RefCell::new(BTreeSet::new());
    let fixtures = project.own(&["py"]).filter(|path| path.ends_with("conftest.py"));
    let from: Vec<PathBuf> = benchmarks.iter().chain(fixtures).cloned().collect();
    let sources = project.reached(&from, |path, text| {
        let lists = IMPORT.captures_iter(text).map(|import| import.extract::<1>().1[0]);
        let names =
            lists.flat_map(|it| it.split(',')).filter_map(|it| it.trim().split(['.', ' ']).next());
        let beside = path.parent().filter(|folder| !project.has(folder.join("__init__.py")));
        let places = ["src", "", "lib", "python"].map(Path::new).into_iter().chain(beside);
        let module = |name: &str| {
            places.clone().find_map(|root| {
                let (package, file) = (root.join(name), root.join(format!("{name}.py")));
                let within = project
                    .files
                    .range(package.clone()..)
                    .take_while(|it| it.starts_with(&package));
                let files = within
                    .chain(project.files.get(&file))
                    .filter(|it| it.extension().is_some_and(|it| it == "py"));
                let files: Vec<PathBuf> = files.cloned().collect();
                if files.iter().any(|file| !is_check(file)) {
                    roots.borrow_mut().insert(if root == "" {
                        ".".into()
                    } else {
                        root.display().to_string()
                    });
                }
                (!files.is_empty()).then_some(files)
            })
        };
        names
            .filter(|name| !name.is_empty())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(module)
            .flatten()
            .collect()
    });
    let mut roots = roots.into_inner();
    roots.extend(roots.is_empty().then(|| ".".to_owned()));
    (roots, sources)
}
