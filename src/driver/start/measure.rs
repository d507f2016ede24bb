//! What decides the meaning of a climb's figures. When it changes, old figures are void.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::plan::Target;
use crate::repo::Repo;
use crate::scope::{Scope, read_script};
use crate::text::digest;

const CASES: &str = "`cases`";

/// The digest of each key and script, by a name fit for a message.
pub fn measure_of(target: &Target, scope: &Scope, repo: &Repo) -> Result<BTreeMap<String, String>> {
    let mut parts = vec![
        ("`eval`".to_owned(), target.eval.clone()),
        ("`metric`".to_owned(), target.metric.to_lowercase()),
        ("`direction`".to_owned(), target.direction.as_str().to_owned()),
        ("`pattern`".to_owned(), target.pattern.clone().unwrap_or_default()),
        (CASES.to_owned(), target.cases.join("\n")),
    ];
    for script in scope.scripts() {
        let name = script.strip_prefix(&repo.root).unwrap_or(script).display().to_string();
        parts.extend(read_script(script)?.map(|text| (name, text)));
    }
    Ok(parts.into_iter().map(|(name, text)| (name, digest(text.as_bytes()))).collect())
}

pub fn check_unchanged(
    then: &BTreeMap<String, String>,
    now: &BTreeMap<String, String>,
) -> Result<()> {
    // The first release had no `cases`.
    let mut then = then.clone();
    then.entry(CASES.to_owned()).or_insert_with(|| digest(b""));
    let differs =
        |(name, digest): &(&String, &String)| now.get(*name).is_some_and(|now| now != *digest);
    match then.iter().find(differs) {
        None => Ok(()),
        Some((name, _)) => Err(Error::usage(format!(
            "{name} has changed since this climb began, so its figures no longer compare"
        ))
        .fix(
            "change it back, or start anew with `upslope run --fresh`, which archives this climb",
        )),
    }
}
