//! Several people behind one client.

use toolcrib_engine::{ApprovalSettings, Decision, ResolveError};

use crate::fixture::{Caller, Crib, Policy, pending, result, verdict};

fn send(crib: &Crib, caller: &str) -> Caller {
    crib.call(caller, "desk.send", "{}")
}

fn forbid_self_approval(crib: &Crib) {
    let settings = ApprovalSettings { self_approval: false, ..ApprovalSettings::default() };
    crib.publish(&Policy { approvals: settings, ..Policy::default() });
}

#[tokio::test(start_paused = true)]
async fn no_kind_of_approval_serves_another_subject() {
    for decision in [Decision::AllowOnce, Decision::AllowAlways, Decision::AllowTool] {
        let crib = Crib::new();
        let id = pending(send(&crib, "ada/ana")).await;
        crib.decide(&id, decision).await;
        for other in ["ada/bo", "ada", "bob/ana"] {
            assert_ne!(pending(send(&crib, other)).await, id);
        }
        assert_eq!(result(send(&crib, "ada/ana")).await, 1);
        let subjects: Vec<_> = crib.records().await.into_iter().map(|it| it.subject).collect();
        assert_eq!(
            subjects,
            [Some("ana"), Some("bo"), None, Some("ana")].map(|it| it.map(Into::into))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn people_can_be_kept_from_allowing_their_own_calls_but_not_from_denying_them() {
    let crib = Crib::new();
    forbid_self_approval(&crib);
    let (own, others) =
        (pending(send(&crib, "ada/Olga")).await, pending(send(&crib, "ada/ana")).await);
    for decision in [Decision::AllowOnce, Decision::AllowAlways, Decision::AllowTool] {
        let outcome = crib.gate.approvals().resolve(&own, verdict(decision)).await;
        assert!(matches!(outcome, Err(ResolveError::OwnCall)), "{outcome:?}");
    }
    crib.decide(&own, Decision::Deny).await;
    crib.decide(&others, Decision::AllowOnce).await;
    assert_eq!(result(send(&crib, "ada/ana")).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_standing_approval_of_ones_own_stops_counting_when_that_is_forbidden() {
    let crib = Crib::new();
    let id = pending(send(&crib, "ada/olga")).await;
    crib.decide(&id, Decision::AllowAlways).await;
    for run in 1..=2 {
        assert_eq!(result(send(&crib, "ada/olga")).await, run);
    }
    forbid_self_approval(&crib);
    assert_ne!(pending(send(&crib, "ada/olga")).await, id);
}
