//! Keeps the credentials in sources' and clients' settings out of answers and of `toolcrib.toml`.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolcrib_engine::credentials::{Mark, Settings};
use toolcrib_engine::{Mask, credentials};
use toolcrib_state::config::{Config, Editor, Secrets, ShapeSpec, SourceSpec};
use toolcrib_state::definitions::{Edit, Loaded};

use super::{AdminError, Code, Patch, Result};

/// `settings` as operators are shown them.
pub(super) fn hidden<T: Serialize + DeserializeOwned + Default>(settings: &T, mask: &Mask) -> T {
    serde_json::from_value(credentials::mask_settings(json!(settings), mask)).unwrap_or_default()
}

/// `old` with `patch` applied. A patch replaces all arguments at once, so a masked argument that
/// comes back unchanged, after the same flag, gets its real value again. After another flag it
/// might no longer be recognised as a credential, and would be shown.
pub(super) fn patched(
    method: &str,
    patch: &Patch<SourceSpec>,
    old: &SourceSpec,
    shown: &SourceSpec,
) -> Result<SourceSpec> {
    let mut changes = json!(patch);
    if let Some(Value::Array(args)) = changes.get_mut("args") {
        let given: Vec<_> = args.iter().map(|arg| arg.as_str().unwrap_or("").to_owned()).collect();
        let known = positions(&shown.args);
        for (pair, now) in positions(&given) {
            // If one of several identical masked arguments was removed, there is no telling which.
            let before = known.get(&pair).filter(|before| before.len() == now.len());
            for (&before, now) in before.into_iter().flatten().zip(now) {
                let hidden =
                    old.args.get(before).filter(|&arg| shown.args.get(before) != Some(arg));
                if let Some((arg, hidden)) = args.get_mut(now).zip(hidden) {
                    *arg = json!(hidden);
                }
            }
        }
    }
    let mut new: SourceSpec = Patch::new(&changes).apply(method, old)?;
    new.tools.retain(|_, shape| *shape != ShapeSpec::default());
    new.check_storable().map_err(AdminError::invalid)?;
    Ok(new)
}

/// The indices of the arguments, keyed by the preceding argument (unless this one is a flag) and
/// the text.
fn positions(args: &[String]) -> HashMap<(&str, &str), Vec<usize>> {
    let mut positions = HashMap::<_, Vec<_>>::new();
    let flags = std::iter::once("").chain(args.iter().map(String::as_str));
    for (index, (flag, arg)) in flags.zip(args).enumerate() {
        let flag = if arg.starts_with("--") { "" } else { flag };
        positions.entry((flag, arg.as_str())).or_default().push(index);
    }
    positions
}

/// The config with `[section.name]` changed, still to be saved. Credentials typed into `new`, and
/// the values in `marks`, are stored as secrets and referred to, so that the config stays safe to
/// commit.
pub(super) async fn set_entry<T: Serialize + DeserializeOwned>(
    edit: &Edit<'_>,
    config: &Loaded<Config>,
    section: &str,
    name: &str,
    old: &T,
    new: T,
    marks: &[Mark],
) -> Result<Config> {
    let with = |new: &T| {
        let next = config.preview(|editor| editor.set_entry(section, name, old, new));
        next.map_err(AdminError::invalid)
    };
    // Open the secret store only if it is needed, since it may be broken.
    if marks.is_empty() && credentials::names_in_settings(&new).is_empty() {
        return with(&new);
    }

    let mut new_secrets = NewSecrets::to(edit.secrets().await?);
    let next = with(&new_secrets.extract(name, &new, marks)?)?;
    new_secrets.store().await?;
    Ok(next)
}

/// `next`, which is to replace `config`, with the credentials in its sources stored as secrets.
pub(super) async fn without_credentials(
    edit: &Edit<'_>,
    config: &Loaded<Config>,
    next: Config,
) -> Result<Config> {
    let mut sources = next.spec.sources.iter();
    if sources.all(|(_, source)| credentials::names_in_settings(source).is_empty()) {
        return Ok(next);
    }
    let mut new_secrets = NewSecrets::to(edit.secrets().await?);
    let mut editor = Editor::new(next.text())?;
    for (name, source) in &next.spec.sources {
        editor.set_entry("sources", name, source, &new_secrets.extract(name, source, &[])?);
    }
    let next = config.replaced_by(&editor.text()).map_err(AdminError::invalid)?;
    new_secrets.store().await?;
    Ok(next)
}

/// Secrets that are yet to be stored.
struct NewSecrets {
    stored: Loaded<Secrets>,
    values: IndexMap<String, String>,
    /// By stem and value.
    names: HashMap<(String, String), String>,
    /// How many names were tried for each stem.
    tried: HashMap<String, usize>,
}

impl NewSecrets {
    fn to(stored: Loaded<Secrets>) -> Self {
        Self { stored, values: IndexMap::new(), names: HashMap::new(), tried: HashMap::new() }
    }

    /// The settings of `owner`, with references in place of their credentials.
    fn extract<T: Serialize + DeserializeOwned>(
        &mut self,
        owner: &str,
        settings: &T,
        marks: &[Mark],
    ) -> Result<T> {
        let mut written = json!(settings);
        let mut settings = Settings::scan(&mut written).without_ordinary();
        settings.mark(marks).map_err(AdminError::invalid)?;
        settings.replace(|key, credential| {
            let stem = format!("{owner:.28}-{key:.28}")
                .replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
            format!("${{secret:{}}}", self.name(&stem, credential))
        });
        serde_json::from_value(written)
            .map_err(|_| AdminError::new(Code::InternalError, "the settings cannot be rewritten"))
    }

    async fn store(mut self) -> Result<()> {
        let add = |editor: &mut Editor| {
            for (name, value) in &self.values {
                editor.set_string(name, Some(value));
            }
        };
        Ok(self.stored.change(add).await?)
    }

    /// Picks a name for a secret. It never overwrites another value, which something else may use.
    fn name(&mut self, stem: &str, value: &str) -> &str {
        self.names.entry((stem.to_owned(), value.to_owned())).or_insert_with(|| {
            let number = self.tried.entry(stem.to_owned()).or_default();
            loop {
                *number += 1;
                let name = if *number == 1 { stem.to_owned() } else { format!("{stem}-{number}") };
                let taken =
                    self.values.get(&name).map(String::as_str).or(self.stored.value.get(&name));
                if taken.is_none_or(|taken| taken == value) {
                    self.values.insert(name.clone(), value.to_owned());
                    return name;
                }
            }
        })
    }
}
