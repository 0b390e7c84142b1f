//! Inline tools, modules, and catalogs that do not hold together.

use std::sync::Arc;

use serde_json::json;
use toolcrib::{
    BoxError, Catalog, ExposurePolicy, Grant, Mode, NoArguments, Options, Rule, Source,
    StaticResolver, Tool, Toolset, create_mcp_server, create_permission_based_mcp_server,
};

use super::{App, Count, LIST_CHANGED, catalog_of, listed, who};
use crate::support::{Era, assert_contains};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Halve {
    /// An even number.
    number: u64,
}

#[tokio::test]
async fn a_tools_argument_type_is_its_schema_and_its_check() {
    let halve = Tool::new("halve", "Halves", async |Halve { number }, _| match number {
        13 => panic!("a fault in the tool"),
        _ if number % 2 == 1 => Err("that is odd".into()),
        _ => Ok(json!({"half": number / 2})),
    });
    let catalog = Catalog::new().toolset("math", Toolset::new("Math", "").tool(halve.read_only()));
    let ann = App::open(catalog, Options::new()).await.agent("ann", Era::Modern).await;

    let tool = &ann.request("tools/list", "{}").await.result()["tools"][0];
    assert_eq!(tool["inputSchema"]["properties"]["number"]["description"], "An even number.");
    assert_eq!(tool["inputSchema"]["required"], json!(["number"]));
    assert_eq!(tool["annotations"], json!({"readOnlyHint": true}));
    let call = async |number| ann.call("math__halve", json!({"number": number})).await;
    assert_contains(call(json!(13)).await.failure(), "the tool panicked");
    assert_eq!(call(json!(3)).await.failure(), "that is odd");
    assert_contains(call(json!("4")).await.failure(), "Invalid arguments: number");
    assert_eq!(call(json!(4)).await.result()["structuredContent"], json!({"half": 2}));
}

#[tokio::test]
async fn a_loader_gets_the_context_and_runs_once_when_first_needed() {
    let loads = Count::default();
    let load = async |loads: Arc<Count>| Ok(vec![who(&format!("load{}", loads.add()))]);
    let catalog = Catalog::with_context(loads.clone())
        .module("lazy", load)
        .toolset("a", Toolset::new("A", "").tool(who("inline")).module("lazy"))
        .toolset("b", Toolset::new("B", "").module("lazy"))
        .toolset("c", Toolset::new("C", "").tool(who("inline")));
    let resolver =
        |client: toolcrib::ClientInfo| std::future::ready(Ok(Grant::toolsets(client.id())));
    let app = App::guarded(catalog, resolver, Options::new()).await;

    assert_eq!(listed(app.claiming("c")).await.unwrap(), ["c__inline"]);
    assert_eq!(loads.get(), 0);
    let b = app.agent("b", Era::Modern).await;
    let (tools, call) = tokio::join!(listed(app.claiming("a")), b.call("b__load1", "{}"));
    assert_eq!(tools.unwrap(), ["a__inline", "a__load1"]);
    assert_eq!((call.text().as_str(), loads.get()), ("b", 1));
}

#[tokio::test]
async fn a_failed_loader_is_reported_and_retried_and_its_clients_are_told() {
    // With no room in the cache, the client that listens is not among those remembered.
    for (era, capacity) in [(Era::Legacy, 10), (Era::Modern, 10), (Era::Modern, 0)] {
        let repairs = Count::default();
        let load = async |repairs: Arc<Count>| match repairs.get() {
            0 => Err(BoxError::from("the database is down")),
            _ => Ok(vec![who("loaded")]),
        };
        let catalog = Catalog::with_context(repairs.clone())
            .module("db", load)
            .module("buggy", async |_| panic!("a fault in the loader"))
            .toolset("a", Toolset::new("A", "").tool(who("inline")).module("db").module("buggy"));
        let app = App::open(catalog, Options::new().cache_capacity(capacity)).await;
        let ann = app.agent("ann", era).await;
        let mut events = ann.listen().await;
        assert_eq!(ann.tools().await, ["a__inline"]);
        let failures = [
            "toolset `a`: module `db`: the database is down",
            "toolset `a`: module `buggy`: its loader panicked",
        ];
        assert_eq!(app.server.failures(), failures);

        repairs.add();
        assert_eq!(events.next_method().await.unwrap(), LIST_CHANGED);
        assert_eq!(ann.tools().await, ["a__inline", "a__loaded"]);
        assert_eq!(app.server.failures(), failures[1..]);
    }
}

#[tokio::test]
async fn a_mistake_is_named_when_the_server_is_created() {
    let refusal = async |catalog: Catalog, options| {
        create_mcp_server(catalog, options).await.unwrap_err().to_string()
    };
    let set = || Toolset::new("Set", "");
    let not_a_struct = Tool::new("t", "", async |_: u8, _| Ok(()));
    let nameless = Tool::new("", "", async |_: NoArguments, _| Ok(()));
    for (key, toolset, cause) in [
        ("_meta", set(), "reserved or taken"),
        ("a", set(), "reserved or taken"),
        ("b.*", set(), "letters, digits"),
        ("b", set().tool(who("t")).tool(who("t")), "two tools `t`"),
        ("b", set().tool(not_a_struct), "must be a struct"),
        ("b", set().tool(nameless), "cannot name a tool"),
        ("b", set().module("m"), "no module `m`"),
        ("b", set().source(Source::files(".").header("a", "b")), "only with a URL"),
    ] {
        assert_contains(
            refusal(catalog_of(&["a"]).toolset(key, toolset), Options::new()).await,
            cause,
        );
    }

    let policy = |policy| Options::new().exposure(policy);
    for (options, cause) in [
        (Options::new().separator("/"), "the separator"),
        (policy(ExposurePolicy::new().denylist(["aa"])), "unknown toolset `aa`"),
        (
            policy(ExposurePolicy::new().namespace_tools_with_set_key(false)),
            "both have a tool `who`",
        ),
        (Options::new().rule(Rule::block(["a.whom"])), "`a.whom`, which matches no tool"),
        (Options::new().rule(Rule::block(["a__who"])), "`a__who`, which matches no tool"),
        (Options::new().rule(Rule::block(["a.who"]).when("((")), "rule 1"),
    ] {
        let lazy = catalog_of(&["a", "b"]).module("m", async |_| Ok(Vec::new()));
        assert_contains(refusal(lazy.toolset("c", set().module("m")), options).await, cause);
    }

    let (resolver, options) =
        (StaticResolver::new(Grant::all()), Options::new().mode(Mode::Search));
    let server = create_permission_based_mcp_server(Catalog::new(), resolver, options).await;
    assert_contains(server.unwrap_err(), "takes no mode");
}
