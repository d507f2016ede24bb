//! Marks the keeps that gain too much to be taken on trust.

use std::ops::Range;

use super::log::{Mark, RowStatus};
use super::rows::Rows;
use crate::judge::is_implausible;

impl Rows {
    pub fn mark_leaps(&mut self, range: Range<usize>) {
        let mut best = None;
        for index in range {
            let Some(value) = self.get(index).standing() else { continue };
            let is_leap = best.replace(value).is_some_and(|best| is_implausible(best, value));
            if is_leap && self.heads[index].status == RowStatus::Keep {
                self.heads[index].mark = Some(Mark::Leap);
            }
        }
    }
}
