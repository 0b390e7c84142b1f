//! Removes private files from the diffs in an upstream's result.

use toolcrib_json::Json;
use toolcrib_policy::guard::{Finding, may_hold_diff, normal_names, withhold_diffs};
use toolcrib_policy::{Ruling, is_private};

use super::paths::MAX_PATH_BYTES;
use super::{GatewayHome, Location, git};
use crate::Tool;

/// Each folder costs a pass over the result. With more than this, all diffs are withheld.
const MAX_FOLDERS: usize = 7;

/// `result` without the diff sections about private files or toolcrib's home. A private file that
/// the call names stays, because a person approved it.
pub(crate) fn without_private_diffs(
    result: Json,
    tool: &Tool,
    arguments: &Json,
    home: &GatewayHome,
    ruling: &Ruling,
) -> Json {
    let settings = &tool.settings;
    if !settings.location.is_upstream() || !may_hold_diff(result.as_str()) {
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
    let is_guarded = |name: &str| {
        // A header is untrusted, and can be as long as the result.
        let names = if name.len() <= MAX_PATH_BYTES { normal_names(name) } else { Vec::new() };
        (settings.guards.private_files && is_private(&names) && !is_approved(&names))
            || (matches!(settings.location, Location::Local(_)) && home.has_file_named(&names))
    };
    // In a diff against `REV:folder`, the headers leave that folder out.
    let folders = git::folders(tool, arguments);
    // `REV:./` starts from wherever the server works.
    let is_relative = |folder: &String| matches!(folder.split('/').next(), Some("." | ".."));
    let is_unknown = folders.len() > MAX_FOLDERS || folders.iter().any(is_relative);
    let folders: Vec<_> = folders.iter().map(|folder| normal_names(folder).join("/")).collect();
    let is_withheld = |name: &str| {
        // The prefix is `a/`, another letter, or none, as git is configured.
        let below = [name, name.split_once('/').map_or(name, |(_, below)| below)];
        let is_in = |folder: &String| {
            folder.len() <= MAX_PATH_BYTES
                && below.iter().any(|path| is_guarded(&format!("{folder}/{path}")))
        };
        is_unknown || is_guarded(name) || folders.iter().any(is_in)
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
