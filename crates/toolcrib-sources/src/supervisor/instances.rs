//! The instances of one source, and which of them serves a caller. Two sets of credentials never
//! share one.

use std::collections::HashMap;
use std::sync::Arc;

use arc_swap::ArcSwap;
use indexmap::IndexMap;
use parking_lot::Mutex;
use toolcrib_engine::Pins;

use super::callers::{Caller, OwnedCaller, owned};
use super::instance::{Context, Health, Instance};
use super::limiter::ConcurrencyLimiter;
use super::links::LinkedResources;
use crate::plan::Plan;

/// The most callers that have a copy of their own. One that is not running makes room.
const MAX_COPIES: usize = 128;

pub struct Instances {
    /// For the clients that have no settings of their own.
    pub shared: Arc<Instance>,
    /// For those that have, by name.
    pub(super) own: ArcSwap<IndexMap<Arc<str>, Arc<Instance>>>,
    /// With `per_client`, each caller's copy of one of the above.
    copies: Mutex<HashMap<OwnedCaller, Arc<Instance>>>,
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
            copies: Mutex::default(),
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

    /// The instance that runs `caller`'s calls.
    pub(super) fn running_for(&self, caller: Caller<'_>) -> Result<Arc<Instance>, String> {
        let configured = self.configured_for(caller.0);
        if !configured.plan.load().is_per_client() {
            return Ok(configured);
        }
        if let Some(copy) = self.copy_of(&configured, caller) {
            return Ok(copy);
        }
        let mut copies = self.copies.lock();
        if copies.len() >= MAX_COPIES {
            let unused = copies
                .extract_if(|_, copy| !matches!(copy.health(), Health::Starting | Health::Ready));
            unused.for_each(|(_, copy)| copy.stopping.cancel());
        }
        if copies.len() >= MAX_COPIES {
            return Err(format!("it is already running for {MAX_COPIES} other callers"));
        }
        let copy = copies.entry(owned(caller)).or_insert_with(|| Arc::new(configured.copy()));
        Ok(copy.clone())
    }

    /// The instance whose prompts and resources `caller` is shown. Looking starts no copy.
    pub(super) fn listing_for(&self, caller: Caller<'_>) -> Arc<Instance> {
        let configured = self.configured_for(caller.0);
        let copy = self.copy_of(&configured, caller);
        copy.filter(|copy| copy.health() == Health::Ready).unwrap_or(configured)
    }

    /// Ends a copy that was made of other credentials than the caller has now.
    fn copy_of(&self, original: &Arc<Instance>, caller: Caller<'_>) -> Option<Arc<Instance>> {
        let (mut copies, caller) = (self.copies.lock(), owned(caller));
        let copy = copies.get(&caller)?;
        if copy.original.as_ref().is_some_and(|copied| Arc::ptr_eq(copied, original)) {
            return Some(copy.clone());
        }
        copies.remove(&caller)?.stopping.cancel();
        None
    }

    /// Ends the copies of the clients that `is_owner` picks. Their calls in flight finish.
    pub fn stop_copies(&self, is_owner: impl Fn(&str) -> bool) {
        for (_, copy) in self.copies.lock().extract_if(|(client, _), _| is_owner(client)) {
            copy.stopping.cancel();
        }
    }
}
