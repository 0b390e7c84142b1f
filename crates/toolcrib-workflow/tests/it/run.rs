use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use serde_json::{Value, json};
use tokio::sync::Barrier;
use toolcrib_json::Json;
use toolcrib_workflow::{Call, Host, NodeStatus, Program, RunErrorKind, Sandbox};

use crate::support::*;

#[tokio::test]
async fn fields_may_be_named_code_and_condition() {
    let nodes = [
        code("a", "code", "condition", "return { condition: code }"),
        code("b", "condition", "word", "return { word: condition }"),
    ];
    let edges = [edge_if("a", "b", "condition === 'rain'")];
    assert_eq!(
        output_of(&program(&graph(&nodes, &edges)), r#"{"code":"rain"}"#).await,
        r#"{"word":"rain"}"#
    );
}

#[tokio::test]
async fn branches_are_skipped_and_meet_again() {
    let nodes = [
        code("a", "n:number", "n:number", "return input"),
        code("big", "n", "word", "return { word: 'big' }"),
        code("small", "n", "word", "return { word: 'small' }"),
        code("join", "word", "word", "return { word }"),
    ];
    let edges = [
        edge_if("a", "big", "n > 9"),
        edge_if("a", "small", "output.n <= 10"),
        edge("big", "join"),
        edge("small", "join"),
    ];
    let program = program(&graph(&nodes, &edges));
    assert_eq!(output_of(&program, r#"{"n":1}"#).await, r#"{"word":"small"}"#);
    assert_eq!(output_of(&program, r#"{"n":11}"#).await, r#"{"word":"big"}"#);
    assert_eq!(
        error_of(&program, r#"{"n":10}"#).await.to_string(),
        r#"node "join", edge "small-join": input "word" is fed by two open edges"#
    );
}

#[tokio::test]
async fn independent_branches_overlap() {
    struct Rendezvous(Barrier);
    impl Host for Rendezvous {
        async fn call(&self, tool: &str, _: Json) -> Result<Json, String> {
            self.0.wait().await;
            Ok(json!({"structuredContent": {tool: 1}}).into())
        }
    }
    let nodes = ["a", "b"].map(|id| tool(id, "", id, id, &json!({})));
    let (program, host) = (program(&graph(&nodes, &[])), Rendezvous(Barrier::new(2)));
    let output = sandbox().run(&program, no_arguments(), &host).await.unwrap();
    assert_eq!(output.as_str(), r#"{"a":1,"b":1}"#);
}

#[tokio::test]
async fn a_node_cannot_change_what_another_was_given() {
    let nodes = [
        code("a", "xs", "a", "xs.pop(); return { a: xs }"),
        code("b", "xs", "b", "return { b: xs }"),
    ];
    assert_eq!(
        output_of(&program(&graph(&nodes, &[])), r#"{"xs":[1,2]}"#).await,
        r#"{"a":[1],"b":[1,2]}"#
    );
}

#[tokio::test]
async fn values_are_checked_at_each_node() {
    for (text, cause) in [
        ("", r#"output "xs" is missing"#),
        ("return 5", "must return a record"),
        ("return { xs: 'a' }", "must be list, not text"),
        ("return { xs: [1, 'a'] }", r#"item 1 of output "xs" must be number, not text"#),
        ("return { xs: [0 / 0] }", "holds NaN"),
        ("return { xs: new Set([1]) }", "instance of Set"),
        ("return { xs: [2 ** 53 + 1] }", "may be rounded"),
        ("const xs = []; xs.push(xs); return { xs }", "contains itself"),
    ] {
        let program = program(&graph(&[code("n", "", "xs:list:number", text)], &[]));
        let error = error_of(&program, "{}").await;
        assert!(error.message.contains(cause) && error.node == Some("n".into()), "{error}");
    }
}

#[tokio::test]
async fn wrong_arguments_run_nothing() {
    let program = program(&graph(&[code("n", "a:text", "", "throw 1")], &[]));
    for (arguments, message) in [
        ("{}", r#"argument "a" is missing"#),
        (r#"{"a":1}"#, r#"argument "a" must be text, not number"#),
        (r#"{"a":"","b":1}"#, r#"there is no argument "b""#),
        (r#"{"a":"","a":""}"#, r#"the key "a" is repeated in the arguments"#),
        ("[]", "the arguments must be an object"),
    ] {
        let error = error_of(&program, arguments).await;
        assert_eq!((error.kind, error.to_string().as_str()), (RunErrorKind::Arguments, message));
    }
}

#[tokio::test]
async fn long_integers_keep_every_digit() {
    const LONG: &str = "123456789012345678901234567890";
    let text = "return { a, b, c, d: JSON.stringify(JSON.parse('[-9007199254740993]')) }";
    let nodes = [
        tool("echo", "a:number", "a:number b", "t.echo", &json!({"b": "LONG"})),
        tool("text", "", "c", "t.text", &json!({})),
        code("n", "a b c", "", text),
    ];
    let text = graph(&nodes, &[edge("echo", "n"), edge("text", "n")])
        .to_string()
        .replace("\"LONG\"", LONG);
    let program = toolcrib_workflow::Definition::parse(text.as_bytes()).unwrap().compile().unwrap();
    let tools = Tools::giving("t.text", text_result(&format!(r#"{{"c":{LONG}}}"#)));
    let output = sandbox().run(&program, Call::new(raw(r#"{"a":9007199254740993}"#)), &tools).await;
    let expected =
        format!(r#"{{"a":9007199254740993,"b":{LONG},"c":{LONG},"d":"[-9007199254740993]"}}"#);
    assert_eq!(output.unwrap().as_str(), expected);
    assert_eq!(tools.calls.lock()[0], format!(r#"t.echo {{"a":9007199254740993,"b":{LONG}}}"#));
}

#[tokio::test]
async fn names_and_texts_stay_data() {
    let odd = "\"'`${x}*/\n\u{2028}\0</script>\\";
    let names = [odd, "__proto__", "constructor", "class", "input", "tools", "a-b"];
    let fields: Vec<_> =
        names.iter().map(|name| json!({"name": name, "description": odd})).collect();
    let spec = json!({"inputs": fields, "outputs": fields});
    let node = |id| json!({"id": id, "type": "code", "data": {"title": odd, "spec": spec, "code": "tools.length; return input // `"}});
    let constants = json!({"constants": {"a-b": {"__proto__": odd}}});
    let mut graph = graph(&[node(odd), node("next")], &[edge_with(odd, "next", &constants)]);
    (graph["name"], graph["description"]) = (json!(odd), json!(odd));
    let mut values: Value = names.iter().map(|name| (*name, odd)).collect();
    let output = run(&program(&graph), &values.to_string()).await.unwrap();
    values["a-b"] = json!({"__proto__": odd});
    assert_eq!(output.to::<Value>().unwrap(), values);
}

#[tokio::test]
async fn errors_name_the_node_and_the_users_line() {
    for (text, expected) in [
        ("const a = `\n`;\nnull.x", "line 3: TypeError: cannot read property 'x' of null"),
        ("await 1;\r\nthrow new Error('no')", "line 2: no"),
        ("\nawait tools.call('t.other')", "line 2: t.other is not among the workflow's `tools`"),
        ("\n\nawait tools.call('t.blocked')", "line 3: t.blocked failed: a rule blocks it"),
        ("\nawait tools.call('t.fails')", "line 2: t.fails failed: broken"),
        ("await new Promise(() => setTimeout(() => {\nthrow new Error('late') }))", "line 2: late"),
    ] {
        let mut graph =
            graph(&[code("a", "", "", "\n\n"), code("b", "", "", text)], &[edge("a", "b")]);
        graph["tools"] = json!(["t.blocked", "t.fails"]);
        let failed = json!({"isError": true, "content": [{"type": "text", "text": "broken"}]});
        let tools = Tools::giving("t.fails", failed.into());
        // The second run uses the worker's cached bytecode.
        let sandbox = sandbox();
        for _ in 0..2 {
            let error = sandbox.run(&program(&graph), no_arguments(), &tools).await.unwrap_err();
            assert_eq!(error.to_string(), format!(r#"node "b", {expected}"#));
        }
        assert!(tools.calls.lock().iter().all(|call| !call.starts_with("t.other")));
    }
    let nodes = [blank("a"), blank("b")];
    let program = program(&graph(&nodes, &[edge_if("a", "b", "typo")]));
    let error = error_of(&program, "{}").await.to_string();
    assert_eq!(error, r#"node "b", edge "a-b", line 1: ReferenceError: typo is not defined"#);
}

#[tokio::test]
async fn no_node_starts_after_one_has_failed() {
    let nodes = [
        code("bad", "", "", "throw 1"),
        code("slow", "", "", "await 1"),
        tool("t", "", "", "t.t", &json!({})),
    ];
    let tools = Tools::default();
    let program = program(&graph(&nodes, &[edge("slow", "t")]));
    assert_eq!(sandbox().run(&program, no_arguments(), &tools).await.unwrap_err().message, "1");
    assert_eq!(*tools.calls.lock(), [""; 0]);
}

#[tokio::test]
async fn inner_calls_are_counted() {
    for (limits, most) in [(json!({}), 100), (json!({"toolCalls": 3}), 3)] {
        let more = json!({"tools": ["t.t"], "limits": limits});
        let program = script("for (;;) await tools.call('t.t')", &more);
        let tools = Tools::default();
        let error = sandbox().run(&program, no_arguments(), &tools).await.unwrap_err();
        assert_eq!(error.message, format!("the workflow has made all of its {most} tool calls"));
        assert_eq!(tools.calls.lock().len(), most);
    }
}

#[tokio::test]
async fn only_declared_secrets_reach_the_script() {
    let program = script("return { ...secrets }", &json!({"secrets": ["A"]}));
    let secrets = [("A".into(), "1".into()), ("B".into(), "2".into())].into();
    let output =
        sandbox().run(&program, Call { secrets, ..no_arguments() }, &Tools::default()).await;
    assert_eq!(output.unwrap().as_str(), r#"{"A":"1"}"#);
    assert_eq!(error_of(&program, "{}").await.message, r#"the secret "A" is not set"#);
}

#[tokio::test]
async fn nothing_is_left_for_the_next_run() {
    let text = "const seen = globalThis.mark ?? 0; globalThis.mark = 1; tools.call('t.t'); return { seen }";
    let (sandbox, program) = (sandbox(), script(text, &json!({"tools": ["t.t"]})));
    for _ in 0..3 {
        let output = sandbox.run(&program, no_arguments(), &Tools::default()).await;
        assert_eq!(output.unwrap().as_str(), r#"{"seen":0}"#);
    }
}

#[tokio::test]
async fn the_globals_work() {
    let url = "(u => (u.searchParams.set('q', 'a b&é'), u.port = 81, [u, u.origin, [...u.searchParams.keys()]]))\
        (new URL('../x?k=1#h', 'https://EXAMPLE.com/a/b/'))";
    let timers = "await new Promise((done) => { const seen = []; setTimeout(() => done(seen), 20); \
        setTimeout((v) => seen.push(v), 0, 'a'); clearTimeout(setTimeout(() => seen.push('b'))) })";
    for (expression, expected) in [
        (
            url,
            json!([
                "https://example.com:81/a/x?k=1&q=a+b%26%C3%A9#h",
                "https://example.com:81",
                ["k", "q"]
            ]),
        ),
        ("[URL.canParse('nope'), new URLSearchParams('?a=1+2').get('a')]", json!([false, "1 2"])),
        ("[...new TextEncoder().encode('é')]", json!([195, 169])),
        (
            "new TextDecoder().decode(new Uint8Array([0, 195, 169, 255]).subarray(1))",
            json!("é\u{fffd}"),
        ),
        ("[btoa('hi'), atob('aGk=')]", json!(["aGk=", "hi"])),
        (timers, json!(["a"])),
        (
            "['std', 'os', 'process', 'prelude', 'fetch'].filter((name) => name in globalThis)",
            json!([]),
        ),
    ] {
        let output = run(&plain_script(&format!("return {{ v: {expression} }}")), "{}").await;
        assert_eq!(output.unwrap().to::<Value>().unwrap(), json!({"v": expected}), "{expression}");
    }
}

#[tokio::test]
async fn a_trace_tells_what_each_node_did() {
    let noisy = "for (let i = 0; i < 1001; i++) console.log(i); throw new Error('no')";
    let nodes = [
        code("a", "n", "m", "console.warn('n is', n, { list: [1n] }); return { m: n + 1 }"),
        blank("skip"),
        code("fail", "m", "", noisy),
        blank("never"),
    ];
    let edges = [edge_if("a", "skip", "false"), edge("a", "fail"), edge("fail", "never")];
    let program = program(&graph(&nodes, &edges));
    let trace = sandbox().trace(&program, Call::new(raw(r#"{"n":1}"#)), &Tools::default()).await;
    let statuses: Vec<_> = trace.nodes.iter().map(|node| node.status).collect();
    assert_eq!(
        statuses,
        [NodeStatus::Done, NodeStatus::Skipped, NodeStatus::Failed, NodeStatus::NotReached]
    );
    let (first, failed) = (&trace.nodes[0], &trace.nodes[2]);
    assert_eq!(first.inputs, Some(raw(r#"{"n":1}"#)));
    assert_eq!(first.outputs, Some(raw(r#"{"m":2}"#)));
    assert_eq!(Json::of(&first.logs), raw(r#"[{"level":"warn","text":"n is 1 {\"list\":[1]}"}]"#));
    assert_eq!((failed.logs.len(), failed.truncated, first.truncated), (1000, true, false));
    assert_eq!(trace.error.unwrap().message, "no");
}

/// Answers every call by running the same workflow one level deeper.
#[derive(Clone)]
struct Nesting {
    sandbox: Arc<Sandbox>,
    program: Program,
    depth: usize,
    all_started: Arc<Barrier>,
}

impl Nesting {
    fn run(self, arguments: Json) -> BoxFuture<'static, Result<Json, String>> {
        Box::pin(async move {
            let call = Call { depth: self.depth, ..Call::new(arguments) };
            self.sandbox.run(&self.program, call, &self).await.map_err(|error| error.message)
        })
    }
}

impl Host for Nesting {
    async fn call(&self, _: &str, arguments: Json) -> Result<Json, String> {
        if self.depth == 0 {
            self.all_started.wait().await;
        }
        let inner = Self { depth: self.depth + 1, ..self.clone() };
        inner.run(arguments).await.map(|_| text_result(""))
    }
}

#[tokio::test]
async fn nested_workflows_finish_with_the_pool_full_and_their_depth_is_bounded() {
    let mut graph =
        graph(&[code("n", "n", "", "if (n > 1) await tools.call('self', { n: n - 1 })")], &[]);
    graph["tools"] = json!(["self"]);
    let (sandbox, program) = (Arc::new(sandbox()), program(&graph));
    let start = |levels: u8, all_started| {
        let top =
            Nesting { sandbox: sandbox.clone(), program: program.clone(), depth: 0, all_started };
        top.run(json!({"n": levels}).into())
    };
    let all_started = Arc::new(Barrier::new(16));
    let outcomes = join_all((0..32).map(|_| start(4, all_started.clone()))).await;
    assert_eq!(outcomes, vec![Ok(Json::EMPTY_OBJECT); 32]);
    let error = start(5, Arc::new(Barrier::new(1))).await.unwrap_err();
    assert!(error.ends_with("workflows are nested more than 4 deep"), "{error}");
}
