//! `upslope init`: writes a plan from flags, the project's own files, and answers.

mod suite;

use std::fs::OpenOptions;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::console::print;
use super::outbox;
use crate::detect::{self, Project};
use crate::error::{Doing, Error, Result};
use crate::plan::{self, AgentSpec, Flags, Key, Section, draft};
use crate::{process, text};

const VENDORS: [&str; 3] = ["claude", "codex", "gemini"];
const PROSE_HINT: &str = "<!-- Whatever else you write in this file is guidance for the agent. -->";
const PROGRAM: &str = "program.md";
const PROGRAM_HINT: &str = "Read program.md for the task and its rules. Pass over its loop: upslope does the running, the \
    logging and the commits.";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The Markdown or TOML file to write, or a Markdown file to add the block to (default: plan.md)
    plan: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub(super) fn run(Args { plan: named, mut flags }: Args) -> Result<()> {
    let folder = std::env::current_dir().doing("find the current folder")?;
    let path = named.clone().unwrap_or_else(|| "plan.md".into());
    let existing = existing_text(&path, named.is_some())?;
    plan::check_flags(&folder, &flags)?;
    let is_complete = draft::unanswered(&flags).is_empty();

    let project = Project::open(&folder)?;
    let mut prose = PROSE_HINT.to_owned();
    let mut outcome = Ok(());
    if draft::sections(&flags).contains(&Section::Target) {
        if let Some(text) = &existing {
            take_stated(&project, &path, text, &mut flags)?;
        }
        if path != Path::new(PROGRAM) && folder.join(PROGRAM).is_file() {
            let text = plan::read(&folder.join(PROGRAM))?;
            if take_stated(&project, Path::new(PROGRAM), &text, &mut flags)? {
                prose = format!("{PROGRAM_HINT}\n\n{prose}");
            }
        }
        if flags.eval.is_none() {
            outcome = suite::take(&project, &mut flags)?;
        }
    }

    let mut notes = Vec::new();
    if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
        outbox::empty()?;
        interview(&project, &mut flags, is_complete)?;
    } else {
        for key in draft::unanswered(&flags) {
            if let Some(guess) = detect::guess(&project, &flags, key) {
                notes.push(format!("Guessed `{}: {guess}`; check it.", key.name()));
                flags.set(key, guess);
            }
        }
        notes.extend(second_vendor(&flags).map(suggestion));
    }
    write(&path, existing.as_deref(), &flags, &prose)?;

    let did = if existing.is_some() { "Added a block to" } else { "Wrote" };
    say(&format!("{did} {}.", path.display()))?;
    notes.iter().try_for_each(|note| say(note))?;
    outcome?;
    say(&next_step(&path, &flags))
}

fn say(line: &str) -> Result<()> {
    print(&format!("{}\n", text::inert(line)))
}

/// Sets the keys that `text` states and no flag gives. False if there are none.
fn take_stated(project: &Project, name: &Path, text: &str, flags: &mut Flags) -> Result<bool> {
    let (stated, open) = (detect::stated_in(text, project), draft::unanswered(flags));
    let taken: Vec<_> =
        open.into_iter().filter_map(|key| Some((key, stated.get(key).first()?))).collect();
    for &(key, value) in &taken {
        say(&format!("Took `{}: {value}` from {}.", key.name(), name.display()))?;
        flags.set(key, value);
    }
    Ok(!taken.is_empty())
}

/// The text of a Markdown file that the block may be added to. Any other file is left alone.
fn existing_text(path: &Path, named: bool) -> Result<Option<String>> {
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let name = path.display();
    let exists = Error::usage(format!("{name} already exists"));
    if !plan::is_markdown(path) || !path.is_file() {
        return Err(exists.fix("edit it, or name a new file"));
    }
    let text = plan::read(path)?;
    if plan::has_block(&text) {
        let fix =
            format!("edit it, start it with `upslope run {}`, or name a new file", quoted(path));
        return Err(Error::usage(format!("{name} already holds a plan")).fix(fix));
    }
    if !named {
        return Err(exists.fix(format!("`upslope init {name}` adds a block to its end")));
    }
    if std::fs::read(path).doing(format!("read {name}"))?.contains(&0) {
        return Err(Error::usage(format!("{name} is UTF-16")).fix("save it as UTF-8 first"));
    }
    Ok(Some(text))
}

