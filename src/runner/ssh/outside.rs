//! What jobs do on a host outside their room, of which the copy here shows nothing.

use std::path::{Path, PathBuf};

use super::script::Script;
use crate::runner::Stage;
use crate::text::lazy_regex;

lazy_regex!(VARIABLE = r#"^~|\$\{?([A-Za-z_]\w*)\}?"?"#);

/// Lines for the start of a job. They undo what the last run made under one of the names that were
/// watched then, and watch `named` from now on.
pub(super) fn tidy(stage: Stage, named: &[(PathBuf, bool)], script: &mut Script) {
    if matches!(stage, Stage::Gate | Stage::Aside) {
        return;
    }
    script.plain("tidy_outside");
    let home = std::env::home_dir();
    for (path, may_hold_results) in named.iter().filter(|_| !stage.builds()) {
        let at_home = home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        let start = if *may_hold_results { "watch_outside file" } else { "watch_outside any" };
        match at_home {
            Some(path) => script.line(start, [path]),
            None if path.parent() == Some(Path::new("/tmp")) => script.line(start, [path]),
            None => script,
        };
    }
}

/// Prints a file that the room's latest build wrote outside it and that a run may use, or `?` if
/// the host cannot tell. A build without commands is one that the eval did itself.
pub(super) fn search(
    room: &str,
    has_commands: bool,
    places: &[String],
    shared: &[&Path],
) -> Script {
    let mut script = Script::default();
    script.plain(&match has_commands {
        true => format!("begin_search {room}.began {room}.ended || exit 0"),
        false => format!("begin_search {room}.ran {room}.seen || exit 0"),
    });
    for place in places {
        // Its variables get the host's values, and the rest stays text.
        let mut done = 0;
        script.plain("place=");
        for found in VARIABLE.captures_iter(place) {
            let (whole, name) = (found.get_match(), found.get(1).map_or("HOME", |it| it.as_str()));
            script.line("extend_place", [&place[done..whole.start()]]);
            script.plain(&format!(r#"extend_place "${name}""#));
            done = whole.end();
        }
        script.line("extend_place", [&place[done..]]).plain(r#"search 8 "$place""#);
    }
    for path in shared {
        script.line("search 3", [path]);
    }
    script.plain("search_programs");
    script
}
