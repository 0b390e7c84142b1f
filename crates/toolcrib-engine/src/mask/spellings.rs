//! The forms in which programs commonly write a secret.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use toolcrib_json::Json;

/// A longer one would rule out no more, and makes its finder larger.
pub(super) const MAX_CLUE: usize = 32;

/// The narrowest lines that encoded text is wrapped in.
const MIN_LINE: usize = 60;

/// What to look for, and parts of that of which any text that holds it shows at least one.
pub(super) fn needles_and_clues(secret: &str) -> (Vec<String>, Vec<String>) {
    let encoded = encodings(secret.as_bytes());
    // Encoded text is often wrapped, which can break either half, but not both.
    let halves = encoded.iter().flat_map(|it| {
        let end = it.split_at(it.len().saturating_sub(MIN_LINE)).1;
        <[&str; 2]>::from(end.split_at(end.len() / 2))
    });
    // As UTF-16 looks to a tool that takes it for UTF-8.
    let wide = |text: &str| text.chars().map(String::from).collect::<Vec<_>>().join("\0");
    let clues =
        halves.chain([secret]).map(|it| clue(it).to_owned()).chain([wide(clue(secret))]).collect();
    let in_form = secret.replace(' ', "+");
    ([in_json(secret), encoded, vec![in_form, wide(secret)]].concat(), clues)
}

/// From the longest run of letters, digits, `-` and `_`, which no JSON writer escapes. Without one,
/// the empty clue matches all.
fn clue(text: &str) -> &str {
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
    let run = runs.max_by_key(|run| run.len()).unwrap_or_default();
    // Its end, since tokens of one issuer start alike.
    run.get(run.len().saturating_sub(MAX_CLUE)..).unwrap_or(run)
}

/// In hex, and in base64 at each of the three places where it can start in a group.
fn encodings(secret: &[u8]) -> Vec<String> {
    let mut all = vec![hex::encode(secret), hex::encode_upper(secret)];
    for lead in 0..3_usize {
        let bytes = [&vec![0; lead], secret].concat();
        // Only the characters that the bytes around it have no part in.
        let own = (lead * 8).div_ceil(6)..bytes.len() * 8 / 6;
        for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            all.extend(alphabet.encode(&bytes).get(own.clone()).map(str::to_owned));
        }
    }
    all
}

/// A tool's text is often JSON itself, escaped in the habit of its language.
fn in_json(secret: &str) -> Vec<String> {
    let escape = |text: &str| {
        let quoted = Json::string(text).to_string();
        quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned()
    };
    let escaped = escape(secret);
    let numeric = |is_escaped: fn(char) -> bool, upper: bool| {
        escaped.chars().fold(String::new(), |mut text, character| {
            if !is_escaped(character) {
                text.push(character);
                return text;
            }
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = if upper {
                    write!(text, "\\u{unit:04X}")
                } else {
                    write!(text, "\\u{unit:04x}")
                };
            }
            text
        })
    };
    let python = numeric(|c| !c.is_ascii(), false);
    let go = numeric(|c| "<>&".contains(c), false);
    let dotnet = numeric(|c| !c.is_ascii() || "<>&'+`".contains(c), true);
    let gson = numeric(|c| "<>&'=".contains(c), false);
    let php = python.replace('/', "\\/");
    vec![secret.to_owned(), escape(&escaped), escaped, python, go, dotnet, gson, php]
}
