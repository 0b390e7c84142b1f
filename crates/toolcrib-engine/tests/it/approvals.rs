//! What an approval is bound to, and how it ends.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::Instant;
use toolcrib_engine::Decision::{AllowAlways, AllowOnce, AllowTool, Deny};
use toolcrib_engine::{CallError, Record, ResolveError, State, Status, now_ms};
use toolcrib_policy::Outcome;

use crate::fixture::{HOUR_MS, Policy, TestGate, pending, refusal, resolution, result, settle};

#[tokio::test(start_paused = true)]
async fn a_request_is_held_for_45_seconds_and_its_repeat_continues_at_once_on_a_decision() {
    let (test, start) = (TestGate::new(), Instant::now());
    let id = pending(test.send()).await;
    assert_eq!(start.elapsed(), Duration::from_secs(45));

    let (repeat, joined) = test.hold().await;
    assert_eq!((&joined, test.runs()), (&id, 0));
    test.decide(&id, AllowOnce).await;
    assert_eq!(test.runs(), 1);
    assert_eq!(result(repeat).await, 1);
    assert_eq!(test.statuses().await, [Status::Ok]);
    assert_ne!(pending(test.send()).await, id);
}

#[tokio::test(start_paused = true)]
async fn an_approval_is_bound_to_the_client_the_definition_and_the_exact_arguments() {
    let test = TestGate::new();
    let arguments = r#"{"to":"a","n":9007199254740993}"#;
    let id = pending(test.call("ada", "mail.send", arguments)).await;
    test.decide(&id, AllowOnce).await;

    assert_ne!(pending(test.call("bob", "mail.send", arguments)).await, id);
    let rounded = r#"{"to":"a","n":9007199254740992}"#;
    assert_ne!(pending(test.call("ada", "mail.send", rounded)).await, id);
    test.publish(&Policy { description: "Also deletes.", ..Policy::default() });
    assert_ne!(pending(test.call("ada", "mail.send", arguments)).await, id);

    test.publish(&Policy::default());
    let respelt = r#"{ "n": 9007199254740993, "to": "\u0061" }"#;
    assert_eq!(result(test.call("ada", "mail__send", respelt)).await, 1);
}

