//! `upslope completions`: a script that completes commands and flags.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::Shell;

use super::Cli;
use super::console::print;
use crate::error::Result;
use crate::lane;

/// The placeholders of the values that are, or may begin with, a path.
const PATHS: [&str; 6] = ["PATHS", "FILE", "COMMAND", "PLAN", "LOG", "DIR"];

#[derive(clap::Args)]
#[command(
    after_help = "\
To install them, run the line for your shell and open a new terminal:
  bash   mkdir -p ~/.local/share/bash-completion/completions && upslope completions bash > ~/.local/share/bash-completion/completions/upslope
  zsh    echo 'autoload -Uz compinit && compinit; source <(upslope completions zsh)' >> ~/.zshrc
  fish   mkdir -p ~/.config/fish/completions && upslope completions fish > ~/.config/fish/completions/upslope.fish",
    term_width = 0
)]
pub(super) struct Args {
    /// The shell to print them for
    shell: Shell,
}

pub(super) fn run(args: Args) -> Result<()> {
    // clap offers hidden commands too, so they are left out beforehand.
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let shown = shown.map(|command| command.mut_args(with_offers));
    let mut command = Command::new("upslope").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    // Into memory first, since clap panics at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "upslope", &mut script);
    // Where none of a flag's words fits, bash would fall back on file names.
    let offer = "                    COMPREPLY=($(compgen -W";
    let without_files = format!("                    compopt +o default 2> /dev/null\n{offer}");
    print(&String::from_utf8_lossy(&script).replace(offer, &without_files))
}

/// Shells offer file names for any value that has neither words nor a hint.
fn with_offers(arg: Arg) -> Arg {
    let Some(placeholder) = arg.get_value_names().and_then(|names| names.first()) else {
        return arg;
    };
    let words = match placeholder.as_str() {
        "higher|lower" => vec!["higher", "lower"],
        "AGENT" => vec!["claude", "codex", "gemini", "tune", "api:", "acp:", "cmd:"],
        "LANE" => lane::BUILT_IN.map(|(name, _)| name).to_vec(),
        "BOOL" => vec!["true", "false"],
        name if PATHS.contains(&name) => return arg.value_hint(ValueHint::AnyPath),
        _ if arg.get_action().takes_values() => return arg.value_hint(ValueHint::Other),
        _ => return arg,
    };
    arg.value_parser(PossibleValuesParser::new(words))
}
