//! Ranks tools for a query by BM25 over their names, descriptions and parameters.

use std::sync::LazyLock;

use bm25::{
    DefaultTokenizer, EmbedderBuilder, Embedding, Language, Scorer, TokenEmbedder, TokenEmbedding,
    Tokenizer,
};
use toolcrib_json::Json;
use toolcrib_policy::ToolId;

use crate::truncate;

/// Descriptions and queries are cut to this. A tool's purpose is stated at the start.
const MAX_TEXT_BYTES: usize = 2000;
/// Each word costs a pass over the tools.
const MAX_QUERY_WORDS: usize = 64;
/// The weight of a synonym, relative to the word itself.
const SYNONYM_WEIGHT: f32 = 0.5;

static ENGLISH: LazyLock<DefaultTokenizer> =
    LazyLock::new(|| DefaultTokenizer::new(Language::English));

/// Groups of words that a model and a tool's author use for the same thing.
static SYNONYMS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    include_str!("synonyms.txt").lines().map(|group| Words.tokenize(group)).collect()
});

/// Splits `snake_case` and `camelCase` into words, drops filler words and stems the rest.
#[derive(Default)]
struct Words;

impl Tokenizer for Words {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let mut spaced = String::with_capacity(text.len());
        for word in text.split(|c: char| !c.is_alphanumeric()) {
            let parts = camel_parts(word);
            // `GitHub` must also be found as `github`.
            for part in parts.iter().chain((parts.len() > 1).then_some(&word)) {
                spaced.extend([part, " "]);
            }
        }
        ENGLISH.tokenize(&spaced)
    }
}

/// `parseHTMLFile` is `parse`, `HTML` and `File`. `URLs` is one word.
fn camel_parts(word: &str) -> Vec<&str> {
    let letters: Vec<(usize, char)> = word.char_indices().collect();
    let is_lower =
        |index: usize| letters.get(index).is_some_and(|(_, letter)| letter.is_lowercase());
    let starts = letters.iter().enumerate().filter(|&(index, (_, letter))| {
        index == 0
            || (letter.is_uppercase()
                && (is_lower(index - 1) || (is_lower(index + 1) && is_lower(index + 2))))
    });
    let starts: Vec<usize> = starts.map(|(_, (at, _))| *at).chain([word.len()]).collect();
    starts.array_windows().filter_map(|&[start, end]| word.get(start..end)).collect()
}

/// A BM25 field: one text per tool, with its own lengths and word frequencies.
struct Field {
    weight: f32,
    scorer: Scorer<usize, u32>,
}

impl Field {
    fn new(weight: f32, texts: &[String]) -> Self {
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let embedder =
            EmbedderBuilder::<u32, _>::with_tokenizer_and_fit_to_corpus(Words, &texts).build();
        let mut scorer = Scorer::new();
        for (index, text) in texts.iter().enumerate() {
            scorer.upsert(&index, embedder.embed(text));
        }
        Self { weight, scorer }
    }
}

pub(crate) struct Index {
    names: Vec<String>,
    fields: [Field; 2],
}

impl Index {
    /// Indexes tools, each given as its advertised name, id and definition.
    pub(crate) fn new<'a>(tools: impl Iterator<Item = (&'a str, &'a ToolId, Json)>) -> Self {
        let [mut names, mut full_texts, mut descriptions] = [const { Vec::new() }; 3];
        for (name, id, definition) in tools {
            let definition = definition.object().unwrap_or_default();
            let text = |key| definition.text(key).unwrap_or_default();
            let description =
                format!("{} {}", text("title"), truncate(&text("description"), MAX_TEXT_BYTES));
            let parameters = definition.get("inputSchema").map(parameter_text).unwrap_or_default();
            names.push(name.to_owned());
            // In one text, so that a word which is in every part does not outweigh two others.
            full_texts.push(format!("{id} {id} {description} {parameters}"));
            descriptions.push(description);
        }
        Self { names, fields: [Field::new(1.0, &full_texts), Field::new(0.5, &descriptions)] }
    }

    /// The names of the tools that share a word or a synonym with `query`, best first.
    pub(crate) fn best(&self, query: &str) -> impl Iterator<Item = &str> {
        let query = truncate(query, MAX_TEXT_BYTES).trim();
        let is_exact = |name: &String| if name == query { f32::INFINITY } else { 0.0 };
        let mut ranking: Vec<(f32, &str)> =
            self.names.iter().map(|name| (is_exact(name), name.as_str())).collect();
        for word in Words.tokenize(query).iter().take(MAX_QUERY_WORDS) {
            // A word counts once, through whichever of its synonyms suits a tool best.
            let mut scores = self.scores(word);
            for synonym in SYNONYMS.iter().filter(|group| group.contains(word)).flatten() {
                for (best, score) in scores.iter_mut().zip(self.scores(synonym)) {
                    *best = best.max(SYNONYM_WEIGHT * score);
                }
            }
            ranking.iter_mut().zip(scores).for_each(|((total, _), score)| *total += score);
        }
        ranking.retain(|(score, _)| *score > 0.0);
        ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranking.into_iter().map(|(_, name)| name)
    }

    /// Each tool's score for one stemmed word.
    fn scores(&self, word: &str) -> Vec<f32> {
        let query = Embedding(vec![TokenEmbedding { index: u32::embed(word), value: 1.0 }]);
        let mut scores = vec![0.0; self.names.len()];
        for Field { weight, scorer } in &self.fields {
            for found in scorer.matches(&query) {
                if let Some(score) = scores.get_mut(found.id) {
                    *score += weight * found.score;
                }
            }
        }
        scores
    }
}

/// The names, descriptions and choices of the top-level parameters.
fn parameter_text(schema: &Json) -> String {
    let mut text = String::new();
    let properties = schema.get("properties").and_then(|properties| properties.object());
    for (name, parameter) in properties.unwrap_or_default().iter() {
        let parameter = parameter.object().unwrap_or_default();
        let description = parameter.text("description").unwrap_or_default();
        let choices = parameter.get("enum").map_or("", Json::as_str);
        text.extend([&name, " ", truncate(&description, 300), " ", truncate(choices, 300), " "]);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_and_word_forms_meet() {
        assert_eq!(camel_parts("parseHTMLFile"), ["parse", "HTML", "File"]);
        assert_eq!(camel_parts("listURLs"), ["list", "URLs"]);
        assert_eq!(Words.tokenize("delete_user"), Words.tokenize("Deleting the users"));
        assert!(Words.tokenize("deleteUser").starts_with(&Words.tokenize("deleted users")));
    }
}
