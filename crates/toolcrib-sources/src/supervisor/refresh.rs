//! Reads an upstream's tools, publishes and caches them, and keeps them fresh.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use toolcrib_engine::{Sharing, blocking, means_the_same, truncate};
use toolcrib_json::Json;
use toolcrib_mcp::client::{Delivery, List, Listed, Observer, RequestError};
use toolcrib_mcp::{Backchannel, ListKind};

use super::callers::CallerTracker;
use super::instance::{Health, Instance, backoff};
use super::listing::Listing;
use super::repair::{self, Checked, Entry};
use crate::driver::Peer;
use crate::process::ProcessOutput;

/// For upstreams that change their lists without saying so.
pub(super) const RELIST_INTERVAL: Duration = Duration::from_mins(5);
/// The least time between two lists, however often an upstream announces a change.
pub(super) const MIN_RELIST_INTERVAL: Duration = Duration::from_millis(100);
const MAX_INSTRUCTION_BYTES: usize = 32 << 10;

/// Reads the tools, and puts them in force if they have changed.
pub(super) async fn refresh(instance: &Instance, upstream: &dyn Peer) -> Result<(), ListError> {
    let listed = upstream.list(List::Tools).await.map_err(|error| ListError {
        is_unreachable: matches!(
            error,
            RequestError::Transport { delivery: Delivery::NeverSent, .. }
        ),
        is_refusal: matches!(error, RequestError::Rpc(_)),
        cause: format!("its tools cannot be listed: {}", error.detailed()),
    })?;
    let Checked { entries, flaws } = check(instance, List::Tools, listed).await;
    let last = match instance.listing.load_full() {
        None if instance.original.is_none() => cached(instance).await.map(Arc::new),
        last => last,
    };
    let (tools, served) =
        blocking(move || in_last_spelling(entries, &last.unwrap_or_default())).await;
    let mask = instance.context.environment.gate.snapshot().mask().clone();
    let folder = instance.lent_folder();
    let instructions = upstream
        .instructions()
        // They would mislead the sessions in other projects.
        .filter(|text| folder.as_deref().is_none_or(|folder| !text.contains(folder)))
        .map(|text| truncate(mask.text(text).trim(), MAX_INSTRUCTION_BYTES).to_owned());

    let revise = |before: &Listing| {
        let kept = |list: &Option<Arc<[Json]>>, kind| {
            upstream.has(kind).then(|| list.clone().unwrap_or_default())
        };
        let listing = Listing {
            tools: tools.clone(),
            served: served.clone(),
            folder: folder.clone(),
            flaws: before.flaws.clone(),
            instructions: instructions.clone().filter(|text| !text.is_empty()),
            prompts: kept(&before.prompts, ListKind::Prompts),
            resources: kept(&before.resources, ListKind::Resources),
            resource_templates: kept(&before.resource_templates, ListKind::Resources),
        };
        listing.with_flaws(List::Tools, flaws.clone())
    };
    let before = instance.listing.load_full();
    let listing = revise(before.as_deref().unwrap_or(&Listing::default()));
    if before.as_deref() != Some(&listing) {
        publish(instance, listing, revise).await?;
        save_to_cache(instance).await;
    }
    instance.pin_first_texts(!upstream.has(ListKind::Prompts)).await;
    // Pinned before it is ready. Otherwise an immediate restart could pass other prompts off as its
    // first.
    if instance.lacks_prompt_pins() && instance.read_with_timeout(List::Prompts, upstream).await {
        save_to_cache(instance).await;
    }
    Ok(())
}

/// Masks and repairs a list, and logs the flaws that are new.
pub(super) async fn check(instance: &Instance, list: List, listed: Listed) -> Checked {
    let mask = instance.context.environment.gate.snapshot().mask().clone();
    let checked = blocking(move || {
        // Entries are stored and compared, so a secret in one is masked before either.
        let masked = |entry: Json| match (mask.json(entry.clone()), entry.get("name")) {
            (masked, Some(name)) if list == List::Tools && masked != entry => {
                masked.object().unwrap_or_default().with("name", name).into()
            }
            (masked, _) => masked,
        };
        let entries = listed.entries.into_iter().map(masked).collect();
        let Checked { entries, flaws } = repair::list(list, Listed { entries, ..listed });
        Checked { entries, flaws: flaws.iter().map(|flaw| mask.text(flaw).into()).collect() }
    })
    .await;
    let listing = instance.listing.load_full().unwrap_or_default();
    let known = listing.flaws.get(list.key()).map_or(&[][..], Vec::as_slice);
    for flaw in checked.flaws.iter().filter(|flaw| !known.contains(flaw)) {
        instance.log(flaw);
    }
    checked
}

/// A listing's `tools` and `served`.
fn in_last_spelling(
    entries: Vec<Entry>,
    last: &Listing,
) -> (Vec<(String, Json)>, BTreeMap<String, Json>) {
    let last: HashMap<_, _> = last.tools.iter().map(|(name, tool)| (name, tool)).collect();
    let mut tools = Vec::new();
    let mut served = BTreeMap::new();
    for Entry { id, original, repaired } in entries {
        let same = last.get(&id).filter(|last| means_the_same(last, &original));
        let original = same.map_or(original, |&last| last.clone());
        served.extend((repaired != original).then(|| (id.clone(), repaired)));
        tools.push((id, original));
    }
    (tools, served)
}

