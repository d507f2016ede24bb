//! `upslope clean`: removes the copies, which can always be rebuilt.

use super::console::print;
use super::{drive, which};
use crate::copy::{self, InPlace};
use crate::error::Result;
use crate::journal::Home;
use crate::plan::Runner;
use crate::process;
use crate::repo::Repo;
use crate::session::slurm_of;

#[derive(clap::Args)]
pub struct Args {
    /// The climb's name [default: every climb of this repository]
    #[arg(long)]
    name: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let repo = Repo::open(&which::here()?)?;
    InPlace::recover(&repo)?;
    let mut homes = Home::list(&repo)?;
    args.name.iter().try_for_each(|name| Home::check_among(&homes, name))?;
    homes.push(Home::of(&repo, Home::REHEARSAL));
    homes.retain(|home| args.name.as_ref().is_none_or(|name| *name == home.name));
    let mut said = String::new();
    for home in homes {
        let copies = copy::folder_for(&repo.root, &home.folder)?;
        if !copies.exists() {
            continue;
        }
        let _lock = home.lock()?;
        drive::runtime()?.block_on(async {
            process::wait_for_leftovers(&home.keepers()).await?;
            match copies.join("slurm").exists().then(|| home.state()).transpose()?.flatten() {
                Some(ref state)
                    if let Runner::Slurm(options) = &state.settings.plan.work.runner =>
                {
                    slurm_of(options, &copies).cancel_leftovers().await
                }
                _ => Ok(()),
            }
        })?;
        copy::remove(&copies)?;
        said += &format!("Removed {}\n", copies.display());
    }
    print(&match said.is_empty() {
        true => "There are no copies to remove.\n".to_owned(),
        false => said + "The branch, the journal and the log stay.\n",
    })
}
