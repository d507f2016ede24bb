//! Takes in a command's output as it comes, in bounded memory.

use std::time::{Duration, Instant};

use super::{Order, Ran};
use crate::error::Result;
use crate::metric::MetricReader;
use crate::plan::Target;
use crate::process::{Finished, Tail};
use crate::secrets::Secrets;
use crate::text;

const OUTPUT_KEPT: usize = 32 << 10;

pub(super) struct Capture<'a> {
    tail: Tail,
    reader: Option<MetricReader>,
    secrets: &'a Secrets,
    progress: &'a (dyn Fn(&str) + Send + Sync),
    last_told: Option<Instant>,
    seed: u32,
}

impl<'a> Capture<'a> {
    pub(super) fn new(order: &Order<'a>, secrets: &'a Secrets) -> Result<Capture<'a>> {
        let reader = |target: &Target| {
            let watched: Vec<_> = target.require.iter().map(|limit| limit.name.clone()).collect();
            MetricReader::new(&target.metric, target.pattern.as_deref(), &watched)
                .map(|reader| reader.choosing(&target.cases))
        };
        let (tail, reader) = (Tail::new(OUTPUT_KEPT), order.reads.map(reader).transpose()?);
        Ok(Capture {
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
        }
    }
}
