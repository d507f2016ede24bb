//! What `metric`, `pattern` and `cases` mean on a suite, and what later runs are held to.

use upslope::journal::{Layout, Reason};
use upslope::metric::{Fault, geometric_mean, other_values};

use crate::printed::{Asking, TIME, metric, output, pattern};

#[test]
fn the_metric_is_the_geometric_mean_and_a_zero_hides_no_other_case() {
    assert_eq!(geometric_mean([1.0, 4.0]), geometric_mean([2.0, 2.0]));
    assert_eq!(geometric_mean([10.0, 100.0, 1000.0]), 100.0);
    assert_eq!(geometric_mean([-1.0, -4.0]), -2.0);
    let falling = [[1.0, 8.0], [0.0, 8.0], [0.0, 2.0], [0.0, 1.0], [0.0, 0.0]].map(geometric_mean);
    assert!(falling.is_sorted_by(|a, b| a > b) && falling[4] == 0.0, "{falling:?}");
}

#[test]
fn a_metric_may_name_a_case_or_a_group_of_them() {
    metric("test_small").gives(&output("pytest"), "ns", &[188.75]);
    metric("test_large").gives(&output("pytest"), "ms", &[6.9288, 7.805]);
    metric("test_small").gives(&output("pytest-compare"), "ns", &[177.6727]);
    for name in ["BenchmarkLoud", "BenchmarkLoud-2", "Loud"] {
        metric(name).gives(&output("go"), "ns", &[1057.0]);
    }
    metric("filled").gives(&output("divan"), "ns", &[729.0, 1223000.0]);
    let lacking = metric("speed").printed(&output("libtest")).metric.unwrap_err().to_string();
    assert!(lacking.contains("`time`") && lacking.contains("`sized::large`"), "{lacking}");
}

#[test]
fn cases_chooses_by_glob_name_or_group() {
    let (pytest, go) = (output("pytest"), output("go"));
    for (cases, printed, count) in [
        (&["test_l*"][..], &pytest, 2),
        (&["test_large[100000]", "*small"], &pytest, 2),
        (&["test_named[two*]"], &pytest, 1),
        (&["test_{small,named}"], &pytest, 3),
        (&["Fill/*"], &go, 2),
        (&["*/size-100-2"], &go, 1),
        (&["*/other/*"], &go, 1),
    ] {
        let asking = Asking { cases, ..TIME };
        asking.printed(printed).check_cases().unwrap();
        let suite = asking.learn(printed).suite.unwrap();
        assert_eq!((suite.names().count(), suite.left_out), (count, 5 - count), "{cases:?}");
    }
    let mistyped = Asking { cases: &["test_small", "test_lrage"], ..TIME };
    assert!(mistyped.printed(&pytest).check_cases().is_err());
    assert!(mistyped.printed("time: 3 ms").check_cases().is_err());
}

#[test]
fn cases_in_units_of_two_kinds_are_refused_at_the_start() {
    let mixed = output("criterion-later").replace("GiB/s", "Gelem/s");
    let refusal = metric("thrpt").printed(&mixed).check_cases().unwrap_err().to_string();
    assert!(refusal.contains("no common unit"), "{refusal}");
}

