//! The resources that a source's tools have linked to lately. They need not be in any list, so a
//! later read is routed by this.

use std::num::NonZeroUsize;

use lru::LruCache;
use parking_lot::Mutex;
use toolcrib_engine::digest;
use toolcrib_json::Json;

use super::callers::Caller;

const MAX_LINKS: NonZeroUsize = NonZeroUsize::new(4096).expect("it is not zero");

/// Made for the first link, since most sources never give one.
#[derive(Default)]
pub(super) struct LinkedResources(Mutex<Option<LruCache<String, ()>>>);

impl LinkedResources {
    pub(super) fn note(&self, caller: Caller<'_>, result: &Json) {
        if !result.as_str().contains("\"resource") {
            return;
        }
        let blocks = result.get("content").and_then(|content| content.items()).unwrap_or_default();
        let uris = blocks
            .iter()
            .filter_map(|block| block.get("uri").or_else(|| block.get("resource")?.get("uri")));
        for uri in uris.filter_map(|uri| uri.to::<String>().ok()) {
            let mut links = self.0.lock();
            links.get_or_insert_with(|| LruCache::new(MAX_LINKS)).put(key(caller, &uri), ());
        }
    }

    pub(super) fn has(&self, caller: Caller<'_>, uri: &str) -> bool {
        self.0.lock().as_ref().is_some_and(|links| links.contains(&key(caller, uri)))
    }
}

fn key((client, subject): Caller<'_>, uri: &str) -> String {
    digest(&[client, subject.unwrap_or_default(), uri])
}
