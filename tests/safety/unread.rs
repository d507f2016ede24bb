//! Output that nobody reads, as under a pager, Ctrl-S or a stalled link, holds nothing up.

use std::io::{PipeReader, Read, Write};
use std::process::Child;

use rustix::io::ioctl_fionbio;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, UPSLOPE, wait_until};

struct Unread {
    child: Child,
    reader: PipeReader,
}

impl Unread {
    /// `upslope run` into a pipe that is full already.
    fn run(project: &Project, blocks: bool) -> Unread {
        let (reader, mut writer) = std::io::pipe().unwrap();
        ioctl_fionbio(&writer, true).unwrap();
        while writer.write(b".").is_ok() {}
        ioctl_fionbio(&writer, !blocks).unwrap();
        let mut command = project.command(UPSLOPE, &["run"]);
        let child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        Unread { child, reader }
    }

    fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    fn exit_status(&mut self) -> Option<i32> {
        wait_until("upslope ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn finished(blocks: bool) -> (Project, Unread) {
    let project = Project::proposing(&["11", "9", "12"], "");
    let unread = Unread::run(&project, blocks);
    wait_until("the climb ends", || project.status()["state"] == "finished");
    (project, unread)
}

#[test]
fn the_climb_ends_and_a_late_reader_gets_every_line() {
    for blocks in [true, false] {
        let (project, mut unread) = finished(blocks);
        // The climb's lock is free again.
        project.upslope(&["kill"]).exits(0);
        let mut said = String::new();
        unread.reader.read_to_string(&mut said).unwrap();
        let parts = ["Baseline", "set 11", "set 9", "set 12", "Finished", "Branch"];
        assert!(parts.map(|part| said.find(part).expect(part)).is_sorted(), "{said}");
        assert_eq!(unread.exit_status(), Some(0));
    }
}

#[test]
fn a_signal_ends_the_wait_for_a_reader() {
    let (_project, mut unread) = finished(true);
    unread.terminate();
    assert!(unread.exit_status().is_some());
}

#[test]
fn kill_and_a_signal_end_a_climb_under_way() {
    for by_signal in [false, true] {
        let project = Project::new();
        project.agent("echo yes > \"$OUT/asked\"; sleep 600").plan("");
        let mut unread = Unread::run(&project, true);
        wait_until("the agent is asked", || !project.noted("asked").is_empty());
        match by_signal {
            true => unread.terminate(),
            false => drop(project.upslope(&["kill"]).exits(0)),
        }
        assert_eq!(unread.exit_status(), Some(if by_signal { 130 } else { 0 }));
    }
}
