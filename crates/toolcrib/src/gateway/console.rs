//! Where a person's browser finds this gateway, and who that person then is.

use toolcrib_engine::{Problem, TokenHash};

use super::Gateway;
use crate::auth::Operator;

impl Gateway {
    /// The operator who holds this token, or a session that it or the identity provider opened.
    pub(crate) fn operator(&self, credential: TokenHash) -> Option<Operator> {
        if let Some(session) = self.sessions.of_person(credential) {
            return self.setup().identity.as_ref()?.operator(session);
        }
        let token = self.sessions.issuer(credential).unwrap_or(credential);
        self.setup().holders.operators.get(&token).cloned()
    }

    /// It gives no power: the page still asks who is there.
    pub(crate) fn approval_link(&self, approval: &str) -> Option<String> {
        Some(format!("{}/#/approvals/{approval}", self.base_url()?))
    }

    /// Signs one browser in as the holder of `issuer`. The code is in the fragment, which browsers
    /// send to no server.
    pub(crate) async fn sign_in_link(&self, issuer: TokenHash) -> Result<Option<String>, Problem> {
        let Some(url) = self.base_url() else { return Ok(None) };
        Ok(Some(format!("{url}/#/sign-in/{}", self.sessions.issue_code(issuer).await?)))
    }

    /// `None` in a process that does not listen.
    pub(crate) fn base_url(&self) -> Option<String> {
        let local = self.local_url.get()?;
        let setup = self.setup();
        let public = setup.definitions.config.spec.server.public_url.as_ref();
        Some(public.unwrap_or(local).trim().trim_end_matches('/').to_owned())
    }
}
