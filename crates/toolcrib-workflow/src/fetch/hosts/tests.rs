use super::*;

fn hosts(json: &str) -> Result<Hosts, Vec<Fault>> {
    let mut faults = Vec::new();
    let hosts = Hosts::read(&serde_json::from_str::<Vec<HostEntry>>(json).unwrap(), &mut faults);
    if faults.is_empty() { Ok(hosts) } else { Err(faults) }
}

#[test]
fn a_url_needs_a_declared_name_and_port() {
    let hosts =
        hosts(r#"["API.example.com", "*.cdn.example", "b.example:8443", "[::1]:81"]"#).unwrap();
    for (url, is_admitted) in [
        ("https://api.example.com/x", true),
        ("http://api.example.com./", true),
        ("https://api.example.com:8443/", false),
        ("https://xapi.example.com/", false),
        ("https://x.api.example.com/", false),
        ("https://api.example.com.other.example/", false),
        ("https://api.example.com@other.example/", false),
        ("https://me:pw@api.example.com/", false),
        ("ftp://api.example.com/", false),
        ("https://a.b.cdn.example/", true),
        ("https://cdn.example/", false),
        ("https://xcdn.example/", false),
        ("https://b.example:8443/", true),
        ("https://b.example/", false),
        ("http://[0:0::1]:81/", true),
        ("http://127.0.0.1:81/", false),
    ] {
        assert_eq!(hosts.check_url(&url.parse().unwrap()).is_ok(), is_admitted, "{url}");
    }
}

#[test]
fn an_address_needs_its_network_declared() {
    let declared = r#"["a.example", {"host": "b.example", "network": "private"}, "localhost"]"#;
    let hosts = hosts(declared).unwrap();
    for (host, address, is_admitted) in [
        ("a.example", "203.0.113.7", true),
        ("a.example", "10.0.0.1", false),
        ("a.example", "127.0.0.1", false),
        ("b.example", "10.0.0.1", true),
        ("b.example", "203.0.113.7", true),
        ("b.example", "127.0.0.1", false),
        ("b.example", "169.254.1.1", false),
        ("localhost", "::1", true),
        ("localhost", "203.0.113.7", false),
    ] {
        let url = format!("http://{host}/").parse().unwrap();
        let verdict = hosts.check_address(&url, address.parse().unwrap());
        assert_eq!(verdict.is_ok(), is_admitted, "{host} at {address}");
    }
}

#[test]
fn every_spelling_of_an_address_has_its_network() {
    for (network, addresses) in [
        (Network::Public, "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7107"),
        (Network::Loopback, "127.9.9.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::"),
        (Network::Private, "10.1.1.1 172.16.0.1 192.168.0.1 100.64.0.1 fd00::1 ::ffff:10.0.0.1"),
        (Network::LinkLocal, "169.254.1.1 fe80::1 ::ffff:169.254.1.1"),
        (Network::Reserved, "0.0.0.0 224.0.0.1 255.255.255.255 :: ::7f00:1 ff02::1 2001::1"),
    ] {
        for address in addresses.split(' ') {
            assert_eq!(Network::of(address.parse().unwrap()), network, "{address}");
        }
    }
}

#[test]
fn malformed_hosts_are_faults() {
    let bad = ["", "*", "a.*.example", "https://a.example", "a.example/x", "*.10.0.0.1", "0.0.0.0"];
    for host in bad {
        assert_eq!(hosts(&format!("[{host:?}]")).unwrap_err().len(), 1, "{host}");
    }
    assert!(hosts(r#"[{"host": "a.example", "network": "any"}]"#).is_err());
}

#[test]
fn descriptions_say_what_is_not_public() {
    let described = hosts(r#"["*.a.example", "10.0.0.5:81"]"#).unwrap().describe();
    assert_eq!(Vec::from_iter(described), ["*.a.example", "10.0.0.5:81 (private)"]);
}
