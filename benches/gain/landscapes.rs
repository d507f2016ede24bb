//! Landscapes on which a change's worth depends on the others. Heights are in units of a mean change.

use fastrand::Rng;

use crate::sim::driver::Sites;
use crate::sim::{normal, propose};

pub trait Landscape {
    fn height(&self, sites: Sites) -> f64;
    /// The sites after one edit. A bold one begins another way of doing things.
    fn edit(&self, sites: Sites, is_bold: bool, rng: &mut Rng) -> Sites;
}

pub type Maker = fn(&mut Rng) -> Box<dyn Landscape>;

/// Most of the gain lies beyond valleys. The target is for these.
pub const WITH_VALLEYS: [(&str, Maker); 2] = [
    ("Valleys of 2 to 5 steps, 48 small edits", |rng| Groundwork::draw(rng, 2, 48)),
    ("Valleys of 3 to 5 steps, 24 small edits", |rng| Groundwork::draw(rng, 3, 24)),
];

/// Rugged too, but a step down gives no hint of the way on.
pub const WITHOUT_HINTS: [(&str, Maker); 2] =
    [("Eight designs to polish", Designs::draw), ("NK, with N = 16 and K = 4", Nk::draw)];

/// The share of an agent's edits that are bold when nobody asks for it.
const BOLD: f64 = 0.15;

fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

fn sum_of(worths: &[f64], sites: Sites) -> f64 {
    worths.iter().zip(0..).filter(|(_, site)| sites >> site & 1 == 1).map(|(worth, _)| worth).sum()
}

/// Small edits of the usual mix, and 16 reworks of up to five steps. Each step but the last
/// loses. For half of the reworks the last wins that back, with as much again as the steps would
/// have gained had each been a good change; the rest are dead ends.
struct Groundwork {
    small: Vec<f64>,
    /// For each rework, the height after each step.
    reworks: Vec<Vec<f64>>,
}

impl Groundwork {
    const MOST_SMALL: usize = 48;
    const LONGEST: usize = 5;
    /// How often an agent that finds a rework half done goes on with it.
    const GOES_ON: f64 = 0.7;

    fn draw(rng: &mut Rng, shortest: usize, small_edits: usize) -> Box<dyn Landscape> {
        let small = (0..small_edits).map(|_| propose(rng, 1.0)).collect();
        let rework = |_| {
            let (steps, mut heights) = (rng.usize(shortest..=Self::LONGEST), vec![0.0]);
            for step in 0..steps {
                heights.push(heights[step] - exponential(rng));
            }
            if rng.bool() {
                heights[steps] = (0..steps).map(|_| exponential(rng)).sum();
            }
            heights
        };
        Box::new(Groundwork { small, reworks: (0..16).map(rework).collect() })
    }

    fn first_site(rework: usize) -> usize {
        Self::MOST_SMALL + rework * Self::LONGEST
    }

    fn steps_done(sites: Sites, rework: usize) -> usize {
        (sites >> Self::first_site(rework)).trailing_ones().min(Self::LONGEST as u32) as usize
    }
}

impl Landscape for Groundwork {
    fn height(&self, sites: Sites) -> f64 {
        let reworks = self.reworks.iter().enumerate();
        sum_of(&self.small, sites)
            + reworks.map(|(index, heights)| heights[Self::steps_done(sites, index)]).sum::<f64>()
    }

    fn edit(&self, sites: Sites, is_bold: bool, rng: &mut Rng) -> Sites {
        let done = |rework: &usize| Self::steps_done(sites, *rework);
        let open = (0..self.reworks.len()).filter(|one| done(one) + 1 < self.reworks[*one].len());
        let (begun, untouched): (Vec<_>, Vec<_>) = open.partition(|one| done(one) > 0);
        let rework = match () {
            () if !is_bold && !begun.is_empty() && rng.f64() < Self::GOES_ON => rng.choice(begun),
            () if is_bold || rng.f64() < BOLD => rng.choice(untouched),
            () => None,
        };
        let site = rework.map(|one| Self::first_site(one) + done(&one));
        sites ^ 1 << site.unwrap_or_else(|| rng.usize(..self.small.len()))
    }
}

/// Eight designs, the start's among them, whose first drafts differ with an sd of two changes. Each
/// has 15 small edits of its own, of which a third help. A rewrite loses the old design's edits.
struct Designs {
    drafts: Vec<f64>,
    edits: Vec<Vec<f64>>,
}

impl Designs {
    const COUNT: usize = 8;
    const EDITS: usize = 15;

    fn draw(rng: &mut Rng) -> Box<dyn Landscape> {
        let drafts = (0..Self::COUNT).map(|_| 2.0 * normal(rng)).collect();
        let mut edit = |_| exponential(rng) * if rng.u8(..3) == 0 { 1.0 } else { -1.0 };
        let edits = (0..Self::COUNT).map(|_| (0..Self::EDITS).map(&mut edit).collect()).collect();
        Box::new(Designs { drafts, edits })
    }

    /// The lowest three sites choose the design.
    fn in_use(sites: Sites) -> (usize, usize) {
        let design = sites as usize % Self::COUNT;
        (design, 3 + design * Self::EDITS)
    }
}

impl Landscape for Designs {
    fn height(&self, sites: Sites) -> f64 {
        let (design, first) = Self::in_use(sites);
        self.drafts[design] + sum_of(&self.edits[design], sites >> first)
    }

    fn edit(&self, sites: Sites, is_bold: bool, rng: &mut Rng) -> Sites {
        let (design, first) = Self::in_use(sites);
        match is_bold || rng.f64() < BOLD {
            true => ((design + rng.usize(1..Self::COUNT)) % Self::COUNT) as Sites,
            false => sites ^ 1 << (first + rng.usize(..Self::EDITS)),
        }
    }
}

/// Kauffman's model: 16 sites, each worth a draw that depends on itself and the next four. No valley
/// here leads anywhere in particular. A bold edit changes three sites.
struct Nk {
    worths: Vec<Vec<f64>>,
}

impl Nk {
    const N: usize = 16;
    const K: usize = 4;

    fn draw(rng: &mut Rng) -> Box<dyn Landscape> {
        let table = |_| (0..2 << Self::K).map(|_| 0.4 * normal(rng)).collect();
        Box::new(Nk { worths: (0..Self::N).map(table).collect() })
    }
}

impl Landscape for Nk {
    fn height(&self, sites: Sites) -> f64 {
        let ring = sites | sites << Self::N;
        self.worths
            .iter()
            .zip(0..)
            .map(|(table, at)| table[(ring >> at) as usize % table.len()])
            .sum()
    }

    fn edit(&self, sites: Sites, is_bold: bool, rng: &mut Rng) -> Sites {
        let count = if is_bold || rng.f64() < BOLD { 3 } else { 1 };
        rng.choose_multiple(0..Self::N, count).into_iter().fold(sites, |sites, at| sites ^ 1 << at)
    }
}
