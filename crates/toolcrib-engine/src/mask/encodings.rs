//! The forms in which programs commonly write a secret.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use toolcrib_json::Json;

use crate::text::unicode_escaped;

/// A longer literal would rule out no more text, and would make the prefilter larger.
pub(super) const MAX_LITERAL_BYTES: usize = 32;

/// The narrowest lines that encoded text is wrapped in.
const MIN_LINE_WIDTH: usize = 60;

/// Returns every encoding of `secret`, and the literals for the prefilter.
pub(super) fn needles_and_literals(secret: &str) -> (Vec<String>, Vec<String>) {
    let encoded = hex_and_base64(secret.as_bytes());
    // Encoded text is often wrapped, which can break either half, but not both.
    let halves = encoded.iter().flat_map(|text| {
        let end = text.split_at(text.len().saturating_sub(MIN_LINE_WIDTH)).1;
        <[&str; 2]>::from(end.split_at(end.len() / 2))
    });
    // How UTF-16 looks to a tool that reads it as UTF-8.
    let as_utf16 = |text: &str| text.chars().map(String::from).collect::<Vec<_>>().join("\0");
    let literals = halves
        .chain([secret])
        .map(|text| literal(text).to_owned())
        .chain([as_utf16(literal(secret))])
        .collect();
    let form_encoded = secret.replace(' ', "+");
    ([json_escapes(secret), encoded, vec![form_encoded, as_utf16(secret)]].concat(), literals)
}

/// The prefilter's literal: part of the longest run of letters, digits, `-` and `_`, which no JSON
/// writer escapes. Without such a run it is empty, and matches everything.
fn literal(text: &str) -> &str {
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
    let run = runs.max_by_key(|run| run.len()).unwrap_or_default();
    // Take the run's end, since tokens of one issuer share a prefix.
    run.get(run.len().saturating_sub(MAX_LITERAL_BYTES)..).unwrap_or(run)
}

/// In hex, and in base64 at each of the three places where it can start in a group.
fn hex_and_base64(secret: &[u8]) -> Vec<String> {
    let mut all = vec![hex::encode(secret), hex::encode_upper(secret)];
    for offset in 0..3_usize {
        let bytes = [&vec![0; offset], secret].concat();
        // Only the characters that do not depend on the neighbouring bytes.
        let own = (offset * 8).div_ceil(6)..bytes.len() * 8 / 6;
        for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            all.extend(alphabet.encode(&bytes).get(own.clone()).map(str::to_owned));
        }
    }
    all
}

/// A tool's text is often JSON itself, and each language's library escapes it differently.
fn json_escapes(secret: &str) -> Vec<String> {
    let escape = |text: &str| {
        let quoted = Json::string(text).to_string();
        quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned()
    };
    let escaped = escape(secret);
    let python = unicode_escaped(&escaped, |c| !c.is_ascii(), false);
    let go = unicode_escaped(&escaped, |c| "<>&".contains(c), false);
    let dotnet = unicode_escaped(&escaped, |c| !c.is_ascii() || "<>&'+`".contains(c), true);
    let gson = unicode_escaped(&escaped, |c| "<>&'=".contains(c), false);
    let php = python.replace('/', "\\/");
    vec![secret.to_owned(), escape(&escaped), escaped, python, go, dotnet, gson, php]
}
