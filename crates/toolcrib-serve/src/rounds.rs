//! The state that a 2026-07-28 client carries from one round of a request to the next: while its
//! call awaits approval, which its model then never sees, while an upstream asks for input, and once
//! it has told its roots. Any node can read it.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use toolcrib_engine::{digest, input_request_digest, now_ms};
use toolcrib_json::{Json, Object};
use toolcrib_mcp::{RpcError, method};

/// The most rounds spent waiting for approval. The official SDKs fail after ten rounds.
const MAX_HOLDS: u32 = 8;
/// The key of the gateway's own input request.
pub(crate) const ROOTS_KEY: &str = "toolcrib-roots";
const STATE_TTL_MS: i64 = 60 * 60 * 1000;

/// Signs the state. The state names no approval, since that is looked up by the call itself.
pub(crate) struct RoundSealer(pub [u8; 32]);

/// The call that a state is valid for.
pub(crate) struct SealedFor<'a> {
    pub principal: &'a str,
    pub tool: &'a str,
    pub arguments: &'a Json,
}

#[derive(Clone, Default)]
pub(crate) struct State {
    /// How many holds the call has been through.
    holds: u32,
    /// Identifies the upstream's question that this round answers.
    pub answers: Option<String>,
    /// The upstream's own state.
    pub upstream: Option<Json>,
    /// Set once the client has been asked for its roots: those, or `null` until it has told any.
    pub roots: Option<Json>,
}

impl RoundSealer {
    pub(crate) fn unseal(
        &self,
        call: &SealedFor<'_>,
        sealed: Option<&Json>,
    ) -> Result<State, RpcError> {
        let Some(sealed) = sealed.filter(|state| **state != Json::NULL) else {
            return Ok(State::default());
        };
        let unseal = || {
            let sealed = sealed.text()?;
            let (claim, seal) = sealed.rsplit_once('.')?;
            self.mac(call, claim)?.verify_slice(&hex::decode(seal).ok()?).ok()?;
            let mut parts = claim.splitn(4, '.');
            let holds = parts.next()?.parse().ok()?;
            parts.next()?.parse().ok().filter(|expiry: &i64| *expiry > now_ms())?;
            let mut inputs = parts.next()?.split(':');
            let answers = inputs.next().filter(|digest| !digest.is_empty()).map(str::to_owned);
            let roots = inputs.next().and_then(|roots| Json::parse(hex::decode(roots).ok()?).ok());
            let upstream = Json::parse(parts.next()?.to_owned()).ok();
            Some(State { holds, answers, upstream, roots })
        };
        unseal().ok_or_else(|| {
            RpcError::invalid_params(
                "`requestState` has expired or is not this call's; repeat the call without it",
            )
        })
    }

    /// The result that asks for one more hold, unless that would be too many.
    pub(crate) fn hold_again(&self, call: &SealedFor<'_>, state: State) -> Option<Json> {
        let holds = Some(state.holds + 1).filter(|holds| *holds <= MAX_HOLDS)?;
        let result = Object::new().with("resultType", "input_required");
        Some(result.with("requestState", self.seal(call, State { holds, ..state })?).into())
    }

    /// The result that asks for the client's roots.
    pub(crate) fn ask_roots(&self, call: &SealedFor<'_>) -> Option<Json> {
        let request =
            Object::new().with("method", method::LIST_ROOTS).with("params", Json::EMPTY_OBJECT);
        let state = self.seal(call, State { roots: Some(Json::NULL), ..State::default() })?;
        let result = Object::new().with("resultType", "input_required").with("requestState", state);
        Some(result.with("inputRequests", Object::new().with(ROOTS_KEY, request)).into())
    }

    /// If `result` asks for input, the same with its state wrapped in ours.
    pub(crate) fn wrap(
        &self,
        call: &SealedFor<'_>,
        result: &Json,
        roots: Option<Json>,
    ) -> Option<Json> {
        let answers = Some(input_request_digest(result)?);
        let mut result = result.object()?;
        let upstream = result.remove("requestState").filter(|state| *state != Json::NULL);
        let sealed = self.seal(call, State { holds: 0, answers, upstream, roots })?;
        Some(result.with("requestState", sealed).into())
    }

    fn seal(&self, call: &SealedFor<'_>, state: State) -> Option<Json> {
        let State { holds, answers, upstream, roots } = state;
        let (expiry, answers) = (now_ms() + STATE_TTL_MS, answers.unwrap_or_default());
        let roots =
            roots.map(|roots| format!(":{}", hex::encode(roots.as_str()))).unwrap_or_default();
        let upstream = upstream.as_ref().map_or("", Json::as_str);
        let claim = format!("{holds}.{expiry}.{answers}{roots}.{upstream}");
        let seal = hex::encode(self.mac(call, &claim)?.finalize().into_bytes());
        Some(Json::string(&format!("{claim}.{seal}")))
    }

    fn mac(&self, call: &SealedFor<'_>, claim: &str) -> Option<Hmac<Sha256>> {
        let (tool, arguments) = (Json::string(call.tool), call.arguments.canonical());
        let bound = digest(&["held", claim, call.principal, tool.as_str(), arguments.as_str()]);
        Some(Hmac::new_from_slice(&self.0).ok()?.chain_update(bound))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_is_good_for_an_hour() {
        let (rounds, arguments, before) = (RoundSealer([0; 32]), Json::EMPTY_OBJECT, now_ms());
        let call = SealedFor { principal: "ann", tool: "up.send", arguments: &arguments };
        let fresh = rounds.seal(&call, State::default()).unwrap();
        let expiry: i64 = fresh.text().unwrap().split('.').nth(1).unwrap().parse().unwrap();
        assert!((before..=now_ms()).contains(&(expiry - 3_600_000)));
        assert!(rounds.unseal(&call, Some(&fresh)).is_ok());

        for (end, is_good) in [(expiry, true), (before, false)] {
            let claim = format!("0.{end}..");
            let seal = hex::encode(rounds.mac(&call, &claim).unwrap().finalize().into_bytes());
            let sealed = Json::string(&format!("{claim}.{seal}"));
            assert_eq!(rounds.unseal(&call, Some(&sealed)).is_ok(), is_good);
        }
    }
}
