//! What the tests here do over and over.

use crate::support::{Outcome, Project, wait_until};

const IDENTITY: &str = "export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com \
                        GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com";

impl Project {
    /// Runs a script as the user would, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = self.outcome("sh", &["-ec", &format!("{IDENTITY}\n{script}")]);
        ran.exits(0).stdout.trim_end().to_owned()
    }

    /// Climbs, and checks that the user's work is as it was, to the last byte of the index.
    #[track_caller]
    pub fn climbs(&self, statuses: &[&str]) -> Outcome {
        let index = || self.sh("cksum \"$(git rev-parse --git-path index)\" 2>&1 || true");
        let (work, index_before) = (self.users_work(), index());
        let outcome = self.run();
        assert_eq!(self.column("status"), statuses, "{}", outcome.text);
        assert_eq!(index(), index_before);
        assert_eq!(self.users_work(), work);
        outcome
    }

    /// Waits until an agent or an eval has written `$OUT/name`.
    #[track_caller]
    pub fn awaits(&self, name: &str) {
        wait_until(name, || self.out.join(name).exists());
    }

    pub fn files_of(&self, version: &str) -> String {
        self.git(&["ls-tree", "-r", "--name-only", "--full-tree", version]).replace('\n', " ")
    }

    #[track_caller]
    pub fn reason_has(&self, cycle: usize, words: &str) {
        let reason = &self.rows()[cycle]["reason"];
        assert!(reason.contains(words), "no {words:?} in {reason:?}");
    }
}
