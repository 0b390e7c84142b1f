//! Recognises keys by their format. Only secrets with a distinctive prefix or frame count: an
//! identifier that is meant to be seen, or a guess from entropy, would garble ordinary text.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;

/// A key in a text.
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
    format("a Google OAuth secret", &["GOCSPX-", "ya29."], b"-_", 28),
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

/// In both lines that frame a private key, of any algorithm, in PEM, OpenSSH and PGP.
const FRAME: &str = "PRIVATE KEY";
const DASHES: &str = "-----";
/// Far more than the largest key in use takes.
const MAX_FRAMED: usize = 32 * 1024;

/// The bytes before a key that decide whether it is one.
pub const KEY_LOOKBEHIND: usize = 6;

static FINDER: LazyLock<Option<Prefilter>> = LazyLock::new(|| {
    let prefixes = FORMATS.iter().flat_map(|format| format.prefixes);
    Prefilter::new(MatchKind::LeftmostFirst, &prefixes.chain([&FRAME]).collect::<Vec<_>>())
});

/// The keys in `text`, in order and apart. Takes linear time, and reads JSON's escapes as text.
pub fn find_keys(text: &str) -> impl Iterator<Item = Key> {
    // Where the search goes on, and before which no key may start any more.
    let (mut at, mut floor) = (0, 0);
    std::iter::from_fn(move || {
        loop {
            let found = FINDER.as_ref()?.find(text.as_bytes(), (at..text.len()).into())?.range();
            let prefix = text.get(found.clone())?;
            let key = match FORMATS.iter().find(|format| format.prefixes.contains(&prefix)) {
                Some(format) => format.at(text, found.clone()),
                None => framed(text, floor, found.clone()),
            };
            at = key.as_ref().map_or(found.end, |key| key.range.end);
            if key.is_some() {
                floor = at;
                return key;
            }
        }
    })
}

impl Format {
    fn at(&self, text: &str, prefix: Range<usize>) -> Option<Key> {
        if !ends_word(text.as_bytes().get(..prefix.start)?) {
            return None;
        }
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || self.symbols.contains(byte);
        let length = text.get(prefix.end..)?.bytes().take_while(is_part).count();
        (length >= self.min_length)
            .then_some(Key { kind: self.kind, range: prefix.start..prefix.end + length })
    }
}

/// So that `task-…` holds no `sk-…`. An escape or a colour code ends in a letter, but in no word.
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

/// The private key that the frame line around `words` starts or, where its start is cut off, ends.
/// A frame alone, as in the code that parses one, is no key.
fn framed(text: &str, floor: usize, words: Range<usize>) -> Option<Key> {
    let before = text.get(floor..words.start)?;
    let is_label = |byte: &u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b' ';
    let label = before.bytes().rev().take(32).take_while(is_label).count();
    let (before, label) = before.split_at(before.len() - label);
    let before = before.strip_suffix(DASHES)?;
    let after = text.get(words.end..)?;
    let after = after.strip_prefix(" BLOCK").unwrap_or(after).strip_prefix(DASHES)?;
    let line = floor + before.len()..text.len() - after.len();

    let range = if label.starts_with("BEGIN ") {
        line.start..line.end + after_begin(after)?
    } else {
        let body = before.bytes().rev().take_while(|&byte| is_body(byte)).count();
        let body = before.split_at(before.len() - body).1.trim_start();
        first_base64_line(body).filter(|_| label.starts_with("END "))?;
        line.start - body.len()..line.end
    };
    Some(Key { kind: "a private key", range })
}

/// How much of `text` belongs to the key whose first line came before it.
fn after_begin(text: &str) -> Option<usize> {
    // Room for the headers of an encrypted key.
    const MAX_HEADERS: usize = 256;
    let text = text.get(..text.floor_char_boundary(MAX_FRAMED))?;
    let (body, rest) = text.split_at(text.find(DASHES).unwrap_or(text.len()));
    let start = first_base64_line(body).filter(|&start| start <= MAX_HEADERS)?;
    // A diff puts one more dash before each line.
    let end =
        rest.trim_start_matches('-').strip_prefix("END ").and_then(|it| it.split_once(DASHES));
    Some(match end {
        Some((label, after)) if label.contains(FRAME) => text.len() - after.len(),
        _ => {
            let lines = body.get(start..)?;
            let length = lines.bytes().take_while(|&byte| is_body(byte)).count();
            start + lines.get(..length)?.trim_end_matches(['\\', '\r', '\n']).len()
        }
    })
}

fn first_base64_line(text: &str) -> Option<usize> {
    const MIN_LENGTH: usize = 32;
    let mut length = 0;
    let end = text.bytes().position(|byte| {
        length = if is_base64(byte) { length + 1 } else { 0 };
        length == MIN_LENGTH
    })?;
    Some(end + 1 - MIN_LENGTH)
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=\\".contains(&byte)
}

fn is_body(byte: u8) -> bool {
    is_base64(byte) || b"\r\n".contains(&byte)
}
