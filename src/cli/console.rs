//! Printing. Progress is a bar on a terminal, and plain lines elsewhere.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::error::{Doing, Result};
use crate::journal::{Cycle, Status};
use crate::plan::Plan;
use crate::session::{Notice, Observer};
use crate::text;

pub struct Console {
    bar: ProgressBar,
    metric: String,
    cycles: Option<u32>,
}

impl Console {
    /// `counts` is whether cycles are to come.
    pub fn new(plan: &Plan, counts: bool) -> Arc<Console> {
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
        Arc::new(Console { bar, metric, cycles })
    }

    pub fn observer(self: &Arc<Self>) -> Observer {
        let console = self.clone();
        Arc::new(move |notice| console.show(notice))
    }

    pub fn say(&self, line: &str) {
        self.bar.suspend(|| write_line(std::io::stdout(), line));
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn show(&self, notice: Notice) {
        match notice {
            Notice::Info(line) => self.say(&line),
            Notice::Warning(line) => {
                self.bar.suspend(|| write_line(std::io::stderr(), &format!("warning: {line}")));
            }
            Notice::Row(cycle) => self.say(&self.row(&cycle)),
            Notice::Progress(done, now) => {
                self.bar.set_position(done.into());
                self.bar.set_message(text::one_line(&now, 200));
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
        let total = self.cycles.map(|cycles| format!("/{cycles}")).unwrap_or_default();
        let number = format!("{}{total}", cycle.number);
        // The interval is in the log; here it would push the description off the screen.
        let reason = cycle.reason.split_once("; 95% interval");
        let reason = reason.map_or(cycle.reason.clone(), |(short, _)| format!("{short})"));
        let (status, description) = (cycle.status.as_str(), text::head(&cycle.description, 100));
        format!("{number:>7}  {status:<9} {value:<9} {description}  [{}]", text::head(&reason, 160))
    }
}

/// A closed terminal must not end the climb, and the journal has everything.
pub fn write_line(mut stream: impl Write, line: &str) {
    if let Err(error) = writeln!(stream, "{}", text::inert(line)) {
        tracing::debug!("cannot print: {error}");
    }
}

/// A reader that has had enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.doing("write to standard output"),
    }
}
