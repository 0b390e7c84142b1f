//! The native half of `web.js`, which is loaded only when a script first needs it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use encoding_rs::Encoding;
use rquickjs::function::{Func, Opt};
use rquickjs::{Ctx, Function, Object};
use url::{Url, form_urlencoded, quirks};

#[expect(clippy::needless_pass_by_value, reason = "the engine passes arguments by value")]
pub(super) fn load(ctx: Ctx<'_>) -> rquickjs::Result<Object<'_>> {
    let native = Object::new(ctx.clone())?;
    let parse = |text: String, base: Opt<String>| parse_url(&text, base.0.as_deref());
    let change = |href: String, part: String, value: String| change_url(&href, &part, &value);
    let parse_query = |query: String| -> Vec<Vec<String>> {
        form_urlencoded::parse(query.as_bytes()).map(|(k, v)| vec![k.into(), v.into()]).collect()
    };
    let escape =
        |text: String| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let decode = |bytes: String, label: String, is_fatal| decode(&bytes, &label, is_fatal);
    let encoding =
        |label: String| Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::name);
    native.set("parseUrl", Func::from(parse))?;
    native.set("changeUrl", Func::from(change))?;
    native.set("parseQuery", Func::from(parse_query))?;
    native.set("escapeQuery", Func::from(escape))?;
    native.set("encode", Func::from(|text: String| BASE64_STANDARD.encode(text)))?;
    native.set("decode", Func::from(decode))?;
    native.set("encodingName", Func::from(encoding))?;
    ctx.eval::<Function<'_>, _>(include_str!("web.js"))?.call((native,))
}

/// Bytes cross in base64, since borrowing a script's buffer is unsafe.
fn decode(base64: &str, label: &str, is_fatal: bool) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(base64).ok()?;
    let encoding = Encoding::for_label(label.as_bytes())?;
    let (text, is_damaged) = encoding.decode_with_bom_removal(&bytes);
    (!(is_fatal && is_damaged)).then(|| text.into_owned())
}

fn parse_url(text: &str, base: Option<&str>) -> Option<Vec<String>> {
    let base = base.map(Url::parse).transpose().ok()?;
    Some(parts(&Url::options().base_url(base.as_ref()).parse(text).ok()?))
}

/// As in a browser, a value that does not fit leaves the URL as it was, except for `href`.
fn change_url(href: &str, part: &str, value: &str) -> Option<Vec<String>> {
    let mut url = Url::parse(href).ok()?;
    match part {
        "href" => quirks::set_href(&mut url, value).ok()?,
        "protocol" => quirks::set_protocol(&mut url, value).unwrap_or(()),
        "username" => quirks::set_username(&mut url, value).unwrap_or(()),
        "password" => quirks::set_password(&mut url, value).unwrap_or(()),
        "host" => quirks::set_host(&mut url, value).unwrap_or(()),
        "hostname" => quirks::set_hostname(&mut url, value).unwrap_or(()),
        "port" => quirks::set_port(&mut url, value).unwrap_or(()),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => {}
    }
    Some(parts(&url))
}

/// In the order of `PARTS` in `web.js`.
fn parts(url: &Url) -> Vec<String> {
    use quirks::{
        hash, host, hostname, href, password, pathname, port, protocol, search, username,
    };
    let parts = [href, protocol, username, password, host, hostname, port, pathname, search, hash];
    parts.iter().map(|part| part(url).to_owned()).chain([quirks::origin(url)]).collect()
}
