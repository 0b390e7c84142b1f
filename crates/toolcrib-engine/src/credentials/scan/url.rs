//! URLs: their user, password, path and query.

use super::{Scanner, after_name, pair};
use crate::credentials::names::{Kind, is_among, kind_of};
use crate::credentials::shapes::{is_generated, is_words};
use crate::credentials::text::{BLANK, Text, percent};

/// Services whose URLs are keys.
const SECRET_URL_HOSTS: &str = "zapier.com hooks.slack.com discord.com discordapp.com composio.dev \
    pipedream.net pipedream.com alchemy.com alchemyapi.io infura.io quiknode.pro ankr.com \
    chainstack.com make.com api.telegram.org webhook.office.com ifttt.com";
/// Services whose URLs are full of ids and hashes.
const DOCUMENT_HOSTS: &str = "github.com githubusercontent.com gitlab.com bitbucket.org \
    huggingface.co notion.so notion.site google.com figma.com sharepoint.com microsoftonline.com \
    pythonhosted.org";
/// These words suggest an endpoint whose URL may be its only credential.
const ENDPOINT_WORDS: &str = "mcp sse hook hooks webhook webhooks rpc";
/// The segment after one of these, or its plural, identifies something.
const COLLECTIONS: &str = "account project tenant org organization workspace team customer \
    subscription app agent database table document doc page file folder item repo commit blob \
    tree raw archive release build runtime deployment instance space d id";

pub(super) fn is_url(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+-.:".contains(c));
    rest.starts_with("//") && text.strip_suffix(rest).is_some_and(|scheme| scheme.ends_with(':'))
}

pub(super) fn has_spaced_password(text: &str) -> bool {
    let Some((start, rest)) = text.split_once(' ').filter(|_| is_url(text)) else { return false };
    rest.contains('@') && start.split_once("://").is_some_and(|(_, address)| !has_host(address))
}

/// Whether the text after `://` has a host where one belongs, and not the start of a password.
pub(super) fn has_host(address: &str) -> bool {
    let host = host_of(address);
    let is_port = |port: &str| port.chars().all(|c| c.is_ascii_digit() || c == BLANK);
    host.ends_with(']')
        || host.rsplit_once(':').is_none_or(|(_, port)| !port.is_empty() && is_port(port))
}

fn authority_of(address: &str) -> &str {
    address.split(['/', '?', '#']).next().unwrap_or(address)
}

fn host_of(address: &str) -> &str {
    authority_of(address).rsplit('@').next().unwrap_or(address)
}

/// Where the `@` before the host is. People leave `@`, `/`, `?` and `#` in passwords unencoded.
fn login_end(address: &str, is_web: bool) -> Option<usize> {
    let (before, after) = address.split_once('@')?;
    let by_standard = authority_of(address).rfind('@');
    let host = host_of(address);
    let is_standard = match by_standard {
        Some(_) => is_web && (host.contains(['.', ':']) || host == "localhost"),
        None => is_web || query_start(before).is_some(),
    };
    if !authority_of(before).contains(':') || is_standard && has_host(address) {
        return by_standard;
    }
    let end = before.len() + 1 + query_start(after).unwrap_or(after.len());
    // An image's tag and digest.
    address.get(..end)?.rfind('@').filter(|_| !after.starts_with("sha256:"))
}

fn query_start(text: &str) -> Option<usize> {
    let starts_query = |offset: &usize| {
        text.get(offset + 1..).and_then(after_name).is_some_and(|rest| rest.starts_with('='))
    };
    text.match_indices('?').map(|(offset, _)| offset).find(starts_query)
}

impl Scanner {
    pub(super) fn url(&mut self, url: Text<'_>) {
        let Some((scheme, address)) = url.value.split_once("://") else { return };
        let scheme = scheme.to_ascii_lowercase();
        let is_web = scheme.split(['+', ':']).any(|part| is_among("http https ws wss", part));
        let mut address = url.part(address);
        if let Some(end) = login_end(address.value, is_web) {
            self.user_and_password(address.split_at(end).0);
            address = address.skip(end + 1);
        }
        let (location, query) = address.split_at_first(&['?', '#']);
        if is_web {
            self.path(location);
        } else if let Some((_, last)) = location.value.rsplit_once(':')
            && let Some((name, value)) = pair(location.part(last), &['='])
        {
            // Db2 puts its first property here.
            self.named(name, value);
        }
        for parameter in query.split(if is_web { &['&', '#'] } else { &['&'] }) {
            if let Some((name, value)) = parameter.split_once(&['=']) {
                self.named(&name.decode(percent).value, value.decode(percent).text());
            }
        }
    }

    fn user_and_password(&mut self, login: Text<'_>) {
        let (user, password) = login.split_at_first(&[':']);
        // These say that the user is a token.
        if is_among("x-oauth-basic api_token x X", password.value) && user.value.len() >= 8
            || password.value.is_empty()
                && user.value.len() >= 20
                && !user.value.contains(['.', '%', '@'])
                && !is_words(user.value)
        {
            return self.report(Kind::Token, user);
        }
        self.report(Kind::Generated, user.decode(percent).text());
        self.report(Kind::Password, password.decode(percent).text());
    }

    fn path(&mut self, location: Text<'_>) {
        let Some((host, path)) = location.split_once(&['/']) else { return };
        let host = format!(".{}", host.value.split(':').next().unwrap_or_default().to_lowercase());
        let is_under = |domains: &str| {
            let is_parent =
                |domain| host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
            domains.split(' ').any(is_parent)
        };
        if is_under(DOCUMENT_HOSTS) {
            return;
        }
        let is_secret = is_under(SECRET_URL_HOSTS);
        let is_endpoint =
            location.value.split(['/', '.', '-']).any(|word| is_among(ENDPOINT_WORDS, word));

        let mut previous = "";
        for written in path.split(&['/']) {
            let decoded = written.decode(percent);
            let segment = decoded.text();
            let value = segment.value;
            let is_long = value.len() >= 20 && !is_words(value) && value.parse::<u128>().is_err();
            let is_hash = value.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
            let is_file = value.rsplit_once('.').is_some_and(|(_, extension)| extension.len() <= 4);
            let is_key = if is_file || is_among(COLLECTIONS, previous.trim_end_matches('s')) {
                false
            } else if is_secret || kind_of(previous).is_some_and(|kind| kind != Kind::Generated) {
                is_long || is_generated(value)
            } else {
                is_generated(value) && (is_endpoint || !is_hash)
            };
            match segment.split_once(&['=']) {
                Some((name, value)) if kind_of(name.value).is_some() && !value.value.is_empty() => {
                    self.named(name.value, value);
                }
                _ if is_key => self.report(Kind::Token, segment),
                _ => {}
            }
            previous = written.value;
        }
    }
}
