//! Copies of the checkout, in which agents edit and evals run.
//!
//! The checkout is frozen once into a base. Every other copy is that base plus the few files by
//! which one commit differs from the start, so filters, submodules and untracked scripts are there
//! exactly as the user has them. Copies can always be rebuilt.

mod aftermath;
mod agent;
mod base;
mod built;
mod elsewhere;
mod eval;
mod in_place;
mod inventory;
mod mend;
mod mirror;
mod outputs;
mod prepared;
mod sandbox_rules;
mod shared;
mod space;
mod stamps;
mod virtualenv;
mod warm;

use std::path::{Path, PathBuf};

pub use aftermath::{Aftermath, RunEnd};
pub use agent::{AgentCopy, Edit};
pub use base::{Base, LINKED};
pub use elsewhere::Scratch;
pub use eval::{EvalCopy, RunStart};
pub use in_place::InPlace;
pub use inventory::Inventory;
pub use outputs::{Outputs, Survey};
pub use sandbox_rules::{CheckoutWatch, SandboxRules};
pub use shared::{Shared, off_thread};
pub use space::{check_room, check_space};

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

/// The folder for the copies of the climb whose journal is in `home`.
pub fn folder_for(checkout: &Path, home: &Path) -> Result<PathBuf> {
    let name = checkout.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let digest = crate::text::digest(home.as_os_str().as_encoded_bytes());
    Ok(cache_root()?.join(format!("{name:.24}-{digest:.10}")))
}
