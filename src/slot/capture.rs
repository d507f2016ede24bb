//! Takes in a command's output as it comes, in bounded memory.

use std::time::{Duration, Instant};

use super::{Order, Ran};
use crate::error::Result;
use crate::metric::{MetricReader, NanWatch};
use crate::plan::Target;
use crate::process::{End, Finished, Tail};
use crate::secrets::Secrets;
use crate::text;

const OUTPUT_KEPT: usize = 32 << 10;
/// Fewer may be a few skipped steps, however long they take.
const FEWEST_NANS: u32 = 5;

pub(super) struct Capture<'a> {
    tail: Tail,
    reader: Option<MetricReader>,
    secrets: &'a Secrets,
    progress: &'a (dyn Fn(&str) + Send + Sync),
    last_told: Option<Instant>,
    seed: u32,
    nans: Option<NanWatch>,
    /// When the metric last turned to NaN.
    turned_at: Instant,
}

impl<'a> Capture<'a> {
    pub(super) fn new(order: &Order<'a>, secrets: &'a Secrets) -> Result<Capture<'a>> {
        let reader = |target: &Target| {
            let watched: Vec<_> = target.require.iter().map(|limit| limit.name.clone()).collect();
            MetricReader::new(&target.metric, target.pattern.as_deref(), &watched)
                .map(|reader| reader.choosing(&target.cases))
        };
        let (tail, reader) = (Tail::new(OUTPUT_KEPT), order.reads.map(reader).transpose()?);
        let watch = |target: &Target| NanWatch::new(&target.metric, target.pattern.as_deref());
        Ok(Capture {
            nans: order.reads.map(watch).transpose()?,
            turned_at: Instant::now(),
            tail,
            reader,
            secrets,
            progress: order.progress,
            last_told: None,
            seed: order.seeding.seed,
        })
    }

    pub(super) fn take(&mut self, bytes: &[u8]) {
        self.tail.push(bytes);
        self.reader.iter_mut().for_each(|reader| reader.feed(bytes));
        if let Some(nans) = &mut self.nans {
            let turns = nans.turns;
            nans.feed(bytes);
            if nans.turns != turns {
                self.turned_at = Instant::now();
            }
        }
        if self.last_told.is_none_or(|told| told.elapsed() > Duration::from_millis(50)) {
            self.last_told = Some(Instant::now());
            // A secret can come in two pieces, so both ends are masked as the cuts that they are.
            let end = self.secrets.mask(&format!("…{}…", text::inert(&self.tail.latest(2000))));
            end.trim_matches('…')
                .rsplit('\n')
                .filter(|line| !line.trim().is_empty())
                .take(1)
                .for_each(self.progress);
        }
    }

    pub(super) fn has_been_nan_for(&self, patience: Duration) -> bool {
        self.nans.as_ref().is_some_and(|nans| nans.in_a_row >= FEWEST_NANS)
            && self.turned_at.elapsed() >= patience
    }

    /// For a run that was cancelled since it `has_been_nan_for` too long.
    pub(super) fn finish_early(self, finished: Finished, place: String) -> Ran {
        let prints = self.nans.as_ref().map_or(0, |nans| nans.in_a_row);
        let cause = format!("ended early, since the metric was NaN {prints} times in a row");
        let end = End::Signalled(libc::SIGTERM);
        Ran { cause: Some(cause), ..self.finish(Finished { end, ..finished }, place) }
    }

    pub(super) fn finish(self, Finished { end, elapsed }: Finished, place: String) -> Ran {
        let output = self.secrets.mask(&text::inert(&self.tail.text()));
        let mut printed = self.reader.map(MetricReader::finish);
        if let Some(printed) = &mut printed {
            printed.values.retain(|name, value| !self.secrets.is_among(name, &value.to_string()));
            printed.mask_lines(|text| self.secrets.mask(text));
        }
        Ran {
            end,
            seconds: elapsed.as_secs_f64(),
            seed: self.seed,
            place,
            output,
            printed,
            rewrote: Vec::new(),
            printed_nan: self.nans.is_some_and(|nans| nans.turns > 0),
            cause: None,
        }
    }
}
