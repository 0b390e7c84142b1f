//! Finds known secrets in any of their spellings, also across line breaks and percent escapes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use memchr::memchr;
use percent_encoding::percent_decode;

use super::clues::Clues;
use super::spellings::{MAX_CLUE, needles_and_clues};

pub(super) struct Finder {
    needles: AhoCorasick,
    clues: Clues,
}

impl Finder {
    pub(super) fn new(secrets: &[&str]) -> Result<Self, BuildError> {
        let (mut needles, mut clues) = (BTreeSet::new(), BTreeSet::new());
        for (own_needles, own_clues) in secrets.iter().copied().map(needles_and_clues) {
            needles.extend(own_needles);
            clues.extend(own_clues);
        }
        // A DFA takes quadratic time to build for a long secret that repeats itself.
        let kind = Some(AhoCorasickKind::ContiguousNFA);
        Ok(Self {
            needles: AhoCorasick::builder().kind(kind).build(needles)?,
            clues: Clues::new(clues),
        })
    }

    /// The most bytes that one secret takes, with each of them escaped and its lines wrapped.
    pub(super) fn max_extent(&self) -> usize {
        4 * self.needles.max_pattern_len()
    }

    pub(super) fn may_be_in(&self, bytes: &[u8]) -> bool {
        const MARGIN: usize = 3 * MAX_CLUE;
        let has_clue = |bytes: &[u8]| self.clues.are_in(bytes);
        // Only what lies around a percent sign is decoded.
        let mut from = 0;
        let mut windows = std::iter::from_fn(|| {
            let sign = from + memchr(b'%', bytes.get(from..)?)?;
            from = sign + 4 * MARGIN;
            bytes.get(sign.saturating_sub(MARGIN)..bytes.len().min(from + MARGIN))
        });
        has_clue(bytes) || windows.any(|window| has_clue(&Cow::from(percent_decode(window))))
    }

    /// In no order, and they may overlap.
    pub(super) fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        if !self.may_be_in(bytes) {
            return Vec::new();
        }
        let mut spans = self.find_as_written(bytes);
        let unwrapped: Vec<u8> = unwrap(bytes).map(|(byte, _)| byte).collect();
        if unwrapped.len() < bytes.len() {
            let mut places = unwrap(bytes).map(|(_, place)| place);
            let mut passed = 0;
            let written = self.find_as_written(&unwrapped).into_iter().filter_map(|span| {
                let start = places.nth(span.start - passed)?.start;
                passed = span.end;
                Some(start..places.nth(span.len() - 2)?.end)
            });
            spans.extend(written);
        }
        spans
    }

    /// Overlapping ones too, so that one secret cannot leave the tail of another showing.
    fn find_as_written(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        self.needles.find_overlapping_iter(bytes).for_each(|it| add_span(&mut spans, it.range()));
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

/// The bytes without line breaks and indentation, and with their escapes decoded, each with where it stands.
fn unwrap(bytes: &[u8]) -> impl Iterator<Item = (u8, Range<usize>)> {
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
