//! Identity from an OIDC provider: agents' access tokens, and operators' sign-in. The two never
//! meet. An access token can only ever make its holder a client, and an operator is made only from
//! an ID token that this gateway has fetched itself.

mod admission;
mod claims;
mod jwt;
mod provider;
mod sign_in;

use std::sync::Arc;

pub(crate) use admission::Admission;
pub(crate) use sign_in::Console;
use toolcrib_state::config::{ClientSpec, IdentitySpec};

use self::admission::Admissions;
use self::claims::{Claims, Wanted};
use self::provider::Provider;

/// Why someone is not let in. The words are for them, and never quote a token.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Denial {
    /// The token proves nothing. A new one may.
    #[error("{0}")]
    Invalid(String),
    #[error("the token lacks a scope that this gateway requires")]
    LacksScope,
    /// It is known who they are, and that gives them nothing.
    #[error("{0}")]
    Unwelcome(String),
    #[error("the identity provider cannot be reached; try again shortly")]
    Unavailable,
}

impl Denial {
    fn invalid(cause: &str) -> Self {
        Self::Invalid(cause.to_owned())
    }
}

/// `[identity]`, and the clients' claims, under one version of the config.
pub struct Identity {
    pub spec: IdentitySpec,
    pub provider: Arc<Provider>,
    pub console: Option<Console>,
    /// In the config's order, which settles who is which.
    clients: Vec<(Arc<str>, Wanted)>,
    admissions: Admissions,
}

impl Identity {
    /// The keys that were fetched `before` are kept, so that an edit does not need the provider.
    pub fn new<'a>(
        spec: &IdentitySpec,
        clients: impl IntoIterator<Item = (&'a String, &'a ClientSpec)>,
        console: Option<Console>,
        before: Option<&Self>,
    ) -> Self {
        let kept = before.filter(|it| it.spec.issuer == spec.issuer).map(|it| it.provider.clone());
        let wanted = |(name, client): (&String, &ClientSpec)| {
            Some((name.as_str().into(), Wanted::new(client.claims.as_ref()?)))
        };
        Self {
            spec: spec.clone(),
            provider: kept.unwrap_or_else(|| Arc::new(Provider::new(&spec.issuer))),
            console,
            clients: clients.into_iter().filter_map(wanted).collect(),
            admissions: Admissions::new(),
        }
    }

    /// The claims of a token that the provider signed for `audience`, and which keys say so.
    async fn verify(&self, token: &str, audience: &str) -> Result<(Claims, u64), Denial> {
        let header = jwt::header(token, self.spec.algorithms.as_deref())?;
        let published = self.provider.having(|it| it.keys.knows(&header, token)).await?;
        let claims = published.keys.verify(&header, token, &self.spec.issuer, audience)?;
        Ok((claims, published.edition))
    }

    fn subject_claim(&self) -> &str {
        self.spec.subject_claim.as_deref().unwrap_or("sub")
    }
}
