//! A reviewer reads every byte of a diff. A long one comes in parts, and each must be approved.

use crate::agent::Reply;
use crate::driver::{Activity, Copies, Request};
use crate::error::Result;
use crate::journal::Review;
use crate::plan::AgentSpec;

const LONGEST_PART: usize = 120_000;
/// For each of the changes that a diff holds.
const MOST_PARTS: usize = 10;

impl Copies {
    /// With the last reply; none when the session is to end rather than wait. `request` is given a
    /// part, its number from 1, and how many there are.
    pub async fn review(
        &self,
        reviewer: &AgentSpec,
        diff: &str,
        changes: usize,
        request: impl Fn(&str, usize, usize) -> Result<Request>,
        activity: &Activity,
    ) -> Result<Option<(Review, Reply)>> {
        let (parts, most, mut last) = (parts_of(diff), MOST_PARTS * changes, Reply::default());
        if parts.len() > most {
            return Ok(Some((Review::TooLarge { kilobytes: most * LONGEST_PART / 1000 }, last)));
        }
        let copy = self.for_agent().await?;
        for (number, part) in (1..).zip(&parts) {
            let request = request(part, number, parts.len())?;
            let reply = self.session.insist(reviewer, &request, &copy, activity).await?;
            let Some(reply) = reply else { return Ok(None) };
            match reply.verdict() {
                Some(verdict) if verdict.approve => last = reply,
                Some(verdict) => return Ok(Some((Review::Rejected(verdict.reason), reply))),
                None => return Ok(Some((Review::Silent, reply))),
            }
        }
        Ok(Some((Review::Approved, last)))
    }
}

/// Parts that each fit a prompt, cut between lines where they can be. A part that starts within
/// a file is headed by that file's name.
fn parts_of(diff: &str) -> Vec<String> {
    let (mut parts, mut from) = (Vec::new(), 0);
    while from < diff.len() || parts.is_empty() {
        let most = diff.floor_char_boundary(from + LONGEST_PART);
        let line_end = diff[from..most].rfind('\n').filter(|at| *at > LONGEST_PART / 2);
        let to = line_end.filter(|_| most < diff.len()).map_or(most, |at| from + at + 1);
        let file = diff[..from].lines().rfind(|line| line.starts_with("diff --git "));
        let heading = file.map(|file| format!("{file} (continued)\n")).unwrap_or_default();
        parts.push(heading + diff[from..to].trim_end_matches('\n'));
        from = to;
    }
    parts
}
