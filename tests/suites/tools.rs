//! Each reader, on what its tool really printed.

use crate::printed::{TIME, metric, output};

#[test]
fn go() {
    let go = output("go");
    let shared = ["fill", "other"].map(|it| format!("example.com/shapes/{it}/BenchmarkShared"));
    let names = [
        "BenchmarkFill/size-100",
        "BenchmarkFill/size-10000",
        "BenchmarkLoud",
        &shared[0],
        &shared[1],
    ];
    assert_eq!(TIME.names(&go), names);
    TIME.gives(&go, "ns", &[710.9, 123013.0, 1057.0, 582.3, 13.42]);
    metric("allocs/op").gives(&go, "allocs/op", &[1.0, 1.0, 1.0, 1.0, 0.0]);
    metric("B/op").gives(&go, "B/op", &[896.0, 81920.0, 91.0, 416.0, 0.0]);
    metric("MB/s").gives(&go, "MB/s", &[1125.4, 650.34]);
    metric("hits/op").gives(&go, "hits/op", &[0.75]);
    assert_eq!(TIME.names(&output("go-json")), names);
    TIME.gives(&output("go-json"), "ns", &[925.4, 135600.0, 1497.0, 298.3, 8.41]);
}

#[test]
fn go_repeats_give_their_median_and_each_number_of_processors_is_a_case() {
    let go = output("go-count-cpu");
    TIME.gives(&go, "ns", &[428.1, 919.8, 78664.0, 92330.0, 135.9, 247.7]);
    assert_eq!(TIME.names(&go)[..2], ["BenchmarkFill/size-100", "BenchmarkFill/size-100-2"]);
}

#[test]
fn criterion() {
    let names =
        ["fill 2", "a name that is too long for its column", "sized/fill/100", "sized/fill/200000"];
    for (mode, unit, times) in [
        ("first", "µs", [0.15503, 13.718, 1.4712, 2712.1]),
        ("later", "µs", [0.17229, 6.4373, 1.3198, 1311.9]),
        ("colour", "µs", [0.13971, 6.3442, 1.5369, 1319.0]),
        ("verbose", "µs", [0.20357, 9.466, 1.4022, 1691.8]),
        ("bencher", "ns", [58.0, 9939.0, 741.0, 3286229.0]),
    ] {
        let printed = output(&format!("criterion-{mode}"));
        assert_eq!(TIME.names(&printed), names);
        TIME.gives(&printed, unit, &times);
    }
    metric("thrpt").gives(&output("criterion-later"), "MiB/s", &[578.09, 1.1359 * 1024.0]);
    // Written after cargo-criterion's manual.
    let json =
        r#"{"reason":"benchmark-complete","id":"norm","typical":{"estimate":34.2,"unit":"ns"}}"#;
    TIME.gives(json, "ns", &[34.2]);
}

#[test]
fn divan() {
    let divan = output("divan");
    assert_eq!(
        TIME.names(&divan)[..4],
        ["small", "sized::filled::100", "sized::filled::200000", "sized::empty::Vec<u64>::t=1"]
    );
    TIME.gives(&divan, "ns", &[58.12, 729.0, 1223000.0, 142.0, 158.2, 127.6, 123.5]);
    metric("fastest").gives(&divan, "ns", &[54.03, 694.0, 1136000.0, 133.1, 145.7, 121.3, 119.4]);
    metric("throughput").gives(&divan, "GB/s", &[1.097, 1.307]);
    metric("item/s").gives(&divan, "Mitem/s", &[137.1, 163.4]);
    metric("alloc bytes").gives(&divan, "B", &[16.0, 800.0, 1.6e6, 80.0, 80.0, 80.0, 80.0]);
    let loud = divan.replace("├─ small           ", "├─ small           hello\nhello\n");
    assert_eq!(TIME.after(&divan, &loud), TIME.after(&divan, &divan));
}

