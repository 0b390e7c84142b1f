//! Finds known secrets in any of their encodings, also across line breaks and percent escapes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use memchr::memchr;
use percent_encoding::percent_decode;

use super::encodings::{MAX_LITERAL_BYTES, needles_and_literals};
use super::prefilter::LiteralFilter;

pub(super) struct Finder {
    needles: AhoCorasick,
    prefilter: LiteralFilter,
}

impl Finder {
    pub(super) fn new(secrets: &[&str]) -> Result<Self, BuildError> {
        let (mut needles, mut literals) = (BTreeSet::new(), BTreeSet::new());
        for (own_needles, own_literals) in secrets.iter().copied().map(needles_and_literals) {
            needles.extend(own_needles);
            literals.extend(own_literals);
        }
        // A DFA takes quadratic time to build for a long secret that repeats itself.
        let kind = Some(AhoCorasickKind::ContiguousNFA);
        Ok(Self {
            needles: AhoCorasick::builder().kind(kind).build(needles)?,
            prefilter: LiteralFilter::new(literals),
        })
    }

    /// The most bytes that one secret takes, with each of them escaped and its lines wrapped.
    pub(super) fn max_extent(&self) -> usize {
        4 * self.needles.max_pattern_len()
    }

    pub(super) fn may_be_in(&self, bytes: &[u8]) -> bool {
        const MARGIN: usize = 3 * MAX_LITERAL_BYTES;
        let has_literal = |bytes: &[u8]| self.prefilter.is_match(bytes);
        // Only what lies around a percent sign is decoded.
        let mut from = 0;
        let mut windows = std::iter::from_fn(|| {
            let sign = from + memchr(b'%', bytes.get(from..)?)?;
            from = sign + 4 * MARGIN;
            bytes.get(sign.saturating_sub(MARGIN)..bytes.len().min(from + MARGIN))
        });
        has_literal(bytes) || windows.any(|window| has_literal(&Cow::from(percent_decode(window))))
    }

    /// The ranges of the secrets in `bytes`, unordered and possibly overlapping.
    pub(super) fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        if !self.may_be_in(bytes) {
            return Vec::new();
        }
        let mut spans = self.find_as_written(bytes);
        let unwrapped: Vec<u8> = unwrap_lines(bytes).map(|(byte, _)| byte).collect();
        if unwrapped.len() < bytes.len() {
            let mut origins = unwrap_lines(bytes).map(|(_, origin)| origin);
            let mut passed = 0;
            let written = self.find_as_written(&unwrapped).into_iter().filter_map(|span| {
                let start = origins.nth(span.start - passed)?.start;
                passed = span.end;
                Some(start..origins.nth(span.len() - 2)?.end)
            });
            spans.extend(written);
        }
        spans
    }

    /// Includes overlapping matches, so that one secret cannot leave the tail of another showing.
    fn find_as_written(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        for found in self.needles.find_overlapping_iter(bytes) {
            add_span(&mut spans, found.range());
        }
        spans
    }
}

/// Joins `span`, which ends no earlier than any of `spans`, with those that it overlaps.
pub(super) fn add_span(spans: &mut Vec<Range<usize>>, mut span: Range<usize>) {
    while let Some(last) = spans.pop_if(|last| last.end > span.start) {
        span.start = span.start.min(last.start);
    }
    spans.push(span);
}

/// Drops line breaks and indentation, and decodes escapes. Yields each byte with its source range.
fn unwrap_lines(bytes: &[u8]) -> impl Iterator<Item = (u8, Range<usize>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = bytes.get(at..)?;
            let (byte, length) = match *rest {
                [b'\r' | b'\n', ..] => (None, rest.len() - rest.trim_ascii_start().len()),
                // As JSON within a tool's text has them.
                [b'\\', b'r' | b'n', ..] => (None, 2),
                [b'\\', b'/', ..] => (Some(b'/'), 2),
                [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                    (percent_decode(rest).next(), 3)
                }
                _ => (Some(*rest.first()?), 1),
            };
            at += length;
            if let Some(byte) = byte {
                return Some((byte, at - length..at));
            }
        }
    })
}
