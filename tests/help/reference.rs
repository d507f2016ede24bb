//! docs/commands.md, written from the parser's own description of itself.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};
use upslope::cli::Cli;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --test help";

#[test]
fn the_command_reference_is_current() {
    let page = reference(&Cli::command());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    let stored = std::fs::read_to_string(PAGE).unwrap();
    assert!(stored == page, "docs/commands.md is stale; regenerate it with `{REGENERATE}`");
    assert!(
        stored.contains("`--detach`") && !stored.contains("--min-gain"),
        "plan.md has the keys"
    );
}

fn reference(cli: &Command) -> String {
    let mut page = format!(
        "<!-- Generated from `upslope --help` by `{REGENERATE}`. -->\n\n# Commands\n\n\
         A command marked + also takes a flag for each [key of a plan](plan.md#keys). One marked * \
         takes `--name NAME`, which chooses among several climbs. `--help` says more.\n\n\
         | Command | Argument | What it does |\n|---|---|---|\n"
    );
    for command in cli.get_subcommands().filter(|command| !command.is_hide_set()) {
        let mut built = command.clone().disable_help_flag(true);
        built.build();
        let args = built.get_arguments().filter(|arg| !arg.is_hide_set());
        // The plan's flags are those with a heading of their own.
        let (own, of_plan): (Vec<_>, Vec<_>) =
            args.partition(|arg| arg.get_help_heading().is_none());
        let (own, names): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|arg| arg.get_id() != "name");
        let mark =
            [(" +", &of_plan), (" *", &names)].into_iter().find(|(_, args)| !args.is_empty());
        let mark = mark.map_or("", |(mark, _)| mark);
        let about = cell(command.get_about().expect("each command says what it does"));
        writeln!(page, "| `{command}`{mark} | | {about} |").unwrap();
        page.extend(own.into_iter().map(row));
    }
    let help = cli.get_after_help().unwrap().to_string();
    page + &format!("\n```text\n{}\n```\n", &help[help.find("Exit status").unwrap()..])
}

fn row(arg: &Arg) -> String {
    let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let values = arg.get_possible_values();
    let values: Vec<_> = values.iter().map(|value| value.get_name()).collect();
    let values = match values.is_empty() || !arg.get_action().takes_values() {
        true => String::new(),
        false => format!(" ({})", values.join(", ")),
    };
    let name = arg.to_string().replace('|', "\\|");
    let help = cell(arg.get_help().unwrap_or_else(|| panic!("{name} has no help")));
    format!("| | `{short}{name}` | {help}{values} |\n")
}

fn cell(text: impl ToString) -> String {
    text.to_string().replace('|', "\\|").replace('<', "&lt;")
}
