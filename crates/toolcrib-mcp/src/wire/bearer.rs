//! Bearer tokens, which are refreshed while a connection stays open.

use http::{HeaderMap, StatusCode};

/// Holds a connection's login. Its errors are shown to callers.
#[async_trait::async_trait]
pub trait Bearer: Send + Sync {
    /// Whether requests carry a token. It never changes.
    fn is_logged_in(&self) -> bool;

    /// The token to send. If the server answered 401 to `refused`, a different one.
    async fn token(&self, refused: Option<&str>) -> Result<String, String>;

    /// A hint for a final error response, if it concerns the login.
    fn advise(&self, status: StatusCode, headers: &HeaderMap) -> Option<String>;

    /// Whether it has found that a person must log in.
    fn needs_login(&self) -> bool {
        false
    }

    /// `text` without the present token, or a recent one.
    fn scrub(&self, text: String) -> String;
}
