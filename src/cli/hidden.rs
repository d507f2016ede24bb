//! The roles in which upslope starts itself. They skip the parser, to start fast.

use std::path::Path;

use crate::process;
use crate::runner::slurm;

/// Returns only if this process was started by a person.
pub(super) fn serve() {
    process::serve_as_keeper();
    crate::repo::serve_swap();
    let mut args = std::env::args_os().skip(1);
    if let (Some(role), Some(folder)) = (args.next(), args.next())
        && role == slurm::NODE_ARGUMENT
    {
        let served = slurm::serve_on_node(Path::new(&folder));
        std::process::exit(served.inspect_err(|error| eprintln!("{error}")).is_err().into());
    }
}
