//! The tool definitions that were accepted, and those that were last listed, by source.

use std::collections::BTreeMap;

use async_trait::async_trait;
use toolcrib_engine::{PinStore, Pins, StoreError};
use toolcrib_json::Json;

use super::Postgres;
use super::session::{Session, json_at, lock_key};

#[async_trait]
impl PinStore for Postgres {
    async fn pins_or(&self, source: &str, first: Pins) -> Result<Pins, StoreError> {
        let mut session = self.session().await?;
        session.begin_locked(&format!("pins {source}")).await?;
        if let Some(pins) = pins_in(&mut session, source).await? {
            return Ok(pins);
        }
        put(&mut session, source, &first).await?;
        session.commit().await.map(|()| first)
    }

    async fn pin_all(
        &self,
        mut accepted: BTreeMap<String, Pins>,
    ) -> Result<BTreeMap<String, Pins>, StoreError> {
        let mut session = self.session().await?;
        // In the order of their names, so that two nodes never wait for each other.
        let changed = accepted.iter().filter(|(_, pins)| !pins.0.is_empty());
        let keys = changed.map(|(source, _)| lock_key(&format!("pins {source}")));
        let locks: Vec<_> =
            keys.map(|key| format!("SELECT pg_advisory_xact_lock({key})")).collect();
        if !locks.is_empty() {
            session.begin(&locks.join("; ")).await?;
        }
        for (source, pins) in &mut accepted {
            let stored = pins_in(&mut session, source).await?.unwrap_or_default();
            let added = std::mem::replace(pins, stored);
            if !added.0.is_empty() {
                pins.0.extend(added.0);
                put(&mut session, source, pins).await?;
            }
        }
        if !locks.is_empty() {
            session.commit().await?;
        }
        Ok(accepted)
    }

    async fn last_list(&self, source: &str, target: &str) -> Result<Option<Json>, StoreError> {
        let select = "SELECT definitions FROM lists WHERE source = $1 AND target = $2";
        let rows = self.session().await?.query(select, &[&source, &target]).await?;
        rows.first().map(|row| json_at(row, 0)).transpose()
    }

    async fn keep_list(&self, source: &str, target: &str, list: Json) -> Result<(), StoreError> {
        let put = "INSERT INTO lists VALUES ($1, $2, $3) \
                   ON CONFLICT (source) DO UPDATE SET target = $2, definitions = $3";
        self.session().await?.execute(put, &[&source, &target, &list.as_str()]).await.map(drop)
    }
}

async fn pins_in(session: &mut Session, source: &str) -> Result<Option<Pins>, StoreError> {
    let rows = session.query("SELECT definitions FROM pins WHERE source = $1", &[&source]).await?;
    rows.first().map(|row| json_at(row, 0).map(Pins)).transpose()
}

async fn put(session: &mut Session, source: &str, pins: &Pins) -> Result<(), StoreError> {
    let put =
        "INSERT INTO pins VALUES ($1, $2) ON CONFLICT (source) DO UPDATE SET definitions = $2";
    session.execute(put, &[&source, &Json::of(&pins.0).as_str()]).await.map(drop)
}
