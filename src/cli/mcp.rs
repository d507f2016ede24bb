//! `upslope mcp`: the tool server that agents start. People have no use for it.

use std::io::Write;
use std::path::PathBuf;

use crate::agent::{Access, tools};
use crate::error::{Doing, Error, Result};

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
    /// A tool and its arguments, to call once instead of serving
    #[arg(last = true)]
    call: Vec<String>,
}

pub(super) fn run(args: Args) -> Result<()> {
    let access = if args.edit { Access::Edit } else { Access::ReadOnly };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.doing("start the runtime")?;
    let served = runtime.block_on(async {
        let toolbox = tools::Toolbox::reach(&args.copy, &args.folder, access, args.socket).await?;
        let Some((name, arguments)) = args.call.split_first() else {
            return toolbox.serve_mcp().await;
        };
        let answer = toolbox.call_by_words(name, arguments).await.map_err(Error::usage)?;
        writeln!(std::io::stdout(), "{answer}").doing("print the answer")
    });
    // A read of standard input cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    served
}
