//! A caller who hangs up or cancels, at each moment of a held call.

use std::time::Duration;

use toolcrib_engine::Decision::{AllowOnce, AllowTool, Deny};
use toolcrib_engine::{Event, State, Status};
use toolcrib_policy::Outcome;

use crate::fixture::{Caller, Crib, HOUR_MS, Policy, pass, pending, refusal, result, settle};
use crate::store::Health;

const WAYS: [fn(&Caller); 2] = [Caller::hang_up, Caller::cancel];

#[tokio::test(start_paused = true)]
async fn people_hear_of_an_approval_whose_caller_left_while_it_was_stored() {
    let crib = Crib::new();
    let mut events = crib.gate.events();
    crib.store.set(Health::Stalled);
    let (caller, id) = crib.hold().await;
    caller.cancel();
    settle().await;
    assert!(events.is_empty());
    crib.store.set(Health::Up);
    settle().await;
    assert!(matches!(events.try_recv(), Ok(Event::ApprovalRequested(it)) if it.id == id));
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_caller_left_before_the_decision_runs_only_for_the_retry() {
    for leave in WAYS {
        let crib = Crib::new();
        let (caller, id) = crib.hold().await;
        leave(&caller);
        crib.decide(&id, AllowOnce).await;
        pass(Duration::from_mins(1)).await;
        assert_eq!(crib.runs(), 0);
        assert_eq!(result(crib.send()).await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_denial_that_nobody_heard_is_given_to_the_retry() {
    for leave in WAYS {
        let crib = Crib::new();
        let (caller, id) = crib.hold().await;
        leave(&caller);
        crib.decide(&id, Deny).await;
        assert!(refusal(crib.send()).await.starts_with("A person denied"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_claimed_runs_to_its_end_and_the_retry_gets_its_result() {
    let moments: [fn(&toolcrib_engine::Approval) -> bool; 3] =
        [|it| it.state == State::Running, |it| it.state == State::Finished, |it| !it.open];
    for (leave, moment) in WAYS.into_iter().flat_map(|leave| moments.map(|it| (leave, it))) {
        let crib = Crib::new();
        let (caller, id) = crib.hold().await;
        crib.store.tables.lock().stall_at = Some(moment);
        crib.decide(&id, AllowOnce).await;
        leave(&caller);
        settle().await;
        crib.store.set(Health::Up);
        settle().await;
        assert_eq!((crib.runs(), crib.statuses().await), (1, vec![Status::Ok]));
        assert_eq!(result(crib.send()).await, 1);
        assert_ne!(pending(crib.send()).await, id);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_allow_rule_runs_a_held_call_for_its_retry_and_not_for_the_caller_who_left() {
    let crib = Crib::new();
    let ((gone, _), (retry, _)) = (crib.hold().await, crib.hold().await);
    gone.hang_up();
    crib.publish(&Policy { rule: Some(Outcome::Allow), ..Policy::default() });
    assert_eq!(result(retry).await, 1);
    settle().await;
    assert_eq!(crib.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_held_call_does_not_keep_a_standing_approval_that_has_ended() {
    let crib = Crib::new();
    let (_first, id) = crib.hold().await;
    let other = || crib.call("ada", "desk.send", r#"{"to":"b"}"#);
    let gone = other();
    settle().await;
    gone.hang_up();
    crib.decide(&id, AllowTool).await;
    crib.store.age(HOUR_MS / 2);
    pending(other()).await;
    assert_eq!(crib.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn stopping_releases_held_calls_and_waits_for_approved_ones() {
    let crib = Crib::new();
    let (running, id) = crib.hold().await;
    let held = crib.call("bob", "desk.send", "{}");
    settle().await;
    crib.desk.is_busy.send_replace(true);
    crib.decide(&id, AllowOnce).await;
    running.cancel();

    crib.gate.approvals().release_held();
    let soon = Duration::from_millis(10);
    tokio::time::timeout(soon, pending(held)).await.unwrap();
    assert!(tokio::time::timeout(soon, crib.gate.drain()).await.is_err());
    crib.desk.is_busy.send_replace(false);
    crib.gate.drain().await;
    assert_eq!(result(crib.after_crash().await.send()).await, 1);
}
