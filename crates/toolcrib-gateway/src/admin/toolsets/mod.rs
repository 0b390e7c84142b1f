//! `toolset.*`: the methods on single toolsets.

pub(super) mod preview;
pub mod reports;
pub(super) mod store;
pub mod transfer;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::now_ms;
use toolcrib_policy::{Toolset, ToolsetEntry};
use toolcrib_state::toolsets::Toolsets;

use self::store::Change;
use super::params::present;
use super::{AdminError, Code, Context, Result, revision};

/// Text that is trimmed, and is then neither blank nor absurdly long.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, description = "")]
pub struct Label(pub String);

impl TryFrom<String> for Label {
    type Error = &'static str;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("must not be blank"),
            long if long.len() > 1200 => Err("must not be longer than 1200 bytes"),
            text if text.contains(char::is_control) => Err("must not hold control characters"),
            text => Ok(Self(text.to_owned())),
        }
    }
}

/// A [`ToolsetEntry`] in a request, where an unknown property is a mistake.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Entry {
    pub tool_id: Label,
    pub enabled: bool,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
}

impl From<ToolsetEntry> for Entry {
    fn from(ToolsetEntry { tool_id, enabled, permissions, except }: ToolsetEntry) -> Self {
        Self { tool_id: Label(tool_id), enabled, permissions, except }
    }
}

pub(super) fn entries(entries: Vec<Entry>) -> Vec<ToolsetEntry> {
    let entry = |Entry { tool_id, enabled, permissions, except }| ToolsetEntry {
        tool_id: tool_id.0,
        enabled,
        permissions,
        except,
    };
    entries.into_iter().map(entry).collect()
}

fn description(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct One {
    pub toolset: Toolset,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    pub toolsets: Vec<Toolset>,
}

/// Lists the toolsets, built-ins first.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct List {
    /// Default `true`.
    pub include_built_in: Option<bool>,
}

pub(super) async fn list(context: &Context, params: List) -> Result<Many> {
    let sets = &context.gateway.setup().definitions.toolsets;
    let is_wanted = |set: &&Toolset| !set.is_built_in || params.include_built_in != Some(false);
    Ok(Many { toolsets: sets.all().filter(is_wanted).cloned().collect() })
}

/// Gives one toolset.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    pub id: Label,
}

pub(super) async fn get(context: &Context, params: Get) -> Result<One> {
    let sets = &context.gateway.setup().definitions.toolsets;
    Ok(One { toolset: existing(sets, &params.id.0)?.clone() })
}

/// Creates a toolset. Its name must differ from all others, ignoring case.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    pub name: Label,
    pub description: Option<String>,
    #[schemars(with = "Vec<ToolsetEntry>")]
    pub tools: Vec<Entry>,
}

impl Change for Create {
    fn apply(self, sets: &mut Toolsets) -> Result<One> {
        add(sets, self.name.0, description(self.description), entries(self.tools))
    }
}

/// Changes a toolset. Renaming it keeps its grants.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Update {
    pub id: Label,
    pub patch: Changes,
    /// Refuses with `CONFLICT` unless this is still the set's `updatedAtMs`.
    pub if_updated_at_ms: Option<i64>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub struct Changes {
    pub name: Option<Label>,
    /// A blank one, or `null`, removes it.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub description: Option<Option<String>>,
    #[schemars(with = "Option<Vec<ToolsetEntry>>")]
    pub tools: Option<Vec<Entry>>,
}

impl Change for Update {
    fn apply(self, sets: &mut Toolsets) -> Result<One> {
        let Self { id, patch, if_updated_at_ms } = self;
        let old = existing(sets, &id.0)?.clone();
        if old.is_built_in {
            return Err(built_in("modify"));
        }
        if if_updated_at_ms.is_some_and(|seen| seen != old.updated_at_ms) {
            return Err(revision::conflict("the toolset was"));
        }
        let toolset = Toolset {
            name: patch.name.map_or(old.name, |name| name.0),
            description: patch.description.map_or(old.description, description),
            tools: patch.tools.map_or(old.tools, entries),
            updated_at_ms: later_than(old.updated_at_ms),
            ..old
        };
        put(sets, toolset)
    }
}

