//! Tells a full disk from an agent's or an eval's own failure.

use std::fs;
use std::path::Path;

use crate::error::{Doing, Result};
use crate::files::clear;

/// Halts when the disk under `root` is full. An agent or an eval that could not write there is not
/// to blame for what came of it.
pub fn check_space(root: &Path) -> Result<()> {
    try_writing(root, 16 << 10)
}

/// The same, when the disk has too little space to blame a run for having filled it.
pub fn check_room(root: &Path) -> Result<()> {
    try_writing(root, 1 << 20)
}

fn try_writing(root: &Path, bytes: usize) -> Result<()> {
    let room = root.parent().expect("a copy is in a room");
    let trial = room.with_added_extension("space");
    let written = fs::write(&trial, vec![b'.'; bytes]);
    written.and(clear(&trial)).doing(format!("write in {}", room.display()))
}