pub(super) struct ListError {
    pub cause: String,
    /// Whether `cause` is the server's own message.
    pub is_refusal: bool,
    is_unreachable: bool,
}

impl From<String> for ListError {
    fn from(cause: String) -> Self {
        Self { cause, is_refusal: false, is_unreachable: false }
    }
}

/// `revise` turns the current listing into `listing`. It is applied again when storing, since the
/// other lists can change meanwhile.
async fn publish(
    instance: &Instance,
    listing: Listing,
    revise: impl Fn(&Listing) -> Listing,
) -> Result<(), String> {
    let store = || {
        instance.listing.rcu(|now| Some(Arc::new(revise(&now.clone().unwrap_or_default()))));
    };
    if let (None, Some(supervisor)) = (&instance.original, instance.context.supervisor.upgrade()) {
        return supervisor.update_tools(instance, &listing, store).await;
    }
    let had_own_tools = instance.has_own_tools();
    store();
    if had_own_tools || instance.has_own_tools() {
        instance.republish_tools();
    }
    instance.relist_original();
    Ok(())
}

/// Stores the listing for the gateway's next start.
pub(super) async fn save_to_cache(instance: &Instance) {
    let (plan, listing) = (instance.plan(), instance.listing.load_full());
    if let (Some(pin_store), None) = (&instance.context.environment.pin_store, &instance.original)
        && let Err(error) =
            pin_store.keep_list(&plan.key(), &plan.settings.target, Json::of(&listing)).await
    {
        instance.log(&format!("its list could not be stored: {error}"));
    }
}

pub(super) async fn cached(instance: &Instance) -> Option<Listing> {
    let (plan, pin_store) = (instance.plan(), instance.context.environment.pin_store.as_ref()?);
    pin_store.last_list(&plan.key(), &plan.settings.target).await.ok()??.to().ok()
}

/// Puts the last known listing in force. `None` if there is none.
pub(super) async fn load_cached(instance: &Instance) -> Option<()> {
    let listing = cached(instance).await?;
    let listing = blocking(|| listing.repaired()).await;
    publish(instance, listing.clone(), |_| listing.clone()).await.ok()?;
    instance.listed.cancel();
    Some(())
}

/// A list that cannot be read in full leaves the old one in force. An unreachable HTTP upstream
/// counts as failed until it lists again, while each call still tries it.
pub(super) async fn keep_fresh(
    instance: &Instance,
    upstream: &dyn Peer,
    observer: &ConnectionObserver,
) -> ! {
    let mut backoff = backoff();
    let mut retry = None;
    loop {
        tokio::select! {
            () = sleep(retry.unwrap_or(RELIST_INTERVAL)) => {}
            () = observer.stale.notified() => {}
            () = observer.unreachable.notified(), if retry.is_none() => {}
        }
        let refreshed = timeout(instance.plan().start_timeout(), refresh(instance, upstream)).await;
        let health = match refreshed
            .unwrap_or_else(|_| Err("listing its tools timed out".to_owned().into()))
        {
            Ok(()) => {
                backoff.reset();
                retry = None;
                Health::Ready
            }
            Err(ListError { cause, is_unreachable, .. }) => {
                retry = Some(backoff.next_delay());
                let cause = instance.log(&format!("{cause}; the last list stays"));
                if is_unreachable { instance.failed(cause, None) } else { Health::Ready }
            }
        };
        if ![&health, &Health::Starting].contains(&&instance.health()) {
            instance.set_health(health);
        }
        sleep(MIN_RELIST_INTERVAL).await;
    }
}

/// Receives what one connection sends outside any call.
pub(super) struct ConnectionObserver {
    instance: Weak<Instance>,
    callers: Arc<CallerTracker>,
    stale: Notify,
    unreachable: Notify,
    /// Kept only while it starts. Later lines can be about a caller's data.
    pub(super) startup_output: Mutex<Option<ProcessOutput>>,
}

impl ConnectionObserver {
    pub(super) fn new(instance: &Arc<Instance>) -> Self {
        Self {
            instance: Arc::downgrade(instance),
            callers: instance.callers.load_full(),
            stale: Notify::new(),
            unreachable: Notify::new(),
            startup_output: Mutex::default(),
        }
    }
}

impl Observer for ConnectionObserver {
    fn list_changed(&self, kind: ListKind) {
        match (kind, self.instance.upgrade()) {
            (ListKind::Tools, _) => self.stale.notify_one(),
            (kind, Some(instance)) => instance.freshness.announced(kind),
            (_, None) => {}
        }
    }

    fn log(&self, line: &str) {
        let Some(instance) = self.instance.upgrade() else { return };
        let shown = instance.log(line);
        if let Some(output) = &mut *self.startup_output.lock() {
            output.push(line, &shown);
        }
    }

    fn unreachable(&self) {
        self.unreachable.notify_one();
    }

    fn roots(&self) -> Option<Json> {
        let instance = self.instance.upgrade()?;
        match &*instance.owner.load() {
            Some(owner) => owner.workspace.roots.clone(),
            // It only lists, and was told that there may be roots.
            None => (instance.sharing() != Sharing::Shared).then(|| Json::array([])),
        }
    }

    fn sole_client(&self) -> Result<Backchannel, &'static str> {
        self.callers.sole_caller()
    }
}
