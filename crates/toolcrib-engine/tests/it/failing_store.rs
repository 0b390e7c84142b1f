//! Without the store, allowed reads go on for a minute and nothing else runs.

use std::time::Duration;

use toolcrib_engine::Decision::AllowOnce;
use toolcrib_engine::{CallError, ResolveError, Status};
use toolcrib_policy::Outcome;

use crate::fixture::{Crib, Policy, pass, pending, refusal, result, settle, verdict};
use crate::store::Health;

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn reads_go_on_for_a_minute_and_their_records_are_written_later() {
    for health in [Health::Down, Health::Stalled] {
        let crib = Crib::new();
        crib.store.set(health);
        crib.look().await.unwrap();
        pass(59 * SECOND).await;
        crib.look().await.unwrap();
        pass(2 * SECOND).await;
        let refused = crib.look().await.unwrap_err().to_string();
        assert!(refused.contains("failing for more than a minute"), "{health:?}: {refused}");
        assert_eq!(crib.runs(), 2);

        crib.store.set(Health::Up);
        pass(SECOND).await;
        let stored: Vec<_> = crib.store.tables.lock().records.iter().map(|it| it.status).collect();
        assert_eq!(stored, [Status::Ok, Status::Ok, Status::Refused]);
        crib.look().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_node_that_hears_nothing_stops_writes_soon_and_reads_after_a_minute() {
    let crib = Crib::new();
    crib.publish(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    crib.gate.audit().confirm_current(tokio::time::Instant::now());
    pass(11 * SECOND).await;
    assert!(refusal(crib.send()).await.ends_with("out of reach for over 10 s"));
    pass(48 * SECOND).await;
    crib.look().await.unwrap();
    pass(2 * SECOND).await;
    assert!(crib.look().await.unwrap_err().to_string().ends_with("out of reach for over 60 s"));
    assert_eq!(crib.runs(), 1);

    crib.gate.audit().confirm_current(tokio::time::Instant::now());
    crib.look().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn reads_stop_sooner_when_too_many_records_wait_and_none_of_theirs_is_lost() {
    let crib = Crib::new();
    crib.store.set(Health::Stalled);
    let refused = loop {
        if let Err(refused) = crib.look().await {
            break refused.to_string();
        }
    };
    assert!(refused.contains("16384 records are waiting to be written"), "{refused}");
    // The writer holds those that it has already taken from the queue.
    assert!((16_384..=2 * 16_384).contains(&crib.runs()), "{}", crib.runs());
    crib.store.set(Health::Up);
    assert_eq!(crib.statuses().await, vec![Status::Ok; crib.runs()]);
}

#[tokio::test(start_paused = true)]
async fn a_write_or_a_question_that_cannot_be_stored_is_refused_and_recorded_later() {
    let caution = ". If you have made this call before, that one may have run";
    for (rule, ending) in [(Outcome::Allow, ""), (Outcome::Ask, caution)] {
        let crib = Crib::new();
        crib.publish(&Policy { rule: Some(rule), ..Policy::default() });
        crib.store.set(Health::ReadOnly);
        let cause = "The call did not run, because the gateway's store failed: the disk is gone";
        assert_eq!(refusal(crib.send()).await, format!("{cause}{ending}"));
        crib.store.set(Health::Up);
        assert_eq!((crib.runs(), crib.statuses().await), (0, vec![Status::Refused]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_is_refused_when_the_store_does_not_answer() {
    let crib = Crib::new();
    crib.publish(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    crib.store.set(Health::Stalled);
    let start = tokio::time::Instant::now();
    assert!(refusal(crib.send()).await.ends_with("it does not answer"));
    assert_eq!(start.elapsed(), 10 * SECOND);
    crib.store.set(Health::Up);
    pass(SECOND).await;
    assert_eq!(crib.runs(), 0);
    assert!(!crib.statuses().await.contains(&Status::Running));
}

#[tokio::test(start_paused = true)]
async fn a_decision_is_not_acknowledged_and_an_allowed_call_waits_for_the_store() {
    let crib = Crib::new();
    let id = pending(crib.send()).await;
    crib.store.set(Health::ReadOnly);
    let lost = crib.gate.approvals().resolve(&id, verdict(AllowOnce)).await;
    assert!(matches!(lost, Err(ResolveError::Store(_))));

    crib.store.set(Health::Up);
    crib.decide(&id, AllowOnce).await;
    crib.store.set(Health::ReadOnly);
    assert_eq!((pending(crib.send()).await, crib.runs()), (id, 0));
    let retry = crib.send();
    pass(5 * SECOND).await;
    crib.store.set(Health::Up);
    assert_eq!(result(retry).await, 1);
}

#[tokio::test(start_paused = true)]
async fn the_end_of_an_approved_call_is_told_at_once_and_stored_however_much_later() {
    for has_left in [false, true] {
        let crib = Crib::new();
        let (caller, id) = crib.hold().await;
        crib.desk.is_busy.send_replace(true);
        crib.decide(&id, AllowOnce).await;
        if has_left {
            caller.hang_up();
        }
        crib.store.set(Health::Down);
        crib.desk.is_busy.send_replace(false);
        assert_eq!(tokio::time::timeout(SECOND, result(caller)).await, Ok(1));

        pass(600 * SECOND).await;
        crib.store.set(Health::Up);
        pass(2 * SECOND).await;
        assert_eq!(crib.statuses().await, [Status::Ok]);
        if has_left {
            assert_eq!(result(crib.send()).await, 1);
        }
        assert_ne!(pending(crib.send()).await, id);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_has_started_is_never_said_not_to_have_run() {
    let crib = Crib::new();
    let (_caller, id) = crib.hold().await;
    crib.desk.is_busy.send_replace(true);
    crib.decide(&id, AllowOnce).await;
    let retry = crib.send();
    settle().await;
    crib.store.set(Health::Down);
    assert_eq!(retry.reply().await, Err(CallError::Pending { approval: id, running: true }));
}
