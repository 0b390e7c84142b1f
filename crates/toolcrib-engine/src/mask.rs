//! Hides credentials in whatever leaves the gateway. Re-encoded values are not caught.

use std::borrow::Cow;
use std::fmt::{self, Write};

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError, packed};
use toolcrib_json::Json;

/// What stands in a secret's place.
pub const MASKED: &str = "[masked]";
/// Shorter values would match ordinary text.
const SHORTEST_SECRET: usize = 8;
/// A longer one would rule out no more, and makes its finder larger.
const LONGEST_CLUE: usize = 32;

/// Finds and hides a set of secrets. The default one hides nothing.
#[derive(Clone, Default)]
pub struct Mask(Option<Finders>);

#[derive(Clone)]
struct Finders {
    /// Each secret, plain and as JSON writers spell it.
    spellings: AhoCorasick,
    /// Of each secret, a part that no JSON writer escapes. Text without any is not decoded at all.
    clues: Clues,
}

#[derive(Clone)]
enum Clues {
    /// The SIMD scan. Left to itself, the automaton skips to first letters, which prose is full of.
    Few(packed::Searcher),
    Many(AhoCorasick),
}

impl Clues {
    fn new(clues: &[&str]) -> Result<Self, BuildError> {
        match packed::Searcher::new(clues) {
            Some(searcher) => Ok(Self::Few(searcher)),
            None => AhoCorasick::new(clues).map(Self::Many),
        }
    }

    fn are_in(&self, text: &str) -> bool {
        match self {
            Self::Few(searcher) => searcher.find(text).is_some(),
            Self::Many(automaton) => automaton.is_match(text),
        }
    }
}

impl Mask {
    /// Hides those of `secrets` that have at least 8 characters.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, BuildError> {
        let is_long = |secret: &&str| secret.chars().count() >= SHORTEST_SECRET;
        let secrets: Vec<&str> = secrets.into_iter().filter(is_long).collect();
        if secrets.is_empty() {
            return Ok(Self(None));
        }
        Ok(Self(Some(Finders {
            // A DFA takes quadratic time to build for a long secret that repeats itself.
            spellings: (AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)))
                .build(secrets.iter().flat_map(|secret| spellings(secret)))?,
            clues: Clues::new(&secrets.into_iter().map(clue).collect::<Vec<_>>())?,
        })))
    }

    /// `text` without the secrets.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.hide(text).map_or(text.into(), Cow::Owned)
    }

    /// `json` without the secrets, and otherwise byte for byte the same.
    pub fn json(&self, json: Json) -> Json {
        match &self.0 {
            Some(finders) if finders.clues.are_in(json.as_str()) => {
                json.replace_scalars(|text| self.hide(text))
            }
            _ => json,
        }
    }

    fn hide(&self, text: &str) -> Option<String> {
        let finders = self.0.as_ref().filter(|finders| finders.clues.are_in(text))?;
        // Overlapping, so that one secret cannot leave the tail of another showing.
        let found = finders.spellings.find_overlapping_iter(text);
        let mut found: Vec<_> = found.map(|found| (found.start(), found.end())).collect();
        found.sort_unstable();
        found.first()?;
        let mut hidden = String::new();
        let mut done = 0;
        for (start, end) in found {
            if let Some(between) = text.get(done..start) {
                hidden.extend([between, MASKED]);
            }
            done = done.max(end);
        }
        hidden.extend(text.get(done..));
        Some(hidden)
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Mask")
    }
}

/// From the longest run of letters, digits, `-` and `_`. Without one, the empty clue matches all.
fn clue(secret: &str) -> &str {
    let runs = secret.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
    let run = runs.max_by_key(|run| run.len()).unwrap_or_default();
    // Its end, since tokens of one issuer start alike.
    run.get(run.len().saturating_sub(LONGEST_CLUE)..).unwrap_or(run)
}

/// A tool's text is often JSON itself, escaped in the habit of its language.
fn spellings(secret: &str) -> Vec<String> {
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
    let mut all = vec![secret.to_owned(), escape(&escaped), escaped, python, go, dotnet, gson, php];
    all.sort_unstable();
    all.dedup();
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(secrets: &[&str], json: &str) -> String {
        let mask = Mask::new(secrets.iter().copied()).unwrap();
        mask.json(Json::parse(json.to_owned()).unwrap()).to_string()
    }

    #[test]
    fn a_secret_is_hidden_however_json_spells_it() {
        let secret = "pa\"ss/wörd<1";
        for spelling in [
            r#""pa\"ss/wörd<1""#,
            r#""pa\u0022ss\/w\u00f6rd\u003c1""#,
            r#""pa\\\"ss/wörd<1""#,
            r#""pa\\\"ss\\/w\\u00f6rd<1""#,
        ] {
            assert_eq!(masked(&[secret], spelling), r#""[masked]""#, "{spelling}");
        }
    }

    #[test]
    fn a_secret_is_hidden_among_few_and_among_many_at_any_place() {
        let secrets: Vec<_> = (0..200).map(|number| format!("{number:x<50}-{number}")).collect();
        for count in [1, 64, 65, 200] {
            let mask = Mask::new(secrets[..count].iter().map(String::as_str)).unwrap();
            for lead in (0..70).map(|length| " ".repeat(length)) {
                assert_eq!(mask.text(&(lead.clone() + &secrets[count - 1])), lead + MASKED);
            }
        }
    }

    #[test]
    fn the_rest_stays_valid_and_unchanged() {
        assert_eq!(
            masked(&["12345678"], r#"{"12345678": [9123456789, 1.50, "\u0061"]}"#),
            r#"{"[masked]": ["9[masked]9", 1.50, "\u0061"]}"#
        );
    }

    #[test]
    fn overlapping_secrets_leave_nothing_and_short_ones_are_ignored() {
        let secrets = ["abcdefgh", "efghijkl", "short"];
        assert_eq!(masked(&secrets, r#""-abcdefghijkl- short""#), r#""-[masked]- short""#);
        assert_eq!(masked(&["!@#$%^&*"], r#""!@#$%^\u0026*""#), r#""[masked]""#);
    }
}
