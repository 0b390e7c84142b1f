//! Several people behind one client.

use toolcrib_engine::{ApprovalSettings, Decision, ResolveError};

use crate::fixture::{Caller, Policy, TestGate, pending, resolution, result};

fn send(test: &TestGate, caller: &str) -> Caller {
    test.call(caller, "mail.send", "{}")
}

fn no_self_approval() -> Policy {
    let approvals = ApprovalSettings { self_approval: false, ..ApprovalSettings::default() };
    Policy { approvals, ..Policy::default() }
}

#[tokio::test(start_paused = true)]
async fn no_kind_of_approval_serves_another_subject() {
    for decision in [Decision::AllowOnce, Decision::AllowAlways, Decision::AllowTool] {
        let test = TestGate::new();
        let id = pending(send(&test, "ada/ana")).await;
        test.decide(&id, decision).await;
        for other in ["ada/bo", "ada", "bob/ana"] {
            assert_ne!(pending(send(&test, other)).await, id);
        }
        assert_eq!(result(send(&test, "ada/ana")).await, 1);
        let records = test.records().await;
        let subjects: Vec<_> = records.iter().map(|record| record.subject.as_deref()).collect();
        assert_eq!(subjects, [Some("ana"), Some("bo"), None, Some("ana")]);
    }
}

#[tokio::test(start_paused = true)]
async fn people_can_be_kept_from_allowing_their_own_calls_but_not_from_denying_them() {
    let test = TestGate::with(&no_self_approval());
    let (own, others) =
        (pending(send(&test, "ada/Olga")).await, pending(send(&test, "ada/ana")).await);
    for decision in [Decision::AllowOnce, Decision::AllowAlways, Decision::AllowTool] {
        let outcome = test.gate.approvals().resolve(&own, resolution(decision)).await;
        assert!(matches!(outcome, Err(ResolveError::OwnCall)), "{outcome:?}");
    }
    test.decide(&own, Decision::Deny).await;
    test.decide(&others, Decision::AllowOnce).await;
    assert_eq!(result(send(&test, "ada/ana")).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_standing_approval_of_ones_own_stops_counting_when_that_is_forbidden() {
    let test = TestGate::new();
    let id = pending(send(&test, "ada/olga")).await;
    test.decide(&id, Decision::AllowAlways).await;
    for run in 1..=2 {
        assert_eq!(result(send(&test, "ada/olga")).await, run);
    }
    test.publish(&no_self_approval());
    assert_ne!(pending(send(&test, "ada/olga")).await, id);
}
