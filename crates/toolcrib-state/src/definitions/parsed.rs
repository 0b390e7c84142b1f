//! The config and the toolsets as they were last parsed, so that an edit parses only what it changes,
//! and that only once.

use std::sync::Arc;

use parking_lot::Mutex;
use toolcrib_engine::Problem;

use crate::config::Config;
use crate::toolsets::Toolsets;

#[derive(Clone, Default)]
pub(crate) struct Parsed {
    pub config: LastParsed<Config>,
    pub toolsets: LastParsed<Toolsets>,
}

/// Its clones share their contents.
pub(crate) struct LastParsed<T>(Arc<Mutex<Option<Entry<T>>>>);

struct Entry<T> {
    text: String,
    value: Arc<T>,
}

impl<T> LastParsed<T> {
    pub(crate) fn value(&self) -> Option<Arc<T>> {
        self.0.lock().as_ref().map(|last| last.value.clone())
    }

    pub(crate) fn remember(&self, text: &str, value: &Arc<T>) {
        *self.0.lock() = Some(Entry { text: text.to_owned(), value: value.clone() });
    }

    pub(crate) fn get_or_parse(
        &self,
        text: &str,
        parse: impl FnOnce() -> Result<T, Problem>,
    ) -> Result<Arc<T>, Problem> {
        if let Some(last) = self.0.lock().as_ref().filter(|last| last.text == text) {
            return Ok(last.value.clone());
        }
        parse().map(Arc::new).inspect(|value| self.remember(text, value))
    }
}

impl<T> Clone for LastParsed<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for LastParsed<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}
