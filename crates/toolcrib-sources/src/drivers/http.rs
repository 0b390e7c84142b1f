//! An MCP server at a URL.

use async_trait::async_trait;
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use indexmap::IndexMap;
use serde_json::{Value, json};
use toolcrib_engine::{Location, Problem, parse_url};
use toolcrib_mcp::client::Transport;
use toolcrib_policy::guard::Destination;

use super::mcp;
use crate::driver::{SourceDriver, StartContext, StartError, Started, fingerprint};

/// Connects to an endpoint. References are expanded in it, so it has no `Debug`.
pub struct HttpDriver {
    pub url: Uri,
    pub headers: HeaderMap,
    /// The identity of its login, which a renewed token leaves as it is.
    pub login: Option<String>,
}

impl HttpDriver {
    /// An error comes with the header that is at fault, if it is not the URL.
    pub fn new<'a>(
        url: &str,
        written: &'a IndexMap<String, String>,
    ) -> Result<Self, (Option<&'a str>, Problem)> {
        let url = parse_url(url).map_err(|problem| (None, problem))?;
        let mut headers = HeaderMap::new();
        for (name, value) in written {
            let (Ok(header), Ok(mut value)) =
                (name.parse::<HeaderName>(), HeaderValue::from_str(value.trim()))
            else {
                let problem = Problem::new(format!("the header `{name}` cannot be sent"))
                    .hint("a header's name has no spaces or colons, and its value no line breaks");
                return Err((Some(name), problem));
            };
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        Ok(Self { url, headers, login: None })
    }
}

#[async_trait]
impl SourceDriver for HttpDriver {
    fn location(&self) -> Location {
        Location::Remote(Destination::of_url(&self.url.to_string()))
    }

    /// Leaves out the headers, so that a new key keeps the approvals. One in the URL counts, and so
    /// does a new login, since these can mean another place or account.
    fn target(&self) -> Value {
        json!([self.url.to_string(), self.login])
    }

    fn fingerprint(&self) -> u64 {
        let mut headers: Vec<_> = self.headers.iter().collect();
        headers.sort_by_key(|(name, _)| name.as_str());
        fingerprint(&(&self.url, headers, &self.login))
    }

    async fn start(&self, context: StartContext<'_>) -> Result<Started, StartError> {
        let bearer = self.login.as_deref().and_then(context.bearer);
        let transport =
            Transport::Http { url: self.url.clone(), headers: self.headers.clone(), bearer };
        mcp::connect(transport, &context).await.map_err(|error| error.to_string().into())
    }
}
