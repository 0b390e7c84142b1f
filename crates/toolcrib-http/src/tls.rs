//! TLS with the platform's root certificates, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.

use std::sync::Arc;

use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::error::{BoxError, Error};

/// The ALPN name of HTTP/2.
pub(crate) const HTTP2: &[u8] = b"h2";
const HTTP1: &[u8] = b"http/1.1";

/// The roots are loaded at the first handshake, so that a gateway without TLS never pays for them.
pub(crate) async fn handshake<S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
    host: &str,
    offers_http2: bool,
) -> Result<TlsStream<S>, BoxError> {
    static CONNECTOR: OnceCell<TlsConnector> = OnceCell::const_new();
    let connector =
        CONNECTOR.get_or_try_init(async || tokio::task::spawn_blocking(load).await?).await?;
    let protocols =
        if offers_http2 { vec![HTTP2.into(), HTTP1.into()] } else { vec![HTTP1.into()] };
    let secured = connector.with_alpn(protocols).connect(host.to_owned().try_into()?, stream).await;
    secured.map_err(|error| match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => Error::Untrusted(error.to_string()).into(),
        _ => error.into(),
    })
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the lighter build")]
fn load() -> Result<TlsConnector, BoxError> {
    let found = rustls_native_certs::load_native_certs();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs);
    if roots.is_empty() {
        let cause = found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
        let why = format!("found no root certificates{cause}: set SSL_CERT_FILE");
        return Err(Error::Untrusted(why).into());
    }
    let config =
        ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
    Ok(Arc::new(config).into())
}
