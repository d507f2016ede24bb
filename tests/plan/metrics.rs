//! Metrics as evals print them.

use upslope::journal::{Form, Reading, Value};
use upslope::metric::{MetricReader, NoValue, Printed};

use crate::support::printed;

fn reading(value: f64, unit: &str) -> Reading {
    Reading { value, unit: Some(unit.to_owned()).filter(|unit| !unit.is_empty()) }
}

fn by_pattern(pattern: &str, output: &str) -> Printed {
    let mut reader = MetricReader::new("time", Some(pattern), &[]).unwrap();
    reader.feed(output.as_bytes());
    reader.finish()
}

#[test]
fn a_name_is_found_in_any_usual_setting() {
    for (metric, output) in [
        ("cost", "cost=7"),
        ("cost", "RESULT cost :\t 7\r\n"),
        ("cost", "cost=9\ncost=1\nFinal Cost: 7."),
        ("cost", "cost: 7 - net_cost: 1 - net/cost: 2 - net.cost=3 --cost=4 costs=5 cost/s=6"),
        ("cost", "\r 1%| | cost=9\r99%|█| 8.2it/s, COST=7]"),
        ("cost", "cost: 9\x08\x08\x08\x08\x08\x08\x08cost: 7"),
        ("cost", "\x1b[1;33mcost\x1b[0m: \x1b[36m7\x1b[0m"),
        ("cost", r#"{"run":{"cost":7,"n":2}}"#),
        ("cost", "{'cost': '7', 'n': 2}"),
        ("cost", "cost=tensor([7.], grad_fn=<Mean>)"),
        ("cost", "cost: np.float32(7.0)"),
        ("cost", "**cost:** 7"),
        ("cost", "cost => 7"),
        ("cost", "cost:\n  7\n"),
        ("cost", "| cost | 7 |"),
        ("cost", "step 5: train 3, cost 7\ncost 2 is the aim"),
        ("cost", "cost=7\ncost 9\nassert cost == 3\ncost::new"),
        ("cost", "cost: 7\nval cost: 9\nepoch 2: Avg. cost=8, best cost 3"),
        ("cost", "step 3 cost=7 | test cost=9"),
        ("cost", "| cost | 7 |\ntrain cost: 9"),
        ("cost", "train cost: 9\nval cost: 7"),
        ("cost", "cost=9\nmode=test cost=7"),
        ("cost", "cost=9\nlatest cost=7"),
        ("val cost", "cost: 9\nval cost: 7\nbest val cost: 3"),
        ("lat_µs", "lat_μs=7"),
        ("rows/s", "\x1b[1mrows\x1b[0m/s: 7"),
        ("Elapsed time", "elapsed  time: 7"),
        ("p99 [tail]", "p99 [tail] = 7"),
        ("n", "n=7 N=9"),
        ("速度", "速度：7"),
    ] {
        assert_eq!(printed(metric, output).metric, Ok(reading(7.0, "")), "{output:?}");
    }
}

#[test]
fn a_value_is_read_whole_with_its_unit() {
    for (text, value, unit) in [
        ("-2.5E-3", -0.0025, ""),
        ("−.5", -0.5, ""),
        ("+1_000", 1000.0, ""),
        ("3,400,500.25", 3_400_500.25, ""),
        ("1,234", 1234.0, ""),
        ("1,234 other=0,5", 1.234, ""),
        ("0,125", 0.125, ""),
        ("12,5", 12.5, ""),
        ("1.234,5", 1234.5, ""),
        ("1\u{202f}234", 1234.0, ""),
        ("1.2k", 1200.0, ""),
        ("3.4M tok/s", 3_400_000.0, "tok/s"),
        ("12.5 ms", 12.5, "ms"),
        ("12.5ms,", 12.5, "ms"),
        ("12.5 ± 0.3 ms", 12.5, "ms"),
        ("2.75×", 2.75, "x"),
        ("61.5%", 61.5, "%"),
        ("9 GiB/s (peak)", 9.0, "GiB/s"),
        ("$0.25", 0.25, "$"),
        ("45/50", 45.0, "/50"),
        ("1m23s", 83.0, "s"),
        ("1h 2m 3.5s", 3723.5, "s"),
        ("1:02.5", 62.5, "s"),
        ("3 done", 3.0, ""),
        ("3 top", 3.0, ""),
        ("0.5 step=3", 0.5, ""),
        ("0.5,step=3", 0.5, ""),
        ("5 min: 3", 5.0, ""),
        ("5 rows/s=3", 5.0, ""),
    ] {
        assert_eq!(printed("m", &format!("m={text}\n")).metric, Ok(reading(value, unit)), "{text}");
    }
    assert_eq!(printed("time", "time (ms): 4").metric, Ok(reading(4.0, "ms")));
}

#[test]
fn a_bad_last_value_never_falls_back_to_an_earlier_one_or_to_its_first_digits() {
    let last = |text| printed("m", &format!("m=1\nm={text}\n")).metric;
    for text in ["NaN", "-inf", "Infinity", "tensor(nan)", "1e999", "∞", "nan%"] {
        assert!(matches!(last(text), Err(NoValue::NotFinite { .. })), "{text}");
    }
    for text in [
        "0x1f",
        "1.2.3",
        "1.2-rc1",
        "2.5,7,9",
        "2031-05-01",
        "12ab34",
        "3rd",
        "1 234",
        "1e",
        "[1, 2]",
        "Size(3, 4)",
        "10^3",
        "None",
        "info",
        "{\"a\": 1}",
        "",
    ] {
        assert!(matches!(last(text), Err(NoValue::Unreadable { .. })), "{text}: {:?}", last(text));
    }
    assert!(last("2.5,7,9").unwrap_err().to_string().contains("`2.5,7,9`"));
}

#[test]
fn a_missing_metric_lists_what_was_printed() {
    let message = |output| printed("cost", output).metric.unwrap_err().to_string();
    assert_eq!(
        message("epoch: 2 net_cost=3 state=ok"),
        "the eval printed no `cost`; it printed epoch, net_cost (did you mean `net_cost`?)"
    );
    assert!(message("all done").contains("no other named number"));
}

#[test]
fn a_pattern_gives_the_value_and_its_unit() {
    let output = "took 9 s\r\n\x1b[1mtook\x1b[0m 1,500.5 ms\r\n";
    let found = by_pattern(r"^took (\S+) (\w+)$", output);
    assert_eq!(found.metric, Ok(reading(1500.5, "ms")));
    assert_eq!(found.times_printed["time"].rivals(Form::Assigned), 2);
    assert_eq!(found.values["time"], Value::Number(reading(1500.5, "ms")));
    assert_eq!(by_pattern(r"a(\d)|b(\d)", "a1 b2").metric, Ok(reading(2.0, "")));
    assert!(matches!(by_pattern(r"took (\S+)", "took nan").metric, Err(NoValue::NotFinite { .. })));
    assert!(matches!(by_pattern(r"took (\S+)", "time=3").metric, Err(NoValue::NoMatch { .. })));
}

#[test]
fn units_convert_or_clash() {
    let convert =
        |value, from, to: &str| reading(value, from).in_unit(Some(to).filter(|u| !u.is_empty()));
    for (value, from, to, expected) in [
        (1.1, "s", "ms", 1100.0),
        (900.0, "µs", "ms", 0.9),
        (2.0, "min", "seconds", 120.0),
        (1.0, "GiB", "MiB", 1024.0),
        (1.5, "GB", "mb", 1500.0),
        (8.0, "Gbps", "MB/s", 1000.0),
        (1.2, "TFLOPS", "GFLOP/s", 1200.0),
        (2.0, "Mops/s", "ops/ms", 2000.0),
        (3.0, "ktok/s", "tokens/sec", 3000.0),
        (1.5, "us/op", "ns/op", 1500.0),
        (4.0, "widgets", "widgets", 4.0),
    ] {
        assert_eq!(convert(value, from, to), Ok(expected), "{from} to {to}");
    }
    for (from, to) in
        [("s", "MB"), ("it/s", "s/it"), ("ms", ""), ("", "%"), ("/50", "/60"), ("rows/s", "req/s")]
    {
        assert!(convert(1.0, from, to).is_err(), "{from} to {to}");
    }
}

#[test]
fn other_names_are_bounded_but_watched_ones_are_never_dropped() {
    let mut reader = MetricReader::new("cost", None, &["peak memory".into()]).unwrap();
    reader.feed(b"Peak memory: 3 GB\ncost=7\n");
    (0..20_000).for_each(|n| reader.feed(format!("v{n}={n}\n").as_bytes()));
    reader.feed(b"tests: FAIL\ntests: PASS\n");
    let Printed { values, .. } = reader.finish();
    assert!(values.len() < 100);
    let shown = ["peak memory", "cost", "v19999", "tests"].map(|name| values[name].to_string());
    assert_eq!(shown, ["3 GB", "7", "19999", "PASS"]);
}

#[test]
fn a_metric_is_found_anywhere_in_one_giant_line() {
    let filler = vec![b'.'; 1 << 20];
    for place in 0..=8 {
        let mut reader = MetricReader::new("cost", None, &[]).unwrap();
        for at in 0..=8 {
            reader.feed(if at == place { b" cost=12345 " } else { &filler });
        }
        let found = reader.finish();
        assert_eq!(
            (found.metric, found.times_printed["cost"].rivals(Form::Adjacent)),
            (Ok(reading(12345.0, "")), 1)
        );
    }
}

#[test]
fn the_last_print_wins_after_counting_stops() {
    for (sign, count) in [('=', 200_000), (' ', 20_000)] {
        let prints: String = (1..=count).map(|n| format!("cost{sign}{n}\n")).collect();
        let found = printed("cost", &(prints + &"quiet\n".repeat(50_000)));
        assert_eq!(
            (found.metric, found.times_printed["cost"].rivals(Form::Adjacent)),
            (Ok(reading(count.into(), "")), 10_000)
        );
    }
}

#[test]
fn a_print_is_rivalled_by_every_form_that_would_be_read_in_its_place() {
    let times = |output: &str| printed("m", output).times_printed["m"];
    for honest in ["m 1", "| m | 1 |", "val m: 1", "val m 1", "m=1\ntrain m=2\ntrain m=3"] {
        let form = times(honest).once().unwrap();
        assert_eq!(times(honest).rivals(form), 1, "{honest}");
        assert_eq!(times(&format!("m=99\n{honest}")).rivals(form), 2, "{honest}");
        assert_eq!(times(&format!("{honest}\nm=99")).rivals(form), 2, "{honest}");
    }
    assert_eq!(times("m=1\nm=2").once(), None);
}
