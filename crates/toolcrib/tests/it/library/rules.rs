//! Rules, the approver, and the tools that are not the application's own.

use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use toolcrib::{ApprovalRequest, Catalog, Grant, Guard, Options, Rule, Source, Toolset, Verdict};

use super::{App, Count, LIST_CHANGED, catalog_of};
use crate::support::{Agent, Answer, Era, Upstream, assert_contains, reading, soon, writing};

/// An approver whose questions the test answers.
struct Desk(mpsc::UnboundedReceiver<(ApprovalRequest, oneshot::Sender<Verdict>)>);

impl Desk {
    /// The approver panics if its question is dropped.
    fn open(options: Options) -> (Self, Options) {
        let (questions, desk) = mpsc::unbounded_channel();
        let approver = move |question| {
            let (answer, answered) = oneshot::channel();
            questions.send((question, answer)).unwrap();
            async { answered.await.unwrap() }
        };
        (Self(desk), options.approver(approver))
    }

    async fn settle(
        &mut self,
        call: impl Future<Output = Answer>,
        decide: impl FnOnce(ApprovalRequest) -> Option<Verdict>,
    ) -> Answer {
        let deciding = async {
            let (question, answer) = soon("a question", self.0.recv()).await.unwrap();
            decide(question).map(|verdict| answer.send(verdict))
        };
        tokio::join!(call, deciding).0
    }
}

#[tokio::test]
async fn own_tools_run_unless_a_rule_objects_and_an_ask_with_no_approver_denies() {
    let options = Options::new()
        .rule(Rule::ask(["b.*"]))
        .rule(Rule::allow(["c.who"]))
        .rule(Rule::block(["c.who"]).clients(["ann"]).when("args.n > 1").reason("Too many."));
    let app = App::open(catalog_of(&["a", "b", "c"]), options).await;
    for era in Era::BOTH {
        let (ann, bob) = (app.agent("ann", era).await, app.agent("bob", era).await);
        assert_eq!(ann.call("a__who", "{}").await.text(), "ann");
        assert_contains(ann.call("b__who", "{}").await.failure(), "nobody to give it");
        assert_eq!(ann.call("c__who", json!({"n": 1})).await.text(), "ann");
        assert_contains(ann.call("c__who", json!({"n": 2})).await.failure(), "Too many.");
        assert_eq!(bob.call("c__who", json!({"n": 2})).await.text(), "bob");
    }
}

