//! `sandbox`, as a confined process meets it.

use serde_json::json;

use crate::support::{
    Era, Gateway, Sandbox, Upstream, assert_contains, assert_lacks, each, reading,
};

/// Which of the shell `commands` succeed in a source with this `sandbox`.
async fn permitted(user: &Sandbox, sandbox: &str, commands: &[&str]) -> Vec<String> {
    let attempt =
        |command| format!("if ({command}) >/dev/null 2>&1; then echo 'could: {command}' >&2; fi");
    let script = commands.iter().map(attempt).collect::<Vec<_>>().join("\n");
    user.configure(format!(
        "[sources.s]\ncommand = 'sh'\nargs = ['-c', {script:?}]\nsandbox = {sandbox}"
    ));
    let mut lines = each(&user.json("source log s").await["lines"], "text");
    lines.retain(|line| line.starts_with("could: "));
    // A process that ends at once is started a second time, in case the probe was to blame.
    lines.sort_by_key(|line| commands.iter().position(|command| line.ends_with(command)));
    lines.dedup();
    lines.iter().map(|line| line.replace("could: ", "")).collect()
}

#[tokio::test]
async fn a_confined_source_reaches_only_what_it_was_given() {
    let user = Sandbox::empty();
    for path in ["project/a", "notes/b", "private/c"] {
        user.write(path, "text");
    }
    let allowed = ["cat a", "echo > a", "mkdir -p made", "cat ~/notes/b", "ls /usr/bin"];
    let refused =
        ["echo > ~/notes/b", "rm ~/notes/b", "cat ~/private/c", "ls ~", "cat /proc/$PPID/environ"];
    let sandbox = "{ read = ['~/notes'], write = ['~/project'] }";
    assert_eq!(permitted(&user, sandbox, &[allowed, refused].concat()).await, allowed);
    assert_eq!(user.read("notes/b"), "text");
}

#[tokio::test]
async fn the_home_is_out_of_reach_even_below_a_writable_folder() {
    let user = Sandbox::empty();
    user.write("project/a", "text");
    std::os::unix::fs::symlink(user.path(".toolcrib"), user.path("shortcut")).unwrap();
    let commands = [
        "echo > a",
        "cat ~/.toolcrib/admin.token",
        "cat ~/shortcut/admin.token",
        "ln ~/.toolcrib/admin.token mine",
        "echo >> ~/.toolcrib/toolcrib.toml",
        "mv ~/.toolcrib ~/project/moved",
    ];
    assert_eq!(permitted(&user, "{ write = ['~'] }", &commands).await, ["echo > a"]);
}

#[tokio::test]
async fn the_network_is_closed_unless_it_is_asked_for() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let (open, closed) = (upstream.over_stdio(), upstream.over_stdio());
    let config = format!(
        "[sources.open]\n{open}\nsandbox = {{ network = true }}\n[sources.closed]\n{closed}\nsandbox = {{}}"
    );
    let gateway = Gateway::with(config).await;
    let sources = gateway.rpc("source.list", json!({})).await;
    assert_eq!(each(&sources["sources"], "state"), ["failed", "ready"]);
    assert_contains(&sources["sources"][0]["cause"], "Permission denied");
    assert_eq!(upstream.seen(|seen| seen.launches.len()), 1);
}

#[tokio::test]
async fn a_sandbox_that_cannot_be_made_starts_nothing() {
    for (path, cause) in [("~/missing", "No such file"), ("~/.toolcrib", "always out of reach")] {
        let source = format!(
            "command = 'sh'\nargs = ['-c', 'touch ran']\nsandbox = {{ write = ['~/project', '{path}'] }}"
        );
        let user = Sandbox::new(format!("[sources.s]\n{source}"));
        assert_contains(user.run("check").await.failure().stderr, cause);
        assert!(!user.path("project/ran").exists());
    }
}

#[tokio::test]
async fn an_interpreter_outside_the_sandbox_is_named_as_a_cause() {
    use std::os::unix::fs::PermissionsExt;

    let user = Sandbox::new("[sources.s]\ncommand = '~/project/server'\nsandbox = {}");
    std::fs::copy("/bin/sh", user.path("sh")).unwrap();
    user.write("project/server", format!("#!{}\n", user.path("sh").display()));
    std::fs::set_permissions(user.path("project/server"), PermissionsExt::from_mode(0o755))
        .unwrap();
    assert_contains(user.run("check").await.failure().stderr, "where its interpreter really is");
}

#[tokio::test]
async fn only_a_source_without_a_sandbox_is_called_unconfined() {
    let upstream = Upstream::new(Era::Modern, [reading("run_command")]);
    let (free, held) = (upstream.over_stdio(), upstream.over_stdio());
    let config =
        format!("[sources.free]\n{free}\n[sources.held]\n{held}\nsandbox = {{ network = true }}");
    let output = Sandbox::new(config).run("check").await.success();
    assert_contains(&output.stdout, "held.run_command");
    assert_contains(&output.stderr, "source `free` runs unconfined");
    assert_lacks(&output.stderr, "source `held` runs unconfined");
}
