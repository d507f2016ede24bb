//! Long texts made short enough for a prompt, at the seams that a reader would choose.

use crate::text::{self, lazy_regex};

const LONGEST_RULE: usize = 600;

fn length(text: &str) -> usize {
    text.chars().count() + 1
}

/// A command's output in about `most` characters. Lines that differ only in their numbers go first,
/// as a progress log has them, and then the middle. The line `needed` always stays.
pub(super) fn output(output: &str, most: usize, needed: &str) -> String {
    ends_of(output, [most / 3, most * 2 / 3], needed)
}

/// The same for an output that has what matters most at its top.
pub(super) fn ranking(output: &str, most: usize) -> String {
    ends_of(output, [most * 3 / 4, most / 4], "")
}

fn ends_of(output: &str, [for_head, for_tail]: [usize; 2], needed: &str) -> String {
    let most = for_head + for_tail;
    let all = output.lines().map(str::trim_end).filter(|line| !line.is_empty());
    let mut lines: Vec<String> = all.map(|line| text::head(line, most / 8)).collect();
    let is_needed = |line: &str| text::one_line(line, 200) == needed;
    let fits = |lines: &[String]| lines.iter().map(|line| length(line)).sum::<usize>() <= most;
    if !fits(&lines) {
        lines = without_repeats(&lines, &is_needed);
    }
    if fits(&lines) {
        return lines.join("\n");
    }
    let fitting = |lines: &mut dyn Iterator<Item = &String>, mut room: usize| {
        lines.map_while(|line| room.checked_sub(length(line)).map(|left| room = left)).count()
    };
    let head = fitting(&mut lines.iter(), for_head);
    let tail = lines.len() - fitting(&mut lines.iter().rev(), for_tail);
    let gap = format!("[… {} left out …]", text::count(tail - head, "line"));
    let middle = lines[head..tail].iter().rfind(|line| is_needed(line));
    let kept = lines[..head].iter().chain([&gap]).chain(middle).chain(&lines[tail..]);
    kept.map(String::as_str).collect::<Vec<_>>().join("\n")
}

fn without_repeats(lines: &[String], is_needed: &dyn Fn(&str) -> bool) -> Vec<String> {
    lazy_regex!(FIGURES = r"[\d\s.,:+|=#>█▏▎▍▌▋▊▉-]+");
    let shaped: Vec<_> = lines.iter().map(|line| (FIGURES.replace_all(line, " "), line)).collect();
    let mut kept = Vec::new();
    for alike in shaped.chunk_by(|one, next| one.0 == next.0 && !is_needed(one.1)) {
        // Evenly spaced, so that a curve can still be seen.
        let step = if alike.len() > 8 { (alike.len() - 1).div_ceil(5) } else { 1 };
        if step > 1 {
            kept.push(format!("[one in {step} of {} such lines:]", alike.len()));
        }
        let (last, others) = alike.split_last().expect("no chunk is empty");
        kept.extend(others.iter().step_by(step).chain([last]).map(|(_, line)| line.to_string()));
    }
    kept
}

/// The sentences that fit in `most` characters.
pub(super) fn sentences(text: &str, most: usize) -> String {
    let head = text::head(text, most);
    let end = [". ", "! ", "? ", "; "].iter().filter_map(|stop| head.rfind(stop)).max();
    match end {
        _ if head == text => head,
        Some(end) => format!("{} […]", &head[..=end]),
        None => format!("{} […]", head.rsplit_once(' ').map_or(&*head, |(words, _)| words)),
    }
}

/// CLAUDE.md and AGENTS.md in `most` characters. Most of a long one describes the project, so its
/// orders go first, and then what is nearest to its two ends.
pub(super) fn rules(rules: &str, most: usize) -> String {
    lazy_regex!(OPENING = r"^\s*(?:[-*+#]|\d+\.\s)");
    lazy_regex!(ORDER = r"(?i)\b(?:must|never|always|do not|don't|avoid|forbidden|important)\b");
    if length(rules) <= most {
        return rules.to_owned();
    }
    let lines: Vec<&str> = rules.lines().collect();
    let goes_on = |one: &&str, next: &&str| !one.trim().is_empty() && !OPENING.is_match(next);
    let items = lines.chunk_by(goes_on).map(|lines| text::one_line(&lines.join(" "), usize::MAX));
    let items: Vec<String> =
        items.filter(|item| !item.is_empty()).map(|item| sentences(&item, LONGEST_RULE)).collect();
    let mut chosen: Vec<usize> = (0..items.len()).collect();
    chosen.sort_by_cached_key(|&at| (!ORDER.is_match(&items[at]), at.min(3 * (items.len() - at))));
    let mut room = most;
    chosen.retain(|&at| room.checked_sub(length(&items[at])).map(|left| room = left).is_some());
    chosen.sort();
    let kept: Vec<&str> = chosen.iter().map(|&at| &*items[at]).collect();
    format!("{}\n\n[An extract. Read the rest in AGENTS.md or CLAUDE.md.]", kept.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_keeps_its_curve_and_the_line_that_is_read() {
        let steps: String =
            (0..=1000).map(|n| format!("step {n}: loss {}.5\n", 1000 - n)).collect();
        let short = output(&format!("model: tiny\n{steps}loss=0.5\n"), 500, "loss=0.5");
        assert_eq!(short.lines().count(), 9, "{short}");
        assert!(short.contains("step 400: loss 600.5\n") && short.contains("step 1000: loss 0.5"));

        let noise: String =
            ('a'..='z').map(|c| format!("{}\n", c.to_string().repeat(50))).collect();
        let short = output(&format!("{noise}loss=1\n{noise}"), 500, "loss=1");
        assert!(short.len() < 560 && short.contains("left out …]\nloss=1\n"), "{short}");
        assert_eq!(output("n=1 3 ms\n\nn=2 5 ms\n", 500, ""), "n=1 3 ms\nn=2 5 ms");
    }

    #[test]
    fn a_cut_falls_between_sentences_or_else_words() {
        assert_eq!(sentences("Tiles of 3.5 help. Threads do not.", 30), "Tiles of 3.5 help. […]");
        assert_eq!(sentences("één twee drie", 11), "één twee […]");
        assert_eq!(sentences("Short.", 6), "Short.");
    }
}
