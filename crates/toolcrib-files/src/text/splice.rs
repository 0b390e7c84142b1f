//! Replaces one piece of text, whatever line ends the two sides use.

use std::ops::Range;

use super::ends_lines_with_cr;
use crate::error::FileError;

/// Matches are counted up to here, since each overlapping one costs a pass over `old`.
const MAX_COUNTED: usize = 100;

/// Where the one occurrence of `old` stands in `text`, and `new` with the line ends in use there.
pub(super) fn splice(
    text: &str,
    old: &str,
    new: &str,
) -> Result<(Range<usize>, String), FileError> {
    let line_end = if ends_lines_with_cr(text) { "\r" } else { "\n" };
    let plain = |text: &str| text.replace("\r\n", "\n").replace(line_end, "\n");
    let plain_old = plain(old);
    let plain_new = plain(new);
    if plain_old.is_empty() {
        return Err(FileError::Argument(
            "`old_text` is empty. To make a file, use write_file".into(),
        ));
    }
    if plain_old == plain_new {
        return Err(FileError::Argument(
            "`new_text` is the same as `old_text`, line ends aside".into(),
        ));
    }

    let start = find_only(&plain(text), &plain_old)?;
    let (through, _) = text.split_at(original_offset(text, start + plain_old.len()));
    let (before, _) = through.split_at(original_offset(text, start));
    // Use the line end of the line that the match starts on, or else of the line before.
    let feed = text.bytes().skip(before.len()).position(|byte| byte == b'\n');
    let feed = feed.map(|distance| before.len() + distance).or_else(|| before.rfind('\n'));
    let new = match feed.and_then(|feed| text.get(..feed)) {
        Some(line) if line.ends_with('\r') => plain_new.replace('\n', "\r\n"),
        None if line_end == "\n" => new.to_owned(),
        _ => plain_new.replace('\n', line_end),
    };
    Ok((before.len()..through.len(), new))
}

fn find_only(text: &str, wanted: &str) -> Result<usize, FileError> {
    let next = |&last: &usize| {
        let from = text.ceil_char_boundary(last + 1);
        Some(from + text.get(from..)?.find(wanted)?)
    };
    let found: Vec<_> =
        std::iter::successors(text.find(wanted), next).take(MAX_COUNTED + 1).collect();
    match found[..] {
        [] => Err(FileError::NoMatch),
        [only] => Ok(only),
        _ if found.len() > MAX_COUNTED => Err(FileError::Ambiguous(format!("over {MAX_COUNTED}"))),
        _ => Err(FileError::Ambiguous(found.len().to_string())),
    }
}

/// Where `offset`, counted with each CRLF as one byte, lies in `text`.
fn original_offset(text: &str, offset: usize) -> usize {
    let pairs = text.match_indices("\r\n").enumerate();
    offset + pairs.take_while(|(earlier, (index, _))| index - earlier < offset).count()
}
