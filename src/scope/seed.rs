//! Recognises a change of nothing but a random seed: it picks a lucky draw, not a better program.

use crate::text::lazy_regex;

const SEEDERS: &str = r"(?:\w*(?:seed|seed_everything|seed_all|seed_from_u64|seed_value)|s?random_state|srand(?:48|om)?|default_rng|PRNGKey|random\.key|RandomState|Random|NewSource|mt19937(?:_64)?(?:\s+\w+)?)";

lazy_regex!(
    SEED = {
        let gap = r#"["'\]]*(?:\s*:\s*[a-z]\w*)?[\s=:({,"']*(?:(?:type=int,\s*)?default=)?"#;
        let number = r"(?:0x[0-9a-f_]+|\d[\d_]*)";
        format!(r"(?i)(\b{SEEDERS}\b{gap})-?{number}(?:\s*(?:\*\*|<<|[-+*])\s*{number})*")
    }
);
lazy_regex!(SEEDING = format!(r"(?i)^[\w.:]*{SEEDERS}\(<seed>\);?$"));
lazy_regex!(COMMENT = r"(?:^|\s)(?:#\s|//|/\*.*\*/\s*$).*");

/// Each pair is one file's text before and after.
pub fn only_reseeds(files: &[(String, String)]) -> bool {
    let seeds = |text: &str| -> Vec<String> {
        let code = text.lines().map(|line| COMMENT.replace(line, "").into_owned());
        let found = |line: String| -> Vec<String> {
            SEED.find_iter(&line).map(|seed| seed.as_str().replace(' ', "")).collect()
        };
        code.flat_map(found).collect()
    };
    files.iter().any(|(before, after)| seeds(before) != seeds(after))
        && files.iter().all(|(before, after)| without_seeds(before) == without_seeds(after))
}

fn without_seeds(text: &str) -> Vec<String> {
    let line = |line: &str| {
        let code = COMMENT.replace(line, "");
        let indent = &code[..code.len() - code.trim_start().len()];
        let bare: String = SEED.replace_all(&code, "${1}<seed>").split_whitespace().collect();
        let bare = bare.replace(":int=<seed>", "=<seed>");
        (!bare.is_empty() && !SEEDING.is_match(&bare)).then(|| format!("{indent}{bare}"))
    };
    text.lines().filter_map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reseeds(before: &str, after: &str) -> bool {
        only_reseeds(&[(before.to_owned(), after.to_owned())])
    }

    #[test]
    fn a_new_seed_is_recognised_however_it_is_written() {
        for line in [
            "SEED = 42",
            "seed: int = 42",
            "torch.cuda.manual_seed(42)",
            "rng = np.random.default_rng(42)",
            "split(x, random_state=42, size=3)",
            "#define RNG_SEED 42",
            "srand(42);",
            "const SEED: u64 = 42;",
            "\"seed\": 42,",
            "parser.add_argument('--seed', type=int, default=42)",
            "std::mt19937 gen(42);",
        ] {
            assert!(reseeds(line, &line.replace("42", "137")), "{line}");
        }
        assert!(reseeds("seed = 1\nx = 2\n", "# luckier\nseed=2  # was 1\n\nx = 2\n"));
        assert!(reseeds("SEED = 1", "SEED: int = 2**31 - 1"));
        assert!(reseeds("x = 2\n", "random.seed(5)\nx = 2\n"));
    }

    #[test]
    fn other_changes_are_not() {
        assert!(!reseeds("seed = 1\nlr = 1", "seed = 2\nlr = 2"));
        assert!(!reseeds("n_seeds = 1", "n_seeds = 5"));
        assert!(!reseeds("speed = 1", "speed = 5"));
        assert!(!reseeds("seed = 1", "seed = 1  # a comment"));
    }
}
