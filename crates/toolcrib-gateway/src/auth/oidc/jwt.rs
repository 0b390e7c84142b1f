//! Checks a token against the provider's public keys. Fetches nothing, whatever a token points at.

use jsonwebtoken::errors::{Error, ErrorKind};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, DecodingKeyKind, Header, Validation};
use serde_json::{Value, json};
use toolcrib_engine::now_ms;
use toolcrib_state::config;

use super::AuthError;
use super::claims::Claims;

const MAX_TOKEN_BYTES: usize = 32 << 10;
const MAX_KEYS: usize = 100;
const MIN_RSA_BYTES: usize = 2048 / 8;
const ED25519_BYTES: usize = 32;
/// How far the provider's clock may be ahead. Expiry gets no such grace.
const SKEW_SECONDS: u64 = 60;

/// Decodes a token's header, and checks its algorithm and type. Verifies no signature.
pub(super) fn header(
    token: &str,
    allowed: Option<&[config::Algorithm]>,
) -> Result<Header, AuthError> {
    if token.len() > MAX_TOKEN_BYTES {
        return Err(AuthError::invalid("the token is longer than 32 KiB"));
    }
    let header = jsonwebtoken::decode_header(token).map_err(|_| {
        AuthError::invalid("the token is neither one that this gateway issued nor a signed JWT")
    })?;
    // Both enums serialize as the names that RFC 7518 gives the algorithms.
    let is_listed =
        |all: &[config::Algorithm]| all.iter().any(|name| json!(name) == json!(header.alg));
    if header.alg.family() == AlgorithmFamily::Hmac || !allowed.is_none_or(is_listed) {
        return Err(AuthError::invalid("the token's algorithm is not accepted"));
    }
    // A provider signs other things too, such as notices of a logout.
    let kind = header.typ.as_deref().map(str::to_ascii_lowercase);
    if kind.is_some_and(|kind| !matches!(kind.trim_start_matches("application/"), "jwt" | "at+jwt"))
    {
        return Err(AuthError::invalid("the token's `typ` is not that of an access token"));
    }
    Ok(header)
}

/// A token must have one of each.
pub(super) struct Expected<'a> {
    pub issuers: Vec<&'a str>,
    pub audiences: Vec<&'a str>,
    /// Whether settings can add to them, which a refusal then says.
    pub is_extensible: bool,
}

/// The provider's keys for signing.
pub(super) struct Keys(Vec<(Jwk, DecodingKey)>);

impl Keys {
    /// Leaves out the keys of other kinds and uses, so that a new one cannot spoil the rest.
    pub(super) fn new(published: Vec<Value>) -> Option<Self> {
        let read = |value| {
            let jwk: Jwk = serde_json::from_value(value).ok()?;
            let key = DecodingKey::from_jwk(&jwk).ok()?;
            let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
            (signs && is_usable(&key)).then_some((jwk, key))
        };
        let keys: Vec<_> = published.into_iter().filter_map(read).take(MAX_KEYS).collect();
        (!keys.is_empty()).then_some(Self(keys))
    }

    /// Whether the token's key is in the set. Without a `kid`, each key is tried.
    pub(super) fn knows(&self, header: &Header, token: &str) -> bool {
        let (signed, signature) = token.rsplit_once('.').unwrap_or_default();
        self.candidates(header).any(|key| {
            header.kid.is_some()
                || jsonwebtoken::crypto::verify(signature, signed.as_bytes(), key, header.alg)
                    .unwrap_or(false)
        })
    }

    pub(super) fn verify(
        &self,
        header: &Header,
        token: &str,
        expected: &Expected<'_>,
    ) -> Result<Claims, AuthError> {
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.set_issuer(&expected.issuers);
        validation.set_audience(&expected.audiences);
        (validation.validate_nbf, validation.leeway) = (true, SKEW_SECONDS);

        let is_other_key = |error: &Error| {
            use ErrorKind::{InvalidEcdsaKey, InvalidEddsaKey, InvalidSignature};
            matches!(error.kind(), InvalidSignature | InvalidEcdsaKey | InvalidEddsaKey)
        };
        let claims: Claims = (self.candidates(header))
            .map(|key| jsonwebtoken::decode(token, key, &validation).map(|token| token.claims))
            .find(|outcome| !outcome.as_ref().is_err_and(is_other_key))
            .unwrap_or(Err(ErrorKind::InvalidSignature.into()))
            .map_err(|error| AuthError::Invalid(expected.explain(error.kind())))?;
        // The library also accepts a list of issuers, and applies the leeway to expiry too.
        if !claims.get("iss").is_some_and(Value::is_string) {
            return Err(AuthError::Invalid(expected.explain(&ErrorKind::InvalidIssuer)));
        }
        if expires_at_ms(&claims) <= now_ms() {
            return Err(AuthError::Invalid(expected.explain(&ErrorKind::ExpiredSignature)));
        }
        Ok(claims)
    }

