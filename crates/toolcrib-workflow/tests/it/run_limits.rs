//! What passes into and out of a run, and how many runs there may be.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{FutureExt, poll};
use serde_json::json;
use toolcrib_json::Json;
use toolcrib_workflow::{Call, Program, Sandbox};

use crate::support::*;

/// May call `t.t`, and has all the time and memory that there is.
fn roomy(text: &str) -> Program {
    script(text, &json!({"tools": ["t.t"], "limits": {"timeoutMs": 600_000, "memoryMiB": 512}}))
}

fn padded(start: &str, size: usize) -> Json {
    raw(&format!("{start}{}}}", " ".repeat(size - start.len() - 1)))
}

#[tokio::test]
async fn a_run_has_30_seconds_by_default() {
    let program = script("await tools.call('t.t')", &json!({"tools": ["t.t"]}));
    let (sandbox, host, start) = (sandbox(), Stalled::default(), tokio::time::Instant::now());
    let (outcome, ()) = tokio::join!(sandbox.run(&program, no_arguments(), &host), async {
        host.called(1).await;
        tokio::time::pause();
    });
    assert_eq!(outcome.unwrap_err().message, "the workflow ran out of time (30 s)");
    // The worker has another half second to name its node.
    assert_eq!(start.elapsed().as_secs(), 30);
}

#[tokio::test]
async fn a_run_has_64_mib_of_heap_by_default() {
    let taking = |mib: u32| plain_script(&format!("new ArrayBuffer({mib} << 20)"));
    run(&taking(62), "{}").await.unwrap();
    let error = error_of(&taking(64), "{}").await;
    assert_eq!(error.message, "the workflow ran out of memory (64 MiB)");
}

/// The size of a frame depends on the compiler. Half or twice the stack would be out of this range.
#[tokio::test]
async fn a_scripts_stack_holds_about_6000_calls() {
    let text =
        "let depth = 0; const f = () => { depth++; f() }; try { f() } catch {} return { depth }";
    let reached = run(&plain_script(text), "{}").await.unwrap();
    let depth: u32 = reached.get("depth").unwrap().to().unwrap();
    assert!((4500..9000).contains(&depth), "{depth}");
}

