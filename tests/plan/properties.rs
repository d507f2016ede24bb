//! Seeded properties of the two parsers.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use upslope::error::Kind;
use upslope::metric::MetricReader;
use upslope::plan::{self, Key, draft};

use crate::support::{BLOCK, Folder, flags, printed, with};

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn soup(parts: &[&'static str], most: usize) -> impl Strategy<Value = String> + use<> {
    prop::collection::vec(prop::sample::select(parts.to_vec()), 0..most)
        .prop_map(|parts| parts.concat())
}

const MARKDOWN: &[&str] = &[
    "\n",
    "\n",
    "\n\n",
    "\n  ",
    "\n- ",
    "\n```",
    "\n# ",
    "\n---",
    "\n|-|-|\n",
    "\n## Build\n",
    BLOCK,
    ": ",
    "\nguard: ",
    "\nconstraints:",
    "\nfile:",
    "\nbudget: ",
    "\nrequire: ",
    "\nagent: ",
    "\nverify: ",
    "cmd:",
    "|",
    "`",
    "**",
    "\"",
    "“",
    "”",
    "\\",
    "<!--",
    "-->",
    "é",
    "\u{a0}",
    " ",
    ",",
    "1",
    "a",
    "<=",
    "(",
    ")",
    ">",
];

const OUTPUT: &[&str] = &[
    "m=", "m: ", "m ", "n=", "1", "0", ".", ",", "e", "-", "−", " ", "\n", "\r", "ms", "µs", "k",
    "/", ":", "tensor(", ")", "[", "]", "nan", "\x1b[1m", "\x1b", "é", "±", "%", "\"", "\u{a0}",
    "e999",
];

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_text_gives_a_plan_or_a_line_and_a_fix(rest in soup(MARKDOWN, 24)) {
        let text = format!("{BLOCK}{rest}");
        match Folder::new().load(&text) {
            Ok(plan) => prop_assert_eq!(plan.prose, plan::prose_of(&text)),
            Err(error) => {
                prop_assert!(error.kind == Kind::Usage && error.fix.is_some());
                prop_assert!(error.cause.starts_with("plan.md:"), "{}", error.cause);
            }
        }
    }

    #[test]
    fn a_command_survives_a_plan_line(command in r"[a-z.][ -~]{0,40}[a-z*_#:]x") {
        let plan = with(&format!("guard: {command}\ncycles: 3"));
        prop_assert_eq!(plan.target.unwrap().guard, Some(command));
    }

    #[test]
    fn any_command_survives_a_written_plan(command in r"[!-~][ -~]{0,12}(\n[!-~]{1,8}){0,2}[!-~]") {
        let folder = Folder::new();
        let mut given = flags(&["--file", "kernel.c", "--eval", "x", "--metric", "m", "--direction", "min"]);
        given.set(Key::Guard, command.replace(" \n", "\n"));
        given.set(Key::Runs, "2");
        let meant = plan::load(folder.path(), None, &given).map(|plan| plan.target).ok();
        prop_assert_eq!(folder.load(draft::as_markdown(&given)).map(|plan| plan.target).ok(), meant);
    }

    #[test]
    fn any_finite_number_reads_back_exactly(value in prop::num::f64::NORMAL | prop::num::f64::ZERO) {
        for text in [format!("{value}"), format!("{value:e}"), format!("tensor({value:E}, a=1)")] {
            prop_assert_eq!(printed("m", &format!("m={text} n=1")).metric.unwrap().value, value);
        }
    }

    #[test]
    fn noise_gives_no_infinity_and_never_hides_a_later_print(noise in soup(OUTPUT, 30)) {
        prop_assert!(printed("m", &noise).metric.iter().all(|reading| reading.value.is_finite()));
        prop_assert_eq!(printed("m", &format!("{noise}\nm=42.5\n")).metric.unwrap().value, 42.5);
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn no_cut_in_the_stream_splits_or_doubles_a_print(
        // Around the reader's own borders, which fall at multiples of 16 KiB.
        border in prop::sample::select(vec![16 << 10, 32 << 10, 1 << 20]),
        back in 0usize..40,
        chunk in 100usize..70_000,
        by_pattern: bool,
    ) {
        let print = " \x1b[1mtime_µs\x1b[0m = \x1b[32m1,234,567.5\x1b[0m ms\r\n";
        let output = [".".repeat(border - back), print.into(), ".".repeat(70_000)].concat();
        let pattern = by_pattern.then_some(r"= ([0-9,.]+) (\w+)$");
        let mut reader = MetricReader::new("time_µs", pattern, &[]).unwrap();
        output.as_bytes().chunks(chunk).for_each(|bytes| reader.feed(bytes));
        let found = reader.finish();
        prop_assert_eq!(found.metric.unwrap().to_string(), "1234567.5 ms");
        prop_assert_eq!(found.times_printed["time_µs"].once(), Some(upslope::journal::Form::Assigned));
    }
}
