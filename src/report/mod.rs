//! Log readers, the summary and the charts. Everything here works from a log alone.

mod analysis;
mod compare;
mod digest;
mod json;
mod log;
mod markdown;
mod page;
mod plot;
mod read;
mod terminal;

pub use compare::comparison_text;
pub use digest::{Verdict, headline, signed, verdict};
pub use json::summary_json;
pub use log::{Fresh, Log, Mark, Noise, Row, Segment, Status};
pub use markdown::{comparison_markdown, summary_markdown};
pub use page::{Detail, Details, chart_svg, page_html};
pub use plot::{Plot, Point};
pub use read::{Hints, parse, read};
pub use terminal::{chart_text, clip, summary_text, wrap};
