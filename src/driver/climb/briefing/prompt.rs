//! Fills the prompt templates.

use minijinja::{Value, context};

use super::allowance::{self, Allowance};
use super::{condense, evidence, memory, notes, profile, scratch, side_line};
use crate::agent::prompts;
use crate::driver::Session;
use crate::driver::climb::actions::{Acting, tune};
use crate::driver::climb::start::intro;
use crate::driver::climb::{has_shell, runs};
use crate::engine::Outlook;
use crate::error::Result;
use crate::files;
use crate::journal::{Parent, SideStep, State};
use crate::plan::{self, AgentSpec, MinGain, Target};
use crate::text;

/// The keys of `values`, so that a template can be checked before there is a baseline.
const NAMES: &str = "agent_timeout allowance baseline best best_output can_ask can_profile can_run \
    cases compile constraints course cycle cycles dead_ends detectable direction directions eval \
    failed_settings files fixed_parts goal guard has_holdout has_shell has_tools ideas is_command \
    keeps knobs last_failure last_output max_regression metric metric_line min_gain near_misses \
    noise notes others printed profile prose require rules run_time scratch setup side_line \
    tally timeout tries tuner withheld";
/// The agent can read the rest, and the task must not drown in it.
const MOST_RULES: usize = 3000;

pub(crate) fn users_template(
    session: &Session,
    target: &Target,
) -> Result<Option<(String, String)>> {
    let Some(path) = &target.prompt else { return Ok(None) };
    let name = path.display().to_string();
    let template = plan::read(&session.repo.folder().join(path))?;
    prompts::check(&name, &template, &NAMES.split(' ').collect::<Vec<_>>())?;
    Ok(Some((name, template)))
}

pub(crate) fn clipped_diff(diff: &str, most: usize) -> String {
    if diff.chars().nth(most).is_none() {
        return diff.to_owned();
    }
    let files: Vec<&str> =
        diff.lines().filter_map(|line| line.strip_prefix("+++ b/")).take(100).collect();
    format!(
        "{}\n[The diff is cut here for length. Read the rest in the files: {}]",
        text::head(diff, most),
        files.join(", ")
    )
}

pub(crate) async fn proposal(
    job: &Acting,
    agent: &AgentSpec,
    best: &Parent,
    thinking: usize,
    step: Option<&SideStep>,
) -> Result<String> {
    let mut values = values(job, agent, best, thinking).await?;
    if let Some(step) = step {
        values = side_line::values(&job.climb.session, step, values)?;
    }
    let Some((name, template)) = &job.climb.template else {
        return prompts::render("built-in", prompts::PROPOSE, values);
    };
    let mut prompt = prompts::render(name, template, values.clone())?;
    // The agent must know that its files are not the best version, and `steer` promises that a
    // direction reaches it, whatever the template leaves out.
    let side_line = prompts::render("side line", "{{ side_line }}", values.clone())?;
    if !prompt.contains(side_line.trim()) {
        prompt = format!("{prompt}\n{side_line}");
    }
    let has_all = job
        .climb
        .session
        .with_state(|state| state.steers.iter().all(|steer| prompt.contains(steer)));
    match has_all {
        true => Ok(prompt),
        false => {
            Ok(format!("{prompt}\n{}", prompts::render("directions", prompts::DIRECTIONS, values)?))
        }
    }
}

