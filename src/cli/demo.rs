//! `upslope demo`: a real climb that needs no account.

use std::fs;
use std::path::PathBuf;

use super::console::print;
use super::run;
use crate::error::{Doing, Error, Result};
use crate::plan::Flags;
use crate::process;
use crate::repo::Repo;

const FILES: [(&str, &str); 4] = [
    ("plan.md", include_str!("../../examples/matmul/plan.md")),
    ("kernel.c", include_str!("../../examples/matmul/kernel.c")),
    ("bench.c", include_str!("../../examples/matmul/bench.c")),
    (".gitignore", "/bench\n"),
];

#[derive(clap::Args)]
pub(super) struct Args {
    /// A new or empty folder for it [default: a new one among the temporary files]
    dir: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<()> {
    if process::which("cc").is_none() {
        return Err(Error::failed("the demo builds a C kernel, and there is no `cc`")
            .fix("install a C compiler: `apt install gcc`, or `xcode-select --install` on macOS"));
    }
    let folder = match args.dir {
        Some(folder) => folder,
        None => tempfile::Builder::new()
            .prefix("upslope-demo-")
            .tempdir()
            .doing("make a folder")?
            .keep(),
    };
    let shown = folder.display().to_string();
    fs::create_dir_all(&folder).doing(format!("make {shown}"))?;
    let is_demo =
        fs::read_to_string(folder.join(FILES[2].0)).is_ok_and(|bench| bench == FILES[2].1);
    if !(is_demo && folder.join(".git").exists()) {
        if fs::read_dir(&folder).doing(format!("read {shown}"))?.next().is_some() {
            return Err(
                Error::usage(format!("{shown} is not empty")).fix("name a new folder for the demo")
            );
        }
        for (name, text) in FILES {
            fs::write(folder.join(name), text).doing(format!("write {name} in {shown}"))?;
        }
        Repo::create(&folder, "Add a plain matrix kernel and its benchmark")?;
    }
    print(&format!("The demo is in {shown}: plan.md tunes the knobs in kernel.c.\n"))?;
    std::env::set_current_dir(&folder).doing(format!("enter {shown}"))?;
    let flags = Flags::default();
    run::run(run::Args { plan: Some(FILES[0].0.into()), flags, ..Default::default() })?;
    print(&format!("          in {shown}\n"))
}
