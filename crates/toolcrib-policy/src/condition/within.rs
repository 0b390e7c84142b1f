//! `within(path, folder)`: containment by whole segments, without looking at any disk.
//!
//! Where the text alone cannot settle the question, it fails instead of guessing. A failure counts
//! against the call in an allowing rule and in a restricting one alike.

use crate::fold;

pub(crate) fn within(path: &str, folder: &str) -> Result<bool, String> {
    let as_windows = compare(path, folder, true);
    if folder.contains('\\') || has_drive(folder) {
        return as_windows;
    }
    let as_unix = compare(path, folder, false)?;
    if path.contains('\\') && as_windows != Ok(as_unix) {
        return Err(format!("`{path}` depends on whether a backslash separates folders"));
    }
    Ok(as_unix)
}

/// Likewise, where a relative `path` is known to start at `root`.
pub(crate) fn within_from(root: &str, path: &str, folder: &str) -> Result<bool, String> {
    let is_absolute = |path: &str| path.starts_with('/') || (has_drive(root) && has_drive(path));
    if is_absolute(folder) && !is_absolute(path) {
        return within(&format!("{root}/{path}"), folder);
    }
    within(path, folder)
}

fn compare(path: &str, folder: &str, windows: bool) -> Result<bool, String> {
    let inner = NormalizedPath::new(path, windows);
    let outer = NormalizedPath::new(folder, windows);
    if inner.start != outer.start {
        return Err(format!("`{path}` and `{folder}` do not start from the same place"));
    }
    let is_within = inner.segments.starts_with(&outer.segments);
    let names = inner.segments.iter().take(outer.segments.len()).map(|name| fold(name));
    if !is_within && names.eq(outer.segments.iter().map(|name| fold(name))) {
        return Err(format!("`{path}` is in `{folder}` only on a disk that ignores case"));
    }
    Ok(is_within)
}

#[derive(PartialEq, Eq)]
enum Start {
    Root,
    Home,
    /// The working folder, or this many folders above it.
    Above(usize),
}

struct NormalizedPath {
    start: Start,
    segments: Vec<String>,
}

impl NormalizedPath {
    fn new(path: &str, windows: bool) -> Self {
        let path = if windows { path.replace('\\', "/") } else { path.to_owned() };
        let on_drive = windows && has_drive(&path);
        let path = if on_drive { path.to_lowercase() } else { path };
        let (mut start, rest) = match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => (Start::Home, rest),
            _ if on_drive || path.starts_with('/') => (Start::Root, path.as_str()),
            _ => (Start::Above(0), path.as_str()),
        };
        let mut segments = Vec::new();
        for segment in rest.split('/') {
            match segment {
                "" | "." => {}
                ".." if on_drive && segments.len() == 1 => {}
                ".." => match (segments.pop(), &mut start) {
                    (None, Start::Above(levels)) => *levels += 1,
                    (None, Start::Home) => start = Start::Above(usize::MAX / 2),
                    _ => {}
                },
                name => segments.push(name.to_owned()),
            }
        }
        Self { start, segments }
    }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::within;

    #[test]
    fn whole_normalised_segments_are_compared() {
        for (path, folder, expected) in [
            ("docs/a.md", "docs", true),
            ("docs", "docs/", true),
            ("./docs//x/../a.md", "./docs", true),
            ("src/../docs/a", "docs", true),
            ("anything", ".", true),
            ("/srv/repo/x", "/srv/repo", true),
            ("~/notes/x", "~/notes", true),
            (r"c:\Repo\Docs\a.md", r"C:\repo\docs", true),
            ("docs-old/a.md", "docs", false),
            ("docs/../src/x", "docs", false),
            ("/srv/repo/../../../etc", "/srv/repo", false),
            (r"C:\repo\docs\..\x", "C:/repo/docs", false),
        ] {
            assert_eq!(within(path, folder), Ok(expected), "{path} in {folder}");
        }
    }

    #[test]
    fn what_text_cannot_settle_is_a_failure() {
        for (path, folder) in [
            ("/work/docs/a", "docs"),
            ("docs/a", "/work/docs"),
            ("../work/docs/a", "docs"),
            ("~/x", "."),
            ("~/../me/notes/x", "~/notes"),
            (r"docs\a", "docs"),
            ("/Private/a", "/private"),
            ("/cafe\u{301}/a", "/caf\u{e9}"),
            (r"docs/a\..\..\x", "docs"),
        ] {
            assert!(within(path, folder).is_err(), "{path} in {folder}");
        }
    }
}
