//! Scripts that go wrong, in the gateway's own worker processes.

use super::*;

#[tokio::test]
async fn each_failure_ends_in_a_clear_error_while_another_call_carries_on() {
    let (gateway, upstream, agent) = with_upstream("").await;
    let mut patient = calling(&["up.wait"]);
    patient["limits"] = json!({"timeoutMs": 600_000});
    save(&gateway, "patient", patient).await;
    upstream.hold("wait");
    let brief = json!({"timeoutMs": 2000});
    let failures = async {
        upstream.received("tools/call", 1).await;
        for (code, limits, cause) in [
            ("for (;;);", &brief, "ran out of time (2 s)"),
            ("new Array(2 ** 32 - 1).join('')", &brief, "ran out of time (2 s)"),
            (
                "for (const a = []; ; ) a.push(new ArrayBuffer(1 << 20))",
                &json!({}),
                "ran out of memory (64 MiB)",
            ),
            ("const f = () => 1 + f(); f()", &json!({}), "Maximum call stack size exceeded"),
            ("await new Promise(() => {})", &json!({}), "a promise that nothing can settle"),
            ("return { a: 'x'.repeat(4 << 20) }", &json!({}), "the limit is 4096 KiB"),
            ("\n\nnull.x", &json!({}), r#"node "n", line 3: TypeError"#),
        ] {
            save(&gateway, "bad", script_with(code, json!({"limits": limits}))).await;
            assert_contains(call(&agent, "bad").await.failure(), cause);
        }
        upstream.release("wait");
    };
    let (answer, ()) = tokio::join!(call(&agent, "patient"), failures);
    assert_eq!(answer.text(), r#"{"text":"wait {}"}"#);
}

#[tokio::test]
async fn fetch_reaches_only_a_declared_host() {
    let (gateway, _upstream, agent) = with_upstream(&rule("workflow.*", "allow")).await;
    let code = format!("return await (await fetch('http://{}/healthz')).json()", gateway.address);
    save(&gateway, "declared", script_with(&code, json!({"hosts": [gateway.address]}))).await;
    assert_eq!(call(&agent, "declared").await.result()["structuredContent"]["ok"], true);
    save(&gateway, "undeclared", script(&code)).await;
    assert_contains(call(&agent, "undeclared").await.failure(), "hosts");
}

#[cfg(target_os = "linux")]
mod processes {
    use rustix::process::{Pid, Signal, kill_process};

    use super::*;

    /// The only child of this gateway.
    fn worker_of(gateway: &Gateway) -> i32 {
        let parent = value(&gateway.sandbox.read(".toolcrib/gateway.json"))["pid"].to_string();
        let children = std::fs::read_dir("/proc").unwrap().filter_map(|entry| {
            let pid: i32 = entry.ok()?.file_name().to_str()?.parse().ok()?;
            let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            status.contains(&format!("\nPPid:\t{parent}\n")).then_some(pid)
        });
        let [worker] = children.collect::<Vec<_>>()[..] else { panic!("not one worker") };
        worker
    }

    #[tokio::test]
    async fn a_killed_worker_costs_only_its_call() {
        let (gateway, upstream, agent) = with_upstream("").await;
        save(&gateway, "w", calling(&["up.wait"])).await;
        upstream.hold("wait");
        let (answer, ()) = tokio::join!(call(&agent, "w"), async {
            upstream.received("tools/call", 1).await;
            kill_process(Pid::from_raw(worker_of(&gateway)).unwrap(), Signal::KILL).unwrap();
        });
        assert_contains(answer.failure(), "the worker process ended unexpectedly");
        upstream.release("wait");
        call(&agent, "w").await.text();
    }

    #[tokio::test]
    async fn a_trial_whose_caller_hangs_up_loses_its_worker_and_its_inner_calls() {
        let (gateway, upstream, _) = with_upstream("").await;
        upstream.hold("wait");
        let code = "await tools.call('up.wait', {}); await tools.call('up.change', {})";
        let definition = script_with(
            code,
            json!({"tools": ["up.wait", "up.change"], "limits": {"timeoutMs": 600_000}}),
        );
        let worker = tokio::select! {
            _ = gateway.rpc("workflow.run", json!({"definition": definition})) => panic!("it ended"),
            worker = async { upstream.received("tools/call", 1).await; worker_of(&gateway) } => worker,
        };
        eventually("the worker to end", async || {
            !std::fs::read_to_string(format!("/proc/{worker}/status"))
                .is_ok_and(|it| !it.contains("zombie"))
        })
        .await;
        eventually("both records to close", async || {
            each(&json!(logged(&gateway).await), "status") == ["cancelled", "cancelled"]
        })
        .await;
        assert_eq!(ran(&upstream), ["wait"]);
    }

    #[tokio::test]
    async fn each_thread_of_a_worker_has_a_seccomp_filter() {
        let (gateway, agent) = alone().await;
        save(&gateway, "w", script("")).await;
        call(&agent, "w").await.text();
        let filters = |task: &std::path::Path| -> u32 {
            let status = std::fs::read_to_string(task.join("status")).unwrap();
            let count = status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:"));
            count.unwrap().trim().parse().unwrap()
        };
        // A container may have given this test filters, which the worker inherits.
        let expected = filters("/proc/thread-self".as_ref()) + 1;
        let threads = std::fs::read_dir(format!("/proc/{}/task", worker_of(&gateway))).unwrap();
        let found: Vec<_> = threads.map(|thread| filters(&thread.unwrap().path())).collect();
        assert_eq!(found, [expected, expected]);
    }

    #[tokio::test]
    async fn a_worker_has_no_environment_and_ends_with_the_gateway() {
        let (gateway, agent) = alone().await;
        save(&gateway, "w", script("")).await;
        call(&agent, "w").await.text();
        let worker = worker_of(&gateway);
        let about_it = |file| std::fs::read_to_string(format!("/proc/{worker}/{file}"));
        assert_eq!(about_it("environ").unwrap(), "");
        gateway.signal(Signal::KILL);
        eventually("the worker to end", async || {
            !about_it("status").is_ok_and(|it| !it.contains("zombie"))
        })
        .await;
    }
}
