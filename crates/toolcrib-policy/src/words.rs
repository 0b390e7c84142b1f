//! Finds long words. A key is one, and most text has few, so only they need a closer look.

use std::ops::Range;

use wide::i8x16;

/// The length of the shortest well-known key, with its prefix.
const MIN_WORD: usize = 25;

/// Space, control characters, `"`, `'`, `%` and parentheses all come before this one.
const FIRST_IN_WORD: u8 = b'+';
const WINDOW: usize = u64::BITS as usize;

/// Every run of at least 25 ASCII characters from `+` on, in order.
pub fn long_words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + first_start(text.get(at..)?)?;
        at = start + length(text.get(start..)?);
        Some(start..at)
    })
}

fn first_start(text: &[u8]) -> Option<usize> {
    // The length of the run with which the window before has ended.
    let mut carried = 0;
    for (index, window) in text.chunks(WINDOW).enumerate() {
        let (at, bits) = (index * WINDOW, word_bits(window));
        if carried + bits.trailing_ones() as usize >= MIN_WORD {
            return Some(at - carried);
        }
        // Each step leaves the bits at which a longer run starts: 2, 4, 8, 16 and then all.
        let mut starts = bits;
        starts &= starts >> 1;
        starts &= starts >> 2;
        starts &= starts >> 4;
        starts &= starts >> 8;
        starts &= starts >> (MIN_WORD - 16);
        if starts != 0 {
            return Some(at + starts.trailing_zeros() as usize);
        }
        carried = bits.leading_ones() as usize;
    }
    None
}

/// Of the word that `text` starts with.
fn length(text: &[u8]) -> usize {
    let mut length = 0;
    for window in text.chunks(WINDOW) {
        let run = word_bits(window).trailing_ones() as usize;
        length += run;
        if run < WINDOW {
            break;
        }
    }
    length
}

/// A bit for each of the first 64 bytes that can be part of a word.
#[inline]
fn word_bits(text: &[u8]) -> u64 {
    let Some(window) = text.first_chunk::<WINDOW>() else { return last_word_bits(text) };
    // As signed numbers, the bytes beyond ASCII are the lowest.
    let gap = i8x16::splat(FIRST_IN_WORD.cast_signed() - 1);
    let [a, b, c, d]: [i8x16; 4] = wide::bytemuck::cast(*window);
    let bits = |lanes: i8x16| u64::from(lanes.simd_gt(gap).to_bitmask());
    bits(a) | bits(b) << 16 | bits(c) << 32 | bits(d) << 48
}

#[cold]
fn last_word_bits(text: &[u8]) -> u64 {
    let mut window = [0; WINDOW];
    window.iter_mut().zip(text).for_each(|(slot, byte)| *slot = *byte);
    word_bits(&window)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn naive(text: &[u8]) -> Vec<Range<usize>> {
        let mut start = 0;
        let runs = text.split(|byte| !(FIRST_IN_WORD..0x80).contains(byte)).map(|run| {
            let range = start..start + run.len();
            start = range.end + 1;
            range
        });
        runs.filter(|run| run.len() >= MIN_WORD).collect()
    }

    proptest! {
        #[test]
        fn long_words_are_found_at_any_place(text in "(([+-~]{0,30}|[+-~]{60,140})[ \"%*é]){0,12}[+-~]{0,70}") {
            prop_assert_eq!(long_words(text.as_bytes()).collect::<Vec<_>>(), naive(text.as_bytes()));
        }
    }
}
