//! `upslope mcp`: the tool server that agents start. People have no use for it.

use std::path::PathBuf;

use crate::agent::{Access, tools};
use crate::error::{Doing, Result};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The root of the agent's copy
    copy: PathBuf,
    /// The working folder inside it
    folder: PathBuf,
    /// Where the climb answers its own tools
    #[arg(long)]
    socket: Option<PathBuf>,
    /// Offer tools that change files, too
    #[arg(long)]
    edit: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let access = if args.edit { Access::Edit } else { Access::ReadOnly };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.doing("start the runtime")?;
    let served = runtime.block_on(tools::serve(&args.copy, &args.folder, access, args.socket));
    // A read of standard input cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    served
}
