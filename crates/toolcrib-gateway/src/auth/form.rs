//! The form that an OAuth client posts to an authorization server, with its own credentials.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::request::Builder;
use http::{Method, Request};
use url::form_urlencoded::{Serializer, byte_serialize};

/// Has no `Debug`, so that its secret cannot reach a log.
pub(crate) struct OAuthClient<'a> {
    pub id: &'a str,
    pub secret: Option<&'a str>,
    pub sends_secret_in_body: bool,
}

impl OAuthClient<'_> {
    /// A request that still lacks its URL, and its body.
    pub(crate) fn post(&self, fields: &[(&str, &str)]) -> (Builder, String) {
        let mut request = Request::builder()
            .method(Method::POST)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut form = Serializer::new(String::new());
        form.extend_pairs(fields);
        match self.secret {
            Some(secret) if !self.sends_secret_in_body => {
                // Unlike plain Basic authentication, OAuth escapes both halves before joining them.
                let halves =
                    [self.id, secret].map(|it| byte_serialize(it.as_bytes()).collect::<String>());
                let pair = BASE64_STANDARD.encode(halves.join(":"));
                request = request.header(AUTHORIZATION, format!("Basic {pair}"));
            }
            secret => {
                form.append_pair("client_id", self.id);
                form.extend_pairs(secret.map(|secret| ("client_secret", secret)));
            }
        }
        (request, form.finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_escaped_and_travel_one_way_only() {
        let sent = |secret, sends_secret_in_body| {
            let (request, body) =
                OAuthClient { id: "a:b", secret, sends_secret_in_body }.post(&[("code", "1")]);
            (request.headers_ref().unwrap().get(AUTHORIZATION).cloned(), body)
        };
        let basic = format!("Basic {}", BASE64_STANDARD.encode("a%3Ab:c%2Bd"));
        assert_eq!(sent(Some("c+d"), false), (basic.parse().ok(), "code=1".into()));
        assert_eq!(
            sent(Some("c+d"), true),
            (None, "code=1&client_id=a%3Ab&client_secret=c%2Bd".into())
        );
        assert_eq!(sent(None, false), (None, "code=1&client_id=a%3Ab".into()));
    }
}
