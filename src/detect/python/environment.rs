//! The Python that has what the benchmarks need, or the `setup` that makes one.

use toml::Value;

use crate::detect::{Project, quoted, words};
use crate::error::{Doing, Result};
use crate::process;

/// Made in each copy, and never in the checkout.
const OWN: &str = ".venv-bench";

pub(super) struct Environment {
    pub python: String,
    pub setup: Option<String>,
    pub share: Option<String>,
}

/// `needs` are names of packages.
pub(super) async fn with(project: &Project, needs: &[&str]) -> Result<Environment> {
    let settings: toml::Table =
        project.text("pyproject.toml").parse().doing("read pyproject.toml")?;
    let lists = |table: Option<&Value>| -> Vec<(String, Vec<String>)> {
        let lists = table.and_then(Value::as_table).into_iter().flatten().map(|(name, list)| {
            let items = list.as_array().into_iter().flatten().filter_map(Value::as_str);
            (name.clone(), items.map(str::to_owned).collect::<Vec<_>>())
        });
        lists.filter(|(_, list)| list.iter().any(|item| is_needed(item, needs))).collect()
    };
    let extras = lists(settings.get("project").and_then(|it| it.get("optional-dependencies")));
    let groups = lists(settings.get("dependency-groups"));

    let lock = project.text("uv.lock");
    let is_locked = needs.iter().all(|name| lock.contains(&format!("name = \"{name}\"")));
    if is_locked && process::which("uv").is_some() {
        let extras = extras.iter().map(|(name, _)| format!(" --extra {}", quoted(name)));
        let groups = groups.iter().map(|(name, _)| format!(" --group {}", quoted(name)));
        let setup = format!("uv sync --frozen{}", extras.chain(groups).collect::<String>());
        let python = "uv run --no-sync python".into();
        return Ok(Environment { python, setup: Some(setup), share: None });
    }
    let imports = format!("import {}", needs.join(", ").replace('-', "_"));
    for folder in [Some(".venv"), Some("venv"), None] {
        let python = folder.map_or("python3".into(), |folder| format!("{folder}/bin/python"));
        if project.run(&format!("{python} -B -c '{imports}'")).await?.finished.end.success() {
            let is_large = folder.map_or(Ok(false), |folder| project.is_left_out(folder))?;
            let share = folder.filter(|_| is_large).map(str::to_owned);
            return Ok(Environment { python, setup: None, share });
        }
    }

    let mut wanted: Vec<String> = Vec::new();
    if settings.contains_key("project")
        || settings.contains_key("build-system")
        || project.has("setup.py")
    {
        let names: Vec<&str> = extras.iter().map(|(name, _)| &**name).collect();
        let extras =
            if names.is_empty() { String::new() } else { format!("[{}]", names.join(",")) };
        wanted.extend(["-e".into(), format!(".{extras}")]);
    }
    for list in project.own(&["txt"]).filter(|path| path.to_string_lossy().contains("requirements"))
    {
        if list == "requirements.txt" || project.text(list).lines().any(|it| is_needed(it, needs)) {
            wanted.extend(["-r".into(), list.display().to_string()]);
        }
    }
    wanted.extend(groups.into_iter().flat_map(|(_, list)| list));
    wanted.extend(
        needs
            .iter()
            .filter(|name| !wanted.iter().any(|it| it == *name))
            .map(|name| name.to_string())
            .collect::<Vec<_>>(),
    );
    let python = format!("{OWN}/bin/python");
    let setup = format!("python3 -m venv {OWN} && {python} -m pip install -q {}", words(wanted));
    Ok(Environment { python, setup: Some(setup), share: None })
}

fn is_needed(requirement: &str, needs: &[&str]) -> bool {
    let name = requirement.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).next();
    name.is_some_and(|name| needs.contains(&&*name.to_lowercase().replace('_', "-")))
}