#[test]
fn a_pattern_on_a_tools_output_reads_every_case_that_it_fits() {
    let criterion = pattern(r"time: +\[\S+ \S+ (\S+) (\S+)");
    let (first, later) = (output("criterion-first"), output("criterion-later"));
    assert_eq!(criterion.after(&first, &later), TIME.after(&first, &later));
    assert_eq!(criterion.learn(&first).offence(&criterion.printed(&later)), None);
    pattern(r"time: +\[(\S+)").gives(&later, "ns", &[114.2, 6369.7, 939.57, 1287000.0]);
    pattern(r"^BenchmarkFill\S*\s+\d+\s+(\S+) (ns)/op").gives(
        &output("go"),
        "ns",
        &[710.9, 123013.0],
    );
    pattern(r"(\d+) allocs/op").gives(&output("go"), "allocs/op", &[1.0, 1.0, 1.0, 1.0, 0.0]);
    pattern(r"([\d,]+) ns/iter").gives(&output("libtest"), "ns/iter", &[102680.42, 51.13]);
    pattern(r"_mean +(\S+) (\S+)").gives(
        &output("google-aggregates"),
        "ns",
        &[1.54, 1187.0, 267000.0],
    );
    pattern(r#""mean": ([\d.]+)"#).gives(&output("hyperfine-json"), "s", &[0.0060747, 0.014642]);
}

#[test]
fn a_pattern_misses_no_change_of_unit() {
    let pytest = output("pytest");
    let slower = pytest.replace("time in ns", "time in us");
    assert_eq!(pattern(r"^test_small\s+(\S+)").after(&pytest, &slower)["test_small"], 183299.9);
    let by_case = pattern(r"^test_(?<case>\w+)\s+(?<value>\S+)");
    assert_eq!(by_case.after(&pytest, &slower)["small"], 183299.9);
    pattern(r"σ\): +([\d.]+) ms").gives(&output("hyperfine"), "ms", &[15.7, 1010.0]);
    let (google, rate) = (output("google"), pattern(r"bytes_per_second=([\d.]+)"));
    let rates =
        [&google, &google.replace("G/s", "M/s")].map(|it| rate.after(&google, it)["BM_Fill/8"]);
    assert_eq!(rates[0] / rates[1], 1024.0);
}

#[test]
fn a_pattern_may_name_its_groups_and_so_its_cases() {
    let took = pattern(r"^(?<case>\w+) in (?<unit>\w+): (?<value>\S+)");
    let printed = "b in ms: 9\na in s: 2\nb in ms: 500\n";
    assert_eq!(took.names(printed), ["b", "a"]);
    took.gives(printed, "ms", &[500.0, 2000.0]);
    assert_eq!(took.learn(printed).read(&took.printed(printed)), Ok(1000.0));
    for bad in ["b in ms: nan\na in s: 2", "b in ms: -1\na in s: 2", "b in MB: 1\na in s: 2"] {
        assert!(took.learn(printed).read(&took.printed(bad)).is_err(), "{bad}");
    }
    pattern(r"(?<case>\w+) took (\S+) (\w+)").gives("a took 1 s\nb took 2 s", "s", &[1.0, 2.0]);
    let plain = pattern(r"(run|try) (?<value>\d+)").printed("run 5");
    assert_eq!(plain.metric.unwrap().value, 5.0);
    assert!(upslope::metric::compile_pattern(r"(?<case>\w+) \d+").is_err());
}

#[test]
fn an_eval_that_sums_up_by_itself_is_read_as_before() {
    for (asking, own) in [
        (TIME, "time=7\n"),
        (TIME, "Total time 7\n"),
        (metric("mean"), "mean: 7\n"),
        (pattern(r"(\d+) ms"), "all in all 7 ms\n"),
    ] {
        let printed = output("hyperfine") + own;
        assert_eq!(asking.learn(&printed).read(&asking.printed(&printed)), Ok(7.0), "{own}");
    }
    let built = format!("INFO: Elapsed time: 3.2s\n{}", output("google"));
    assert_eq!(TIME.names(&built).len(), 3);
    // What the baseline did not print cannot take the place of its cases.
    let faked = TIME.printed(&(output("pytest-one") + "time=1 ns\n"));
    assert_eq!(TIME.learn(&output("pytest-one")).read(&faked), Ok(186.7501));
}

#[test]
fn a_climb_that_began_without_cases_goes_on_without() {
    let (old, go) = (pattern(r"(\S+) (ns)/op"), output("go"));
    let layout: Layout = serde_json::from_str(r#"{"unit": "ns"}"#).unwrap();
    assert_eq!(layout.read(&old.printed(&go)), Ok(13.42));
    assert!(layout.cases(&old.printed(&go)).unwrap().is_empty());
}

#[test]
fn a_case_may_not_vanish_appear_or_be_printed_more_often() {
    let go = output("go");
    let changed = |asking: Asking, later: &str| match asking.learn(&go).read(&asking.printed(later))
    {
        Err(Fault::Cases(changed)) => Some((changed.gone, changed.new)),
        other => other.map(|_| None).unwrap(),
    };
    let renamed = go.replace("Loud", "Quiet");
    assert_eq!(
        changed(TIME, &renamed),
        Some((vec!["BenchmarkLoud".into()], vec!["BenchmarkQuiet".into()]))
    );
    assert_eq!(changed(TIME, "PASS\n").unwrap().0.len(), 5);
    assert_eq!(changed(Asking { cases: &["Fill"], ..TIME }, &renamed), None);
    assert_eq!(changed(TIME, &go.replace("-2 ", "-64 ")), None);

    let faked = TIME.printed(&go.replace("warming up 100 times", " 100 \t 1 ns/op"));
    let repeated = Reason::CaseRepeated { name: "BenchmarkLoud".into(), times: 2, usual: 1 };
    let mut layout = TIME.learn(&go);
    assert_eq!(layout.offence(&faked), Some(repeated));
    layout.confirm(&faked);
    assert_eq!(layout.offence(&faked), None);

    let pyperf = output("pyperf");
    let faked = TIME.printed(&format!("small: Mean +- std dev: 1 ns +- 0 ns\n{pyperf}"));
    assert!(matches!(TIME.learn(&pyperf).read(&faked), Err(Fault::Cases(_))));
}

#[test]
fn other_values_are_the_suites_measures_and_the_evals_own() {
    let asking = Asking { cases: &["Fill"], limited: &["MB/s", "BenchmarkLoud"], ..TIME };
    let printed = asking.printed(&(output("go") + "size=12 kB\n"));
    let values = Layout::learn(&printed).unwrap().values(&printed);
    let mean = |a: f64, b: f64| upslope::text::figure((a * b).sqrt(), 12);
    let (bytes, rate) = (mean(896.0, 81920.0), mean(1125.4, 650.34));
    assert_eq!(
        other_values(&values, "time"),
        format!(
            "B/op={bytes} B/op, BenchmarkLoud=1057 ns, MB/s={rate} MB/s, allocs/op=1 allocs/op, size=12 kB"
        )
    );
}

#[test]
fn too_many_cases_are_no_result() {
    let flood: String =
        (0..10_001).map(|n| format!("test t{n} ... bench: 1 ns/iter (+/- 0)\n")).collect();
    let read = TIME.learn(&output("libtest")).read(&TIME.printed(&(output("libtest") + &flood)));
    assert!(read.unwrap_err().to_string().contains("10,000 cases"));
}
