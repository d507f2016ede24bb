//! The private cluster that `.ci/slurm` starts, lent to one test at a time.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use upslope::error::Result;
use upslope::process::{self, End, Job};
use upslope::runner::slurm::Slurm;
use upslope::runner::{JobOutcome as Ran, Placing, Runner};

/// An eval that answers being stopped with a metric and a clean exit.
pub const OBLIGING: &str = "trap 'echo score: 1; exit 0' TERM; echo $$ > up; sleep 300 & wait";

pub struct Cluster {
    pub dir: TempDir,
    pub cancel: CancellationToken,
    news: Mutex<Vec<String>>,
    _turn: File,
}

#[derive(Debug)]
pub struct Outcome {
    pub ran: Ran,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn end(&self) -> End {
        match &self.ran {
            Ran::Finished { finished, .. } => finished.end,
            Ran::Lost(why) | Ran::Spoilt(why) => panic!("lost: {why}"),
        }
    }

    pub fn lost(&self) -> &str {
        match &self.ran {
            Ran::Lost(why) => why,
            ran => panic!("not lost: {ran:?}"),
        }
    }
}

impl Cluster {
    pub fn take() -> Cluster {
        // These tests cancel jobs and take a node down, so they refuse any other cluster.
        let home = std::env::var_os("UPSLOPE_TEST_CLUSTER").expect("run through .ci/slurm");
        let turn = File::create(PathBuf::from(home).join("turn")).unwrap();
        turn.lock().unwrap();
        process::set_binary(env!("CARGO_BIN_EXE_upslope"));
        let dir = tempfile::Builder::new().prefix("it's 100%j ").tempdir().unwrap();
        let cluster =
            Cluster { dir, cancel: Default::default(), news: Default::default(), _turn: turn };
        cluster.sh("scancel --me
            if sinfo -h -o %T | grep -q 'down\\|drain'; then scontrol update node=n1 state=resume; fi
            until [ \"$(sinfo -h -o %T)\" = idle ]; do sleep 0.2; done");
        cluster
    }

    pub fn sh(&self, script: &str) -> String {
        let mut sh = Command::new("timeout");
        let ran = sh.args(["60", "sh", "-ec", script]).current_dir(&self.dir).output().unwrap();
        assert!(ran.status.success(), "{script}: {ran:?}");
        String::from_utf8(ran.stdout).unwrap().trim().into()
    }

    pub fn slurm(&self, options: &[&str]) -> Slurm {
        self.tagged(options, "climb")
    }

    pub fn tagged(&self, options: &[&str], tag: &str) -> Slurm {
        let options = options.iter().map(|option| option.to_string()).collect();
        Slurm::new(options, tag, &self.dir.path().join("spool"))
    }

    pub fn job(&self, command: &str) -> Job {
        Job::shell(command, self.dir.path(), Duration::from_secs(600))
    }

    pub async fn try_run(&self, slurm: &Slurm, job: Job, node: Option<&str>) -> Result<Outcome> {
        let mut streams = [Vec::new(), Vec::new()];
        let mut sink = |stream, bytes: &[u8]| streams[stream as usize].extend_from_slice(bytes);
        let on_queue = |news: &str| self.news.lock().unwrap().push(news.into());
        let placing = Placing { slot: 0, beside: node, progress: &on_queue, copy: None };
        let running = slurm.run(job, placing, &self.cancel, &mut sink);
        let ran = tokio::time::timeout(Duration::from_secs(120), running).await.unwrap()?;
        let [out, err] = streams.map(|bytes| String::from_utf8(bytes).unwrap());
        Ok(Outcome { ran, out, err })
    }

    pub async fn run(&self, slurm: &Slurm, job: Job) -> Outcome {
        self.try_run(slurm, job, None).await.unwrap()
    }

    /// Runs an [`OBLIGING`] eval, and the script once that is up.
    pub async fn disturb(&self, script: &str) -> Outcome {
        let slurm = self.slurm(&[]);
        let disturbance = async {
            self.until_up().await;
            self.sh(script);
        };
        tokio::join!(self.run(&slurm, self.job(OBLIGING)), disturbance).0
    }

    pub async fn until_up(&self) {
        until(|| self.dir.path().join("up").exists()).await;
    }

    pub async fn until_told(&self, words: &str) {
        until(|| self.news.lock().unwrap().iter().any(|news| news.contains(words))).await;
    }

    pub fn queue(&self) -> String {
        self.sh("squeue -h -o %j")
    }

    pub fn eval_is_gone(&self) -> bool {
        self.sh("kill -0 $(cat up) 2> /dev/null || echo gone") == "gone"
    }
}

pub async fn until(mut holds: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(std::time::Instant::now() < deadline, "gave up waiting");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
