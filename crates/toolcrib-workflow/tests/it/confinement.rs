//! Workers on kernels that lack a means of confinement, which a seccomp filter here imitates.

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;
use toolcrib_workflow::RunErrorKind;

use crate::support::*;

const LANDLOCK: i64 = libc::SYS_landlock_create_ruleset;
const SECCOMP: i64 = libc::SYS_seccomp;

/// Runs `test` on a thread to which, and to whose children, these system calls are unknown.
fn without(calls: &[i64], test: impl Future<Output = ()> + Send) {
    let filter = SeccompFilter::new(
        calls.iter().map(|&call| (call, Vec::new())).collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::ENOSYS.unsigned_abs()),
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&filter).unwrap();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(test);
        });
    });
}

#[test]
fn without_landlock_a_worker_is_confined_and_scripts_lack_nothing() {
    let code = "const start = Date.now();
        await new Promise((resolve) => setTimeout(resolve, 20));
        const items = [];
        while (items.length < 1e6) items.push(items.length);
        return {
            waited: Date.now() > start,
            local: new Date(2024, 6, 1, 12).toISOString(),
            random: Math.random() !== Math.random(),
            bytes: new Uint8Array(200 << 20).fill(1).length,
            host: new URL('https://bücher.example').host,
        };";
    without(&[LANDLOCK], async {
        let confinement = sandbox().confinement().await.unwrap();
        assert!(confinement.files && confinement.tcp && confinement.udp);
        let result = run(&script(code, &json!({"limits": {"memoryMiB": 512}})), "{}").await;
        let expected = json!({"waited": true, "local": "2024-07-01T12:00:00.000Z", "random": true,
            "bytes": 200 << 20, "host": "xn--bcher-kva.example"});
        assert_eq!(result.unwrap().to::<serde_json::Value>().unwrap(), expected);
    });
}

#[test]
fn without_seccomp_a_worker_runs_only_under_landlock() {
    use landlock::{ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let has_landlock = strict.handle_access(AccessFs::from_all(ABI::V1)).is_ok();
    without(&[SECCOMP], async {
        let denies_files = sandbox().confinement().await.ok().map(|confinement| confinement.files);
        assert_eq!(denies_files, has_landlock.then_some(true));
    });
}

#[test]
fn without_landlock_and_seccomp_nothing_runs() {
    without(&[LANDLOCK, SECCOMP], async {
        let error = error_of(&plain_script(""), "{}").await;
        assert_eq!(error.kind, RunErrorKind::NotStarted);
        assert!(error.message.contains("neither Landlock nor seccomp"), "{error}");
    });
}
