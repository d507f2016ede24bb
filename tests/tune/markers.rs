use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use upslope::error::Kind;
use upslope::tuner::Space;

use crate::{proposals, source, space};

/// A line with `@` for its value, the knob's name, the value now, and every other value.
const LINES: &[(&str, &str, &str, &[&str])] = &[
    ("BLOCK = @  # tune: 16, 32, 64", "BLOCK", "32", &["16", "64"]),
    ("BLOCK=@#tune:16,32,64,", "BLOCK", "32", &["16", "64"]),
    ("BLOCK = @  # TUNE: [16, 32, 32]", "BLOCK", "32", &["16"]),
    ("BLOCK = @  # tune: 16 32 64", "BLOCK", "32", &["16", "64"]),
    ("BLOCK = @  # tune: 16, 32  # 64, 128 are too big", "BLOCK", "32", &["16"]),
    ("BLOCK = @  # tune: 16, 32 (powers of two)", "BLOCK", "32", &["16"]),
    ("BLOCK = @  # was 16, it's slow; tune: 16, 32", "BLOCK", "32", &["16"]),
    ("BLOCK = @  # noqa: E501  # tune: 16, 32", "BLOCK", "32", &["16"]),
    ("BLOCK = @  # tune: 16, 32", "BLOCK", "7", &["16", "32"]),
    ("#define TILE @ // tune: 4, 8, 16", "TILE", "8", &["4", "16"]),
    ("# define TILE (@) /* tune: 4, 8 */", "TILE", "8", &["4"]),
    ("#define MODE @ // tune: FAST, SAFE", "MODE", "SLOW", &["FAST", "SAFE"]),
    ("#pragma unroll @ // tune: 1, 2", "unroll", "1", &["2"]),
    ("const N: usize = @; // tune: 1..4", "N", "4", &["1", "2", "3"]),
    ("let n = @; // tune: 1..=3", "n", "2_u32", &["1_u32", "3_u32"]),
    ("const S: &'static str = @; // tune: a, b", "S", "\"a\"", &["\"b\""]),
    ("const X: f64 = @; // tune: 0.5, 1", "X", "0.5", &["1.0"]),
    ("constexpr std::size_t n = @; // tune: 8..32 step 8", "n", "8", &["16", "24", "32"]),
    ("float a = @; // tune: 0.25, 0.5, 1", "a", "0.5f", &["0.25f", "1.0f"]),
    ("float a = @; // tune: 0.25f, 0.5f", "a", "0.5f", &["0.25f"]),
    ("int mask = @; // tune: 0x10, 0x20", "mask", "16", &["0x20"]),
    ("var n int = @ // tune: 1, 2", "n", "1", &["2"]),
    ("lr: float = @  # tune: 0.1..0.4 step 0.1", "lr", "0.1", &["0.2", "0.3", "0.4"]),
    ("lr = @  # tune: 1e-3, 0.01", "lr", "0.001", &["0.01"]),
    ("n = @  # tune: 1000, 2_000", "n", "1_000", &["2_000"]),
    ("n = @  # tune: 1..3 log", "n", "1", &["2", "3"]),
    ("n = @  # tune: 1..5 (step 2)", "n", "1", &["3", "5"]),
    ("for _ in 0..@ { // tune: 4, 8", "in", "4", &["8"]),
    ("n = @  # tune: None, 8", "n", "8", &["None"]),
    ("n = @  # tune: 4, 8", "n", "None", &["4", "8"]),
    ("n = @ * 1024  # tune: 4, 8", "n", "4", &["8"]),
    ("n = size // @  # tune: 4, 8", "n", "4", &["8"]),
    ("shift = @  # tune: -2..1", "shift", "-1", &["-2", "0", "1"]),
    ("    dropout=@,  # tune: 0.0, 0.1", "dropout", "0.1", &["0.0"]),
    ("    \"depth\": @,  # tune: 2, 3", "depth", "2", &["3"]),
    ("cfg[\"depth\"] = @  # tune: 2, 3", "depth", "2", &["3"]),
    ("opt = Adam(p, lr=@, eps=1e-8)  # tune: 0.1, 0.2", "lr", "0.1", &["0.2"]),
    ("p.add_argument(\"--lr\", type=float, default=@)  # tune: 1, 2", "lr", "1", &["2"]),
    ("größe = @  # tune: 1, 2", "größe", "1", &["2"]),
    ("act = @  # tune: relu, tanh", "act", "'relu'", &["'tanh'"]),
    ("sep = @  # tune: \"a, b\", \" #;\"", "sep", "\"a, b\"", &["\" #;\""]),
    ("act = @  # tune: nn.ReLU(), nn.GELU()", "act", "nn.ReLU()", &["nn.GELU()"]),
    ("dims = @  # tune: (8, 8), (16, 4)", "dims", "(8, 8)", &["(16, 4)"]),
    ("bias = @  # tune: true, false", "bias", "True", &["False"]),
    ("  batch-size: @ # tune: 8, 16", "batch-size", "8", &["16"]),
    ("  - optimizer: @ # tune: adam, sgd", "optimizer", "rms", &["adam", "sgd"]),
    ("CFLAGS := -Wall @ -g # tune: -O2, -O3", "CFLAGS", "-O2", &["-O3"]),
    ("CFLAGS ?= @ # tune: -O2 -g, -O3", "CFLAGS", "-O2 -g", &["-O3"]),
    ("export THREADS=@ # tune: 1, 2", "THREADS", "\"1\"", &["\"2\""]),
    ("JOBS=${JOBS:-@} # tune: 1, 2", "JOBS", "1", &["2"]),
    ("  --jobs @ # tune: 1, 2", "jobs", "1", &["2"]),
    ("buffer = @ ; tune: 64kB, 1MB", "buffer", "64kB", &["1MB"]),
    ("local n = @ -- tune: 1, 2", "n", "1", &["2"]),
    ("(def n @) ;; tune: 1, 2", "n", "1", &["2"]),
    ("n = @; % tune: 1, 2", "n", "1", &["2"]),
    ("n <- @ # tune: 1, 2", "n", "1L", &["2L"]),
    ("integer :: n = @ ! tune: 1, 2", "n", "1", &["2"]),
    ("<size>@</size> <!-- tune: 1, 2 -->", "size", "1", &["2"]),
    // The marker's own spelling would be a string, an error or another type in the file.
    ("eps: @  # tune: 1e-9, 1e-8, 1E-6", "eps", "1.0e-8", &["1.0e-9", "1.0e-6"]),
    ("eps: @  # tune: 0, 1e-9, 2.5e20", "eps", "0", &["1.0e-9", "2.5e+20"]),
    ("clip: @  # tune: null, 1e-9, 5", "clip", "null", &["1.0e-9", "5"]),
    ("clip: @  # tune: 1e-9, 1e3", "clip", "null", &["1.0e-9", "1000.0"]),
    ("steps: @  # tune: 1e3, 2.5e3, 10_000, +5", "steps", "1000", &["2500", "10000", "5"]),
    ("adam: @  # tune: [.9, 1e-8], [.9, 1e-9]", "adam", "[0.9, 1.0e-8]", &["[0.9, 1.0e-9]"]),
    ("p = @  # tune: .5, -.25, 2., 0.10", "p", "0.5", &["-0.25", "2.0", "0.10"]),
    ("name = @  # tune: run 1e5, 2e5", "name", "'2e5'", &["'run 1e5'"]),
    ("float a = @; // tune: 0.5f, 1f", "a", "0.5f", &["1.0f"]),
    ("let a = @; // tune: 0.5, 1e-9", "a", "0.5f32", &["1.0e-9f32"]),
    ("unsigned n = @; // tune: 15..16", "n", "0x10u", &["15u"]),
    ("let n = @; // tune: 3..4", "n", "0b100_u8", &["3_u8"]),
    ("tol = @ ! tune: 1e-9, 1e-8, 0.5", "tol", "1.0d-8", &["1.0d-9", "0.5d0"]),
    ("tol = @ ! tune: 0.5..1.5 step 0.5", "tol", "1d0", &["0.5d0", "1.5d0"]),
    ("tol = @ ! tune: 1e-9, 0.5", "tol", "0.5_dp", &["1.0e-9_dp"]),
    ("lr = @ # tune: 1e-9, 0.5", "lr", "0.5f0", &["1.0f-9"]),
    ("EPS=@ # tune: 0.00001..0.00002 step 0.00001", "EPS", "0.00001", &["0.00002"]),
];

