//! A store in memory, which a test can break, stall and age.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::watch;
use toolcrib_engine::{Approval, Insertion, Record, Standing, State, Store, StoreError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Health {
    #[default]
    Up,
    Down,
    /// Reads work, as on a full disk.
    ReadOnly,
    /// Writes take effect, and then do not return.
    Stalled,
}

#[derive(Default)]
pub(crate) struct Tables {
    pub records: Vec<Record>,
    pub approvals: BTreeMap<String, Approval>,
    pub standing: Vec<Standing>,
    pub batches: usize,
    /// Stalls the store on the next change of an approval that this picks.
    pub stall_at: Option<fn(&Approval) -> bool>,
}

impl Tables {
    fn put(&mut self, record: Record) -> i64 {
        let index = record.id.map_or(self.records.len(), |id| id.try_into().unwrap());
        let id = index.try_into().unwrap();
        let record = Record { id: Some(id), ..record };
        match self.records.get_mut(index) {
            Some(stored) => *stored = record,
            None => self.records.push(record),
        }
        id
    }
}

#[derive(Default)]
pub(crate) struct MemoryStore {
    pub tables: Mutex<Tables>,
    health: watch::Sender<Health>,
}

impl MemoryStore {
    /// What a process that is killed now leaves behind.
    pub(crate) fn after_crash(&self) -> Arc<Self> {
        let tables = self.tables.lock();
        let (records, approvals) = (tables.records.clone(), tables.approvals.clone());
        let tables = Tables { records, approvals, ..Tables::default() };
        Arc::new(Self { tables: Mutex::new(tables), ..Self::default() })
    }

    pub(crate) fn set(&self, health: Health) {
        self.health.send_replace(health);
    }

    /// Stored times follow the wall clock, which cannot be paused.
    pub(crate) fn age(&self, milliseconds: i64) {
        let mut tables = self.tables.lock();
        tables.approvals.values_mut().for_each(|approval| approval.expires_at_ms -= milliseconds);
        let ends =
            tables.standing.iter_mut().filter_map(|standing| standing.expires_at_ms.as_mut());
        ends.for_each(|end| *end -= milliseconds);
    }

    async fn read<T>(&self, work: impl FnOnce(&Tables) -> T) -> Result<T, StoreError> {
        if *self.health.borrow() == Health::Down {
            return Err(StoreError("the disk is gone".to_owned()));
        }
        let found = work(&self.tables.lock());
        // So that concurrent requests interleave, and act on what is no longer so.
        tokio::task::yield_now().await;
        Ok(found)
    }

    async fn write<T>(&self, work: impl FnOnce(&mut Tables) -> T) -> Result<T, StoreError> {
        if matches!(*self.health.borrow(), Health::Down | Health::ReadOnly) {
            return Err(StoreError("the disk is gone".to_owned()));
        }
        let done = work(&mut self.tables.lock());
        tokio::task::yield_now().await;
        drop(self.health.subscribe().wait_for(|health| *health != Health::Stalled).await);
        Ok(done)
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn write_records(&self, records: Arc<[Record]>) -> Result<Vec<i64>, StoreError> {
        self.write(|tables| {
            tables.batches += 1;
            records.iter().map(|record| tables.put(record.clone())).collect()
        })
        .await
    }

    async fn insert_approval(&self, new: &Approval, max: usize) -> Result<Insertion, StoreError> {
        self.write(|tables| {
            let open = || tables.approvals.values().filter(|old| old.open);
            if open().any(|old| old.fingerprint == new.fingerprint) {
                return Insertion::Duplicate;
            }
            let same_client = open().filter(|old| old.record.client == new.record.client);
            if same_client.filter(|old| old.state == State::Pending).count() >= max {
                return Insertion::TooMany;
            }
            let (mut new, id) = (new.clone(), tables.put(new.record.clone()));
            new.record.id = Some(id);
            tables.approvals.insert(new.id.clone(), new);
            Insertion::Stored(id)
        })
        .await
    }

    async fn replace_approval(
        &self,
        next: &Approval,
        standing: &[Standing],
    ) -> Result<bool, StoreError> {
        self.write(|tables| {
            if tables.approvals[&next.id].revision + 1 != next.revision {
                return false;
            }
            tables.put(next.record.clone());
            tables.approvals.insert(next.id.clone(), next.clone());
            tables.standing.retain(|old| standing.iter().all(|new| new.scope != old.scope));
            tables.standing.extend(standing.iter().cloned());
            if tables.stall_at.take_if(|picks| picks(next)).is_some() {
                self.set(Health::Stalled);
            }
            true
        })
        .await
    }

    async fn approval(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        self.read(|tables| tables.approvals.get(id).cloned()).await
    }

    async fn open_approval(&self, fingerprint: &str) -> Result<Option<Approval>, StoreError> {
        let matches = |approval: &&Approval| approval.open && approval.fingerprint == fingerprint;
        self.read(|tables| tables.approvals.values().find(matches).cloned()).await
    }

    async fn open_approvals(&self, time_ms: i64) -> Result<Vec<String>, StoreError> {
        let due = |approval: &Approval| {
            (approval.open && approval.expires_at_ms <= time_ms).then(|| approval.id.clone())
        };
        self.read(|tables| tables.approvals.values().filter_map(due).collect()).await
    }

    async fn standing_for(
        &self,
        scope: &str,
        time_ms: i64,
    ) -> Result<Option<Standing>, StoreError> {
        let covers = |standing: &&Standing| {
            standing.scope == scope && standing.expires_at_ms.is_none_or(|end| end > time_ms)
        };
        self.read(|tables| tables.standing.iter().find(covers).cloned()).await
    }
}
