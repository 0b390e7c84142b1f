//! The tool definitions that were accepted, and those that were last listed, by source.

use std::collections::BTreeMap;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, params};
use toolcrib_engine::{PinStore, Pins, StoreError};
use toolcrib_json::Json;

use super::{Sqlite, json_at};

impl Sqlite {
    pub(crate) async fn forget_pins(&self, source: &str) -> Result<(), StoreError> {
        let source = source.to_owned();
        self.write(move |db| {
            // A client's own list is stored as `source/client`.
            db.execute("DELETE FROM lists WHERE instr(source || '/', ? || '/') = 1", [&source])?;
            db.execute("DELETE FROM pins WHERE source = ?", [&source]).map(drop)
        })
        .await
    }
}

#[async_trait]
impl PinStore for Sqlite {
    async fn pins_or(&self, source: &str, first: Pins) -> Result<Pins, StoreError> {
        let source = source.to_owned();
        self.write(move |db| match pins_in(db, &source)? {
            Some(pins) => Ok(pins),
            None => put(db, &source, &first).map(|()| first),
        })
        .await
    }

    async fn pin_all(
        &self,
        mut accepted: BTreeMap<String, Pins>,
    ) -> Result<BTreeMap<String, Pins>, StoreError> {
        self.write(move |db| {
            for (source, pins) in &mut accepted {
                let added = std::mem::replace(pins, pins_in(db, source)?.unwrap_or_default());
                if !added.0.is_empty() {
                    pins.0.extend(added.0);
                    put(db, source, pins)?;
                }
            }
            Ok(accepted)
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

fn pins_in(db: &Connection, source: &str) -> rusqlite::Result<Option<Pins>> {
    let select = "SELECT definitions FROM pins WHERE source = ?";
    db.query_one(select, [source], |row| json_at(row, 0).map(Pins)).optional()
}

fn put(db: &Connection, source: &str, pins: &Pins) -> rusqlite::Result<()> {
    let put = "INSERT OR REPLACE INTO pins VALUES (?, ?)";
    db.execute(put, params![source, Json::of(&pins.0).as_str()]).map(drop)
}
