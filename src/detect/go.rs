//! Go: the `Benchmark` functions of a module's packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::project::Project;
use super::{Suite, evals, words};
use crate::text::lazy_regex;

lazy_regex!(BENCHMARK = r"(?m)^func Benchmark\w*\(\s*\w*\s*\*testing\.B\s*\)");
lazy_regex!(TEST = r"(?m)^func (?:Test|Example|Fuzz)");
lazy_regex!(MODULE = r#"(?m)^module\s+"?([^\s"]+)"#);
lazy_regex!(IMPORT = r#"(?m)^\s*(?:import\s+)?(?:[\w.]+\s+)?"([^"\s]+)"\s*(?://.*)?$"#);

pub(super) fn find(project: &Project) -> Option<Suite> {
    let top = project.folder.ancestors().find(|folder| folder.join("go.mod").is_file())?;
    let manifest = project.text(top.join("go.mod"));
    let here =
        Path::new(&MODULE.captures(&manifest)?[1]).join(project.folder.strip_prefix(top).ok()?);
    // The go command passes these folders over.
    let is_built = |path: &Path| {
        path.ancestors().skip(1).filter(|folder| *folder != "").all(|folder| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            !name.starts_with('_') && name != "testdata" && !project.has(folder.join("go.mod"))
        })
    };
    let mut benchmarks = project.holding(&["go"], &BENCHMARK);
    benchmarks.retain(|path| is_built(path) && path.to_string_lossy().ends_with("_test.go"));
    benchmarks.first()?;

    let sources = project.reached(&benchmarks, |path, text| {
        let imports = IMPORT.captures_iter(text).map(|import| import.extract::<1>().1[0]);
        let inside = imports.filter_map(|import| Path::new(import).strip_prefix(&here).ok());
        let packages: Vec<&Path> = inside.chain(path.parent()).collect();
        let is_in = |file: &&PathBuf| file.parent().is_some_and(|it| packages.contains(&it));
        let is_source = |file: &&PathBuf| !file.to_string_lossy().ends_with("_test.go");
        project.own(&["go", "s"]).filter(is_in).filter(is_source).cloned().collect()
    });
    let package = |path: &PathBuf| match path.parent().filter(|folder| *folder != "") {
        Some(folder) => Path::new(".").join(folder),
        None => ".".into(),
    };
    let packages = words(benchmarks.iter().map(package).collect::<BTreeSet<_>>());
    let guards = vec!["go test ./...".into(), format!("go test -vet=off {packages}")];
    let downloads = top.join("go.sum").exists() && !top.join("vendor").exists();
    Some(Suite {
        tool: "Go",
        setup: downloads.then(|| "go mod download".into()),
        compile: Some(format!("go test -vet=off -run '^$' {packages}")),
        evals: evals(|seconds| {
            format!(
                "go test -vet=off -run '^$' -bench . -benchtime {seconds}s -benchmem {packages}"
            )
        }),
        guards: if project.holding(&["go"], &TEST).is_empty() { Vec::new() } else { guards },
        sources,
        benchmarks,
        ..Suite::default()
    })
}
