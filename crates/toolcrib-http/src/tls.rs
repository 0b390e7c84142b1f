//! TLS with the platform's root certificates, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.

use std::sync::Arc;

use rustls::pki_types::CertificateDer;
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

fn load() -> Result<TlsConnector, BoxError> {
    let found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty() {
        let cause = found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
        let why = format!("found no root certificates{cause}: set SSL_CERT_FILE");
        return Err(Error::Untrusted(why).into());
    }
    Ok(Arc::new(tls_config(found.certs)?).into())
}

/// A client's settings that trust these roots. Those that cannot be parsed are left out.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the lighter build")]
pub fn tls_config(roots: Vec<CertificateDer<'_>>) -> Result<ClientConfig, rustls::Error> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots);
    let provider = rustls::crypto::ring::default_provider().into();
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(store).with_no_client_auth())
}
