//! How much memory the real binary takes for a log. The benchmark uses this too.

use std::path::Path;
use std::process::{Command, Stdio};

const MEGABYTE: f64 = (1 << 20) as f64;

pub fn file_megabytes(log: &Path) -> f64 {
    log.metadata().expect("the log is there").len() as f64 / MEGABYTE
}

/// The peak resident size of `upslope ARGS LOG`, as the kernel counted it.
#[expect(clippy::zombie_processes, reason = "wait4 reaps it, and gives its usage")]
pub fn megabytes(args: &[&str], log: &Path) -> f64 {
    let mut command = Command::new(env!("CARGO_BIN_EXE_upslope"));
    command.current_dir(log.parent().expect("the log is in a folder")).stdout(Stdio::null());
    let child = command.args(args).arg(log).spawn().expect("upslope starts");
    // SAFETY: `rusage` is plain numbers, and both pointers are to locals that outlive the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (-1, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        (status, usage)
    };
    assert_eq!(status, 0, "upslope {args:?} failed");
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    usage.ru_maxrss as f64 * unit / MEGABYTE
}
