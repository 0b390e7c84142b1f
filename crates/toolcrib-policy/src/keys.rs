//! Recognises keys by their format. Only secrets with a distinctive prefix or frame count: an
//! identifier that is meant to be seen, or a guess from entropy, would garble ordinary text.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;

use crate::long_words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// Such as "a GitHub token".
    pub kind: &'static str,
    /// Where it stands, in bytes.
    pub range: Range<usize>,
}

struct Format {
    kind: &'static str,
    prefixes: &'static [&'static str],
    /// What may follow the prefix, besides letters and digits.
    symbols: &'static [u8],
    /// How many characters follow it at least.
    min_length: usize,
}

const fn format(
    kind: &'static str,
    prefixes: &'static [&'static str],
    symbols: &'static [u8],
    min_length: usize,
) -> Format {
    Format { kind, prefixes, symbols, min_length }
}

/// A prefix comes before any that it starts with.
const FORMATS: [Format; 27] = [
    format("a toolcrib token", &["tcc_", "tco_", "tcl_"], b"", 64),
    format("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], b"", 30),
    format("a GitHub token", &["github_pat_"], b"_", 36),
    format("a GitLab token", &["glpat-", "glrt-", "gldt-", "glptt-"], b"-_", 20),
    format("a Slack token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-1-"], b"-", 24),
    format("an Anthropic key", &["sk-ant-"], b"-_", 24),
    format("an OpenAI key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], b"-_", 24),
    format("an OpenRouter key", &["sk-or-v1-"], b"", 32),
    format("an API key", &["sk-"], b"", 32),
    format("a Stripe key", &["sk_live_", "rk_live_", "sk_test_", "rk_test_"], b"", 20),
    format("a webhook's signing secret", &["whsec_"], b"", 32),
    format("an npm token", &["npm_"], b"", 36),
    format("a PyPI token", &["pypi-AgE"], b"-_", 50),
    format("a Hugging Face token", &["hf_"], b"", 34),
    format("a Notion token", &["ntn_"], b"", 40),
    format("a Google API key", &["AIza"], b"-_", 35),
    format("a Google OAuth secret", &["GOCSPX-", "ya29.c.", "ya29."], b"-_", 28),
    format("a Groq key", &["gsk_"], b"", 48),
    format("a Linear key", &["lin_api_"], b"", 40),
    format("a DigitalOcean token", &["dop_v1_", "doo_v1_", "dor_v1_"], b"", 64),
    format("a Shopify token", &["shpat_", "shpss_", "shpca_"], b"", 32),
    format("a Supabase token", &["sbp_"], b"", 40),
    format("a Supabase key", &["sb_secret_"], b"-_", 24),
    format("a Docker Hub token", &["dckr_pat_"], b"-_", 27),
    format("an Atlassian token", &["ATATT3"], b"-_=", 100),
    format("a Vault token", &["hvs."], b"-_", 90),
    format("an age key", &["AGE-SECRET-KEY-1"], b"", 58),
];

/// Appears in the `BEGIN` and `END` lines of every private key in PEM, OpenSSH and PGP.
const PEM_LABEL: &str = "PRIVATE KEY";
const DASHES: &str = "-----";
/// How many bytes before and after a key can decide whether it is one. Far more than the largest
/// private key in use takes.
pub const MAX_KEY_CONTEXT: usize = 32 * 1024;
/// The shortest line of base64 in a private key, apart from its last line.
const MIN_LINE: usize = 32;
/// The most bytes between two lines of a key, such as indentation, quotes or grep's file name.
const MAX_GAP: usize = 80;

static FINDER: LazyLock<Option<Prefilter>> = LazyLock::new(|| {
    let prefixes = FORMATS.iter().flat_map(|format| format.prefixes);
    Prefilter::new(MatchKind::LeftmostFirst, &prefixes.chain([&PEM_LABEL]).collect::<Vec<_>>())
});

/// The keys in `text`, in order and disjoint. Takes linear time, and reads JSON's escapes as text.
pub fn find_keys(text: &str) -> impl Iterator<Item = Key> {
    // The search continues from `at`. No later key may start before `floor`.
    let mut at = if may_hold_key(text.as_bytes()) { 0 } else { text.len() };
    let mut floor = 0;
    let candidates = std::iter::from_fn(move || {
        let found = FINDER.as_ref()?.find(text.as_bytes(), (at..text.len()).into())?.range();
        let prefix = text.get(found.clone())?;
        let keys = match FORMATS.iter().find(|format| format.prefixes.contains(&prefix)) {
            Some(format) => Vec::from_iter(format.at(text, found.clone())),
            None => pem_key(text, floor, found.clone()).unwrap_or_default(),
        };
        at = keys.last().map_or(found.end, |key| key.range.end.max(found.end));
        if prefix == PEM_LABEL || !keys.is_empty() {
            floor = at;
        }
        Some(keys)
    });
    candidates.flatten()
}

/// A key is a long word, and so is each line of a private key.
fn may_hold_key(text: &[u8]) -> bool {
    static PEM_FINDER: LazyLock<memmem::Finder<'_>> =
        LazyLock::new(|| memmem::Finder::new(PEM_LABEL));
    let has_prefix = |word: Range<usize>| {
        FINDER.as_ref().is_some_and(|finder| finder.find(text, word.into()).is_some())
    };
    let mut words = long_words(text).peekable();
    words.peek().is_some() && (words.any(has_prefix) || PEM_FINDER.find(text).is_some())
}

impl Format {
    fn at(&self, text: &str, prefix: Range<usize>) -> Option<Key> {
        if !ends_word(text.as_bytes().get(..prefix.start)?) {
            return None;
        }
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || self.symbols.contains(byte);
        let length = text.get(prefix.end..)?.bytes().take_while(is_part).count();
        let range = prefix.start..prefix.end + length;
        (length >= self.min_length && !is_placeholder(text.get(prefix.end..range.end)?))
            .then_some(Key { kind: self.kind, range })
    }
}

/// An example such as `xxxx…`, or a name of a few words that happens to start like a key.
fn is_placeholder(body: &str) -> bool {
    // Longer than any example, and so a long run is not read again for each prefix in it.
    const MAX_LENGTH: usize = 128;
    let is_word = |part: &&str| {
        (2..=12).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let parts = || body.split(['-', '_']);
    body.len() <= MAX_LENGTH
        && (body.bytes().all(|byte| b"xX-_".contains(&byte))
            || (parts().all(|part| part.len() < 16) && parts().filter(is_word).count() >= 3))
}

/// Whether a word can start after `before`, so that `sk-…` is not found in `task-…`. An escape
/// or a colour code counts as a boundary, although it ends in a letter.
fn ends_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't']
        | [.., b'\\', b'u', _, _, _, _]
        | [.., b'%', _, _]
        | [.., b'[' | b';', b'0'..=b'9', b'm']
        | [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm']
        | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// The private key that the frame around `words` starts or, where its start is cut off, ends. Only
/// its lines of base64 count, so a frame hides nothing else, and the code that parses one has no key.
fn pem_key(text: &str, floor: usize, words: Range<usize>) -> Option<Vec<Key>> {
    let before = text.get(floor..words.start)?;
    let is_label = |byte: &u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b' ';
    let label = before.bytes().rev().take(32).take_while(is_label).count();
    let (before, label) = before.split_at(before.len() - label);
    let before = before.strip_suffix(DASHES)?;
    let after = text.get(words.end..)?;
    let after = after.strip_prefix(" BLOCK").unwrap_or(after).strip_prefix(DASHES)?;

    let (start, lines) = if label.starts_with("BEGIN ") {
        (text.len() - after.len(), lines_after_begin(after))
    } else if label.starts_with("END ") {
        let skipped = before.ceil_char_boundary(before.len().saturating_sub(MAX_KEY_CONTEXT));
        (floor + skipped, lines_before_end(before.get(skipped..)?))
    } else {
        return None;
    };
    let key = |lines: Range<usize>| Key {
        kind: "a private key",
        range: start + lines.start..start + lines.end,
    };
    Some(lines.into_iter().map(key).collect())
}

/// The key's lines up to `END`. If that is missing, only the lines that are close together.
fn lines_after_begin(text: &str) -> Vec<Range<usize>> {
    // Room for the headers of an encrypted key.
    const MAX_HEADERS: usize = 256;
    let text = text.split_at(text.floor_char_boundary(MAX_KEY_CONTEXT)).0;
    let (body, rest) = text.split_at(text.find(DASHES).unwrap_or(text.len()));
    let mut lines = base64_lines(body);
    if !rest.trim_start_matches('-').starts_with("END ") {
        let mut reach = MAX_HEADERS;
        let is_near =
            |line: &&Range<usize>| line.start <= std::mem::replace(&mut reach, line.end + MAX_GAP);
        lines.truncate(lines.iter().take_while(is_near).count());
    }
    lines
}

fn lines_before_end(body: &str) -> Vec<Range<usize>> {
    let mut lines = base64_lines(body);
    let mut next = body.len();
    let is_near =
        |line: &&Range<usize>| line.end + MAX_GAP >= std::mem::replace(&mut next, line.start);
    lines.split_off(lines.len() - lines.iter().rev().take_while(is_near).count())
}

/// Lines that only whitespace and quoting separate form one range.
fn base64_lines(body: &str) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    let mut follows_line = false;
    for run in body.as_bytes().split(|&byte| !is_base64(byte)) {
        let range = start..start + run.len();
        start = range.end + 1;
        if !run.iter().any(u8::is_ascii_alphanumeric) {
            continue;
        }
        let gap = lines.last().and_then(|last| body.get(last.end..range.start));
        // As a diff, a comment, a quotation or a string in code has them.
        let is_layout = |c: char| c.is_whitespace() || "-+#/*>\"',".contains(c);
        let is_next =
            gap.is_some_and(|gap| follows_line && gap.contains('\n') && gap.chars().all(is_layout));
        follows_line = run.len() >= MIN_LINE;
        match lines.last_mut() {
            Some(last) if is_next => last.end = range.end,
            _ if follows_line => lines.push(range),
            _ => {}
        }
    }
    // A backslash at the end belongs to the escape that follows.
    for line in &mut lines {
        line.end = body.get(..line.end).map_or(line.end, |text| text.trim_end_matches('\\').len());
    }
    lines.retain(|line| !line.is_empty());
    lines
}

/// Includes the backslash, for the escaped line ends of a key inside a string.
fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=\\".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortest_key_of_each_format_is_found_at_any_place() {
        for format in &FORMATS {
            let mut body = [b"A1", format.symbols].concat().repeat(format.min_length);
            body.truncate(format.min_length);
            for prefix in format.prefixes {
                let key = format!("{prefix}{}", str::from_utf8(&body).unwrap());
                for lead in 0..70 {
                    let found: Vec<_> = find_keys(&format!("{:lead$}{key}", "")).collect();
                    assert_eq!(found, [Key { kind: format.kind, range: lead..lead + key.len() }]);
                }
            }
        }
    }
}
