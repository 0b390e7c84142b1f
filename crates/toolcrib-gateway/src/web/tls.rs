//! TLS from a certificate file and a key file, which can be renewed while the gateway runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{Error, ServerConfig};
use tokio_rustls::server::TlsStream;
use toolcrib_engine::{Problem, blocking};
use toolcrib_state::config::ServerSpec;
use toolcrib_state::home::{Home, disk};

/// The files are polled, which is cheap and follows the symlinks that certbot and Kubernetes swap.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const NOT_TLS: &str = "HTTP/1.1 400 Bad Request\r\ncontent-length: 27\r\nconnection: close\r\n\r\n\
    Use https:// on this port.\n";
/// The most that is read of a request that gets [`NOT_TLS`].
const MAX_PLAIN_REQUEST_BYTES: u64 = 1 << 16;

pub struct Tls {
    files: Files,
    /// What the files held at the start.
    first: Pem,
    config: ArcSwap<ServerConfig>,
}

#[derive(Clone)]
struct Files {
    certificate: PathBuf,
    key: PathBuf,
}

#[derive(Clone, PartialEq)]
struct Pem {
    certificate: String,
    key: String,
}

impl Tls {
    /// `None` if `server` asks for none.
    pub fn load(server: &ServerSpec, home: &Home) -> Result<Option<Self>, Problem> {
        let (Some(certificate), Some(key)) = (&server.tls_certificate, &server.tls_key) else {
            return Ok(None);
        };
        let files = Files { certificate: home.resolve(certificate)?, key: home.resolve(key)? };
        let first = files.read()?;
        Ok(Some(Self { config: ArcSwap::from_pointee(files.config(&first)?), files, first }))
    }

    /// `None` if the peer does not complete a handshake.
    pub(super) async fn accept(&self, mut stream: TcpStream) -> Option<TlsStream<TcpStream>> {
        let handshake = async {
            let mut opening = [0];
            stream.peek(&mut opening).await.ok()?;
            if opening.iter().all(u8::is_ascii_uppercase) {
                stream.write_all(NOT_TLS.as_bytes()).await.ok()?;
                stream.shutdown().await.ok()?;
                // Closing with the request unread would reset the connection, answer and all.
                stream.take(MAX_PLAIN_REQUEST_BYTES).read_to_end(&mut Vec::new()).await.ok()?;
                return None;
            }
            TlsAcceptor::from(self.config.load_full()).accept(stream).await.ok()
        };
        timeout(HANDSHAKE_TIMEOUT, handshake).await.ok()?
    }

    /// Runs until it is dropped. A change is loaded once two polls agree, since the two files are
    /// not written together. Open connections are not affected.
    pub(super) async fn follow_renewals(&self) {
        let mut tried = Ok(self.first.clone());
        let mut seen = tried.clone();
        loop {
            sleep(POLL_INTERVAL).await;
            let files = self.files.clone();
            let now = blocking(move || files.read()).await;
            if now == seen && now != tried {
                match now.clone().and_then(|pem| self.files.config(&pem)) {
                    Ok(config) => {
                        self.config.store(Arc::new(config));
                        tracing::info!("the new TLS certificate is in use");
                    }
                    Err(problem) => tracing::error!("the old TLS certificate stays: {problem}"),
                }
                tried.clone_from(&now);
            }
            seen = now;
        }
    }
}

impl Files {
    fn read(&self) -> Result<Pem, Problem> {
        let read = |path: &Path, setting: &str| {
            disk::read(path)?.map(|text| text.clean).ok_or_else(|| {
                Problem::new(format!("there is no file at {}", path.display()))
                    .hint(format!("check `{setting}` under [server]"))
            })
        };
        let certificate = read(&self.certificate, "tls_certificate")?;
        Ok(Pem { certificate, key: read(&self.key, "tls_key")? })
    }

    /// Its errors leave out those of the parser, which can quote the key.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the lighter build")]
    fn config(&self, pem: &Pem) -> Result<ServerConfig, Problem> {
        let chain: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(pem.certificate.as_bytes()).collect();
        let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| {
            Problem::new(format!("{} holds no certificate in PEM", self.certificate.display()))
        })?;
        let key = PrivateKeyDer::from_pem_slice(pem.key.as_bytes()).map_err(|_| {
            Problem::new(format!("{} holds no private key in PEM", self.key.display()))
                .hint("a key with a passphrase must be decrypted first")
        })?;
        let builder = ServerConfig::builder_with_provider(ring::default_provider().into());
        let config = (builder.with_safe_default_protocol_versions())
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        let (certificate, key) = (self.certificate.display(), self.key.display());
        let mut config = config.map_err(|error| match error {
            Error::InconsistentKeys(_) => {
                Problem::new(format!("{key} is not the key of {certificate}"))
                    .hint("the server's own certificate must come first, and its issuers after it")
            }
            error => Problem::new(format!("cannot use {certificate} with {key}: {error}")),
        })?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::{silent_server, timed};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_handshake_has_10_seconds() {
        let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let first = Pem { certificate: issued.cert.pem(), key: issued.signing_key.serialize_pem() };
        let files = Files { certificate: PathBuf::new(), key: PathBuf::new() };
        let tls =
            Tls { config: ArcSwap::from_pointee(files.config(&first).unwrap()), files, first };
        let (_, listener) = silent_server().await;
        let _silent = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (time, accepted) = timed(tls.accept(listener.accept().await.unwrap().0)).await;
        assert_eq!((time, accepted.is_none()), (Duration::from_secs(10), true));
    }
}
