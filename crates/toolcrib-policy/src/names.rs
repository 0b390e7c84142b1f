//! The spellings that some file system takes for the same name.
//!
//! They are treated alike on every platform, since any of them can mount any file system.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// `text` without its case, its Unicode form and the code points that HFS+ ignores.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let is_ignored = |character: &char| {
        matches!(character,
            '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}')
    };
    // One change of case is not enough: `ſ` meets `s` only going up, and `ẞ` meets `ß` going down.
    (text.nfd().filter(|character| !is_ignored(character)))
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfc()
        .collect()
}

/// The file that Windows opens for `name`: it drops a `:stream`, then trailing dots and spaces.
pub fn windows_name(name: &str) -> &str {
    let file = name.split_once(':').map_or(name, |(file, _)| file);
    Some(file.trim_end_matches(['.', ' '])).filter(|file| !file.is_empty()).unwrap_or(name)
}

/// [`windows_name`] for each name in `path`.
pub(crate) fn windows_path(path: &str) -> Cow<'_, str> {
    if path.split('/').all(|name| windows_name(name) == name) {
        return path.into();
    }
    path.split('/').map(windows_name).collect::<Vec<_>>().join("/").into()
}
