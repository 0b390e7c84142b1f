//! What an approval is bound to, and how it ends.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::Instant;
use toolcrib_engine::Decision::{AllowAlways, AllowOnce, AllowTool, Deny};
use toolcrib_engine::{CallError, ResolveError, State, Status, now_ms};
use toolcrib_policy::Outcome;

use crate::fixture::{Crib, HOUR_MS, Policy, pending, refusal, result, settle, verdict};

#[tokio::test(start_paused = true)]
async fn a_request_is_held_for_45_seconds_and_its_repeat_continues_at_once_on_a_decision() {
    let (crib, start) = (Crib::new(), Instant::now());
    let id = pending(crib.send()).await;
    assert_eq!(start.elapsed(), Duration::from_secs(45));

    let (repeat, joined) = crib.hold().await;
    assert_eq!((&joined, crib.runs()), (&id, 0));
    crib.decide(&id, AllowOnce).await;
    assert_eq!(crib.runs(), 1);
    assert_eq!(result(repeat).await, 1);
    assert_eq!(crib.statuses().await, [Status::Ok]);
    assert_ne!(pending(crib.send()).await, id);
}

#[tokio::test(start_paused = true)]
async fn an_approval_is_bound_to_the_client_the_definition_and_the_exact_arguments() {
    let crib = Crib::new();
    let arguments = r#"{"to":"a","n":9007199254740993}"#;
    let id = pending(crib.call("ada", "desk.send", arguments)).await;
    crib.decide(&id, AllowOnce).await;

    assert_ne!(pending(crib.call("bob", "desk.send", arguments)).await, id);
    let rounded = r#"{"to":"a","n":9007199254740992}"#;
    assert_ne!(pending(crib.call("ada", "desk.send", rounded)).await, id);
    crib.publish(&Policy { description: "Also deletes.", ..Policy::default() });
    assert_ne!(pending(crib.call("ada", "desk.send", arguments)).await, id);

    crib.publish(&Policy::default());
    let respelt = r#"{ "n": 9007199254740993, "to": "\u0061" }"#;
    assert_eq!(result(crib.call("ada", "desk__send", respelt)).await, 1);
}

