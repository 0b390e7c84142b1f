//! Arrays that share their items' text with each other.

use std::ops::Range;

use bytes::Bytes;

use crate::Json;

/// Values in one buffer, each after a comma, so that any run of them is part of an array.
pub struct SharedItems {
    text: Bytes,
    starts: Vec<usize>,
}

impl FromIterator<Json> for SharedItems {
    fn from_iter<I: IntoIterator<Item = Json>>(items: I) -> Self {
        let (mut text, mut starts) = (Vec::new(), vec![0]);
        for item in items {
            text.push(b',');
            text.extend_from_slice(item.as_str().as_bytes());
            starts.push(text.len());
        }
        Self { text: text.into_boxed_slice().into(), starts }
    }
}

/// An array in pieces.
#[derive(Clone, Debug, Default)]
pub struct List {
    /// Buffers, each with the part of it that belongs to the list.
    runs: Vec<(Bytes, Range<usize>)>,
}

impl List {
    /// Appends the item at `index`, if there is one, without copying it.
    pub fn push_shared(&mut self, items: &SharedItems, index: usize) {
        let Some(&[start, end]) = items.starts.get(index..index + 2) else { return };
        match self.runs.last_mut() {
            Some((text, run)) if text.as_ptr() == items.text.as_ptr() && run.end == start => {
                run.end = end;
            }
            _ => self.runs.push((items.text.clone(), start..end)),
        }
    }

    /// The array's text, with its brackets.
    pub fn pieces(&self) -> impl Iterator<Item = Bytes> {
        let runs = self.runs.iter().enumerate();
        // The first item needs no comma.
        let runs =
            runs.map(|(at, (text, run))| text.slice(run.start + usize::from(at == 0)..run.end));
        [Bytes::from_static(b"[")].into_iter().chain(runs).chain([Bytes::from_static(b"]")])
    }
}

impl Extend<Json> for List {
    fn extend<I: IntoIterator<Item = Json>>(&mut self, items: I) {
        let SharedItems { text, .. } = items.into_iter().collect();
        self.runs.extend((!text.is_empty()).then(|| (text.clone(), 0..text.len())));
    }
}

impl FromIterator<Json> for List {
    fn from_iter<I: IntoIterator<Item = Json>>(items: I) -> Self {
        let mut list = Self::default();
        list.extend(items);
        list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_items_stay_one_piece() {
        let shared: SharedItems = (0..5).map(|number| Json::of(&number)).collect();
        let mut list = List::default();
        assert_eq!(list.pieces().collect::<Vec<_>>(), ["[", "]"]);
        for index in [1, 2, 4, 5] {
            list.push_shared(&shared, index);
        }
        list.extend([]);
        list.extend([Json::NULL, Json::string("a")]);
        assert_eq!(list.pieces().collect::<Vec<_>>(), ["[", "1,2", ",4", r#",null,"a""#, "]"]);
    }
}
