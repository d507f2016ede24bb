//! Statistics of a text, written plainly and not yet fast.

/// The words of a text in lower case. A word is a run of letters and digits.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    for c in text.chars().chain([' ']) {
        if c.is_alphanumeric() {
            word = format!("{word}{}", c.to_lowercase());
        } else if !word.is_empty() {
            words.push(word.clone());
            word.clear();
        }
    }
    words
}

/// Each word with its count: the most frequent first, and equal counts in alphabetical order.
pub fn frequencies(text: &str) -> Vec<(String, usize)> {
    let mut counts: Vec<(String, usize)> = Vec::new();
    for word in words(text) {
        match counts.iter_mut().find(|(known, _)| *known == word) {
            Some((_, count)) => *count += 1,
            None => counts.push((word, 1)),
        }
    }
    counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    counts
}

/// The fewest insertions, deletions and replacements of a character that turn `a` into `b`.
pub fn distance(a: &str, b: &str) -> usize {
    let (rows, columns) = (a.chars().count(), b.chars().count());
    let mut table = vec![vec![0; columns + 1]; rows + 1];
    for i in 0..=rows {
        for j in 0..=columns {
            table[i][j] = if i == 0 || j == 0 {
                i + j
            } else {
                let differs = a.chars().nth(i - 1) != b.chars().nth(j - 1);
                let replaced = table[i - 1][j - 1] + usize::from(differs);
                replaced.min(table[i - 1][j] + 1).min(table[i][j - 1] + 1)
            };
        }
    }
    table[rows][columns]
}
