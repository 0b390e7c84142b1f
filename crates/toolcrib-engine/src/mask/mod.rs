//! Hides credentials in whatever leaves the gateway.

mod encodings;
mod finder;
mod prefilter;
mod stream;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aho_corasick::BuildError;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use toolcrib_json::{Json, Scalar};
use toolcrib_policy::{find_keys, long_words};

use self::finder::{Finder, add_span};
pub use self::stream::MaskStream;

/// What stands in a secret's place.
pub const MASKED: &str = "[masked]";
/// Shorter values would match ordinary text.
const MIN_SECRET_LENGTH: usize = 8;

/// Finds and hides a set of secrets, in linear time and memory. The default one hides nothing.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Mask")]
pub struct Mask {
    secrets: Option<Arc<Finder>>,
    has_formats: bool,
}

impl Mask {
    /// Hides those of `secrets` that have at least 8 characters: plain, JSON-escaped, in base64, in
    /// hex and percent-encoded.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, BuildError> {
        let is_long = |secret: &&str| secret.chars().count() >= MIN_SECRET_LENGTH;
        let secrets: Vec<&str> = secrets.into_iter().filter(is_long).collect();
        let finder = (!secrets.is_empty()).then(|| Finder::new(&secrets)).transpose()?;
        Ok(Self { secrets: finder.map(Arc::new), has_formats: false })
    }

    /// A copy that also hides keys of well-known formats.
    #[must_use]
    pub fn with_formats(&self) -> Self {
        Self { secrets: self.secrets.clone(), has_formats: true }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.hide(text).map_or(text.into(), Cow::Owned)
    }

    /// `json` without the secrets, and otherwise byte for byte the same.
    pub fn json(&self, json: Json) -> Json {
        let hide = |scalar: Scalar<'_>| self.hide_scalar(scalar);
        if self.may_be_in(&json) { json.replace_scalars(hide) } else { json }
    }

    /// Masks text that arrives in pieces.
    pub fn stream(&self) -> MaskStream<'_> {
        MaskStream::new(self)
    }

    /// The ranges of `text` that [`MASKED`] replaces, sorted and disjoint.
    pub fn spans(&self, text: &str) -> Vec<Range<usize>> {
        if text.len() < MIN_SECRET_LENGTH {
            return Vec::new();
        }
        let keys = self.has_formats.then(|| find_keys(text).map(|key| key.range));
        self.spans_with(text.as_bytes(), keys.into_iter().flatten())
    }

    /// What kind of credential `json` holds, if any.
    pub(crate) fn kind_in(&self, json: &Json) -> Option<&'static str> {
        if !self.may_be_in(json) {
            return None;
        }
        let text = json.scalars().find(|scalar| self.hide_scalar(*scalar).is_some())?.text();
        let is_stored = !self.spans_with(text.as_bytes(), [].into_iter()).is_empty();
        let kind = || find_keys(&text).next().map_or("a key", |key| key.kind);
        Some(if is_stored { "a stored credential" } else { kind() })
    }

    /// A fast check that saves decoding the strings of most results.
    fn may_be_in(&self, json: &Json) -> bool {
        static FILE_KEYS: LazyLock<[memmem::Finder<'_>; 2]> =
            LazyLock::new(|| ["\"blob\"", "\"mimeType\""].map(memmem::Finder::new));
        let text = json.as_str();
        let may_have_file = || FILE_KEYS.iter().any(|key| key.find(text.as_bytes()).is_some());
        // A key is a long word, in base64 too.
        let may_have_key = || {
            long_words(text.as_bytes()).next().is_some()
                && (find_keys(text).next().is_some() || may_have_file())
        };
        self.secrets.as_ref().is_some_and(|finder| finder.may_be_in(text.as_bytes()))
            || has_needless_escape(text)
            || (self.has_formats && may_have_key())
    }

    fn spans_with(
        &self,
        bytes: &[u8],
        keys: impl Iterator<Item = Range<usize>>,
    ) -> Vec<Range<usize>> {
        let mut found = self.secrets.as_ref().map(|finder| finder.find(bytes)).unwrap_or_default();
        found.extend(keys);
        found.sort_by_key(|span| span.end);
        found.into_iter().fold(Vec::new(), |mut spans, span| {
            add_span(&mut spans, span);
            spans
        })
    }

    fn hide(&self, text: &str) -> Option<String> {
        String::from_utf8(replaced(text.as_bytes(), &self.spans(text))?).ok()
    }

    /// Clients refuse a whole result whose `blob` or `data` is not base64, so there the file is masked.
    fn hide_scalar(&self, scalar: Scalar<'_>) -> Option<String> {
        let text = scalar.text();
        let may_be_base64 = matches!(&*scalar.label(), "blob" | "data");
        let Some(file) = may_be_base64.then(|| STANDARD.decode(text.as_bytes()).ok()).flatten()
        else {
            return self.hide(&text);
        };
        let mut start = 0;
        let keys = file.utf8_chunks().filter(|_| self.has_formats).flat_map(|chunk| {
            let offset = start;
            start += chunk.valid().len() + chunk.invalid().len();
            let text = Some(chunk.valid()).filter(|text| text.len() >= MIN_SECRET_LENGTH);
            let keys = text.into_iter().flat_map(find_keys);
            keys.map(move |key| offset + key.range.start..offset + key.range.end)
        });
        let masked =
            replaced(&file, &self.spans_with(&file, keys)).map(|bytes| STANDARD.encode(bytes));
        // A secret can itself be base64. A key format in an image's base64 is a coincidence.
        let secrets = Self { has_formats: false, ..self.clone() };
        secrets.hide(masked.as_deref().unwrap_or(&text)).or(masked)
    }
}

/// Whether JSON text escapes a plain character or the NULs of UTF-16. Either hides a key from a
/// scan of the raw text.
fn has_needless_escape(json: &str) -> bool {
    static ESCAPE: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("\\u00"));
    let code = |start: usize| u8::from_str_radix(json.get(start + 4..start + 6)?, 16).ok();
    let mut codes = ESCAPE.find_iter(json.as_bytes()).filter_map(code);
    codes.any(|code| code.is_ascii_alphanumeric() || b"\0 -_.%".contains(&code))
}

/// `None` if there is nothing to replace.
fn replaced(bytes: &[u8], spans: &[Range<usize>]) -> Option<Vec<u8>> {
    spans.first()?;
    let (mut hidden, mut done) = (Vec::new(), 0);
    for span in spans {
        hidden.extend_from_slice(bytes.get(done..span.start).unwrap_or_default());
        hidden.extend_from_slice(MASKED.as_bytes());
        done = span.end;
    }
    hidden.extend_from_slice(bytes.get(done..).unwrap_or_default());
    Some(hidden)
}
