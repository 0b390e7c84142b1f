//! Where a person's browser finds this gateway.

use toolcrib_engine::{Problem, TokenHash};

use super::Gateway;

/// The link grants nothing: the page still requires a sign-in.
pub fn approval(gateway: &Gateway, approval: &str) -> Option<String> {
    Some(format!("{}/#/approvals/{approval}", base_url(gateway)?))
}

/// Signs one browser in as the holder of `issuer`. The code is in the fragment, which browsers
/// send to no server.
pub async fn sign_in(gateway: &Gateway, issuer: TokenHash) -> Result<Option<String>, Problem> {
    let Some(url) = base_url(gateway) else { return Ok(None) };
    Ok(Some(format!("{url}/#/sign-in/{}", gateway.sessions.issue_code(issuer).await?)))
}

/// `None` in a process that does not listen.
pub(crate) fn base_url(gateway: &Gateway) -> Option<String> {
    let local = gateway.local_url.get()?;
    let setup = gateway.setup();
    let public = setup.definitions.config.spec.server.public_url.as_ref();
    Some(public.unwrap_or(local).trim().trim_end_matches('/').to_owned())
}
