//! Finds the blocks of a Markdown plan.
//!
//! A Markdown parser says where headings, code and comments are. Values come from the raw lines,
//! because a command's `*`, `_` and `\` are not markup.

mod block;
mod label;
mod outline;
mod value;

use super::entry::{Origin, Sheet};
use super::keys::Section;
use crate::error::{Error, Result};
use block::Block;
use outline::Line;

/// How strong a file's claim to be the folder's plan is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PlanClaim {
    /// It only has a block inside a code fence, as a README might.
    Shown,
    Own,
}

pub(super) fn standing(text: &str) -> Option<PlanClaim> {
    let text = unix_lines(text);
    let blocks = blocks("", &outline::lines(&text));
    let filled = blocks.iter().filter(|block| !block.is_empty());
    filled.map(|block| if block.shown { PlanClaim::Shown } else { PlanClaim::Own }).max()
}

pub(super) fn prose(text: &str) -> String {
    let text = unix_lines(text);
    let lines = outline::lines(&text);
    without(&lines, &blocks("", &lines))
}

pub(super) fn read(name: &str, text: &str) -> Result<Sheet> {
    let text = unix_lines(text);
    let lines = outline::lines(&text);
    let blocks = blocks(name, &lines);
    let prose = without(&lines, &blocks);
    let mut sheet = Sheet { name: Some(name.to_owned()), prose, ..Sheet::default() };
    for block in blocks {
        let origin = Origin::line(name, block.title, lines[block.title].text);
        if let Some((_, first)) = sheet.headings.iter().find(|(seen, _)| *seen == block.section) {
            let heading = block.section.heading();
            let error =
                Error::usage(format!("a second `{heading}` block; the first is on {first}"));
            return Err(
                origin.blame(error.fix("keep one, and move the other to a file of its own"))
            );
        }
        if let Some(fault) = block.fault {
            return Err(fault);
        }
        sheet.headings.push((block.section, origin));
        sheet.entries.extend(block.entries);
    }
    Ok(sheet)
}

fn unix_lines(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // A line copied from a terminal may bring its colour along.
    let plain =
        |line: &str| if line.starts_with('\x1b') { crate::text::inert(line) } else { line.into() };
    text.split_inclusive('\n').map(plain).collect()
}

/// The blocks that count. An example in a fence, or a heading with no keys, yields to a real one.
fn blocks(name: &str, lines: &[Line]) -> Vec<Block> {
    let titles = lines.iter().enumerate().filter_map(|(at, line)| Some((at, line.title?)));
    let mut blocks: Vec<Block> =
        titles.map(|(at, section)| block::read(name, lines, at, section)).collect();
    // Most `## Build` headings are a README's instructions.
    blocks.retain(|block| block.section == Section::Target || block.sets_up_a_build);
    let rank = |block: &Block| (!block.is_empty(), !block.shown);
    for section in [Section::Target, Section::Build] {
        let best = blocks.iter().filter(|block| block.section == section).map(rank).max();
        blocks.retain(|block| block.section != section || Some(rank(block)) == best);
    }
    blocks
}

fn without(lines: &[Line], blocks: &[Block]) -> String {
    let mut kept = vec![true; lines.len()];
    for block in blocks {
        block.taken.iter().for_each(|&at| kept[at] = false);
        // A fence that held nothing else goes too.
        if let Some(fence) = lines[block.title].fence.clone() {
            let bare = |at: usize| lines[at].text.trim_matches([' ', '\t']).is_empty();
            if (fence.start + 1..fence.end - 1).all(|at| !kept[at] || bare(at)) {
                kept[fence].fill(false);
            }
        }
    }
    let (mut prose, mut after_gap) = (String::new(), false);
    for (line, kept) in lines.iter().zip(kept) {
        let doubles_blank = after_gap && line.text.trim().is_empty() && prose.ends_with("\n\n");
        after_gap = !kept || doubles_blank;
        if !after_gap {
            prose.push_str(line.text);
            prose.push('\n');
        }
    }
    prose.trim().to_owned()
}