    fn candidates(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let fits = |(jwk, key): &&(Jwk, DecodingKey)| {
            key.family() == header.alg.family()
                && jwk.common.key_algorithm.is_none_or(|only| only == header.alg.into())
                && (header.kid.is_none() || header.kid == jwk.common.key_id)
        };
        self.0.iter().filter(fits).map(|(_, key)| key)
    }
}

/// The library accepts RSA keys that are short enough to factor, and panics on a short Ed25519 key.
fn is_usable(key: &DecodingKey) -> bool {
    match key.kind() {
        DecodingKeyKind::RsaModulusExponent { n, .. } => {
            n.iter().skip_while(|byte| **byte == 0).count() >= MIN_RSA_BYTES
        }
        DecodingKeyKind::SecretOrDer(bytes) => match key.family() {
            AlgorithmFamily::Ed => bytes.len() == ED25519_BYTES,
            family => family == AlgorithmFamily::Ec,
        },
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
pub(super) fn expires_at_ms(claims: &Claims) -> i64 {
    (claims.get("exp").and_then(Value::as_f64).unwrap_or_default() * 1000.0) as i64
}

impl Expected<'_> {
    fn explain(&self, error: &ErrorKind) -> String {
        let cause = match error {
            ErrorKind::InvalidSignature => "is not signed with a key of the identity provider",
            ErrorKind::ExpiredSignature => "has expired",
            ErrorKind::ImmatureSignature => "is not valid yet",
            ErrorKind::InvalidIssuer => "is from another issuer",
            ErrorKind::InvalidAudience => {
                &format!("is not meant for the audience {}", self.audiences.join(" or "))
            }
            ErrorKind::MissingRequiredClaim(name) => &format!("lacks the claim `{name}`"),
            _ => "is malformed",
        };
        let hint = match error {
            ErrorKind::InvalidIssuer if self.is_extensible => {
                "; if that is another name of the provider, add it to `identity.extra_issuers`"
            }
            ErrorKind::InvalidAudience if self.is_extensible => {
                "; if the provider has another name for this gateway, set `identity.audience` or \
                 add it to `identity.extra_audiences`"
            }
            _ => "",
        };
        format!("the token {cause}{hint}")
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::prelude::BASE64_URL_SAFE_NO_PAD;
    use ring::signature::{Ed25519KeyPair, KeyPair};

    use super::*;

    fn encoded(part: impl AsRef<[u8]>) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(part)
    }

    /// Checks a token that is valid from `wait` seconds on, and whose key is the last of `published`.
    fn check(published: usize, wait: i64) -> Result<(), String> {
        let pair = |seed| Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap();
        let key =
            |seed| json!({"kty": "OKP", "crv": "Ed25519", "x": encoded(pair(seed).public_key())});
        let keys = Keys::new([vec![key(0); published - 1], vec![key(1)]].concat()).unwrap();
        let now = now_ms() / 1000;
        let claims = json!({"iss": "them", "aud": "us", "nbf": now + wait, "exp": now + 3600});
        let signed = format!("{}.{}", encoded(r#"{"alg":"EdDSA"}"#), encoded(claims.to_string()));
        let token = format!("{signed}.{}", encoded(pair(1).sign(signed.as_bytes())));
        let expected =
            Expected { issuers: vec!["them"], audiences: vec!["us"], is_extensible: false };
        let verified = keys.verify(&header(&token, None).unwrap(), &token, &expected);
        verified.map(drop).map_err(|error| error.to_string())
    }

    #[test]
    fn the_first_100_keys_count() {
        assert_eq!(check(100, 0), Ok(()));
        assert!(check(101, 0).unwrap_err().contains("is not signed with a key"));
    }

    #[test]
    fn short_keys_and_shared_secrets_are_left_out() {
        let rsa = |n: &[u8]| json!({"kty": "RSA", "n": encoded(n), "e": "AQAB"});
        for (key, is_kept) in [
            (rsa(&[0xff; 256]), true),
            (rsa(&[&[0][..], &[0xff; 255]].concat()), false),
            (json!({"kty": "OKP", "crv": "Ed25519", "x": encoded([1; 31])}), false),
            (json!({"kty": "oct", "k": encoded([1; 32])}), false),
        ] {
            assert_eq!(Keys::new(vec![key.clone()]).is_some(), is_kept, "{key}");
        }
    }

    #[test]
    fn a_providers_clock_may_be_60_seconds_ahead() {
        assert_eq!(check(1, 60), Ok(()));
        // Only a check that began and ended in one second of the wall clock counts.
        let early = loop {
            let (second, checked) = (now_ms() / 1000, check(1, 61));
            if now_ms() / 1000 == second {
                break checked;
            }
        };
        assert_eq!(early.unwrap_err(), "the token is not valid yet");
    }

    #[test]
    fn a_providers_token_may_have_32_kib() {
        let start = format!("{}.e30.", encoded(r#"{"alg":"EdDSA"}"#));
        let read = |size| header(&format!("{start:A<size$}"), None);
        read(32 << 10).unwrap();
        assert_eq!(
            read((32 << 10) + 1).unwrap_err().to_string(),
            "the token is longer than 32 KiB"
        );
    }
}
