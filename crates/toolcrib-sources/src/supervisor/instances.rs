//! The instances of one source, and which of them serves a caller. Two sets of credentials never
//! share one.

use std::sync::Arc;

use arc_swap::ArcSwap;
use indexmap::IndexMap;
use toolcrib_engine::{Pins, Sharing};
use toolcrib_mcp::AgentSession;

use super::callers::Caller;
use super::copies::Copies;
use super::instance::{Context, Instance};
use super::limiter::ConcurrencyLimiter;
use super::links::LinkedResources;
use crate::plan::Plan;

pub struct Instances {
    /// For the clients that have no settings of their own.
    pub shared: Arc<Instance>,
    /// For those that have, by name.
    pub(super) own: ArcSwap<IndexMap<Arc<str>, Arc<Instance>>>,
    pub(super) copies: Copies,
    pub(super) limiter: ConcurrencyLimiter,
    pub(super) links: LinkedResources,
    pub(super) pins: ArcSwap<Pins>,
}

impl Instances {
    /// Stops those of `before`.
    pub(super) fn new(context: Context, plan: &Arc<Plan>, before: Option<&Self>) -> Self {
        let shared = Instance::new(context, plan.clone(), before.map(|before| &*before.shared));
        let instances = Self {
            shared: Arc::new(shared),
            own: ArcSwap::new(before.map(|before| before.own.load_full()).unwrap_or_default()),
            copies: Copies::default(),
            links: LinkedResources::default(),
            pins: ArcSwap::default(),
            limiter: ConcurrencyLimiter::new(plan.max_calls()),
        };
        instances.replace_own(plan, |_, _| false);
        instances
    }

    /// Takes on `plan`, whose shared instance runs as before. Only a client's instance whose launch
    /// has changed is replaced. `true` if any was.
    pub(super) fn update_plan(&self, plan: &Arc<Plan>) -> bool {
        self.shared.plan.store(plan.clone());
        self.replace_own(plan, Plan::runs_like)
    }

    fn replace_own(&self, plan: &Plan, can_continue: impl Fn(&Plan, &Plan) -> bool) -> bool {
        let mut retired = IndexMap::clone(&self.own.load());
        let (mut next, mut has_changed) = (IndexMap::new(), false);
        for (client, plan) in &plan.own {
            let instance = match retired.swap_remove(client) {
                Some(running) if can_continue(&running.plan(), plan) => running,
                before => {
                    has_changed = true;
                    let context = self.shared.context.clone();
                    Arc::new(Instance::new(context, plan.clone(), before.as_deref()))
                }
            };
            instance.plan.store(plan.clone());
            next.insert(client.clone(), instance);
        }
        self.own.store(Arc::new(next));
        retired.values().for_each(|instance| instance.stopping.cancel());
        has_changed || !retired.is_empty()
    }

    /// The shared instance, then the clients' own.
    pub(super) fn configured(&self) -> Vec<Arc<Instance>> {
        [self.shared.clone()].into_iter().chain(self.own.load().values().cloned()).collect()
    }

    /// The instance that has `client`'s credentials.
    pub fn configured_for(&self, client: &str) -> Arc<Instance> {
        self.own.load().get(client).unwrap_or(&self.shared).clone()
    }

    /// The instance that runs this session's calls.
    pub(super) fn running_for(
        &self,
        caller: Caller<'_>,
        session: &AgentSession,
    ) -> Result<Arc<Instance>, String> {
        let configured = self.configured_for(caller.0);
        match configured.sharing() {
            Sharing::Shared => Ok(configured),
            _ => self.copies.running_for(&configured, caller, session),
        }
    }

    /// The instance whose prompts and resources this session is shown.
    pub(super) fn listing_for(&self, caller: Caller<'_>, session: &AgentSession) -> Arc<Instance> {
        let configured = self.configured_for(caller.0);
        self.copies.ready_for(&configured, caller, session).unwrap_or(configured)
    }
}
