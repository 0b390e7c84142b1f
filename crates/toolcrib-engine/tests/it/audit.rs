//! When a record is written, and what it holds.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::sleep;
use toolcrib_engine::{Mask, Record, RecordKind, Status, digest};
use toolcrib_json::Json;
use toolcrib_policy::Outcome;

use crate::fixture::{Policy, SECRET, TestGate, result, settle};
use crate::store::Health;

#[tokio::test(start_paused = true)]
async fn reads_are_written_in_one_batch_off_their_path_within_100_ms() {
    let test = TestGate::new();
    for _ in 0..50 {
        test.read().await.unwrap();
    }
    assert_eq!(test.store.tables.lock().batches, 0);
    sleep(Duration::from_millis(100)).await;
    let tables = test.store.tables.lock();
    assert_eq!((tables.batches, tables.records.len()), (1, 50));
}

#[tokio::test(start_paused = true)]
async fn a_write_runs_only_once_its_record_is_stored_and_then_completes_it() {
    let test = TestGate::with(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    test.store.set(Health::Stalled);
    test.source.is_busy.send_replace(true);
    let caller = test.send();
    sleep(Duration::from_secs(1)).await;
    assert_eq!(test.runs(), 0);

    test.store.set(Health::Up);
    sleep(Duration::from_secs(2)).await;
    assert_eq!((test.runs(), test.statuses().await), (1, vec![Status::Running]));
    test.source.is_busy.send_replace(false);
    result(caller).await;
    let [record] = &test.records().await[..] else { panic!("one call has one record") };
    assert_eq!((record.status, record.result_bytes), (Status::Ok, Some(1)));
    assert_eq!(record.duration_ms, Some(2000.0));
}

#[tokio::test(start_paused = true)]
async fn a_write_does_not_overtake_the_read_before_it() {
    let test = TestGate::with(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    test.read().await.unwrap();
    result(test.send()).await;
    let stored = test.records().await;
    let stored: Vec<_> =
        stored.iter().map(|record| (record.tool.as_str(), record.status)).collect();
    assert_eq!(stored, [("mail.read", Status::Ok), ("mail.send", Status::Ok)]);
}

#[tokio::test(start_paused = true)]
async fn a_record_whose_caller_leaves_just_as_it_is_stored_does_not_stay_running() {
    let test = TestGate::new();
    let record = Record::new(RecordKind::Call, "ada", "mail.send", &Json::NULL, &Mask::default());
    let mut opening = Box::pin(test.gate.audit().open_durably(record));
    assert!(opening.as_mut().now_or_never().is_none());
    settle().await;
    drop(opening);
    assert_eq!(test.statuses().await, [Status::Cancelled]);
}

#[tokio::test(start_paused = true)]
async fn arguments_are_masked_before_they_are_cut_so_that_no_half_of_a_secret_stays() {
    let test = TestGate::new();
    let arguments = format!(r#"{{"to":"{}{SECRET}{}"}}"#, "a".repeat(4080), "é".repeat(50));
    result(test.call("ada", "mail.read", &arguments)).await;
    assert_eq!(*test.source.runs.lock(), [arguments.as_str()]);

    let (record, masked) = (&test.records().await[0], arguments.replace(SECRET, "[masked]"));
    assert_eq!(record.arguments.text().as_deref(), masked.get(..4095));
    assert_eq!(record.arguments_digest, Some(digest(&[&masked])));
}
