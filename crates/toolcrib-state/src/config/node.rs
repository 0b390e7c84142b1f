//! Splits a config into shared and per-node settings. A node keeps `[store]`, and all of `[server]`
//! except `public_url` and `allowed_origins`.

use serde_json::{Map, Value};
use toml_edit::TableLike;
use toolcrib_engine::Problem;

use super::{Config, Editor, ServerSpec};

const SHARED_SERVER_KEYS: [&str; 2] = ["public_url", "allowed_origins"];

impl Config {
    /// A shared config, as it is in force on the node that has the config `own`.
    pub(crate) fn on_node(mut self, own: &Self) -> Self {
        self.spec.server = self.server_on(own);
        self.spec.store.clone_from(&own.spec.store);
        self
    }

    pub(crate) fn server_on(&self, own: &Self) -> ServerSpec {
        let ServerSpec { public_url, allowed_origins, .. } = self.spec.server.clone();
        ServerSpec { public_url, allowed_origins, ..own.spec.server.clone() }
    }

    /// Refuses a setting that would do nothing in a shared config.
    pub fn check_shared(&self) -> Result<(), Problem> {
        let own_keys = Editor::new(self.text())?.section("server").map(|server| own_keys(server));
        let (what, place) = match own_keys.iter().flatten().next() {
            _ if self.spec.store.is_some() => ("[store]".to_owned(), ["store", "url"]),
            Some(key) => (format!("`{key}` under [server]"), ["server", key]),
            None => return Ok(()),
        };
        let problem = Problem::new(format!("{what} is each node's own, and cannot be shared"));
        Err(self.locate(problem.hint("set it in each node's toolcrib.toml"), &place))
    }
}

/// Splits a config in two: the shared part, and one node's own `[server]` settings.
pub fn split(text: &str) -> Result<(String, String), Problem> {
    let (mut shared, mut own) = (Editor::new(text)?, Editor::new("")?);
    shared.remove_section("store");
    if let Some((server, own)) = shared.section("server").zip(own.ensure_section("server")) {
        move_own_keys(server, own);
        // A copy puts the toolsets at the default path, so a custom one would be wrong.
        own.remove("toolsets_path");
    }
    Ok((shared.text(), own.text()))
}

/// Undoes [`split`], for a home that runs alone.
pub(crate) fn rejoin(shared: &str, own: &str) -> Result<String, Problem> {
    let (mut whole, mut own) = (Editor::new(shared)?, Editor::new(own)?);
    if let Some(own) = own.section("server").filter(|own| !own.is_empty())
        && let Some(server) = whole.ensure_section("server")
    {
        move_own_keys(own, server);
    }
    Ok(whole.text())
}

/// A config's shared settings in canonical form. `None` if it has none.
pub fn canonical_shared(text: &str) -> Result<Option<String>, Problem> {
    let parsed = toml_edit::de::from_str::<Map<String, Value>>(&split(text)?.0);
    let mut settings = parsed.map_err(|error| Problem::new(error.message()))?;
    settings.retain(|key, value| key != "version" && !value.as_object().is_some_and(Map::is_empty));
    Ok((!settings.is_empty()).then(|| toolcrib_json::Json::of(&settings).canonical().to_string()))
}

fn own_keys(server: &dyn TableLike) -> Vec<String> {
    let keys = server.iter().map(|(key, _)| key);
    keys.filter(|key| !SHARED_SERVER_KEYS.contains(key)).map(str::to_owned).collect()
}

fn move_own_keys(from: &mut dyn TableLike, to: &mut dyn TableLike) {
    for name in own_keys(from) {
        if let Some((key, item)) = from.key(&name).cloned().zip(from.remove(&name)) {
            to.entry_format(&key).or_insert(item);
        }
    }
}
