//! The cookies that one client's server has set. They live in memory only.

use cookie_store::{Cookie, CookieStore};
use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue, Uri};
use parking_lot::Mutex;
use url::Url;

/// Both are the least that RFC 6265 asks a client to keep for a domain.
const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;

/// Empty until the first cookie, so that a server without any costs no URL parsing.
#[derive(Default)]
pub(crate) struct CookieJar(Mutex<Option<CookieStore>>);

impl CookieJar {
    pub(crate) fn store(&self, url: &Uri, response: &HeaderMap) {
        self.store_if(url, response, |_, _| true);
    }

    /// Takes only the cookies that it has with the same value, and so only their new lifetimes.
    pub(crate) fn renew(&self, url: &Uri, response: &HeaderMap) {
        self.store_if(url, response, |new, old| old.is_some_and(|old| old.value() == new.value()));
    }

    fn store_if(
        &self,
        url: &Uri,
        response: &HeaderMap,
        is_wanted: impl Fn(&Cookie<'_>, Option<&Cookie<'_>>) -> bool,
    ) {
        let lines = response.get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok());
        for line in lines.filter(|line| line.len() <= MAX_COOKIE_BYTES) {
            let Ok(url) = Url::parse(&url.to_string()) else { return };
            let Ok(cookie) = Cookie::parse(line.to_owned(), &url) else { continue };
            let mut jar = self.0.lock();
            let store = jar.get_or_insert_default();
            if store.iter_any().count() >= MAX_COOKIES {
                let live = store.iter_unexpired().cloned().map(Ok::<_, ()>);
                *store = CookieStore::from_cookies(live, false).unwrap_or_default();
            }
            let old = store.get_any(&String::from(&cookie.domain), &cookie.path, cookie.name());
            let has_room = old.is_some() || store.iter_any().count() < MAX_COOKIES;
            if has_room && is_wanted(&cookie, old) {
                // A cookie for another domain is refused.
                let _ = store.insert(cookie, &url);
            }
        }
    }

    /// Adds the cookies for `url`. One that `request` has already keeps its value.
    pub(crate) fn add_to(&self, url: &Uri, request: &mut HeaderMap) {
        let jar = self.0.lock();
        let Some(store) = &*jar else { return };
        let Ok(url) = Url::parse(&url.to_string()) else { return };
        let given = request.get_all(COOKIE).iter().map(|line| str::from_utf8(line.as_bytes()));
        let Ok(given) = given.collect::<Result<Vec<_>, _>>() else { return };
        let is_given = |name: &str| {
            let mut pairs = given.iter().flat_map(|line| line.split(';'));
            pairs.any(|pair| pair.trim().split('=').next() == Some(name))
        };
        let stored = store.get_request_values(&url).filter(|(name, _)| !is_given(name));
        let stored = stored.map(|(name, value)| format!("{name}={value}"));
        let pairs: Vec<_> = given.iter().map(ToString::to_string).chain(stored).collect();
        if let Ok(mut line) = HeaderValue::try_from(pairs.join("; "))
            && !line.is_empty()
        {
            line.set_sensitive(true);
            request.insert(COOKIE, line);
        }
    }

    pub(crate) fn clear(&self) {
        self.0.lock().take();
    }

    pub(crate) fn values(&self) -> Vec<String> {
        let jar = self.0.lock();
        jar.iter().flat_map(CookieStore::iter_any).map(|cookie| cookie.value().to_owned()).collect()
    }
}