/// Deletes a toolset, and takes it out of every grant.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    pub id: Label,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Deleted {
    /// `false` for an unknown id.
    pub deleted: bool,
}

impl Change for Delete {
    fn apply(self, sets: &mut Toolsets) -> Result<Deleted> {
        let found = sets.get(&self.id.0);
        if found.is_some_and(|set| set.is_built_in) {
            return Err(built_in("delete"));
        }
        let deleted = found.is_some();
        sets.custom.retain(|set| set.id != self.id.0);
        Ok(Deleted { deleted })
    }
}

/// Copies a toolset, built-in or not.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Duplicate {
    pub id: Label,
    /// By default `<name> (Copy)`, then `<name> (Copy 2)`.
    pub name: Option<Label>,
}

impl Change for Duplicate {
    fn apply(self, sets: &mut Toolsets) -> Result<One> {
        let Toolset { name, description, tools, .. } = existing(sets, &self.id.0)?.clone();
        let numbered = (2..=sets.custom.len() + 2).map(|number| format!("{name} (Copy {number})"));
        let mut copies = [format!("{name} (Copy)")].into_iter().chain(numbered);
        let free = copies.find(|name| !sets.is_taken(name, ""));
        let name = self.name.map(|name| name.0).or(free).unwrap_or_default();
        add(sets, name, description, tools)
    }
}

/// Gives the toolset that a new client gets when it is added without any.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetDefault {}

/// Chooses the toolset that new clients get. Existing clients keep theirs.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetDefault {
    /// Without one, it is `builtin-minimal` again.
    pub id: Option<Label>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct DefaultSet {
    pub id: String,
}

pub(super) async fn get_default(context: &Context, _: GetDefault) -> Result<DefaultSet> {
    Ok(DefaultSet { id: context.gateway.setup().definitions.toolsets.for_new_clients().to_owned() })
}

impl Change for SetDefault {
    fn apply(self, sets: &mut Toolsets) -> Result<DefaultSet> {
        sets.default_id =
            self.id.map(|id| existing(sets, &id.0).map(|set| set.id.clone())).transpose()?;
        Ok(DefaultSet { id: sets.for_new_clients().to_owned() })
    }
}

fn add(
    sets: &mut Toolsets,
    name: String,
    description: Option<String>,
    tools: Vec<ToolsetEntry>,
) -> Result<One> {
    let now = now_ms();
    let toolset = Toolset {
        id: format!("toolset-{}", uuid::Uuid::new_v4()),
        name,
        description,
        created_at_ms: now,
        updated_at_ms: now,
        tools,
        is_built_in: false,
    };
    put(sets, toolset)
}

fn put(sets: &mut Toolsets, toolset: Toolset) -> Result<One> {
    if sets.is_taken(&toolset.name, &toolset.id) {
        let hint = "a name also differs from every toolset's id, and from `ALL`";
        let is_id =
            toolset.name == toolcrib_state::config::ALL || sets.get(&toolset.name).is_some();
        let taken = AdminError::exists("a toolset");
        return Err(if is_id { taken.hint(hint) } else { taken });
    }
    match sets.custom.iter_mut().find(|set| set.id == toolset.id) {
        Some(old) => old.clone_from(&toolset),
        None => sets.custom.push(toolset.clone()),
    }
    Ok(One { toolset })
}

pub(super) fn existing<'a>(sets: &'a Toolsets, id: &str) -> Result<&'a Toolset> {
    sets.get(id)
        .ok_or_else(|| AdminError::not_found("toolset", id, sets.all().map(|set| set.id.as_str())))
}

fn built_in(act: &str) -> AdminError {
    AdminError::new(Code::InvalidRequest, format!("cannot {act} built-in toolset"))
        .hint("duplicate it, and change the copy")
}

/// Two changes within a millisecond must still differ, for `ifUpdatedAtMs`.
pub(super) fn later_than(before: i64) -> i64 {
    now_ms().max(before.saturating_add(1))
}
