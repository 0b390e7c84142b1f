//! Finds out which revision an upstream speaks, and performs the handshake.
//!
//! Silence after the probe can mean a legacy server that ignores it, or any server that is still
//! starting. So the probe is never given up: `initialize` follows it, and the answers decide.

use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::time::timeout;
use toolcrib_json::{Json, Kind, Object};

use super::connection::{Call, Connection, Link};
use super::request::{Failure, Negotiated};
use super::{ConnectError, RequestError};
use crate::{Capabilities, Era, RpcError, Version, method};

/// How long to wait for the probe before sending `initialize` too, and for the second answer after
/// the first.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// What a server says about itself.
pub(super) struct ServerInfo {
    pub(super) negotiated: Negotiated,
    pub(super) capabilities: Json,
    pub(super) instructions: Option<String>,
}

impl ServerInfo {
    fn new(negotiated: Negotiated, result: &Object) -> Self {
        let capabilities = result.get("capabilities").filter(|value| value.kind() == Kind::Object);
        Self {
            negotiated,
            capabilities: capabilities.map_or(Json::EMPTY_OBJECT, Json::detached),
            instructions: result.text("instructions").map(Into::into),
        }
    }
}

pub(super) async fn negotiate(
    connection: &Connection,
    known_era: Option<Era>,
) -> Result<ServerInfo, ConnectError> {
    let probe_error = OnceLock::new();
    let mut probe = pin!(probe(connection, &probe_error));
    let mut handshake = pin!(initialize(connection));
    let probed = match known_era {
        Some(Era::Legacy) => {
            return handshake.await.map_err(|error| match (&connection.link, &error) {
                (Link::Duplex(_), InitializeError::Unavailable(_)) => {
                    ConnectError::Closed(error.to_string())
                }
                _ => connect_error(&error),
            });
        }
        Some(Era::Modern) => Ok(probe.as_mut().await),
        None => timeout(PROBE_TIMEOUT, &mut probe).await,
    };
    let opened = match probed {
        Ok(probed) => match probed? {
            Some(modern) => return Ok(modern),
            None => handshake.await,
        },
        // A server of both eras that accepts `initialize` is legacy from then on.
        Err(_silence) => tokio::select! {
            biased;
            probed = &mut probe => match probed? {
                Some(modern) => match timeout(PROBE_TIMEOUT, handshake).await {
                    Ok(Ok(legacy)) => return Ok(legacy),
                    _ => return Ok(modern),
                },
                None => handshake.await,
            },
            opened = &mut handshake => {
                if opened.is_err()
                    && let Ok(probed) = timeout(PROBE_TIMEOUT, probe).await
                    && let Some(modern) = probed?
                {
                    return Ok(modern);
                }
                opened
            }
        },
    };
    opened.map_err(|error| match (&connection.link, &error, probe_error.get()) {
        // It answered the probe with an error, and then exited.
        (Link::Duplex(_), InitializeError::Unavailable(_), _) => ConnectError::ClosedDuringProbe,
        // It is modern after all, and has said why it cannot start.
        (_, InitializeError::Unsupported(_), Some(cause)) => discovery_failed(cause),
        _ => connect_error(&error),
    })
}

/// What a modern server says about itself, or `None` if the legacy handshake should be tried.
/// `own_error` gets an error that may be a modern server's.
async fn probe(
    connection: &Connection,
    own_error: &OnceLock<RpcError>,
) -> Result<Option<ServerInfo>, ConnectError> {
    let negotiated = Negotiated { version: Version::LATEST, session: None };
    match connection.send(&negotiated, &Call::new(method::DISCOVER, Object::new())).await {
        Ok(answered) => {
            let result = answered.result.object().unwrap_or_default();
            // Some legacy servers answer every unknown method with an empty result.
            let Some(offered) = result.get("supportedVersions") else { return Ok(None) };
            let version = newest_known(offered)?;
            let negotiated = Negotiated { version, session: None };
            Ok((version.era() == Era::Modern).then(|| ServerInfo::new(negotiated, &result)))
        }
        Err(Failure::Other(RequestError::Rpc(error))) if error.is_modern_refusal() => {
            let offered = error.data.as_ref().and_then(|data| data.get("supported"));
            let offered = offered.filter(|_| error.code == RpcError::UNSUPPORTED_VERSION);
            match offered.as_ref().map(newest_known).transpose()?.map(Version::era) {
                Some(Era::Legacy) => Ok(None),
                _ => Err(discovery_failed(&error)),
            }
        }
        Err(Failure::Unavailable(error)) => Err(match connection.link {
            Link::Duplex(_) => ConnectError::ClosedDuringProbe,
            Link::Http(_) => ConnectError::Failed(error.to_string()),
        }),
        Err(Failure::Other(RequestError::Rpc(error)))
            if error.code != RpcError::METHOD_NOT_FOUND =>
        {
            let _ = own_error.set(error);
            Ok(None)
        }
        Err(_) => Ok(None),
    }
}

