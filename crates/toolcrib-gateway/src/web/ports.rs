//! Where the gateway listens.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use tokio::net::TcpListener;
use toolcrib_engine::Problem;
use toolcrib_state::config::ServerSpec;
use toolcrib_state::home::Home;

use super::tls::Tls;

pub struct Ports {
    pub(super) listener: TcpListener,
    /// With TLS, local commands get a plain port on loopback: the certificate may not be valid for
    /// that address, or its issuer not trusted here.
    pub(super) secured: Option<(Arc<Tls>, TcpListener)>,
    /// The URL of `listen`, as seen from this machine.
    pub url: String,
    /// Where this machine's commands call.
    pub command_url: String,
}

impl Ports {
    /// The address and the certificate that the settings ask for, if a gateway may serve with them.
    pub fn plan(server: &ServerSpec, home: &Home) -> Result<(SocketAddr, Option<Tls>), Problem> {
        let wanted = server.address()?;
        let tls = Tls::load(server, home)?;
        if tls.is_none() && !wanted.ip().is_loopback() && !server.allow_plain_http {
            return Err(Problem::new(format!(
                "{wanted} can be reached from other machines, and tokens would travel unencrypted"
            ))
            .hint(
                "under [server], set tls_certificate and tls_key, \
                 or behind a proxy that adds TLS, allow_plain_http = true",
            ));
        }
        Ok((wanted, tls))
    }

    pub fn listeners(&self) -> impl Iterator<Item = SocketAddr> {
        let commands = self.secured.as_ref().map(|(_, listener)| listener);
        [&self.listener].into_iter().chain(commands).flat_map(TcpListener::local_addr)
    }

    pub async fn open(server: &ServerSpec, home: &Home) -> Result<Self, Problem> {
        let (wanted, tls) = Self::plan(server, home)?;
        let (listener, address) = bind(wanted).await?;
        let url = server.local_url(address);
        let Some(tls) = tls else {
            return Ok(Self { listener, secured: None, command_url: url.clone(), url });
        };
        if server.public_url.is_none() {
            tracing::warn!("links will name {url}; set public_url to the certificate's name");
        }
        let (commands, address) = bind((Ipv4Addr::LOCALHOST, 0).into()).await?;
        let secured = Some((Arc::new(tls), commands));
        Ok(Self { listener, secured, url, command_url: format!("http://{address}") })
    }
}

async fn bind(wanted: SocketAddr) -> Result<(TcpListener, SocketAddr), Problem> {
    let failed = |error| {
        Problem::new(format!("cannot listen on {wanted}: {error}"))
            .hint("choose another address with --listen, or `listen` under [server]")
    };
    let listener = TcpListener::bind(wanted).await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    Ok((listener, address))
}
