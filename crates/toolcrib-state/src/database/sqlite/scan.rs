//! Scans the database for damage in the background, since the log can be too large to wait for.

use std::time::Instant;

use toolcrib_engine::{Problem, blocking};

use super::damage::Failure;
use super::integrity::{self, Depth};
use super::{Sqlite, connection};

/// After a scan, pause this many times as long, in case another program keeps writing.
const PAUSE_FACTOR: u32 = 5;

impl Sqlite {
    pub(super) async fn scan_when_needed(&self) {
        loop {
            self.monitor.unchecked.notified().await;
            let began = Instant::now();
            // The monitor records damage. Any other failure is reported by the calls that meet it.
            let _ = self.scan().await;
            tokio::time::sleep(began.elapsed() * PAUSE_FACTOR).await;
        }
    }

    async fn scan(&self) -> Result<(), Failure> {
        let (monitor, path) = (self.monitor.clone(), self.monitor.path.clone());
        let db = blocking(move || connection::connect(&path)).await?;
        // Ends a scan that nobody waits for any more.
        let _interrupt = scopeguard::guard(db.get_interrupt_handle(), |scan| scan.interrupt());
        let scanning = self.scanning.clone().lock_owned().await;
        blocking(move || {
            let outcome = monitor.guard(|| integrity::check_pages(&db));
            drop((db, scanning));
            outcome
        })
        .await
    }

    pub(super) async fn check_fully(&self) -> Result<(), Problem> {
        let monitor = self.monitor.clone();
        let check = move || {
            let checked = monitor.guard(|| connection::connect_checked(&monitor.path, Depth::Full));
            checked.map(drop).map_err(|failure| failure.problem(&monitor.path))
        };
        blocking(check).await
    }
}
