//! An upstream's list of tools: read, remembered, put in force and kept fresh.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use toolcrib_engine::{Offer, Pins};
use toolcrib_json::Json;
use toolcrib_mcp::ListKind;
use toolcrib_mcp::client::{Observer, Upstream};

use super::connection::Connection;
use super::lifecycle::{FIRST_RETRY, LONGEST_RETRY};
use super::log::SourceLog;
use super::{Supervisor, definitions};

/// For upstreams that change their tools without saying so.
const RELIST: Duration = Duration::from_mins(5);
/// The least time between two lists, however often an upstream announces a change.
const RELIST_PAUSE: Duration = Duration::from_millis(100);

type Definitions = Vec<(String, Json)>;

/// Reads the list, and puts it in force unless it is `current`.
pub(super) async fn refresh(
    source: &Supervisor,
    upstream: &Upstream,
    current: Option<&Definitions>,
) -> Result<Definitions, String> {
    let listed = upstream
        .list_tools()
        .await
        .map_err(|error| format!("its tools cannot be listed: {error}"))?;
    let mask = source.host.gate.snapshot().mask().clone();
    // Definitions are stored and compared, so a secret in one is masked before either.
    let masked = |(name, definition): (String, Json)| {
        let masked = mask.json(definition.clone());
        let named = || masked.object().unwrap_or_default().with("name", name.as_str()).into();
        let definition = if masked == definition { definition } else { named() };
        (name, definition)
    };
    let definitions: Definitions = definitions::vet(listed, |line| drop(source.log.push(line)))
        .into_iter()
        .map(masked)
        .collect();
    if current != Some(&definitions) {
        offer(source, &definitions).await?;
        if let (Some(memory), settings) = (&source.host.memory, &source.plan().settings) {
            let list = Json::array(definitions.iter().map(|(_, definition)| definition));
            if let Err(error) = memory.keep_list(&settings.name, &settings.target, list).await {
                source.log.push(&format!("its list could not be stored: {error}"));
            }
        }
    }
    Ok(definitions)
}

/// Puts the last known list in force. `None` if there is none.
pub(super) async fn recall(source: &Supervisor) -> Option<()> {
    let settings = &source.plan().settings;
    let list =
        source.host.memory.as_ref()?.last_list(&settings.name, &settings.target).await.ok()??;
    offer(source, &definitions::vet(list.items()?, |_| {})).await.ok()?;
    source.listed.cancel();
    Some(())
}

async fn offer(source: &Supervisor, definitions: &Definitions) -> Result<(), String> {
    let offer = |(name, definition): &(String, Json)| Offer {
        name: name.clone(),
        definition: definition.clone(),
        effect: None,
        tags: Vec::new(),
        source: source.line.clone(),
    };
    let offers: Vec<Offer> = definitions.iter().map(offer).collect();
    let _pinning = source.pinning.lock().await;
    let pins = match &source.host.memory {
        Some(memory) => memory.pins_or(&source.plan().settings.name, Pins::of(&offers)).await,
        None => Ok(Pins::of(&offers)),
    };
    source.offer(
        offers,
        pins.map_err(|error| format!("its pinned definitions cannot be read: {error}"))?,
    );
    Ok(())
}

/// A list that cannot be read in full leaves the old one in force.
pub(super) async fn keep_fresh(source: &Supervisor, connection: &Connection, stale: &Notify) -> ! {
    let mut current = connection.definitions.clone();
    let mut wait = RELIST;
    loop {
        let _ = timeout(wait, stale.notified()).await;
        let refresh = refresh(source, &connection.upstream, Some(&current));
        let refreshed = timeout(source.plan().start_timeout(), refresh).await;
        match refreshed.unwrap_or_else(|_| Err("listing its tools timed out".to_owned())) {
            Ok(definitions) => (current, wait) = (definitions, RELIST),
            Err(cause) => {
                source.log.push(&format!("{cause}; the last list stays"));
                wait = if wait == RELIST { FIRST_RETRY } else { LONGEST_RETRY.min(wait * 2) };
            }
        }
        sleep(RELIST_PAUSE).await;
    }
}

pub(super) struct Watcher {
    pub log: Arc<SourceLog>,
    pub stale: Notify,
}

impl Observer for Watcher {
    fn list_changed(&self, kind: ListKind) {
        if kind == ListKind::Tools {
            self.stale.notify_one();
        }
    }

    fn log(&self, line: &str) {
        self.log.push(line);
    }
}
