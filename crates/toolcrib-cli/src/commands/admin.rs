//! Calls admin methods: on the home's running gateway if there is one, and else in this process.

use std::time::Duration;

use http::{HeaderMap, StatusCode, Uri};
use serde::Deserialize;
use tokio::sync::OnceCell;
use toolcrib_engine::{Problem, parse_url};
use toolcrib_gateway::admin::{self, Call, Context};
use toolcrib_gateway::runtime::Gateway;
use toolcrib_http::Delivery;
use toolcrib_json::{Json, Object};
use toolcrib_state::definitions::{Definitions, starter};
use toolcrib_state::home::{Home, missing_config};
use toolcrib_state::tokens::{ADMIN_TOKEN_VARIABLE, admin_token};

use super::{DONE, Outcome, output};

/// Tries to reach a gateway that is starting or stopping, 100 ms apart.
const MAX_ATTEMPTS: u32 = 300;

pub(super) struct Admin {
    pub home: Home,
    /// Whether `--json` was given.
    pub json: bool,
    local: OnceCell<Context>,
}

impl Admin {
    /// Runs `command`, and then stops whatever it started here.
    pub(super) async fn with(
        home: Home,
        json: bool,
        command: impl AsyncFnOnce(&Self) -> Outcome,
    ) -> Outcome {
        let admin = Self { home, json, local: OnceCell::new() };
        let outcome = command(&admin).await;
        if let Some(local) = admin.local.get() {
            local.gateway.close().await;
        }
        // Warn of invalid files, because the output showed their last good state.
        if admin.home.config().exists() {
            let is_reported = |problem: &Problem| {
                outcome.as_ref().is_err_and(|end| end.message.contains(&problem.message))
            };
            let problems = Definitions::problems_on_disk(&admin.home);
            problems.iter().filter(|problem| !is_reported(problem)).for_each(output::warn);
        }
        outcome
    }

    pub(super) async fn call<C: Call>(&self, params: C) -> Result<C::Result, Problem> {
        self.call_raw(C::METHOD, Json::of(&params)).await?.to().map_err(|error| {
            Problem::new(format!("the gateway's answer cannot be read: {error}"))
                .hint("if it is another version than this command, restart it")
        })
    }

    /// Prints a result: with `--json` as it is, and else as `render` does.
    pub(super) fn show<T: serde::Serialize>(&self, result: T, render: impl FnOnce(T)) -> Outcome {
        if self.json {
            output::json(&result);
        } else {
            render(result);
        }
        DONE
    }

    /// Says that something was removed, or fails because it was not there.
    pub(super) fn show_removal(&self, what: &str, name: &str, result: admin::Removed) -> Outcome {
        if !result.removed {
            return Err(Problem::new(format!("{what} not found: {name}")));
        }
        self.show(result, |_| output::line(format!("Removed {what} `{name}`.")))
    }

    pub(super) async fn call_raw(&self, method: &str, params: Json) -> Result<Json, Problem> {
        for _ in 0..MAX_ATTEMPTS {
            // A gateway that starts later sees this process's edits as it sees any others.
            let running =
                if self.local.initialized() { None } else { self.home.running_gateway().await };
            let Some(address) = running else {
                let local = self.local(method).await?;
                let result = admin::dispatch(local, method, Some(&params)).await;
                // Before anything is printed, since a closed output ends the process at once.
                local.gateway.gate.audit().flush().await;
                return Ok(result?);
            };
            let url = parse_url(&format!("{}/rpc", address.command_url))?;
            if let Some(result) = self.post(&url, method, &params).await? {
                return Ok(result);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let home = self.home.path().display();
        Err(Problem::new(format!("a gateway holds {home} but does not answer")))
    }

    async fn local(&self, method: &str) -> Result<&Context, Problem> {
        let open = async || {
            if !self.home.config().exists() {
                // If the home is missing and the command only reads, its path is probably mistyped.
                if !admin::METHODS.iter().any(|known| known.name == method && known.changes) {
                    return Err(missing_config(&self.home));
                }
                if starter::create(&self.home, None).await? {
                    output::note(format!("Created {}", self.home.config().display()));
                }
            }
            Ok(Context::admin(Gateway::open(self.home.clone()).await?))
        };
        self.local.get_or_try_init(open).await
    }

    /// Posts a JSON-RPC request. Returns `None` if nothing listens at `url`.
    async fn post(&self, url: &Uri, method: &str, params: &Json) -> Result<Option<Json>, Problem> {
        #[derive(Deserialize)]
        struct Reply {
            result: Option<Json>,
            error: Option<Failure>,
        }
        #[derive(Deserialize)]
        struct Failure {
            message: String,
            data: Option<Json>,
        }

        let request = Object::new().with("jsonrpc", "2.0").with("id", "1").with("method", method);
        let body = Json::from(request.with("params", params.clone())).into_bytes();
        let (status, body) =
            match toolcrib_http::post(url, bearer(&admin_token(&self.home, false)?)?, body).await {
                Ok(response) => response,
                Err(error) if error.delivery() == Delivery::NeverSent => return Ok(None),
                Err(error) => {
                    let lost = Problem::new(format!("the gateway did not answer: {error}"));
                    return Err(lost.hint(
                        "a change may have been made all the same; look before repeating it",
                    ));
                }
            };
        if status == StatusCode::UNAUTHORIZED {
            return Err(token_refused());
        }
        match serde_json::from_slice(&body) {
            Ok(Reply { result: Some(result), .. }) => Ok(Some(result)),
            Ok(Reply { error: Some(Failure { message, data }), .. }) => {
                let hint = data.and_then(|data| data.get("hint")?.to().ok());
                Err(Problem { hint, ..Problem::new(message) })
            }
            _ => Err(Problem::new(format!("the gateway answered with HTTP {status}"))),
        }
    }
}

pub(super) fn token_refused() -> Problem {
    Problem::new("the gateway does not accept this operator token")
        .hint(format!("set {ADMIN_TOKEN_VARIABLE} as it is set for the gateway, or not at all"))
}

pub(super) fn bearer(token: &str) -> Result<HeaderMap, Problem> {
    let value = format!("Bearer {}", token.trim()).parse();
    let value =
        value.map_err(|_| Problem::new("the token holds characters that cannot be sent"))?;
    Ok(HeaderMap::from_iter([(http::header::AUTHORIZATION, value)]))
}

/// Lets a polling command survive a restart of the gateway.
#[derive(Default)]
pub(super) struct Outage(Option<Problem>);

impl Outage {
    /// Reports a failure only when it begins.
    pub(super) fn observe<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        let problem =
            result.as_ref().err().map(|problem| Problem { hint: None, ..problem.clone() });
        problem.iter().filter(|_| problem != self.0).for_each(output::warn);
        self.0 = problem;
        result.ok()
    }
}
