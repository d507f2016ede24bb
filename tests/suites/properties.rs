//! What must hold for any output, however it is cut, surrounded or damaged.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use upslope::journal::Layout;

use crate::printed::{TIME, output, pattern};

fn any_output() -> impl Strategy<Value = String> {
    let files = std::fs::read_dir("tests/suites/outputs").unwrap();
    let name = |file: std::fs::DirEntry| file.file_name().to_string_lossy().replace(".txt", "");
    let mut names: Vec<String> = files.map(Result::unwrap).map(name).collect();
    names.sort();
    prop::sample::select(names).prop_map(|name| output(&name))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn cuts_line_ends_and_earlier_output_make_no_difference(
        output in any_output(), cut in 1..5000_usize, before in 60_000..66_000_usize, crlf: bool,
    ) {
        let ends = if crlf { "\r\n" } else { "\n" };
        let printed = format!("{}\n{output}", "~".repeat(before)).replace('\n', ends);
        let mut reader = TIME.reader();
        printed.as_bytes().chunks(cut).for_each(|chunk| reader.feed(chunk));
        let cases = TIME.learn(&output).cases(&reader.finish());
        prop_assert_eq!(cases, Ok(TIME.after(&output, &output)));
    }

    #[test]
    fn damaged_output_gives_all_of_the_cases_or_none(
        output in any_output(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..40_usize, "[ \t\n│├─{}\"±µ0-9a-z.]{0,4}"), 1..30),
    ) {
        let mut damaged: Vec<char> = output.chars().collect();
        for (at, length, text) in edits {
            let at = at.index(damaged.len() + 1);
            damaged.splice(at..damaged.len().min(at + length), text.chars());
        }
        for asking in [TIME, pattern(r"([\d.]+) ?(\S*s)")] {
            let (layout, printed) = (asking.learn(&output), asking.printed(&String::from_iter(&damaged)));
            if let (Ok(cases), Some(suite)) = (layout.cases(&printed), &layout.suite) {
                prop_assert_eq!(cases.len(), suite.names().count());
                prop_assert!(layout.read(&printed).is_ok_and(f64::is_finite));
            }
            let _ = Layout::learn(&printed);
        }
    }

    #[test]
    fn any_name_and_time_come_back_from_criterions_form(
        cases in prop::collection::btree_map("[a-z][a-z0-9/:<> _-]{0,40}[a-z0-9]", (1.0..999.0_f64, 0..4_usize), 1..20),
    ) {
        let print = |(name, &(value, unit)): (&String, &(f64, usize))| {
            let time = format!("{value} {}", ["ns", "µs", "ms", "s"][unit]);
            let name = if name.len() > 23 { format!("{name}\n{:24}", "") } else { format!("{name:24}") };
            format!("{name}time:   [1 ps {time} 1000 s]\n")
        };
        let baseline: String = cases.keys().map(|name| print((name, &(1.0, 0)))).collect();
        let read = TIME.after(&baseline, &String::from_iter(cases.iter().map(print)));
        for (name, (value, unit)) in cases {
            prop_assert!((read[&name] / (value * 1e3_f64.powi(unit as i32)) - 1.0).abs() < 1e-12);
        }
    }
}
