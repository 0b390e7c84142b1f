//! Who a client is taken to be. A forwarding header stands in for another machine.

use toolcrib::{
    BearerResolver, Caller, Catalog, ClientInfo, Grant, NoArguments, Options, ResolveError,
    StaticResolver, Tool, Toolset,
};

use super::serving::mount;
use super::{App, catalog_of, listed};
use crate::support::{Agent, Era, Request};

fn from_afar(post: Request) -> Request {
    post.header("x-forwarded-for", "192.0.2.1")
}

async fn id_of(post: Request) -> String {
    Agent::connect(post, Era::Modern).await.call("a__who", "{}").await.text()
}

#[tokio::test]
async fn a_bare_id_earns_a_grant_from_afar_only_after_the_opt_in() {
    let tools = Ok(vec!["a__who".to_owned()]);
    for (options, from_elsewhere) in
        [(Options::new(), Err(403)), (Options::new().trust_client_id_header(), tools.clone())]
    {
        let resolver = StaticResolver::new(Grant::none()).client("ann", Grant::all());
        let app = App::guarded(catalog_of(&["a"]), resolver, options).await;
        assert_eq!(listed(app.claiming("ann")).await, tools);
        assert_eq!(listed(from_afar(app.claiming("ann"))).await, from_elsewhere);
        assert_eq!(listed(from_afar(app.claiming("ann").bearer("any"))).await, from_elsewhere);
        assert_eq!(listed(from_afar(app.claiming("bob"))).await, Ok(vec![]));

        for (knows_peer, expected) in [(true, &tools), (false, &from_elsewhere)] {
            let address = mount(app.server.router(), knows_peer).await;
            let mounted = App { server: app.server.clone(), address };
            assert_eq!(&listed(mounted.claiming("ann")).await, expected);
        }
    }
}

#[tokio::test]
async fn only_a_credential_that_was_asked_for_makes_an_id_more_than_bare() {
    type Look = fn(&ClientInfo) -> bool;
    let looks: [(Look, bool); 4] = [
        (|client| client.header("user-agent").is_some(), false),
        (|client| !client.headers().is_empty(), false),
        (|client| client.bearer_token().is_some(), true),
        (|client| client.header("x-signature").is_some(), true),
    ];
    for (look, is_proof) in looks {
        let resolver = move |client: ClientInfo| {
            look(&client);
            std::future::ready(Ok(Grant::toolsets(client.id())))
        };
        let app = App::guarded(catalog_of(&["a"]), resolver, Options::new()).await;
        let post = app.claiming("a").header("user-agent", "test").header("x-signature", "s");
        let expected = if is_proof { Ok(vec!["a__who".to_owned()]) } else { Err(403) };
        assert_eq!(listed(from_afar(post.bearer("token"))).await, expected);
    }
}

#[tokio::test]
async fn a_token_decides_who_a_client_is_whatever_it_claims() {
    let resolver = BearerResolver::new()
        .client("ann", "old-token", Grant::all())
        .client("ann", "new-token", Grant::all())
        .client("unset", "", Grant::all());
    let app = App::guarded(catalog_of(&["a"]), resolver, Options::new()).await;
    assert_eq!(id_of(from_afar(app.claiming("root").bearer("old-token"))).await, "ann");
    for post in [app.claiming("ann"), app.post().bearer("wrong"), app.post().bearer("")] {
        assert_eq!(listed(post).await, Err(401));
    }

    let mut session = Agent::connect(app.post().bearer("old-token"), Era::Legacy).await;
    session.post = session.post.bearer("new-token");
    assert_eq!(session.call("a__who", "{}").await.text(), "ann");
}

#[tokio::test]
async fn an_id_that_the_resolver_passed_over_does_not_reach_tools() {
    let resolver = async |client: ClientInfo| {
        let key = client.headers().get("x-api-key");
        key.map(|_| Grant::all()).ok_or_else(ResolveError::unauthorized)
    };
    let app = App::guarded(catalog_of(&["a"]), resolver, Options::new()).await;
    let post = app.claiming("root").header("x-api-key", "key");
    assert_eq!([id_of(post.clone()).await, id_of(from_afar(post)).await], ["anonymous"; 2]);

    let open = App::open(catalog_of(&["a"]), Options::new()).await;
    assert_eq!(id_of(open.claiming("ann")).await, "ann");
    assert_eq!(id_of(from_afar(open.claiming("ann"))).await, "anonymous");
    assert_eq!(id_of(open.claiming(&"x".repeat(256))).await, "x".repeat(256));
    assert_eq!(listed(open.claiming(&"x".repeat(257))).await, Err(400));
}

#[tokio::test]
async fn tools_get_what_the_resolver_attached() {
    let seats = Tool::new("who", "", async |_: NoArguments, caller: Caller| {
        Ok(caller.data::<u32>().copied())
    });
    let catalog = Catalog::new().toolset("a", Toolset::new("A", "").tool(seats));
    let resolver = StaticResolver::new(Grant::all()).client("ann", Grant::all().data(7_u32));
    let app = App::guarded(catalog, resolver, Options::new()).await;
    assert_eq!([id_of(app.claiming("ann")).await, id_of(app.claiming("bob")).await], ["7", "null"]);
}
