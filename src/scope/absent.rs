//! Finds, without running a command, the programs and scripts that it needs and that are not there.

use std::path::Path;

use super::commands::simple_commands;
use crate::files::has_extension;
use crate::text::lazy_regex;

const SHELL_WORDS: &str = ". : [ [[ ! break case cd command continue declare do done echo elif \
    else esac eval exec exit export false fi for function if local printf pushd popd read return \
    set shift source test then time trap true ulimit umask unset until wait while";

/// Each with the end of the sentence "which …". An earlier step may yet make it, so this can
/// explain a failure but not foretell one.
pub fn absent_from(command: &str, folder: &Path) -> Vec<(String, &'static str)> {
    lazy_regex!(QUOTED = r#"'[^']*'|"(?:[^"\\]|\\.)*"|\\\n|[<>]&|<<(?s:.*)"#);
    lazy_regex!(PROGRAM = r"(?m)(?:^|[;&|(])\s*(?:\w+=\S*[ \t]+)*([A-Za-z][\w.+-]*)(?:[ \t;]|$)");
    lazy_regex!(NEW_PATH = r"\bPATH=|(?m:^|[;&]\s*)(?:\.|source)\s");
    let bare = QUOTED.replace_all(command, "_");
    let on_this_path = NEW_PATH.split(&bare).next().unwrap_or_default();
    let programs = PROGRAM.captures_iter(on_this_path).map(|found| found[1].to_owned());
    let programs = programs
        .filter(|name| !SHELL_WORDS.split(' ').any(|word| word == name))
        .filter(|name| crate::process::which(name).is_none());
    let is_script = |path: &Path| has_extension(path, &["sh", "py", "js", "ts", "rb", "pl", "jl"]);
    let scripts = simple_commands(command, folder).into_iter().filter_map(|simple| {
        let script = simple.runnable.into_iter().find(|path| is_script(path))?;
        let name = script.strip_prefix(folder).unwrap_or(&script).display().to_string();
        (!script.exists() && command.contains(&name) && !name.contains(['$', '*'])).then_some(name)
    });
    let mut absent: Vec<_> = programs.map(|name| (name, "is not on the PATH")).collect();
    absent.extend(scripts.map(|name| (name, "does not exist")));
    absent.sort();
    absent.dedup();
    absent
}
