//! Serves the console's build, which `npm run build` in `console/` writes to this crate's `dist/`.

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderName, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use rust_embed::Embed;
use toolcrib_engine::random;

use crate::web::refusal;

/// A debug build reads these from the folder, so the console can be rebuilt without it.
#[derive(Embed)]
#[folder = "dist"]
struct Assets;

/// Stands for the nonce in the page and in its policy.
const NONCE: &str = "__STYLE_NONCE__";

/// Dialogs and the code editor add style elements, hence the nonce. Scripts get none.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; \
    style-src 'self' 'nonce-__STYLE_NONCE__'; img-src 'self'; font-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";
const FILE_POLICY: &str = "default-src 'none'; frame-ancestors 'none'";

const SECURITY_HEADERS: [(HeaderName, &str); 5] = [
    (X_FRAME_OPTIONS, "DENY"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (REFERRER_POLICY, "no-referrer"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub(super) async fn page() -> Response {
    let (Some(page), Ok(nonce)) = (Assets::get("index.html"), random().map(hex::encode)) else {
        return refusal(StatusCode::INTERNAL_SERVER_ERROR, "the console's page cannot be made");
    };
    let headers = [
        (CONTENT_TYPE, "text/html; charset=utf-8".to_owned()),
        (CACHE_CONTROL, "no-store".to_owned()),
        (CONTENT_SECURITY_POLICY, PAGE_POLICY.replace(NONCE, &nonce)),
    ];
    (SECURITY_HEADERS, headers, String::from_utf8_lossy(&page.data).replace(NONCE, &nonce))
        .into_response()
}

pub(super) async fn file(Path(name): Path<String>) -> Response {
    let found =
        media_type(&name).and_then(|kind| Some((kind, Assets::get(&format!("assets/{name}"))?)));
    let Some((media_type, file)) = found else {
        return refusal(StatusCode::NOT_FOUND, "the console has no such file");
    };
    let headers = [
        (CONTENT_TYPE, media_type),
        // Each name holds a hash of the content.
        (CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (CONTENT_SECURITY_POLICY, FILE_POLICY),
    ];
    (SECURITY_HEADERS, headers, file.data).into_response()
}

/// `None` for a name that the build never gives a file.
fn media_type(name: &str) -> Option<&'static str> {
    if name.contains(['/', '\\']) {
        return None;
    }
    Some(match name.rsplit_once('.')?.1 {
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        "woff2" => "font/woff2",
        _ => return None,
    })
}
