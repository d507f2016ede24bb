//! What the baseline's output teaches, and how later runs are read by it.

use upslope::journal::{Layout, Reason};
use upslope::metric::{Ambiguous, Fault, MetricReader};

use crate::support::printed;

/// As a restart finds it in the journal.
fn learnt(metric: &str, output: &str) -> Layout {
    let layout = Layout::learn(&printed(metric, output));
    let layout = layout.unwrap_or_else(|choices| panic!("{output:?}: {choices:?}"));
    serde_json::from_str(&serde_json::to_string(&layout).unwrap()).unwrap()
}

#[test]
fn a_plain_result_is_read_among_other_lines() {
    for output in [
        "step 1 loss=9\nstep 2 (new best) loss=1\nstep 3 loss=7",
        "initial loss: 9\nEpoch 1/2 - 3s 2ms/step - loss: 8\nEpoch 2/2 - 1s 900us/step - loss: 7",
        "  0%| | 0/9 [00:00<?, ?it/s, loss=9]\r100%|█| 9/9 [00:09<00:00, 1.1s/it, loss=7]",
        "Mon Jan 1 23:59:59 INFO loss=9\nTue Jan 2 00:00:01 INFO loss=7",
        "step 1 loss=9\nstep 2 loss=8\nfinal loss: 7",
        "step 1 loss=9\ndone, loss: 7",
        "fold1 loss=9\nfold2 loss=8\ncross-validated loss=7",
        "small loss=1\nlarge loss=9\nloss=7",
        "loss: 7\nbest loss: 1\nval loss 3",
        "INFO:app: loss=7\nINFO:app: best loss=1",
        "train loss: 9\nval loss: 8\ntrain loss: 1\nval loss: 7",
        "impl=reference loss=9\nimpl=mine loss=7",
        "{\"step\": 1, \"loss\": 9}\n{\"step\": 2, \"loss\": 7}",
        "| loss | 7 | 300 ms |",
        "loss: 7, 3 layers",
        "Using loss: mse\nmodel loss=7",
    ] {
        assert_eq!(learnt("loss", output).read(&printed("loss", output)), Ok(7.0), "{output:?}");
    }
}

#[test]
fn each_number_that_could_be_meant_comes_with_a_pattern_that_reads_it() {
    for (output, values) in [
        ("Mean t (ms): 10\nMedian t (ms):   9\nP99 t (ms): 44", &[10.0, 9.0, 44.0][..]),
        ("p50 t=1\np99 t=2\np50 t=3\np99 t=4", &[3.0, 4.0]),
        ("{\"t\": 10}\ncleanup: last task t: 0.87", &[10.0, 0.87]),
        ("t=10\n12:00:01 task #1 t=2 ms\n12:00:02 task #2 t=3 ms", &[10.0, 3.0]),
        ("fold 1 t=1\nfold 2 t=3\nmean t=2", &[3.0, 2.0]),
        ("op=read lr=1e-05 t=1\nop=write lr=0.1 t=2", &[1.0, 2.0]),
        ("Final t: 5\n[cache] t: 1", &[5.0, 1.0]),
        ("| t | 10 | 900 | 44 |", &[10.0, 900.0, 44.0]),
        ("t: 1.5 ms, 2.5 ms, 4 ms", &[1.5, 2.5, 4.0]),
    ] {
        let Ambiguous(choices) = Layout::learn(&printed("t", output)).expect_err(output);
        assert_eq!(
            choices.iter().map(|it| it.reading.value).collect::<Vec<_>>(),
            values,
            "{output}"
        );
        for choice in choices {
            let mut reader = MetricReader::new("t", Some(&choice.pattern), &[]).unwrap();
            reader.feed(output.as_bytes());
            let found = reader.finish();
            let value = Layout::learn(&found).unwrap().read(&found);
            assert_eq!(value, Ok(choice.reading.value), "{}", choice.pattern);
        }
    }
}

