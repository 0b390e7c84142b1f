//! When a record is written, and what it holds.

use std::time::Duration;

use futures_util::FutureExt;
use toolcrib_engine::{Mask, Record, RecordKind, Status, digest};
use toolcrib_json::Json;
use toolcrib_policy::Outcome;

use crate::fixture::{Crib, Policy, SECRET, pass, result, settle};
use crate::store::Health;

#[tokio::test(start_paused = true)]
async fn reads_are_written_in_one_batch_off_their_path_within_100_ms() {
    let crib = Crib::new();
    for _ in 0..50 {
        crib.look().await.unwrap();
    }
    assert_eq!(crib.store.tables.lock().batches, 0);
    pass(Duration::from_millis(100)).await;
    let tables = crib.store.tables.lock();
    assert_eq!((tables.batches, tables.records.len()), (1, 50));
}

#[tokio::test(start_paused = true)]
async fn a_write_runs_only_once_its_record_is_stored_and_then_completes_it() {
    let crib = Crib::new();
    crib.publish(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    crib.store.set(Health::Stalled);
    crib.desk.is_busy.send_replace(true);
    let caller = crib.send();
    pass(Duration::from_secs(1)).await;
    assert_eq!(crib.runs(), 0);

    crib.store.set(Health::Up);
    pass(Duration::from_secs(2)).await;
    assert_eq!((crib.runs(), crib.statuses().await), (1, vec![Status::Running]));
    crib.desk.is_busy.send_replace(false);
    result(caller).await;
    let [record] = &crib.records().await[..] else { panic!("one call has one record") };
    assert_eq!((record.status, record.result_bytes), (Status::Ok, Some(1)));
    assert_eq!(record.duration_ms, Some(2000.0));
}

#[tokio::test(start_paused = true)]
async fn a_write_does_not_overtake_the_read_before_it() {
    let crib = Crib::new();
    crib.publish(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    crib.look().await.unwrap();
    result(crib.send()).await;
    let stored = crib.records().await;
    let stored: Vec<_> = stored.iter().map(|it| (it.tool.as_str(), it.status)).collect();
    assert_eq!(stored, [("desk.look", Status::Ok), ("desk.send", Status::Ok)]);
}

#[tokio::test(start_paused = true)]
async fn a_record_whose_caller_leaves_just_as_it_is_stored_does_not_stay_running() {
    let crib = Crib::new();
    let record = Record::new(RecordKind::Call, "ada", "desk.send", &Json::NULL, &Mask::default());
    let mut opening = Box::pin(crib.gate.audit().open_durably(record));
    assert!(opening.as_mut().now_or_never().is_none());
    settle().await;
    drop(opening);
    assert_eq!(crib.statuses().await, [Status::Cancelled]);
}

#[tokio::test(start_paused = true)]
async fn arguments_are_masked_before_they_are_cut_so_that_no_half_of_a_secret_stays() {
    let crib = Crib::new();
    let arguments = format!(r#"{{"to":"{}{SECRET}{}"}}"#, "a".repeat(4080), "é".repeat(50));
    result(crib.call("ada", "desk.look", &arguments)).await;
    assert_eq!(*crib.desk.runs.lock(), [arguments.as_str()]);

    let (record, masked) = (&crib.records().await[0], arguments.replace(SECRET, "[masked]"));
    assert_eq!(record.arguments.text().as_deref(), masked.get(..4095));
    assert_eq!(record.arguments_digest, Some(digest(&[&masked])));
}
