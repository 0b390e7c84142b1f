//! `toolcrib workflow`, without a running gateway.

use super::*;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/workflows/next-version");
const ARGUMENTS: &str = r#"{"current":"1.4.2","messages":["feat:a"]}"#;

#[tokio::test]
async fn an_example_is_imported_run_and_called() {
    let sandbox = Sandbox::new(AGENT);
    let imported = sandbox.command("workflow import").arg(EXAMPLE).output().await.success();
    assert_eq!(imported.stdout, "Saved the tool workflow.next-version (read).\n");
    let result = json!({"version": "1.5.0", "change": "minor"});
    let run = sandbox.run(&format!("workflow run next-version {ARGUMENTS}")).await.success();
    assert_eq!(run.json(), result);
    assert_contains(run.stderr, "bump: done in ");
    assert_eq!(
        sandbox
            .run(&format!("call --as agent workflow.next-version {ARGUMENTS}"))
            .await
            .success()
            .json(),
        result
    );
    assert_contains(
        sandbox.run("check").await.success().stdout,
        "workflow: ready\n  read    workflow.next-version",
    );
}

#[tokio::test]
async fn a_single_command_starts_the_sources_that_a_workflow_needs_and_no_others() {
    let [needed, other] = [(); 2].map(|()| Upstream::new(Era::Modern, [reading("look")]));
    let sandbox = Sandbox::new(format!(
        "{AGENT}[sources.up]\n{}\n[sources.other]\n{}",
        needed.over_http(),
        other.over_http()
    ));
    sandbox.write(&file("inner"), calling(&["up.look"]).to_string());
    sandbox.write(&file("outer"), calling(&["workflow.inner"]).to_string());
    for line in ["workflow run outer", "call --as agent workflow.outer", "workflow check"] {
        sandbox.run(line).await.success();
    }
    assert_eq!((needed.calls().len(), other.seen(|seen| seen.connections)), (2, 0));
}

#[tokio::test]
async fn list_and_check_tell_drafts_and_unreadable_files() {
    let sandbox = Sandbox::new(AGENT);
    sandbox.write(&file("good"), script("").to_string());
    sandbox.write(&file("draft"), calling(&["no.such"]).to_string());
    sandbox.write(&file("broken"), "[]");
    insta::assert_snapshot!(sandbox.run("workflow list").await, @r"
    exit: 0
    --- stdout
    ID      STATE       EFFECT  NAME
    broken  unreadable  -       broken
    draft   draft       -       Script
    good    ready       read    Script
    ");
    insta::assert_snapshot!(sandbox.run("workflow check").await, @r#"
    exit: 1
    --- stderr
    error: broken: ~/.toolcrib/tools/broken/workflow.json: it must be a JSON object
    error: draft: field "tools": there is no tool "no.such"
    Found 2 faults in 3 workflows.
    "#);
    sandbox.run("workflow check good").await.success();
}

#[tokio::test]
async fn a_file_is_checked_and_run_without_being_saved() {
    let sandbox = Sandbox::new(AGENT);
    sandbox.write(
        "project/w.json",
        script("console.log('so far');\nthrow new Error('no')").to_string(),
    );
    sandbox.run("workflow check w.json").await.success();
    assert_contains(
        sandbox.run("workflow run w.json").await.failure().stderr,
        "  log: so far\nerror: node \"n\", line 2: no\n",
    );
    assert_eq!(sandbox.json("workflow list").await["workflows"], json!([]));
}

#[tokio::test]
async fn a_file_that_was_pasted_with_its_fence_gets_a_hint() {
    let sandbox = Sandbox::new(AGENT);
    sandbox.write("project/w.json", format!("```json\n{}\n```", script("return {}")));
    let refused = sandbox.run("workflow import w.json").await.failure();
    assert_contains(refused.stderr, "hint: remove the ``` lines");
}

#[tokio::test]
async fn a_file_with_comments_is_imported_like_a_clean_one() {
    let sandbox = Sandbox::new(AGENT);
    sandbox.write("project/w.json", format!("// Mine.\n{}", script("return { a: '//' }")));
    sandbox.run("workflow import w.json --id w").await.success();
    assert_eq!(sandbox.run("workflow run w").await.success().json(), json!({"a": "//"}));
}

#[tokio::test]
async fn a_deleted_workflow_is_restored_from_its_history() {
    let sandbox = Sandbox::new(AGENT);
    sandbox
        .command("workflow import - --id w")
        .input(script("return { a: 1 }").to_string())
        .output()
        .await
        .success();
    sandbox.run("workflow delete w").await.success();
    assert_contains(sandbox.run("workflow run w").await.failure().stderr, "workflow not found: w");
    assert_contains(sandbox.run("workflow history w").await.success().stdout, "\n1  ");
    assert_contains(sandbox.run("workflow list --deleted").await.success().stdout, "\nw   1  ");
    sandbox.run("workflow restore w 1").await.success();
    assert_eq!(sandbox.json("workflow list --deleted").await["deleted"], json!([]));
    assert_eq!(sandbox.run("workflow run w").await.success().json(), json!({"a": 1}));
}
