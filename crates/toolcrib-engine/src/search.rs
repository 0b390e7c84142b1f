//! Ranks tools for a query by BM25 over their names, descriptions and parameters.
//!
//! Each source has one index, which all grants share. Tools outside a grant must not affect its
//! ranking, so the statistics are taken for each query, which the `bm25` crate's scorer cannot do.
#![expect(clippy::cast_precision_loss, reason = "scores need no exact counts")]

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use bm25::{DefaultTokenizer, Language, Tokenizer};
use toolcrib_json::Json;
use toolcrib_policy::ToolId;

use crate::truncate;

/// Descriptions and queries are cut to this. A tool's purpose is stated at the start.
const MAX_TEXT_BYTES: usize = 2000;
/// Each word costs a pass over the tools.
const MAX_QUERY_WORDS: usize = 64;
/// The weight of a synonym, relative to the word itself.
const SYNONYM_WEIGHT: f32 = 0.5;
/// Of a tool's whole text, and of its description.
const FIELD_WEIGHTS: [f32; 2] = [1.0, 0.5];
/// BM25's usual parameters.
const K1: f32 = 1.2;
const B: f32 = 0.75;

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

/// One text for each tool.
#[derive(Default)]
struct Field {
    /// In words.
    lengths: Vec<usize>,
    /// For each word, the places of the tools that have it, and how often they do.
    postings: HashMap<String, Vec<(usize, f32)>>,
}

impl Field {
    fn push(&mut self, text: &str) {
        let (place, words) = (self.lengths.len(), Words.tokenize(text));
        self.lengths.push(words.len());
        for word in words {
            let postings = self.postings.entry(word).or_default();
            match postings.last_mut() {
                Some((last, count)) if *last == place => *count += 1.0,
                _ => postings.push((place, 1.0)),
            }
        }
    }

    fn length(&self, place: usize) -> f32 {
        self.lengths.get(place).map_or(0.0, |&length| length as f32)
    }
}

/// The tools of one source.
pub(crate) struct Index([Field; 2]);

impl Index {
    /// Indexes tools, each given as its id and definition.
    pub(crate) fn new<'a>(tools: impl Iterator<Item = (&'a ToolId, Json)>) -> Self {
        let [mut full_texts, mut descriptions]: [Field; 2] = Default::default();
        for (id, definition) in tools {
            let definition = definition.object().unwrap_or_default();
            let text = |key| definition.text(key).unwrap_or_default();
            let description =
                format!("{} {}", text("title"), truncate(&text("description"), MAX_TEXT_BYTES));
            let parameters = definition.get("inputSchema").map(parameter_text).unwrap_or_default();
            // In one text, so that a word which is in every part does not outweigh two others.
            full_texts.push(&format!("{id} {id} {description} {parameters}"));
            descriptions.push(&description);
        }
        Self([full_texts, descriptions])
    }
}

/// The tools that one search ranks.
#[derive(Default)]
pub(crate) struct Corpus {
    /// Each index, with the ascending places of the tools in it that count.
    parts: Vec<(Arc<Index>, Vec<usize>)>,
    count: usize,
    total_lengths: [f32; 2],
}

impl Corpus {
    pub(crate) fn add(&mut self, index: Arc<Index>, places: Vec<usize>) {
        self.count += places.len();
        for (total, field) in self.total_lengths.iter_mut().zip(&index.0) {
            *total += places.iter().map(|&place| field.length(place)).sum::<f32>();
        }
        self.parts.push((index, places));
    }

    /// Each tool's score, in the order in which they were added. 0 if it shares neither a word nor a
    /// synonym with `query`.
    pub(crate) fn scores(&self, query: &str) -> Vec<f32> {
        let mut totals = vec![0.0; self.count];
        for word in Words.tokenize(truncate(query, MAX_TEXT_BYTES)).iter().take(MAX_QUERY_WORDS) {
            // A word counts once, through whichever of its synonyms suits a tool best.
            let mut scores = self.word_scores(word);
            for synonym in SYNONYMS.iter().filter(|group| group.contains(word)).flatten() {
                for (best, score) in scores.iter_mut().zip(self.word_scores(synonym)) {
                    *best = best.max(SYNONYM_WEIGHT * score);
                }
            }
            totals.iter_mut().zip(scores).for_each(|(total, score)| *total += score);
        }
        totals
    }

    fn word_scores(&self, word: &str) -> Vec<f32> {
        let (mut scores, tools) = (vec![0.0; self.count], self.count as f32);
        for (field, (weight, total)) in FIELD_WEIGHTS.iter().zip(self.total_lengths).enumerate() {
            let matches = self.matches(field, word);
            let found = matches.len() as f32;
            let rarity = ((tools - found + 0.5) / (found + 0.5)).ln_1p();
            for Match { tool, count, length } in matches {
                let saturated =
                    count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length * tools / total));
                if let Some(score) = scores.get_mut(tool) {
                    *score += weight * rarity * saturated;
                }
            }
        }
        scores
    }

    fn matches(&self, field: usize, word: &str) -> Vec<Match> {
        let (mut matches, mut before) = (Vec::new(), 0);
        for (index, places) in &self.parts {
            let Some(field) = index.0.get(field) else { continue };
            for &(place, count) in field.postings.get(word).into_iter().flatten() {
                if let Ok(own) = places.binary_search(&place) {
                    matches.push(Match { tool: before + own, count, length: field.length(place) });
                }
            }
            before += places.len();
        }
        matches
    }
}

/// A word that occurs `count` times in a tool's text of `length` words.
struct Match {
    tool: usize,
    count: f32,
    length: f32,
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
    fn a_selection_scores_as_bm25_does_on_those_tools_alone() {
        let id = ToolId::new("x", "y");
        let index = |texts: &[&str]| {
            let tool = |text: &&str| (&id, serde_json::json!({"description": text}).into());
            Arc::new(Index::new(texts.iter().map(tool)))
        };
        let mut corpus = Corpus::default();
        corpus.add(index(&["pear", "plum plum plum", "plum and a ripe pear"]), vec![0, 2]);
        corpus.add(index(&["plum", "fig", "plum, plum or fig"]), vec![1, 2]);

        let mut expected = [0.0; 4];
        for (weight, start) in FIELD_WEIGHTS.into_iter().zip(["x.y x.y ", ""]) {
            let texts = ["pear", "plum and a ripe pear", "fig", "plum, plum or fig"]
                .map(|text| format!("{start}{text}"));
            let texts = texts.each_ref().map(String::as_str);
            let embedder =
                bm25::EmbedderBuilder::<u32, _>::with_tokenizer_and_fit_to_corpus(Words, &texts)
                    .build();
            let mut scorer = bm25::Scorer::<usize>::new();
            texts
                .iter()
                .enumerate()
                .for_each(|(at, text)| scorer.upsert(&at, embedder.embed(text)));
            let mut query = embedder.embed("plum");
            query.0[0].value = 1.0;
            for found in scorer.matches(&query) {
                expected[found.id] += weight * found.score;
            }
        }
        let scores = corpus.scores("plums");
        assert!(expected[3] > expected[1] && expected[1] > 0.0);
        assert!(scores.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{scores:?}");
    }

    #[test]
    fn cases_and_word_forms_meet() {
        assert_eq!(camel_parts("parseHTMLFile"), ["parse", "HTML", "File"]);
        assert_eq!(camel_parts("listURLs"), ["list", "URLs"]);
        assert_eq!(Words.tokenize("delete_user"), Words.tokenize("Deleting the users"));
        assert!(Words.tokenize("deleteUser").starts_with(&Words.tokenize("deleted users")));
    }
}
