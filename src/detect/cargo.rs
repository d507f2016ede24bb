//! Rust: criterion, divan and libtest benchmarks, in a crate or a workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::project::Project;
use super::{Suite, evals, quoted};
use crate::error::{Doing, Result};
use crate::text::lazy_regex;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: PathBuf,
    workspace_default_members: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
    dependencies: Vec<Dependency>,
    features: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

#[derive(Deserialize)]
struct Dependency {
    /// None for an ordinary one.
    kind: Option<String>,
    path: Option<PathBuf>,
}

/// Each with what gives it away in a source. One command's arguments suit only one of them.
const HARNESSES: [(&str, &str); 4] = [
    ("criterion", r"\bcriterion(?:_main!|::)"),
    ("divan", r"\bdivan::"),
    ("bencher", r"\bbenchmark_main!"),
    ("libtest", r"(?m)^\s*#\[bench\]"),
];

/// Features behind which crates keep `#[bench]` from a stable compiler.
const GATES: [&str; 4] = ["bench", "benchmarks", "nightly", "unstable"];

lazy_regex!(FOR_BENCHMARKS = r"(^|[-_/])(bench(es|marks?)?|perf)$");
lazy_regex!(TEST = r"#\[[\w:]*test|//[/!] *```|#!?\[doc *= *include_str");

pub(super) async fn find(project: &Project) -> Result<Option<Suite>> {
    for (tool, sign) in HARNESSES {
        let holders = project.holding(&["rs"], &regex::Regex::new(sign).expect("a valid pattern"));
        // Benchmarks are often a crate of their own, outside the workspace.
        let nearest = holders.iter().flat_map(|path| path.ancestors().skip(1));
        let folders: BTreeSet<&Path> =
            nearest.filter(|it| project.has(it.join("Cargo.toml"))).collect();
        for folder in folders
            .into_iter()
            .filter(|folder| *folder == "" || FOR_BENCHMARKS.is_match(&folder.to_string_lossy()))
        {
            if let Some(suite) = in_workspace(project, folder, tool, &holders).await? {
                return Ok(Some(suite));
            }
        }
    }
    Ok(None)
}

async fn in_workspace(
    project: &Project,
    folder: &Path,
    tool: &'static str,
    holders: &[PathBuf],
) -> Result<Option<Suite>> {
    let manifest = match folder == "" {
        true => String::new(),
        false => format!(" --manifest-path {}", quoted(folder.join("Cargo.toml"))),
    };
    let asked = format!("metadata --no-deps --format-version 1{manifest}");
    let metadata: Metadata = serde_json::from_str(&project.ask("cargo", &asked).await?)
        .doing("read cargo's metadata")?;
    let (mut chosen, mut features, mut benchmarks) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    let mut benched: Vec<&Package> = Vec::new();
    for package in &metadata.packages {
        for target in &package.targets {
            let Ok(source) = target.src_path.strip_prefix(&project.folder) else { continue };
            let is_beside = |path: &PathBuf| path.starts_with(source.parent().unwrap_or(source));
            let is_held = holders.iter().any(|path| path == source)
                || source.ends_with("main.rs") && holders.iter().any(is_beside);
            if target.kind == ["bench"] && is_held {
                chosen.insert(format!(" --bench {}", quoted(&target.name)));
                benchmarks.push(source.to_owned());
            } else if tool == "libtest" && target.is_library() && holders.iter().any(is_beside) {
                chosen.insert(" --lib".to_owned());
            } else {
                continue;
            }
            let is_plain = |feature: &str| metadata.packages.len() == 1 || feature.contains('/');
            let gates = package.features.keys().filter(|name| {
                let gate = format!("feature = \"{name}\"");
                tool == "libtest"
                    && GATES.contains(&name.as_str())
                    && project.text(source).contains(&gate)
            });
            features.extend(target.required_features.iter().chain(gates).map(
                |it| match is_plain(it) {
                    true => it.clone(),
                    false => format!("{}/{it}", package.name),
                },
            ));
            if benched.last().is_none_or(|last| last.id != package.id) {
                benched.push(package);
            }
        }
    }
    if benched.is_empty() {
        return Ok(None);
    }

    let crates = exercised(&metadata, &benched);
    let named = |packages: &mut dyn Iterator<Item = &Package>| -> String {
        let (ids, names): (Vec<_>, Vec<_>) = packages.map(|it| (it.id.clone(), &it.name)).unzip();
        match metadata.packages.len() == 1 || metadata.workspace_default_members == Some(ids) {
            true => String::new(),
            false => names.iter().map(|name| format!(" -p {name}")).collect(),
        }
    };
    let features = match features.is_empty() {
        true => String::new(),
        false => format!(" --features {}", Vec::from_iter(features).join(",")),
    };
    // `#[bench]` is unstable, and this lets a stable compiler take it.
    let cargo = if tool == "libtest" { "RUSTC_BOOTSTRAP=1 cargo" } else { "cargo" };
    let (packages, targets) = (named(&mut benched.iter().copied()), String::from_iter(chosen));
    let bench = format!("{cargo} bench{manifest}{packages}{features}{targets}");
    let is_tested = |package: &&Package| {
        crates.contains(package.folder()) || benched.iter().any(|it| it.id == package.id)
    };
    let test = match manifest.is_empty() {
        true => {
            let packages = named(&mut metadata.packages.iter().filter(is_tested));
            format!("{cargo} test{packages}{features}")
        }
        false => "cargo test".to_owned(),
    };
    // The benchmarks' profile has the dependencies built already.
    let guards = [" --profile bench", "", " --profile bench --tests", " --profile bench --lib"];
    let guards = guards.map(|options| format!("{test}{options}"));
    let is_locked = metadata.workspace_root.join("Cargo.lock").exists();
    Ok(Some(Suite {
        tool,
        sources: sources(project, &metadata, &crates),
        benchmarks,
        // Or each run would resolve the versions anew.
        setup: (!is_locked).then(|| format!("cargo fetch{manifest}")),
        compile: Some(format!("{bench} --no-run")),
        evals: evals(|seconds| format!("{bench}{}", short_runs(tool, seconds))),
        guards: if project.holding(&["rs"], &TEST).is_empty() { Vec::new() } else { guards.into() },
        ..Suite::default()
    }))
}

