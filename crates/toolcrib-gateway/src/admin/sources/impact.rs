//! `source.impact`: what a change to a source would do, by the decision that real calls get.

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{ClientAccess, Contents, Naming, Snapshot, Tool, blocking};
use toolcrib_policy::{Effect, Outcome, Pattern, ToolId};
use toolcrib_sources::{Launch, Supervisor};
use toolcrib_state::config::SourceSpec;

use crate::admin::{Call, Context, Patch, Result, settings, sources};
use crate::runtime::plan_with;
use crate::runtime::workflows::Linked;

/// Tells what changing a source would do to the tools that it has now, and changes nothing. Removing
/// it does the same as `{"enabled": false}`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Get {
    pub name: String,
    #[serde(default)]
    pub patch: Patch<SourceSpec>,
    /// Supposes that this login ends: the source's, or with `client` that one's own.
    pub logout: Option<Logout>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Logout {
    pub client: Option<String>,
}

/// What a change to a source would do. Tools go by their ids.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SourceImpact")]
pub(crate) struct Impact {
    /// Its tools, as they would be.
    pub tools: Vec<SupposedTool>,
    /// The clients for which something would change.
    pub clients: Vec<ClientImpact>,
    /// The tools that would newly run without asking where no rule matches.
    pub unasked: Vec<String>,
    /// The names of the workflows that would break.
    pub workflows: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SupposedTool {
    pub name: String,
    /// The key of `effects` that stands for this tool alone.
    pub pattern: String,
    pub effect: Effect,
    /// The effect by its profile, or else by the source's own word.
    pub claimed: Effect,
}

/// What would change for one client.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SourceClientImpact")]
pub(crate) struct ClientImpact {
    pub client: String,
    /// What it could no longer call.
    pub lost: Vec<String>,
    /// What it could newly call, with approval.
    pub gained: Vec<String>,
    /// What it could newly call without.
    pub unasked: Vec<String>,
}

pub(crate) async fn get(context: &Context, Get { name, patch, logout }: Get) -> Result<Impact> {
    let gateway = &context.gateway;
    let source = sources::existing(context, &name)?;
    source.start();
    source.wait_for_start(gateway.sources.wait_mode()).await;
    let in_force = gateway.in_force();
    let old = sources::spec_of(&in_force.setup.definitions.config, &name)?;
    let shown = settings::hidden(old, in_force.snapshot.mask());
    let spec =
        sources::profiles::detected(old, settings::patched(Get::METHOD, &patch, old, &shown)?);
    let impact = blocking(move || {
        let before = &*in_force.snapshot;
        let rules = in_force.setup.definitions.config.rules.clone();
        let entries = entries_under(&source, &spec);
        let tools = tools_after(&source, &spec, &entries);
        let entries = if spec.enabled == Some(false) { Vec::new() } else { entries };
        let others = before.catalog().tools().filter(|tool| tool.id().source() != name);
        let catalog = others.cloned().chain(entries).collect();
        let clients = before.clients().map(|access| (access.client.clone(), Naming::default()));
        let after = Snapshot::new(catalog, clients, rules, before.mask().clone());
        let has_prompts = source.instances.has_prompts();
        let change =
            Change { before, after: &after, name: &name, spec: &spec, logout, has_prompts };
        Impact {
            tools,
            clients: change.clients(),
            unasked: change.unasked(),
            workflows: change.workflows(&in_force.derived),
        }
    });
    Ok(impact.await)
}

fn entries_under(source: &Supervisor, spec: &SourceSpec) -> Vec<Arc<Tool>> {
    source.entries_under(&plan_with(&source.plan().settings.name, spec, Launch::Disabled))
}

fn tools_after(source: &Supervisor, spec: &SourceSpec, entries: &[Arc<Tool>]) -> Vec<SupposedTool> {
    let trusting = SourceSpec {
        pin: Some(false),
        profile: spec.profile.clone(),
        args: spec.args.clone(),
        ..SourceSpec::default()
    };
    let claims = entries_under(source, &trusting);
    let tools = entries.iter().filter(|tool| !tool.id().is_stand_in());
    let describe = |tool: &Arc<Tool>| {
        let claim = claims.iter().find(|claim| claim.id() == tool.id());
        SupposedTool {
            name: tool.id().name().to_owned(),
            pattern: Pattern::escape(tool.id().name()),
            effect: tool.facts.effect,
            claimed: claim.map_or(Effect::Unknown, |claim| claim.facts.effect),
        }
    };
    tools.map(describe).collect()
}

struct Change<'a> {
    before: &'a Snapshot,
    after: &'a Snapshot,
    name: &'a str,
    spec: &'a SourceSpec,
    logout: Option<Logout>,
    has_prompts: bool,
}

