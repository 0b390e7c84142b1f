use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use hyper::body::{Body, Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, Uri};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

/// An HTTP server on loopback. Dropping it closes its port and its connections.
pub struct Server {
    pub address: SocketAddr,
    /// Its path `/mcp`.
    pub url: Uri,
    /// How many connections it has accepted.
    pub accepted: Arc<AtomicUsize>,
    _task: AbortOnDropHandle<()>,
}

impl Server {
    /// A request that `handle` answers with `None` loses its connection.
    pub async fn start<F, B>(
        handle: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Option<Response<B>>> + Send + 'static,
        B: Body<Data = Bytes, Error: Error + Send + Sync> + Send + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, accepted) = (listener.local_addr().unwrap(), Arc::<AtomicUsize>::default());
        let counter = accepted.clone();
        let service =
            service_fn(move |request| handle(request).map(|it| it.ok_or(std::fmt::Error)));
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                counter.fetch_add(1, Ordering::SeqCst);
                stream.set_nodelay(true).unwrap();
                let (stream, service) = (TokioIo::new(stream), service.clone());
                // A workflow may send 100 headers of its own, which is all that hyper takes.
                connections.spawn(
                    http1::Builder::new().max_headers(200).serve_connection(stream, service),
                );
            }
        });
        let url = format!("http://{address}/mcp").parse().unwrap();
        Self { address, url, accepted, _task: AbortOnDropHandle::new(task) }
    }
}
