//! An upstream's lists of prompts and resources. They are kept, so that a client that lists them
//! wakes no lazy source, and read again where they may be out of date.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{sleep, timeout};
use toolcrib_engine::Contents;
use toolcrib_json::Json;
use toolcrib_mcp::AgentSession;
use toolcrib_mcp::client::List;
use toolcrib_policy::{Client, ToolId};

use super::callers::caller_of;
use super::instance::Instance;
use super::instances::Instances;
use super::listing::KINDS;
use super::refresh::{self, MIN_RELIST_INTERVAL, RELIST_INTERVAL};
use super::repair::{self, Checked, Entry};
use crate::driver::Peer;
use crate::environment::Change;

/// How long a client's list waits for one source's. After that it gets the last known one.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);

#[async_trait]
impl Contents for Instances {
    fn instructions(&self, client: &Client) -> Option<String> {
        self.reviewed_instructions(&client.name)
    }

    async fn list(&self, list: List, client: &Client, session: &AgentSession) -> Arc<[Json]> {
        let instance = self.listing_for(caller_of(client), session);
        instance.refresh(list).await;
        self.cached_in(&instance, list)
    }

    fn cached_list(&self, list: List, client: &Client, session: &AgentSession) -> Arc<[Json]> {
        self.cached_in(&self.listing_for(caller_of(client), session), list)
    }

    fn has_prompts(&self) -> bool {
        let mut lists =
            self.configured().into_iter().filter_map(|instance| instance.cached(List::Prompts));
        lists.any(|prompts| !prompts.is_empty())
    }

    fn is_new_prompt(&self, client: &Client, name: &str) -> bool {
        self.lacks_pin_for_prompt(&client.name, name)
    }

    fn has_linked(&self, client: &Client, uri: &str) -> bool {
        self.links.has(caller_of(client), uri)
    }

    fn has_offered(&self, client: &Client, session: &AgentSession, uri: &str) -> bool {
        let lists = |list: List, matches: &dyn Fn(&str) -> bool| {
            let entries = self.cached_list(list, client, session);
            let mut ids = entries.iter().filter_map(|entry| entry.get(list.id_key()));
            ids.any(|id| id.text().is_some_and(|id| matches(&id)))
        };
        let fixes_host = |template: &str| {
            let start = template.split('{').next().unwrap_or_default();
            template == uri || (start.matches('/').count() > 2 && uri.starts_with(start))
        };
        self.has_linked(client, uri)
            || lists(List::Resources, &|listed| listed == uri)
            || lists(List::Templates, &fixes_host)
    }
}

impl Instances {
    fn cached_in(&self, instance: &Instance, list: List) -> Arc<[Json]> {
        let cached = instance.cached(list).unwrap_or_default();
        if list != List::Prompts {
            return cached;
        }
        let reviewed = self.without_changed(instance, &cached);
        reviewed.iter().filter_map(|prompt| repair::entry(list, prompt)).collect()
    }

    /// Reads the prompts of the upstreams that run, so that a review sees them.
    pub async fn refresh_prompts(&self) {
        for instance in self.configured() {
            instance.refresh(List::Prompts).await;
        }
    }

    /// Reads their resources too, so that the flaws of all lists are known.
    pub async fn refresh_contents(&self) {
        for instance in self.configured() {
            for list in [List::Prompts, List::Resources, List::Templates] {
                instance.refresh(list).await;
            }
        }
    }
}

impl Instance {
    fn cached(&self, list: List) -> Option<Arc<[Json]>> {
        self.listing.load().as_ref()?.entries(list).cloned()
    }

    async fn refresh(&self, list: List) {
        let Some(connection) = self.connection.load_full() else { return };
        let upstream = &*connection.peer;
        if !(upstream.announces(list.kind()) && self.freshness.is_fresh(list)) {
            self.read_with_timeout(list, upstream).await;
        }
    }

    /// Like [`read`](Self::read), for when a client is waiting.
    pub(super) async fn read_with_timeout(&self, list: List, upstream: &dyn Peer) -> bool {
        timeout(LIST_TIMEOUT, self.read(list, upstream)).await.unwrap_or_default()
    }

    /// Whether the list has changed. One that cannot be read stays as it was.
    async fn read(&self, list: List, upstream: &dyn Peer) -> bool {
        let [prompts, resources, templates] = &self.freshness.reading;
        let _lock = match list {
            List::Resources => resources.lock().await,
            List::Templates => templates.lock().await,
            _ => prompts.lock().await,
        };
        let Some(before) = self.cached(list) else { return false };
        let Checked { mut entries, flaws } = match upstream.list(list).await {
            Ok(listed) => refresh::check(self, list, listed).await,
            Err(error) => {
                self.log(&format!("`{}` failed: {error}; the last list stays", list.method()));
                return false;
            }
        };
        // Those of one project are not for the sessions in others.
        if list == List::Resources && self.lent_folder().is_some() {
            entries.clear();
        }
        let stored =
            |entry: Entry| if list == List::Prompts { entry.original } else { entry.repaired };
        let entries: Arc<[Json]> = entries.into_iter().map(stored).collect();
        let replaced = self.listing.rcu(|now| {
            let now = now.as_deref().cloned().unwrap_or_default();
            Some(Arc::new(now.with_entries(list, entries.clone()).with_flaws(list, flaws.clone())))
        });
        if replaced.unwrap_or_default().flaws.get(list.key()).map_or(&[][..], Vec::as_slice)
            != flaws
        {
            self.context.environment.report(Change::Health);
        }
        if list == List::Prompts {
            self.pin_first_texts(true).await;
            if entries != before {
                // What awaits review may have changed, and only an original's prompts are reviewed.
                self.context.environment.report(Change::Health);
                if let Some(original) = &self.original
                    && original.cached(list).as_ref() != Some(&entries)
                {
                    original.wake();
                }
            }
        }
        let mut fresh = self.freshness.fresh.lock();
        if !fresh.contains(&list) {
            fresh.push(list);
        }
        entries != before
    }
}

/// Reads the lists at the start, on each announced change and now and then, and passes changes on.
pub(super) async fn keep_fresh(instance: &Instance, upstream: &dyn Peer) -> ! {
    // It must not be stopped as idle before it has listed.
    let mut first_reading = instance.enter();
    let (freshness, mut reads_all) = (&instance.freshness, true);
    loop {
        for (kind, lists, stand_in) in KINDS {
            let is_announced = freshness.unannounced.lock().contains(&kind);
            if !(reads_all || is_announced) {
                continue;
            }
            freshness.fresh.lock().retain(|list| list.kind() != kind);
            freshness.unannounced.lock().remove(&kind);
            let mut has_changed = false;
            for &list in lists {
                let read = timeout(instance.plan().start_timeout(), instance.read(list, upstream));
                has_changed |= read.await.unwrap_or_default();
            }
            // A client's request may already have fetched the change.
            if has_changed
                || is_announced && lists.iter().any(|list| instance.cached(*list).is_some())
            {
                let id = ToolId::new(&instance.plan().settings.name, stand_in);
                instance.context.environment.report(Change::Contents(kind, id));
            }
            if has_changed {
                refresh::save_to_cache(instance).await;
            }
        }
        drop(first_reading.take());
        sleep(MIN_RELIST_INTERVAL).await;
        reads_all = timeout(RELIST_INTERVAL, freshness.changed.notified()).await.is_err();
    }
}
