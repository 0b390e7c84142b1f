//! Whether a host, as a URL writes it, is this machine. Neither answer asks DNS.

use std::net::IpAddr;

/// `localhost` or a loopback address, which no resolver sends elsewhere. For granting trust.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|ip| ip.is_loopback())
}

/// Also true for other spellings that usually mean this machine, such as `app.localhost` and
/// `0.0.0.0`. For bypassing a proxy, and for refusing a local URL that a remote server names.
pub fn may_be_loopback(host: &str) -> bool {
    // As a URL, `127.1` and `0x7f000001` are addresses too.
    let host = url::Host::parse(host).map_or_else(|_| host.to_owned(), |host| host.to_string());
    let host = host.trim_end_matches('.');
    match address(host).map(|ip| ip.to_canonical()) {
        Some(address) => address.is_loopback() || address.is_unspecified(),
        None => host.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost")),
    }
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trust_takes_the_plain_spellings_and_caution_takes_all() {
        for (hosts, expected) in [
            ("localhost LocalHost 127.0.0.1 127.9.9.9 [::1] ::1", (true, true)),
            (
                "a.localhost LOCALHOST. 0.0.0.0 [::] [::ffff:127.0.0.1] 127.1 0x7f000001",
                (false, true),
            ),
            ("localhost.test mylocalhost 127.0.0.1.test 192.0.2.1 [2001:db8::1] .", (false, false)),
        ] {
            for host in hosts.split(' ') {
                assert_eq!((is_loopback(host), may_be_loopback(host)), expected, "{host}");
            }
        }
    }
}
