//! Everything that a call is judged by, frozen. A change makes a new snapshot.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use toolcrib_json::Json;
use toolcrib_policy::{
    ApprovalMode, Call, Client, Grant, Limit, Outcome, Reason, Rule, Ruling, ToolFacts, ToolId,
    decide, outlook,
};

use crate::{Catalog, Mask, Naming, Tool, View};

/// A client, with the tools that it sees.
#[derive(Clone)]
pub struct Member {
    /// Its name, grant and approval mode.
    pub client: Client,
    /// Its tools.
    pub view: Arc<View>,
}

/// The catalog, the clients, the rules and the secrets at one moment.
#[derive(Default)]
pub struct Snapshot {
    catalog: Arc<Catalog>,
    mask: Arc<Mask>,
    members: HashMap<Arc<str>, Member>,
    rules: Vec<Arc<Rule>>,
    limits: Vec<Arc<Limit>>,
    /// Filled on a tool's first call, so that rules about other tools cost a call nothing.
    rules_by_tool: HashMap<ToolId, OnceLock<Vec<Arc<Rule>>>>,
}

impl Snapshot {
    /// Freezes the parts.
    pub fn new(
        catalog: Catalog,
        clients: impl IntoIterator<Item = (Client, Naming)>,
        rules: Vec<Arc<Rule>>,
        mask: Arc<Mask>,
    ) -> Self {
        let catalog = Arc::new(catalog);
        let mut views = HashMap::new();
        let exceptions: HashSet<_> =
            catalog.tools().flat_map(|tool| &tool.audience.exceptions).collect();
        let admit = |(client, naming): (Client, Naming)| {
            let owner = exceptions.contains(&client.name).then(|| client.name.clone());
            let view: &Arc<View> =
                views.entry((client.grant.key(), naming, owner.clone())).or_insert_with(|| {
                    Arc::new(View::new(
                        catalog.clone(),
                        mask.clone(),
                        client.grant.clone(),
                        naming,
                        owner,
                    ))
                });
            (client.name.clone(), Member { view: view.clone(), client })
        };
        let members = clients.into_iter().map(admit).collect();
        let rules_by_tool =
            catalog.tools().map(|tool| (tool.id().clone(), OnceLock::new())).collect();
        Self { catalog, mask, members, rules, limits: Vec::new(), rules_by_tool }
    }

    /// The same, with these rate limits.
    #[must_use]
    pub fn with_limits(self, limits: Vec<Arc<Limit>>) -> Self {
        Self { limits, ..self }
    }

    pub(crate) fn limits(&self) -> &[Arc<Limit>] {
        &self.limits
    }

    /// Every tool, granted or not.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Hides the secrets.
    pub fn mask(&self) -> &Arc<Mask> {
        &self.mask
    }

    /// The client with this name.
    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.get(name)
    }

    /// Every client, in no order.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    /// A view for a client that is not in the snapshot. Its holder keeps it while it
    /// [`is_current`](Self::is_current).
    pub fn view(&self, grant: Grant, naming: Naming) -> View {
        View::new(self.catalog.clone(), self.mask.clone(), grant, naming, None)
    }

    /// Whether `view` is one of this snapshot.
    pub fn is_current(&self, view: &View) -> bool {
        Arc::ptr_eq(&self.catalog, &view.catalog)
    }

    /// Decides a call whose `arguments` are already resolved.
    pub fn decide(&self, client: &Client, tool: &Tool, arguments: &Json) -> Ruling {
        let Some(inner) = self.asking_inner(client, tool, &mut HashMap::new()) else {
            return decide(&Call { client, tool: &tool.facts, arguments }, self.rules_about(tool));
        };
        let mut ruling =
            decide(&Call { client, tool: &asking(tool), arguments }, self.rules_about(tool));
        if matches!(ruling.reasons.first(), Some(Reason::Default { .. })) {
            ruling.reasons.insert(1, Reason::MayCall(inner.clone()));
        }
        ruling
    }

    /// The outcomes that a call of `tool` can have, whatever its arguments, mildest first.
    pub fn outlook(&self, client: &Client, tool: &Tool) -> Vec<Outcome> {
        self.outlook_within(client, tool, &mut HashMap::new())
    }

    fn outlook_within<'a>(
        &'a self,
        client: &Client,
        tool: &Tool,
        seen: &mut HashMap<&'a str, bool>,
    ) -> Vec<Outcome> {
        match self.asking_inner(client, tool, seen) {
            Some(_) => outlook(client, &asking(tool), self.rules_about(tool)),
            None => outlook(client, &tool.facts, self.rules_about(tool)),
        }
    }

    /// The first tool that `tool` declares and that could ask, itself or through those that it
    /// declares. `seen` keeps the answers so far, which also ends cycles.
    fn asking_inner<'a>(
        &'a self,
        client: &Client,
        tool: &Tool,
        seen: &mut HashMap<&'a str, bool>,
    ) -> Option<&'a ToolId> {
        let mut declared = tool.declared().iter().filter_map(|id| self.catalog.get(id)).peekable();
        declared.peek()?;
        let client = Client { grant: Grant::All, approval: ApprovalMode::Prompt, ..client.clone() };
        let could_ask = |inner: &&'a Arc<Tool>| {
            let id = inner.id().as_str();
            if let Some(&known) = seen.get(id) {
                return known;
            }
            seen.insert(id, false);
            let asks = self.outlook_within(&client, inner, seen).contains(&Outcome::Ask);
            seen.insert(id, asks);
            asks
        };
        declared.find(could_ask).map(|inner| inner.id())
    }

    /// Whether the decision on `tool` can depend on the arguments.
    pub(crate) fn reads_arguments(&self, client: &Client, tool: &Tool) -> bool {
        self.rules_about(tool).any(|rule| rule.reads_arguments() && rule.binds(&client.name))
    }

    fn rules_about(&self, tool: &Tool) -> impl Iterator<Item = &Rule> {
        let select =
            || self.rules.iter().filter(|rule| rule.is_about(&tool.facts)).cloned().collect();
        let rules =
            self.rules_by_tool.get(tool.id()).map_or(&self.rules, |it| it.get_or_init(select));
        rules.iter().map(AsRef::as_ref)
    }

    /// The tool that a client probably meant by a name that it was not granted. For operators only.
    pub fn guess(&self, name: &str) -> Option<&Arc<Tool>> {
        self.catalog.get(name).or_else(|| self.catalog.get(&name.replacen("__", ".", 1)))
    }
}

fn asking(tool: &Tool) -> ToolFacts {
    ToolFacts { asks_by_default: true, ..tool.facts.clone() }
}
