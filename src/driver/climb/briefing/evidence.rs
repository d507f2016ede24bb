//! What the version that an agent starts from printed.

use minijinja::{Value, context};

use super::condense;
use crate::driver::climb::Climb;
use crate::error::Result;
use crate::files;
use crate::journal::{Layout, Parent};
use crate::metric::MetricReader;

const MOST_OUTPUT: usize = 2500;

pub(super) fn of(climb: &Climb, parent: &Parent) -> Result<Value> {
    let output = files::read_text(&climb.session.home.output(parent.cycle))?.unwrap_or_default();
    let mut reader = MetricReader::new(&climb.target.metric, climb.target.pattern.as_deref(), &[])?;
    reader.feed(output.as_bytes());
    // Only the ends of a long output are stored, and then the baseline's line shows its kind.
    let own = Layout::learn(&reader.finish()).ok().and_then(|layout| layout.line());
    let metric_line = own.or(climb.facts.layout.line()).unwrap_or_default();
    Ok(
        context! { best_output => condense::output(&output, MOST_OUTPUT, &metric_line), metric_line },
    )
}
