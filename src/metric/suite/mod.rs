//! The output of benchmark tools into cases, and the cases into one figure.

mod case;
mod choose;
mod json;
mod learnt;
mod pattern;
mod row;
mod rows;
mod scan;
mod tools;

use case::Case;
pub(super) use choose::{Asked, CaseGlobs, Chosen};
pub use learnt::CasesChanged;
pub(super) use pattern::NamedCases;
pub(super) use scan::{Scanned, ToolScan};

/// The measure that a tool itself puts first, under the one name that all tools share.
const TIME: &str = "time";

/// The figure of a suite. Its cases must not differ in sign.
///
/// A case at zero, as with `0 allocs/op`, would hide all the others. So it counts as a half, or as
/// half of the least other case if that is below one.
pub fn geometric_mean(cases: impl IntoIterator<Item = f64>) -> f64 {
    let cases: Vec<f64> = cases.into_iter().collect();
    let Some(&first) = cases.iter().find(|case| **case != 0.0) else { return 0.0 };
    if cases.iter().all(|case| *case == first) {
        return first;
    }
    let sizes = || cases.iter().map(|case| case.abs());
    let zero = sizes().filter(|size| *size > 0.0).fold(1.0, f64::min) / 2.0;
    let logs: f64 = sizes().map(|size| if size > 0.0 { size } else { zero }.ln()).sum();
    let mean = (logs / cases.len() as f64).exp().copysign(first);
    // Without the dust of logarithms, 1 and 4 tie with 2 and 2.
    format!("{mean:.12e}").parse().expect("a float as Rust writes it")
}