#[test]
fn libtest() {
    assert_eq!(TIME.names(&output("libtest")), ["sized::large", "small"]);
    TIME.gives(&output("libtest"), "ns", &[102680.42, 51.13]);
    TIME.gives(&output("libtest-terse"), "ns", &[118336.96, 105.08]);
    TIME.gives(&output("libtest-json"), "ns", &[117588.27, 104.645]);
    metric("MB/s").gives(&output("libtest"), "MB/s", &[779.0]);
    TIME.gives(
        &output("libtest").replace("... bench", "... hello\nbench"),
        "ns",
        &[102680.42, 51.13],
    );
}

#[test]
fn one_cargo_bench_may_run_several_harnesses() {
    let all = ["criterion-later", "divan", "libtest"].map(output).concat();
    let names = TIME.names(&all);
    assert_eq!(
        (names.len(), &*names[4], &*names[12]),
        (13, "with_divan/small", "with_libtest/small")
    );
    assert_eq!(TIME.learn(&all).suite.unwrap().tools, ["criterion", "divan", "libtest"]);
}

#[test]
fn pytest_benchmark() {
    let pytest = output("pytest");
    assert_eq!(
        TIME.names(&pytest)[..3],
        ["test_small", "test_named[a-1]", "test_named[two words]"]
    );
    TIME.gives(&pytest, "ns", &[188.75, 1489.7496, 8111.9997, 6928800.0, 7805000.0]);
    metric("min").gives(&pytest, "ns", &[183.2999, 1466.9999, 8002.0, 6792800.0, 7290500.0]);
    metric("ops").gives(&pytest, "Kops/s", &[4755.9918, 659.7203, 121.8472, 0.1316583, 0.1142943]);
    TIME.gives(&output("pytest-colour"), "ns", &[192.2999, 1733.0, 7386.0, 6059300.0, 15762800.0]);
    TIME.gives(&output("pytest-one"), "ns", &[186.7501]);
    TIME.gives(&output("pytest-compare"), "ms", &[177.6727e-6, 2.1631, 19.7042]);
    TIME.gives(&output("pytest-json"), "s", &[2.649e-7, 0.0059136, 0.0236356]);
}

#[test]
fn pyperf() {
    assert_eq!(TIME.names(&output("pyperf")), ["small", "large: 100k"]);
    TIME.gives(&output("pyperf"), "ns", &[588.0, 4.12e6]);
    TIME.gives(&output("pyperf-json"), "s", &[588.5e-9, 4.1218e-3]);
    TIME.gives(&output("pyperf-stats"), "ns", &[606.0, 3.51e6]);
    metric("memory").gives(&output("pyperf-mem"), "KiB", &[209.7, 3900.0]);
    let two = output("pyperf-timeit") + "Mean +- std dev: 1.20 sec +- 0.01 sec\n";
    assert_eq!(TIME.names(&two), ["timeit", "timeit #2"]);
    TIME.gives(&two, "ns", &[300.0, 1.2e9]);
}

#[test]
fn google_benchmark() {
    for (mode, times) in [
        ("", [1.35, 1081.0, 675000.0]),
        ("-repetitions", [2.66, 1673.0, 286000.0]),
        ("-aggregates", [1.59, 1128.0, 264000.0]),
        ("-json", [1.4679, 1075.1, 281717.0]),
    ] {
        let printed = output(&format!("google{mode}"));
        assert_eq!(
            TIME.names(&printed),
            ["BM_Fill/8", "BM_Fill/4096", "BM_Pair<int, long>/real_time"]
        );
        TIME.gives(&printed, "ns", &times);
        metric("misses").gives(&printed, "", &[1500.0]);
    }
    metric("cpu_time").gives(&output("google"), "ns", &[1.34, 1081.0, 276000.0]);
    let gibibyte = f64::from(1 << 30);
    metric("bytes_per_second").gives(
        &output("google"),
        "B/s",
        &[44.389 * gibibyte, 28.2333 * gibibyte],
    );
    metric("throughput").gives(
        &output("google-aggregates"),
        "B/s",
        &[38.0561 * gibibyte, 27.8218 * gibibyte],
    );
    let no_aggregates =
        "BM_mean     5.00 ns   5.00 ns   900\nBM_median   9.00 ns   9.00 ns   500\n";
    assert_eq!(TIME.names(no_aggregates), ["BM_mean", "BM_median"]);
}

