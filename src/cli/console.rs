//! Printing. Progress is a bar on a terminal, and plain lines elsewhere.

use std::io::{ErrorKind, IsTerminal};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::outbox;
use crate::driver::{Notice, Observer, held};
use crate::error::{Doing, Result};
use crate::journal::{Cycle, Status};
use crate::plan::Plan;
use crate::text;

pub(super) struct Console {
    bar: ProgressBar,
    metric: String,
    cycles: Mutex<Option<u32>>,
}

impl Console {
    /// `counts` is whether cycles are to come.
    pub(super) fn new(plan: &Plan, counts: bool) -> Arc<Console> {
        outbox::open();
        let cycles = plan.target.as_ref().and_then(|target| target.cycles).filter(|_| counts);
        let template = match cycles {
            Some(_) => "{spinner:.green} {bar:20.green/dim} {pos}/{len} {elapsed} {wide_msg}",
            None => "{spinner:.green} {elapsed} {wide_msg}",
        };
        let style = ProgressStyle::with_template(template).expect("a valid template");
        let bar =
            ProgressBar::with_draw_target(cycles.map(u64::from), ProgressDrawTarget::stdout());
        bar.set_style(style);
        if std::io::stdout().is_terminal() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        let metric = plan.target.as_ref().map(|target| target.metric.clone()).unwrap_or_default();
        Arc::new(Console { bar, metric, cycles: Mutex::new(cycles) })
    }

    /// A climb that goes on from a pushed one has more cycles than its plan says.
    pub(super) fn count_to(&self, cycles: u32) {
        if let Some(planned) = &mut *held(&self.cycles) {
            *planned = cycles;
            self.with_bar(move |bar| bar.set_length(cycles.into()));
        }
    }

    pub(super) fn observer(self: &Arc<Self>) -> Observer {
        let console = self.clone();
        Arc::new(move |notice| console.show(notice))
    }

    pub(super) fn say(&self, line: &str) {
        self.above_bar(std::io::stdout(), line);
    }

    pub(super) fn finish(&self) {
        self.with_bar(ProgressBar::finish_and_clear);
    }

    fn above_bar(&self, stream: impl AsFd + Send + 'static, line: &str) {
        let line = line.to_owned();
        self.with_bar(move |bar| bar.suspend(|| write_now(stream, &line)));
    }

    /// The bar is locked while it is drawn, so only the outbox's thread may touch it.
    fn with_bar(&self, change: impl FnOnce(&ProgressBar) + Send + 'static) {
        let bar = self.bar.clone();
        send_regardless(move || change(&bar));
    }

    fn show(&self, notice: Notice) {
        match notice {
            Notice::Info(line) => self.say(&line),
            Notice::Warning(line) => self.above_bar(std::io::stderr(), &format!("warning: {line}")),
            Notice::Row(cycle) => self.say(&self.row(&cycle)),
            Notice::Progress(done, now) => {
                let bar = self.bar.clone();
                outbox::send_progress(move || {
                    bar.set_position(done.into());
                    bar.set_message(text::one_line(&now, 200));
                    Ok(())
                });
            }
        }
    }

    fn row(&self, cycle: &Cycle) -> String {
        let digits = if cycle.noise == Some(0.0) { 10 } else { 5 };
        let value = cycle.metric.map(|value| text::figure(value, digits)).unwrap_or_default();
        if cycle.status == Status::Baseline {
            let noise = match cycle.noise.filter(|noise| *noise > 0.0) {
                Some(noise) => format!("one run varies by about {}", text::figure(noise, 2)),
                None => "all the same".to_owned(),
            };
            let runs = text::count(cycle.runs as usize, "run");
            return format!("Baseline: {}={value} ({runs}, {noise})", self.metric);
        }
        let total = held(&self.cycles).map(|cycles| format!("/{cycles}")).unwrap_or_default();
        let number = format!("{}{total}", cycle.number);
        // The interval is in the log; here it would push the description off the screen.
        let reason = text::one_line(&format!("{:#}", cycle.reason), 300);
        let (status, description) = (cycle.status.as_str(), text::head(&cycle.description, 100));
        format!("{number:>7}  {status:<9} {value:<9} {description}  [{}]", text::head(&reason, 160))
    }
}

impl Drop for Console {
    /// The last handle of a bar draws it as it goes.
    fn drop(&mut self) {
        let bar = std::mem::replace(&mut self.bar, ProgressBar::hidden());
        send_regardless(move || drop(bar));
    }
}

pub(super) fn write_line(stream: impl AsFd + Send + 'static, line: &str) {
    let line = line.to_owned();
    send_regardless(move || write_now(stream, &line));
}

fn send_regardless(printing: impl FnOnce() + Send + 'static) {
    let sent = outbox::send(move || {
        printing();
        Ok(())
    });
    sent.expect("this printing cannot fail");
}

/// A closed terminal must not end the climb, and the journal has everything.
fn write_now(stream: impl AsFd, line: &str) {
    if let Err(error) = outbox::write_all(stream, format!("{}\n", text::inert(line)).as_bytes()) {
        tracing::debug!("cannot print: {error}");
    }
}

/// A reader that has had enough, such as `head`, is no failure.
pub(super) fn print(text: &str) -> Result<()> {
    let text = text.to_owned();
    outbox::send(move || match outbox::write_all(std::io::stdout(), text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.doing("write to standard output"),
    })
}
