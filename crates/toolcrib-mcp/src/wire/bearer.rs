//! Tokens that come and go while a connection stays.

use http::{HeaderMap, StatusCode};

/// Holds a connection's login. Its errors are shown to callers.
#[async_trait::async_trait]
pub trait Bearer: Send + Sync {
    /// Whether requests carry a token. It never changes.
    fn is_logged_in(&self) -> bool;

    /// The token to send. With `refused`, to which the server answered 401, another than that.
    async fn token(&self, refused: Option<&str>) -> Result<String, String>;

    /// What to do about a refusal that stands, if a login has to do with it.
    fn advise(&self, status: StatusCode, headers: &HeaderMap) -> Option<String>;

    /// `text` without the present token, or a recent one.
    fn scrub(&self, text: String) -> String;
}
