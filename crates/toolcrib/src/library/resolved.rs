//! What is kept of a resolved client. The large part, its tool list, is shared among equal grants.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use http::HeaderMap;
use parking_lot::Mutex;
use toolcrib_engine::{ANONYMOUS, Naming, Snapshot, View};
use toolcrib_serve::{ClientListing, EnabledToolsets};

use super::client_info::{HeadersRead, claimed_id, fingerprint, is_credential};
use super::{Caller, Core, Grant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rejection {
    Unauthorized,
    /// The grant rests on an id that anyone could have sent.
    BareId,
    LongId,
    Unavailable,
}

pub(super) struct ResolvedClient {
    pub caller: Caller,
    claimed_id: Option<Box<str>>,
    /// Its id, a line feed, and what tells it from others who use that id.
    pub principal: Arc<str>,
    pub listing: Arc<ClientListing>,
    pub list: Arc<SharedList>,
    pub active: Arc<EnabledToolsets>,
}

impl ResolvedClient {
    pub(super) fn new(
        core: &Core,
        grant: Grant,
        headers: &HeaderMap,
        reads: &HeadersRead,
        is_trusted: bool,
    ) -> Result<Self, Rejection> {
        let Grant { keys, exposure, server_name, client_id, data } = grant;
        let options = &core.options;
        let policy = exposure
            .map_or_else(|| options.exposure.0.clone(), |own| own.0.within(&options.exposure.0));
        // A typo in a denylist must not offer what it was meant to withhold.
        if let Some(key) = policy.denylist.iter().find(|key| !core.setup.has(key)) {
            tracing::error!(
                "a grant's denylist names the unknown toolset {key:?}, so it is denied"
            );
            return Err(Rejection::Unavailable);
        }
        let granted = core.setup.toolsets(keys.as_deref());
        let listing = ClientListing::new(options.mode.to_internal(), granted, policy);
        if !is_trusted && reads.rests_on_id_alone(headers) && !listing.toolsets.is_empty() {
            return Err(Rejection::BareId);
        }

        let claimed_id = claimed_id(headers);
        let credentials = if client_id.is_some() {
            String::new()
        } else {
            hex::encode(fingerprint(headers, |name| reads.has(name) && is_credential(name)))
        };
        // A client that a resolver identifies by its token must not claim another id towards tools
        // and rules.
        let is_only_identity = is_trusted && *reads == HeadersRead::default();
        let accepted =
            claimed_id.filter(|_| reads.has_id() || options.trusts_client_id || is_only_identity);
        let id = client_id.unwrap_or_else(|| accepted.unwrap_or(ANONYMOUS).into());
        let naming =
            Naming { dotted: options.separator == ".", prefix: !listing.exposure.has_bare_names() };
        let blocks = core.publisher.gate.snapshot().blocks_on(&id);
        let server_name = server_name.or_else(|| options.name.clone());
        Ok(Self {
            list: core.lists.share(listing.grant(), naming, blocks),
            principal: format!("{id}\n{credentials}").into(),
            caller: Caller { id, data },
            claimed_id: claimed_id.map(Into::into),
            listing: Arc::new(ClientListing { server_name, ..listing }),
            active: Arc::default(),
        })
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.caller.id() == id || self.claimed_id.as_deref() == Some(id)
    }
}

/// The tools of one grant, prepared once for all who hold it.
pub(super) struct SharedList {
    pub grant: toolcrib_policy::Grant,
    naming: Naming,
    /// See [`Snapshot::blocks_on`]. A server's rules never change.
    blocks: Vec<usize>,
    view: Mutex<Option<Arc<View>>>,
    /// Of the view that its holders were last told of.
    announced: Mutex<Option<u64>>,
}

impl SharedList {
    pub(super) fn view(&self, snapshot: &Snapshot) -> Arc<View> {
        let mut kept = self.view.lock();
        kept.take_if(|view| !snapshot.is_current(view));
        let view = kept.get_or_insert_with(|| {
            Arc::new(snapshot.view(self.grant.clone(), self.naming, &self.blocks))
        });
        self.announced.lock().get_or_insert_with(|| view.signature());
        view.clone()
    }

    /// Whether the list differs from when this was last asked. One that nobody has seen does not.
    fn has_changed(&self, snapshot: &Snapshot) -> bool {
        if self.announced.lock().is_none() {
            return false;
        }
        let signature = self.view(snapshot).signature();
        self.announced.lock().replace(signature) != Some(signature)
    }
}

type ListKey = (Option<Vec<String>>, Naming, Vec<usize>);

/// The lists that cached clients hold.
#[derive(Default)]
pub(super) struct Lists(Mutex<HashMap<ListKey, Weak<SharedList>>>);

impl Lists {
    fn share(
        &self,
        grant: toolcrib_policy::Grant,
        naming: Naming,
        blocks: Vec<usize>,
    ) -> Arc<SharedList> {
        let mut lists = self.0.lock();
        if lists.len() == lists.capacity() {
            lists.retain(|_, list| list.strong_count() > 0);
        }
        let kept = lists.entry((grant.key(), naming, blocks.clone())).or_default();
        kept.upgrade().unwrap_or_else(|| {
            let (view, announced) = Default::default();
            let list = Arc::new(SharedList { grant, naming, blocks, view, announced });
            *kept = Arc::downgrade(&list);
            list
        })
    }

    pub(super) fn changed(&self, snapshot: &Snapshot) -> Vec<Arc<SharedList>> {
        let all: Vec<_> = self.0.lock().values().filter_map(Weak::upgrade).collect();
        all.into_iter().filter(|list| list.has_changed(snapshot)).collect()
    }
}
