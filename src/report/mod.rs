//! Views of a climb: the summary, the page and the charts. Each works from a `Log`, which comes
//! from a climb's journal or from `import`.

mod beside;
mod cases;
mod climb;
mod compare;
mod digest;
mod json;
mod leaps;
mod log;
mod markdown;
mod page;
mod plot;
mod repeat;
mod rows;
mod terminal;

pub use beside::{cases_of_cycle, cases_so_far, indented};
pub use climb::{is_of_climb, of_climb, shown};
pub use compare::comparison_text;
pub use digest::{Trust, headline, signed, verdict};
pub use json::summary_json;
pub use log::{Log, Mark, Metric, NoiseBand, RowStatus, Segment};
pub use markdown::{comparison_markdown, summary_markdown};
pub use page::{Detail, Handover, Next, chart_svg, page_html};
pub use plot::Plot;
pub use repeat::Repeat;
pub use rows::{Fresh, LogRow, Rows};
pub use terminal::{chart_text, clip, summary_text, wrap};
