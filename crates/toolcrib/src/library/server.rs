//! Creating, starting and closing a server.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::{TcpListener, ToSocketAddrs};
use toolcrib_engine::Naming;
use toolcrib_mcp::ListKind;
use toolcrib_serve::{ClientListing, listener};
use tower_service::Service;

use super::setup::Setup;
use super::{Catalog, Core, Error, Grant, Mode, Options, Resolver, routes};

/// A server that offers the same toolsets to everyone, and checks no credentials.
///
/// It fails if the catalog or the options do not hold together.
pub async fn create_mcp_server<C>(catalog: Catalog<C>, options: Options) -> Result<Server, Error> {
    let core = Core::new(Setup::new(catalog)?, async |_| Ok(Grant::all()), options)?;
    let Options { mode, exposure, .. } = &core.options;
    if *mode != Mode::Dynamic && exposure.0.has_bare_names() {
        let listing =
            ClientListing::new(mode.to_internal(), core.setup.toolsets(None), exposure.0.clone());
        let view = core.publisher.gate.snapshot().view(listing.grant(), Naming::default(), &[]);
        listing
            .name_conflict(&view, &listing.toolsets)
            .map_or(Ok(()), |clash| Err(Error(clash)))?;
    }
    Ok(Server(core))
}

/// A server on which each client has the toolsets that `resolver` grants it, all listed and with no
/// meta-tools. To a client, any other tool does not exist.
///
/// It fails if the catalog or the options do not hold together. There is no default resolver, so a
/// server cannot be left open by forgetting one:
///
/// ```compile_fail,E0061
/// # use toolcrib::*;
/// # async {
/// create_permission_based_mcp_server(Catalog::new(), Options::new()).await
/// # };
/// ```
pub async fn create_permission_based_mcp_server<C>(
    catalog: Catalog<C>,
    resolver: impl Resolver,
    options: Options,
) -> Result<Server, Error> {
    if options.mode != Mode::Static {
        return Err(Error(
            "a permission-based server lists each client's tools, and takes no mode".to_owned(),
        ));
    }
    Core::new(Setup::new(catalog)?, resolver, options).map(Server)
}

/// Serves `/mcp`, `/healthz` and `/.well-known/mcp-config`. Clones are the same server, which runs
/// until it is [closed](Self::close).
#[derive(Clone, derive_more::Debug)]
pub struct Server(#[debug("{:?}", _0.options)] Arc<Core>);

impl Server {
    /// Listens on `address`, such as `"127.0.0.1:7878"`, and serves in the background. Gives the
    /// address that was bound, which tells the port if `0` was asked for.
    pub async fn start(&self, address: impl ToSocketAddrs) -> Result<SocketAddr, Error> {
        let core = &self.0;
        if core.stopping.is_cancelled() {
            return Err(Error("the server is closed".to_owned()));
        }
        let failed = |error| Error(format!("cannot listen: {error}"));
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        core.publisher.gate.add_listener(&format!("http://{address}"));
        let router = routes::router::<()>(core.clone(), Some(address.ip().is_loopback()));
        core.busy.spawn(listener::serve(listener, core.stopping.clone(), move |request| {
            router.clone().call(request)
        }));
        Ok(address)
    }

    /// The routes, to merge or nest into an application's own router.
    ///
    /// They cannot see what address the application listens on. So `mcp-client-id` alone earns a
    /// grant only if the application serves with `into_make_service_with_connect_info` and the peer
    /// is local, or the header is [trusted](Options::trust_client_id_header).
    pub fn router<S>(&self) -> axum::Router<S> {
        routes::router(self.0.clone(), None)
    }

    /// Forgets the grant of the client with this id, whether it sent the id or the resolver gave
    /// it. The client is told that its tools have changed, and its next request is resolved anew.
    pub fn invalidate(&self, client: &str) {
        let core = &self.0;
        let forgotten = core.clients.invalidate(client);
        // A client that only listens can have dropped out of the cache.
        let mut principals = core.endpoint.principals();
        principals.retain(|principal| {
            principal.rsplit_once('\n').is_some_and(|(id, _)| id == client)
                || forgotten.iter().any(|resolved| *resolved.principal == **principal)
        });
        for principal in principals {
            core.endpoint.list_changed(&principal, ListKind::Tools);
        }
    }

    /// Why modules and sources are without their tools right now, in a line each. They are retried.
    pub fn failures(&self) -> Vec<String> {
        self.0.setup.failures(&self.0.publisher.sources)
    }

    /// Stops taking requests, gives those in flight 20 seconds to finish, and stops the sources.
    pub async fn close(&self) {
        let core = &self.0;
        core.stopping.cancel();
        core.endpoint.shutdown();
        core.busy.close();
        let _ = tokio::time::timeout(listener::DRAIN_TIMEOUT, core.busy.wait()).await;
        core.publisher.close().await;
    }
}
