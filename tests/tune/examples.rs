//! The examples run, respond to their knobs, and fail when their result is wrong.

use upslope::tuner::{SourceFile, Space};

use crate::example::Example;
use crate::proposals;

fn replaced(source: &SourceFile, old: &str, new: &str) -> SourceFile {
    assert!(source.text.contains(old), "no `{old}` in {}", source.path);
    SourceFile { path: source.path.clone(), text: source.text.replace(old, new) }
}

#[test]
fn every_example_has_the_knobs_that_it_marks() {
    for name in ["matmul", "mlp", "gpu-softmax"] {
        let source = Example::new(name).source();
        let marks = source.text.matches("tune:").count();
        assert!(marks > 0);
        assert_eq!(Space::read(&[source]).unwrap().len(), marks, "{name}");
    }
}

#[test]
fn the_matrix_kernel_is_correct_at_a_sample_of_settings() {
    let example = Example::new("matmul");
    for proposal in proposals(&Space::read(&[example.source()]).unwrap(), 12) {
        let gflops = example.run(&proposal.edits[0], 0);
        assert!(matches!(gflops, Ok(0.001..)), "{}: {gflops:?}", proposal.description);
    }
}

#[test]
fn a_matrix_kernel_that_skips_work_fails() {
    let example = Example::new("matmul");
    let lazy = replaced(&example.source(), "k < n; k += DEPTH", "k < n - 1; k += DEPTH");
    assert!(example.run(&lazy, 0).unwrap_err().contains("wrong result"));
}

#[test]
fn the_network_learns_and_its_loss_follows_the_seed() {
    let example = Example::new("mlp");
    let start = example.source();
    let loss = |source, seed| example.run(source, seed).unwrap();
    let first = loss(&start, 1);
    assert_eq!(first, loss(&start, 1));
    assert_ne!(first, loss(&start, 2));
    let tuned = replaced(&start, "LEARNING_RATE = 0.01", "LEARNING_RATE = 0.5");
    let tuned = replaced(&tuned, "INIT_SCALE = 1.0", "INIT_SCALE = 4.0");
    assert!(loss(&tuned, 1) < first / 2.0);
}

#[test]
fn a_network_that_diverges_fails() {
    let example = Example::new("mlp");
    let uphill = replaced(&example.source(), "-rate", "rate");
    assert!(example.run(&uphill, 0).unwrap_err().contains("diverged"));
}