/// Every name that a template can use; `docs/agents.md` lists them.
/// `thinking` other agents have been given the same prompt.
pub(crate) async fn values(
    job: &Acting,
    agent: &AgentSpec,
    best: &Parent,
    thinking: usize,
) -> Result<Value> {
    let (climb, Outlook { noise, detectable, costs, .. }) = (&job.climb, job.outlook);
    let (session, target, work) = (&climb.session, &climb.target, &climb.session.plan.work);
    let guidance = session.guidance(&best.commit, &climb.copies.scope).await?;
    let near_misses =
        memory::near_misses(&session.repo, session.with_state(memory::seeming_gains))?;
    let memory = session.with_state(|state| memory::recall(state, &near_misses));
    let allowance = Allowance::new(climb, costs.run);
    let last_output =
        memory.last_failure.map(|cycle| files::read_text(&session.home.output(cycle)));
    let last_output = last_output.transpose()?.flatten().unwrap_or_default();
    let tuner = work.proposers.contains(&AgentSpec::Tune);
    let shown = |value: Option<f64>, digits| {
        value.map(|value| climb.shown(value, digits)).unwrap_or_default()
    };
    let digits = if noise > 0.0 { 6 } else { 8 };
    let withheld =
        climb.copies.scope.withheld().take(20).map(|(path, _)| intro::as_typed(session, path));
    let from_state = session.with_state(|state| {
        context! {
            baseline => shown(state.baseline().and_then(|row| state.value_here(row)), digits),
            best => shown(state.best().and_then(|row| state.value_here(row)), digits),
            cases => crate::report::cases_so_far(state),
            printed => state.best().map_or("", |row| &row.printed),
            others => others(state, job.attempt, thinking).into_iter().collect::<Value>(),
            knobs => tune::describe_knobs(climb, state),
            notes => notes::shown(&state.notes).collect::<Value>(),
            ideas => state.ideas.as_ref().map_or("", |(_, ideas)| ideas),
        }
    });
    Ok(context! {
        cycle => job.attempt,
        cycles => target.cycles.unwrap_or(0),
        metric => &target.metric,
        direction => target.direction.as_str(),
        goal => shown(target.goal, 8),
        noise => shown(Some(noise).filter(|noise| *noise > 0.0), 2),
        detectable => shown(Some(detectable), 2),
        eval => &target.eval,
        files => target.files.join(", "),
        withheld => withheld.collect::<Vec<_>>().join(", "),
        fixed_parts => intro::fixed_parts(&climb.copies).into_iter().collect::<Value>(),
        run_time => text::span(costs.run),
        timeout => text::span(runs::time_box(climb).as_secs_f64()),
        guard => target.guard.as_deref().unwrap_or_default(),
        require => target.require.iter().map(|limit| &limit.text).collect::<Value>(),
        min_gain => match target.min_gain {
            MinGain::Absolute(gain) => shown(Some(gain).filter(|gain| *gain > 0.0), 6),
            MinGain::Fraction(share) => format!("{}%", text::figure(share * 100.0, 4)),
        },
        max_regression => format!("{}%", text::figure(target.max_regression * 100.0, 4)),
        has_holdout => target.holdout.is_some(),
        constraints => climb.constraints.as_deref().unwrap_or_default(),
        prose => guidance.prose,
        rules => condense::rules(&guidance.rules, MOST_RULES),
        directions => guidance.directions.into_iter().collect::<Value>(),
        tally => memory.tally,
        keeps => memory.keeps.into_iter().collect::<Value>(),
        near_misses => memory.near_misses.into_iter().collect::<Value>(),
        dead_ends => memory.dead_ends.into_iter().collect::<Value>(),
        failed_settings => memory.failed_settings.into_iter().collect::<Value>(),
        course => memory.course,
        side_line => "",
        last_failure => memory.last_failure.map(|cycle| format!("cycle {cycle}")).unwrap_or_default(),
        last_output => text::tail(last_output.trim_end(), 3000),
        tuner => tuner,
        can_ask => work.ask,
        agent_timeout => text::span(work.agent_timeout.as_secs_f64()),
        has_shell => has_shell(session, agent),
        has_tools => true,
        is_command => matches!(agent, AgentSpec::Cmd(_)),
        allowance => allowance::span(allowance.left),
        tries => text::count(allowance.tries(), "time"),
        can_run => scratch::may_run(session, agent),
        can_profile => profile::is_offered(climb)?,
        profile => profile::shown(climb, best)?,
        scratch => scratch::listing(session)?,
        setup => work.setup.as_deref().unwrap_or_default(),
        compile => work.compile.as_deref().unwrap_or_default(),
        ..minijinja::value::merge_maps([from_state, evidence::of(climb, best)?])
    })
}

fn others(state: &State, attempt: u32, thinking: usize) -> Vec<String> {
    let others = state.open.values().filter(|other| other.attempt != attempt).take(16);
    let mut lines: Vec<String> = others
        .map(|other| format!("cycle {}: {}", other.attempt, text::head(&other.description, 160)))
        .collect();
    // Agents that start together see the same prompt, and would all have the same idea.
    if thinking > 0 {
        lines.push(format!(
            "{} still choosing from this same prompt: rank your ideas, and take number {}",
            text::count(thinking, "other agent"),
            thinking + 1
        ));
    }
    lines
}
