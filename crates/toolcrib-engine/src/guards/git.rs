//! Git can show a file or a folder by its object id, which has no name to be judged by. So the
//! `private_files` guard lets no id be guessed or listed, and no file be shown by one.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use toolcrib_json::Json;
use toolcrib_policy::Ruling;
use toolcrib_policy::guard::{Finding, may_hold_diff};

use super::Site;
use crate::call::is_error;
use crate::{CallError, MASKED, Tool};

/// Git's own abbreviations have this many digits. Shorter ids can all be tried.
const MIN_ID: usize = 7;
/// More than any tool takes. Each is tried on the whole result, so past this many it is withheld.
pub(super) const MAX_REVISIONS: usize = 7;
/// Of an object's file, whose folder has the first two digits of its SHA-1 or SHA-256.
const FILE_NAME_LENGTHS: [usize; 2] = [38, 62];

fn is_guarded(tool: &Tool) -> bool {
    tool.settings.guards.private_files && matches!(tool.settings.site, Site::Local(_))
}

/// The revisions that a git server's tool is given.
pub(super) fn revisions(tool: &Tool, arguments: &Json) -> Vec<String> {
    const LABELS: [&str; 7] = ["rev", "ref", "commit", "object", "target", "sha", "hash"];
    if !["git_", "cat_file"].iter().any(|part| tool.id().name().contains(part)) {
        return Vec::new();
    }
    let named = arguments.scalars().filter(|scalar| {
        let label = scalar.label().to_ascii_lowercase();
        scalar.is_text() && !scalar.is_key() && LABELS.iter().any(|it| label.starts_with(it))
    });
    named.map(|scalar| scalar.text().trim().to_owned()).collect()
}

/// The object id that `revision` starts from, also as `git describe` writes one.
fn id_in(revision: &str) -> Option<&str> {
    let start = revision.split(['^', '~', '@', ':']).next()?;
    let id = start.trim_end_matches("-dirty").rsplit("-g").next()?;
    (id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}

pub(super) fn short_id(tool: &Tool, arguments: &Json) -> Option<Finding> {
    let revisions = is_guarded(tool).then(|| revisions(tool, arguments))?;
    let id = revisions.iter().filter_map(|it| id_in(it)).find(|id| id.len() < MIN_ID)?;
    Some(Finding::ShortId(id.to_owned()))
}

/// A refusal in place of a file that was shown by its id, with nobody asked about that.
pub(crate) fn nameless_file(
    result: &Json,
    tool: &Tool,
    arguments: &Json,
    ruling: &Ruling,
) -> Option<CallError> {
    let shows = ["git_show", "cat_file"].iter().any(|it| tool.id().name().ends_with(it));
    if !shows || !is_guarded(tool) || ruling.findings().any(|it| matches!(it, Finding::ShortId(_)))
    {
        return None;
    }
    let revisions = revisions(tool, arguments);
    let text = result.as_str();
    // Every id counts: a server ignores arguments that it does not know.
    let mut ids = revisions.iter().filter(|it| !it.contains(':')).filter_map(|it| id_in(it));
    let id = ids.find(|id| revisions.len() > MAX_REVISIONS || !text.contains(id))?;
    let is_commit = text.contains("\"commit ") || may_hold_diff(text);
    (!is_commit && !is_error(result)).then(|| {
        CallError::Failed(format!(
            "The result is withheld by the private_files guard: `{id:.64}` is no commit, and may be \
             any file that was ever committed. Name the file, as in `HEAD:README.md`."
        ))
    })
}

/// `result` without the names of the files in `.git/objects`, which a listing of a project has.
pub(crate) fn without_object_names(result: Json, tool: &Tool) -> Json {
    static CLUE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("objects"));
    if !is_guarded(tool) || CLUE.find(result.as_str().as_bytes()).is_none() {
        return result;
    }
    let is_name = |word: &str| {
        FILE_NAME_LENGTHS.contains(&word.len()) && word.bytes().all(|it| it.is_ascii_hexdigit())
    };
    let is_gap = |c: char| !c.is_ascii_alphanumeric();
    result.replace_scalars(|scalar| {
        let text = scalar.text();
        (scalar.is_text() && text.split(is_gap).any(is_name)).then(|| {
            let pieces = text.split_inclusive(is_gap).flat_map(|piece| {
                let (word, gap) = piece.split_at(piece.trim_end_matches(is_gap).len());
                [if is_name(word) { MASKED } else { word }, gap]
            });
            pieces.collect()
        })
    })
}
