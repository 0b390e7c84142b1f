//! What the gateway does for the layers below it: the sources, the stores and the logins.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::task::TaskTracker;
use toolcrib_engine::{Catalog, Mask, Problem, Snapshot};
use toolcrib_mcp::{Bearer, ListKind};
use toolcrib_sources::{Change, Host, InForce, Plan, Publisher};
use toolcrib_state::definitions::{Consumer, Definitions, LiveDefinitions};

use super::list_changes::Offer;
use super::workflows::{self, Linked};
use super::{Gateway, Notice, Setup, Topic, notice};
use crate::login::{Login, LoginHost, Renewer};

impl Host for Gateway {
    type Setup = Setup;
    type Derived = Arc<Linked>;

    fn publisher(&self) -> &Publisher<Self> {
        &self.publisher
    }

    fn plans(setup: &Setup) -> &[Arc<Plan>] {
        &setup.plans
    }

    fn build(&self, setup: &Setup, tools: Catalog) -> (Snapshot, Arc<Linked>) {
        let before = self.in_force();
        let (catalog, linked) = workflows::join(self, tools, setup, &before.derived);
        let config = &setup.definitions.config;
        let snapshot = (before.snapshot)
            .followed_by(catalog, setup.clients.clone(), config.rules.clone(), setup.mask.clone())
            .with_limits(config.limits.clone())
            .with_approvals(setup.approvals)
            .with_home(setup.own_home.clone());
        (snapshot, linked)
    }

    fn published(&self, before: &InForce<Self>, after: &InForce<Self>) {
        if self.notices.receiver_count() == 0 {
            return;
        }
        let connected = self.connected_clients.get().map(|find| find()).unwrap_or_default();
        for kind in ListKind::ALL {
            let clients = connected.iter().filter(|name| {
                let now = Offer::of(after, name);
                Offer::of(before, name)
                    .is_some_and(|was| now.is_none_or(|now| now.differs_from(&was, kind)))
            });
            self.announce(Notice::ListsChanged(kind, clients.cloned().collect()));
        }
        if !after.derived.is_same_as(&before.derived) {
            self.announce(Notice::Changed(Topic::Workflows));
            self.announce(Notice::Changed(Topic::Problems));
        }
    }

    fn source_changed(&self, change: Change) {
        self.announce(match change {
            Change::Tools | Change::Health => Notice::Changed(Topic::Sources),
            Change::Contents(kind, stand_in) => {
                let snapshot = self.gate.snapshot();
                let all = snapshot.clients();
                let holders =
                    all.filter(|access| access.view.stand_in(stand_in.as_str()).is_some());
                let names = holders.map(|access| access.client.name.clone());
                Notice::ListsChanged(kind, names.collect())
            }
        });
    }

    fn bearer(self: Arc<Self>, identity: &str) -> Option<Arc<dyn Bearer>> {
        let login = self.login(identity)?;
        Some(Arc::new(Renewer::new(Arc::<Self>::downgrade(&self), login)))
    }
}

#[async_trait]
impl Consumer for Gateway {
    fn definitions(&self) -> Arc<Definitions> {
        self.setup().definitions.clone()
    }

    async fn reload_shared(&self) -> Result<(), Problem> {
        self.sessions.reload().await
    }

    async fn apply(&self, definitions: Definitions) -> Result<(), Problem> {
        let before = self.setup();
        let after = Arc::new(Setup::new(definitions, &self.home, Some(&before))?);
        self.publisher.apply(after.clone());
        let [was, now] = [&before, &after].map(|setup| &setup.definitions.config.spec.server);
        if was.listen != now.listen {
            tracing::warn!("`listen` has changed, which takes effect at the next start");
        }
        for notice in notice::between(&before, &after) {
            if let Notice::Revoked(client) = &notice {
                self.sources.stop_copies(client);
            }
            self.announce(notice);
        }
        Ok(())
    }
}

impl LoginHost for Gateway {
    fn login(&self, identity: &str) -> Option<Arc<Login>> {
        self.setup().logins.get(identity).cloned()
    }

    fn live_definitions(&self) -> &LiveDefinitions {
        &self.definitions
    }

    fn mask(&self) -> Arc<Mask> {
        self.setup().mask.clone()
    }

    fn tasks(&self) -> &TaskTracker {
        &self.sources.environment().tasks
    }
}
