//! The `- [ ]` items of a Markdown text: read, left out, or ticked.

use proptest::prelude::*;

use upslope::lane::{items, ticked, unfenced, without_open_items};

const LIST: &str = "# Plan\n- [x] old\n  - [ ] left over\n* [ ] first  one\n  more\n\n  - [ ] part\n\
    1. [] second (after 2, #3)\n\nprose [ ] here\n```\n- [ ] shown\n```\n<!--\n- [ ] off\n-->\n\
    - [x](link)\n- [ ]\n";

#[test]
fn reads_the_items_that_people_mean() {
    let found = items(LIST);
    let titles: Vec<_> = found.iter().map(|item| (&*item.title, item.is_ticked)).collect();
    let open = [("left over", false), ("first one", false), ("second", false)];
    assert_eq!(titles, [&[("old", true)], &open[..]].concat());
    assert_eq!(found[2].details, "  more\n\n  - [ ] part");
    assert_eq!(found[3].after, [2, 3]);
    assert_eq!(items(&format!("\u{feff}{}", LIST.replace('\n', "\r\n"))), found);
    let rest = without_open_items(LIST);
    assert!(rest.contains("old") && !rest.contains("first") && !rest.contains("more"));
    assert_eq!(items(&unfenced("Here:\n```md\n- [ ] one\n```"))[0].title, "one");
}

#[test]
fn a_tick_changes_the_boxes_alone_in_any_encoding() {
    let before = format!("- [ ] é\r\n{}", LIST.replace('\n', "\r\n"));
    let after = before.replace("[ ] first", "[x] first").replace("[ ] part", "[x] part");
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|c| c as u8).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        let ticked = |title: &str| ticked(&encode(&before), |item| item.title == title);
        assert_eq!(ticked("first one"), Some(encode(&after)));
        assert_eq!(ticked("shown"), None);
    }
}

const PARTS: &[&str] = &[
    "\n",
    "\r\n",
    "\n- [ ] ",
    "\n  * [] ",
    "\n1. [x] ",
    "\n```",
    "\n<!--",
    "-->",
    "\t",
    "é",
    "a",
    "]",
    "[",
    "(after 1)",
    "\u{feff}",
];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn ticking_ends_with_no_open_item_and_the_same_words(
        parts in prop::collection::vec(prop::sample::select(PARTS), 0..40)
    ) {
        let before = parts.concat();
        let mut file = before.clone().into_bytes();
        for _ in items(&before).iter().filter(|item| !item.is_ticked) {
            file = ticked(&file, |_| true).expect("an item is still open");
        }
        let after = String::from_utf8(file).unwrap();
        prop_assert!(items(&after).iter().all(|item| item.is_ticked));
        prop_assert_eq!(after.replace(['x', ' '], ""), before.replace(['x', ' '], ""));
    }
}
