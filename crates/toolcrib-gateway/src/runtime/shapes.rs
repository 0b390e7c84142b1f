//! From a source's `fixed` and `tools` to its tools' shapes, with their references expanded.

use indexmap::IndexMap;
use serde_json::Value;
use toolcrib_engine::{FOLDER_PLACEHOLDER, Fixed, Problem, Shape, SourceSettings, credentials};
use toolcrib_json::Json;
use toolcrib_state::config::{SourceSpec, Variables};

/// A reference that leads nowhere, with the keys of its place in the source.
pub(super) type Unresolved = (Vec<String>, Problem);

/// Gives `settings` the shapes of `spec`. A reference that leads nowhere stays as it is written, and
/// the first such is returned.
pub(super) fn apply(
    settings: &mut SourceSettings,
    spec: &SourceSpec,
    variables: &mut Variables<'_>,
) -> Option<Unresolved> {
    let mut expander = Expander { variables, unresolved: None };
    settings.fixed = expander.fixed(&[], &spec.fixed);
    let shapes = spec.tools.iter().map(|(tool, written)| {
        let fixed = expander.fixed(&["tools", tool], &written.fixed);
        let shape =
            Shape { name: written.name.clone(), description: written.description.clone(), fixed };
        (tool.clone(), shape)
    });
    settings.shapes = shapes.collect();
    expander.unresolved
}

struct Expander<'a, 'secrets> {
    variables: &'a mut Variables<'secrets>,
    unresolved: Option<Unresolved>,
}

impl Expander<'_, '_> {
    fn fixed(&mut self, place: &[&str], written: &IndexMap<String, Value>) -> Vec<Fixed> {
        let one = |(name, value): (&String, &Value)| {
            let place = [place, &["fixed", name]].concat();
            let mut rewritten = |hides_credentials| {
                Json::of(value).replace_scalars(|scalar| {
                    let is_value = scalar.is_text() && !scalar.is_key();
                    is_value.then(|| self.text(&place, &scalar.text(), hides_credentials))
                })
            };
            Fixed { name: name.clone(), shown: rewritten(true), sent: rewritten(false) }
        };
        written.iter().map(one).collect()
    }

    fn text(&mut self, place: &[&str], written: &str, hides_credentials: bool) -> String {
        let is_secret = place.last().is_some_and(|name| credentials::is_secret_name(name));
        let known = self.variables.credentials.len();
        let expanded = self.variables.expand_for(written, is_secret, true);
        let has_credential = self.variables.credentials.len() > known
            || credentials::secrets_in(written).next().is_some();
        match expanded {
            Ok(text) if !(has_credential && hides_credentials) => return text,
            Ok(_) => {}
            Err(problem) => {
                let place = place.iter().map(|&key| key.to_owned()).collect();
                self.unresolved.get_or_insert((place, problem));
            }
        }
        written.replace("${session:folder}", FOLDER_PLACEHOLDER)
    }
}
