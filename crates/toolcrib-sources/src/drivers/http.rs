//! An MCP server at a URL.

use async_trait::async_trait;
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use indexmap::IndexMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use toolcrib_engine::{FOLDER_PLACEHOLDER, Location, Problem, parse_url, with_folder};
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
    /// The URL and the headers, if they name the session's folder. The fields above leave it out.
    template: Option<(String, IndexMap<String, String>)>,
}

impl HttpDriver {
    /// An error comes with the header that is at fault, if it is not the URL.
    pub fn new<'a>(
        url: &str,
        written: &'a IndexMap<String, String>,
    ) -> Result<Self, (Option<&'a str>, Problem)> {
        let driver = Self::in_folder(url, written, "")?;
        if Self::in_folder(url, written, "x")?.url.authority() != driver.url.authority() {
            return Err((None, Problem::new("the session's folder cannot be part of the host")));
        }
        let has_folder = url.contains(FOLDER_PLACEHOLDER)
            || written.values().any(|value| value.contains(FOLDER_PLACEHOLDER));
        Ok(Self { template: has_folder.then(|| (url.to_owned(), written.clone())), ..driver })
    }

    fn in_folder<'a>(
        url: &str,
        written: &'a IndexMap<String, String>,
        folder: &str,
    ) -> Result<Self, (Option<&'a str>, Problem)> {
        let encoded = utf8_percent_encode(folder, NON_ALPHANUMERIC).to_string();
        let url = parse_url(&with_folder(url, &encoded)).map_err(|problem| (None, problem))?;
        let mut headers = HeaderMap::new();
        for (name, value) in written {
            let (Ok(header), Ok(mut value)) = (
                name.parse::<HeaderName>(),
                HeaderValue::from_str(with_folder(value, folder).trim()),
            ) else {
                let problem = Problem::new(format!("the header `{name}` cannot be sent"))
                    .hint("a header's name has no spaces or colons, and its value no line breaks");
                return Err((Some(name), problem));
            };
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        Ok(Self { url, headers, login: None, template: None })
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
        let template = self.template.as_ref().map(|(url, headers)| (url, headers.as_slice()));
        fingerprint(&(&self.url, headers, &self.login, template))
    }

    async fn start(&self, context: StartContext<'_>) -> Result<Started, StartError> {
        let bearer = self.login.as_deref().and_then(context.bearer);
        let in_folder =
            self.template.as_ref().zip(context.folder).map(|((url, headers), folder)| {
                Self::in_folder(url, headers, folder).map_err(|(_, problem)| problem.message)
            });
        let in_folder = in_folder.transpose()?;
        let Self { url, headers, .. } = in_folder.as_ref().unwrap_or(self);
        let transport = Transport::Http { url: url.clone(), headers: headers.clone(), bearer };
        mcp::connect(transport, &context).await.map_err(|error| error.to_string().into())
    }
}
