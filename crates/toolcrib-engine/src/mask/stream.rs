//! Masks text that comes in pieces, in constant memory, as if it were whole.

use toolcrib_policy::MAX_KEY_CONTEXT;

use super::{MASKED, Mask};

/// Holds back the end of what it is given, until it is sure that no secret starts there.
pub struct MaskStream<'a> {
    mask: &'a Mask,
    keeps_lines: bool,
    /// How many bytes around a position can affect whether it is masked.
    context: usize,
    window: String,
    /// How much of `window` has been emitted.
    done: usize,
    /// Whether the emitted text ends inside a secret, whose marker has been emitted.
    is_hiding: bool,
}

impl<'a> MaskStream<'a> {
    pub(super) fn new(mask: &'a Mask) -> Self {
        let context =
            mask.secrets.as_ref().map_or(0, |finder| finder.max_extent()).max(MAX_KEY_CONTEXT);
        Self { mask, keeps_lines: false, context, window: String::new(), done: 0, is_hiding: false }
    }

    /// Puts a secret's line ends after its marker, so that later lines keep their numbers.
    #[must_use]
    pub fn keeping_lines(self) -> Self {
        Self { keeps_lines: true, ..self }
    }

    /// Takes the next piece, and gives the masked text that is settled now, which may be none.
    pub fn push(&mut self, piece: &str) -> String {
        self.window.push_str(piece);
        // Waiting for several times the context keeps the share of text that is scanned twice small.
        if self.window.len() - self.done < 4 * self.context {
            return String::new();
        }
        let text = self.emit(self.window.floor_char_boundary(self.window.len() - self.context));
        let unneeded = self.window.floor_char_boundary(self.done - self.context);
        self.window.drain(..unneeded);
        self.done -= unneeded;
        text
    }

    pub fn finish(mut self) -> String {
        self.emit(self.window.len())
    }

    fn emit(&mut self, end: usize) -> String {
        let (mut text, start) = (String::new(), self.done);
        let was_hiding = std::mem::take(&mut self.is_hiding);
        let spans = self.mask.spans(&self.window);
        for span in spans.into_iter().filter(|span| span.end > start && span.start < end) {
            let hidden = span.start.max(start)..span.end.min(end);
            if span.start >= start || !was_hiding {
                text.extend([self.window.get(self.done..hidden.start).unwrap_or_default(), MASKED]);
            }
            if self.keeps_lines {
                text.extend(
                    self.window.get(hidden.clone()).unwrap_or_default().matches(['\r', '\n']),
                );
            }
            (self.done, self.is_hiding) = (hidden.end, span.end > end);
        }
        text.extend(self.window.get(self.done..end));
        self.done = end;
        text
    }
}
