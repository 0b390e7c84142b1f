//! The crate as an application uses it.

mod cache;
mod catalog;
mod example;
mod grants;
mod identity;
mod rules;
mod serving;

use std::sync::Arc;

use tokio::sync::watch;
use toolcrib::{
    Caller, Catalog, NoArguments, Options, Resolver, Server, Tool, Toolset, create_mcp_server,
    create_permission_based_mcp_server,
};

use crate::support::{Agent, Era, Request, soon};

pub(crate) const LIST_CHANGED: &str = "notifications/tools/list_changed";

/// A tool that answers with its caller's id.
pub(crate) fn who(name: &str) -> Tool {
    Tool::new(name, "Names its caller", async |_: NoArguments, caller: Caller| {
        Ok(caller.id().to_owned())
    })
}

/// A toolset for each key, each with the one tool `who`.
pub(crate) fn catalog_of(keys: &[impl AsRef<str>]) -> Catalog {
    let keys = keys.iter().map(AsRef::as_ref);
    keys.fold(Catalog::new(), |all, key| all.toolset(key, Toolset::new(key, "").tool(who("who"))))
}

/// A server that listens on loopback until the test ends.
pub(crate) struct App {
    pub server: Server,
    address: String,
}

impl App {
    pub(crate) async fn open<C>(catalog: Catalog<C>, options: Options) -> Self {
        Self::start(create_mcp_server(catalog, options).await.unwrap()).await
    }

    async fn guarded<C>(catalog: Catalog<C>, resolver: impl Resolver, options: Options) -> Self {
        let server = create_permission_based_mcp_server(catalog, resolver, options);
        Self::start(server.await.unwrap()).await
    }

    async fn start(server: Server) -> Self {
        Self { address: server.start("127.0.0.1:0").await.unwrap().to_string(), server }
    }

    /// Without an id or credentials.
    fn post(&self) -> Request {
        Request::new(&self.address, "POST", "/mcp")
    }

    fn claiming(&self, id: &str) -> Request {
        self.post().header("mcp-client-id", id)
    }

    pub(crate) async fn agent(&self, id: &str, era: Era) -> Agent {
        Agent::connect(self.claiming(id), era).await
    }
}

/// The tools that the sender of `post` is listed, or the status with which it is turned away.
async fn listed(post: Request) -> Result<Vec<String>, u16> {
    let answer = Agent::connect(post, Era::Modern).await.request("tools/list", "{}").await;
    if answer.status != 200 {
        return Err(answer.status);
    }
    Ok(crate::support::each(&answer.result()["tools"], "name"))
}

/// A count that a test and the application's callbacks share, and can wait for.
#[derive(Clone, Default)]
struct Count(Arc<watch::Sender<usize>>);

impl Count {
    /// Gives the new count.
    fn add(&self) -> usize {
        let mut now = 0;
        self.0.send_modify(|count| {
            *count += 1;
            now = *count;
        });
        now
    }

    fn get(&self) -> usize {
        *self.0.borrow()
    }

    async fn reaches(&self, least: usize) {
        soon("a count", self.0.subscribe().wait_for(|count| *count >= least)).await.unwrap();
    }
}
