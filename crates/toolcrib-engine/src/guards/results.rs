//! What the guards keep out of an upstream's result.

use toolcrib_json::Json;
use toolcrib_policy::guard::{Finding, may_hold_diff, normal_names, withhold_diffs};
use toolcrib_policy::{Ruling, is_private};

use super::{OwnHome, Site};
use crate::call::is_error;
use crate::{CallError, Tool};

/// Longer than any path. A header is a stranger's text, and may be all of the result.
const MAX_NAME: usize = 32 << 10;

/// `result` without the sections of diffs that are about private files, or the home's. A private file
/// that the call names, and that was therefore asked about, stays.
pub(crate) fn without_private_diffs(
    result: Json,
    tool: &Tool,
    home: &OwnHome,
    ruling: &Ruling,
) -> Json {
    let settings = &tool.settings;
    if !settings.site.is_upstream() || !may_hold_diff(result.as_str()) {
        return result;
    }
    let is_approved = |names: &[&str]| {
        ruling.findings().any(|finding| match finding {
            Finding::PrivateFile { path, .. } => {
                path.rsplit(['/', '\\', ':']).next() == names.last().copied()
            }
            _ => false,
        })
    };
    let is_withheld = |name: &str| {
        let names = if name.len() <= MAX_NAME { normal_names(name) } else { Vec::new() };
        (settings.guards.private_files && is_private(&names) && !is_approved(&names))
            || (matches!(settings.site, Site::Local(_)) && home.has_file_named(&names))
    };
    let in_text = |text: &str| may_hold_diff(text).then(|| withhold_diffs(text, &is_withheld))?;
    result.replace_scalars(|scalar| {
        let text = scalar.text();
        let Some(embedded) = may_hold_diff(&text).then(|| Json::embedded(&text))? else {
            return in_text(&text);
        };
        let kept = embedded.replace_scalars(|scalar| in_text(&scalar.text()));
        (kept != embedded).then(|| kept.to_string())
    })
}

/// A refusal in place of a file that git has shown by its object id. Such a file has no name to be
/// judged by, and an id of four digits can be guessed. A commit is told by its naming itself.
pub(crate) fn nameless_file(result: &Json, tool: &Tool, arguments: &Json) -> Option<CallError> {
    let settings = &tool.settings;
    let is_guarded = settings.guards.private_files && matches!(settings.site, Site::Local(_));
    if !is_guarded || !["git_show", "cat_file"].iter().any(|it| tool.id().name().ends_with(it)) {
        return None;
    }
    let id = arguments.scalars().filter(|it| it.is_text() && !it.is_key()).find_map(|scalar| {
        let text = scalar.text().trim().to_ascii_lowercase();
        let id = text.split(['^', '~', '@']).next()?.rsplit("-g").next()?;
        let is_id = id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_id && !text.contains(':')).then(|| id.to_owned())
    })?;
    let text = result.as_str();
    let is_commit =
        text.contains("\"commit ") || (id.len() > 6 && text.contains(&id)) || may_hold_diff(text);
    (!is_commit && !is_error(result)).then(|| {
        CallError::Failed(format!(
            "The result is withheld by the private_files guard: `{id}` is no commit, and may be any \
             file that was ever committed. Name the file, as in `HEAD:README.md`."
        ))
    })
}
