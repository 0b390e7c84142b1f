//! Running gateways that act as one.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::gateway::Home;
use crate::postgres::Postgres;
use crate::process::Process;
use crate::relay::Relay;
use crate::{Result, within};

const START_TIMEOUT: Duration = Duration::from_mins(2);

pub(crate) struct Node {
    pub gateway: Process,
    pub home: Home,
}

pub(crate) struct Cluster {
    pub nodes: Vec<Node>,
    _store: Option<(Option<Relay>, Postgres)>,
}

impl Node {
    async fn start(home: Home) -> Result<Self> {
        Ok(Self { gateway: within(START_TIMEOUT, "a start", home.serve_ready()).await?, home })
    }
}

impl Cluster {
    /// One gateway, with its state in its home.
    pub(crate) async fn alone(home: Home) -> Result<Self> {
        Ok(Self { nodes: vec![Node::start(home).await?], _store: None })
    }

    /// The first node fills a new database from its home, and the others join it.
    pub(crate) async fn on_postgres(
        toolcrib: &Path,
        first: Home,
        count: usize,
        round_trip: Duration,
    ) -> Result<Self> {
        let postgres = Postgres::start().await?;
        let relay = (!round_trip.is_zero()).then(|| Relay::start(postgres.socket(), round_trip));
        let relay = relay.transpose()?;
        let url = postgres.url(relay.as_ref().map(|relay| relay.port));
        let mut nodes = Vec::new();
        for home in [Ok(first)].into_iter().chain((1..count).map(|_| Home::bare(toolcrib))) {
            let home = home?;
            home.append(&format!("[store]\nurl = {}", json!(url)))?;
            nodes.push(Node::start(home).await?);
        }
        Ok(Self { nodes, _store: Some((relay, postgres)) })
    }

    /// Counts round and round the nodes.
    pub(crate) fn node(&self, turn: usize) -> Result<&Node> {
        Ok(self.nodes.get(turn % self.nodes.len().max(1)).ok_or("there is no node")?)
    }
}
