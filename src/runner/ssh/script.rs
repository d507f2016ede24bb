//! Shell text for a host, in which paths and the user's words stay text whatever they hold.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Well within what any system takes as one program's arguments.
const MOST_BYTES_IN_A_CALL: usize = 60_000;

#[derive(Default)]
pub(super) struct Script(Vec<u8>);

impl Script {
    /// A line of upslope's own shell text, then `words`.
    pub(super) fn line(
        &mut self,
        start: &str,
        words: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> &mut Script {
        self.0.extend(start.as_bytes());
        for word in words {
            self.0.extend(b" '");
            let parts = word.as_ref().as_bytes().split(|&byte| byte == b'\'');
            self.0.extend(parts.collect::<Vec<_>>().join(&br"'\''"[..]));
            self.0.push(b'\'');
        }
        self.0.push(b'\n');
        self
    }

    pub(super) fn plain(&mut self, line: &str) -> &mut Script {
        self.line(line, [""; 0])
    }

    /// As many lines as `paths` need, and none for none. No path can pass for an option.
    pub(super) fn on_each(
        &mut self,
        start: &str,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> &mut Script {
        let mut paths = paths.into_iter().map(|path| Path::new(".").join(path)).peekable();
        while paths.peek().is_some() {
            let mut bytes = 0;
            let some = std::iter::from_fn(|| {
                let path = paths.next_if(|_| bytes < MOST_BYTES_IN_A_CALL)?;
                bytes += path.as_os_str().len() + 9;
                Some(path)
            });
            self.line(start, some);
        }
        self
    }

    /// In braces, so that a shell runs none of it if the link breaks on the way.
    pub(super) fn sealed(&self) -> Vec<u8> {
        [b"{ :\n", &self.0[..], b"}"].concat()
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn output_of(text: &[u8]) -> Vec<u8> {
        Command::new("sh").arg("-c").arg(OsStr::from_bytes(text)).output().unwrap().stdout
    }

    #[test]
    fn any_bytes_reach_a_program_as_they_are() {
        let mut random = fastrand::Rng::with_seed(7);
        let letters = b"'\"\\$`(){};&|*?~#! \t\n-a\x01\x81\xff";
        let mut word =
            |_| Vec::from_iter((0..random.usize(..12)).map(|_| *random.choice(letters).unwrap()));
        let words: Vec<Vec<u8>> = (0..500).map(&mut word).collect();
        let mut script = Script::default();
        script.line(r"printf '%s\0'", words.iter().map(|word| OsStr::from_bytes(word)));
        assert_eq!(output_of(&script.sealed()), [words.join(&0), vec![0]].concat());
    }

    #[test]
    fn none_of_a_script_that_is_cut_short_runs() {
        let whole = Script::default().on_each("echo", ["a}", "b"]).line("echo", ["\n}"]).sealed();
        assert_eq!(output_of(&whole), b"./a} ./b\n\n}\n");
        assert!((0..whole.len()).all(|length| output_of(&whole[..length]).is_empty()));
    }
}
