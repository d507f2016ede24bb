//! `upslope completions`: a script that completes commands and flags.

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use super::Cli;
use super::console::print;
use crate::error::Result;

#[derive(clap::Args)]
#[command(after_help = "\
To install them:
  bash   upslope completions bash > ~/.local/share/bash-completion/completions/upslope
  zsh    upslope completions zsh > \"${fpath[1]}/_upslope\"
  fish   upslope completions fish > ~/.config/fish/completions/upslope.fish")]
pub(super) struct Args {
    /// The shell to print them for
    shell: Shell,
}

pub(super) fn run(args: Args) -> Result<()> {
    // clap offers hidden commands too, so they are left out beforehand.
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = Command::new("upslope").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    // Into memory first, since clap panics at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "upslope", &mut script);
    print(&String::from_utf8_lossy(&script))
}
