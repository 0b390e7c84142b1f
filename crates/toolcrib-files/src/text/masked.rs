//! A file as an agent sees it, with a marker in place of each key. Tools read, search and edit that
//! view, so that nothing they answer depends on what a key is.

use std::collections::{HashMap, VecDeque};
use std::io::Read;
use std::ops::Range;

use toolcrib_engine::{MASKED, Mask, MaskStream};

use super::{Decoder, splice};
use crate::error::FileError;

/// A [`Decoder`] whose chunks are masked.
pub(crate) struct MaskedDecoder<'a, R> {
    decoder: Decoder<R>,
    stream: Option<MaskStream<'a>>,
}

impl<'a, R: Read> MaskedDecoder<'a, R> {
    pub(crate) fn new(source: R, stream: MaskStream<'a>) -> Result<Self, FileError> {
        Ok(Self { decoder: Decoder::new(source)?, stream: Some(stream) })
    }

    /// The next chunk of text, which may be empty.
    pub(crate) fn chunk(&mut self) -> Result<Option<String>, FileError> {
        Ok(match self.decoder.chunk()? {
            Some(chunk) => self.stream.as_mut().map(|stream| stream.push(&chunk)),
            None => self.stream.take().map(MaskStream::finish),
        })
    }
}

/// A whole text, and its view.
pub(crate) struct MaskedText<'a> {
    mask: &'a Mask,
    pub masked: String,
    /// Where each key's marker starts in `masked`, and the key.
    keys: Vec<(usize, &'a str)>,
}

impl<'a> MaskedText<'a> {
    pub(crate) fn new(text: &'a str, mask: &'a Mask) -> Self {
        let mut masked = String::new();
        let mut keys = Vec::new();
        let mut done = 0;
        for span in mask.spans(text) {
            masked.extend(text.get(done..span.start));
            done = span.end;
            keys.push((masked.len(), text.get(span).unwrap_or_default()));
            masked.push_str(MASKED);
        }
        masked.extend(text.get(done..));
        Self { mask, masked, keys }
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &'a str> {
        self.keys.iter().map(|(_, key)| *key)
    }

    /// The real text once `old` is replaced by `new` in the view, and how many keys that removes.
    pub(crate) fn edit(&self, old: &str, new: &str) -> Result<(String, usize), FileError> {
        let (range, new) = splice(&self.masked, old, new)?;
        let cuts = |at: usize| {
            self.keys.iter().any(|(start, _)| (start + 1..start + MASKED.len()).contains(&at))
        };
        if cuts(range.start) || cuts(range.end) {
            return Err(FileError::MaskedEdit("takes only part of one"));
        }
        let mut masked = self.masked.clone();
        masked.replace_range(range.clone(), &new);
        let moved = |start: usize| start + new.len() - range.len();
        let before = self.keys.iter().copied().filter(|(start, _)| *start < range.start);
        let after = self.keys.iter().filter(|(start, _)| *start >= range.end);
        let within = self.carried_over(&range, &masked, range.start..range.start + new.len())?;
        let keys: Vec<_> =
            before.chain(within).chain(after.map(|&(start, key)| (moved(start), key))).collect();

        let mut text = String::new();
        let mut ranges = Vec::new();
        let mut done = 0;
        for (start, key) in &keys {
            text.extend(masked.get(done..*start));
            ranges.push(text.len()..text.len() + key.len());
            text.push_str(key);
            done = start + MASKED.len();
        }
        text.extend(masked.get(done..));
        // A key that is known by its format stops being one if, say, its frame is taken away.
        let hidden = self.mask.spans(&text);
        let is_hidden = |range: &Range<usize>| {
            let around = hidden.get(hidden.partition_point(|span| span.end < range.end));
            around.is_some_and(|span| span.start <= range.start)
        };
        if !ranges.iter().all(is_hidden) {
            return Err(FileError::MaskedEdit("would bring one into view"));
        }
        Ok((text, self.keys.len() - keys.len()))
    }

    /// The keys that the markers in the range `new` of `edited` stand for. That range replaces `old`.
    /// Several markers are told apart by the text before each on its line.
    fn carried_over(
        &self,
        old: &Range<usize>,
        edited: &str,
        new: Range<usize>,
    ) -> Result<Vec<(usize, &'a str)>, FileError> {
        if self.keys.is_empty() {
            return Ok(Vec::new());
        }
        let old = markers(&self.masked, old.clone());
        let new = markers(edited, new);
        let is_single = old.len() == 1 && new.len() == 1;
        let mut by_prefix: HashMap<&str, (VecDeque<usize>, usize)> = HashMap::new();
        for &(start, prefix) in &old {
            by_prefix.entry(if is_single { "" } else { prefix }).or_default().0.push_back(start);
        }
        for &(_, prefix) in &new {
            by_prefix.entry(if is_single { "" } else { prefix }).or_default().1 += 1;
        }
        if by_prefix.values().any(|(old, new)| *new != 0 && *new != old.len()) {
            return Err(FileError::MaskedEdit(
                "leaves it unclear which key a `[masked]` stands for",
            ));
        }
        // A literal `[masked]` in the file stands for no key, and stays as it is.
        let key_at =
            |start| self.keys.get(self.keys.binary_search_by_key(&start, |key| key.0).ok()?);
        let carried = new.into_iter().filter_map(|(start, prefix)| {
            let earlier = by_prefix.get_mut(if is_single { "" } else { prefix })?.0.pop_front()?;
            Some((start, key_at(earlier)?.1))
        });
        Ok(carried.collect())
    }
}

/// Where each marker in that range of `text` starts, and what leads up to it on its line.
fn markers(text: &str, range: Range<usize>) -> Vec<(usize, &str)> {
    let mut done = 0;
    let starts = text.match_indices(MASKED).map(|(start, _)| {
        let before = text.get(done..start).unwrap_or_default();
        done = start + MASKED.len();
        (start, before.rsplit(['\r', '\n']).next().unwrap_or_default().trim())
    });
    starts.filter(|(start, _)| *start >= range.start && start + MASKED.len() <= range.end).collect()
}
