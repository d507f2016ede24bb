//! The command line: a file per command, and the only place that prints.

mod apply;
mod build;
mod clean;
mod completions;
mod console;
mod demo;
mod detach;
mod direct;
mod doctor;
mod drive;
mod drop;
mod hidden;
mod init;
mod mcp;
mod outbox;
mod report;
mod run;
mod show;
mod status;
mod summary;
mod verify;
pub mod watch;
mod which;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::driver::inbox::Message;
use crate::error::{Error, Result};
use which::Which;

/// Climb a metric: an agent proposes, upslope measures, and only real gains are committed.
#[derive(Parser)]
#[command(name = "upslope", version, max_term_width = 100, after_help = include_str!("help.txt"))]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a climb, or go on where it stopped
    Run(Box<run::Args>),
    /// Work through the plan's task list with gates, then climb
    Build(Box<build::Args>),
    /// Tune a matrix kernel: a real climb that needs no account
    Demo(demo::Args),
    /// Write a plan: the file to change, the eval and the metric
    Init(Box<init::Args>),
    /// Check the plan, eval and agent without calling a model; measure the noise
    Doctor(Box<doctor::Args>),
    /// Say where the climb stands
    Status(status::Args),
    /// Follow the climb live, with keys to steer, answer, pause and stop
    Watch(Which),
    /// Give a direction for the next proposals
    Steer(direct::Words),
    /// Answer the agent's question
    Answer(direct::Words),
    /// Pause the climb after the current cycle
    Pause(Which),
    /// Go on after `pause`; a stopped climb goes on with `run`
    Resume(Which),
    /// End the climb after the current cycle
    Stop(Which),
    /// End the climb at once; `run` still goes on with it
    Kill(Which),
    /// Print one cycle in full: diff, output, prompts and replies
    Show(show::Args),
    /// Measure the start and the best afresh, to check the gain
    Verify(verify::Args),
    /// Take a keep out of the climb; later keeps are measured again without it
    Drop(drop::Args),
    /// Bring the kept changes into your current branch
    Apply(apply::Args),
    /// Remove upslope's working copies; the branch, journal and log stay
    Clean(clean::Args),
    /// Summarise a log, upslope's or another loop's, on one screen
    Summary(summary::Args),
    /// Write a log as one HTML page, or its chart as SVG
    Report(report::Args),
    /// Print a shell's completions
    Completions(completions::Args),
    /// Serve an agent's tools over MCP
    #[command(hide = true)]
    Mcp(mcp::Args),
}

pub fn main() -> ExitCode {
    hidden::serve();
    let command = Cli::parse().command;
    if matches!(command, Command::Run(_) | Command::Demo(_)) {
        // They print before the work begins.
        outbox::open();
    }
    let done = dispatch(command).inspect_err(complain);
    let printed = outbox::empty().or_else(|error| {
        complain(&error);
        outbox::empty().and(Err(error))
    });
    done.and(printed).map_or_else(|error| error.kind.exit_status().into(), |()| ExitCode::SUCCESS)
}

fn complain(error: &Error) {
    let fix = error.fix.as_ref().map(|fix| format!("\n  fix: {fix}")).unwrap_or_default();
    console::write_line(std::io::stderr(), &format!("error: {}{fix}", error.cause));
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Run(args) => run::run(*args),
        Command::Build(args) => build::run(*args),
        Command::Demo(args) => demo::run(args),
        Command::Doctor(args) => doctor::run(*args),
        Command::Status(args) => status::run(args),
        Command::Watch(which) => watch::run(&which),
        Command::Steer(words) => direct::steer(words),
        Command::Answer(words) => direct::answer(words),
        Command::Pause(which) => direct::order(&which, Message::Pause),
        Command::Resume(which) => direct::order(&which, Message::Resume),
        Command::Stop(which) => direct::order(&which, Message::Stop),
        Command::Kill(which) => direct::order(&which, Message::Kill),
        Command::Show(args) => show::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Drop(args) => drop::run(args),
        Command::Apply(args) => apply::run(args),
        Command::Clean(args) => clean::run(args),
        Command::Init(args) => init::run(*args),
        Command::Summary(args) => summary::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Report(args) => report::run(args),
        Command::Completions(args) => completions::run(args),
    }
}