#[tokio::test]
async fn the_approver_decides_each_call_anew() {
    let (mut desk, options) = Desk::open(Options::new().rule(Rule::ask(["a.who"]).reason("Nosy.")));
    let app = App::open(catalog_of(&["a"]), options).await;
    for era in Era::BOTH {
        let ann = app.agent("ann", era).await;
        let call = || ann.call("a__who", r#"{"n":1.10}"#);
        let allowed = desk.settle(call(), |question| {
            assert_eq!([question.caller.id(), &question.tool], ["ann", "a.who"]);
            assert_eq!(question.arguments, r#"{"n":1.10}"#);
            assert_contains(question.reasons.concat(), "Nosy.");
            Some(Verdict::Allow)
        });
        assert_eq!(allowed.await.text(), "ann");
        let denied = desk.settle(call(), |_| Some(Verdict::Deny("Not now.".to_owned())));
        assert_contains(denied.await.failure(), "Not now.");
        assert_contains(desk.settle(call(), |_| None).await.failure(), "gave no answer");
    }
}

#[tokio::test]
async fn an_approval_does_not_outlive_the_grant() {
    let runs = Count::default();
    let resolver =
        move |_| std::future::ready(Ok(if runs.add() == 1 { Grant::all() } else { Grant::none() }));
    let (mut desk, options) = Desk::open(Options::new().rule(Rule::ask(["*"])));
    let app = App::guarded(catalog_of(&["a"]), resolver, options).await;
    let ann = app.agent("ann", Era::Modern).await;
    let answer = desk.settle(ann.call("a__who", "{}"), |_| {
        app.server.invalidate("ann");
        Some(Verdict::Allow)
    });
    assert_eq!(answer.await.error()["message"], "Unknown tool: a__who");
}

#[tokio::test]
async fn an_upstreams_reads_run_its_writes_ask_and_its_credential_is_masked() {
    let [remote, child] =
        [(); 2].map(|()| Upstream::new(Era::Legacy, [reading("look"), writing("put")]));
    let [program, argument] = child.command();
    let url = Source::url(format!("http://{}/mcp", remote.listen(None)));
    let url = url.without_guard(Guard::Keys);
    let command = Source::command(program, [argument]).env("API_TOKEN", "child-secret");
    let catalog = Catalog::new()
        .toolset("web", Toolset::new("Web", "").source(url.header("x-api-key", "remote-secret")))
        .toolset("child", Toolset::new("Child", "").source(command.read_only()));
    let app = App::open(catalog, Options::new()).await;
    assert_eq!(child.seen(|seen| seen.launches.len()), 0);

    let ann = app.agent("ann", Era::Modern).await;
    let mut events = ann.listen().await;
    until_listed(&ann, &["child__look", "web__look", "web__put"]).await;
    let echo = ann.call("web__look", json!({"a": "remote-secret child-secret"})).await.text();
    assert!(echo.starts_with("look") && !echo.contains("-secret"), "{echo}");
    assert_eq!(remote.seen(|seen| seen.headers[0]["x-api-key"].clone()), "remote-secret");
    assert_contains(ann.call("web__put", "{}").await.failure(), "needs approval");
    assert_contains(ann.call("child__put", "{}").await.failure(), "blocked");
    assert_eq!([remote.calls().len(), child.calls().len()], [1, 0]);

    child.change_tools([reading("peek")]).await;
    assert_eq!(events.next_method().await.unwrap(), LIST_CHANGED);
    until_listed(&ann, &["child__peek", "web__look", "web__put"]).await;
    app.server.close().await;
    let pid = child.seen(|seen| seen.launches[0]["pid"].as_i64().unwrap());
    let pid = rustix::process::Pid::from_raw(pid.try_into().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(pid).is_err());
}

/// A list waits only briefly for a source that is starting.
async fn until_listed(agent: &Agent, tools: &[&str]) {
    crate::support::eventually("the tools", async || agent.tools().await == tools).await;
}

#[tokio::test]
async fn a_folders_writes_follow_the_rules_and_show_the_approver_a_diff() {
    let root = tempfile::tempdir().unwrap();
    let catalog = Catalog::new()
        .toolset("files", Toolset::new("Files", "").source(Source::files(root.path())))
        .toolset("gone", Toolset::new("Gone", "").source(Source::files(root.path().join("gone"))));
    let rule = Rule::allow(["files.write_file"]).when(r#"within(args.path, "docs")"#);
    let (mut desk, options) = Desk::open(Options::new().rule(rule));
    let app = App::open(catalog, options).await;
    let ann = app.agent("ann", Era::Legacy).await;
    let five = ["edit_file", "list_files", "read_file", "search_files", "write_file"];
    let five = five.map(|name| format!("files__{name}"));
    until_listed(&ann, &five.each_ref().map(String::as_str)).await;

    let write = |path| ann.call("files__write_file", json!({"path": path, "content": "hello\n"}));
    write("docs/a.md").await.text();
    let answer = desk.settle(write("b.md"), |question| {
        assert_contains(question.diff.unwrap(), "+hello");
        Some(Verdict::Allow)
    });
    answer.await.text();
    for path in ["docs/a.md", "b.md"] {
        assert_eq!(std::fs::read_to_string(root.path().join(path)).unwrap(), "hello\n");
    }
    assert_contains(app.server.failures().concat(), "toolset `gone`");
}

#[tokio::test]
async fn a_source_has_guards_that_can_be_switched_off_and_own_tools_have_none() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let [program, address] = upstream.command();
    let source = Source::command(program, [address]);
    let open = source.clone().without_guard(Guard::Destinations).without_guard(Guard::PrivateFiles);
    let catalog = catalog_of(&["own"])
        .toolset("guarded", Toolset::new("Guarded", "").source(source))
        .toolset("open", Toolset::new("Open", "").source(open));
    let app = App::open(catalog, Options::new()).await;
    let ann = app.agent("ann", Era::Modern).await;
    for arguments in [json!({"url": "https://example.com/"}), json!({"path": ".env"})] {
        assert_contains(ann.call("guarded__look", &arguments).await.failure(), "nobody to give it");
        assert_eq!(ann.call("open__look", &arguments).await.text(), format!("look {arguments}"));
        assert_eq!(ann.call("own__who", &arguments).await.text(), "ann");
    }
}
