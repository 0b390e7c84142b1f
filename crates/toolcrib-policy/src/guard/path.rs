//! Which strings are paths, and all the paths that a server may take one for.

use percent_encoding::percent_decode_str;
use url::Url;

use super::Label;
use crate::{fold, is_private, windows_name};

/// How many colons at each end of a string are tried as the one in `REV:path`.
const MAX_COLONS: usize = 3;

/// Whether `text` as a whole is a path. A bare name, or one with spaces, could be any text, and
/// counts only where its label, or its start, says so.
pub(crate) fn is_path(text: &str, label: Label) -> bool {
    let text = trimmed(text);
    let is_one_word = || !text.contains(char::is_whitespace);
    let has_separator = || memchr::memchr2(b'/', b'\\', text.as_bytes()).is_some();
    let is_anchored = || {
        text.starts_with(['/', '\\', '~'])
            || ["./", "../", "$HOME"].iter().any(|start| text.starts_with(start))
            || is_file_url(text)
            || matches!(text.as_bytes(), [_, b':', b'/' | b'\\', ..])
    };
    match label {
        _ if text.is_empty() => false,
        Label::Path | Label::Url => true,
        Label::Ignored | Label::Port => false,
        Label::Prose | Label::Content => {
            (has_separator() || is_anchored()) && is_one_word() && !text.contains('*')
        }
        _ => is_anchored() || ((has_separator() || text.contains(':')) && is_one_word()),
    }
}

/// Trims whitespace as widely as any language does, and invisible characters too.
pub(super) fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| {
        c.is_control()
            || c.is_whitespace()
            || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{2060}')
    })
}

fn is_file_url(text: &str) -> bool {
    text.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:"))
}

/// All the paths that a server may take `text` for, including `text` itself.
pub fn path_readings(text: &str) -> Vec<String> {
    let trimmed = trimmed(trimmed(text).trim_matches(['"', '\'', '`']));
    let mut all = vec![text, trimmed];
    all.extend(trimmed.strip_prefix('@'));
    all.extend(trimmed.strip_prefix('-').and_then(|flag| Some(flag.split_once('=')?.1)));
    let colons = trimmed.match_indices(':').take(MAX_COLONS);
    let colons = colons.chain(trimmed.rmatch_indices(':').take(MAX_COLONS));
    all.extend(colons.filter_map(|(colon, _)| trimmed.get(colon + 1..)));

    let mut all: Vec<String> = all.into_iter().map(str::to_owned).collect();
    // The parser drops a query, a fragment and tabs, and takes `%2e` for a dot.
    if let Some(url) = trimmed.contains(":/").then(|| Url::parse(trimmed).ok()).flatten() {
        let path = percent_decode_str(url.path()).decode_utf8_lossy();
        let is_on_drive = matches!(path.as_bytes(), [b'/', _, b':', ..]);
        all.extend(path.strip_prefix('/').filter(|_| is_on_drive).map(str::to_owned));
        all.push(format!("{}{path}", url.host_str().unwrap_or_default()));
        all.push(path.into_owned());
    }
    let decoded = all.iter().filter(|path| path.contains('%'));
    let decoded = decoded.map(|path| percent_decode_str(path).decode_utf8_lossy().into_owned());
    all.extend(decoded.collect::<Vec<_>>());
    let slashed = all.iter().filter(|path| path.contains('\\')).map(|path| path.replace('\\', "/"));
    all.extend(slashed.collect::<Vec<_>>());
    all.retain(|path| !path.is_empty());
    all.sort_unstable();
    all.dedup();
    all
}

/// Whether `text`, read as a path in any way, names a private file. Looks at no disk.
pub fn names_private_file(text: &str) -> bool {
    path_readings(text).iter().any(|path| is_private(&normal_names(path)))
}

/// The components of `path`, with `.` and `..` resolved lexically.
pub fn normal_names(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in path.split(['/', '\\']) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    names
}

/// A part of a repository's own folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitArea {
    /// Every version of every file, private ones too, and the index of their ids.
    Objects,
    /// Settings and hooks, which run programs, and the rest.
    Other,
}

/// The part of a repository's own folder that the path with these names is in, if any.
pub fn git_area(names: &[&str]) -> Option<GitArea> {
    let mut names = names.iter().map(|name| fold(windows_name(name)));
    names.find(|name| name == ".git")?;
    let is_store = |name: String| name == "objects" || name == "index";
    Some(if names.any(is_store) { GitArea::Objects } else { GitArea::Other })
}