#[test]
fn only_the_value_changes_in_lines_as_people_write_them() {
    for &(line, name, now, others) in LINES {
        for (start, end) in [("", ""), ("\u{feff}", "\r\nrest = 1\r\n"), ("top\n\n", " \n")] {
            let file = |value| format!("{start}{}{end}", line.replace('@', value));
            let space = space(&file(now));
            assert_eq!(space.current(), [(format!("f:{name}"), now.to_owned())].into(), "{line}");
            let mut texts = Vec::new();
            for proposal in proposals(&space, 10) {
                assert_eq!(Space::read(&proposal.edits).unwrap().current(), proposal.setting);
                texts.push(proposal.edits[0].text.clone());
            }
            let mut expected: Vec<_> = others.iter().copied().map(file).collect();
            texts.sort();
            expected.sort();
            assert_eq!(texts, expected);
        }
    }
}

#[test]
fn prose_strings_and_dead_code_are_no_markers() {
    for line in [
        "epochs = 3  # fine-tune: 1, 2",
        "epochs = 3  # fine tune: 1, 2",
        "epochs = 3  # autotune: on, off",
        "epochs = 3  # works for now; tune: when there is time",
        "# tune: this when the data grows, or not",
        "# BLOCK = 32  # tune: 16, 32",
        "  // int n = 4; // tune: 1..8",
        "print(\"x = 1  # tune: 1, 2\")",
        "Mark a knob with `x = 1  # tune: 1, 2`.",
        "epochs = 3  # slow! tune: later",
        "type Options = { size: 3; tune: boolean };",
        "tune: true",
        "def fit(x, tune: bool = True):",
    ] {
        assert!(space(line).is_empty(), "{line}");
    }
}

