//! Ids, which are also folder names on every system.

use std::io;

pub(super) const MAX_LENGTH: usize = 128;
/// Leaves room for a suffix, and keeps a sentence from becoming a folder's name.
const MAX_SLUG: usize = 64;

pub(super) fn is_valid(id: &str) -> bool {
    (1..=MAX_LENGTH).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
        && !is_windows_device(&id.to_ascii_lowercase())
}

fn is_windows_device(id: &str) -> bool {
    let port = id.strip_prefix("com").or_else(|| id.strip_prefix("lpt"));
    matches!(id, "con" | "prn" | "aux" | "nul")
        || port.is_some_and(|port| matches!(port.as_bytes(), [b'0'..=b'9']))
}

/// Lower case, with one `-` for each run of other characters than `a-z0-9`. May be empty.
pub(super) fn slug(text: &str) -> String {
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-");
    slug.truncate(MAX_SLUG);
    slug.trim_end_matches('-').into()
}

pub(super) fn with_suffix(slug: &str) -> io::Result<String> {
    let mut random = [0; 3];
    getrandom::fill(&mut random).map_err(io::Error::other)?;
    Ok(format!("{}-{}", if slug.is_empty() { "tool" } else { slug }, hex::encode(random)))
}
