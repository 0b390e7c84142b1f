//! Separates `${...}` references from the literal text around them.

use std::ops::Range;

use toolcrib_policy::find_keys;

use super::names::Kind;
use super::scan::{Confidence, Match, Scanner};
use super::shapes::is_generated;
use super::text::{BLANK, Text, TextBuf};

/// Starts a reference to a secret.
pub const SECRET_START: &str = "${secret:";

/// Splits the text after `${` at the brace that closes it. A default can refer to secrets.
pub fn split_reference(text: &str) -> Option<(&str, &str)> {
    let mut length = 0;
    for part in text.split_inclusive('}') {
        length += part.len();
        if !part.contains(SECRET_START) {
            let (reference, rest) = text.split_at(length);
            return Some((reference.strip_suffix('}')?, rest));
        }
    }
    None
}

/// Escapes `text`, so that as a setting it is not expanded.
pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// Where the references are. A mistyped one counts too, so that it is reported and not stored.
fn references(written: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut rest) = (Vec::new(), written);
    while let Some((before, after)) = rest.split_once("${") {
        rest = after;
        if before.ends_with('$') {
            continue;
        }
        let start = written.len() - after.len() - 2;
        let Some((_, beyond)) = split_reference(after) else {
            let is_meant = after.starts_with("secret:") || after.starts_with(char::is_uppercase);
            ranges.extend((is_meant || start == 0).then_some(start..written.len()));
            break;
        };
        ranges.push(start..written.len() - beyond.len());
        rest = beyond;
    }
    ranges
}

/// The names of the secrets that `written` refers to, in defaults too.
pub fn secrets_in(written: &str) -> impl Iterator<Item = &str> {
    let references = references(written).into_iter().filter_map(|range| written.get(range));
    let tails = references.flat_map(|reference| reference.split(SECRET_START).skip(1));
    tails.filter_map(|tail| Some(tail.split_once('}')?.0))
}

/// `written` at the same length, without its references.
pub(super) fn blanked(written: &str) -> String {
    let mut blanked = String::new();
    for range in references(written) {
        blanked.extend(written.get(blanked.len()..range.start));
        blanked.extend(std::iter::repeat_n(BLANK, range.len()));
    }
    blanked.extend(written.get(blanked.len()..));
    blanked
}

/// The parts of `range` that are not references.
pub(super) fn literal_parts(blanked: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut start = range.start;
    let parts = blanked.get(range).unwrap_or_default().split(BLANK).map(|part| {
        let range = start..start + part.len();
        start = range.end + 1;
        range
    });
    parts.filter(|range| !range.is_empty()).collect()
}

pub(super) struct Findings {
    pub found: Vec<Match>,
    /// The references that stand where only a credential can.
    pub referred: Vec<Range<usize>>,
}

/// The credentials in `written`: those that `scan` finds, and keys of a known format.
pub(super) fn find(written: &str, scan: impl FnOnce(&mut Scanner, Text<'_>)) -> Findings {
    let blanked = blanked(written);
    let mut scanner = Scanner::default();
    scan(&mut scanner, TextBuf::new(&blanked).text());
    let (mut places, mut found): (Vec<_>, Vec<_>) = scanner.found.into_iter().partition(|found| {
        blanked.get(found.range.clone()).is_some_and(|text| text.contains(BLANK))
    });
    let certain = |range| Match { range, confidence: Confidence::Certain };
    found.extend(find_keys(&blanked).map(|key| certain(key.range)));

    // Literal text beside a reference is a key only if it looks generated.
    let beside = places.iter().flat_map(|place| literal_parts(&blanked, place.range.clone()));
    let is_key = |range: &Range<usize>| blanked.get(range.clone()).is_some_and(is_generated);
    found.extend(beside.filter(is_key).map(certain));

    places.sort_by_key(|place| place.range.start);
    let mut referred = Vec::new();
    for reference in references(written) {
        let earlier = places.partition_point(|place| place.range.start <= reference.start);
        let place = earlier.checked_sub(1).and_then(|index| places.get(index));
        let place = place.filter(|place| place.range.end >= reference.end);
        let confidence = place.map(|place| place.confidence);
        found.extend(in_default(written, reference.clone(), confidence));
        referred.extend((confidence > Some(Confidence::Doubtful)).then_some(reference));
    }
    Findings { found, referred }
}

/// The credentials in the default of `${NAME:-default}`. `place` is set if the reference itself
/// stands where a credential belongs.
fn in_default(written: &str, reference: Range<usize>, place: Option<Confidence>) -> Vec<Match> {
    let inner = written.get(reference.start + 2..reference.end);
    let Some((name, default)) = inner.and_then(|inner| inner.strip_suffix('}')?.split_once(":-"))
    else {
        return Vec::new();
    };
    if default.replace(SECRET_START, "").contains("${") {
        return Vec::new();
    }
    let Findings { mut found, .. } = find(default, |scanner, text| match place {
        Some(Confidence::Doubtful) => scanner.credential(Kind::Possible, text),
        Some(_) => scanner.credential(Kind::Token, text),
        None => scanner.named(name, text),
    });
    let offset = reference.end - 1 - default.len();
    for Match { range, .. } in &mut found {
        *range = range.start + offset..range.end + offset;
    }
    found
}
