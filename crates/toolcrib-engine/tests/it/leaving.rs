//! A caller who hangs up or cancels, at each moment of a held call.

use std::time::Duration;

use tokio::time::sleep;
use toolcrib_engine::Decision::{AllowOnce, AllowTool, Deny};
use toolcrib_engine::{Event, State, Status};
use toolcrib_policy::Outcome;

use crate::fixture::{Caller, HOUR_MS, Policy, TestGate, pending, refusal, result, settle};
use crate::store::Health;

const WAYS: [fn(&Caller); 2] = [Caller::hang_up, Caller::cancel];

#[tokio::test(start_paused = true)]
async fn people_hear_of_an_approval_whose_caller_left_while_it_was_stored() {
    let test = TestGate::new();
    let mut events = test.gate.events();
    test.store.set(Health::Stalled);
    let (caller, id) = test.hold().await;
    caller.cancel();
    settle().await;
    assert!(events.is_empty());
    test.store.set(Health::Up);
    settle().await;
    assert!(matches!(events.try_recv(), Ok(Event::ApprovalRequested(new)) if new.id == id));
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_caller_left_before_the_decision_runs_only_for_the_retry() {
    for leave in WAYS {
        let test = TestGate::new();
        let (caller, id) = test.hold().await;
        leave(&caller);
        test.decide(&id, AllowOnce).await;
        sleep(Duration::from_mins(1)).await;
        assert_eq!(test.runs(), 0);
        assert_eq!(result(test.send()).await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_denial_that_nobody_heard_is_given_to_the_retry() {
    for leave in WAYS {
        let test = TestGate::new();
        let (caller, id) = test.hold().await;
        leave(&caller);
        test.decide(&id, Deny).await;
        assert!(refusal(test.send()).await.starts_with("A person denied"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_claimed_runs_to_its_end_and_the_retry_gets_its_result() {
    let moments: [fn(&toolcrib_engine::Approval) -> bool; 3] =
        [|new| new.state == State::Running, |new| new.state == State::Finished, |new| !new.open];
    for (leave, moment) in WAYS.into_iter().flat_map(|leave| moments.map(|moment| (leave, moment)))
    {
        let test = TestGate::new();
        let (caller, id) = test.hold().await;
        test.store.tables.lock().stall_at = Some(moment);
        test.decide(&id, AllowOnce).await;
        leave(&caller);
        settle().await;
        test.store.set(Health::Up);
        settle().await;
        assert_eq!((test.runs(), test.statuses().await), (1, vec![Status::Ok]));
        assert_eq!(result(test.send()).await, 1);
        assert_ne!(pending(test.send()).await, id);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_allow_rule_runs_a_held_call_for_its_retry_and_not_for_the_caller_who_left() {
    let test = TestGate::new();
    let ((gone, _), (retry, _)) = (test.hold().await, test.hold().await);
    gone.hang_up();
    test.publish(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    assert_eq!(result(retry).await, 1);
    settle().await;
    assert_eq!(test.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_held_call_does_not_keep_a_standing_approval_that_has_ended() {
    let test = TestGate::new();
    let (_first, id) = test.hold().await;
    let other = || test.call("ada", "mail.send", r#"{"to":"b"}"#);
    let gone = other();
    settle().await;
    gone.hang_up();
    test.decide(&id, AllowTool).await;
    test.store.age(HOUR_MS / 2);
    pending(other()).await;
    assert_eq!(test.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn stopping_releases_held_calls_and_waits_for_approved_ones() {
    let test = TestGate::new();
    let (running, id) = test.hold().await;
    let held = test.call("bob", "mail.send", "{}");
    settle().await;
    test.source.is_busy.send_replace(true);
    test.decide(&id, AllowOnce).await;
    running.cancel();

    test.gate.approvals().release_held();
    let soon = Duration::from_millis(10);
    tokio::time::timeout(soon, pending(held)).await.unwrap();
    assert!(tokio::time::timeout(soon, test.gate.drain()).await.is_err());
    test.source.is_busy.send_replace(false);
    test.gate.drain().await;
    assert_eq!(result(test.after_crash().await.send()).await, 1);
}
