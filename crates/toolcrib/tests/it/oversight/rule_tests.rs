//! `rule test`, as a project's CI runs it.

use serde_json::json;

use crate::support::{Era, Sandbox, Upstream, assert_contains, assert_lacks, reading, writing};

const TESTS: &str = r#"
client = "ann"
folder = "/work/shop"
tests = [
  { tool = "up.look", expect = "allow" },
  { tool = "up__history", args = { path = ".env" }, expect = "ask" },
  { tool = "up.look", args = { url = "https://example.com" }, expect = "ask" },
  { tool = "up.save", expect = "allow" },
  { tool = "up.save", folder = "/other", expect = "ask" },
  { tool = "up.save", args = { repo = "/work/shop" }, expect = "block" },
  { tool = "up.save", client = "reader", expect = "block" },
  { tool = "files.write_file", args = { path = "/work/shop/a/../docs/b", content = "" }, expect = "allow" },
  { tool = "files.write_file", args = { path = "src/b" }, expect = "ask" },
  { tool = "files.read_file", args = { path = ".env" }, expect = "block" },
  { tool = "files.read_file", args = { path = "../a" }, expect = "block" },
]
"#;

/// A machine with no home, that has a checkout of a config, its toolsets and its catalog.
async fn checkout() -> Sandbox {
    let upstream = Upstream::new(Era::Legacy, [reading("look"), writing("save")]);
    let author = Sandbox::new(format!(
        "[sources.up]\n{}\nenv.TOKEN = '${{secret:token}}'\ntools.look.name = 'history'\n\
         tools.save.fixed.repo = '${{session:folder}}'\n\
         [sources.files]\nroot = '${{session:folder}}'\nper_session = true\n\
         [clients.ann]\ntoolsets = 'ALL'\n[clients.reader]\ntoolsets = 'reading'\n\
         [[rules]]\ntools = ['up.save']\nwhen = 'within(args.repo, \"/work\")'\nthen = 'allow'\n\
         [[rules]]\ntools = ['files.*']\nwhen = 'args.path == \"docs/b\"'\nthen = 'allow'\n",
        upstream.over_stdio()
    ));
    assert_contains(author.run("tools --export").await.failure().stderr, "no secret `token`");
    author.command("secret set token").input("a-token-of-ours").output().await.success();
    author.run("toolset create reading --tool up.look").await.success();
    let ci = Sandbox::empty();
    ci.write("policy/catalog.json", author.run("tools --export").await.success().stdout);
    ci.write("policy/toolcrib.toml", author.config());
    ci.write("policy/toolsets/toolsets.json", author.read(".toolcrib/toolsets/toolsets.json"));
    ci.write("listed.json", author.run("tools --json").await.success().stdout);
    ci
}

#[tokio::test]
async fn outcomes_are_checked_with_no_server_secret_or_home() {
    let ci = checkout().await;
    ci.write("policy/tests.toml", format!("\u{feff}{}", TESTS.replace('\n', "\r\n")));
    for line in [
        "rule test ../policy/tests.toml",
        "rule test ../policy/tests.toml --catalog ../listed.json",
    ] {
        assert_contains(ci.run(line).await.success().stdout, "11 passed, 0 failed");
    }
    assert!(!ci.path(".toolcrib").exists() && !ci.path("policy/state.db").exists());

    // The config decides, and not what it made of the tools when they were exported.
    let stricter =
        ci.read("policy/toolcrib.toml").replace("[sources.up]", "[sources.up]\nread_only = true");
    ci.write("policy/next.toml", stricter);
    let missed = ci.run("rule test ../policy/tests.toml --config ../policy/next.toml").await;
    assert_eq!(missed.code, Some(1));
    assert_contains(&missed.stdout, "test 4 (up.save): expected allow, got block");
    assert_contains(&missed.stdout, "the tool's source is read-only");
    assert_lacks(&missed.stdout, "test 1 ");
}

#[tokio::test]
async fn a_mistake_never_passes_for_a_block() {
    let ci = checkout().await;
    let test = |more: &str| format!("[[tests]]\nexpect = 'block'\n{more}");
    for (tests, expected) in [
        (test("client = 'ann'\ntool = 'up.sav'"), "did you mean `up.save`"),
        (test("client = 'an'\ntool = 'up.save'"), "no client `an`"),
        (test("tool = 'up.save'"), "it names no `client`"),
        (test("client = 'ann'\ntool = 'up.save'"), "it needs a `folder`"),
        (
            test("client = 'ann'\nfolder = '/a'\ntool = 'files.read_file'\nargs.pth = 'a'"),
            "Invalid arguments",
        ),
        (test("client = 'ann'\ntool = 'up.save'\nargz = {}"), "tests.toml:5"),
        (format!("catalog = 'toolcrib.toml'\n{}", test("tool = 'a'")), "this is no catalog"),
        (format!("config = 'gone.toml'\n{}", test("tool = 'a'")), "there is no file"),
        ("# Later.".to_owned(), "it has no tests"),
    ] {
        ci.write("policy/tests.toml", &tests);
        let output = ci.run("rule test ../policy/tests.toml").await.failure();
        assert_contains(output.stdout + &output.stderr, expected);
    }
    ci.write("policy/tests.toml", test("client = 'reader'\ntool = 'up.save'"));
    assert_eq!(
        ci.json("rule test ../policy/tests.toml").await["tests"][0]["outcome"],
        json!("block")
    );
    ci.write("policy/toolsets/toolsets.json", r#"{"version": 1, "toolsets": []}"#);
    assert_contains(
        ci.run("rule test ../policy/tests.toml").await.failure().stderr,
        "unknown toolset `reading`",
    );
}

#[tokio::test]
async fn roots_variables_and_workflows_follow_the_config() {
    let ci = Sandbox::empty();
    let schema = json!({"type": "object", "properties": {"branch": {}}});
    let look = json!({"inputSchema": schema, "annotations": {"readOnlyHint": true}});
    let flow = json!({"id": "workflow.a", "definition": {}, "effect": "read", "asks": false, "calls": ["up.look"]});
    let catalog = json!({"version": 1, "tools": [flow, {"id": "up.look", "definition": look}]});
    ci.write("project/catalog.json", catalog.to_string());
    let inside =
        format!("tool = 'files.read_file'\nargs.path = '{}'", ci.path("notes/a").display());
    let rule = "[[rules]]\ntools = ['up.*']\nwhen = 'args.branch == \"a\"'\nthen = 'block'";
    for (settings, test, expected) in [
        ("", inside.as_str(), "got allow"),
        ("", "tool = 'workflow.a'", "got allow"),
        ("effects.look = 'write'", "tool = 'workflow.a'", "got block"),
        ("enabled = false", "tool = 'workflow.a'", "no tool `workflow.a`"),
        ("fixed.branch = '${BRANCH}'", "tool = 'up.look'", "`BRANCH` is not set"),
        ("fixed.branch = '${secret:a}'", "tool = 'up.look'", "got allow"),
        (rule, "tool = 'up.look'\nargs.brnch = 'b'", "did you mean `branch`"),
    ] {
        let config = "[clients.ann]\ntoolsets = 'Minimal'\n[sources.files]\nroot = '~/notes'";
        ci.write(
            "project/toolcrib.toml",
            format!("{config}\n[sources.up]\ncommand = 'a'\n{settings}"),
        );
        ci.write(
            "project/tests.toml",
            format!("client = 'ann'\n[[tests]]\nexpect = 'ask'\n{test}"),
        );
        let output = ci.run("rule test tests.toml").await.failure();
        assert_contains(output.stdout + &output.stderr, expected);
    }
}