fn discovery_failed(error: &RpcError) -> ConnectError {
    ConnectError::Failed(format!("`server/discover` failed: {}", error.detailed()))
}

fn newest_known(offered: &Json) -> Result<Version, ConnectError> {
    let names = offered.items().unwrap_or_default();
    let newest = names.iter().filter_map(|name| name.text()?.parse::<Version>().ok()).max();
    newest.ok_or_else(|| connect_error(&InitializeError::UnknownVersion(offered.to_string())))
}

#[derive(Debug, thiserror::Error)]
pub(super) enum InitializeError {
    #[error("`initialize` failed: {0}")]
    Unavailable(RequestError),
    /// The server has no such handshake.
    #[error("`initialize` failed: {0}")]
    Unsupported(RpcError),
    #[error("`initialize` failed: {}", .0.detailed())]
    Request(RequestError),
    #[error("the server speaks only MCP {0:.200}, which is not supported")]
    UnknownVersion(String),
    #[error("the server's answer to `initialize` names no protocol version")]
    NoVersion,
}

impl From<Failure> for InitializeError {
    fn from(failure: Failure) -> Self {
        if let Failure::Unavailable(error) = failure {
            return Self::Unavailable(error);
        }
        match failure.into() {
            RequestError::Rpc(error)
                if error.code == RpcError::METHOD_NOT_FOUND || error.is_modern_refusal() =>
            {
                Self::Unsupported(error)
            }
            error => Self::Request(error),
        }
    }
}

fn connect_error(error: &InitializeError) -> ConnectError {
    ConnectError::Failed(error.to_string())
}

/// The legacy handshake.
pub(super) async fn initialize(connection: &Connection) -> Result<ServerInfo, InitializeError> {
    let offer = Negotiated { version: Version::LATEST_LEGACY, session: None };
    let mut capabilities = connection.declared.to_json().object().unwrap_or_default();
    if connection.declared.contains(Capabilities::ROOTS) {
        capabilities.set("roots", Object::new().with("listChanged", Json::of(&true)));
    }
    let params = Object::new()
        .with("protocolVersion", offer.version.as_str())
        .with("capabilities", capabilities)
        .with("clientInfo", connection.client_info.clone());
    let answered = connection.send(&offer, &Call::new(method::INITIALIZE, params)).await?;

    let result = answered.result.object().unwrap_or_default();
    let named = result.text("protocolVersion").ok_or(InitializeError::NoVersion)?;
    // The draft that became 2024-11-05, which the TypeScript SDK still takes.
    let named = if named == "2024-10-07" { Version::V2024_11_05.as_str().into() } else { named };
    let version =
        named.parse::<Version>().map_err(|_| InitializeError::UnknownVersion(named.into()))?;
    // Whatever it calls itself, a server that takes this handshake is used as a legacy one.
    let negotiated = Negotiated { version: version.min(offer.version), session: answered.session };
    match connection.notify(&negotiated, method::INITIALIZED).await {
        // Some servers take no notifications, and work all the same.
        Err(refusal @ (Failure::Refused(..) | Failure::SessionLost(..))) => {
            connection.inbound.log(format!("`{}` failed: {refusal}", method::INITIALIZED));
        }
        sent => sent?,
    }
    Ok(ServerInfo::new(negotiated, &result))
}
