//! Finds programs, this one included.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use super::protocol::KEEPER_ARGUMENT;
use super::{Job, keeper};
use crate::error::{Doing, Error, Result};

static BINARY: OnceLock<PathBuf> = OnceLock::new();

/// The first thing for `main` to call. In a keeper it never returns; otherwise it records that
/// this program can be one.
pub fn serve_as_keeper() {
    if std::env::args_os().nth(1).is_some_and(|first| first == KEEPER_ARGUMENT) {
        // It fails only when upslope cannot be told anything; the status says so.
        std::process::exit(keeper::serve().is_err().into());
    }
    // This name still leads to the running program after an upgrade has replaced the file.
    let running = Path::new("/proc/self/exe");
    if running.exists() {
        set_binary(running);
    } else if let Ok(path) = std::env::current_exe() {
        set_binary(path);
    }
}

/// The library's own test program has no `main` of ours, so it becomes a keeper as it loads.
#[cfg(test)]
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static KEEPER_IN_UNIT_TESTS: extern "C" fn() = {
    extern "C" fn hook() {
        serve_as_keeper();
    }
    hook
};

/// Names the upslope binary for another program that uses this library, such as an integration
/// test or a benchmark: `set_binary(env!("CARGO_BIN_EXE_upslope"))`. The first call counts.
pub fn set_binary(path: impl Into<PathBuf>) {
    BINARY.get_or_init(|| path.into());
}

/// A path by which this process can run or copy upslope. It may mean nothing to other processes.
pub fn own_binary() -> Result<&'static Path> {
    BINARY.get().map(PathBuf::as_path).ok_or_else(|| {
        Error::failed("cannot find the upslope binary: `process::set_binary` was not called")
    })
}

/// Runs upslope again in a session of its own, with its output appended to `log`.
pub fn detach(args: impl IntoIterator<Item = impl AsRef<OsStr>>, log: &Path) -> Result<Child> {
    let opening = format!("open {}", log.display());
    let output = File::options().append(true).create(true).open(log).doing(&opening)?;
    // By its real name, which is the one that `ps` and `pkill` will know it by.
    let mut command = Command::new(own_binary()?.canonicalize().doing("find the upslope binary")?);
    command.args(args).stdin(Stdio::null());
    command.stderr(output.try_clone().doing(opening)?).stdout(output);
    // SAFETY: setsid is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    command.spawn().doing("start upslope in the background")
}

/// The program that a shell here would run for `name`.
pub fn which(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let found = search(name.as_ref(), std::env::var_os("PATH"), Path::new("."))?;
    std::path::absolute(found).ok()
}

/// The job's program, by the job's own PATH and folder.
pub(super) fn locate(job: &Job, cwd: &Path) -> Result<PathBuf> {
    let path = match job.env.iter().rfind(|(name, _)| name == "PATH") {
        Some((_, value)) => value.clone(),
        None => std::env::var_os("PATH"),
    };
    search(&job.program, path, cwd).ok_or_else(|| {
        Error::failed(format!("cannot run {}: no such program", job.program.display()))
            .fix("install it, and check that it is executable and on the PATH")
    })
}

fn search(name: &OsStr, path: Option<OsString>, cwd: &Path) -> Option<PathBuf> {
    let runnable = |file: &PathBuf| {
        file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
    };
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(cwd.join(name)).filter(runnable);
    }
    let path = path.unwrap_or_else(|| "/usr/bin:/bin".into());
    std::env::split_paths(&path).map(|folder| cwd.join(folder).join(name)).find(runnable)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn jobs_still_run_after_the_binary_is_replaced() {
        let run = async |job| crate::process::capture(job, &Default::default()).await.unwrap();
        let shell = |command| Job::shell(command, ".", std::time::Duration::from_secs(120));
        if let Some(copy) = std::env::var_os("RUNNING_COPY") {
            std::fs::remove_file(&copy).unwrap();
            std::fs::write(&copy, "another version").unwrap();
            return assert_eq!(run(shell("echo still")).await.out, "still\n");
        }
        let folder = tempfile::tempdir().unwrap();
        let job = shell(r#"cp "$ORIGINAL" "$RUNNING_COPY" && "$RUNNING_COPY" binary_is_replaced"#)
            .env("ORIGINAL", std::env::current_exe().unwrap())
            .env("RUNNING_COPY", folder.path().join("copy"));
        let ran = run(job).await;
        assert!(ran.out.contains("ok. 1 passed"), "{ran:?}");
    }
}
