//! What the user is told before the first run.

use std::path::{Path, PathBuf};

use crate::driver::{Copies, Session};
use crate::gate::reviewer_for;
use crate::plan::Target;
use crate::slot::Carried;
use crate::text;
use crate::workspace::SetupReads;

const COSTLY_BYTES: u64 = 1 << 20;
const COSTLY_SECONDS: f64 = 1.0;

pub(crate) fn introduce(copies: &Copies, target: &Target) {
    let (session, scope) = (&copies.session, &copies.scope);
    let work = &session.plan.work;
    let agents: Vec<String> =
        work.proposers.iter().map(|agent| text::one_line(&agent.to_string(), 60)).collect();
    let length = target.cycles.map_or("until the budget is spent".into(), |cycles| {
        format!("for {}", text::count(cycles as usize, "cycle"))
    });
    session.tell(format!(
        "Climbing {} ({} is better) {length}, with {}",
        target.metric,
        target.direction.as_str(),
        agents.join(" and ")
    ));
    if session.with_state(|state| state.start.head.as_ref() != Some(&state.start.commit)) {
        session.tell("Your uncommitted edits are part of the starting point");
    }
    if work.proposers.iter().any(|agent| reviewer_for(work, agent).is_none()) {
        let what = if work.constraints.is_some() {
            "the constraints are"
        } else {
            "constraints and honesty are"
        };
        session.tell(format!("There is no reviewer, so {what} unchecked; `reviewer:` names one"));
    }
    for path in scope.scores_itself() {
        let path = as_typed(session, path);
        session.warn(format!(
            "{path} scores itself: the agent can edit the code that prints the metric"
        ));
    }
    for (path, why) in scope.withheld().take(8) {
        let path = as_typed(session, path);
        session.tell(format!("{path} {why}, so it is not editable unless `file` names it"));
    }
    fixed_parts(copies).into_iter().for_each(|rule| session.tell(rule));
    let limited = session.base.outside.limited.iter().filter(|(_, in_use)| **in_use);
    for (path, _) in limited.filter(|_| !target.in_place).take(8) {
        let path = as_typed(session, path);
        let state = session.machine.rules.sandbox.map_or("left out", |_| "read-only");
        session.tell(format!(
            "{path} cannot be copied, so it is {state}; `share: {path}` lets evals use and write yours"
        ));
    }
    let left_out = session.base.inventory.left_out.iter().filter(|left| !left.is_build_folder);
    for left_out in left_out.filter(|_| !target.in_place) {
        let path = as_typed(session, &left_out.path);
        session.tell(format!(
            "{path} is too large to copy, or unreadable, and is left out; `share: {path}` links it"
        ));
    }
}

/// The rules on what may change within a file, for the user and for the agent.
pub(crate) fn fixed_parts(copies: &Copies) -> Vec<String> {
    let marked: Vec<_> = copies.scope.marked().map(|it| as_typed(&copies.session, it)).collect();
    let blocks = (!marked.is_empty()).then(|| {
        format!(
            "In {}, only the lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change, \
             and not the markers themselves",
            text::head(&marked.join(", "), 1000)
        )
    });
    let tests = "The tests and benchmarks within Rust sources may be added to, but not changed";
    blocks.into_iter().chain(copies.scope.has_inline_tests().then(|| tests.to_owned())).collect()
}

/// Says what one run gets from another, once the baseline has shown it.
pub(super) fn tell_what_stays(session: &Session, carried: &Carried) {
    let list = |paths: &mut dyn Iterator<Item = &PathBuf>| {
        let names: Vec<_> = paths.map(|path| as_typed(session, path)).collect();
        (!names.is_empty()).then(|| text::one_line(&names.join(", "), 200))
    };
    if let Some(old) = list(&mut carried.old_outputs.iter()) {
        session.tell(format!(
            "The eval makes {old} for itself, so no run is given yours; `warm` names what should stay"
        ));
    }
    let work = &session.plan.work;
    if let Some(path) = carried.checkpoint.as_ref().filter(|_| work.artifacts.is_empty()) {
        let path = as_typed(session, path);
        session.tell(format!(
            "The eval writes {path}, which is lost after each run; `artifacts: {path}` saves the best version's"
        ));
    }
    match carried.setup_reads {
        SetupReads::No => {}
        SetupReads::Yes => session.tell(
            "`setup` reads `file`, so it runs again for each version; `warm` names what it need not make anew",
        ),
        SetupReads::Unknown => session.tell(
            "This disk does not show whether `setup` reads `file`, so it runs again for each version",
        ),
    }
    let named = |key: &str, paths: &[String]| {
        (!paths.is_empty()).then(|| format!("{} (`{key}`)", paths.join(", ")))
    };
    let staying = [
        list(&mut carried.build_folders.iter())
            .map(|folders| format!("the tools' own files in {folders}")),
        carried.has_objects.then(|| "compiled files".to_owned()),
        work.compile.as_ref().map(|_| "what `compile` made for the version".to_owned()),
        named("warm", &work.warm),
        named("share", &work.share),
        list(&mut carried.elsewhere.iter()).map(|paths| format!("{paths} (outside the copy)")),
    ];
    let staying: Vec<String> = staying.into_iter().flatten().collect();
    if !staying.is_empty() {
        session.tell(format!("What stays between runs: {}", staying.join("; ")));
    }
    let remade = carried.remade.iter().filter(|(path, _)| {
        let is_built = carried.build_folders.iter().any(|folder| path.starts_with(folder));
        let typed = as_typed(session, path);
        let is_model = carried.checkpoint.as_ref() == Some(path)
            || work.artifacts.iter().any(|saved| Path::new(saved).starts_with(&typed));
        !is_built && !is_model && !path.starts_with("..") && !path.ends_with("__pycache__")
    });
    if let Some((path, &bytes)) = remade.max_by_key(|(_, bytes)| **bytes)
        && (bytes >= COSTLY_BYTES || bytes > 0 && carried.seconds >= COSTLY_SECONDS)
    {
        let path = as_typed(session, path);
        session.tell(format!(
            "Each run makes {path} anew. If no change can affect it, as with a download, `warm: {path}` keeps it"
        ));
    }
}

/// A path from the top of the checkout, as it would be typed where upslope was started.
pub(crate) fn as_typed(session: &Session, path: &Path) -> String {
    if path.is_absolute() {
        return path.display().to_string();
    }
    if let Ok(real) = path.strip_prefix(Path::new("..").join(crate::workspace::LINKED)) {
        return format!("/{}", real.display());
    }
    let mut up = PathBuf::new();
    for folder in session.repo.prefix.ancestors() {
        if let Ok(below) = path.strip_prefix(folder) {
            up.push(below);
            break;
        }
        up.push("..");
    }
    up.display().to_string()
}
