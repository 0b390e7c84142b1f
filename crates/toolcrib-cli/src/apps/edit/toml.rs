//! Edits of the servers in Codex's config. Each returns `None` if it would disturb other text.

use std::path::Path;

use serde_json::Value;
use toolcrib_gateway::import::App;
use toolcrib_state::config::Editor;
use toolcrib_state::home::disk::Text;

pub(super) fn set(text: &str, name: &str, old: &Value, new: &Value) -> Option<String> {
    edit(text, |editor| editor.set_entry(App::Codex.section(), name, old, new))
}

pub(super) fn remove(text: &str, name: &str) -> Option<String> {
    edit(text, |editor| editor.remove_entry(App::Codex.section(), name))
}

fn edit(original: &str, change: impl FnOnce(&mut Editor)) -> Option<String> {
    let text = Text::decode(original.as_bytes(), Path::new("")).ok()?;
    let is_unterminated = !text.clean.is_empty() && !text.clean.ends_with('\n');
    let mut editor =
        Editor::new(&(text.clean.clone() + if is_unterminated { "\n" } else { "" })).ok()?;
    let render = |editor: &Editor| {
        let mut clean = editor.text();
        if is_unterminated && clean.ends_with('\n') {
            clean.pop();
        }
        text.with(clean).encode()
    };
    (render(&editor) == original).then(|| {
        change(&mut editor);
        render(&editor)
    })
}
