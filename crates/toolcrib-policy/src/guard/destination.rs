//! Which strings send a tool to a host.

use std::fmt;
use std::net::IpAddr;

use url::{Host, Url};

use super::Label;
use super::path::trimmed;

/// Any other scheme counts if its host looks like one on a network, which `memo://notes` does not.
const NETWORK_SCHEMES: &str = "http https ws wss ftp ftps sftp ssh git smb nfs ldap ldaps telnet \
    tcp udp grpc postgres postgresql mysql mongodb redis amqp mqtt imap smtp";
/// After these, browsers take any number of slashes, of either kind.
const SPECIAL_SCHEMES: [&str; 5] = ["http", "https", "ws", "wss", "ftp"];
/// The longest DNS name. A longer one is truncated, but still counts as a host.
const MAX_NAME: usize = 255;

/// A host that a call may reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    /// In lower case and Punycode, with an address in its standard form.
    pub host: Host,
    /// The explicit port, or else the scheme's default.
    pub port: Option<u16>,
}

impl Destination {
    /// The host of `url`, which is taken to be well-formed.
    pub fn of_url(url: &str) -> Option<Self> {
        Self::all_in(url, Label::Url).into_iter().next()
    }

    /// The hosts that `text`, as a whole, leads to. Where parsers differ on that, there are several.
    pub(super) fn all_in(text: &str, label: Label) -> Vec<Self> {
        let text = trimmed(trimmed(text).trim_matches(['"', '\'', '<', '>']));
        let is_prose = label.is_prose();
        if !(label.names_host() || text.contains(':'))
            || (is_prose && text.contains(char::is_whitespace))
        {
            return Vec::new();
        }
        // Browsers and most libraries drop these, wherever they stand.
        let text = text.replace(['\t', '\r', '\n'], "");
        let Some((scheme, rest)) = split_scheme(&text) else {
            let bare = if is_prose { None } else { Self::bare(&text, label) };
            return bare.unwrap_or_default();
        };
        let is_network = |name: &str| NETWORK_SCHEMES.split(' ').any(|scheme| scheme == name);
        let scheme = scheme.to_ascii_lowercase();
        let mut found =
            Self::in_authority(rest, scheme.rsplit([':', '+']).next().unwrap_or_default());
        if !scheme.split([':', '+']).any(is_network) {
            found.retain(Self::looks_networked);
        }
        if scheme.ends_with("file") {
            found.retain(|destination| !destination.is_loopback());
        }
        found
    }

    fn bare(text: &str, label: Label) -> Option<Vec<Self>> {
        let start = text.split('/').next()?;
        // `git@example.com:team/repo`
        let is_scp = start.split_once('@').is_some_and(|(_, rest)| rest.contains(':'))
            && text.contains('/')
            && !text.contains(' ');
        let is_email = label == Label::Address && text.contains('@') && !text.contains([':', '/']);
        let text = text.strip_prefix("//").unwrap_or(text);
        if !(is_scp || label.names_host()) || is_email || text.starts_with(['.', '~']) {
            return None;
        }
        let mut found = Self::in_authority(text, "");
        let is_name = |destination: &Self| Host::parse(&destination.host.to_string()).is_ok();
        found.retain(|destination| match label {
            Label::Host => destination.looks_networked() || is_name(destination),
            _ => destination.looks_networked() && is_name(destination),
        });
        Some(found)
    }

    /// A backslash ends the authority for a browser, and not for Python or curl.
    fn in_authority(rest: &str, scheme: &str) -> Vec<Self> {
        let readings = [&['/', '?', '#', '\\'][..], &['/', '?', '#']].map(|ends| {
            let authority = rest.split(ends).next()?;
            Self::parse(authority.rsplit('@').next()?, scheme)
        });
        let mut found: Vec<_> = readings.into_iter().flatten().collect();
        found.dedup();
        found
    }

    fn parse(address: &str, scheme: &str) -> Option<Self> {
        if let Ok(IpAddr::V6(address)) = address.parse() {
            return Some(Self { host: Host::Ipv6(address), port: None });
        }
        let split = address.rsplit_once(':').filter(|_| !address.ends_with(']'));
        let (name, port) = split.unwrap_or((address, ""));
        let name = Some(name.trim_end_matches('.')).filter(|name| !name.is_empty())?;
        let unparsed = || Host::Domain(name.chars().take(MAX_NAME).collect());
        let host = (name.len() <= MAX_NAME).then(|| Host::parse(name).ok()).flatten();
        let usual = || Url::parse(&format!("{scheme}://a")).ok()?.port_or_known_default();
        Some(Self { host: host.unwrap_or_else(unparsed), port: port.parse().ok().or_else(usual) })
    }

    /// A number alone, as in `issue://42`, would pass for an address.
    fn looks_networked(&self) -> bool {
        self.port.is_some()
            || match &self.host {
                Host::Domain(name) => name.contains('.') || name == "localhost",
                Host::Ipv4(address) => address.is_unspecified() || address.octets()[0] != 0,
                Host::Ipv6(_) => true,
            }
    }

    pub fn address(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.to_canonical()),
        }
    }

    /// Whether it is this machine by definition.
    pub fn is_loopback(&self) -> bool {
        let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
        matches!(&self.host, Host::Domain(name) if name.rsplit('.').next() == Some("localhost"))
            || self.address().is_some_and(is_own)
    }
}

/// The form that is stored: the host, plus the port on loopback, where each port is another program.
impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port.filter(|_| self.is_loopback()) {
            Some(port) => write!(f, "{}:{port}", self.host),
            None => self.host.fmt(f),
        }
    }
}

/// The scheme, which may be several as in `jdbc:postgresql`, and what follows its slashes.
fn split_scheme(text: &str) -> Option<(&str, &str)> {
    if let Some((scheme, rest)) = text.split_once(':')
        && SPECIAL_SCHEMES.iter().any(|special| special.eq_ignore_ascii_case(scheme))
    {
        return Some((scheme, rest.trim_start_matches(['/', '\\'])));
    }
    let is_scheme = |c: char| c.is_ascii_alphanumeric() || "+-.:".contains(c);
    text.split_once("://").filter(|(scheme, _)| !scheme.is_empty() && scheme.chars().all(is_scheme))
}
