//! A change as the person who approves it sees it. The diff says what it leaves out.

use std::borrow::Cow;
use std::time::Duration;

use similar::TextDiff;

/// The limit for the old and for the new text. Each line costs memory and time, however short it
/// is.
const MAX_LINES: usize = 200_000;
/// After this the diff is still right, but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_DIFF_BYTES: usize = 64 << 10;

/// The unified diff of the file `path`. `old` is `None` for a new file.
pub(crate) fn unified(path: &str, old: Option<&str>, new: &str) -> String {
    let path = path.replace('\n', "\\n");
    let from = old.map_or("/dev/null".to_owned(), |_| format!("a/{path}"));
    let (old, new) = without_shared_crs(old.unwrap_or_default(), new);
    let header = format!("--- {from}\n+++ b/{path}\n");
    if [&old, &new].iter().any(|text| count_lines(text) > MAX_LINES) {
        return format!("{header}[The diff is not shown: the text has over {MAX_LINES} lines.]\n");
    }
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&*old, &*new);
    let hunks = diff.unified_diff().to_string();
    let (shown, rest) = hunks.split_at(hunks.floor_char_boundary(MAX_DIFF_BYTES));
    if rest.is_empty() {
        return header + shown;
    }
    format!("{header}{shown}\n[The diff is cut here: {} more bytes are not shown.]\n", rest.len())
}

fn count_lines(text: &str) -> usize {
    text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

/// Where every line ends in CRLF before and after, a marked CR on each would only be noise.
fn without_shared_crs<'a>(old: &'a str, new: &'a str) -> (Cow<'a, str>, Cow<'a, str>) {
    let is_crlf = |text: &str| text.matches("\r\n").count() == text.matches('\n').count();
    if is_crlf(old) && is_crlf(new) {
        (old.replace("\r\n", "\n").into(), new.replace("\r\n", "\n").into())
    } else {
        (old.into(), new.into())
    }
}
