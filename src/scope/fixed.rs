//! The parts of an editable file that must stay as they were at the start.

use std::path::Path;

use super::{blocks, inline_tests};
use crate::files::has_extension;

pub(super) enum Fixed {
    AroundBlocks(Vec<String>),
    Tests(Vec<String>),
}

impl Fixed {
    /// As with a file of tests, naming the source in `file` frees the tests in it.
    pub(super) fn of(path: &Path, text: &str, is_named: bool) -> Option<Fixed> {
        if blocks::has_blocks(text) {
            return Some(Fixed::AroundBlocks(blocks::frame(text)));
        }
        let tests = (!is_named && has_extension(path, &["rs"])).then(|| inline_tests::items(text));
        tests.filter(|tests| !tests.is_empty()).map(Fixed::Tests)
    }

    /// The end of the sentence "which …", if `text` has lost any of the parts.
    pub(super) fn breach(&self, text: &str) -> Option<&'static str> {
        match self {
            Fixed::AroundBlocks(frame) => (blocks::frame(text) != *frame)
                .then_some("may change only between its EVOLVE-BLOCK markers"),
            Fixed::Tests(tests) => {
                let now = inline_tests::items(text);
                let is_lost = |test: &String| !now.contains(test);
                tests.iter().any(is_lost).then_some("must keep the tests in it as they are")
            }
        }
    }
}
