//! A copy to work in, a host with tools, and a clean environment.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs};

use async_trait::async_trait;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use upslope::agent::{self, Access, Call, Reply, ToolHost, ToolSpec};
use upslope::plan::AgentSpec;
use upslope::process::{self, Confinement};

use crate::model::Model;

/// Has what the programs might take for commands, references to files or variables.
pub const PROMPT: &str = "/clear up a.txt, as @someone says\n@@ -1 +1 @@\n!ls $HOME é";
const ALONE: &str = "UPSLOPE_TEST_ALONE";

pub struct Project {
    root: TempDir,
    pub host: Arc<Host>,
    pub activity: Arc<Mutex<Vec<String>>>,
}

impl Project {
    pub fn new() -> Self {
        process::set_binary(env!("CARGO_BIN_EXE_upslope"));
        let root = tempfile::Builder::new().prefix("a project ").tempdir().unwrap();
        let project = Project { root, host: Arc::default(), activity: Arc::default() };
        put(&project.path("copy/app/a.txt"), "old\n");
        put(&project.path("copy/top.txt"), "above\n");
        put(&project.path("checkout/mine.txt"), "mine\n");
        git2::Repository::init(project.path("copy")).unwrap();
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Everything in the copy outside its repository, folders too.
    pub fn files(&self) -> Vec<String> {
        let copy = self.path("copy");
        let entries = walkdir::WalkDir::new(&copy).min_depth(1).sort_by_file_name().into_iter();
        (entries.filter_entry(|entry| entry.path() != copy.join(".git")))
            .map(|entry| entry.unwrap().path().strip_prefix(&copy).unwrap().display().to_string())
            .collect()
    }

    pub fn call(&self) -> Call {
        let activity = self.activity.clone();
        Call {
            role: "propose".into(),
            cycle: 7,
            prompt: PROMPT.into(),
            copy: self.path("copy"),
            folder: self.path("copy/app"),
            access: Access::Edit,
            shell: None,
            wants_verdict: false,
            time_box: Duration::from_secs(300),
            dollars_left: None,
            confinement: None,
            environment: Vec::new(),
            scratch: TempDir::new_in(self.path("")).unwrap().keep(),
            tools: Some(self.host.clone()),
            secrets: Arc::new(upslope::secrets::Secrets::from_env()),
            cancel: self.host.cancel.clone(),
            activity: Arc::new(move |line| activity.lock().unwrap().push(line.to_owned())),
        }
    }

    /// A call that can see neither the checkout nor the folder of upslope's binary.
    pub fn fenced_call(&self) -> Call {
        let call = self.call();
        let binaries = Path::new(env!("CARGO_BIN_EXE_upslope")).parent().unwrap();
        let rules = vec![
            (self.path(""), process::PathAccess::ReadOnly),
            (self.path("checkout"), process::PathAccess::Hidden),
            (binaries.to_owned(), process::PathAccess::Hidden),
            (call.copy.clone(), process::PathAccess::Write),
            (call.scratch.clone(), process::PathAccess::Write),
        ];
        Call { confinement: Some(Confinement::new(process::Sandbox::Bubblewrap, rules)), ..call }
    }
}

pub fn put(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub async fn ask(spec: &AgentSpec, call: Call) -> Reply {
    agent::backend(spec).call(call).await.unwrap()
}

#[derive(Default)]
pub struct Host {
    pub notes: Mutex<Vec<String>>,
    cancel: CancellationToken,
}

#[async_trait]
impl ToolHost for Host {
    fn tools(&self) -> Vec<ToolSpec> {
        vec![
            ToolSpec::new("note", "Leave a note.", Some(("text", "The note"))),
            ToolSpec::new("dawdle", "Take a while.", Some(("seconds", "How long"))),
            ToolSpec::new("ask", "End the call.", None),
        ]
    }

    async fn call(&self, name: &str, argument: &str) -> Result<String, String> {
        match name {
            "note" => self.notes.lock().unwrap().push(argument.to_owned()),
            "dawdle" => {
                let seconds = argument.parse().map_err(|_| "not a number")?;
                tokio::time::sleep(Duration::from_secs(seconds)).await;
            }
            _ => {
                self.cancel.cancel();
                std::future::pending().await
            }
        }
        Ok(format!("{name} is done"))
    }
}

/// Runs the current test again in a process of its own, whose environment has only a new HOME and
/// the PATH, and runs `body` there. No login of the person who runs the tests is within reach.
pub fn alone(body: impl Future<Output = ()>) {
    if env::var_os(ALONE).is_some() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        return runtime.unwrap().block_on(body);
    }
    // Codex will not keep its helpers in a home under the temporary folder.
    let home = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let temporary = TempDir::new().unwrap();
    let test = std::thread::current().name().unwrap().to_owned();
    let output = Command::new(env::current_exe().unwrap())
        .args([&test, "--exact", "--include-ignored"])
        .env_clear()
        .envs([("HOME", home.path()), ("TMPDIR", temporary.path()), (ALONE, Path::new("1"))])
        .env("PATH", env::var_os("PATH").unwrap())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
}

/// Sets a variable, or removes it if `value` is empty.
pub fn set(name: &str, value: &str) {
    assert!(env::var_os(ALONE).is_some(), "only a test that runs alone may set {name}");
    // SAFETY: the process runs this one test, and its other threads do not read the environment.
    unsafe { if value.is_empty() { env::remove_var(name) } else { env::set_var(name, value) } }
}

/// Points every back end at `model`.
pub fn reach(model: Model) -> Model {
    model.environment().iter().for_each(|(name, value)| set(name, value));
    model
}

pub fn home(name: &str) -> PathBuf {
    assert!(env::var_os(ALONE).is_some(), "only a test that runs alone has a home to write in");
    env::home_dir().unwrap().join(name)
}
