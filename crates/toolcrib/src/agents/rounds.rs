//! Lets a 2026-07-28 client wait through several holds without troubling its model.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use toolcrib_engine::{Request, digest, now_ms};
use toolcrib_json::{Json, Object};
use toolcrib_mcp::RpcError;

/// The official SDKs give up with an error of their own after ten.
const MOST_ROUNDS: u32 = 8;
const STATE_LIFE_MS: i64 = 60 * 60 * 1000;

/// Seals the state, which only counts rounds: the approval is found by the call itself.
pub(super) struct Rounds([u8; 32]);

impl Rounds {
    pub(super) fn new(key: [u8; 32]) -> Self {
        Self(key)
    }

    /// How many rounds `call` has been through.
    pub(super) fn of(&self, call: &Request, state: Option<&Json>) -> Result<u32, RpcError> {
        let Some(state) = state.filter(|state| **state != Json::NULL) else { return Ok(0) };
        let unseal = || {
            let state = state.text()?;
            let (claim, seal) = state.rsplit_once('.')?;
            self.mac(call, claim)?.verify_slice(&hex::decode(seal).ok()?).ok()?;
            let (round, expiry) = claim.split_once('.')?;
            round.parse().ok().filter(|_| expiry.parse().is_ok_and(|expiry: i64| expiry > now_ms()))
        };
        unseal().ok_or_else(|| {
            RpcError::invalid_params(
                "`requestState` has expired or is not this call's; repeat the call without it",
            )
        })
    }

    /// The result that asks for one more round, unless that would be too many.
    pub(super) fn another(&self, call: &Request, round: u32) -> Option<Json> {
        let claim =
            (round < MOST_ROUNDS).then(|| format!("{}.{}", round + 1, now_ms() + STATE_LIFE_MS))?;
        let state =
            format!("{claim}.{}", hex::encode(self.mac(call, &claim)?.finalize().into_bytes()));
        Some(
            Object::new()
                .with("resultType", "input_required")
                .with("requestState", state.as_str())
                .into(),
        )
    }

    fn mac(&self, call: &Request, claim: &str) -> Option<Hmac<Sha256>> {
        let (tool, arguments) = (Json::string(&call.tool), call.arguments.canonical());
        let subject = call.subject().unwrap_or_default();
        let bound =
            digest(&["held", claim, &call.client, subject, tool.as_str(), arguments.as_str()]);
        Some(Hmac::new_from_slice(&self.0).ok()?.chain_update(bound))
    }
}
