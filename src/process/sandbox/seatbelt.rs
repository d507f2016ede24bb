//! The sandbox of macOS.

use std::ffi::OsString;

use super::{Launch, PathAccess, Rule};

/// In a profile, too, later rules win. Paths go in as parameters, so that none needs quoting.
pub(crate) fn launch(rules: &[Rule]) -> Launch {
    let mut profile = String::from("(version 1)(allow default)");
    let mut options: Vec<OsString> = Vec::new();
    for (number, (path, access)) in rules.iter().enumerate() {
        let verb = |allowed| if allowed { "allow" } else { "deny" };
        let (read, write) = (verb(!access.hides()), verb(*access == PathAccess::Write));
        let place = format!("(subpath (param \"P{number}\"))");
        // Metadata stays readable, or no path could be followed to a copy in a hidden folder.
        profile += &format!("({read} file-read-data {place})({write} file-write* {place})");
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        options.extend(["-D".into(), parameter]);
    }
    options.extend(["-p".into(), profile.into()]);
    Launch::Wrapper("/usr/bin/sandbox-exec".into(), options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_never_part_of_the_profile() {
        let rules = [("/a\")".into(), PathAccess::Hidden), ("/a\")/b".into(), PathAccess::Write)];
        let Launch::Wrapper(_, options) = launch(&rules) else { panic!("not a wrapper") };
        let profile = "(version 1)(allow default)\
            (deny file-read-data (subpath (param \"P0\")))(deny file-write* (subpath (param \"P0\")))\
            (allow file-read-data (subpath (param \"P1\")))(allow file-write* (subpath (param \"P1\")))";
        assert_eq!(options, ["-D", "P0=/a\")", "-D", "P1=/a\")/b", "-p", profile]);
    }
}
