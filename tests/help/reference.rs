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
    assert_eq!(stored.matches("`--min-gain").count(), 1, "plan flags stand once");
}

fn reference(cli: &Command) -> String {
    let shown = || cli.get_subcommands().filter(|command| !command.is_hide_set());
    let mut page = format!(
        "<!-- Generated from `upslope --help` by `{REGENERATE}`. -->\n\n# Commands\n\n{}.\n\n\
         | Command | What it does |\n|---|---|\n",
        cli.get_about().unwrap()
    );
    for command in shown() {
        let about = cell(command.get_about().expect("each command says what it does"));
        writeln!(page, "| [`{command}`](#upslope-{command}) | {about} |").unwrap();
    }
    page += &after_help(cli);

    // The plan's flags are those with a heading of their own.
    let mut plan_flags: Vec<Arg> = Vec::new();
    for command in shown() {
        let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
        let mut built =
            command.clone().bin_name(format!("upslope {command}")).disable_help_flag(true);
        let usage = built.render_usage().to_string().replace("Usage: ", "");
        let about = about.trim_end_matches('.');
        write!(page, "\n## upslope {command}\n\n{about}.\n\n```text\n{usage}\n```\n").unwrap();
        let args = built.get_arguments().filter(|arg| !arg.is_hide_set()).cloned();
        let (own, shared): (Vec<_>, Vec<_>) =
            args.partition(|arg| arg.get_help_heading().is_none());
        page += &table(&own);
        if !shared.is_empty() {
            page += "\nIt also takes the [plan flags](#plan-flags).\n";
        }
        for arg in shared {
            if plan_flags.iter().all(|known| known.get_id() != arg.get_id()) {
                plan_flags.push(arg);
            }
        }
        page += &after_help(command);
    }
    page += "\n## Plan flags\n\n[Plans](plan.md) has the details of each key.\n";
    for group in plan_flags.chunk_by(|one, next| one.get_help_heading() == next.get_help_heading())
    {
        write!(page, "\n### {}\n{}", group[0].get_help_heading().unwrap(), table(group)).unwrap();
    }
    page
}

fn after_help(command: &Command) -> String {
    command.get_after_help().map(|text| format!("\n```text\n{text}\n```\n")).unwrap_or_default()
}

fn table(args: &[Arg]) -> String {
    let row = |arg: &Arg| {
        let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
        let values = arg.get_possible_values();
        let values: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        let values = match values.is_empty() || !arg.get_action().takes_values() {
            true => String::new(),
            false => format!(" ({})", values.join(", ")),
        };
        let name = arg.to_string().replace('|', "\\|");
        let help = cell(arg.get_help().unwrap_or_else(|| panic!("{name} has no help")));
        format!("| `{short}{name}` | {help}{values} |\n")
    };
    match args {
        [] => String::new(),
        _ => format!(
            "\n| Argument | Meaning |\n|---|---|\n{}",
            String::from_iter(args.iter().map(row))
        ),
    }
}

fn cell(text: impl ToString) -> String {
    text.to_string().replace('|', "\\|").replace('<', "&lt;")
}
