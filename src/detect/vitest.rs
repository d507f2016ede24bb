//! JavaScript and TypeScript: vitest's `bench` files.

use std::path::{Path, PathBuf};

use super::Suite;
use super::project::{Project, is_check};
use crate::error::Result;
use crate::files::normalise;
use crate::text::lazy_regex;

const KINDS: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];
/// By the lock file that shows which package manager is in use.
const INSTALLS: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn install"),
    ("bun.lock", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm ci"),
];

lazy_regex!(BENCHMARK = r"\.bench(?:mark)?\.\w+$");
lazy_regex!(TEST = r"\.(?:test|spec)\.\w+$");
lazy_regex!(IMPORT = r#"\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']"#);
lazy_regex!(BUILT = r"^(?:\.\.?/)+(?:dist|build|lib)\b");

pub(super) fn find(project: &Project) -> Result<Option<Suite>> {
    let manifest = project.text("package.json");
    let named = |name: &regex::Regex| -> Vec<PathBuf> {
        project.own(&KINDS).filter(|path| name.is_match(&path.to_string_lossy())).cloned().collect()
    };
    let benchmarks = named(&BENCHMARK);
    if !manifest.contains("\"vitest\"") || benchmarks.is_empty() {
        return Ok(None);
    }
    let mut sources = project.reached(&benchmarks, |path, text| {
        imports(text).filter_map(|name| resolve(project, path, name)).collect()
    });
    let mut compile = None;
    // They import the package by its name, by an alias, or from what its build makes.
    if sources.iter().all(|path| is_check(path)) {
        sources =
            project.own(&KINDS).filter(|path| path.iter().any(|it| it == "src")).cloned().collect();
        let manifest: serde_json::Value = serde_json::from_str(&manifest).unwrap_or_default();
        let is_built = |name: &str| BUILT.is_match(name) || manifest["name"] == name;
        let needs_build = benchmarks.iter().any(|path| imports(&project.text(path)).any(is_built));
        compile = (needs_build && manifest["scripts"]["build"].is_string())
            .then(|| "npm run build".into());
    }
    let is_installed =
        project.has("node_modules/vitest") && !project.is_left_out("node_modules")?;
    let install = INSTALLS.iter().find(|(lock, _)| project.has(lock));
    let install = install.map_or("npm install --no-package-lock", |(_, command)| command);
    Ok(Some(Suite {
        tool: "vitest",
        setup: (!is_installed).then(|| install.into()),
        evals: vec!["npx vitest bench --run".into()],
        guards: named(&TEST).first().map(|_| "npx vitest run".into()).into_iter().collect(),
        compile,
        sources,
        benchmarks,
        ..Suite::default()
    }))
}

fn imports(text: &str) -> impl Iterator<Item = &str> {
    IMPORT.captures_iter(text).map(|import| import.extract::<1>().1[0])
}

/// TypeScript's `./a.js` may mean `a.ts`.
fn resolve(project: &Project, from: &Path, name: &str) -> Option<PathBuf> {
    let path = normalise(&project.folder.join(from.parent()?).join(name));
    let path = path.strip_prefix(&project.folder).ok().filter(|_| name.starts_with('.'))?;
    let spellings = |kind| {
        [
            path.with_added_extension(kind),
            path.with_extension(kind),
            path.join("index").with_extension(kind),
        ]
    };
    KINDS.into_iter().flat_map(spellings).find(|path| project.files.contains(path))
}
