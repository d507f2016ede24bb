//! A climb without git or a judge: one run a setting, and a higher score is kept.

use upslope::tuner::{Setting, SourceFile, Space, Suggestion, Tried};

pub type Method = fn(&Space, &[Tried], &[Setting], u64) -> Option<Suggestion>;
pub const TUNER: Method = Space::propose;
pub const RANDOM: Method = Space::draw;

/// Returns the best file after `cycles`, and its setting.
pub fn climb(
    method: Method,
    mut best: SourceFile,
    cycles: usize,
    seed: u64,
    mut measure: impl FnMut(&SourceFile, &Setting) -> Option<f64>,
) -> (SourceFile, Setting) {
    let read =
        |source: &SourceFile| Space::read(std::slice::from_ref(source)).expect("valid markers");
    let mut space = read(&best);
    let mut best_score = measure(&best, &space.current());
    assert!(best_score.is_some(), "the baseline of {} failed", best.path);
    let mut history = vec![Tried { setting: space.current(), score: best_score, same_code: true }];
    for _ in 0..cycles {
        let Some(Suggestion { setting, mut edits, .. }) = method(&space, &history, &[], seed)
        else {
            break;
        };
        let score = measure(&edits[0], &setting);
        history.push(Tried { setting, score, same_code: true });
        if score > best_score {
            (best, best_score) = (edits.remove(0), score);
            space = read(&best);
        }
    }
    (best, space.current())
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}
