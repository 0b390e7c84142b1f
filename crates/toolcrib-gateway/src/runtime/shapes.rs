//! From a source's `fixed` and `tools` to its tools' shapes, with their references expanded.

use indexmap::IndexMap;
use serde_json::Value;
use toolcrib_engine::{
    FOLDER_PLACEHOLDER, Fixed, Problem, SESSION_FOLDER, Shape, SourceSettings, credentials,
};
use toolcrib_json::Json;
use toolcrib_state::config::{Config, SourceSpec, Variables};

/// A reference that leads nowhere.
pub(super) struct Unresolved {
    pub problem: Problem,
    /// Whether rules would see only the reference anyway.
    pub is_credential: bool,
    /// Its place in the source.
    keys: Vec<String>,
}

impl Unresolved {
    pub(super) fn locate(self, config: &Config, source: &str, consequence: &str) -> Problem {
        let keys = self.keys.iter().map(String::as_str);
        let place: Vec<_> = ["sources", source].into_iter().chain(keys).collect();
        config.locate(self.problem.about(&format!("source `{source}` {consequence}")), &place)
    }
}

/// Gives `settings` the shapes of `spec`. A reference that leads nowhere stays as it is written, and
/// is returned.
pub(super) fn apply(
    settings: &mut SourceSettings,
    spec: &SourceSpec,
    variables: &mut Variables<'_>,
) -> Vec<Unresolved> {
    let mut expander = Expander { variables, unresolved: Vec::new() };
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
    unresolved: Vec<Unresolved>,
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
                let keys = place.iter().map(|&key| key.to_owned()).collect();
                let is_credential = has_credential || is_secret;
                self.unresolved.push(Unresolved { problem, is_credential, keys });
            }
        }
        written.replace(SESSION_FOLDER, FOLDER_PLACEHOLDER)
    }
}