#[tokio::test]
async fn a_result_may_be_as_large_as_output_kib() {
    for (limits, kib) in [(json!({}), 4096), (json!({"outputKiB": 1}), 1)] {
        let giving = |size: usize| {
            let text = format!("return {{ a: 'x'.repeat({}) }}", size - r#"{"a":""}"#.len());
            script(&text, &json!({"limits": limits}))
        };
        run(&giving(kib << 10), "{}").await.unwrap();
        assert_eq!(
            error_of(&giving((kib << 10) + 1), "{}").await.message,
            format!("the result has {} bytes, and the limit is {kib} KiB", (kib << 10) + 1)
        );
    }
}

#[tokio::test]
async fn arguments_and_an_inner_result_may_have_16_mib() {
    let (sandbox, program) = (sandbox(), roomy("await tools.call('t.t')"));
    let attempt = async |arguments, result| {
        let tools = Tools::giving("t.t", padded(r#"{"content":[]"#, result));
        let call = Call::new(padded("{", arguments));
        sandbox.run(&program, call, &tools).await.map_err(|error| error.message)
    };
    attempt(16 << 20, 16 << 20).await.unwrap();
    let refusal = attempt((16 << 20) + 1, 99).await.unwrap_err();
    assert_eq!(refusal, "the arguments are larger than 16 MiB");
    assert_eq!(attempt(99, (16 << 20) + 1).await.unwrap_err(), "t.t gave more than 16 MiB");
}

#[tokio::test]
async fn one_request_may_have_17_mib_with_its_envelope() {
    let envelope = r#"{"call":{"id":0,"tool":"t.t","arguments":{"a":""}}}"#.len();
    let tools = Tools::giving("t.t", text_result(""));
    let send = async |size: usize| {
        let text = format!("await tools.call('t.t', {{ a: 'x'.repeat({}) }})", size - envelope);
        sandbox().run(&roomy(&text), no_arguments(), &tools).await
    };
    send(17 << 20).await.unwrap();
    let error = send((17 << 20) + 1).await.unwrap_err();
    assert_eq!(error.message, "the workflow sent a result or request of more than 17 MiB");
}

#[tokio::test]
async fn a_value_may_be_nested_128_deep() {
    let nesting = |depth: u32| {
        let text = format!("let v = 0; for (let i = 0; i < {depth}; i++) v = [v]; return {{ v }}");
        program(&graph(&[code("n", "", "v", &text)], &[]))
    };
    run(&nesting(128), "{}").await.unwrap();
    assert!(error_of(&nesting(129), "{}").await.message.ends_with("is nested too deeply"));
}

#[tokio::test]
async fn an_errors_message_is_cut_at_16_kib() {
    let error = error_of(&roomy("throw new Error('x'.repeat((16 << 10) + 1))"), "{}").await;
    assert_eq!(error.message, "x".repeat(16 << 10));
}

#[tokio::test]
async fn a_run_has_16_requests_going_on_and_32_mib_of_them_waiting() {
    // The last of these is refused, which ends the run.
    let text = "const send = (size) => tools.call('t.t', { a: 'x'.repeat(size - 8) });
        for (let i = 0; i < 17; i++) send(8);
        for (let i = 0; i < 3; i++) send(8 << 20);
        await Promise.race([send((8 << 20) - 17 * 8 - 8), send(8), send(8).catch((e) => { throw new Error('last: ' + e.message) })])";
    let host = Stalled::default();
    let error = sandbox().run(&roomy(text), no_arguments(), &host).await.unwrap_err();
    assert_eq!(error.message, "last: more than 32 MiB of requests are waiting");
    assert_eq!(*host.0.borrow(), 16);
}

#[tokio::test]
async fn a_trace_keeps_8_mib_and_no_line_over_1048576_characters() {
    // The node's input, `{}`, takes two bytes.
    let text = "console.log('x'.repeat((1 << 20) + 1));
        for (let i = 0; i < 7; i++) console.log('x'.repeat(1 << 20));
        console.log('x'.repeat((1 << 20) - 1));
        console.log('x'.repeat((1 << 20) - 2))";
    let trace = sandbox().trace(&roomy(text), no_arguments(), &Tools::default()).await;
    let kept: Vec<_> = trace.nodes[0].logs.iter().map(|line| line.text.len()).collect();
    assert_eq!(kept, [vec![1 << 20; 7], vec![(1 << 20) - 2]].concat());
    assert!(trace.nodes[0].truncated && trace.error.is_none());
}

#[tokio::test]
async fn sixteen_runs_go_on_at_once_8_more_at_each_depth_and_1024_wait() {
    let (program, host) = (roomy("await tools.call('t.t')"), Stalled::default());
    for (depth, at_once) in [(0, 16), (1, 8), (2, 8), (3, 8)] {
        let sandbox = sandbox();
        let start = || sandbox.run(&program, Call { depth, ..no_arguments() }, &host).boxed();
        let mut runs: Vec<_> = (0..at_once + 1024).map(|_| start()).collect();
        for run in &mut runs {
            tokio::task::yield_now().await;
            assert!(poll!(run).is_pending());
        }
        let error = start().await.unwrap_err();
        assert_eq!(error.message, "too many workflows are running: try again later");
        tokio::select! {
            _ = join_all(runs) => panic!("a stalled run has ended"),
            () = host.called(at_once) => {}
        }
        host.0.send_replace(0);
    }
}

#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn a_worker_has_10_seconds_to_start() {
    let (mute, start) = (Sandbox::new("/bin/cat", Vec::new()), tokio::time::Instant::now());
    let error = mute.confinement().await.unwrap_err();
    assert_eq!(error.message, "cannot start the worker /bin/cat: it did not answer");
    assert_eq!(start.elapsed(), Duration::from_secs(10));
}
