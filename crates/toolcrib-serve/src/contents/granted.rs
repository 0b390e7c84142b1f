//! The prompts and resources that one client is granted at one moment.

use std::sync::Arc;

use futures_util::future::join_all;
use toolcrib_engine::{ClientAccess, Operation, Snapshot, Tool};
use toolcrib_json::{Json, Object};
use toolcrib_mcp::AgentSession;
use toolcrib_mcp::client::List;
use toolcrib_policy::{Client, Outcome, ToolId};
use toolcrib_shares::weigh;

use crate::session::SessionFinder;

pub(super) struct GrantedContents {
    pub snapshot: Arc<Snapshot>,
    /// `None` if the client has been removed.
    pub access: Option<ClientAccess>,
    pub session: AgentSession,
}

/// An entry of an upstream's list.
pub(super) struct Entry {
    pub stand_in: Arc<Tool>,
    /// Its name, URI or template.
    pub handle: String,
    members: Object,
}

/// The prompt or resource that a request is about.
pub(super) struct Target {
    pub stand_in: Arc<Tool>,
    /// Its name or URI at its source.
    pub handle: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Recency {
    Cached,
    Current,
}

impl GrantedContents {
    pub(super) async fn now(finder: &SessionFinder) -> Self {
        let session = finder.presumed().await;
        let snapshot = finder.agent.gate().snapshot();
        let mut access = finder.agent.access_with_subject(&snapshot);
        if let Some(access) = &mut access {
            access.client.folder.clone_from(&session.workspace.folder);
        }
        Self { snapshot, access, session }
    }

    /// Waits briefly for the sources that are starting.
    pub(super) async fn of(finder: &SessionFinder) -> Self {
        finder.agent.prepare_listed().await;
        Self::now(finder).await
    }

    pub(super) fn client(&self) -> Option<&Client> {
        self.access.as_ref().map(|access| &access.client)
    }

    pub(super) fn stand_ins(&self, name: &'static str) -> Vec<&Arc<Tool>> {
        self.access.iter().flat_map(|access| access.view.stand_ins(name)).collect()
    }

    pub(super) async fn entries(&self, list: List, recency: Recency) -> Vec<Entry> {
        let Some(client) = self.client() else { return Vec::new() };
        let name = if list == List::Prompts { ToolId::PROMPTS } else { ToolId::RESOURCES };
        let lists = self.stand_ins(name).into_iter().map(|stand_in| async move {
            let listed = match (stand_in.contents(), recency) {
                (Some(source), Recency::Current) => source.list(list, client, &self.session).await,
                (Some(source), Recency::Cached) => source.cached_list(list, client, &self.session),
                (None, _) => Arc::default(),
            };
            weigh(listed.iter().map(|entry| entry.as_str().len()).sum()).await;
            let entry = |members: Object| {
                let handle = members.text(list.id_key())?.into_owned();
                Some(Entry { stand_in: stand_in.clone(), handle, members })
            };
            listed.iter().filter_map(|json| entry(json.object()?)).collect::<Vec<_>>()
        });
        join_all(lists).await.into_iter().flatten().collect()
    }

    /// What the grant and the rules say.
    pub(super) fn outcome(&self, stand_in: &Tool, operation: &Operation) -> Outcome {
        self.client().map_or(Outcome::Block, |client| {
            self.snapshot.decide(client, stand_in, &operation.to_arguments()).outcome
        })
    }

    /// What is listed for `entry` under the name or URI `advertised`, unless a rule blocks it.
    pub(super) fn show(&self, list: List, entry: Entry, advertised: &str) -> Option<Json> {
        let Entry { stand_in, handle, members } = entry;
        let blocks = |operation| self.outcome(&stand_in, &operation) == Outcome::Block;
        let is_blocked = match list {
            List::Prompts => blocks(Operation::GetPrompt { name: handle, arguments: None }),
            List::Templates => {
                self.snapshot.possible_outcomes(self.client()?, &stand_in) == [Outcome::Block]
            }
            _ => blocks(Operation::Read { uri: handle }),
        };
        let listed = members.with(list.id_key(), advertised);
        (!is_blocked).then(|| self.snapshot.mask().json(listed.into()))
    }
}
