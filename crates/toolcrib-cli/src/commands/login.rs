//! `toolcrib source login` and `toolcrib source logout`

use std::future::pending;
use std::io::IsTerminal;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use http::{Request, StatusCode};
use hyper::body::Incoming;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use toolcrib_engine::{Problem, parse_url};
use toolcrib_gateway::admin::sources::login_status::Summary;
use toolcrib_gateway::admin::sources::logins::{Begin, Finish, Logout};
use toolcrib_gateway::admin::sources::{GetStatus, Source};
use toolcrib_gateway::auth::oauth::Callback;
use toolcrib_gateway::login::{ATTEMPT_TTL, CALLBACK_PATH};
use toolcrib_gateway::web::login_page;
use toolcrib_serve::listener;

use super::{Admin, Outcome, output};
use crate::platform;

const POLL_INTERVAL: Duration = Duration::from_millis(300);
const MAX_PASTE_BYTES: u64 = 64 << 10;
/// How long the final page gets to reach the browser.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(super) struct Target {
    pub name: String,
    /// The client whose own login is meant
    #[arg(long)]
    pub client: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    target: Target,
    /// A scope to ask for beside the usual ones. Repeat for several
    #[arg(long = "scope", value_name = "SCOPE", value_delimiter = ',')]
    scopes: Vec<String>,
    /// Only print the link
    #[arg(long)]
    no_browser: bool,
}

/// A callback URL, and the channel for the response to it.
type Exchange = (String, oneshot::Sender<Response>);

pub(super) async fn login(admin: &Admin, args: Args) -> Result<Target, Problem> {
    let Args { target, scopes, no_browser } = args;
    let before = target.source(admin).await?;
    let (listener, redirect_url) = target.listen(admin, &before).await?.unzip();
    let (name, client) = (target.name.clone(), target.client.clone());
    let url =
        admin.call(Begin { name, client, scopes, redirect_url, from_console: None }).await?.url;

    output::note(format!("Open this link to log in to `{}`:\n", target.name));
    if admin.json {
        output::note(&url);
    } else {
        output::line(&url);
    }
    output::note("\nIf the browser then cannot load a page, paste that page's address here.");
    if !no_browser && std::io::stdout().is_terminal() {
        platform::open_in_browser(&url);
    }

    let stopping = CancellationToken::new();
    let (callback_sender, mut callbacks) = mpsc::channel(1);
    let serving = listener
        .map(|listener| tokio::spawn(receive(listener, &url, callback_sender, stopping.clone())));
    let since_ms = target.summary(before).and_then(|login| login.since_ms);
    let (callback, browser) = tokio::select! {
        Some((callback, browser)) = callbacks.recv() => (Some(callback), Some(browser)),
        callback = pasted(tokio::io::stdin()) => (Some(callback), None),
        ended = target.ended(admin, since_ms) => ended.map(|()| (None, None))?,
    };
    let finished = match callback {
        Some(callback) => {
            let (name, client) = (target.name.clone(), target.client.clone());
            admin.call(Finish { name, client, callback }).await.map(drop)
        }
        None => Ok(()),
    };
    if let Some((browser, serving)) = browser.zip(serving) {
        drop(browser.send(login_page(finished.as_ref().map(|()| target.name.as_str()))));
        stopping.cancel();
        let _ = timeout(SHUTDOWN_TIMEOUT, serving).await;
    }
    finished?;
    output::note(format!("Logged in to {target}."));
    Ok(target)
}

pub(super) async fn logout(admin: &Admin, target: Target) -> Outcome {
    let (name, client) = (target.name.clone(), target.client.clone());
    admin.show(admin.call(Logout { name, client }).await?, |done| {
        output::line(match (done.removed, done.revoked) {
            (false, _) => format!("There is no login to {target}."),
            (true, true) => format!("Logged out of {target}."),
            (true, false) => format!("Logged out of {target}. Its server confirmed no revocation."),
        });
    })
}

impl Target {
    /// The state of this login, if there is one.
    pub(super) async fn current(&self, admin: &Admin) -> Result<Option<Summary>, Problem> {
        Ok(self.summary(self.source(admin).await?))
    }