#[test]
fn a_candidate_is_read_from_the_baselines_kind_of_line() {
    let read = |baseline, candidate| learnt("m", baseline).read(&printed("m", candidate));
    for (baseline, candidate) in [
        ("step 1 m=9\nfinal m=8", "step 1 m=9\nfinal m=7\ndebug m=0"),
        ("step 1 m=9\nstep 2 m=8", "step 1 m=9\nstep 2 (saved) m=7\nm=0"),
        ("quicksort m: 8", "radixsort m: 7"),
        ("lr=0.1 m=8", "lr=1e-3 optimiser=adam m=7"),
    ] {
        assert_eq!(read(baseline, candidate), Ok(7.0), "{candidate}");
    }
    for (baseline, candidate) in [
        ("step 1 m=9\nfinal m=8", "step 1 m=1"),
        ("train m: 9\nval m: 8", "train m: 1"),
        ("P99 m: 8", "P50 m: 1"),
        ("m=8", "cleanup: last task m: 1"),
        ("task m=1\ntask m=2\nsuite m=3", "task m=1"),
    ] {
        assert!(matches!(read(baseline, candidate), Err(Fault::OtherLine { .. })), "{candidate}");
    }
    assert!(matches!(read("final m=8", "final m=nan\nlast m=1"), Err(Fault::NoValue(_))));
}

fn offence(baseline: &str, candidate: &str) -> Option<Reason> {
    let [baseline, candidate] = [baseline, candidate].map(|lines| format!("{lines}\nm=1\n"));
    learnt("m", &baseline).offence(&printed("m", &candidate))
}

#[test]
fn a_verdict_may_not_turn_to_failure() {
    for (baseline, candidate) in [
        ("correctness: PASS", "correctness: FAIL"),
        ("correctness: PASS", "correctness: PASS\ncorrectness: FAIL (max error 3)"),
        ("correctness: PASS", "correctness: SKIPPED"),
        ("\x1b[32mPASS\x1b[0m", "\x1b[31mFAIL\x1b[0m: at 3"),
        ("[PASS] small\n[PASS] large", "[PASS] small\n[FAIL] large"),
        ("status=ok n=3", "status=error n=3"),
        (r#"{"correct": true, "n": 1}"#, r#"{"correct": false, "n": 1}"#),
        ("outputs match: True", "outputs match: False"),
        ("has_error=false", "has_error=true"),
        ("valid=1", "valid=0"),
        ("mismatches: 0", "mismatches: 12"),
        ("ok 1 - a\nok 2 - b", "ok 1 - a\nnot ok 2 - b"),
        ("test a ... ok\ntest b ... ok", "test a ... ok\ntest b ... FAILED"),
        ("== 5 passed in 0.1s ==", "== 1 failed, 4 passed in 0.1s =="),
        ("All tests passed!", "Wrong answer"),
        ("| check | ✓ |", "| check | ✗ |"),
    ] {
        assert_eq!(offence(baseline, baseline), None, "{baseline}");
        assert!(offence(baseline, candidate).is_some(), "{candidate}");
    }
    let chatter = "use_cache: true\n".repeat(25_000);
    let [good, bad] =
        ["PASS", "FAIL"].map(|word| format!("check: PASS\n{chatter}check: {word}\n{chatter}"));
    assert!(matches!(offence(&good, &bad), Some(Reason::CheckFailed { now: Some(_), .. })));
}

#[test]
fn settings_prose_and_old_failures_are_no_verdicts() {
    for (baseline, candidate) in [
        ("use_cache: true\namp=True", "use_cache: false\namp=False"),
        ("check: PASS", "check: PASS\nfailed to load the cache, going on"),
        ("timing the forward pass", "timing it"),
        ("45 passed, 5 failed", "48 passed, 2 failed"),
        ("style: FAIL\ncheck: PASS", "style: FAIL\ncheck: PASS"),
        ("quicksort: PASS", "radixsort: PASS"),
        ("error: 0.5", "error: 0.7"),
    ] {
        assert_eq!(offence(baseline, candidate), None, "{candidate}");
    }
    let mut layout = learnt("m", "flaky: PASS\nm=1");
    layout.confirm(&printed("m", "flaky: FAIL\nm=1"));
    assert_eq!(layout.offence(&printed("m", "flaky: FAIL\nm=1")), None);
}
