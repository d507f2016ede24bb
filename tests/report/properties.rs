//! Seeded properties of the readers and the views.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use upslope::import::{self, Hints};
use upslope::journal::{Direction, HoldoutComparison};
use upslope::report;

use crate::support::fixture;

fn config() -> Config {
    Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    }
}

fn value() -> impl Strategy<Value = f64> {
    prop_oneof![4 => -1e4..1e4, 1 => Just(0.0), 1 => prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL]
}

/// Every view renders, with no control character and no coordinate that is not a number.
fn check_views(log: &report::Log) -> Result<(), TestCaseError> {
    let page = report::page_html(log, &Default::default(), &|_| Ok(None)).unwrap();
    prop_assert!(!page[..page.find("<script>").unwrap()].contains("NaN"));
    for view in [report::summary_text(log, 80), report::summary_markdown(log, None), page] {
        prop_assert!(view.chars().all(|c| c == '\n' || !c.is_control()), "{view}");
    }
    Ok(())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_figures_are_those_of_the_kept_rows(
        rows in prop::collection::vec((value(), 0..3usize, "[a-z \"';,=<#é更]{0,12}"), 1..30),
        delimiter in prop::sample::select(vec![b'\t', b',', b';']),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(vec![]);
        writer.write_record(["commit", "score", "status", "description"]).unwrap();
        for (value, status, text) in &rows {
            writer.write_record(["abc", &format!("{value:e}"), ["keep", "discard", "crash"][*status], text]).unwrap();
        }
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let hints = Hints { direction: Some(Direction::Higher), ..Hints::default() };
        let log = import::parse("log", &text, &hints).unwrap();
        let summary = report::summary_json(&log);
        let kept: Vec<_> = rows.iter().filter(|row| row.1 == 0).map(|row| row.0).collect();
        prop_assert_eq!(&summary["rows"], rows.len());
        prop_assert_eq!(&summary["kept"], kept.len());
        prop_assert_eq!(summary["first"].as_f64(), kept.first().copied());
        prop_assert_eq!(summary["best"].as_f64(), kept.iter().copied().reduce(f64::max));
        check_views(&log)?;
    }

    #[test]
    fn a_row_comes_back_as_it_was_packed(
        numbers in prop::array::uniform4(prop::option::of(prop_oneof![value(), (-9_999_999..9_999_999i32).prop_map(|n| f64::from(n) / 1e3)])),
        texts in prop::array::uniform3(".{0,200}"),
    ) {
        let ([value, time, gain, cost], [id, description, reason]) = (numbers, &texts);
        let fresh = report::Fresh::of([value, time, gain, cost, value, Some(8.0)]);
        let holdout = time.map(|before| HoldoutComparison { before, after: 1.0, is_worse: before > 1.0 });
        let fresh = fresh.map(|fresh| report::Fresh { holdout, ..fresh });
        let (interval, rest) = (gain.zip(cost), report::LogRow { position: 2, word: "odd", ..Default::default() });
        let row = report::LogRow { value, time, gain, cost, id, description, reason, fresh, interval, ..rest };
        let mut rows = report::Rows::default();
        [rest, row, rest].iter().for_each(|row| rows.push(row, 0));
        prop_assert_eq!(rows.get(1), row);
    }

    #[test]
    fn a_damaged_log_gives_a_summary_or_a_fix(
        name in prop::sample::select(vec!["own.tsv", "ragged.tsv", "kernels.tsv", "two-configs.jsonl"]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..40usize, "[\t\n\r\",.;#{}0-9e\\-\x00\x1b更]{0,4}"), 1..6),
    ) {
        let mut text: Vec<_> = fixture(name).chars().collect();
        for (at, length, insert) in edits {
            let at = at.index(text.len());
            text.splice(at..(at + length).min(text.len()), insert.chars());
        }
        match import::parse("log", String::from_iter(text), &Hints::default()) {
            Ok(log) => check_views(&log)?,
            Err(error) => prop_assert!(error.fix.is_some(), "{error}"),
        }
    }
}
