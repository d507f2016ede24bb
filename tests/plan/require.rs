//! `require` lines against real output.

use upslope::metric::require::check;

use crate::support::{printed, with};

fn verdict(line: &str, baseline: &str, output: &str) -> Result<(), String> {
    let values = |output| printed("score", output).values;
    let requirements = with(&format!("require: {line}")).target.unwrap().require;
    requirements.iter().try_for_each(|limit| check(limit, &values(output), &values(baseline)))
}

#[test]
fn each_form_passes_at_its_limit_and_fails_past_it() {
    for (line, baseline, passes, fails) in [
        ("mem <= 48,000", "mem=1", "mem=48000", "mem=48001"),
        ("mem<5", "mem=1", "MEM=4.9", "mem=5"),
        ("`acc` ≥ 90%", "acc=95%", "acc=90%", "acc=89.9%"),
        ("score > -1", "score=0", "score=-0.5", "score=-1"),
        ("errors != 3", "errors=0", "errors=0", "errors=3"),
        ("mem <= baseline * 1.15", "mem=100", "mem=115", "mem=115.1"),
        ("mem <= 1.15x baseline", "mem=100", "mem=115", "mem=115.1"),
        ("mem <= Baseline + 15%", "mem=100", "mem=115", "mem=115.1"),
        ("acc >= baseline - 0.1", "acc=0.8", "acc=0.7", "acc=0.69"),
        ("mem < baseline / 2", "mem=1 GB", "mem=499 MB", "mem=500 MB"),
        ("mem <= 950", "mem=900 MB", "mem=0.9 GB", "mem=1.2 GB"),
        ("peak_mb <= 2 GB", "peak_mb=1", "peak_mb=2000", "peak_mb=2001"),
        ("tests == PASS", "tests: PASS", "tests: pass.", "tests: PASSED_NOT"),
        ("state != \"failed\"", "state=ok", "state=ok", "state=FAILED"),
        ("sum == baseline", "sum=9f3a", "sum=9f3a", "sum=9f3b"),
        (
            "sum == baseline",
            "sum=18446744073709551001",
            "sum=18446744073709551001",
            "sum=18446744073709551002",
        ),
        ("a < 2, b < 2", "a=1 b=1", "a=1 b=1", "a=1 b=2"),
    ] {
        assert_eq!(verdict(line, baseline, passes), Ok(()), "{line}");
        assert!(verdict(line, baseline, fails).is_err(), "{line}");
    }
}

#[test]
fn a_missing_or_unusable_value_never_passes() {
    for line in ["mem <= 5", "mem != 5", "mem != big", "mem <= baseline", "mem != baseline"] {
        for output in ["other=1", "mem=nan", "mem=-inf", "mem=1\nmem=NaN", "mem=1e999"] {
            assert!(verdict(line, "mem=1", output).is_err(), "{line} on {output}");
        }
    }
    assert!(
        verdict("mem <= baseline", "other=1", "mem=1")
            .unwrap_err()
            .contains("the baseline printed no")
    );
    assert!(verdict("mem <= 5", "mem=1", "mem=low").unwrap_err().contains("not a number"));
    assert!(verdict("acc >= 90%", "acc=95", "acc=95").unwrap_err().contains("`%`"));
}

#[test]
fn the_reason_gives_the_value_and_the_limit() {
    let reason = verdict("mem <= baseline * 1.05", "mem=100 MB", "mem=0.2 GB").unwrap_err();
    assert_eq!(reason, "`mem <= baseline * 1.05` fails: mem is 0.2 GB, against 105 MB");
}
