//! `policy.impact`: which clients would lose or gain tools. It applies the real change to a copy.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Snapshot, View, blocking};
use toolcrib_json::Json;
use toolcrib_policy::Grant;
use toolcrib_state::config::ClientSpec;
use toolcrib_state::definitions::Definitions;
use toolcrib_state::toolsets::Toolsets;

use super::params::parse;
use super::toolsets::store::{Change, GrantRewrite};
use super::toolsets::transfer::{Import, Imported};
use super::{Call, Context, Result, clients, tools, toolsets};

/// Tells which clients would lose or gain tools by a call of another method. Changes nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    /// `toolset.create`, `toolset.update`, `toolset.delete`, `toolset.duplicate`, `toolset.import`,
    /// `client.add`, `client.update` or `client.remove`.
    pub method: String,
    /// That method's params.
    #[schemars(with = "serde_json::Value")]
    pub params: Json,
}

impl Get {
    pub fn of<C: Call>(params: &C) -> Self {
        Self { method: C::METHOD.to_owned(), params: Json::of(params) }
    }
}

/// What a change would do.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Impact {
    /// Leaves out the clients for which nothing changes.
    pub changes: Vec<AccessChange>,
    /// For `toolset.import`, what it would answer.
    pub imported: Option<Imported>,
}

/// The clients that are affected in one way.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AccessChange {
    pub clients: Vec<String>,
    pub lost: Access,
    pub gained: Access,
}

/// What a client holds in one case and not in the other.
#[derive(Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Access {
    /// Ids, with those of stand-ins and of tools that are hidden for now.
    pub tools: Vec<String>,
    /// The sources that offer nothing now, of which it would hold more once they do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// Names.
    pub toolsets: Vec<String>,
}

/// The toolsets and clients, before or after the change.
#[derive(Clone)]
struct Scenario {
    definitions: Definitions,
    clients: IndexMap<String, ClientSpec>,
}

pub(super) async fn get(context: &Context, Get { method, params }: Get) -> Result<Impact> {
    let definitions = Definitions::clone(&context.gateway.setup().definitions);
    let before = Scenario { clients: definitions.config.spec.clients.clone(), definitions };
    let mut after = before.clone();
    let imported = after.apply(&method, &params)?;
    context.gateway.sources.wait_for_start().await;
    let snapshot = context.gateway.gate.snapshot();
    let sources = context.gateway.sources.all();
    let empty_sources = sources.iter().filter(|source| source.tools().is_empty());
    let empty_sources: Vec<_> =
        empty_sources.map(|source| source.plan().settings.name.clone()).collect();
    let changes = blocking(move || compare(&snapshot, &empty_sources, &before, &after)).await;
    Ok(Impact { changes, imported })
}

impl Scenario {
    fn apply(&mut self, method: &str, params: &Json) -> Result<Option<Imported>> {
        match method {
            Import::METHOD => return self.change::<Import>(params).map(Some),
            toolsets::Create::METHOD => drop(self.change::<toolsets::Create>(params)?),
            toolsets::Update::METHOD => drop(self.change::<toolsets::Update>(params)?),
            toolsets::Duplicate::METHOD => drop(self.change::<toolsets::Duplicate>(params)?),
            toolsets::Delete::METHOD => _ = self.change::<toolsets::Delete>(params)?,
            clients::Add::METHOD => {
                let clients::Add { name, mut settings } = parse(method, params)?;
                clients::check_new(&self.definitions.config, &name)?;
                settings.toolsets.get_or_insert_with(|| clients::default_grant(self.toolsets()));
                self.set_client(name, settings)?;
            }
            clients::Update::METHOD => {
                let clients::Update { name, patch, .. } = parse(method, params)?;
                let old = clients::existing(&self.definitions.config, &name)?;
                self.set_client(name, patch.apply(method, old)?)?;
            }
            clients::Remove::METHOD => {
                self.clients.shift_remove(&parse::<clients::Remove>(method, params)?.name);
            }
            _ => return Err(Get::invalid("method", "it changes no toolset or client")),
        }
        Ok(None)
    }

    fn change<C: Change>(&mut self, params: &Json) -> Result<C::Result> {
        let mut after = self.toolsets().clone();
        let outcome = parse::<C>(C::METHOD, params)?.apply(&mut after)?;
        let rewrite = GrantRewrite::last(&self.definitions.toolsets, &after, C::ORPHANS);
        self.clients.values_mut().for_each(|client| *client = rewrite.client(client));
        self.definitions.toolsets = Arc::new(after);
        Ok(outcome)
    }

    fn set_client(&mut self, name: String, new: ClientSpec) -> Result<()> {
        let old = self.clients.get(&name).cloned().unwrap_or_default();
        clients::check_references(&clients::added_references(&old, &new), self.toolsets())?;
        self.clients.insert(name, new);
        Ok(())
    }

    fn toolsets(&self) -> &Toolsets {
        &self.definitions.toolsets
    }
}

/// What one client holds in one scenario.
struct ClientView<'a> {
    view: View,
    grant: Grant,
    scenario: &'a Scenario,
}

/// `empty_sources` are those that list no tools at the moment.
fn compare(
    snapshot: &Snapshot,
    empty_sources: &[String],
    before: &Scenario,
    after: &Scenario,
) -> Vec<AccessChange> {
    let [old, new] = [before, after].map(|scenario| {
        (scenario, crate::runtime::grants(&scenario.definitions, &scenario.clients))
    });
    let added = after.clients.keys().filter(|name| !before.clients.contains_key(*name));
    let mut groups = IndexMap::<_, Vec<String>>::new();
    for name in before.clients.keys().chain(added) {
        let [old, new] = [&old, &new].map(|(scenario, grants)| {
            let grant = grants.get(name).cloned().unwrap_or(Grant::Toolsets([].into()));
            ClientView { view: snapshot.view_with_grant(name, grant.clone()), grant, scenario }
        });
        let lost = old.difference(&new, snapshot, empty_sources);
        let change = (lost, new.difference(&old, snapshot, empty_sources));
        if change != Default::default() {
            groups.entry(change).or_default().push(name.clone());
        }
    }
    let change = |((lost, gained), clients)| AccessChange { clients, lost, gained };
    groups.into_iter().map(change).collect()
}

impl ClientView<'_> {
    fn difference(&self, other: &Self, snapshot: &Snapshot, empty_sources: &[String]) -> Access {
        let tools = tools::offered(snapshot)
            .filter(|tool| self.view.holds(tool) && !other.view.holds(tool))
            .map(|tool| tool.id().to_string());
        let sources = empty_sources
            .iter()
            .filter(|name| self.grant.coverage(name) > other.grant.coverage(name));
        // A grant of every tool has no key, and lacks no toolset.
        let (own, others) = (self.grant.key(), other.grant.key());
        let other_lacks = |id: &&String| others.as_ref().is_some_and(|ids| !ids.contains(id));
        let ids = own.iter().flatten().filter(other_lacks);
        let toolsets =
            ids.filter_map(|id| self.scenario.toolsets().get(id)).map(|set| set.name.clone());
        Access {
            tools: tools.collect(),
            sources: sources.cloned().collect(),
            toolsets: toolsets.collect(),
        }
    }
}
