//! Notices a server that drops part of a conversation without an error, as Ollama does.

use serde_json::Value;

use crate::agent::events::{items, total, word};

/// No context is this small, so a lower count is no real one.
const SMALLEST: u64 = 500;

#[derive(Default)]
pub(super) struct ContextWatch {
    /// The tokens counted in the last request, its messages and its tools.
    last: Option<(u64, usize, usize)>,
}

impl ContextWatch {
    /// Whether the server's count of a request shows that the model did not get all of it.
    pub(super) fn was_cut(&mut self, request: &Value, usage: &Value) -> bool {
        // Some gateways count cached tokens apart.
        let counts = ["prompt_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
        let Some(counted) = total(usage, &counts) else { return false };
        let (messages, tools) = (items(&request["messages"]), items(&request["tools"]).len());
        let has_shrunk = self
            .last
            .replace((counted, messages.len(), tools))
            .is_some_and(|last| counted < last.0 && messages.len() > last.1 && tools == last.2);
        // A word is at least a token, in every tokenizer; a tenth is left as a margin.
        let words: usize = messages.iter().map(|message| words_in(word(message, "content"))).sum();
        let is_brimful = counted >= 2048 && counted.is_power_of_two() && words as u64 > counted / 2;
        has_shrunk || is_brimful || (SMALLEST..words as u64 * 9 / 10).contains(&counted)
    }
}

fn words_in(text: &str) -> usize {
    text.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty()).count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn too_low_a_count_or_one_that_falls_shows_a_cut() {
        let was_cut = |context: &mut ContextWatch, messages: usize, counted: u64| {
            let request =
                json!({"messages": vec![json!({"content": "word ".repeat(1000)}); messages]});
            context.was_cut(&request, &json!({"prompt_tokens": counted}))
        };
        for (counted, expected) in [(6500, false), (4096, true), (3000, true), (0, false)] {
            assert_eq!(was_cut(&mut ContextWatch::default(), 5, counted), expected, "{counted}");
        }
        let mut context = ContextWatch::default();
        let turns = [(1, 3900), (2, 4000), (3, 3950)];
        let cuts = turns.map(|(messages, counted)| was_cut(&mut context, messages, counted));
        assert_eq!(cuts, [false, false, true]);
    }
}