    async fn source(&self, admin: &Admin) -> Result<Source, Problem> {
        Ok(admin.call(GetStatus { name: self.name.clone(), wait: None }).await?.source)
    }

    fn summary(&self, source: Source) -> Option<Summary> {
        source.logins.into_iter().find(|login| login.client == self.client)
    }

    /// Listens for the browser's redirect, unless the running gateway will. Also returns the URL.
    async fn listen(
        &self,
        admin: &Admin,
        Source { settings, .. }: &Source,
    ) -> Result<Option<(TcpListener, String)>, Problem> {
        let own = self.client.as_ref().and_then(|client| settings.clients.get(client));
        let layers = [own.and_then(|own| own.oauth.as_ref()), settings.oauth.as_ref()];
        let registered = layers.into_iter().flatten().find_map(|oauth| oauth.redirect_url.clone());
        let address = match &registered {
            Some(url) => {
                let url = parse_url(url)?;
                let host = url.host().filter(|host| *host != "localhost").unwrap_or("127.0.0.1");
                format!("{host}:{}", url.port_u16().unwrap_or(80))
            }
            None if admin.home.running_gateway().await.is_some() => return Ok(None),
            None => "127.0.0.1:0".to_owned(),
        };
        let failed =
            |error| Problem::new(format!("cannot wait for the browser on {address}: {error}"));
        let listener = TcpListener::bind(&address).await.map_err(failed)?;
        let free = format!("http://{}{CALLBACK_PATH}", listener.local_addr().map_err(failed)?);
        Ok(Some((listener, registered.unwrap_or(free))))
    }

    /// Resolves once a gateway has finished the login, which is newer than `since_ms` if it worked.
    async fn ended(&self, admin: &Admin, since_ms: Option<i64>) -> Result<(), Problem> {
        let login = loop {
            sleep(POLL_INTERVAL).await;
            let login = self.current(admin).await?;
            if !login.as_ref().is_some_and(|login| login.pending) {
                break login;
            }
        };
        let why = match login {
            Some(login) if login.since_ms > since_ms => return Ok(()),
            login => login.and_then(|login| login.failure),
        };
        let late = || format!("it was not finished within {} minutes", ATTEMPT_TTL.as_secs() / 60);
        Err(Problem::new(why.unwrap_or_else(late)).about(&format!("cannot log in to {self}")))
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", self.name)?;
        self.client.iter().try_for_each(|client| write!(f, " for `{client}`"))
    }
}

/// Forwards the callback whose `state` matches `login_url`, and ignores other requests.
fn receive(
    listener: TcpListener,
    login_url: &str,
    callback_sender: mpsc::Sender<Exchange>,
    stopping: CancellationToken,
) -> impl Future<Output = ()> + use<> {
    let state = Callback::parse(login_url).get("state").map(str::to_owned);
    listener::serve(listener, stopping, move |request: Request<Incoming>| {
        let url = request.uri().to_string();
        let is_expected = Callback::parse(&url).get("state") == state.as_deref();
        let (answer, page) = oneshot::channel();
        if is_expected {
            let _ = callback_sender.try_send((url, answer));
        }
        async { Ok(page.await.unwrap_or_else(|_| StatusCode::NOT_FOUND.into_response())) }
    })
}

/// For a browser on another machine, which cannot reach this one's loopback.
async fn pasted(input: impl AsyncRead + Unpin) -> String {
    let mut lines = BufReader::new(input.take(MAX_PASTE_BYTES)).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        if Callback::parse(&line).get("state").is_some() {
            return line;
        }
    }
    pending().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_login_reads_64_kib_of_what_is_pasted() {
        for (size, end) in [(64 << 10, "state=ab"), ((64 << 10) + 1, "state=a")] {
            let address = "\nhttp://localhost/?state=ab";
            let input = "x".repeat(size - address.len()) + address;
            assert_eq!(pasted(input.as_bytes()).await, format!("http://localhost/?{end}"));
        }
    }
}
