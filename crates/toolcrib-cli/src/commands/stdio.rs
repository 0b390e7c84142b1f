//! `toolcrib stdio`

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use http::Uri;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use toolcrib_engine::{Problem, parse_url};
use toolcrib_gateway::import::{App, TOKEN_VARIABLE};
use toolcrib_gateway::telemetry;
use toolcrib_gateway::web::LOCAL_KEY_HEADER;
use toolcrib_mcp::relay::{self, Launcher};
use toolcrib_state::definitions::starter;
use toolcrib_state::home::{Address, Home, disk};

use super::admin::bearer;
use super::{DONE, Outcome};
use crate::{apps, logging, platform};

/// How long whoever stopped the gateway has to start it again, before a relay does.
const RESTART_GRACE: Duration = Duration::from_secs(2);
/// A gateway listens before its sources start, so only a machine under load takes this long.
const START_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const MAX_QUOTED_LINES: usize = 3;

#[derive(clap::Args)]
#[command(
    after_help = "The client's token is taken from TOOLCRIB_TOKEN, or with --app from the home."
)]
pub(super) struct Args {
    /// The gateway's MCP endpoint [default: that of the home's gateway, which is started if need be]
    #[arg(long, env = "TOOLCRIB_URL")]
    url: Option<String>,
    /// Use the token that `connect` keeps in the home for this app
    #[arg(long, value_parser = apps::app_parser())]
    app: Option<App>,
    /// With --app, use its token for the project that this is started in
    #[arg(long, requires = "app")]
    project: bool,
}

pub(super) async fn run(home: &Home, args: Args) -> Outcome {
    let token = match args.app {
        Some(app) => Some(apps::kept_token(home, app, args.project)?),
        // Without a token it may still be served, as `anonymous`.
        None => std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.trim().is_empty()),
    };
    let (url, launcher): (_, Option<Box<dyn Launcher>>) = if let Some(url) = args.url {
        (parse_url(&url)?, None)
    } else {
        let shared = SharedGateway(home.clone());
        (shared.start().await?, Some(Box::new(shared)))
    };
    let mut headers = token.as_deref().map(bearer).transpose()?.unwrap_or_default();
    if launcher.is_some()
        && let Some(key) = home.running_gateway().await.and_then(|address| address.local_key)
    {
        headers.extend(key.parse().map(|key| (LOCAL_KEY_HEADER, key)));
    }
    let relay = relay::run(tokio::io::stdin(), tokio::io::stdout(), url, headers, launcher);
    relay.await.map_err(|error| Problem::new(error.to_string()))?;
    DONE
}

/// The one gateway that all relays of a home share, which any of them may have to start.
struct SharedGateway(Home);

impl SharedGateway {
    /// Its MCP endpoint, once it runs.
    async fn start(&self) -> Result<Uri, Problem> {
        let home = &self.0;
        if let Some(address) = home.running_gateway().await {
            return endpoint(&address);
        }
        // Made here, since `serve` would offer whatever folder the app happens to be in.
        starter::create(home, None).await?;
        let _lock = home.lock_for_start().await?;
        if let Some(address) = home.running_gateway().await {
            return endpoint(&address);
        }
        let log = home.path().join("gateway.log");
        self.await_start(self.spawn(&log)?, &log).await
    }

    async fn await_start(&self, mut child: Child, log: &Path) -> Result<Uri, Problem> {
        let started = timeout(START_TIMEOUT, async {
            tokio::select! {
                address = self.await_address() => Some(address),
                // It may have exited because a person started another gateway first.
                _ = child.wait() => self.0.running_gateway().await,
            }
        });
        let address = started.await.ok().flatten().ok_or_else(|| {
            // The log is new, so it ends with the error and its hint, or with a panic.
            let written = disk::read(log).ok().flatten().unwrap_or_default().clean;
            let earlier = written.lines().count().saturating_sub(MAX_QUOTED_LINES);
            let last = written.lines().skip(earlier).collect::<Vec<_>>().join(" / ");
            let message = match last.as_str() {
                "" => "the gateway did not start: no cause given".to_owned(),
                last => format!("the gateway did not start. Its log ends with: {last}"),
            };
            Problem::new(message).hint(format!("see {}", log.display()))
        })?;
        // Reaped as soon as it ends, so that it does not linger in the process table.
        tokio::spawn(async move { child.wait().await });
        endpoint(&address)
    }

    fn spawn(&self, log: &Path) -> Result<Child, Problem> {
        let _ = std::fs::rename(log, logging::rotated_path(log));
        let output = toolcrib_state::home::platform::append_to_private_file(log)
            .map_err(|error| Problem::io("write", log, &error))?;
        let failed = |error| Problem::new(format!("cannot start the gateway: {error}"));
        let mut command = Command::new(std::env::current_exe().map_err(failed)?);
        command.args(["serve", "--unattended", "--log-format=text", "--home"]).arg(self.0.path());
        // The gateway outlives the app, so it must not hold the app's project folder open.
        command.current_dir(self.0.path().ancestors().last().unwrap_or(Path::new("/")));
        command.env_remove(TOKEN_VARIABLE).env(logging::FILE_VARIABLE, log);
        // The app's own project and telemetry settings are not meant for a gateway that outlives it.
        command.env_remove(apps::PROJECT_VARIABLE).env_remove("CLAUDE_PROJECT_DIR");
        for name in telemetry::ENDPOINT_VARIABLES {
            command.env_remove(name);
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(output);
        platform::detach(&mut command);
        command.spawn().map_err(failed)
    }

    async fn await_address(&self) -> Address {
        loop {
            if let Some(address) = self.0.running_gateway().await {
                return address;
            }
            sleep(POLL_INTERVAL).await;
        }
    }
}

#[async_trait::async_trait]
impl Launcher for SharedGateway {
    async fn find(&self) -> Option<Uri> {
        endpoint(&self.0.running_gateway().await?).ok()
    }

    async fn ensure_running(&self) -> Result<Uri, String> {
        let _ = timeout(RESTART_GRACE, self.await_address()).await;
        self.start().await.map_err(|problem| problem.to_string())
    }
}

fn endpoint(address: &Address) -> Result<Uri, Problem> {
    parse_url(&format!("{}/mcp", address.command_url))
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_gateway_that_a_relay_starts_has_30_seconds_to_listen() {
        let folder = tempfile::tempdir().unwrap();
        let gateway = SharedGateway(Home::locate(Some(folder.path().into())).unwrap());
        let stuck = Command::new("sleep").arg("600").kill_on_drop(true).spawn().unwrap();
        let (time, started) = timed(gateway.await_start(stuck, &folder.path().join("log"))).await;
        assert_eq!(started.unwrap_err().message, "the gateway did not start: no cause given");
        assert_eq!(time, Duration::from_secs(30));
    }
}
