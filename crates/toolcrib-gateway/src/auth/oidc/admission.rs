//! From an agent's access token to a client and a subject.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use jsonwebtoken::dangerous::insecure_decode_claims;
use toolcrib_engine::{TokenHash, now_ms};

use super::claims::Claims;
use super::{Denial, Identity, jwt};

/// How many verified tokens are remembered.
const SLOTS: usize = 1 << 15;

/// A token that has been verified, and who it makes its holder.
pub(crate) struct Admission {
    pub client: Arc<str>,
    pub subject: Arc<str>,
    pub expires_at_ms: i64,
    token: TokenHash,
    /// Of the keys that verified it.
    edition: u64,
}

/// Each token has one slot, picked by its hash, so that finding it takes no lock. One that has lost
/// its slot to another is simply verified again.
pub(super) struct Admissions(Box<[ArcSwapOption<Admission>]>);

impl Admissions {
    pub(super) fn new() -> Self {
        Self(std::iter::repeat_with(ArcSwapOption::empty).take(SLOTS).collect())
    }

    fn slot(&self, TokenHash([high, low, ..]): TokenHash) -> Option<&ArcSwapOption<Admission>> {
        self.0.get(usize::from(u16::from_be_bytes([high, low])) % SLOTS)
    }
}

impl Identity {
    /// What [`admit`](Self::admit) gave for this token, while its time and its keys last.
    pub(crate) fn admitted(&self, token: TokenHash) -> Option<Arc<Admission>> {
        let now = now_ms();
        self.admissions.slot(token)?.load_full().filter(|it| {
            it.token == token && it.expires_at_ms > now && self.provider.is_current(it.edition, now)
        })
    }

    /// `resource` is the URL of `/mcp`, and the audience unless the config names another.
    pub(crate) async fn admit(
        &self,
        token: &str,
        resource: &str,
    ) -> Result<Arc<Admission>, Denial> {
        let audience = self.spec.audience.as_deref().unwrap_or(resource);
        let (claims, edition) = self.verify(token, audience).await?;
        // Only its holder's key makes such a token good, and no proof of that key is checked here.
        if claims.get("cnf").is_some() {
            return Err(Denial::invalid("the token is bound to a key, and so is no bearer token"));
        }
        let (client, subject) = self.place(&claims)?;
        let admission = Arc::new(Admission {
            client: client.clone(),
            subject: subject.into(),
            expires_at_ms: jwt::expires_at_ms(&claims),
            token: TokenHash::of(token),
            edition,
        });
        if let Some(slot) = self.admissions.slot(admission.token) {
            slot.store(Some(admission.clone()));
        }
        Ok(admission)
    }

    /// Whether a `token` that got `admission` under the config `then` would get the same now. For a
    /// request that has been waiting since.
    pub(crate) fn upholds(&self, then: &Self, admission: &Admission, token: &str) -> bool {
        let is_placed_alike = |claims: Claims| {
            self.place(&claims).is_ok_and(|it| it == (&admission.client, &*admission.subject))
        };
        let (now, was) = (&self.spec, &then.spec);
        std::ptr::eq(self, then)
            || ((&now.issuer, &now.audience) == (&was.issuer, &was.audience)
                && insecure_decode_claims(token).is_ok_and(is_placed_alike))
    }

    /// The first client that matches. Grants are never added up, since each client also has its own
    /// rules, limits and credentials.
    fn place<'a>(&self, claims: &'a Claims) -> Result<(&Arc<str>, &'a str), Denial> {
        if !self.spec.required_scopes.iter().all(|scope| claims.has_scope(scope)) {
            return Err(Denial::LacksScope);
        }
        let subject = claims.subject(self.subject_claim())?;
        match self.clients.iter().find(|(_, wanted)| wanted.is_met_by(claims)) {
            Some((client, _)) => Ok((client, subject)),
            None => Err(Denial::Unwelcome(format!(
                "`{subject}` is signed in, but matches the claims of no client; ask an operator of \
                 this gateway for access"
            ))),
        }
    }
}
