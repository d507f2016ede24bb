//! The whole command, with and without a terminal.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Outcome, Project, UPSLOPE, is_alive, wait_until};
use crate::viewer::{held, release};

#[test]
fn without_a_climb_or_a_terminal_it_says_what_to_do() {
    let project = Project::proposing(&["11"], "");
    project.upslope(&["watch"]).exits(1).says("no climb");
    project.run();
    project.upslope(&["watch"]).exits(2).says("needs a terminal").says("upslope status");
}

/// A server of the test's own.
struct Tmux<'a>(&'a Project);

impl Tmux<'_> {
    fn run(&self, args: &[&str]) -> Outcome {
        let socket = self.0.out.join("tmux");
        let own = ["-u", "-f", "/dev/null", "-S", socket.to_str().unwrap()];
        self.0.outcome("tmux", &[&own, args].concat())
    }

    #[track_caller]
    fn sees(&self, words: &str) {
        wait_until(words, || self.run(&["capture-pane", "-p"]).stdout.contains(words));
    }

    /// Starts `watch` in a new window, and returns its process id.
    fn watch(&self, first: &str) -> String {
        let script = self.0.script(
            "window.sh",
            &format!(
                "{first}\nbefore=$(stty -g)\n\
                 sh -c 'echo $$ > \"$OUT/pid\"; exec \"$0\" watch' '{UPSLOPE}'\n\
                 echo \"status $?, $([ \"$before\" = \"$(stty -g)\" ] && echo restored)\"\nread line"
            ),
        );
        self.run(&["new-window", &script]).exits(0);
        self.sees("cycle 1: asking");
        self.0.noted("pid")
    }

    #[track_caller]
    fn is_restored(&self) {
        self.sees("status 0, restored");
        self.sees("The climb goes on");
        let modes = self.run(&["display", "-p", "#{alternate_on} #{cursor_flag}"]);
        assert_eq!(modes.stdout, "0 1\n");
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn every_way_of_leaving_spares_the_climb_and_the_terminal() {
    let project = Project::new();
    project.plan("cycles: 9\nagents: 1").agent(&format!("{}\necho 11 > value.txt", held("go")));
    let climb = project.spawn(&["run"]);
    wait_until("the climb begins", || !project.status().is_null());
    let tmux = Tmux(&project);
    tmux.run(&["new-session", "-d", "-x", "80", "-y", "24", "cat"]).exits(0);

    for key in ["q", "C-c"] {
        tmux.watch("");
        tmux.run(&["send-keys", key]).exits(0);
        tmux.is_restored();
    }
    let pid = Pid::from_raw(tmux.watch("").trim().parse().unwrap()).unwrap();
    kill_process(pid, Signal::TERM).unwrap();
    tmux.is_restored();

    // A shell that outlives its terminal passes on no hangup.
    for first in ["", "trap '' HUP"] {
        let pid = tmux.watch(first);
        tmux.run(&["kill-window"]).exits(0);
        wait_until("watch ends with its terminal", || !is_alive(&pid));
    }
    assert_eq!(project.status()["state"], "running");

    tmux.watch("");
    tmux.run(&["send-keys", "x", "y"]).exits(0);
    tmux.sees("stopping");
    release(&project, "go");
    climb.finish().exits(0);
    tmux.sees("10 → 11");
    tmux.sees("stopped as asked");
}