#[tokio::test(start_paused = true)]
async fn nobody_is_asked_about_a_call_that_cannot_work_or_cannot_be_reviewed() {
    let crib = Crib::new();
    let invalid = refusal(crib.call("ada", "desk.send", r#"{"to":5}"#)).await;
    assert_eq!(invalid, r#"Invalid arguments: arguments/to is not of type "string""#);
    let large = format!(r#"{{"to":"{}"}}"#, "x".repeat(1 << 20));
    assert!(refusal(crib.call("ada", "desk.send", &large)).await.contains("too large to review"));
    assert!(crib.store.tables.lock().approvals.is_empty());
    assert_eq!(crib.statuses().await, [Status::Refused; 2]);
}

#[tokio::test(start_paused = true)]
async fn concurrent_duplicates_share_one_approval_one_run_and_one_record() {
    let crib = Crib::new();
    let duplicates: Vec<_> = (0..20).map(|_| crib.send()).collect();
    let (_, id) = crib.hold().await;
    crib.decide(&id, AllowOnce).await;
    for duplicate in duplicates {
        assert_eq!(result(duplicate).await, 1);
    }
    assert_eq!((crib.runs(), crib.statuses().await), (1, vec![Status::Ok]));
}

#[tokio::test(start_paused = true)]
async fn of_two_concurrent_decisions_the_first_wins() {
    let crib = Crib::new();
    let (caller, id) = crib.hold().await;
    let resolve = |decision| crib.gate.approvals().resolve(&id, verdict(decision));
    let (denied, allowed) = tokio::join!(biased; resolve(Deny), resolve(AllowAlways));
    assert_eq!(denied.unwrap().state, State::Denied);
    assert!(matches!(allowed, Err(ResolveError::Settled(_))));
    assert_eq!(refusal(caller).await, "A person denied this call, and it did not run.");
    assert!(crib.store.tables.lock().standing.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_grant_or_rule_that_changes_during_the_hold_ends_it() {
    let blocked = Policy { rule: Some(Outcome::Block), ..Policy::default() };
    let revoked = Policy { is_revoked: true, ..Policy::default() };
    for (policy, told) in [(blocked, "rule 1 says block"), (revoked, "Unknown tool: desk.send")] {
        let crib = Crib::new();
        let (caller, _) = crib.hold().await;
        crib.publish(&policy);
        assert!(refusal(caller).await.ends_with(told));
        assert_eq!(crib.approvals_in(State::Withdrawn).len(), 1);
        assert_eq!((crib.runs(), crib.statuses().await), (0, vec![Status::Refused]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_goes_during_the_last_look_at_the_file_stops_an_allowed_call() {
    let crib = Crib::new();
    *crib.desk.basis.lock() = Some("first".to_owned());
    let (caller, id) = crib.hold().await;
    crib.desk.is_busy.send_replace(true);
    crib.decide(&id, AllowOnce).await;
    crib.publish(&Policy { is_revoked: true, ..Policy::default() });
    crib.desk.is_busy.send_replace(false);
    assert_eq!(refusal(caller).await, "Unknown tool: desk.send");
    assert_eq!(crib.runs(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_changed_after_its_diff_was_shown_is_asked_about_anew() {
    let crib = Crib::new();
    *crib.desk.basis.lock() = Some("first".to_owned());
    let (caller, id) = crib.hold().await;
    *crib.desk.basis.lock() = Some("second".to_owned());
    crib.decide(&id, AllowOnce).await;
    assert_ne!(pending(caller).await, id);
    assert_eq!((crib.runs(), crib.statuses().await), (0, vec![Status::Refused, Status::Pending]));
}

#[tokio::test(start_paused = true)]
async fn an_approval_expires_60_minutes_after_it_was_asked_for() {
    let (crib, before) = (Crib::new(), now_ms());
    pending(crib.send()).await;
    let asked = crib.approvals_in(State::Pending)[0].expires_at_ms - 60 * 60_000;
    assert!((before..=now_ms()).contains(&asked));
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_approval_expires_as_a_denial_which_the_retry_hears_once() {
    let crib = Crib::new();
    let id = pending(crib.send()).await;
    crib.store.age(HOUR_MS);
    let late = crib.gate.approvals().resolve(&id, verdict(AllowOnce)).await;
    assert!(matches!(late, Err(ResolveError::Settled(it)) if it.state == State::Expired));
    assert!(refusal(crib.send()).await.contains("counts as denied"));
    assert_eq!(crib.statuses().await, [Status::Denied]);
    assert_ne!(pending(crib.send()).await, id);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_reached_no_tool_keeps_its_approval_but_does_not_prolong_it() {
    let crib = Crib::new();
    let id = pending(crib.send()).await;
    crib.decide(&id, AllowOnce).await;
    crib.desk.is_unreachable.store(true, Ordering::Relaxed);
    crib.store.age(HOUR_MS / 2);
    assert!(refusal(crib.send()).await.contains("did not run"));
    assert_eq!(crib.approvals_in(State::Allowed).len(), 1);

    crib.desk.is_unreachable.store(false, Ordering::Relaxed);
    crib.store.age(HOUR_MS / 2);
    assert_ne!(pending(crib.send()).await, id);
    assert_eq!(crib.runs(), 0);
}

#[tokio::test(start_paused = true)]
async fn allow_tool_covers_held_and_later_calls_of_that_client_for_its_time() {
    let crib = Crib::new();
    let (first, id) = crib.hold().await;
    let other = |client| crib.call(client, "desk.send", r#"{"to":"b"}"#);
    let held = other("ada");
    settle().await;
    crib.decide(&id, AllowTool).await;
    assert_eq!(result(first).await + result(held).await, 3);
    assert_eq!(result(other("ada")).await, 3);
    let records = crib.records().await;
    assert!(records.iter().all(|it| it.approved_by.as_deref() == Some("olga")), "{records:?}");

    pending(other("bob")).await;
    crib.store.age(HOUR_MS / 6);
    pending(other("ada")).await;
    assert_eq!(crib.runs(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_call_cut_off_by_a_crash_is_unknown_and_not_run_again() {
    let crib = Crib::new();
    let (_caller, id) = crib.hold().await;
    crib.desk.is_busy.send_replace(true);
    crib.decide(&id, AllowOnce).await;
    let still_running = Err(CallError::Pending { approval: id.clone(), running: true });
    assert_eq!(crib.send().reply().await, still_running);

    let crib = crib.after_crash().await;
    crib.desk.is_busy.send_replace(false);
    assert_eq!(crib.statuses().await, [Status::Unknown]);
    assert!(refusal(crib.send()).await.starts_with("Outcome unknown"));
    assert_ne!(pending(crib.send()).await, id);
    assert_eq!(crib.runs(), 1);
}
