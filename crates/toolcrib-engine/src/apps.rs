//! MCP Apps: tools that come with a view, which the client shows and which calls tools in turn.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use toolcrib_json::{Json, Object};

use crate::Tool;

const VIEW_SCHEME: &str = "ui://";
/// Starts the URI of a view that several sources name. Clients show only this scheme.
const VIEW_QUALIFIER: &str = "ui://toolcrib/";
/// Some clients drop the whole list for a longer name.
const MAX_NAME_BYTES: usize = 64;

/// What a tool's `_meta` says of it.
pub struct AppFacts {
    /// The URI of its view.
    pub view: Option<String>,
    pub is_for_model: bool,
    pub is_for_views: bool,
}

impl AppFacts {
    pub(crate) fn of(definition: &Json) -> Self {
        let meta = definition.get("_meta").and_then(|meta| meta.object()).unwrap_or_default();
        let ui = meta.get("ui").and_then(Json::object).unwrap_or_default();
        // The key had other names before the extension was settled.
        let uri = (ui.text("resourceUri"))
            .or_else(|| meta.text("ui/resourceUri"))
            .or_else(|| meta.text("openai/outputTemplate"));
        let visibility =
            ui.get("visibility").map(|one| one.items().unwrap_or_else(|| vec![one.clone()]));
        let names =
            |user: &str| visibility.iter().flatten().any(|one| one.text().as_deref() == Some(user));
        Self {
            view: uri.filter(|uri| uri.starts_with(VIEW_SCHEME)).map(Into::into),
            // One that names neither means nothing, and must not cost the tool its place.
            is_for_model: names("model") || !names("app"),
            is_for_views: names("app") || !names("model"),
        }
    }

    pub(crate) fn is_part_of_app(&self) -> bool {
        self.view.is_some() || !self.is_for_model
    }
}

/// The apps among one grant's tools.
#[derive(Default)]
pub(crate) struct Apps {
    /// The sources that name each view.
    sources: HashMap<String, Vec<String>>,
    /// The tools that a view may mean by a name, which is its server's own.
    tools: BTreeMap<String, Vec<Arc<Tool>>>,
}

impl Apps {
    pub(crate) fn among<'a>(tools: impl Iterator<Item = &'a Arc<Tool>> + Clone) -> Self {
        let mut apps = Self::default();
        let mut with_views = HashSet::new();
        for tool in tools.clone().filter(|tool| tool.app.is_part_of_app()) {
            let source = tool.id().source();
            with_views.insert(source);
            if let Some(view) = tool.app.view.as_ref().filter(|_| tool.facts.restriction.is_none())
            {
                let sources = apps.sources.entry(view.clone()).or_default();
                if sources.last().is_none_or(|last| last != source) {
                    sources.push(source.to_owned());
                }
            }
        }
        let is_callable = |tool: &&Arc<Tool>| {
            tool.app.is_for_views
                && with_views.contains(tool.id().source())
                && !tool.id().is_stand_in()
        };
        for tool in tools.filter(is_callable) {
            apps.tools.entry(tool.id().name().to_owned()).or_default().push(tool.clone());
        }
        apps
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tools.is_empty()
    }

    pub(crate) fn has_view(&self, source: &str, uri: &str) -> bool {
        self.sources.get(uri).is_some_and(|sources| sources.iter().any(|named| named == source))
    }

    pub(crate) fn tools_named(&self, name: &str) -> &[Arc<Tool>] {
        self.tools.get(name).map_or(&[], Vec::as_slice)
    }

    /// The sources that have a view at `uri`, and their own URI for it.
    pub(crate) fn sources_of(&self, uri: &str) -> (Vec<&str>, String) {
        let named = |uri: &str| self.sources.get(uri).into_iter().flatten().map(String::as_str);
        match uri.strip_prefix(VIEW_QUALIFIER).and_then(|rest| rest.split_once('/')) {
            Some((source, rest)) => {
                let own = format!("{VIEW_SCHEME}{rest}");
                (named(&own).filter(|named| *named == source).collect(), own)
            }
            None => (named(uri).collect(), uri.to_owned()),
        }
    }

    /// Makes the view in `tool`'s definition name its source, if another source has the same URI.
    pub(crate) fn qualify_view(&self, tool: &Tool, definition: &mut Object) {
        let is_taken = |uri: &&String| {
            uri.starts_with(VIEW_QUALIFIER)
                || self.sources.get(*uri).is_some_and(|all| all.len() > 1)
        };
        if let Some((uri, meta)) =
            tool.app.view.as_ref().filter(is_taken).zip(definition.get("_meta"))
        {
            let rest = uri.strip_prefix(VIEW_SCHEME).unwrap_or_default();
            let qualified = format!("{VIEW_QUALIFIER}{}/{rest}", tool.id().source());
            let meta =
                meta.replace_scalars(|scalar| (scalar.text() == *uri).then(|| qualified.clone()));
            definition.set("_meta", meta);
        }
    }
}

pub(crate) fn is_listable_name(name: &str) -> bool {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    name.len() <= MAX_NAME_BYTES && name.bytes().all(is_safe)
}

/// `definition`, marked as one that a client must keep from its model.
pub(crate) fn for_views_only(definition: &Json) -> Json {
    let tool = definition.object().unwrap_or_default();
    let meta = tool.get("_meta").and_then(Json::object).unwrap_or_default();
    let ui = meta.get("ui").and_then(Json::object).unwrap_or_default();
    let ui = ui.with("visibility", Json::of(&["app"]));
    tool.with("_meta", meta.with("ui", ui)).into()
}
