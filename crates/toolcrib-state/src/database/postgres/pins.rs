//! The tool definitions that were accepted, and those that were last listed, by source.

use std::collections::BTreeMap;

use async_trait::async_trait;
use toolcrib_engine::{PinStore, Pins, StoreError};
use toolcrib_json::Json;

use super::Postgres;
use super::session::{Session, json_at, unreadable};

#[async_trait]
impl PinStore for Postgres {
    async fn pins_or(&self, source: &str, first: Pins) -> Result<Pins, StoreError> {
        let mut session = self.session().await?;
        loop {
            if let Some(stored) = stored(&mut session, source).await? {
                return parse(&stored);
            }
            if swap(&mut session, &[(source, None, &first)]).await? {
                return Ok(first);
            }
        }
    }

    async fn pin_all(
        &self,
        accepted: BTreeMap<String, Pins>,
    ) -> Result<BTreeMap<String, Pins>, StoreError> {
        let mut session = self.session().await?;
        loop {
            let mut merged = Vec::new();
            for (source, added) in &accepted {
                let before = stored(&mut session, source).await?;
                let mut pins = before.as_deref().map(parse).transpose()?.unwrap_or_default();
                pins.0.extend(added.0.clone());
                merged.push((source, before, pins, !added.0.is_empty()));
            }
            let changed = merged.iter().filter(|(.., has_changed)| *has_changed);
            let changed: Vec<_> = changed
                .map(|(source, before, pins, _)| (source.as_str(), before.as_deref(), pins))
                .collect();
            if changed.is_empty() || swap(&mut session, &changed).await? {
                return Ok(merged
                    .into_iter()
                    .map(|(source, _, pins, _)| (source.clone(), pins))
                    .collect());
            }
        }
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

async fn stored(session: &mut Session, source: &str) -> Result<Option<String>, StoreError> {
    session.first("SELECT definitions FROM pins WHERE source = $1", &[&source]).await
}

fn parse(stored: &str) -> Result<Pins, StoreError> {
    serde_json::from_str(stored).map(Pins).map_err(unreadable)
}

/// Each change is a source, what was stored for it, and its new pins. `false` if another node was first.
async fn swap(
    session: &mut Session,
    changes: &[(&str, Option<&str>, &Pins)],
) -> Result<bool, StoreError> {
    let columns = changes
        .iter()
        .map(|(source, before, pins)| (*source, *before, Json::of(&pins.0).to_string()));
    let (sources, before, after): (Vec<_>, Vec<_>, Vec<_>) = columns.collect();
    Ok(session.first("SELECT swap_pins($1, $2, $3)", &[&sources, &before, &after]).await?
        == Some(true))
}
