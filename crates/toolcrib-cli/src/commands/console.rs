//! `toolcrib console`

use http::StatusCode;
use toolcrib_engine::{Problem, parse_url};
use toolcrib_gateway::auth::CODE_TTL;
use toolcrib_json::Json;
use toolcrib_state::home::Home;
use toolcrib_state::tokens::admin_token;

use super::admin::{bearer, token_refused};
use super::{DONE, Outcome, output};

pub(super) async fn run(home: &Home, json: bool) -> Outcome {
    let gateway = home.running_gateway().await.ok_or_else(|| {
        Problem::new(format!("no gateway is running for {}", home.path().display()))
            .hint("start one with `toolcrib serve`, which prints a link too")
    })?;
    let url = parse_url(&format!("{}/session/link", gateway.command_url))?;
    let (status, body) = toolcrib_http::post(&url, bearer(&admin_token(home, false)?)?, "".into())
        .await
        .map_err(|error| Problem::new(format!("the gateway did not answer: {error}")))?;
    if status == StatusCode::UNAUTHORIZED {
        return Err(token_refused());
    }
    let answer = Json::parse(body).unwrap_or(Json::NULL);
    let link: String = answer.get("link").and_then(|link| link.to().ok()).ok_or_else(|| {
        Problem::new(format!("the gateway gave no link, but HTTP {status}"))
            .hint("if it is another version than this command, restart it")
    })?;
    if json {
        output::json(&answer);
    } else {
        output::note(link_notice());
        output::line(link);
    }
    DONE
}

pub(super) fn link_notice() -> String {
    let minutes = CODE_TTL.as_secs() / 60;
    format!("This link signs one browser in to the console, within {minutes} minutes:")
}
