//! What a copy holds in place of a large file that a job made on a host.
//!
//! It starts as the real file does, so that a compiled file is still known for one, and upslope may
//! save it and put it back like any other. Its size is fixed, so that few files need to be read to
//! find one.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::listing::Found;

pub(super) const SIZE: u64 = 509;
pub(super) const HEAD: usize = 8;
const NOTICE: &[u8] = b"\n[upslope: the rest of this file is on the host that made it]\n";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct StandIn {
    /// The real file, as the job left it.
    pub found: Found,
    /// Its time by this machine's clock.
    pub modified: i64,
    /// The folder in the host's store that has a copy, if one does.
    pub batch: Option<String>,
}

impl StandIn {
    pub(super) fn bytes(&self, head: &[u8]) -> Vec<u8> {
        let mut bytes = head.to_vec();
        bytes.resize(HEAD, b' ');
        bytes.extend(NOTICE);
        bytes.extend(serde_json::to_vec(self).expect("it is plain data"));
        bytes.resize(SIZE as usize, b' ');
        bytes
    }

    pub(super) fn parse(bytes: &[u8]) -> Option<StandIn> {
        let read: StandIn =
            serde_json::from_slice(bytes.get(HEAD..)?.strip_prefix(NOTICE)?).ok()?;
        // A job may have written it, and the name goes into a script.
        let is_name = |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        read.batch.iter().all(is_name).then_some(read)
    }

    pub(super) fn at(path: &Path, found: &fs::Metadata) -> io::Result<Option<StandIn>> {
        match found.is_file() && found.len() == SIZE {
            true => Ok(StandIn::parse(&fs::read(path)?)),
            false => Ok(None),
        }
    }
}
