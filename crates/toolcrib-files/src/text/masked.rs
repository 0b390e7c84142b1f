//! A file as an agent sees it, with a marker in place of each key. Tools read, search and edit that
//! view, so that nothing they answer depends on what a key is.

use std::collections::{HashMap, VecDeque};
use std::io::Read;
use std::ops::Range;

use toolcrib_engine::{MASKED, Mask, MaskStream};

use super::{Decoder, splice};
use crate::fault::Fault;

/// A [`Decoder`] whose pieces are masked.
pub(crate) struct MaskedDecoder<'a, R> {
    decoder: Decoder<R>,
    stream: Option<MaskStream<'a>>,
}

impl<'a, R: Read> MaskedDecoder<'a, R> {
    pub(crate) fn new(source: R, stream: MaskStream<'a>) -> Result<Self, Fault> {
        Ok(Self { decoder: Decoder::new(source)?, stream: Some(stream) })
    }

    /// The next stretch of text, which may be empty.
    pub(crate) fn piece(&mut self) -> Result<Option<String>, Fault> {
        Ok(match self.decoder.piece()? {
            Some(piece) => self.stream.as_mut().map(|stream| stream.push(&piece)),
            None => self.stream.take().map(MaskStream::finish),
        })
    }
}

/// A whole text, and its view.
pub(crate) struct MaskedText<'a> {
    mask: &'a Mask,
    shown: String,
    /// Where each key's marker starts in `shown`, and the key.
    keys: Vec<(usize, &'a str)>,
}

impl<'a> MaskedText<'a> {
    pub(crate) fn new(text: &'a str, mask: &'a Mask) -> Self {
        let (mut shown, mut keys, mut done) = (String::new(), Vec::new(), 0);
        for span in mask.spans(text) {
            shown.extend(text.get(done..span.start));
            done = span.end;
            keys.push((shown.len(), text.get(span).unwrap_or_default()));
            shown.push_str(MASKED);
        }
        shown.extend(text.get(done..));
        Self { mask, shown, keys }
    }

    pub(crate) fn shown(&self) -> &str {
        &self.shown
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &'a str> {
        self.keys.iter().map(|(_, key)| *key)
    }

    /// The real text once `old` is replaced by `new` in the view, and how many keys that removes.
    pub(crate) fn edit(&self, old: &str, new: &str) -> Result<(String, usize), Fault> {
        let (range, new) = splice(&self.shown, old, new)?;
        let cuts = |at: usize| {
            self.keys.iter().any(|(start, _)| (start + 1..start + MASKED.len()).contains(&at))
        };
        if cuts(range.start) || cuts(range.end) {
            return Err(Fault::MaskedEdit("takes only part of one"));
        }
        let mut shown = self.shown.clone();
        shown.replace_range(range.clone(), &new);
        let moved = |start: usize| start + new.len() - range.len();
        let before = self.keys.iter().copied().filter(|(start, _)| *start < range.start);
        let after = self.keys.iter().filter(|(start, _)| *start >= range.end);
        let within = self.carried_over(&range, &shown, range.start..range.start + new.len())?;
        let keys: Vec<_> =
            before.chain(within).chain(after.map(|&(start, key)| (moved(start), key))).collect();

        let (mut text, mut places, mut done) = (String::new(), Vec::new(), 0);
        for (start, key) in &keys {
            text.extend(shown.get(done..*start));
            places.push(text.len()..text.len() + key.len());
            text.push_str(key);
            done = start + MASKED.len();
        }
        text.extend(shown.get(done..));
        // A key that is known by its format stops being one if, say, its frame is taken away.
        let hidden = self.mask.spans(&text);
        let is_hidden = |place: &Range<usize>| {
            let around = hidden.get(hidden.partition_point(|span| span.end < place.end));
            around.is_some_and(|span| span.start <= place.start)
        };
        if !places.iter().all(is_hidden) {
            return Err(Fault::MaskedEdit("would bring one into view"));
        }
        Ok((text, self.keys.len() - keys.len()))
    }

    /// The keys that the markers in the stretch `new` of `edited` stand for, which replaces `old`.
    /// Where there are several, each goes by the text before it on its line.
    fn carried_over(
        &self,
        old: &Range<usize>,
        edited: &str,
        new: Range<usize>,
    ) -> Result<Vec<(usize, &'a str)>, Fault> {
        if self.keys.is_empty() {
            return Ok(Vec::new());
        }
        let (old, new) = (markers(&self.shown, old.clone()), markers(edited, new));
        let is_single = old.len() == 1 && new.len() == 1;
        let mut by_lead: HashMap<&str, (VecDeque<usize>, usize)> = HashMap::new();
        for &(start, lead) in &old {
            by_lead.entry(if is_single { "" } else { lead }).or_default().0.push_back(start);
        }
        for &(_, lead) in &new {
            by_lead.entry(if is_single { "" } else { lead }).or_default().1 += 1;
        }
        if by_lead.values().any(|(old, new)| *new != 0 && *new != old.len()) {
            return Err(Fault::MaskedEdit("leaves it unclear which key a `[masked]` stands for"));
        }
        // The file can also hold the marker's own text, which stays that.
        let key_at = |start| self.keys.get(self.keys.binary_search_by_key(&start, |it| it.0).ok()?);
        let carried = new.into_iter().filter_map(|(start, lead)| {
            let earlier = by_lead.get_mut(if is_single { "" } else { lead })?.0.pop_front()?;
            Some((start, key_at(earlier)?.1))
        });
        Ok(carried.collect())
    }
}

/// Where each marker in that stretch of `text` starts, and what leads up to it on its line.
fn markers(text: &str, stretch: Range<usize>) -> Vec<(usize, &str)> {
    let mut done = 0;
    let starts = text.match_indices(MASKED).map(|(start, _)| {
        let before = text.get(done..start).unwrap_or_default();
        done = start + MASKED.len();
        (start, before.rsplit(['\r', '\n']).next().unwrap_or_default().trim())
    });
    starts
        .filter(|(start, _)| *start >= stretch.start && start + MASKED.len() <= stretch.end)
        .collect()
}
