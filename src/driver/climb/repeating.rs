//! A cycle's runs with their seeds, and the command that repeats one by hand.

use std::path::Path;

use super::seeding::Varied;
use crate::error::Result;
use crate::journal::{self, Command, Cycle, Event, Home, Sample, State, Whose};
use crate::judge::OWN_SEED;
use crate::plan::Stored;
use crate::repo::{Id, Repo};
use crate::scope::read_script;
use crate::text::{figure, span};

/// Empty for a cycle with no run on record.
pub fn describe_runs(repo: &Repo, home: &Home, state: &State, cycle: &Cycle) -> Result<String> {
    let runs = runs_of(home, cycle)?;
    let mut text = String::new();
    for (run, seed) in &runs {
        let whose = match run.of {
            Whose::Candidate => "change",
            Whose::Best => "best",
            Whose::Start => "start",
        };
        let value = run.value.map_or("failed".to_owned(), |value| figure(value, 10));
        let own = if *seed == OWN_SEED { " (your own)" } else { "" };
        text += &format!("{whose:<8} {value:<14} {:<8} seed {seed}{own}\n", span(run.seconds));
    }
    let last = runs.iter().rfind(|(run, _)| run.of == Whose::Candidate || cycle.number == 0);
    if let Some((_, seed)) = last.filter(|_| repo.has(&cycle.commit).is_ok_and(|has| has)) {
        let command = command_for(repo, state, &cycle.commit, *seed)?;
        text += &format!(
            "\nTo repeat the run on seed {seed}, in a checkout with no edits:\n{command}\n"
        );
    }
    Ok(if text.is_empty() { text } else { format!("\n======== runs ========\n{text}") })
}

/// Those of the eval, for the version that the row is of.
fn runs_of(home: &Home, cycle: &Cycle) -> Result<Vec<(Sample, u32)>> {
    let (mut runs, mut is_its_version) = (Vec::new(), false);
    journal::records(&home.journal(), |record| {
        match record.event {
            Event::Baseline { samples, .. } if cycle.number == 0 => runs = samples,
            Event::Proposed(proposal) if proposal.attempt == cycle.attempt => {
                is_its_version = proposal.tree == cycle.tree;
            }
            Event::Sampled { attempt, sample } if attempt == cycle.attempt && is_its_version => {
                runs.push(sample)
            }
            _ => {}
        }
        Ok(())
    })?;
    runs.retain(|run| run.command == Command::Eval);
    Ok(runs.into_iter().filter_map(|run| run.seed.map(|seed| (run, seed))).collect())
}

fn command_for(repo: &Repo, state: &State, commit: &Id, seed: u32) -> Result<String> {
    let (plan, start) = (Stored::of(&state.settings)?.plan, state.climbed_from());
    let (target, facts) = plan.target.zip(state.facts.as_ref()).expect("a row is a climb's");
    let read = |version: &Id, path: &Path| match repo.entry(start, path)? {
        None if repo.entry(version, path)?.is_none() => read_script(&repo.root.join(path)),
        _ => repo.read_text(version, path),
    };
    let varied = Varied::of(repo, &target, &facts.seeds, [start, commit], &read)?;
    let quoted = |word: &str| shlex::try_quote(word).map_or_else(|_| word.to_owned(), String::from);
    let mut steps = vec![format!("git switch -q --detach {}", commit.short())];
    let up = "../".repeat(repo.prefix.components().count());
    // From the end, so that each edit leaves the columns of the next as they are.
    for written in varied.in_files().rev().filter(|_| seed != OWN_SEED) {
        let (line, columns, new) = (written.line, &written.columns, written.replacement(seed));
        let (from, length) = (columns.start, columns.len());
        let path = written
            .path
            .strip_prefix(&repo.prefix)
            .map_or(Path::new(&up).join(&written.path), Path::to_owned);
        let path = quoted(&path.to_string_lossy());
        steps.push(format!(
            "perl -pi -e 'substr($_, {from}, {length}) = \"{new}\" if $. == {line}' {path}"
        ));
    }
    let commands = plan.work.compile.into_iter().chain([varied.line(Command::Eval, seed)]);
    steps.extend(commands.map(|line| format!("UPSLOPE_SEED={seed} bash -c {}", quoted(&line))));
    Ok(steps.join(" && "))
}