#[test]
fn a_malformed_marker_names_its_line_and_cause() {
    for (line, cause) in [
        ("x = 1  # tune:", "at least two values"),
        ("x = 1  # tune: 4", "at least two values"),
        ("x = 1  # tune: 1-8", "at least two values"),
        ("x = 1  # tune: 1,, 2", "empty value"),
        ("x = 1  # tune: 1, 2 4", "`2 4`"),
        ("x = 1  # tune: 1, 2, ..., 8", "`...`"),
        ("x = 1  # tune: 8..1", "lower number"),
        ("x = 1  # tune: 0..1 log", "above 0"),
        ("x = 1  # tune: 0..1 (log scale)", "above 0"),
        ("x = 1  # tune: 1..8 logg", "neither a value nor a range"),
        ("x = 1  # tune: 1..many", "`many` is not a number"),
        ("x = 1  # tune: 1..8 step 0", "step"),
        ("x = 1  # tune: 1ms..8s", "units"),
        ("x = 1  # tune: 1..1e30", "2^53"),
        ("x = 1  # tune: maybe later, not now", "like the values"),
        ("x = f(y)  # tune: 1, 2", "no number"),
        ("x, y = 1, 2  # tune: 1, 2", "could mean"),
        ("f(a=1, b=2)  # tune: 1..4", "`1` or `2`"),
        ("# tune: 1, 2", "line of its own"),
    ] {
        let error =
            Space::read(&[source("src/k.py", &format!("ok = 1\r\n{line}\n"))]).expect_err(line);
        assert_eq!(error.kind, Kind::Usage);
        assert!(
            error.cause.starts_with("src/k.py:2: ") && error.cause.contains(cause),
            "{line}: {error}"
        );
        assert!(error.fix.is_some());
    }
}