fn short_runs(tool: &str, seconds: f64) -> String {
    let half = seconds / 2.0;
    match tool {
        "criterion" => format!(
            " -- --warm-up-time {half} --measurement-time {seconds} \
             --sample-size 10 --nresamples 1001 --noplot"
        ),
        // Its calibration counts against `--max-time`, which would leave the first case one sample.
        "divan" => format!(" -- --min-time {half} --sample-count 20"),
        _ => String::new(),
    }
}

/// The folders of the crates whose code the benchmarks run.
fn exercised<'a>(metadata: &'a Metadata, benched: &[&'a Package]) -> BTreeSet<&'a Path> {
    let (mut crates, mut pending) = (BTreeSet::new(), Vec::new());
    for package in benched {
        let only_measures = FOR_BENCHMARKS.is_match(&package.name)
            || !package.targets.iter().any(|it| it.is_library() || it.kind == ["bin"]);
        match only_measures {
            true => pending.extend(package.dependencies.iter().filter_map(|it| it.path.as_deref())),
            false => pending.push(package.folder()),
        }
    }
    while let Some(folder) = pending.pop() {
        if crates.insert(folder) {
            let packages = metadata.packages.iter().filter(|package| package.folder() == folder);
            let used = packages.flat_map(|it| &it.dependencies).filter(|it| it.kind.is_none());
            pending.extend(used.filter_map(|dependency| dependency.path.as_deref()));
        }
    }
    crates
}

fn sources(project: &Project, metadata: &Metadata, crates: &BTreeSet<&Path>) -> Vec<PathBuf> {
    let source_folder = |folder: &&Path| {
        let packages = metadata.packages.iter().filter(|package| package.folder() == *folder);
        let library = packages.flat_map(|it| &it.targets).find(|target| target.is_library());
        library.and_then(|it| it.src_path.parent()).map_or(folder.join("src"), Path::to_owned)
    };
    let folders: Vec<PathBuf> = crates.iter().map(source_folder).collect();
    let is_in =
        |path: &&PathBuf| folders.iter().any(|it| project.folder.join(path).starts_with(it));
    project.own(&["rs"]).filter(is_in).cloned().collect()
}

impl Package {
    fn folder(&self) -> &Path {
        self.manifest_path.parent().expect("a manifest is in a folder")
    }
}

impl Target {
    fn is_library(&self) -> bool {
        self.kind.iter().any(|kind| kind.ends_with("lib"))
    }
}
