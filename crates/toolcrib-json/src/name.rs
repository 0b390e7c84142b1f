//! The name of an object's member. Nearly none has an escape, and those compare as plain text.

use std::borrow::Cow;

use compact_str::CompactString;

use crate::tokens::{inside_quotes, is_plain, quote, unquote};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    /// What stands between its quotes. Copying a short one costs less than sharing its buffer.
    raw: CompactString,
    is_plain: bool,
}

impl Name {
    pub(crate) fn from_raw(raw: &str) -> Self {
        Self { raw: raw.into(), is_plain: is_plain(raw) }
    }

    /// A plain name that is `'static` allocates nothing.
    pub(crate) fn of(text: Cow<'static, str>) -> Self {
        let is_plain = is_plain(&text);
        let raw = match text {
            text if !is_plain => inside_quotes(&quote(&text)).into(),
            Cow::Borrowed(text) => CompactString::const_new(text),
            Cow::Owned(text) => text.into(),
        };
        Self { raw, is_plain }
    }

    pub(crate) fn raw(&self) -> &str {
        &self.raw
    }

    #[inline]
    pub(crate) fn is(&self, text: &str) -> bool {
        if self.is_plain {
            self.raw() == text
        } else {
            // An escape is longer than what it stands for.
            self.raw.len() > text.len() && self.unescaped().is_ok_and(|unescaped| unescaped == text)
        }
    }

    /// One that is not Unicode text comes as it was written.
    pub(crate) fn text(&self) -> Cow<'_, str> {
        if self.is_plain {
            return self.raw().into();
        }
        self.unescaped().unwrap_or_else(|token| token).into()
    }

    #[cold]
    fn unescaped(&self) -> Result<String, String> {
        let token = format!("\"{}\"", self.raw);
        unquote(&token).map(Cow::into_owned).ok_or(token)
    }
}
