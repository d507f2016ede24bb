//! Keeps a laptop from going to sleep while it climbs.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use super::which;

/// Holds off sleep until it is dropped or upslope ends.
#[derive(Debug)]
pub struct Awake(Option<Child>);

/// Asks the system to stay awake, where it has a way to be asked.
pub fn stay_awake() -> Awake {
    let inhibitors: [(&str, &[&str]); 2] = [
        ("caffeinate", &["-i", "-s"]),
        ("systemd-inhibit", &["--what=idle:sleep", "--who=upslope", "--why=A climb is running"]),
    ];
    let Some((program, options)) =
        inhibitors.into_iter().find_map(|(name, options)| Some((which(name)?, options)))
    else {
        return Awake(None);
    };
    // `cat` ends when its input closes, which it does however upslope ends.
    let mut command = Command::new(&program);
    command.args(options).arg("cat").current_dir("/").process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let child = command.spawn();
    Awake(child.inspect_err(|e| tracing::warn!("cannot run {}: {e}", program.display())).ok())
}

impl Drop for Awake {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            drop(child.stdin.take());
            std::thread::spawn(move || child.wait());
        }
    }
}
