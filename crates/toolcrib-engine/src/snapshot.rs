//! Everything that a call is judged by, frozen. A change makes a new snapshot.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use toolcrib_json::Json;
use toolcrib_policy::{
    ApprovalMode, Call, Client, Grant, Limit, Nesting, Outcome, Rule, Ruling, ToolFacts, ToolId,
    decide, possible_outcomes,
};

use crate::{Catalog, GatewayHome, Mask, Naming, Sharing, Tool, View};

/// Gives the snapshot in force.
pub(crate) type CurrentSnapshot = Arc<dyn Fn() -> Arc<Snapshot> + Send + Sync>;

/// How long calls and approvals wait, and who may answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ApprovalSettings {
    /// How long one request waits before it is told "pending".
    pub hold: Duration,
    /// How long an approval waits for a person, and then for its caller.
    pub expiry: Duration,
    /// Whether an operator may allow a call of which they are the subject.
    pub self_approval: bool,
}

impl ApprovalSettings {
    /// Whether `operator` may allow the calls of `subject`.
    pub(crate) fn may_approve(&self, operator: &str, subject: Option<&str>) -> bool {
        self.self_approval
            || subject.is_none_or(|name| name.to_lowercase() != operator.to_lowercase())
    }
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self { hold: Duration::from_secs(45), expiry: Duration::from_hours(1), self_approval: true }
    }
}

/// A client, with the tools that it sees.
#[derive(Clone)]
pub struct ClientAccess {
    pub client: Client,
    pub view: Arc<View>,
}

/// The catalog, the clients, the rules and the secrets at one moment.
#[derive(Default)]
pub struct Snapshot {
    catalog: Catalog,
    mask: Arc<Mask>,
    wide_mask: Mask,
    pub home: Arc<GatewayHome>,
    pub(crate) approvals: ApprovalSettings,
    clients: HashMap<Arc<str>, ClientAccess>,
    rules: Vec<Arc<Rule>>,
    /// The rules that block whatever the arguments are.
    blocks: Vec<Arc<Rule>>,
    pub(crate) limits: Vec<Arc<Limit>>,
    /// In the catalog's order. Filled on a tool's first call, so that rules about other tools cost a
    /// call nothing.
    rules_by_tool: Vec<OnceLock<Box<[Arc<Rule>]>>>,
}

impl Snapshot {
    pub fn new(
        catalog: Catalog,
        clients: impl IntoIterator<Item = (Client, Naming)>,
        rules: Vec<Arc<Rule>>,
        mask: Arc<Mask>,
    ) -> Self {
        Self::default().followed_by(catalog, clients, rules, mask)
    }

    /// Like [`new`](Self::new), and keeps the views that stay the same, with all that they have prepared.
    #[must_use]
    pub fn followed_by(
        &self,
        catalog: Catalog,
        clients: impl IntoIterator<Item = (Client, Naming)>,
        rules: Vec<Arc<Rule>>,
        mask: Arc<Mask>,
    ) -> Self {
        let catalog =
            if catalog.is_same_as(&self.catalog) { self.catalog.clone() } else { catalog };
        let is_block =
            |rule: &&Arc<Rule>| rule.spec().then == Outcome::Block && !rule.has_condition();
        let mut snapshot = Self {
            rules_by_tool: vec![OnceLock::new(); catalog.len()],
            catalog,
            wide_mask: mask.with_formats(),
            mask,
            blocks: rules.iter().filter(is_block).cloned().collect(),
            rules,
            ..Self::default()
        };
        let mut views = HashMap::new();
        let exceptions: HashSet<_> = snapshot.catalog.exceptions().collect();
        let with_view = |(client, naming): (Client, Naming)| {
            let owner = exceptions.contains(&client.name).then(|| client.name.clone());
            let key = (client.grant.key(), naming, owner.clone(), snapshot.blocks_on(&client.name));
            let view: &Arc<View> = views.entry(key).or_insert_with_key(|(.., blocks)| {
                // Prepared here, or the first call would have to.
                snapshot.catalog.routes(naming);
                let view = snapshot.view_for(client.grant.clone(), naming, owner, blocks);
                let before =
                    self.access(&client.name).filter(|before| before.view.is_same_as(&view));
                before.map_or_else(|| Arc::new(view), |before| before.view.clone())
            });
            (client.name.clone(), ClientAccess { view: view.clone(), client })
        };
        snapshot.clients = clients.into_iter().map(with_view).collect();
        snapshot
    }

    #[must_use]
    pub fn with_home(self, home: Arc<GatewayHome>) -> Self {
        Self { home, ..self }
    }

    /// A copy under draft rules, to see what they would do.
    #[must_use]
    pub fn with_rules(&self, rules: Vec<Arc<Rule>>) -> Self {
        let clients = self.clients().map(|access| (access.client.clone(), Naming::default()));
        Self::new(self.catalog.clone(), clients, rules, self.mask.clone())
            .with_home(self.home.clone())
    }

