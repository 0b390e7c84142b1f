//! The tool definitions that were accepted, and those that were last listed, by source.

use async_trait::async_trait;
use rusqlite::{OptionalExtension, params};
use toolcrib_engine::{PinStore, Pins, StoreError};
use toolcrib_json::Json;

use super::{Sqlite, json_at};

#[async_trait]
impl PinStore for Sqlite {
    async fn pins_or(&self, source: &str, first: Pins) -> Result<Pins, StoreError> {
        self.change_pins(source, |pins| pins.is_none().then_some(first)).await
    }

    async fn pin(&self, source: &str, accepted: Pins) -> Result<Pins, StoreError> {
        self.change_pins(source, |pins| {
            let mut pins = pins.cloned().unwrap_or_default();
            pins.0.extend(accepted.0);
            Some(pins)
        })
        .await
    }

    async fn last_list(&self, source: &str, target: &str) -> Result<Option<Json>, StoreError> {
        let key = [source, target].map(str::to_owned);
        let select = "SELECT definitions FROM lists WHERE source = ? AND target = ?";
        self.read(|db| db.query_one(select, key, |row| json_at(row, 0)).optional()).await
    }

    async fn keep_list(&self, source: &str, target: &str, list: Json) -> Result<(), StoreError> {
        let row = [source, target, list.as_str()].map(str::to_owned);
        self.execute("INSERT OR REPLACE INTO lists VALUES (?, ?, ?)", row).await.map(drop)
    }
}

impl Sqlite {
    async fn change_pins(
        &self,
        source: &str,
        change: impl FnOnce(Option<&Pins>) -> Option<Pins> + Send + 'static,
    ) -> Result<Pins, StoreError> {
        let source = source.to_owned();
        self.write(move |db| {
            let select = "SELECT definitions FROM pins WHERE source = ?";
            let pins =
                db.query_one(select, [&source], |row| json_at(row, 0).map(Pins)).optional()?;
            let Some(changed) = change(pins.as_ref()) else { return Ok(pins.unwrap_or_default()) };
            let put = "INSERT OR REPLACE INTO pins VALUES (?, ?)";
            db.execute(put, params![source, Json::of(&changed.0).as_str()])?;
            Ok(changed)
        })
        .await
    }
}
