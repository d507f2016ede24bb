//! C and C++: Google Benchmark programs in a CMake project.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::project::{Project, is_foreign};
use super::{Suite, evals, quoted, words};
use crate::error::{Doing, Result};
use crate::files;
use crate::text::lazy_regex;

const KINDS: [&str; 9] = ["c", "cc", "cpp", "cxx", "cu", "h", "hh", "hpp", "hxx"];
/// Made in each copy, and never in the checkout.
const BUILD: &str = "build-bench";

lazy_regex!(BENCHMARK = r"(?m)^\s*BENCHMARK\w*\s*\(|\bbenchmark::(?:State|RegisterBenchmark)\b");
lazy_regex!(INCLUDE = r#"(?m)^\s*#\s*include\s*[<"]([^>"]+)"#);
lazy_regex!(OPTION = r"(?mi)^\s*(?:cmake_dependent_)?option\s*\(\s*(\w+)");
lazy_regex!(
    WANTED = r"(?i)^(?:\w+_)?(?:(?:build|enable|with)_(?:unit_?)?test(?:s|ing)?|bench(?:mark(?:s|ing)?)?)$|^[^_]+_test(?:s|ing)?$"
);
lazy_regex!(UNWANTED = r"(?i)^benchmark_|(?:^|_)(?:no|disable|skip|system|download|external)_");

/// As CMake's file API describes it.
#[derive(Deserialize)]
struct Target {
    id: String,
    name: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    sources: Vec<File>,
    #[serde(default)]
    artifacts: Vec<File>,
    #[serde(default)]
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct File {
    path: PathBuf,
}

#[derive(Deserialize)]
struct Dependency {
    id: String,
}

pub(super) async fn find(project: &Project) -> Result<Option<Suite>> {
    let mut benchmarks = match project.has("CMakeLists.txt") {
        true => project.holding(&KINDS, &BENCHMARK),
        false => Vec::new(),
    };
    // A copy of the library has benchmarks of its own.
    let is_library = |folder: &Path| project.has(folder.join("include/benchmark/benchmark.h"));
    benchmarks.retain(|path| !path.ancestors().any(is_library));
    if benchmarks.is_empty() {
        return Ok(None);
    }
    let options = options(project);
    let (targets, has_tests) = configure(project, &options).await?;
    let is_benchmark = |target: &&Target| {
        let holds_one = target.sources.iter().any(|source| benchmarks.contains(&source.path));
        target.kind == "EXECUTABLE" && holds_one
    };
    let programs: Vec<&Target> = targets.iter().filter(is_benchmark).collect();
    if programs.is_empty() {
        return Ok(None);
    }
    // CMake lists the libraries that a program links, and theirs too.
    let linked: BTreeSet<&String> = programs
        .iter()
        .flat_map(|it| it.dependencies.iter().map(|it| &it.id).chain([&it.id]))
        .collect();
    let compiled = targets.iter().filter(|it| linked.contains(&it.id)).flat_map(|it| &it.sources);
    let compiled: Vec<PathBuf> = compiled.map(|source| source.path.clone()).collect();
    let mut sources = project.reached(&compiled, |path, text| {
        let names = INCLUDE.captures_iter(text).map(|found| found.extract::<1>().1[0]);
        let header = |name| {
            let beside = files::normalise(&project.folder.join(path).with_file_name(name));
            let is_it =
                move |it: &&PathBuf| it.ends_with(name) || project.folder.join(it) == beside;
            project.files.iter().filter(is_it).cloned()
        };
        names.flat_map(header).collect()
    });
    sources.retain(|path| project.files.contains(path) && files::has_extension(path, &KINDS));

    let eval = |seconds| {
        let runs = programs.iter().filter_map(|program| program.artifacts.first()).map(|program| {
            let path = files::normalise(&Path::new(BUILD).join(&program.path));
            format!("./{} --benchmark_min_time={seconds}", quoted(path))
        });
        runs.collect::<Vec<_>>().join(" && ")
    };
    let jobs = std::thread::available_parallelism().map_or(2, usize::from);
    let build = format!("cmake --build {BUILD} -j {jobs}");
    let guard = format!("{build} && ctest --test-dir {BUILD} --output-on-failure");
    Ok(Some(Suite {
        tool: "Google Benchmark",
        setup: Some(format!("cmake -S . -B {BUILD} {options}")),
        compile: Some(format!("{build} --target {}", words(programs.iter().map(|it| &it.name)))),
        evals: evals(eval),
        guards: has_tests.then_some(guard).into_iter().collect(),
        sources,
        benchmarks,
        ..Suite::default()
    }))
}

/// An optimised build, with the project's switches for benchmarks and tests on.
fn options(project: &Project) -> String {
    let is_script = |path: &&PathBuf| {
        path.ends_with("CMakeLists.txt") || files::has_extension(path, &["cmake"])
    };
    let scripts = project.files.iter().filter(is_script).filter(|path| !is_foreign(path));
    let text: String = scripts.map(|path| project.text(path) + "\n").collect();
    let names = OPTION.captures_iter(&text).map(|found| found.extract::<1>().1[0]);
    let names: BTreeSet<&str> =
        names.filter(|name| WANTED.is_match(name) && !UNWANTED.is_match(name)).collect();
    let switches: String = names.iter().map(|name| format!(" -D{name}=ON")).collect();
    format!("-DCMAKE_BUILD_TYPE=Release{switches}")
}

/// The targets, and whether there are tests. Only CMake can tell, and it may write among the
/// sources, so it is given a copy.
async fn configure(project: &Project, options: &str) -> Result<(Vec<Target>, bool)> {
    let temporary = tempfile::tempdir().doing("make a folder")?;
    let top = temporary.path().canonicalize().doing("make a folder")?;
    for path in &project.files {
        let copy = |()| fs::copy(project.folder.join(path), top.join(path));
        files::make_folders_for(&top, path)
            .and_then(copy)
            .doing(format!("copy {}", path.display()))?;
    }
    let build = top.join(BUILD);
    let api = build.join(".cmake/api/v1");
    let query = |()| fs::write(api.join("query/codemodel-v2"), "");
    fs::create_dir_all(api.join("query")).and_then(query).doing("ask CMake")?;
    project.ask("cmake", &format!("-S {} -B {} {options}", quoted(&top), quoted(&build))).await?;

    let mut targets: Vec<Target> = Vec::new();
    for reply in files::paths_in(&api.join("reply"))? {
        if reply.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"target-")) {
            targets.extend(files::read_json::<Target>(&reply)?);
        }
    }
    targets.sort_by(|a, b| a.name.cmp(&b.name));
    for artifact in targets.iter_mut().flat_map(|target| &mut target.artifacts) {
        if let Ok(among_sources) = artifact.path.strip_prefix(&top) {
            artifact.path = Path::new("..").join(among_sources);
        }
    }
    // Tests that are discovered at build time show as one that is "not built".
    let tests =
        project.ask("ctest", &format!("--test-dir {} --show-only=json-v1", quoted(&build))).await?;
    let tests: serde_json::Value = serde_json::from_str(&tests).doing("read ctest's list")?;
    Ok((targets, !tests["tests"][0].is_null()))
}
