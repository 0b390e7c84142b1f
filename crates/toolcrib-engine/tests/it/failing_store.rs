//! Without the store, allowed reads go on for a minute and nothing else runs.

use std::time::Duration;

use tokio::time::sleep;
use toolcrib_engine::Decision::AllowOnce;
use toolcrib_engine::Request;
use toolcrib_engine::{CallError, ResolveError, Status};
use toolcrib_json::Json;
use toolcrib_policy::Outcome;
use toolcrib_shares::Scheduler;

use crate::fixture::{Policy, TestGate, pending, refusal, resolution, result, settle};
use crate::store::Health;

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn reads_go_on_for_a_minute_and_their_records_are_written_later() {
    for health in [Health::Down, Health::Stalled] {
        let test = TestGate::new();
        test.store.set(health);
        test.read().await.unwrap();
        sleep(59 * SECOND).await;
        test.read().await.unwrap();
        sleep(2 * SECOND).await;
        let refused = test.read().await.unwrap_err().to_string();
        assert!(refused.contains("failing for more than a minute"), "{health:?}: {refused}");
        assert_eq!(test.runs(), 2);

        test.store.set(Health::Up);
        sleep(SECOND).await;
        let stored: Vec<_> =
            test.store.tables.lock().records.iter().map(|record| record.status).collect();
        assert_eq!(stored, [Status::Ok, Status::Ok, Status::Refused]);
        test.read().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_node_that_hears_nothing_stops_writes_soon_and_reads_after_a_minute() {
    let test = TestGate::with(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    test.gate.audit().confirm_current(tokio::time::Instant::now());
    sleep(11 * SECOND).await;
    assert!(refusal(test.send()).await.ends_with("out of reach for over 10 s"));
    sleep(48 * SECOND).await;
    test.read().await.unwrap();
    sleep(2 * SECOND).await;
    assert!(test.read().await.unwrap_err().to_string().ends_with("out of reach for over 60 s"));
    assert_eq!(test.runs(), 1);

    test.gate.audit().confirm_current(tokio::time::Instant::now());
    test.read().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn reads_stop_sooner_when_too_many_records_wait_and_none_of_theirs_is_lost() {
    let test = TestGate::new();
    test.store.set(Health::Stalled);
    let refused = loop {
        if let Err(refused) = test.read().await {
            break refused.to_string();
        }
    };
    assert!(refused.contains("too many records are waiting to be written"), "{refused}");
    assert_eq!(test.runs(), 8192);
    let (gate, read) = (test.gate.clone(), Request::new("bob", "mail.read", Json::EMPTY_OBJECT));
    let other = Scheduler::default().job("bob".into());
    other.run(async move { gate.call(&read).await }).await.unwrap();
    test.store.set(Health::Up);
    assert_eq!(test.statuses().await, vec![Status::Ok; test.runs()]);
}

#[tokio::test(start_paused = true)]
async fn a_write_or_a_question_that_cannot_be_stored_is_refused_and_recorded_later() {
    let caution = ". If you have made this call before, that one may have run";
    for (rule, ending) in [(Outcome::Allow, ""), (Outcome::Ask, caution)] {
        let test = TestGate::with(&Policy { rule: Some(rule), ..Policy::default() });
        test.store.set(Health::ReadOnly);
        let cause = "The call did not run, because the gateway's store failed: the disk is gone";
        assert_eq!(refusal(test.send()).await, format!("{cause}{ending}"));
        test.store.set(Health::Up);
        assert_eq!((test.runs(), test.statuses().await), (0, vec![Status::Refused]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_is_refused_when_the_store_does_not_answer() {
    let test = TestGate::with(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    test.store.set(Health::Stalled);
    let start = tokio::time::Instant::now();
    assert!(refusal(test.send()).await.ends_with("it does not answer"));
    assert_eq!(start.elapsed(), 10 * SECOND);
    test.store.set(Health::Up);
    sleep(SECOND).await;
    assert_eq!(test.runs(), 0);
    assert!(!test.statuses().await.contains(&Status::Running));
}

#[tokio::test(start_paused = true)]
async fn a_decision_is_not_acknowledged_and_an_allowed_call_waits_for_the_store() {
    let test = TestGate::new();
    let id = pending(test.send()).await;
    test.store.set(Health::ReadOnly);
    let lost = test.gate.approvals().resolve(&id, resolution(AllowOnce)).await;
    assert!(matches!(lost, Err(ResolveError::Store(_))));

    test.store.set(Health::Up);
    test.decide(&id, AllowOnce).await;
    test.store.set(Health::ReadOnly);
    assert_eq!((pending(test.send()).await, test.runs()), (id, 0));
    let retry = test.send();
    sleep(5 * SECOND).await;
    test.store.set(Health::Up);
    assert_eq!(result(retry).await, 1);
}

#[tokio::test(start_paused = true)]
async fn the_end_of_an_approved_call_is_told_at_once_and_stored_however_much_later() {
    for has_left in [false, true] {
        let test = TestGate::new();
        let (caller, id) = test.hold().await;
        test.source.is_busy.send_replace(true);
        test.decide(&id, AllowOnce).await;
        if has_left {
            caller.hang_up();
        }
        test.store.set(Health::Down);
        test.source.is_busy.send_replace(false);
        assert_eq!(tokio::time::timeout(SECOND, result(caller)).await, Ok(1));

        sleep(600 * SECOND).await;
        test.store.set(Health::Up);
        sleep(2 * SECOND).await;
        assert_eq!(test.statuses().await, [Status::Ok]);
        if has_left {
            assert_eq!(result(test.send()).await, 1);
        }
        assert_ne!(pending(test.send()).await, id);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_has_started_is_never_said_not_to_have_run() {
    let test = TestGate::new();
    let (_caller, id) = test.hold().await;
    test.source.is_busy.send_replace(true);
    test.decide(&id, AllowOnce).await;
    let retry = test.send();
    settle().await;
    test.store.set(Health::Down);
    assert_eq!(retry.reply().await, Err(CallError::Pending { approval: id, running: true }));
}
