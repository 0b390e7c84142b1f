//! The tool definitions that were accepted, and those that were last listed, by source.

use async_trait::async_trait;
use toolcrib_engine::{PinStore, Pins, StoreError};
use toolcrib_json::Json;

use super::Postgres;
use super::session::{Session, json_at};

#[async_trait]
impl PinStore for Postgres {
    async fn pins_or(&self, source: &str, first: Pins) -> Result<Pins, StoreError> {
        let mut session = self.session().await?;
        session.begin_locked(&format!("pins {source}")).await?;
        match pins_in(&mut session, source).await? {
            Some(pins) => Ok(pins),
            None => commit(session, source, first).await,
        }
    }

    async fn pin(&self, source: &str, accepted: Pins) -> Result<Pins, StoreError> {
        let mut session = self.session().await?;
        if accepted.0.is_empty() {
            return Ok(pins_in(&mut session, source).await?.unwrap_or_default());
        }
        session.begin_locked(&format!("pins {source}")).await?;
        let mut pins = pins_in(&mut session, source).await?.unwrap_or_default();
        pins.0.extend(accepted.0);
        commit(session, source, pins).await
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

async fn commit(mut session: Session, source: &str, pins: Pins) -> Result<Pins, StoreError> {
    let put =
        "INSERT INTO pins VALUES ($1, $2) ON CONFLICT (source) DO UPDATE SET definitions = $2";
    session.execute(put, &[&source, &Json::of(&pins.0).as_str()]).await?;
    session.commit().await.map(|()| pins)
}