#[tokio::test(start_paused = true)]
async fn nobody_is_asked_about_a_call_that_cannot_work_or_cannot_be_reviewed() {
    let test = TestGate::new();
    let invalid = refusal(test.call("ada", "mail.send", r#"{"to":5}"#)).await;
    assert_eq!(invalid, r#"Invalid arguments: arguments/to is not of type "string""#);
    let large = format!(r#"{{"to":"{}"}}"#, "x".repeat(1 << 20));
    assert!(refusal(test.call("ada", "mail.send", &large)).await.contains("too large to review"));
    assert!(test.store.tables.lock().approvals.is_empty());
    assert_eq!(test.statuses().await, [Status::Refused; 2]);
}

#[tokio::test(start_paused = true)]
async fn concurrent_duplicates_share_one_approval_one_run_and_one_record() {
    let test = TestGate::new();
    let duplicates: Vec<_> = (0..20).map(|_| test.send()).collect();
    let (_, id) = test.hold().await;
    test.decide(&id, AllowOnce).await;
    for duplicate in duplicates {
        assert_eq!(result(duplicate).await, 1);
    }
    assert_eq!((test.runs(), test.statuses().await), (1, vec![Status::Ok]));
}

#[tokio::test(start_paused = true)]
async fn of_two_concurrent_decisions_the_first_wins() {
    let test = TestGate::new();
    let (caller, id) = test.hold().await;
    let resolve = |decision| test.gate.approvals().resolve(&id, resolution(decision));
    let (denied, allowed) = tokio::join!(biased; resolve(Deny), resolve(AllowAlways));
    assert_eq!(denied.unwrap().state, State::Denied);
    assert!(matches!(allowed, Err(ResolveError::Settled(_))));
    assert_eq!(refusal(caller).await, "A person denied this call, and it did not run.");
    assert!(test.store.tables.lock().standing.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_grant_or_rule_that_changes_during_the_hold_ends_it() {
    let blocked = Policy { rule: Some(Outcome::Block), ..Policy::default() };
    let revoked = Policy { is_revoked: true, ..Policy::default() };
    for (policy, told) in [(blocked, "rule 1 says block"), (revoked, "Unknown tool: mail.send")] {
        let test = TestGate::new();
        let (caller, _) = test.hold().await;
        test.publish(&policy);
        assert!(refusal(caller).await.ends_with(told));
        assert_eq!(test.approvals_in(State::Withdrawn).len(), 1);
        assert_eq!((test.runs(), test.statuses().await), (0, vec![Status::Refused]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_goes_during_the_last_look_at_the_file_stops_an_allowed_call() {
    let test = TestGate::new();
    *test.source.basis.lock() = Some("first".to_owned());
    let (caller, id) = test.hold().await;
    test.source.is_busy.send_replace(true);
    test.decide(&id, AllowOnce).await;
    test.publish(&Policy { is_revoked: true, ..Policy::default() });
    test.source.is_busy.send_replace(false);
    assert_eq!(refusal(caller).await, "Unknown tool: mail.send");
    assert_eq!(test.runs(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_changed_after_its_diff_was_shown_is_asked_about_anew() {
    let test = TestGate::new();
    *test.source.basis.lock() = Some("first".to_owned());
    let (caller, id) = test.hold().await;
    *test.source.basis.lock() = Some("second".to_owned());
    test.decide(&id, AllowOnce).await;
    assert_ne!(pending(caller).await, id);
    assert_eq!((test.runs(), test.statuses().await), (0, vec![Status::Refused, Status::Pending]));
    let why = format!("approval {id} was withdrawn: the file changed after the diff was shown");
    assert!(test.approvals_in(State::Pending)[0].record.reasons.contains(&why));
}

#[tokio::test(start_paused = true)]
async fn an_approval_expires_60_minutes_after_it_was_asked_for() {
    let (test, before) = (TestGate::new(), now_ms());
    pending(test.send()).await;
    let asked = test.approvals_in(State::Pending)[0].expires_at_ms - 60 * 60_000;
    assert!((before..=now_ms()).contains(&asked));
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_approval_expires_as_a_denial_which_the_retry_hears_once() {
    let test = TestGate::new();
    let id = pending(test.send()).await;
    test.store.age(HOUR_MS);
    let late = test.gate.approvals().resolve(&id, resolution(AllowOnce)).await;
    assert!(matches!(late, Err(ResolveError::Settled(settled)) if settled.state == State::Expired));
    assert!(refusal(test.send()).await.contains("counts as denied"));
    assert_eq!(test.statuses().await, [Status::Denied]);
    assert_ne!(pending(test.send()).await, id);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_reached_no_tool_keeps_its_approval_but_does_not_prolong_it() {
    let test = TestGate::new();
    let id = pending(test.send()).await;
    test.decide(&id, AllowOnce).await;
    test.source.is_unreachable.store(true, Ordering::Relaxed);
    test.store.age(HOUR_MS / 2);
    assert!(refusal(test.send()).await.contains("did not run"));
    assert_eq!(test.approvals_in(State::Allowed).len(), 1);

    test.source.is_unreachable.store(false, Ordering::Relaxed);
    test.store.age(HOUR_MS / 2);
    assert_ne!(pending(test.send()).await, id);
    assert_eq!(test.runs(), 0);
}

#[tokio::test(start_paused = true)]
async fn allow_tool_covers_held_and_later_calls_of_that_client_for_its_time() {
    let test = TestGate::new();
    let (first, id) = test.hold().await;
    let other = |client| test.call(client, "mail.send", r#"{"to":"b"}"#);
    let held = other("ada");
    settle().await;
    test.decide(&id, AllowTool).await;
    assert_eq!(result(first).await + result(held).await, 3);
    assert_eq!(result(other("ada")).await, 3);
    let records = test.records().await;
    let is_by_olga = |record: &Record| record.approved_by.as_deref() == Some("olga");
    assert!(records.iter().all(is_by_olga), "{records:?}");

    pending(other("bob")).await;
    test.store.age(HOUR_MS / 6);
    pending(other("ada")).await;
    assert_eq!(test.runs(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_call_cut_off_by_a_crash_is_unknown_and_not_run_again() {
    let test = TestGate::new();
    let (_caller, id) = test.hold().await;
    test.source.is_busy.send_replace(true);
    test.decide(&id, AllowOnce).await;
    let still_running = Err(CallError::Pending { approval: id.clone(), running: true });
    assert_eq!(test.send().reply().await, still_running);

    let test = test.after_crash().await;
    test.source.is_busy.send_replace(false);
    assert_eq!(test.statuses().await, [Status::Unknown]);
    assert!(refusal(test.send()).await.starts_with("Outcome unknown"));
    assert_ne!(pending(test.send()).await, id);
    assert_eq!(test.runs(), 1);
}
