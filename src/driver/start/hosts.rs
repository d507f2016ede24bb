//! What the user is told of the machines that run the evals, if they are not this one.

use crate::driver::Session;
use crate::scope::{Scope, is_environment_file};
use crate::text;

impl Session {
    pub(super) fn introduce_hosts(&self, scope: &Scope) {
        let (runner, base) = (&self.machine.runner, &self.base);
        let hosts: Vec<String> = runner.hosts().into_iter().map(|(name, _)| name).collect();
        if hosts.is_empty() {
            return;
        }
        self.tell(format!("Evals run on {}, and are not confined there", hosts.join(", ")));
        let files = base.inventory.items.iter().filter(|(_, item)| !item.is_folder);
        let stays = |path: &&std::path::PathBuf| {
            is_environment_file(path) && !scope.names(path) && !runner.sends(path)
        };
        let kinds = [
            (
                files.map(|(path, _)| path).filter(stays).collect(),
                "`-o SendEnv=NAME` in `runner` sends an environment file or a variable",
            ),
            (Vec::from_iter(&base.virtualenvs), "a `setup:` line makes a virtualenv on a host"),
        ];
        for (paths, advice) in kinds.into_iter().filter(|(paths, _)| !paths.is_empty()) {
            let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            self.tell(format!("Not sent: {}; {advice}", text::one_line(&names.join(", "), 200)));
        }
    }
}
