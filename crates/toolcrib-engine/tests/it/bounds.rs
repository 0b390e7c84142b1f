//! The sizes and times that the gate holds every call to, whatever the config says of rates.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::broadcast::error::TryRecvError;
use tokio::time::Instant;
use toolcrib_engine::{Event, Mask, Request};
use toolcrib_json::Json;
use toolcrib_policy::Outcome;

use crate::fixture::{Policy, TestGate, pending, refusal, result};

fn arguments_of(size: usize) -> String {
    format!(r#"{{"to":"{}"}}"#, "x".repeat(size - r#"{"to":""}"#.len()))
}

#[tokio::test(start_paused = true)]
async fn a_call_may_run_for_300_seconds() {
    let (test, start) = (TestGate::new(), Instant::now());
    test.source.is_busy.send_replace(true);
    let failure = test.read().await.unwrap_err().to_string();
    assert!(failure.contains("it took longer than its timeout_seconds (300)"), "{failure}");
    assert_eq!(start.elapsed(), Duration::from_mins(5));
}

#[tokio::test(start_paused = true)]
async fn a_person_is_asked_about_arguments_of_up_to_1_mib() {
    let test = TestGate::new();
    let send = |size| test.call("ada", "mail.send", &arguments_of(size));
    pending(send(1 << 20)).await;
    assert!(refusal(send((1 << 20) + 1)).await.contains("over 1 MiB, too large to review"));
}

#[test]
fn a_slow_condition_or_one_on_large_arguments_leaves_the_serving_thread_free() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime
        .enable_time()
        .max_blocking_threads(1)
        .build()
        .unwrap()
        .block_on(judge_beside_a_busy_thread());
}

async fn judge_beside_a_busy_thread() {
    let when = Some("!args.to.all(a, args.few.all(b, a == b))".to_owned());
    let test = TestGate::with(&Policy { rule: Some(Outcome::Block), when, ..Policy::default() });
    for (count, size, has_yielded) in [(1, 4096, false), (1, 4097, true), (150, 4096, true)] {
        let start = format!(r#"{{"few":[{0}0],"to":[{0}1]"#, "0,".repeat(count));
        let arguments = Json::parse(format!("{start:0$}}}", size - 1)).unwrap();
        let request = Request::new("ada", "mail.send", arguments);
        // The only other thread is kept busy, so nothing that is sent there can end.
        let (release, released) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || released.recv());
        let mut explained = Box::pin(test.gate.explain(&request));
        let at_once = (&mut explained).now_or_never();
        assert_eq!(at_once.is_none(), has_yielded);
        drop(release);
        let explained = if let Some(done) = at_once { done } else { explained.await };
        assert_eq!(explained.unwrap().0.outcome, Outcome::Block);
    }
}

#[tokio::test(start_paused = true)]
async fn a_record_keeps_4096_bytes_of_arguments_and_256_of_a_name() {
    let test = TestGate::new();
    for size in [4096, 4097] {
        result(test.call("ada", "mail.read", &arguments_of(size))).await;
    }
    refusal(test.call("ada", &"x".repeat(257), "{}")).await;
    let [whole, cut, unknown] = &test.records().await[..] else { panic!("not three records") };
    assert_eq!((whole.arguments.as_str(), &whole.arguments_digest), (&*arguments_of(4096), &None));
    assert_eq!(cut.arguments.text().as_deref(), arguments_of(4097).get(..4096));
    assert!(cut.arguments_digest.is_some());
    assert_eq!(unknown.tool, "x".repeat(256));
}

#[tokio::test(start_paused = true)]
async fn a_record_keeps_1024_bytes_of_why_a_request_was_turned_away() {
    let test = TestGate::new();
    let request = Request::new("ada", "prompts/get", Json::EMPTY_OBJECT);
    test.gate.record_refusal(&request, &"x".repeat(1025)).await;
    assert_eq!(test.records().await[0].reasons, ["x".repeat(1024)]);
}

#[tokio::test(start_paused = true)]
async fn a_caller_is_told_of_5_faults_in_its_arguments() {
    let told = refusal(TestGate::new().call("ada", "mail.send", r#"{"cc":[0,1,2,3,4,5]}"#)).await;
    assert_eq!(told.matches("arguments/cc/").count(), 5, "{told}");
}

#[tokio::test]
async fn a_listener_is_told_when_it_is_more_than_1024_events_behind() {
    let test = TestGate::new();
    let mut events = test.gate.events();
    (0..=1024).for_each(|_| test.gate.relay(Event::Recorded));
    assert_eq!(events.try_recv().unwrap_err(), TryRecvError::Lagged(1));
}

#[test]
fn a_credential_is_masked_from_8_characters_on() {
    let mask = Mask::new(["ééééééé", "12345678"]).unwrap();
    assert_eq!(mask.text("ééééééé 12345678"), "ééééééé [masked]");
}
