//! Quickly rules out most text, however many secrets there are.

use std::collections::BTreeSet;

use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;

const SAMPLE_BYTES: usize = 4;
/// A shorter literal would make the stride too small, so it is searched for at every offset.
const MIN_SAMPLED_BYTES: usize = 10;
/// A secret has some 200 samples, and text that passes the first hash costs a mispredicted branch.
const HASH_BITS: u32 = 19;
const FILTER_WORDS: usize = (1 << HASH_BITS) / 64;

/// A set of literals. Any text that holds a secret contains at least one of them.
///
/// Every occurrence of a long literal covers a sample, so only one sample per stride is checked.
pub(super) struct LiteralFilter {
    /// An empty literal matches every text.
    has_empty: bool,
    short: Option<Prefilter>,
    long: Vec<String>,
    stride: usize,
    /// A Bloom filter of `samples`. With one hash, some common word would often pass by chance.
    filter: Box<[u64; FILTER_WORDS]>,
    /// Sorted: a sample, the index of its literal in `long`, and its offset there.
    samples: Vec<(u32, usize, usize)>,
}

impl LiteralFilter {
    pub(super) fn new(literals: BTreeSet<String>) -> Self {
        let has_empty = literals.contains("");
        let (short, long): (Vec<_>, Vec<_>) =
            literals.into_iter().partition(|literal| literal.len() < MIN_SAMPLED_BYTES);
        let stride = long.iter().map(String::len).min().unwrap_or(usize::MAX) - SAMPLE_BYTES + 1;
        let mut samples = Vec::new();
        for (index, literal) in long.iter().enumerate() {
            let windows = literal.as_bytes().array_windows().take(stride).enumerate();
            samples.extend(windows.map(|(at, bytes)| (u32::from_le_bytes(*bytes), index, at)));
        }
        samples.sort_unstable();
        #[expect(clippy::large_stack_arrays, reason = "a known length spares each lookup a check")]
        let mut filter = Box::new([0; FILTER_WORDS]);
        for (word, bit) in samples.iter().flat_map(|&(sample, ..)| slots(sample)) {
            filter.get_mut(word).into_iter().for_each(|word| *word |= bit);
        }
        let short = Prefilter::new(MatchKind::LeftmostFirst, &short);
        Self { has_empty, short, long, stride, filter, samples }
    }

    pub(super) fn is_match(&self, bytes: &[u8]) -> bool {
        let is_set = |(word, bit)| self.filter.get(word).is_some_and(|bits: &u64| bits & bit != 0);
        let mut rest = bytes;
        while let Some(&sample) = rest.first_chunk() {
            let sample = u32::from_le_bytes(sample);
            if slots(sample).all(is_set)
                && self.is_match_at(bytes, bytes.len() - rest.len(), sample)
            {
                return true;
            }
            let Some(next) = rest.get(self.stride..) else { break };
            rest = next;
        }
        let has_short = |short: &Prefilter| short.find(bytes, (0..bytes.len()).into()).is_some();
        self.has_empty || self.short.as_ref().is_some_and(has_short)
    }

    #[cold]
    fn is_match_at(&self, bytes: &[u8], at: usize, sample: u32) -> bool {
        let first = self.samples.partition_point(|&(known, ..)| known < sample);
        let mut equal = self.samples.iter().skip(first).take_while(|&&(known, ..)| known == sample);
        equal.any(|&(_, index, offset)| {
            let text = at.checked_sub(offset).and_then(|start| bytes.get(start..));
            text.zip(self.long.get(index))
                .is_some_and(|(text, literal)| text.starts_with(literal.as_bytes()))
        })
    }
}

/// The words of the filter that `sample` falls in, and its bit in each. Multiplicative hashing.
fn slots(sample: u32) -> impl Iterator<Item = (usize, u64)> {
    [0x9e37_79b9, 0x85eb_ca6b].into_iter().map(move |factor| {
        let hash = sample.wrapping_mul(factor) >> (u32::BITS - HASH_BITS);
        ((hash >> 6) as usize, 1 << (hash & 63))
    })
}
