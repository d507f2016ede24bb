//! `tune where:`

use std::collections::BTreeSet;

use upslope::tuner::{Space, Tried};

use crate::{proposals, source, space};

const KNOBS: &str = "x = 1 # tune: 1, 2, 4\ny-size = 1u // tune: 1..3\n\
                     mode = 'a' # tune: a, b\nfast = True # tune: true, false\n";

type Allows = fn(i32, i32, bool, bool) -> bool;

#[test]
fn exactly_the_settings_that_meet_the_conditions_are_proposed() {
    let conditions: [(&str, Allows); 9] = [
        ("# tune where: x * y_size <= 4", |x, y, _, _| x * y <= 4),
        ("# tune where: 2 <= x * y_size <= 4  # threads", |x, y, _, _| (2..=4).contains(&(x * y))),
        ("/* tune where: x % y_size == 0 && !fast */", |x, y, _, fast| x % y == 0 && !fast),
        ("// TUNE WHERE: mode != \"b\" || x // 2 == 1", |x, _, is_a, _| is_a || x == 2),
        ("n = 3 # tune where: fast or (x in (1, 4))", |x, _, _, fast| fast || x != 2),
        ("# tune where: max(x, y_size) < 3\n# tune where: x > 1", |x, y, _, _| y < 3 && x == 2),
        ("<!-- tune where: x % (y_size - 1) == 0 -->", |x, y, _, _| y > 1 && x % (y - 1) == 0),
        ("# # tune where: x > 1\nprint('# tune where: x > 1')", |_, _, _, _| true),
        ("# We tune where: it matters", |_, _, _, _| true),
    ];
    for (condition, allows) in conditions {
        let space = space(&format!("{KNOBS}{condition}"));
        let (mut history, mut seen) = (Vec::new(), BTreeSet::from([(1, 1, true, true)]));
        while let Some(next) = space.propose(&history, &[], 1) {
            let value = |name: &str| next.setting[&format!("f:{name}")].trim_end_matches('u');
            let (x, y) = (value("x").parse().unwrap(), value("y-size").parse().unwrap());
            let (is_a, fast) = (value("mode") == "'a'", value("fast") == "True");
            assert!(allows(x, y, is_a, fast) && seen.insert((x, y, is_a, fast)), "{condition}");
            history.push(Tried { setting: next.setting, score: Some(x.into()), same_code: true });
        }
        let all = (1..36).filter(|n| allows(1 << (n % 3), n / 3 % 3 + 1, n / 9 % 2 == 0, *n < 18));
        assert_eq!(history.len(), all.count(), "{condition}");
    }
}

#[test]
fn many_conditions_are_met_at_once_in_a_vast_space() {
    let pair = |n| {
        format!("a{n} = 0 # tune: 0..99\nb{n} = 0 # tune: 0..99\n# tune where: a{n} > b{n} + 50\n")
    };
    let found = proposals(&space(&(0..12).map(pair).collect::<String>()), 5);
    assert_eq!(found.len(), 5);
    for (proposal, n) in found.iter().flat_map(|proposal| (0..12).map(move |n| (proposal, n))) {
        let [a, b] = ["a", "b"]
            .map(|name| proposal.setting[&format!("f:{name}{n}")].parse::<i32>().unwrap());
        assert!(a > b + 50);
    }
}

#[test]
fn a_faulty_condition_names_its_line_and_cause() {
    for (condition, cause) in [
        ("x * z < 4", "`z` is no knob of this file, which has x, y_size, mode, fast"),
        ("other > 1", "`other` is no knob"),
        ("mode == a", "`a` is no knob"),
        ("x = 2", "no expression"),
        ("", "no expression"),
        ("1 < 2", "names no knob"),
        ("x > 4", "no setting"),
        ("mode - x > 1", "cannot be worked out"),
    ] {
        let files = [
            source("g", "other = 1 # tune: 1, 2"),
            source("f", &format!("{KNOBS}# tune where: {condition}")),
        ];
        let error = Space::read(&files).expect_err(condition);
        assert!(error.cause.starts_with("f:5: ") && error.cause.contains(cause), "{error}");
    }
}