    #[must_use]
    pub fn with_limits(self, limits: Vec<Arc<Limit>>) -> Self {
        Self { limits, ..self }
    }

    #[must_use]
    pub fn with_approvals(self, approvals: ApprovalSettings) -> Self {
        Self { approvals, ..self }
    }

    /// Every tool, granted or not.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn mask(&self) -> &Arc<Mask> {
        &self.mask
    }

    /// Hides keys of well-known formats too, as what is stored or shown to operators must.
    pub(crate) fn wide_mask(&self) -> &Mask {
        &self.wide_mask
    }

    /// What is hidden in the reads of `tool`'s source.
    pub(crate) fn read_mask(&self, tool: &Tool) -> &Mask {
        if tool.settings.guards.keys { &self.wide_mask } else { &self.mask }
    }

    pub fn access(&self, name: &str) -> Option<&ClientAccess> {
        self.clients.get(name)
    }

    /// Every client, in no order.
    pub fn clients(&self) -> impl Iterator<Item = &ClientAccess> {
        self.clients.values()
    }

    /// The numbers of the rules that block `client`'s calls whatever their arguments. Clients share a
    /// view only if these are the same.
    pub fn blocks_on(&self, client: &str) -> Vec<usize> {
        let blocks = self.blocks.iter().filter(|rule| rule.matches_client(client));
        blocks.map(|rule| rule.number()).collect()
    }

    /// A view for a client that is not in the snapshot. `blocks` is from `blocks_on`. The view may
    /// be cached while it [`is_current`](Self::is_current).
    pub fn view(&self, grant: Grant, naming: Naming, blocks: &[usize]) -> View {
        self.view_for(grant, naming, None, blocks)
    }

    /// The view that `client` would have with another grant.
    pub fn view_with_grant(&self, client: &str, grant: Grant) -> View {
        self.view_for(grant, Naming::default(), Some(client.into()), &[])
    }

    /// The name of each tool for a client that holds them all, and has not chosen its own naming.
    pub fn advertised_names(&self) -> HashMap<&ToolId, String> {
        let tools = self.catalog.tools().filter(|tool| !tool.id().is_stand_in());
        let ids: Vec<_> =
            tools.clone().map(|tool| (&tool.public_id, tool.settings.prefix)).collect();
        tools.map(|tool| tool.id()).zip(Naming::default().assign(&ids, |_| false)).collect()
    }

    fn view_for(
        &self,
        grant: Grant,
        naming: Naming,
        owner: Option<Arc<str>>,
        blocks: &[usize],
    ) -> View {
        let blocks = self.blocks.iter().filter(|rule| blocks.binary_search(&rule.number()).is_ok());
        let blocks = blocks.cloned().collect();
        View::new(self.catalog.clone(), self.mask.clone(), grant, naming, owner, blocks)
    }

    /// Whether `view` was made from this snapshot.
    pub fn is_current(&self, view: &View) -> bool {
        self.catalog.is_same_as(&view.catalog)
    }

    /// Decides a client's own call by the grant and the rules alone. `arguments` are resolved.
    pub fn decide(&self, client: &Client, tool: &Tool, arguments: &Json) -> Ruling {
        self.decide_call(tool, Call::new(client, &tool.facts, arguments))
    }

    /// Adds what the catalog knows to `call`, which is one of `tool`, and decides it.
    pub(crate) fn decide_call(&self, tool: &Tool, call: Call<'_>) -> Ruling {
        self.decide_with(tool, call, None)
    }

    /// The same, with one more rule.
    pub(crate) fn decide_with(&self, tool: &Tool, call: Call<'_>, extra: Option<&Rule>) -> Ruling {
        let asking_inner = self.asking_inner(call.client, tool, &mut HashMap::new());
        let is_new = tool.id().name() == ToolId::PROMPTS
            && (call.arguments.get("name").as_ref().and_then(Json::text))
                .zip(tool.contents())
                .is_some_and(|(name, contents)| contents.is_new_prompt(call.client, &name));
        let nesting = Nesting { asking_inner, ..call.nesting };
        let root = call.client.folder.as_ref().and_then(|folder| tool.source.root(folder));
        let own = tool.own_facts(call.arguments);
        let call = Call { nesting, is_new, root: root.as_deref(), own: own.as_ref(), ..call };
        decide(&call, self.rules_about(tool).chain(extra))
    }

    /// One tool or stand-in for each source in which the client has something that is not blocked.
    pub fn open_sources<'a>(
        &self,
        ClientAccess { client, view }: &'a ClientAccess,
    ) -> Vec<&'a Arc<Tool>> {
        let is_blocked = |tool: &Tool| {
            self.rules_about(tool).any(|rule| rule.blocks_always(client, &tool.facts))
        };
        view.first_usable(|tool| !is_blocked(tool)).collect()
    }

    /// The outcomes that a call of `tool` can have, whatever its arguments, mildest first.
    pub fn possible_outcomes(&self, client: &Client, tool: &Tool) -> Vec<Outcome> {
        self.outcomes_memoized(client, tool, &mut HashMap::new())
    }

    fn outcomes_memoized<'a>(
        &'a self,
        client: &Client,
        tool: &Tool,
        seen: &mut HashMap<&'a str, bool>,
    ) -> Vec<Outcome> {
        let asking_inner = self.asking_inner(client, tool, seen);
        let of = |facts: &ToolFacts| {
            possible_outcomes(client, facts, asking_inner, self.rules_about(tool))
        };
        let mut outcomes = of(&tool.facts);
        if let Some(select) = tool.select_facts().filter(|_| client.grant.lists(&tool.facts)) {
            outcomes.extend(of(&ToolFacts { effect: tool.facts.effect, ..select }));
            outcomes.sort_unstable();
            outcomes.dedup();
        }
        outcomes
    }

    /// The first tool that `tool` declares and that could need approval, directly or through its
    /// own declared tools. `seen` memoizes the answers, which also ends cycles.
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
            let asks = self.outcomes_memoized(&client, inner, seen).contains(&Outcome::Ask);
            seen.insert(id, asks);
            asks
        };
        declared.find(could_ask).map(|inner| inner.id())
    }

    /// Whether the decision on `tool` can depend on the arguments.
    pub(crate) fn reads_arguments(&self, client: &Client, tool: &Tool) -> bool {
        self.rules_about(tool).any(|rule| rule.has_condition() && rule.matches_client(&client.name))
    }

    /// Whether what `tool` does, or a tool that it calls, depends on the session's folder.
    pub fn runs_in_folder(&self, tool: &Tool) -> bool {
        self.reaches(tool, |tool| tool.settings.sharing == Sharing::PerSession)
    }

    /// Whether the session's roots or folder choose the process for a call of `tool`, or decide it.
    pub fn depends_on_workspace(&self, client: &Client, tool: &Tool) -> bool {
        let reads_folder = |rule: &Rule| rule.reads_folder() && rule.matches_client(&client.name);
        self.reaches(tool, |tool| {
            tool.settings.sharing != Sharing::Shared
                || tool.needs_folder()
                || self.rules_about(tool).any(reads_folder)
        })
    }

    /// Whether `test` holds for `tool`, or for any tool that it may call.
    fn reaches(&self, tool: &Tool, test: impl Fn(&Tool) -> bool) -> bool {
        test(tool) || self.inner_tools(tool).any(test)
    }

    /// The tools that `tool` may call, directly or through others.
    pub fn inner_tools<'a>(&'a self, tool: &'a Tool) -> impl Iterator<Item = &'a Tool> {
        let (mut pending, mut seen) = (Vec::from_iter(tool.declared()), HashSet::new());
        std::iter::from_fn(move || {
            let mut ids = std::iter::from_fn(|| pending.pop());
            let inner = ids.find_map(|id| self.catalog.get(id).filter(|_| seen.insert(id)))?;
            pending.extend(inner.declared());
            Some(&**inner)
        })
    }

    /// Whether a tool of `source` names `uri` as its view.
    pub(crate) fn has_view(&self, source: &str, uri: &str) -> bool {
        let names = |tool: &Arc<Tool>| {
            tool.app.view.as_deref() == Some(uri) && tool.id().source() == source
        };
        self.catalog.parts().filter(|part| part.has_apps).flat_map(|part| &part.tools).any(names)
    }

    pub(crate) fn rule(&self, number: usize) -> Option<&Rule> {
        self.rules.iter().map(AsRef::as_ref).find(|rule| rule.number() == number)
    }

    fn rules_about(&self, tool: &Tool) -> impl Iterator<Item = &Rule> {
        let select =
            || self.rules.iter().filter(|rule| rule.matches_tool(&tool.facts)).cloned().collect();
        let cached =
            self.catalog.place(tool.id().as_str()).and_then(|at| self.rules_by_tool.get(at));
        cached.map_or(&*self.rules, |cached| cached.get_or_init(select)).iter().map(AsRef::as_ref)
    }

    /// Finds a tool by id or default advertised name, ignoring grants. For operators only.
    pub fn find_in_catalog(&self, name: &str) -> Option<&Arc<Tool>> {
        let dotted = name.replacen("__", ".", 1);
        let renamed = || self.catalog.renamed(&dotted);
        self.catalog.get(name).or_else(|| self.catalog.get(&dotted)).or_else(renamed)
    }
}
