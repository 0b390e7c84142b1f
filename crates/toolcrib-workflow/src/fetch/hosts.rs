//! Decides whether a URL, and then an address, is one that a workflow declared. No I/O.

use std::collections::BTreeSet;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use crate::fault::{Fault, FaultKind};
use crate::model::HostEntry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Network {
    Public,
    Private,
    Loopback,
    LinkLocal,
    /// Multicast, unspecified and the like, which nothing can declare.
    Reserved,
}

#[derive(Clone, Debug)]
struct HostPattern {
    host: Host,
    /// Matches the subdomains of `host`, but not `host` itself.
    is_wildcard: bool,
    /// `None` for the default port of either scheme.
    port: Option<u16>,
    network: Network,
}

#[derive(Clone, Debug)]
pub(crate) struct Hosts(Vec<HostPattern>);

impl Hosts {
    pub(crate) fn read(entries: &[HostEntry], faults: &mut Vec<Fault>) -> Self {
        let patterns = entries.iter().filter_map(|entry| {
            let (host, network) = match entry {
                HostEntry::Plain(host) => (host, None),
                HostEntry::WithNetwork { host, network } => (host, network.as_deref()),
            };
            let fault = |cause| Fault::new(FaultKind::Declaration, format!("{host:?}: {cause}"));
            HostPattern::parse(host, network)
                .map_err(|cause| faults.push(fault(cause).field("hosts")))
                .ok()
        });
        Self(patterns.collect())
    }

    pub(crate) fn describe(&self) -> BTreeSet<String> {
        self.0.iter().map(HostPattern::to_string).collect()
    }

    /// Whether an entry names `host`. An entry without a port matches ports 80 and 443.
    pub(crate) fn declares(&self, host: &Host, port: Option<u16>) -> bool {
        let scheme = if port == Some(80) { "http" } else { "https" };
        let url = Url::parse(&format!("{scheme}://{host}:{}", port.unwrap_or(443)));
        url.is_ok_and(|url| self.0.iter().any(|pattern| pattern.covers(&url)))
    }

    /// Checks the name and port, before anything is looked up.
    pub(super) fn check_url(&self, url: &Url) -> Result<(), String> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err("only http and https URLs can be fetched".into());
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("put credentials in a header, not in the URL".into());
        }
        if self.0.iter().any(|pattern| pattern.covers(url)) {
            return Ok(());
        }
        Err(format!("{} is not among the workflow's `hosts`", url.authority()))
    }

    /// Checks an address that the URL's host resolved to.
    pub(super) fn check_address(&self, url: &Url, address: IpAddr) -> Result<(), String> {
        let network = Network::of(address);
        let admits = |pattern: &HostPattern| {
            pattern.network == network
                || (network, pattern.network) == (Network::Public, Network::Private)
        };
        if self.0.iter().any(|pattern| pattern.covers(url) && admits(pattern)) {
            return Ok(());
        }
        let host = url.authority();
        Err(format!("{host} resolves to a {network} address, and is not declared as {network}"))
    }
}

impl HostPattern {
    fn parse(text: &str, network: Option<&str>) -> Result<Self, &'static str> {
        const SHAPE: &str = "write a host like api.example.com, *.example.com or localhost:8080";
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| SHAPE)?)),
            None => (text, None),
        };
        let below = name.strip_prefix("*.");
        let host = Host::parse(below.unwrap_or(name).trim_end_matches('.')).map_err(|_| SHAPE)?;
        let implied = match &host {
            Host::Domain(name) if name.contains('*') => return Err(SHAPE),
            Host::Domain(name) if name.rsplit('.').next() == Some("localhost") => Network::Loopback,
            Host::Domain(_) => Network::Public,
            _ if below.is_some() => return Err(SHAPE),
            Host::Ipv4(address) => Network::of_v4(*address),
            Host::Ipv6(address) => Network::of_v6(*address),
        };
        let network = match network {
            _ if implied == Network::Reserved => return Err("this address is reserved"),
            None => implied,
            Some("private") => Network::Private,
            Some("loopback") => Network::Loopback,
            Some("link-local") => Network::LinkLocal,
            Some(_) => return Err("`network` must be private, loopback or link-local"),
        };
        Ok(Self { host, is_wildcard: below.is_some(), port, network })
    }

    fn covers(&self, url: &Url) -> bool {
        let is_host = match (&self.host, url.host()) {
            (Host::Domain(declared), Some(Host::Domain(asked))) => {
                let before = asked.trim_end_matches('.').strip_suffix(declared.as_str());
                before.is_some_and(|rest| {
                    if self.is_wildcard { rest.ends_with('.') } else { rest.is_empty() }
                })
            }
            (declared, asked) => asked.is_some_and(|asked| asked.to_owned() == *declared),
        };
        is_host && (self.port == url.port() || self.port == url.port_or_known_default())
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_wildcard { "*." } else { "" }, self.host)?;
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        if self.network == Network::Public { Ok(()) } else { write!(f, " ({})", self.network) }
    }
}

impl Network {
    pub(super) fn of(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [127, ..] => Self::Loopback,
            [169, 254, ..] => Self::LinkLocal,
            [0 | 224..=255, ..] => Self::Reserved,
            // Carrier NAT and overlay networks, protocol assignments, benchmarking.
            [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] => Self::Private,
            _ if address.is_private() => Self::Private,
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        match address.segments() {
            _ if address.is_loopback() => Self::Loopback,
            // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
            [0, 0, 0, 0, 0, 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => {
                Self::of_v4((u32::from(high) << 16 | u32::from(low)).into())
            }
            [0xfe80..0xfec0, ..] => Self::LinkLocal,
            [0xfc00..0xfe00 | 0xfec0..0xff00, ..] => Self::Private,
            // Teredo, and everything outside global unicast.
            [0x2001, 0, ..] | [0..=0x1fff | 0x4000..=0xffff, ..] => Self::Reserved,
            _ => Self::Public,
        }
    }
}

#[cfg(test)]
mod tests;
