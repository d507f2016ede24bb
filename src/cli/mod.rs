//! The command line: a file per command, and the only place that prints.

mod hidden;
mod init;
mod mcp;
mod report;
mod summary;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Result;
use crate::text;

/// Climb a metric: an agent proposes, upslope measures, and only real gains are committed.
#[derive(Parser)]
#[command(name = "upslope", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a plan
    Init(Box<init::Args>),
    /// Summarise a log, upslope's or another loop's, on one screen
    Summary(summary::Args),
    /// Write a log as one HTML page, or its chart as SVG
    Report(report::Args),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Serve an agent's tools over MCP
    #[command(hide = true)]
    Mcp(mcp::Args),
}

pub fn main() -> ExitCode {
    hidden::serve();
    match dispatch(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", text::inert(&error.cause));
            if let Some(fix) = &error.fix {
                eprintln!("  fix: {}", text::inert(fix));
            }
            ExitCode::from(error.kind.exit_status())
        }
    }
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Init(args) => init::run(*args),
        Command::Summary(args) => summary::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Report(args) => report::run(args),
        Command::Completions { shell } => {
            let mut command = <Cli as clap::CommandFactory>::command();
            clap_complete::generate(shell, &mut command, "upslope", &mut std::io::stdout());
            Ok(())
        }
    }
}