#[test]
fn float_ranges_give_short_floats_on_their_scale() {
    let values = |line| -> Vec<String> {
        proposals(&space(line), 200).into_iter().map(|p| p.setting["f:x"].clone()).collect()
    };
    let logs = values("x = 0.01  # tune: 1e-6..1 log");
    assert!(logs.iter().all(|text| text.contains('.') && text.len() <= 8), "{logs:?}");
    let small = logs.iter().filter(|text| text.parse::<f64>().unwrap() < 1e-3).count();
    assert!((70..130).contains(&small), "{small} of 200 in the lower half");
    for text in values("x = 0.5f; // tune: -1..1") {
        let number = text.strip_suffix('f').unwrap();
        assert!(number.contains('.') && number.parse::<f64>().unwrap().abs() <= 1.0, "{text}");
    }
    assert_eq!(values("x = 0  # tune: 0..1"), ["1"]);
}

#[test]
fn ids_are_distinct_and_outlast_moved_lines() {
    let read = |top: &str| {
        let a = format!("{top}n = 1 # tune: 2, 2\nn = 3 # tune: 3, 3\n");
        let b = "f(n=5 /* tune: 5, 5 */, m=10 /* tune: 9, 9 */);";
        Space::read(&[source("a", &a), source("b", b), source("c", "n = 1")]).unwrap()
    };
    let space = read("");
    assert_eq!(space.current().keys().collect::<Vec<_>>(), ["a:n", "a:n#2", "b:m", "b:n"]);
    assert_eq!(space.current(), read("import os\nn = 0\n").current());
    let proposal = space.propose(&[], &[], 0).unwrap();
    assert_eq!(proposal.description, "a:n 1 → 2, m 10 → 9");
    assert_eq!(proposal.edits.len(), 2);
    assert_eq!(proposal.edits[1].text, "f(n=5 /* tune: 5, 5 */, m=9 /* tune: 9, 9 */);");
}

#[test]
fn too_many_knobs_are_refused() {
    let error = Space::read(&[source("f", &"n = 1 # tune: 1, 2\n".repeat(257))]).unwrap_err();
    assert!(error.cause.contains("257 knobs"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_number_written_is_one_to_json_toml_and_yaml(
        now in r"1|0\.5|1\.0e-8|null",
        choices in prop::collection::vec(r"[-+]?([1-9](_000)?\.?|[0-9]?\.[0-9]{1,2})([eE][-+]?[12]?[0-9])?", 2),
        joint in r", |\.\.",
    ) {
        // YAML 1.1 is the strictest: a float has a point, and its exponent a sign.
        let yaml = regex::Regex::new(r"^-?\d+(\.\d+(e[-+]\d+)?)?$").unwrap();
        let line = format!("x: {now}  # tune: {}", choices.join(&joint));
        let Ok(space) = Space::read(&[source("f", &line)]) else {
            prop_assert_eq!(joint, "..");
            return Ok(());
        };
        for proposal in proposals(&space, 3) {
            let text = &proposal.setting["f:x"];
            prop_assert!(yaml.is_match(text), "{line} gives {text}");
            toml::from_str::<toml::Table>(&format!("x = {text}")).unwrap();
            let value: f64 = serde_json::from_str(text).unwrap();
            let is_listed = |choice: &String| choice.replace('_', "").parse() == Ok(value);
            prop_assert!(joint == ".." || choices.iter().any(is_listed), "{line} gives {text}");
        }
    }

    #[test]
    fn any_line_is_refused_or_can_be_tuned(
        code in r#"(x|é| = |: |1|-2|0\.5f|"|'|\(|\)|,|;| ){0,7}"#,
        opener in r"( # | // |/\* |; )",
        spec in r#"(1|4|-2|0\.5|1e-300|1e308|x|é|"|, |\.\.| log| step 1|\(|\*/){0,5}"#,
    ) {
        match Space::read(&[source("f", &format!("{code}{opener}tune: {spec}"))]) {
            Ok(space) => for proposal in proposals(&space, 3) {
                prop_assert_ne!(&proposal.setting, &space.current());
                let marker = format!("{opener}tune: {spec}");
                prop_assert!(proposal.edits[0].text.ends_with(&marker));
            },
            Err(error) => prop_assert!(error.cause.starts_with("f:1: ")),
        }
    }
}
