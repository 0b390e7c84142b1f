//! Git can show a file or a folder by its object id, which has no path for a guard to check. So the
//! `private_files` guard makes git itself refuse any id that is not a commit's.

use toolcrib_json::{Json, Scalar};

use super::Location;
use crate::Tool;

/// Git's suffix for "the commit that this is, or else an error".
const AS_COMMIT: &str = "^{commit}";

/// Whether the tool wraps a git command that prints files.
fn prints_files(tool: &Tool) -> bool {
    const COMMANDS: [&str; 5] = ["show", "diff", "log", "grep", "blame"];
    let name = tool.id().name();
    let command = name.rsplit_once("git_").map(|(_, command)| command);
    command.is_some_and(|command| COMMANDS.iter().any(|known| command.starts_with(known)))
        || name.contains("cat_file")
}

fn is_revision(scalar: &Scalar<'_>) -> bool {
    const LABELS: &str = "rev ref commit object target source base branch tree sha hash";
    let label = scalar.label().to_ascii_lowercase();
    scalar.is_text() && !scalar.is_key() && LABELS.split(' ').any(|word| label.starts_with(word))
}

/// The `folder` of each `REV:folder` that a git server's tool is given, also at either end of a range.
pub(super) fn folders(tool: &Tool, arguments: &Json) -> Vec<String> {
    if !prints_files(tool) {
        return Vec::new();
    }
    let mut folders = Vec::new();
    for scalar in arguments.scalars().filter(is_revision) {
        let text = scalar.text();
        let whole = text.trim();
        let ends = whole.split_once("..").map(<[_; 2]>::from).into_iter().flatten();
        let named = ends.chain([whole]).filter_map(|revision| revision.rsplit_once(':'));
        folders.extend(named.map(|(_, folder)| folder.to_owned()));
    }
    folders
}

/// `arguments` with [`AS_COMMIT`] after each object id, where the guard applies.
pub(crate) fn with_commits_only(arguments: &Json, tool: &Tool) -> Json {
    let settings = &tool.settings;
    if !(settings.guards.private_files
        && matches!(settings.location, Location::Local(_))
        && prints_files(tool))
    {
        return arguments.clone();
    }
    arguments.replace_scalars(|scalar| {
        let text = is_revision(&scalar).then(|| scalar.text())?;
        Some(peeled_range(&text)).filter(|peeled| *peeled != text)
    })
}

fn peeled_range(range: &str) -> String {
    range.split("..").map(peeled).collect::<Vec<_>>().join("..")
}

/// An id starts a revision, or follows the `-g` of `git describe`, which git finds anywhere.
fn peeled(revision: &str) -> String {
    const OPERATORS: [char; 3] = ['^', '~', ':'];
    let is_padding = |c: char| !c.is_ascii_graphic() || OPERATORS.contains(&c);
    let mut is_start = true;
    let pieces = revision.split_inclusive(OPERATORS).flat_map(|piece| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(is_padding).len());
        // The dot is the third of `a...b`.
        let name = word.trim_start_matches(|c| is_padding(c) || c == '.');
        let name = name.trim_end_matches("-dirty");
        let id = name.rsplit_once("-g").map(|(_, id)| id).or(is_start.then_some(name));
        is_start &= name.is_empty() && !rest.ends_with(':');
        [word, if id.is_some_and(may_hide_file) { AS_COMMIT } else { "" }, rest]
    });
    pieces.collect()
}

fn may_hide_file(id: &str) -> bool {
    /// The empty tree's id in SHA-1 and SHA-256. A first commit is compared with it.
    const EMPTY_TREE: [&str; 2] = [
        "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
        "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
    ];
    let is_empty_tree = id.len() >= 7 && EMPTY_TREE.iter().any(|empty| empty.starts_with(id));
    id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) && !is_empty_tree
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_id_in_a_revision_is_peeled_and_nothing_else() {
        // `!` stands for the suffix.
        for expected in [
            "0a1B!",
            " 0a1b!\n",
            "\u{feff}0a1b!",
            "^0a1b!",
            "0a1b!~2:src/a",
            "0a1b!^{blob}",
            "0a1b-dirty!",
            "v1-2-g0a1b-dirty!",
            "a@b-g0a1b!",
            "HEAD:a-g0a1b!",
            "0a1b!..2c3d!",
            "main...2c3d!",
            "HEAD:a..2c3d!",
            "4b825dc..2c3d!",
            "main",
            "abc",
            "HEAD~1000",
            "HEAD:2024",
            ":2024",
            ":/fix 1234",
            "beef@{1}",
            "release/2024",
            "./2024",
        ] {
            assert_eq!(peeled_range(&expected.replace('!', "")), expected.replace('!', AS_COMMIT));
        }
    }
}
