use serde_json::json;
use toolcrib_workflow::{NodeStatus, RunError, RunErrorKind, Sandbox};

use crate::support::*;

/// Runs `text` beside a harmless workflow, and checks that the pool serves afterwards too.
async fn failure_of(text: &str, limits: serde_json::Value) -> RunError {
    let (sandbox, tools) = (sandbox(), Tools::default());
    let bad = script(text, &json!({"limits": limits}));
    let good = plain_script("return { a: 1 }");
    let (bad, beside) = tokio::join!(
        sandbox.run(&bad, no_arguments(), &tools),
        sandbox.run(&good, no_arguments(), &tools)
    );
    assert_eq!(beside.unwrap().as_str(), r#"{"a":1}"#);
    assert_eq!(sandbox.run(&good, no_arguments(), &tools).await.unwrap().as_str(), r#"{"a":1}"#);
    bad.unwrap_err()
}

#[tokio::test]
async fn endless_work_runs_out_of_time() {
    for text in [
        "for (;;) try { for (;;); } catch {}",
        "for (;;) await 1",
        "new Array(2 ** 32 - 1).join('')",
        "/(a+)+$/.test('a'.repeat(99) + '!')",
        "await new Promise((done) => setTimeout(done, 1e300))",
    ] {
        let error = failure_of(text, json!({"timeoutMs": 1000})).await;
        assert_eq!(error.message, "the workflow ran out of time (1 s)", "{text}");
        assert_eq!(error.node.as_deref(), Some("n"), "{text}");
    }
}

#[tokio::test]
async fn a_timeout_names_the_loop_that_ran_or_no_line() {
    for (text, line) in [
        ("const a = 1;\nconst b = 2;\nwhile (true) {}", Some(3)),
        ("console.log('a');\n\nwhile (true) {}", Some(3)),
        ("for (const a of [1]) String(a);\nString(2);\nfor (;;) {\n  String(3);\n}", Some(3)),
        ("String(1);\nfor (let a = 0; a < 9; a++);\nwhile (true) {}", None),
        ("const f = (n) => n && f(n - 1) + f(n - 1);\nf(99);\nfor (const a of []);", None),
        ("/(a+)+$/.test('a'.repeat(99) + '!');\nfor (const a of []);", None),
    ] {
        assert_eq!(failure_of(text, json!({"timeoutMs": 1000})).await.line, line, "{text}");
    }
}

#[tokio::test]
async fn runaway_allocation_runs_out_of_memory() {
    for text in [
        "const a = []; for (;;) a.push('x'.repeat(9999) + a.length)",
        "let a; for (;;) a = { a }",
        "globalThis.a = null; for (;;) a = [a]",
        "new ArrayBuffer(1e9)",
    ] {
        let error = failure_of(text, json!({"memoryMiB": 16})).await;
        assert_eq!(error.message, "the workflow ran out of memory (16 MiB)", "{text}");
    }
}

#[tokio::test]
async fn runaway_recursion_names_its_line() {
    let error = failure_of("\nconst f = () => 1 + f(); f()", json!({})).await;
    assert_eq!(
        error.to_string(),
        r#"node "n", line 2: RangeError: Maximum call stack size exceeded"#
    );
}

#[tokio::test]
async fn a_promise_that_cannot_settle_fails_at_once() {
    let error = failure_of("await new Promise(() => {})", json!({})).await;
    assert_eq!(error.to_string(), r#"node "n": it waits for a promise that nothing can settle"#);
}

#[tokio::test]
async fn a_large_result_is_refused() {
    for size in [4 << 20, 17 << 20] {
        let text = format!("return {{ a: 'x'.repeat({size}) }}");
        let error = failure_of(&text, json!({"memoryMiB": 256})).await;
        assert_eq!(error.kind, RunErrorKind::TooLarge, "{error}");
    }
}

#[tokio::test]
async fn a_trace_outlives_a_killed_worker() {
    let text = "console.log('before'); new Array(2 ** 32 - 1).join('')";
    let program = script(text, &json!({"limits": {"timeoutMs": 2000}}));
    let trace = sandbox().trace(&program, no_arguments(), &Tools::default()).await;
    assert_eq!(trace.error.unwrap().kind, RunErrorKind::Timeout);
    assert_eq!(trace.nodes[0].status, NodeStatus::Failed);
    assert_eq!(trace.nodes[0].logs[0].text, "before");
}

#[tokio::test]
async fn a_missing_worker_program_is_named() {
    let error = Sandbox::new("no/such/worker", Vec::new()).confinement().await.unwrap_err();
    assert!(error.message.starts_with("cannot start the worker no/such/worker"), "{error}");
}

#[cfg(target_os = "linux")]
mod process {
    use std::fs;

    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
    use toolcrib_json::Json;

    use super::*;

    /// A sandbox whose newest worker leaves its process id in a file.
    struct Watched(Sandbox, tempfile::NamedTempFile);

    impl Watched {
        fn new() -> Self {
            let file = tempfile::NamedTempFile::new().unwrap();
            let arguments =
                ["-c", r#"echo $$ > "$0"; exec "$1""#, file.path().to_str().unwrap(), WORKER];
            Self(Sandbox::new("/bin/sh", arguments.map(Into::into).into()), file)
        }

        fn pid(&self) -> i32 {
            fs::read_to_string(&self.1).unwrap().trim().parse().unwrap()
        }

        fn proc(&self, file: &str) -> String {
            fs::read_to_string(format!("/proc/{}/{file}", self.pid())).unwrap_or_default()
        }

        fn kill(&self) {
            kill_process(Pid::from_raw(self.pid()).unwrap(), Signal::KILL).unwrap();
        }

        /// Blocks until the worker has ended, and leaves the reaping to the pool.
        fn await_exit(&self) {
            let worker = WaitId::Pid(Pid::from_raw(self.pid()).unwrap());
            let _ = waitid(worker, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        }
    }

    fn busy() -> toolcrib_workflow::Program {
        let more = json!({"tools": ["t.t"], "limits": {"timeoutMs": 600_000}});
        script("tools.call('t.t'); for (;;);", &more)
    }

    #[tokio::test]
    async fn a_killed_worker_fails_its_run_and_no_other() {
        let (watched, host, program) = (Watched::new(), Stalled::default(), busy());
        let kill = async {
            host.called(1).await;
            watched.kill();
        };
        let (outcome, ()) = tokio::join!(watched.0.run(&program, no_arguments(), &host), kill);
        assert_eq!(outcome.unwrap_err().kind, RunErrorKind::WorkerLost);

        watched.0.confinement().await.unwrap();
        watched.kill();
        watched.await_exit();
        let after_idle_death = watched.0.run(&plain_script(""), no_arguments(), &host).await;
        assert_eq!(after_idle_death, Ok(Json::EMPTY_OBJECT));
    }

    #[tokio::test]
    async fn dropping_a_run_kills_its_worker() {
        let (watched, host, program) = (Watched::new(), Stalled::default(), busy());
        tokio::select! {
            outcome = watched.0.run(&program, no_arguments(), &host) => panic!("{outcome:?}"),
            () = host.called(1) => {}
        }
        watched.await_exit();
    }

    #[tokio::test]
    async fn a_worker_is_confined_as_far_as_the_kernel_can() {
        let watched = Watched::new();
        let confinement = watched.0.confinement().await.unwrap();
        assert!(confinement.files && confinement.tcp && confinement.udp);
        assert!(watched.proc("limits").contains("1073741824"));
        // The shell in between sets a few variables of its own.
        assert!(!watched.proc("environ").contains("CARGO"));
    }

    #[tokio::test]
    async fn what_a_worker_says_is_not_trusted() {
        let says = |lines: &str| {
            let ready = json!({"ready": {
                "version": env!("CARGO_PKG_VERSION"),
                "confinement": {"Ok": {"files": true, "tcp": true, "udp": true}},
            }});
            let script = format!("echo '{ready}'; read -r start; {lines}; read -r end");
            Sandbox::new("/bin/sh", vec!["-c".into(), script.into()])
        };
        let (program, tools) = (plain_script(""), Tools::default());
        let error = says("echo nonsense").run(&program, no_arguments(), &tools).await.unwrap_err();
        assert_eq!(error.kind, RunErrorKind::WorkerLost);
        let undeclared = r#"echo '{"call":{"id":1,"tool":"t.t","arguments":{}}}'; read -r no; echo '{"finished":{"Ok":1}}'"#;
        let error = says(undeclared).run(&program, no_arguments(), &tools).await.unwrap_err();
        assert_eq!(error.message, "the result is not a record");
        assert!(tools.calls.lock().is_empty());
    }
}
