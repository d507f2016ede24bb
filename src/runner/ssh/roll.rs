//! The hosts that have a climb's copies, noted among those on this machine so that `clean` finds
//! them whatever the plan says by then.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::client::Client;
use super::host::{Host, index_in};
use crate::error::{Doing, Result};
use crate::files;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Roll {
    /// An id is random, since two machines may have a checkout at one path and share a host.
    hosts: Vec<(Client, String)>,
}

fn file_in(copies: &Path) -> PathBuf {
    copies.join("hosts.json")
}

impl Roll {
    pub(super) fn read(copies: &Path) -> Result<Roll> {
        Ok(files::read_json(&file_in(copies))?.unwrap_or_default())
    }

    /// With the id that it had before, if any.
    pub(super) fn host(&self, client: Client, copies: &Path) -> Result<Host> {
        let known = self.hosts.iter().find(|(known, _)| known.host == client.host);
        let id = known
            .map_or_else(|| format!("{:012x}", fastrand::u64(..1 << 48)), |(_, id)| id.clone());
        let index = index_in(copies, &id);
        Host::new(client, id, index)
    }

    /// Notes a host that has been reached, unless that is done. The cache may have been cleaned.
    pub(super) fn note(host: &Host, copies: &Path) -> Result<()> {
        let (mut roll, entry) = (Roll::read(copies)?, (host.client.clone(), host.id.clone()));
        if roll.hosts.contains(&entry) {
            return Ok(());
        }
        roll.hosts.retain(|(_, id)| *id != host.id);
        roll.hosts.push(entry);
        files::make_private_folder(copies).doing(format!("make {}", copies.display()))?;
        files::write_json(&file_in(copies), &roll)
    }
}

/// Ends what the climb whose copies are in `copies` has running on its hosts, and removes its copies
/// there. For each host, gives the folder that went, or why none did.
pub async fn clear_hosts(copies: &Path) -> Result<Vec<Result<String>>> {
    let mut cleared = Vec::new();
    for (client, id) in Roll::read(copies)?.hosts {
        let host = Host::new(client, id.clone(), index_in(copies, &id))?;
        cleared.push(host.clear().await.map_err(|error| {
            let fix =
                format!("if {} still exists, remove ~/.cache/upslope/ssh/{id} there", host.name());
            error.fix(fix)
        }));
    }
    Ok(cleared)
}