fn interview(project: &Project, flags: &mut Flags, is_complete: bool) -> Result<()> {
    for key in draft::unanswered(flags) {
        let guess = detect::guess(project, flags, key);
        let offer = guess.as_ref().map_or(String::new(), |guess| format!(" [{guess}]"));
        loop {
            let typed = ask(&format!("{} ({}){offer}: ", key.name(), draft::question(key)))?;
            let Some(answer) = typed.or_else(|| guess.clone()) else { break };
            let mut answered = flags.clone();
            answered.set(key, answer);
            match plan::check_flags(&project.folder, &answered) {
                Ok(()) => break *flags = answered,
                Err(error) => {
                    let cause = error.cause.trim_start_matches(&format!("{}: ", key.flag()));
                    let fix = error.fix.as_deref().unwrap_or("try again");
                    eprintln!("  {}", text::inert(&format!("{cause}; {fix}")));
                }
            }
        }
    }
    // With everything given in flags there is no interview, so a script never waits.
    if !is_complete && flags.constraints.is_none() {
        flags.constraints = ask(&format!("constraints ({}): ", draft::question(Key::Constraints)))?;
    }
    match second_vendor(flags) {
        Some(vendor) if is_complete => eprintln!("{}", suggestion(vendor)),
        Some(vendor) => {
            let answer =
                ask(&format!("Have {vendor}, another vendor's model, review each keep? [y/N]: "))?;
            if answer.is_some_and(|answer| answer.starts_with(['y', 'Y'])) {
                flags.set(Key::Reviewer, vendor);
            }
        }
        None => {}
    }
    Ok(())
}

fn suggestion(vendor: &str) -> String {
    format!(
        "{vendor} is installed too: add `reviewer: {vendor}` to have another vendor's model review each keep."
    )
}

/// None for an empty answer.
fn ask(question: &str) -> Result<Option<String>> {
    eprint!("{}", text::inert(question));
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer).doing("read the answer")? == 0 {
        eprintln!();
        return Err(Error::interrupted());
    }
    Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
}

/// An installed agent that is not among the proposers, when the proposer is an installed one too.
fn second_vendor(flags: &Flags) -> Option<&'static str> {
    let installed: Vec<&str> =
        VENDORS.into_iter().filter(|v| process::which(v).is_some()).collect();
    let proposers: Vec<String> = match flags.agent.is_empty() {
        true => vec![installed.first()?.to_string()],
        false => {
            let specs = flags.agent.iter().flat_map(|line| line.split(','));
            specs.filter_map(|spec| Some(spec.parse::<AgentSpec>().ok()?.to_string())).collect()
        }
    };
    let proposes = |vendor: &&str| proposers.iter().any(|spec| spec.starts_with(vendor));
    let other = installed.iter().copied().find(|vendor| !proposes(vendor));
    other.filter(|_| flags.reviewer.is_none() && installed.iter().any(proposes))
}

fn write(path: &Path, existing: Option<&str>, flags: &Flags, prose: &str) -> Result<()> {
    let text = match existing {
        None if plan::is_toml(path) => draft::as_toml(flags),
        None => format!("{}\n{prose}\n", draft::as_markdown(flags)),
        Some(old) => {
            let gap = if old.is_empty() || old.ends_with('\n') { "\n" } else { "\n\n" };
            let text = format!("{gap}{}", draft::as_markdown(flags));
            if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text }
        }
    };
    let writing = format!("write {}", path.display());
    path.parent().map(std::fs::create_dir_all).transpose().doing(&writing)?;
    let file = OpenOptions::new().append(true).create_new(existing.is_none()).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).doing(&writing)
}

fn next_step(path: &Path, flags: &Flags) -> String {
    let verb = if draft::sections(flags).contains(&Section::Build) { "build" } else { "run" };
    let command = format!("upslope {verb} {}", quoted(path));
    let open: Vec<String> =
        draft::unanswered(flags).iter().map(|key| format!("`{}`", key.name())).collect();
    match open.is_empty() {
        true => format!("Next: {command}"),
        false => format!("Replace the TODO after {}, then: {command}", open.join(", ")),
    }
}

fn quoted(path: &Path) -> String {
    let name = path.to_string_lossy();
    shlex::try_quote(&name).expect("a path has no NUL").into_owned()
}
