use wordstats::{distance, frequencies, words};

#[test]
fn words_are_runs_of_letters_and_digits_in_lower_case() {
    assert_eq!(words("It's 4 o'clock, ÉMILE"), ["it", "s", "4", "o", "clock", "émile"]);
    assert_eq!(words("İ—日本"), ["i\u{307}", "日本"]);
    assert!(words(" ... ").is_empty());
}

#[test]
fn frequencies_go_by_count_and_then_by_word() {
    let expected = [("be", 2), ("to", 2), ("not", 1), ("or", 1)];
    let expected = expected.map(|(word, count)| (word.to_owned(), count));
    assert_eq!(frequencies("To be, or not to BE"), expected);
    assert!(frequencies("").is_empty());
}

#[test]
fn distance_counts_characters_and_not_bytes() {
    let pairs = [("kitten", "sitting", 3), ("", "abc", 3), ("café", "cafe", 1), ("ab", "ba", 2)];
    for (a, b, expected) in pairs {
        assert_eq!((distance(a, b), distance(b, a)), (expected, expected), "{a} {b}");
    }
    assert_eq!(distance(&"ab".repeat(200), &"b".repeat(300)), 200);
}
