//! Copies of the checkout, in which agents edit and evals run.
//!
//! The checkout is frozen once into a base. Every other copy is that base plus the few files by
//! which one commit differs from the start, so filters, submodules and untracked scripts are there
//! exactly as the user has them. Copies can always be rebuilt.

mod aftermath;
mod agent;
mod base;
mod builds;
mod built;
mod elsewhere;
mod equipment;
mod eval;
mod handover;
mod in_place;
mod inventory;
mod mend;
mod mirror;
mod outputs;
mod prepared;
mod sandbox_rules;
mod shared;
mod space;
mod spare;
mod stamps;
mod virtualenv;
mod warm;

use std::path::PathBuf;

pub use aftermath::{Aftermath, RunEnd};
pub use agent::{AgentCopy, Edit};
pub use base::{Base, LINKED};
pub use builds::{Building, SetupReads, Version};
pub use elsewhere::Scratch;
pub use equipment::Needs;
pub use eval::{EvalCopy, RunStart};
pub use in_place::InPlace;
pub use inventory::Inventory;
pub use outputs::{Outputs, Survey};
pub use prepared::Commands;
pub use sandbox_rules::{Aside, CheckoutWatch, SandboxRules};
pub use shared::{Shared, off_thread};
pub use space::{check_room, check_space};
pub use spare::{folder_for, hand_over, spare_since};

use crate::error::{Error, Result};

/// Where all copies live. It is outside the checkout because build tools search parent folders.
pub fn cache_root() -> Result<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.filter(|cache| cache.is_absolute());
    let cache = cache.or_else(|| std::env::home_dir().map(|home| home.join(".cache")));
    cache.map(|cache| cache.join("upslope")).ok_or_else(|| {
        Error::failed("there is no home folder to keep copies in")
            .fix("set XDG_CACHE_HOME to a folder outside the checkout")
    })
}