impl Change<'_> {
    /// The source's current tools. The stand-in for prompts counts only if it has prompts.
    fn tools(&self) -> impl Iterator<Item = &Arc<Tool>> {
        let tools = self.before.catalog().tools().filter(|tool| tool.id().source() == self.name);
        tools.filter(|tool| self.has_prompts || tool.id().name() != ToolId::PROMPTS)
    }

    /// Whether `client` would be left without a connection. `None` stands for any client that has
    /// no settings of its own.
    fn cuts_off(&self, client: Option<&str>) -> bool {
        let own = client.and_then(|client| self.spec.clients.get(client));
        let loses_login = |logout: &Logout| match own {
            Some(own) if own.oauth.is_some() => logout.client.as_deref() == client,
            Some(own) if self.spec.merged_with(own).sends_authorization() => false,
            _ => logout.client.is_none(),
        };
        own.is_none() && self.spec.shared == Some(false)
            || self.logout.as_ref().is_some_and(loses_login)
    }

    fn clients(&self) -> Vec<ClientImpact> {
        let mut clients: Vec<_> = self.before.clients().map(|access| self.client(access)).collect();
        clients.retain(|impact| {
            !(impact.lost.is_empty() && impact.gained.is_empty() && impact.unasked.is_empty())
        });
        clients.sort_unstable_by(|a, b| a.client.cmp(&b.client));
        clients
    }

    fn client(&self, access: &ClientAccess) -> ClientImpact {
        let client = &*access.client.name;
        let mut impact = ClientImpact { client: client.to_owned(), ..ClientImpact::default() };
        let is_cut_off = self.cuts_off(Some(client));
        for id in self.tools().map(|tool| tool.id().as_str()) {
            let was = open_outcomes(self.before, client, id);
            let now = if is_cut_off { Vec::new() } else { open_outcomes(self.after, client, id) };
            let asks_less = !was.contains(&Outcome::Allow)
                || was.contains(&Outcome::Ask) && !now.contains(&Outcome::Ask);
            if now.contains(&Outcome::Allow) && asks_less {
                impact.unasked.push(id.to_owned());
            } else if was.is_empty() != now.is_empty() {
                let list = if now.is_empty() { &mut impact.lost } else { &mut impact.gained };
                list.push(id.to_owned());
            }
        }
        impact
    }

    fn unasked(&self) -> Vec<String> {
        let runs =
            |tool: &Arc<Tool>| !tool.facts.asks_by_default && tool.facts.restriction.is_none();
        let will_run =
            |tool: &&Arc<Tool>| self.after.catalog().get(tool.id().as_str()).is_some_and(runs);
        let unasked = self.tools().filter(|tool| !runs(tool)).filter(will_run);
        unasked.map(|tool| tool.id().to_string()).collect()
    }

    fn workflows(&self, linked: &Linked) -> Vec<String> {
        let is_open = |tool: &Arc<Tool>| tool.facts.restriction.is_none();
        let stays = |id| !self.cuts_off(None) && self.after.catalog().get(id).is_some_and(is_open);
        let open = self.tools().filter(|tool| is_open(tool)).map(|tool| tool.id().as_str());
        let lost: HashSet<_> = open.filter(|id| !stays(id)).collect();
        let broken = linked.folder.iter().filter_map(|(id, saved)| {
            let ready = linked.readiness(id)?.as_ref().ok()?;
            let saved = saved.ok()?;
            let breaks = ready.reach.tools.iter().any(|tool| lost.contains(tool.as_str()));
            breaks.then(|| saved.definition.name().to_owned())
        });
        broken.collect()
    }
}

/// The possible outcomes of a call, other than `Block`.
fn open_outcomes(snapshot: &Snapshot, client: &str, id: &str) -> Vec<Outcome> {
    let outcomes = snapshot.access(client).and_then(|ClientAccess { client, view }| {
        let tool = snapshot.catalog().get(id).filter(|tool| view.holds(tool))?;
        Some(snapshot.possible_outcomes(client, tool))
    });
    outcomes.into_iter().flatten().filter(|outcome| *outcome != Outcome::Block).collect()
}
