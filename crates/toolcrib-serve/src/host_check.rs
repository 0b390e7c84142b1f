//! Keeps web pages away from the gateway: a page can make a browser send requests, and with DNS
//! rebinding read the answers, but it cannot forge `Host` or `Origin`.

use std::net::IpAddr;

use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, Uri};
use toolcrib_http::is_loopback;

/// The header that a request is refused for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disallowed {
    Host,
    Origin,
}

#[derive(Debug, Default)]
pub struct HostCheck {
    /// Names besides `localhost`, without ports.
    hosts: Vec<String>,
    origins: Vec<String>,
    is_public: bool,
}

impl HostCheck {
    /// Accepts these, besides loopback and the server's own origin.
    pub fn new(public: Option<&Uri>, allowed_hosts: &[String], allowed_origins: &[String]) -> Self {
        let origin = |uri: &Uri| Some(format!("{}://{}", uri.scheme()?, uri.authority()?));
        let named = allowed_hosts.iter().filter_map(|host| host.parse::<Authority>().ok());
        let hosts = named.chain(public.and_then(Uri::authority).cloned());
        let origins =
            allowed_origins.iter().map(|allowed| allowed.trim_end_matches('/').to_owned());
        Self {
            hosts: hosts.map(|authority| authority.host().to_owned()).collect(),
            origins: origins.chain(public.and_then(origin)).collect(),
            is_public: public.is_some(),
        }
    }

    /// Why the request is refused, if it is. `on_loopback` is about the listener.
    pub fn refusal(&self, headers: &HeaderMap, on_loopback: bool) -> Option<Disallowed> {
        let mut hosts = headers.get_all(HOST).iter();
        let host = hosts.next().and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let is_ours = |host: &Authority| {
            let name = host.host();
            !host.as_str().contains('@')
                && (is_loopback(name)
                    // Rebinding needs a name, so an IP address is safe.
                    || (!on_loopback && name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok())
                    || self.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name)))
        };
        let Some(host) = host.filter(|host| is_ours(host) && hosts.next().is_none()) else {
            return Some(Disallowed::Host);
        };
        let is_allowed = |origin: &str| {
            let is_same = |authority: &Authority| {
                *authority == host
                    || (is_loopback(authority.host())
                        && is_loopback(host.host())
                        && authority.port() == host.port())
            };
            self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
                || (origin.split_once("://").and_then(|(_, authority)| authority.parse().ok()))
                    .is_some_and(|authority| is_same(&authority))
        };
        let all_allowed =
            headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_allowed));
        (!all_allowed).then_some(Disallowed::Origin)
    }

    /// Whether the request surely comes from this machine, and through no proxy.
    pub fn is_local(&self, headers: &HeaderMap, on_loopback: bool) -> bool {
        let forwards = |name: &str| {
            name.contains("forwarded")
                || name.ends_with("-ip")
                || name == "via"
                || name.starts_with("tailscale-")
        };
        let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        on_loopback
            && !self.is_public
            && host.is_some_and(|host| is_loopback(host.host()))
            && !headers.keys().any(|name| forwards(name.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn only_our_own_hosts_and_origins_pass() {
        let check = HostCheck::new(Some(&Uri::from_static("https://tools.example.com/")), &[], &[]);
        for (host, origin, on_loopback, passes) in [
            ("127.0.0.1:7878", None, true, true),
            ("[::1]:7878", Some("http://localhost:7878"), true, true),
            ("TOOLS.example.com", Some("https://tools.example.com"), true, true),
            ("192.0.2.1:7878", Some("http://192.0.2.1:7878"), false, true),
            ("192.0.2.1:7878", None, true, false),
            ("evil.example:7878", Some("http://evil.example:7878"), false, false),
            ("localhost.evil.example", None, true, false),
            ("evil.example@localhost", None, true, false),
            ("localhost:7878", Some("http://localhost:3000"), true, false),
            ("localhost:7878", Some("http://evil.example:7878"), true, false),
            ("localhost:7878", Some("null"), true, false),
        ] {
            let sent = [("host", host)].into_iter().chain(origin.map(|origin| ("origin", origin)));
            let refusal = check.refusal(&headers(&sent.collect::<Vec<_>>()), on_loopback);
            assert_eq!(refusal.is_none(), passes, "{host} {origin:?}");
        }
        assert!(check.refusal(&HeaderMap::new(), true).is_some());
        assert!(!check.is_local(&headers(&[("host", "localhost")]), true));
    }

    #[test]
    fn a_request_is_local_only_on_loopback_and_unforwarded() {
        let check = HostCheck::default();
        assert!(check.is_local(&headers(&[("host", "localhost")]), true));
        assert!(!check.is_local(&headers(&[("host", "localhost")]), false));
        for name in ["forwarded", "x-forwarded-for", "x-real-ip", "cf-connecting-ip", "via"] {
            let forwarded = headers(&[("host", "localhost"), (name, "x")]);
            assert!(!check.is_local(&forwarded, true), "{name}");
        }
    }
}
