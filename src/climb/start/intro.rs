//! What the user is told before the first run.

use std::path::{Path, PathBuf};

use crate::climb::proving::review::reviewer_for;
use crate::plan::Target;
use crate::session::{Session, Workshop};
use crate::text;

pub fn introduce(workshop: &Workshop, target: &Target) {
    let (session, scope) = (&workshop.session, &workshop.scope);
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
    let left_out = session.base.inventory.left_out.iter().filter(|left| !left.is_build_folder);
    for left_out in left_out.filter(|_| !target.in_place) {
        let path = as_typed(session, &left_out.path);
        session.tell(format!(
            "{path} is too large to copy, or unreadable, and is left out; `share: {path}` links it"
        ));
    }
}

/// A path from the top of the checkout, as it would be typed where upslope was started.
pub fn as_typed(session: &Session, path: &Path) -> String {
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
