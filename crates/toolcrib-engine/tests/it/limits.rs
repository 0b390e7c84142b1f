use std::time::Duration;

use tokio::time::sleep;
use toolcrib_engine::{Decision, State, Status};
use toolcrib_policy::{LimitSpec, Outcome, Per};

use crate::fixture::{Policy, TestGate, pending, refusal, result};

fn limit(calls: u32, seconds: u32) -> LimitSpec {
    LimitSpec { tools: None, clients: None, calls, seconds, per: Per::Subject }
}

fn limited(limits: impl Into<Vec<LimitSpec>>) -> Policy {
    Policy { limits: limits.into(), ..Policy::default() }
}

/// How many of ten reads in a row get through.
async fn passing(test: &TestGate, caller: &str) -> usize {
    let before = test.runs();
    for _ in 0..10 {
        drop(test.call(caller, "mail.read", "{}").reply().await);
    }
    test.runs() - before
}

#[tokio::test(start_paused = true)]
async fn a_refusal_says_when_to_try_again_and_is_right_about_it() {
    let test = TestGate::with(&limited([limit(3, 60)]));
    assert_eq!(passing(&test, "ada").await, 3);
    assert_eq!(
        test.read().await.unwrap_err().to_string(),
        "Rate limit reached, and this call did not run: limit 1 allows 3 calls in 60 s. \
         Try again in 20 s."
    );
    let record = test.records().await.pop().unwrap();
    assert_eq!((record.outcome, record.status), (Outcome::Block, Status::Refused));
    assert!(record.reasons.last().unwrap().contains("limit 1"));

    sleep(Duration::from_secs(19)).await;
    assert!(test.read().await.unwrap_err().to_string().ends_with("in 1 s."));
    sleep(Duration::from_secs(1)).await;
    assert_eq!(passing(&test, "ada").await, 1);
    sleep(Duration::from_hours(1)).await;
    assert_eq!(passing(&test, "ada").await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_looser_limit_on_the_same_calls_does_not_refill_a_stricter_one() {
    let test = TestGate::with(&limited([limit(2, 60), limit(100, 60)]));
    assert_eq!(passing(&test, "ada").await, 2);
    sleep(Duration::from_secs(30)).await;
    assert_eq!(passing(&test, "ada").await, 1);
    sleep(Duration::from_secs(30)).await;
    assert_eq!(passing(&test, "ada").await, 1);
}

#[tokio::test(start_paused = true)]
async fn an_allowance_is_a_subjects_a_clients_or_everybodys() {
    for (per, expected) in
        [(Per::Subject, [2, 2, 2]), (Per::Client, [2, 0, 2]), (Per::Gateway, [2, 0, 0])]
    {
        let test = TestGate::with(&limited([LimitSpec { per, ..limit(2, 60) }]));
        for (caller, calls) in ["ada/ana", "ada/bo", "bob/ana"].into_iter().zip(expected) {
            assert_eq!(passing(&test, caller).await, calls, "{per:?}, {caller}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_counts_only_the_tools_and_clients_that_it_names() {
    let only = |name: &str| Some(vec![name.to_owned()]);
    let test = TestGate::with(&limited([
        LimitSpec { tools: only("mail.send"), ..limit(1, 60) },
        LimitSpec { tools: only("mail.*"), clients: only("b*"), ..limit(2, 60) },
    ]));
    assert_eq!((passing(&test, "ada").await, passing(&test, "bob").await), (10, 2));
}

#[tokio::test(start_paused = true)]
async fn a_refused_call_counts_towards_no_limit_and_hears_of_the_longest_wait() {
    let test = TestGate::with(&limited([limit(2, 1), limit(4, 4000)]));
    assert_eq!(passing(&test, "ada").await, 2);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(passing(&test, "ada").await, 2);
    let refusal = test.read().await.unwrap_err().to_string();
    assert!(
        refusal.ends_with("limit 2 allows 4 calls in 4000 s. Try again in 999 s."),
        "{refusal}"
    );
}

#[tokio::test(start_paused = true)]
async fn what_was_spent_outlasts_an_edit() {
    let test = TestGate::with(&limited([limit(2, 60)]));
    assert_eq!(passing(&test, "ada").await, 2);
    test.publish(&limited([limit(100, 1), limit(2, 60)]));
    assert_eq!(passing(&test, "ada").await, 0);
    test.publish(&limited([limit(5, 60)]));
    assert_eq!(passing(&test, "ada").await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_a_person_counts_once() {
    let test = TestGate::with(&limited([limit(1, 100_000)]));
    let id = pending(test.send()).await;
    assert_eq!(pending(test.send()).await, id);
    assert!(refusal(test.call("ada", "mail.send", r#"{"to":"x"}"#)).await.contains("Rate limit"));
    assert_eq!(test.approvals_in(State::Pending).len(), 1);

    test.decide(&id, Decision::AllowAlways).await;
    assert_eq!(result(test.send()).await, 1);
    assert!(refusal(test.send()).await.contains("Rate limit"));
}
