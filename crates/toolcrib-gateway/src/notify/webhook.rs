//! Posts a notice in a shape that Slack's incoming webhooks accept, signed for other receivers.

use std::time::Duration;

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::json;
use sha2::Sha256;
use tokio::time::{sleep, timeout};
use toolcrib_engine::{Approval, now_ms, truncate};
use toolcrib_http::Error;

use crate::runtime::Webhook;

/// The delay before each attempt.
const DELAYS: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(10)];
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 64 << 10;

pub(super) async fn deliver(webhook: &Webhook, approval: &Approval, link: Option<String>) {
    // An agent chose part of this text, and must not get to mention a channel or hide a link.
    let text = format!("{}: {}", super::title(approval), super::body(approval, link.as_deref()));
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let body = json!({
        "text": text,
        "mrkdwn": false,
        "unfurl_links": false,
        "event": "approval.requested",
        "approval": {
            "id": approval.id,
            "url": link,
            "client": approval.record.client,
            "subject": approval.record.subject,
            "tool": approval.record.tool,
            "description": truncate(&approval.description, 200),
            "createdAtMs": approval.record.time_ms,
            "expiresAtMs": approval.expires_at_ms,
        },
    })
    .to_string();

    let mut failure = String::new();
    for delay in DELAYS {
        sleep(delay).await;
        let (cause, is_transient) = match timeout(TIMEOUT, post(webhook, &body)).await {
            Ok(Ok(status)) if status.is_success() => return,
            Ok(Ok(status)) => (
                format!("HTTP {status}"),
                status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS,
            ),
            Ok(Err(error)) => (error.to_string(), true),
            Err(_) => ("no answer in time".to_owned(), true),
        };
        failure = cause;
        if !is_transient {
            break;
        }
    }
    tracing::warn!("the webhook did not take approval {}: {failure}", approval.id);
}

async fn post(Webhook { client, secret }: &Webhook, body: &str) -> Result<StatusCode, Error> {
    let signed = secret.as_deref().and_then(|secret| signature_headers(secret, body));
    let add_headers = |headers: &mut HeaderMap| {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.extend(signed.clone().unwrap_or_default());
    };
    let body = body.to_owned().into();
    let (head, reply) =
        client.send(&Method::POST, client.url(), add_headers, &body).await?.into_parts();
    // Read only so that the connection can be used again.
    tokio::spawn(timeout(TIMEOUT, reply.collect(Bytes::new(), MAX_REPLY_BYTES)));
    Ok(head.status)
}

/// The time is signed too, so that a receiver can refuse a replay.
fn signature_headers(secret: &str, body: &str) -> Option<HeaderMap> {
    let seconds = now_ms() / 1000;
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok()?;
    let mac = mac.chain_update(format!("{seconds}.{body}"));
    let signature = format!("sha256={}", hex::encode(mac.finalize().into_bytes()));
    let mut headers = HeaderMap::new();
    headers.insert("x-toolcrib-timestamp", seconds.into());
    headers.insert("x-toolcrib-signature", signature.parse().ok()?);
    Some(headers)
}

#[cfg(test)]
mod tests {
    use toolcrib_engine::{Mask, Record, RecordKind};
    use toolcrib_json::Json;
    use toolcrib_testing::{silent_server, timed};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_webhook_gets_3_attempts_of_10_seconds() {
        let (url, _listener) = silent_server().await;
        let record = Record::new(RecordKind::Call, "ann", "up.send", &Json::NULL, &Mask::default());
        let approval = json!({
            "id": "", "revision": 0, "fingerprint": "", "toolScope": "", "open": true, "state": "pending",
            "arguments": {}, "description": "", "expiresAtMs": 0, "record": record,
        });
        let approval = serde_json::from_str(&approval.to_string()).unwrap();
        let client = toolcrib_http::Client::new(&url.parse().unwrap(), HeaderMap::new());
        let webhook = Webhook { client: client.unwrap().into(), secret: None };
        let (time, ()) = timed(deliver(&webhook, &approval, None)).await;
        assert_eq!(time, Duration::from_secs(10 + 1 + 10 + 10 + 10));
    }
}
