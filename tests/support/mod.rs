//! A small project in a temporary folder, and the real binary run in it with a cleared environment.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const UPSLOPE: &str = env!("CARGO_BIN_EXE_upslope");

/// `value.txt` holds the score, which `eval.sh` prints.
pub const EVAL: &str = "set -e\nvalue=$(cat value.txt)\necho \"score=$value\"\n";

pub type Row = HashMap<String, String>;

pub struct Project {
    _temp: tempfile::TempDir,
    /// The checkout. Its name has a space.
    pub root: PathBuf,
    /// Where upslope is started.
    pub folder: PathBuf,
    /// Outside the checkout; agents and evals find it as `$OUT`.
    pub out: PathBuf,
    pub home: PathBuf,
    pub env: Vec<(String, String)>,
}

pub struct Outcome {
    pub code: Option<i32>,
    /// Standard output, then standard error.
    pub text: String,
    pub stdout: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "no {words:?} in:\n{}", self.text);
        self
    }
}

/// A upslope in the background, in a process group of its own. Dropping it kills it.
pub struct Running {
    pub child: Child,
    output: PathBuf,
}

impl Running {
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    pub fn finish(mut self) -> Outcome {
        let mut status = None;
        wait_until("upslope ends", || {
            status = self.child.try_wait().unwrap();
            status.is_some()
        });
        let text = fs::read_to_string(&self.output).unwrap();
        Outcome { code: status.unwrap().code(), stdout: text.clone(), text }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// The limit only keeps a broken build from hanging the suite.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(240), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
    state.status.success() && !state.stdout.starts_with(b"Z")
}

impl Project {
    /// An empty repository with no commit and no git identity.
    pub fn empty() -> Project {
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path().canonicalize().unwrap();
        let [root, out, home] = ["my project", "out", "home"].map(|name| top.join(name));
        [&root, &out, &home].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let project =
            Project { _temp: temp, folder: root.clone(), root, out, home, env: Vec::new() };
        project.git(&["init", "--quiet", "--initial-branch=main"]);
        project
    }

    /// A committed `value.txt` of 10 and `eval.sh`; see `plan` and `agent` for the rest.
    pub fn new() -> Project {
        let project = Project::empty();
        project.write("value.txt", "10\n").write("eval.sh", EVAL).commit();
        project
    }

    /// A project whose agent writes these values in turn, with the plan's further `lines`.
    pub fn proposing(values: &[&str], lines: &str) -> Project {
        let project = Project::new();
        fs::write(project.out.join("values"), values.join("\n") + "\n").unwrap();
        project.agent("sed -n \"${UPSLOPE_CYCLE}p\" \"$OUT/values\" > value.txt\necho \"set $(cat value.txt)\"");
        project.plan(&format!("cycles: {}\n{lines}", values.len()));
        project
    }

    /// Writes an untracked `plan.md`. A key in `lines` replaces its default.
    pub fn plan(&self, lines: &str) -> &Self {
        let agent = format!("agent: cmd:sh {}", self.out.join("agent.sh").display());
        let defaults =
            ["file: value.txt", "eval: sh eval.sh", "metric: score", "direction: higher", &agent];
        let is_set =
            |line: &&str| lines.lines().any(|own| own.split(':').next() == line.split(':').next());
        let defaults: Vec<&str> = defaults.into_iter().filter(|line| !is_set(line)).collect();
        self.write(
            "plan.md",
            &format!("## Optimization Target\n{}\n{lines}\n", defaults.join("\n")),
        )
    }

    /// The default agent's script. Its prompt is saved as `$OUT/ROLE-CYCLE.txt` first.
    pub fn agent(&self, script: &str) -> &Self {
        self.script(
            "agent.sh",
            &format!("cat > \"$OUT/$UPSLOPE_ROLE-$UPSLOPE_CYCLE.txt\"\n{script}"),
        );
        self
    }

    /// Writes a script outside the checkout, and returns the command that runs it.
    pub fn script(&self, name: &str, script: &str) -> String {
        fs::write(self.out.join(name), format!("{script}\n")).unwrap();
        format!("sh {}", self.out.join(name).display())
    }

    pub fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.folder.join(path)).unwrap()
    }

    /// A file in `$OUT`; empty if nothing wrote it.
    pub fn noted(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.out.join(name)).unwrap_or_default()).into_owned()
    }

    pub fn commit(&self) -> &Self {
        self.git(&["add", "--all"]);
        self.git(&[
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "commit",
            "-qm",
            "start",
        ]);
        self
    }

    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(&self.folder).env_clear().stdin(Stdio::null());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.home);
        command.env("OUT", &self.out).env("GIT_CONFIG_NOSYSTEM", "1").envs(self.env.clone());
        command
    }

    pub fn outcome(&self, program: impl AsRef<Path>, args: &[&str]) -> Outcome {
        let output = self.command(program, args).output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let text = format!("{stdout}{}", String::from_utf8_lossy(&output.stderr));
        Outcome { code: output.status.code(), text, stdout }
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.outcome("git", args).exits(0).stdout.trim_end().to_owned()
    }

    pub fn upslope(&self, args: &[&str]) -> Outcome {
        self.outcome(UPSLOPE, args)
    }

    /// `upslope run`, which must succeed.
    #[track_caller]
    pub fn run(&self) -> Outcome {
        self.upslope(&["run"]).exits(0)
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        let (file, output) = tempfile::NamedTempFile::new_in(&self.out).unwrap().keep().unwrap();
        let mut command = self.command(UPSLOPE, args);
        command.stdout(file.try_clone().unwrap()).stderr(file).process_group(0);
        Running { child: command.spawn().unwrap(), output }
    }

    /// Null while there is no climb.
    pub fn status(&self) -> serde_json::Value {
        serde_json::from_str(&self.upslope(&["status", "--json"]).stdout).unwrap_or_default()
    }

    /// The log's whole rows, the baseline first.
    pub fn rows(&self) -> Vec<Row> {
        let log =
            fs::read_to_string(self.folder.join("tmp/optimize_results.tsv")).unwrap_or_default();
        let mut lines = log.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        let header: Vec<&str> = lines.next().unwrap_or_default().split('\t').collect();
        let row = |line: &str| {
            assert_eq!(line.split('\t').count(), header.len(), "{line}");
            header
                .iter()
                .zip(line.split('\t'))
                .map(|(name, cell)| (name.to_string(), cell.into()))
                .collect()
        };
        lines.map(row).collect()
    }

    /// One column, without the baseline.
    pub fn column(&self, name: &str) -> Vec<String> {
        self.rows().iter().skip(1).map(|row| row[name].clone()).collect()
    }

    /// A file on the climb's branch.
    pub fn best(&self, path: &str) -> String {
        self.git(&["show", &format!("upslope/score:./{path}")])
    }

    /// All that is the user's: status, HEAD, index, stash, and every file but the log.
    pub fn users_work(&self) -> String {
        let files =
            "find . -type f -not -path './.git/*' -not -path '*/tmp/*' -exec cksum {} + | sort";
        let git = "git status --porcelain -uall; git rev-parse HEAD; git symbolic-ref HEAD; \
                   git ls-files --stage; git stash list";
        self.outcome(
            "sh",
            &["-c", &format!("cd \"$(git rev-parse --show-toplevel)\"; {git}; {files}")],
        )
        .text
    }
}