#[test]
fn hyperfine() {
    for (mode, unit, names, times) in [
        ("", "ms", ["sleep 0.01", "sleep 1.01"], [15.7, 1010.0]),
        ("-colour", "µs", ["quick", "slow one"], [997.9, 22700.0]),
        ("-once", "ms", ["echo hello", "sleep 0.02"], [2.3, 20.2]),
        ("-json", "s", ["true", "sleep 0.01"], [0.0060747, 0.014642]),
        ("-2", "ms", ["sleep 0.01", "sleep 1.01"], [12.4, 1015.7]),
        ("-2-once", "ms", ["quick", "slow one"], [8.4, 11.3]),
        ("-2-json", "s", ["true", "sleep 0.01"], [0.0041786, 0.013009]),
    ] {
        let printed = output(&format!("hyperfine{mode}"));
        assert_eq!(TIME.names(&printed), names);
        TIME.gives(&printed, unit, &times);
    }
    metric("user").gives(&output("hyperfine"), "s", &[0.0015, 0.001]);
    metric("min").gives(&output("hyperfine"), "ms", &[11.2, 1008.0]);
    metric("max").gives(&output("hyperfine-2"), "ms", &[14.2, 1019.8]);
    metric("memory").gives(&output("hyperfine-2-once"), "MiB", &[5.2, 5.4]);
}

#[test]
fn vitest() {
    let names = ["fill > small", "fill > large 100000", "again > nested > small", "alone"];
    for mode in ["1", "4", "4-compare"] {
        assert_eq!(TIME.names(&output(&format!("vitest-{mode}"))), names);
    }
    TIME.gives(&output("vitest-4"), "ms", &[0.000637, 8.1611, 0.0014118, 0.010636]);
    TIME.gives(&output("vitest-4-json"), "ms", &[0.010636, 0.000637, 8.1611, 0.0014118]);
    metric("hz").gives(&output("vitest-1"), "Hz", &[2907419.67, 187.17, 563376.08, 44909.43]);
    metric("p99").gives(&output("vitest-1"), "ms", &[0.0003, 7.421, 0.0026, 0.0096]);
    let names = ["fill > sizes > small", "fill > sizes > large 100000", "again > small"];
    assert_eq!([TIME.names(&output("vitest-5")), TIME.names(&output("vitest-5-json"))], [names; 2]);
    metric("mean").gives(&output("vitest-5"), "ms", &[0.0006, 12.99, 0.0019]);
}

#[test]
fn json_is_read_with_noise_in_it_and_on_one_huge_line() {
    let google = output("google-json");
    let noisy = google.replace("    },\n", "    }[INFO] \"done\n,\nfalse start: 5\n");
    assert_eq!(TIME.after(&google, &noisy), TIME.after(&google, &google));
    let times = "0.123456789012345678,".repeat(1 << 20);
    let json = format!(
        r#"{{"results":[{{"command":"a }}","times":[{times}0.1],"mean":0.5,"stddev":NaN}}]}}"#
    );
    TIME.gives(&format!("{{ not json\n....{json} done"), "s", &[0.5]);
}

#[test]
fn a_result_is_read_after_a_long_progress_bar() {
    let bar = "12%|==  |\r".repeat(5000);
    TIME.gives(&format!("{bar}small: Mean +- std dev: 5 ms +- 1 ms\n"), "ms", &[5.0]);
}
